"""The kernels that score items by the rules that match a cart, and select the top `n`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.recommending.model import AntecedentTree
from basketry.runtime.array_types import FloatArray, Int32Array, Int64Array
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import Span, span

MAX_REASONS = 3
MIN_REASON_FRACTION = 0.25
"""A rule is a reason for an item only if it has this fraction of the item's largest rule weight."""

TOUCHED, HAS_ACCUMULATORS, IN_CART = 1, 2, 4
"""The bits of `ScoringScratch.flags`. `IN_CART` is the highest, so `flags >= IN_CART` tests it."""


class RankingOptions(NamedTuple):
    n: int
    """The number of items to select for each cart."""
    is_additive: bool
    popularity_ranks: Int32Array
    """Each item's rank, which breaks ties in score. An excluded item has -1."""
    fallback_items: Int32Array
    """The items that pad a result shorter than `n`, most popular first."""


class ScoringScratch(NamedTuple):
    """Working memory. The first three arrays are indexed by item, and are all zero between carts."""

    scores: FloatArray
    flags: NDArray[np.int8]
    output_ranks: Int32Array
    """The 1-based rank of each selected item."""
    touched_items: Int32Array
    """The items outside the cart that have been given a score."""
    matched_nodes: Int32Array
    cart_positions: Int32Array
    """For each matched node, the position in the cart from which to match its children."""
    reason_weights: FloatArray


class TopItems(NamedTuple):
    """Kernel output with `n` slots per cart, of which the first `sizes[cart]` are used.

    The caller initializes `scores` and `reason_nodes` to zero.
    """

    sizes: Int64Array
    items: Int32Array
    scores: FloatArray
    reason_nodes: Int32Array
    """`MAX_REASONS` tree nodes per slot, whose antecedents explain the item. An unused one is 0."""


@kernel
def rank_by_rules(
    offsets: Int64Array,
    codes: Int32Array,
    tree: AntecedentTree,
    options: RankingOptions,
    scratch: ScoringScratch,
    out: TopItems,
) -> None:
    """Write each cart's top `options.n` items by rule score to `out`, padded with fallback items."""
    for row in range(len(offsets) - 1):
        cart = span(codes, offsets[row])
        cart_size = offsets[row + 1] - offsets[row]
        first_slot = row * options.n
        items = span(out.items, first_slot)
        for i in range(cart_size):
            scratch.flags[cart[i]] = IN_CART
        n_matched = match_antecedents(cart, cart_size, tree, scratch)
        n_touched = apply_rules(n_matched, tree, options, scratch)
        scores = span(out.scores, first_slot)
        n_selected = select_top_items(n_touched, options, scratch, items, scores)
        reason_nodes = span(out.reason_nodes, first_slot * MAX_REASONS)
        find_reasons(n_matched, n_selected, tree, scratch, items, reason_nodes)
        out.sizes[row] = append_fallback_items(n_selected, options, scratch, items)
        reset_scratch(n_touched, cart, cart_size, scratch)


@inline_kernel
def match_antecedents(
    cart: Span, cart_size: int, tree: AntecedentTree, scratch: ScoringScratch
) -> int:
    """Fill `scratch.matched_nodes` with the nodes that are subsets of `cart`, and return their count.

    The traversal is breadth-first. `cart` is sorted, so each binary search among a node's children
    resumes at the previous lower bound.
    """
    nodes = span(scratch.matched_nodes, 0)
    positions = span(scratch.cart_positions, 0)
    items = span(tree.items, 0)
    nodes[0], positions[0], n_matched, n_expanded = 0, 0, 1, 0
    while n_expanded < n_matched:
        node = nodes[n_expanded]
        low, end = tree.child_offsets[node], tree.child_offsets[node + 1]
        for position in range(positions[n_expanded], cart_size if low < end else 0):
            high = end
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if items[middle] < cart[position] else (low, middle)
            if low < end and items[low] == cart[position]:
                nodes[n_matched], positions[n_matched] = low, position + 1
                n_matched += 1
        n_expanded += 1
    return n_matched


