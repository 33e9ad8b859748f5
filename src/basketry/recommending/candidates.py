"""The first ranking stage for a known customer's cart: candidate generation and feature extraction."""

import math
from typing import NamedTuple

from basketry.recommending import scoring
from basketry.recommending.features import (
    BASKET_COUNT,
    CANDIDATE_SCORE,
    CART_SIZE,
    DAYS_SINCE_PURCHASE,
    FIRST_SALES_FEATURE,
    IS_REPEAT,
    LONG_TERM_WEIGHT,
    MEAN_BASKET_SIZE,
    N_ACCUMULATORS,
    PURCHASE_COUNT,
    RULE_SCORE,
    SHORT_TERM_WEIGHT,
    SIMILARITY_WEIGHT,
    Float32Array,
)
from basketry.recommending.history import HistoryArrays, HistoryRanges
from basketry.recommending.model import AntecedentTree
from basketry.recommending.sales import N_SALES_FEATURES
from basketry.recommending.scoring import (
    HAS_ACCUMULATORS,
    IN_CART,
    MAX_REASONS,
    TOUCHED,
    RankingOptions,
    ScoringScratch,
    TopItems,
)
from basketry.runtime.array_types import FloatArray, Int32Array, Int64Array
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import Span, span

MAX_HISTORY_LINES = 5000
"""A customer's baskets are read from the latest backward, until this many order lines are read."""
_BISECTION_STEPS = 7
_DECAY_SMOOTHING = 0.5
_SIMILARITY_SMOOTHING = 0.1
"""These two are added to the totals that normalize an item's weights, to shrink short histories."""
_WEIGHTED_LINES = DAYS_SINCE_PURCHASE
"""The index in `totals` of the decay-weighted line count. `DAYS_SINCE_PURCHASE` needs no total."""


class CandidateWeights(NamedTuple):
    """The fixed coefficients of the candidate score. The rule score has a coefficient of 1."""

    purchase_count: float = 0.0
    short_term: float = 0.0
    long_term: float = 0.0
    similarity: float = 0.0
    recent_sales: float = 0.0


CART_WEIGHTS = CandidateWeights(short_term=0.15, similarity=0.015, recent_sales=0.002)
NEXT_BASKET_WEIGHTS = CandidateWeights(long_term=1.0, recent_sales=0.5)


class CandidateInputs(NamedTuple):
    """The inputs that all carts have in common."""

    history: HistoryArrays
    weights: CandidateWeights
    sales_features: FloatArray
    """`SalesStatistics.features`, flattened."""
    best_sellers: Int32Array
    """The items with the highest recent sales, which are scored for every cart."""


class CandidateScratch(NamedTuple):
    """Working memory for the tracked items of one cart: its customer's items and the best sellers."""

    tracked_items: Int32Array
    accumulator_offsets: Int32Array
    """Indexed by item: where its row of `accumulators` starts. Valid only with `HAS_ACCUMULATORS`."""
    accumulators: FloatArray
    """`N_ACCUMULATORS` values for each of `tracked_items`, indexed by feature."""
    totals: FloatArray
    """The sums over all baskets read, indexed by feature."""
    touched_scores: FloatArray


class CandidateFeatures(NamedTuple):
    """Kernel output beside `TopItems`."""

    values: Float32Array
    """A flattened `FeatureMatrix` with a column for each slot. The caller initializes it to zero."""
    skipped_basket_counts: Int64Array
    """For each cart, the number of earlier baskets beyond `MAX_HISTORY_LINES`."""


@kernel
def generate_candidates(
    offsets: Int64Array,
    codes: Int32Array,
    tree: AntecedentTree,
    options: RankingOptions,
    scratch: ScoringScratch,
    out: TopItems,
    inputs: CandidateInputs,
    ranges: HistoryRanges,
    tracked: CandidateScratch,
    features: CandidateFeatures,
) -> None:
    """Write each cart's top `options.n` candidates to `out`, and their features to `features`.

    The candidate score combines the rule score, the customer's history and recent sales linearly,
    by `inputs.weights`. Every cart must have a non-empty range in `ranges`.
    """
    for row in range(len(offsets) - 1):
        cart = span(codes, offsets[row])
        cart_size = offsets[row + 1] - offsets[row]
        first_slot = row * options.n
        items = span(out.items, first_slot)
        for i in range(cart_size):
            scratch.flags[cart[i]] = IN_CART
        n_matched = scoring.match_antecedents(cart, cart_size, tree, scratch)
        n_touched = scoring.apply_rules(n_matched, tree, options, scratch)
        n_tracked = _accumulate_history(
            row, cart_size, inputs.history, ranges, scratch, tracked, features
        )
        for i in range(len(inputs.best_sellers)):
            n_tracked = _track_item(inputs.best_sellers[i], 0.0, n_tracked, scratch, tracked)
        n_touched = _score_tracked_items(n_touched, n_tracked, cart_size, inputs, scratch, tracked)
        n_retained = _partition_by_score(n_touched, options, scratch, tracked)
        scores = span(out.scores, first_slot)
        n_selected = scoring.select_top_items(n_retained, options, scratch, items, scores)
        reason_nodes = span(out.reason_nodes, first_slot * MAX_REASONS)
        scoring.find_reasons(n_matched, n_selected, tree, scratch, items, reason_nodes)
        out.sizes[row] = scoring.append_fallback_items(n_selected, options, scratch, items)
        stride = len(out.items)
        for slot in range(first_slot, first_slot + out.sizes[row]):
            column = span(features.values, slot)
            _write_features(out.items[slot], cart_size, inputs, scratch, tracked, column, stride)
        scoring.reset_scratch(n_touched, cart, cart_size, scratch)


