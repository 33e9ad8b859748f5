"""Support counting for given itemsets, in bitsets over projected databases.

Itemsets with the same rarest item form a group, which is counted in bitsets over only that item's
rows. Consecutive itemsets also reuse the intersection of their common prefix.
"""

from typing import NamedTuple

import numpy as np

from basketry.core.arrays import compute_offsets, mark_run_starts, split_by_weight
from basketry.core.item_lists import ItemLists
from basketry.mining.rows import (
    HEADER,
    RowDatabase,
    compute_cell_offsets,
    get_item_position,
    get_row_start,
)
from basketry.runtime import parallel, policy
from basketry.runtime.array_types import Int32Array, Int64Array
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import ONE, Span, popcount, prefetch, span

BLOCK_WORDS = 512
"""The maximum length of a bitset, which bounds memory and keeps a block's bitsets in cache."""
_CHUNK_STEPS = 1 << 22


class _CountScratch(NamedTuple):
    """One thread's arrays for `count_itemsets`."""

    slots: Int32Array
    """The index of each item's bitset. Items outside the group have slot 0, which is never read."""
    words: Int64Array
    """The items' bitsets, and then those of the prefixes."""
    word_strata: Int32Array
    """The stratum of each word in the block."""
    stratum_ends: Int64Array
    """The offset in `cells` at which each stratum's rows end."""


def accumulate_counts(
    rows: RowDatabase,
    baskets: ItemLists,
    stratum_bounds: Int64Array,
    itemsets: Int32Array,
    counts: Int32Array,
) -> None:
    """Add the count of each itemset in each stratum to `counts`, of shape `(n_itemsets, n_strata)`.

    `rows` must have been built from `baskets` and `stratum_bounds`. Each row of `itemsets` has two or
    more ranks in descending order, and rows with equal prefixes are adjacent.
    """
    group_bounds = np.append(np.flatnonzero(mark_run_starts(itemsets[:, 0])), len(itemsets))
    n_rows = np.diff(rows.starts)[itemsets[group_bounds[:-1], 0]]
    steps_per_itemset = 8 + len(stratum_bounds) + n_rows // 64
    cumulative_steps = compute_offsets(32 * n_rows + np.diff(group_bounds) * steps_per_itemset)
    stratum_ends, n_items = compute_cell_offsets(baskets, stratum_bounds[1:]), len(rows.starts)
    count = policy.select_implementation(count_itemsets, cumulative_steps[-1])

    def count_groups(groups: slice) -> None:
        chunk = slice(group_bounds[groups.start], group_bounds[groups.stop])
        n_words = min(n_rows[groups].max() // 64 + len(stratum_bounds), BLOCK_WORDS)
        n_bitsets = min(n_items, itemsets[chunk].size) + itemsets.shape[1] + 1
        scratch = _CountScratch(
            slots=np.zeros(n_items, np.int32),
            words=np.empty(n_bitsets * n_words, np.int64),
            word_strata=np.empty(n_words, np.int32),
            stratum_ends=stratum_ends,
        )
        count(rows, np.ascontiguousarray(itemsets[chunk]), counts[chunk], scratch)

    parallel.map_tasks(count_groups, split_by_weight(cumulative_steps, _CHUNK_STEPS))


@kernel
def count_itemsets(
    rows: RowDatabase, itemsets: Int32Array, counts: Int32Array, scratch: _CountScratch
) -> None:
    """Add the counts of `itemsets` to `counts`, by group and by block of the group's rows.

    Invariant: `scratch.slots` is all zero between groups.
    """
    n_itemsets, size = itemsets.shape
    items, slots = span(itemsets, 0), span(scratch.slots, 0)
    start = 0
    while start < n_itemsets:
        first_item, stop, n_slots = items[start * size], start, 1
        while stop < n_itemsets and items[stop * size] == first_item:
            for cell in range(stop * size + 1, (stop + 1) * size):
                if slots[items[cell]] == 0:
                    slots[items[cell]] = n_slots
                    n_slots += 1
            stop += 1
        cursor, end = rows.starts[first_item], rows.starts[first_item + 1]
        while cursor < end:
            n_words = min(
                (end - cursor) // 64 + len(scratch.stratum_ends), len(scratch.word_strata)
            )
            for word in range(n_slots * n_words):
                span(scratch.words, 0)[word] = 0
            cursor += _set_bits(rows, cursor, end - cursor, n_words, scratch)
            group, totals = (
                span(items, start * size),
                span(counts, start * len(scratch.stratum_ends)),
            )
            _add_counts(group, stop - start, size, n_slots, n_words, totals, scratch)
        for cell in range(start * size, stop * size):
            slots[items[cell]] = 0
        start = stop


@inline_kernel
def _set_bits(
    rows: RowDatabase, start: int, n_rows: int, n_words: int, scratch: _CountScratch
) -> int:
    """Fill the bitsets from up to `n_rows` occurrences at `start`, and return the number that fit.

    Each stratum starts at a word boundary, so that no word spans two strata.
    """
    occurrences, slots = span(rows.occurrences, start), span(scratch.slots, 0)
    for word in range(n_words):
        scratch.word_strata[word] = 0
    bit = stratum = 0
    for r in range(n_rows):
        prefetch(rows.cells, get_row_start(occurrences[min(r + 8, n_rows - 1)]))
        while get_row_start(occurrences[r]) >= scratch.stratum_ends[stratum]:
            stratum += 1
            bit = (bit + 63) & -64
        if bit == 64 * n_words:
            return r
        scratch.word_strata[bit >> 6] = stratum
        row, column = span(rows.cells, get_row_start(occurrences[r])), span(scratch.words, bit >> 6)
        for i in range(get_item_position(occurrences[r])):
            column[slots[row[HEADER + i]] * n_words] |= ONE << (bit & 63)
        bit += 1
    return n_rows


@inline_kernel
def _add_counts(
    group: Span,
    n_itemsets: int,
    size: int,
    n_slots: int,
    n_words: int,
    totals: Span,
    scratch: _CountScratch,
) -> None:
    """Add the counts of the `n_itemsets` itemsets of `group` in the current block to `totals`.

    Invariant: bitset `d` of `prefixes` is the intersection of items 0 to `d` of the current itemset.
    """
    slots, strata, n_strata = (
        span(scratch.slots, 0),
        span(scratch.word_strata, 0),
        len(scratch.stratum_ends),
    )
    prefixes = span(scratch.words, n_slots * n_words)
    for word in range(n_words):
        prefixes[word] = -1
    for i in range(n_itemsets):
        itemset, n_common = span(group, i * size), 1
        while i and n_common < size - 1 and itemset[n_common] == group[(i - 1) * size + n_common]:
            n_common += 1
        for depth in range(n_common, size - 1):
            column = span(scratch.words, slots[itemset[depth]] * n_words)
            previous_prefix, next_prefix = (
                span(prefixes, (depth - 1) * n_words),
                span(prefixes, depth * n_words),
            )
            for word in range(n_words):
                next_prefix[word] = previous_prefix[word] & column[word]
        prefix = span(prefixes, (size - 2) * n_words)
        column = span(scratch.words, slots[itemset[size - 1]] * n_words)
        if n_strata == 1:
            total = 0
            for word in range(n_words):
                total += popcount(prefix[word] & column[word])
            totals[i] += total
        else:
            for word in range(n_words):
                totals[i * n_strata + strata[word]] += popcount(prefix[word] & column[word])