@inline_kernel
def apply_rules(
    n_matched: int, tree: AntecedentTree, options: RankingOptions, scratch: ScoringScratch
) -> int:
    """Accumulate the matched nodes' rule weights in `scratch.scores`.

    Each consequent outside the cart is listed once in `scratch.touched_items`. Return their count.
    """
    scores = span(scratch.scores, 0)
    flags = span(scratch.flags, 0)
    touched = span(scratch.touched_items, 0)
    consequents, weights = span(tree.consequents, 0), span(tree.weights, 0)
    is_additive = options.is_additive
    n_touched = 0
    for i in range(n_matched):
        node = scratch.matched_nodes[i]
        for rule in range(tree.rule_offsets[node], tree.rule_offsets[node + 1]):
            item = consequents[rule]
            scores[item] = (
                scores[item] + weights[rule] if is_additive else max(scores[item], weights[rule])
            )
            touched[n_touched] = item
            n_touched += flags[item] == 0
            flags[item] |= TOUCHED
    return n_touched


@inline_kernel
def select_top_items(
    n_touched: int,
    options: RankingOptions,
    scratch: ScoringScratch,
    top_items: Span,
    top_scores: Span,
) -> int:
    """Select up to `options.n` touched items that have a positive score and are not excluded.

    Insertion keeps `top_items` sorted by descending score, then by popularity. Return their count.
    """
    scores = span(scratch.scores, 0)
    touched = span(scratch.touched_items, 0)
    ranks = span(options.popularity_ranks, 0)
    n_selected, threshold = 0, 0.0
    for i in range(n_touched):
        item = touched[i]
        score = scores[item]
        if score < threshold or score <= 0 or ranks[item] < 0:
            continue
        slot = n_selected
        while slot > 0 and (
            score > top_scores[slot - 1]
            or (score == top_scores[slot - 1] and ranks[item] < ranks[top_items[slot - 1]])
        ):
            if slot < options.n:
                top_items[slot], top_scores[slot] = top_items[slot - 1], top_scores[slot - 1]
            slot -= 1
        if slot < options.n:
            top_items[slot], top_scores[slot] = item, score
            n_selected = min(n_selected + 1, options.n)
            threshold = top_scores[n_selected - 1] if n_selected == options.n else 0.0
    return n_selected


@inline_kernel
def find_reasons(
    n_matched: int,
    n_selected: int,
    tree: AntecedentTree,
    scratch: ScoringScratch,
    items: Span,
    reason_nodes: Span,
) -> None:
    """Write the nodes of each selected item's `MAX_REASONS` top rules, by descending weight."""
    output_ranks = span(scratch.output_ranks, 0)
    consequents = span(tree.consequents, 0)
    reason_weights = span(scratch.reason_weights, 0)
    for slot in range(n_selected):
        output_ranks[items[slot]] = slot + 1
    for reason in range(n_selected * MAX_REASONS):
        reason_weights[reason] = 0.0
    for i in range(n_matched):
        matched_node = scratch.matched_nodes[i]
        for rule in range(tree.rule_offsets[matched_node], tree.rule_offsets[matched_node + 1]):
            if output_ranks[consequents[rule]]:
                first_reason = (output_ranks[consequents[rule]] - 1) * MAX_REASONS
                weight = tree.weights[rule]
                node = matched_node
                for reason in range(first_reason, first_reason + MAX_REASONS):
                    if weight > reason_weights[reason]:
                        reason_weights[reason], weight = weight, reason_weights[reason]
                        reason_nodes[reason], node = node, reason_nodes[reason]
    for slot in range(n_selected):
        output_ranks[items[slot]] = 0
        for reason in range(slot * MAX_REASONS + 1, (slot + 1) * MAX_REASONS):
            if reason_weights[reason] < MIN_REASON_FRACTION * reason_weights[slot * MAX_REASONS]:
                reason_nodes[reason] = 0


@inline_kernel
def append_fallback_items(
    n_selected: int, options: RankingOptions, scratch: ScoringScratch, items: Span
) -> int:
    """Pad `items` to `options.n` with popular items outside the cart, and return the new count.

    While `n_selected < options.n`, every eligible item with a positive score is already selected.
    """
    for i in range(len(options.fallback_items)):
        item = options.fallback_items[i]
        if n_selected == options.n:
            break
        if scratch.flags[item] < IN_CART and scratch.scores[item] <= 0:
            items[n_selected] = item
            n_selected += 1
    return n_selected


@inline_kernel
def reset_scratch(n_touched: int, cart: Span, cart_size: int, scratch: ScoringScratch) -> None:
    """Zero the scores and flags of the touched items and of the items in `cart`."""
    scores = span(scratch.scores, 0)
    flags = span(scratch.flags, 0)
    touched = span(scratch.touched_items, 0)
    for i in range(n_touched):
        scores[touched[i]], flags[touched[i]] = 0.0, 0
    for i in range(cart_size):
        scores[cart[i]], flags[cart[i]] = 0.0, 0