@inline_kernel
def _accumulate_history(
    row: int,
    cart_size: int,
    history: HistoryArrays,
    ranges: HistoryRanges,
    scratch: ScoringScratch,
    tracked: CandidateScratch,
    features: CandidateFeatures,
) -> int:
    """Sum the earlier baskets of cart `row` into `tracked`, and return the number of distinct items.

    Baskets are read from the latest, whose decay is 1, so an item is first seen at its last purchase.
    """
    flags, codes = span(scratch.flags, 0), span(history.codes, 0)
    accumulators, totals = span(tracked.accumulators, 0), span(tracked.totals, 0)
    accumulator_offsets = span(tracked.accumulator_offsets, 0)
    n_tracked, long_decay, basket = 0, 1.0, ranges.ends[row]
    for feature in range(N_ACCUMULATORS):
        totals[feature] = 0.0
    end_line, cart_day = history.offsets[basket], math.floor(ranges.cart_days[row])
    while basket > ranges.starts[row] and end_line - history.offsets[basket] < MAX_HISTORY_LINES:
        basket -= 1
        start, end, overlap = history.offsets[basket], history.offsets[basket + 1], 0
        for line in range(start, end):
            overlap += flags[codes[line]] >= IN_CART
        basket_size = end - start
        short_decay = (long_decay * long_decay) * (long_decay * long_decay)
        similarity = long_decay * overlap * overlap / (basket_size * max(cart_size, 1))
        short_term, long_term = short_decay / basket_size, long_decay / math.sqrt(basket_size)
        age_days = float(cart_day - math.floor(history.days[basket]))
        for line in range(start, end):
            n_tracked = _track_item(codes[line], age_days, n_tracked, scratch, tracked)
            offset = accumulator_offsets[codes[line]]
            accumulators[offset + PURCHASE_COUNT] += 1.0
            accumulators[offset + SHORT_TERM_WEIGHT] += short_term
            accumulators[offset + LONG_TERM_WEIGHT] += long_term
            accumulators[offset + SIMILARITY_WEIGHT] += similarity
        totals[PURCHASE_COUNT] += 1.0
        totals[SHORT_TERM_WEIGHT] += short_decay
        totals[LONG_TERM_WEIGHT] += long_decay
        totals[SIMILARITY_WEIGHT] += similarity
        totals[_WEIGHTED_LINES] += long_decay * basket_size
        long_decay *= history.decay_factors[basket]
    features.skipped_basket_counts[row] = basket - ranges.starts[row]
    return n_tracked


@inline_kernel
def _track_item(
    item: int, age_days: float, n_tracked: int, scratch: ScoringScratch, tracked: CandidateScratch
) -> int:
    """Give `item` a row of accumulators unless it has one, and return the new `n_tracked`."""
    flags, offsets = span(scratch.flags, 0), span(tracked.accumulator_offsets, 0)
    sums = span(tracked.accumulators, n_tracked * N_ACCUMULATORS)
    items = span(tracked.tracked_items, 0)
    is_new = int(flags[item] & HAS_ACCUMULATORS == 0)
    # Initializing the next free row unconditionally is faster than an unpredictable branch.
    sums[PURCHASE_COUNT] = 0.0
    sums[SHORT_TERM_WEIGHT] = 0.0
    sums[LONG_TERM_WEIGHT] = 0.0
    sums[SIMILARITY_WEIGHT] = 0.0
    sums[DAYS_SINCE_PURCHASE] = age_days
    items[n_tracked] = item
    offsets[item] += is_new * (n_tracked * N_ACCUMULATORS - offsets[item])
    flags[item] |= HAS_ACCUMULATORS
    return n_tracked + is_new


@inline_kernel
def _score_tracked_items(
    n_touched: int,
    n_tracked: int,
    cart_size: int,
    inputs: CandidateInputs,
    scratch: ScoringScratch,
    tracked: CandidateScratch,
) -> int:
    """Add the history and sales terms to each tracked item's score, and return the new `n_touched`.

    The terms are multiplied by `cart_size`, because a sum of rule weights grows with it too.
    """
    scores, flags = span(scratch.scores, 0), span(scratch.flags, 0)
    touched, items = span(scratch.touched_items, 0), span(tracked.tracked_items, 0)
    sales, totals, weights = span(inputs.sales_features, 0), span(tracked.totals, 0), inputs.weights
    short_term_factor = weights.short_term / (totals[SHORT_TERM_WEIGHT] + _DECAY_SMOOTHING)
    long_term_factor = weights.long_term / (totals[LONG_TERM_WEIGHT] + _DECAY_SMOOTHING)
    similarity_factor = weights.similarity / (totals[SIMILARITY_WEIGHT] + _SIMILARITY_SMOOTHING)
    for i in range(n_tracked):
        item, sums = items[i], span(tracked.accumulators, i * N_ACCUMULATORS)
        touched[n_touched] = item
        n_touched += flags[item] & (TOUCHED | IN_CART) == 0
        sums[RULE_SCORE] = max(scores[item], 0.0)
        frequency_term = (
            weights.purchase_count * sums[PURCHASE_COUNT]
            + short_term_factor * sums[SHORT_TERM_WEIGHT]
            + long_term_factor * sums[LONG_TERM_WEIGHT]
        )
        context_term = (
            similarity_factor * sums[SIMILARITY_WEIGHT]
            + weights.recent_sales * sales[item * N_SALES_FEATURES]
        )
        scores[item] = sums[RULE_SCORE] + max(cart_size, 1) * (frequency_term + context_term)
    return n_touched


@inline_kernel
def _partition_by_score(
    n_touched: int, options: RankingOptions, scratch: ScoringScratch, tracked: CandidateScratch
) -> int:
    """Move a superset of the top `options.n` to the front of the touched items, and return its size.

    Bisection finds a score threshold `low` that is 0, or that at least `options.n` items exceed.
    """
    scores, touched = span(scratch.scores, 0), span(scratch.touched_items, 0)
    ranks, touched_scores = span(options.popularity_ranks, 0), span(tracked.touched_scores, 0)
    total_score, n_retained = 0.0, 0
    for i in range(n_touched):
        touched_scores[i] = max(scores[touched[i]], 0.0) * (ranks[touched[i]] >= 0)
        total_score += touched_scores[i]
    low, high = 0.0, total_score / options.n
    for _ in range(_BISECTION_STEPS):
        middle, n_above = (low + high) / 2, 0
        for i in range(n_touched):
            n_above += touched_scores[i] > middle
        low, high = (middle, high) if n_above >= options.n else (low, middle)
    for i in range(n_touched):
        if touched_scores[i] > low:
            touched[i], touched[n_retained] = touched[n_retained], touched[i]
            n_retained += 1
    return n_retained


@inline_kernel
def _write_features(
    item: int,
    cart_size: int,
    inputs: CandidateInputs,
    scratch: ScoringScratch,
    tracked: CandidateScratch,
    column: Span,
    stride: int,
) -> None:
    """Write each feature of `item` to `column[feature * stride]`.

    An untracked item keeps zeros as its history features, and its whole score is the rule score.
    """
    totals = span(tracked.totals, 0)
    score = max(scratch.scores[item], 0.0) / max(cart_size, 1)
    column[CANDIDATE_SCORE * stride] = score
    column[RULE_SCORE * stride] = score
    if scratch.flags[item] & HAS_ACCUMULATORS:
        sums = span(tracked.accumulators, tracked.accumulator_offsets[item])
        short_term_total = totals[SHORT_TERM_WEIGHT] + _DECAY_SMOOTHING
        long_term_total = totals[LONG_TERM_WEIGHT] + _DECAY_SMOOTHING
        column[PURCHASE_COUNT * stride] = sums[PURCHASE_COUNT]
        column[IS_REPEAT * stride] = min(sums[PURCHASE_COUNT], 1.0)
        column[DAYS_SINCE_PURCHASE * stride] = sums[DAYS_SINCE_PURCHASE]
        column[SIMILARITY_WEIGHT * stride] = sums[SIMILARITY_WEIGHT]
        column[SHORT_TERM_WEIGHT * stride] = sums[SHORT_TERM_WEIGHT] / short_term_total
        column[LONG_TERM_WEIGHT * stride] = sums[LONG_TERM_WEIGHT] / long_term_total
        column[RULE_SCORE * stride] = sums[RULE_SCORE] / max(cart_size, 1)
    column[CART_SIZE * stride] = float(cart_size)
    column[BASKET_COUNT * stride] = totals[PURCHASE_COUNT]
    column[MEAN_BASKET_SIZE * stride] = totals[_WEIGHTED_LINES] / totals[LONG_TERM_WEIGHT]
    for i in range(N_SALES_FEATURES):
        value = inputs.sales_features[item * N_SALES_FEATURES + i]
        column[(FIRST_SALES_FEATURE + i) * stride] = value
