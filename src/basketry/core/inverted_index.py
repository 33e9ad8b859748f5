"""An inverted index, which finds the baskets that contain an item or an itemset."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from basketry.core.arrays import THREAD_CHUNK_SIZE, compute_offsets, split_by_weight
from basketry.core.item_lists import ItemLists
from basketry.runtime import parallel, policy
from basketry.runtime.array_types import BoolArray, Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.lower_bound import find_lower_bound
from basketry.runtime.primitives import ONE, Span, prefetch, span

_BITSET_BITS_PER_POSTING = 64
"""The memory budget for bitsets of the most frequent items: twice that of the int32 postings."""
_PREFETCH_DISTANCE = 8


class PostingLists(NamedTuple):
    """Item `i` is in the baskets `baskets[offsets[i]:offsets[i + 1]]`, which are sorted."""

    offsets: Int64Array
    baskets: Int32Array
    bitset_offsets: Int64Array
    """The start of each item's bitset of baskets in `bitset_words`, or -1 if it has none."""
    bitset_words: Int64Array


class InvertedIndex:
    """The posting list of each item, and a bitset for each of the most frequent items.

    The sentinel item `n_items` is in every basket, and stands for the empty itemset. If `order` is
    given, only those rows of `baskets` are indexed, and a basket is identified by its index in `order`.
    """

    def __init__(self, baskets: ItemLists, n_items: int, order: Int64Array | None = None) -> None:
        order = np.arange(len(baskets)) if order is None else order
        if len(order) < len(baskets):
            baskets, order = baskets.take(order), np.arange(len(order))
        self._sentinel_item = n_items
        self._item_counts = np.append(baskets.count_items(n_items), len(order))
        offsets, words_per_bitset = compute_offsets(self._item_counts), len(order) // 64 + 1
        max_bitset_count = _BITSET_BITS_PER_POSTING * offsets[-1] // (64 * words_per_bitset) + 1
        bitset_items = np.argsort(-self._item_counts)[:max_bitset_count]
        bitset_offsets = np.full(n_items + 1, -1)
        bitset_offsets[bitset_items] = np.arange(len(bitset_items)) * words_per_bitset
        self.postings = PostingLists(
            offsets,
            np.empty(offsets[-1], np.int32),
            bitset_offsets,
            np.zeros(len(bitset_items) * words_per_bitset, np.int64),
        )
        policy.select_implementation(fill_postings, 2 * offsets[-1])(
            *baskets.to_kernel_arrays(), np.ascontiguousarray(order), offsets.copy(), self.postings
        )

    def mask_containing(self, basket_lists: ItemLists, items: IntArray) -> BoolArray:
        """Return a mask over `basket_lists.codes`: whether each basket in list `i` has `items[i]`.

        Each list holds basket indices in ascending order.
        """
        flags = np.ones(len(basket_lists.codes), np.bool_)
        policy.select_implementation(clear_missing_flags_by_row, len(flags))(
            self.postings, basket_lists.offsets, basket_lists.codes, items.astype(np.int64), flags
        )
        return flags

    def find_baskets(self, itemsets: ItemLists) -> ItemLists:
        """Return, for each of `itemsets`, the sorted indices of the baskets that contain it."""
        rarest_items = self._find_rarest_items(itemsets)
        max_sizes = self._item_counts[rarest_items]
        baskets = np.empty(max_sizes.sum(), np.int64)
        offsets = np.zeros(len(itemsets) + 1, np.int64)
        flags = np.empty(max_sizes.max(initial=0), np.bool_)
        policy.select_implementation(intersect_postings, 3 * len(baskets))(
            self.postings, *itemsets.to_kernel_arrays(), rarest_items, flags, baskets, offsets
        )
        return ItemLists(offsets, baskets[: offsets[-1]])

    def estimate_cost(self, itemsets: ItemLists) -> Int64Array:
        """Return the number of baskets that `find_baskets` scans for each of `itemsets`."""
        return self._item_counts[self._find_rarest_items(itemsets)]

    def map_baskets[Value](
        self, function: Callable[[slice, ItemLists], Value], itemsets: ItemLists
    ) -> list[Value]:
        """Return `function(rows, find_baskets(itemsets[rows]))` for consecutive slices `rows`.

        There is at least one slice. They run on all threads, and are sized to bound memory.
        """
        cumulative_costs = compute_offsets(self.estimate_cost(itemsets) + 1)
        chunks = split_by_weight(cumulative_costs, THREAD_CHUNK_SIZE) or [slice(0, 0)]
        return parallel.map_tasks(
            lambda rows: function(rows, self.find_baskets(itemsets[rows])), chunks
        )

    def _find_rarest_items(self, itemsets: ItemLists) -> Int64Array:
        """Return the least frequent item of each itemset, or the sentinel item for an empty one."""
        radix, is_nonempty = self._sentinel_item + 1, itemsets.sizes > 0
        keys = self._item_counts[itemsets.codes] * radix + itemsets.codes
        min_keys = np.minimum.reduceat(keys, itemsets.offsets[:-1][is_nonempty])
        rarest_items = np.full(len(itemsets), self._sentinel_item)
        rarest_items[is_nonempty] = min_keys % radix
        return rarest_items


@kernel
def fill_postings(
    offsets: Int64Array,
    codes: Int32Array,
    order: Int64Array,
    cursors: Int64Array,
    postings: PostingLists,
) -> None:
    """Append `i` to the posting list of each item in the basket `order[i]`, then fill the bitsets.

    `cursors[item]` is the next free index of that item in `postings.baskets`.
    """
    baskets, sentinel_item = span(postings.baskets, 0), len(postings.bitset_offsets) - 1
    for i in range(len(order)):
        prefetch(offsets, order[min(i + 2 * _PREFETCH_DISTANCE, len(order) - 1)])
        prefetch(codes, offsets[order[min(i + _PREFETCH_DISTANCE, len(order) - 1)]])
        for entry in range(offsets[order[i]], offsets[order[i] + 1]):
            cursor = span(cursors, span(codes, 0)[entry])
            baskets[cursor[0]] = i
            cursor[0] += 1
        baskets[postings.offsets[sentinel_item] + i] = i
    for item in range(sentinel_item + 1):
        if postings.bitset_offsets[item] >= 0:
            bitset = span(postings.bitset_words, postings.bitset_offsets[item])
            for posting in range(postings.offsets[item], postings.offsets[item + 1]):
                bitset[baskets[posting] >> 6] |= ONE << (baskets[posting] & 63)


@inline_kernel
def clear_missing_flags(
    postings: PostingLists, item: int, baskets: Span, n_baskets: int, flags: Span
) -> None:
    """Clear `flags[i]` where `baskets[i]` lacks `item`. `baskets[:n_baskets]` must be sorted."""
    if postings.bitset_offsets[item] >= 0:
        bitset = span(postings.bitset_words, postings.bitset_offsets[item])
        for i in range(n_baskets):
            flags[i] &= bitset[baskets[i] >> 6] >> (baskets[i] & 63) & 1 != 0
        return
    item_baskets = span(postings.baskets, 0)
    cursor, stop = postings.offsets[item], postings.offsets[item + 1]
    for i in range(n_baskets):
        cursor = find_lower_bound(item_baskets, cursor, stop, baskets[i])
        flags[i] &= cursor < stop and item_baskets[cursor] == baskets[i]


@kernel
def clear_missing_flags_by_row(
    postings: PostingLists,
    offsets: Int64Array,
    baskets: IntArray,
    items: Int64Array,
    flags: BoolArray,
) -> None:
    """Apply `clear_missing_flags` with `items[row]` to each list of `baskets` that `offsets` bounds."""
    for row in range(len(items)):
        start, size = offsets[row], offsets[row + 1] - offsets[row]
        clear_missing_flags(postings, items[row], span(baskets, start), size, span(flags, start))


@kernel
def intersect_postings(
    postings: PostingLists,
    offsets: Int64Array,
    items: Int32Array,
    rarest_items: Int64Array,
    scratch_flags: BoolArray,
    output_baskets: Int64Array,
    output_offsets: Int64Array,
) -> None:
    """Write the intersection of the posting lists of each itemset in (`offsets`, `items`).

    An intersection starts as the posting list of `rarest_items[row]`, and each other item filters
    it in place, so it stays sorted.
    """
    for row in range(len(rarest_items)):
        baskets = span(output_baskets, output_offsets[row])
        start = postings.offsets[rarest_items[row]]
        size = postings.offsets[rarest_items[row] + 1] - start
        for i in range(size):
            baskets[i] = span(postings.baskets, start)[i]
        for entry in range(offsets[row], offsets[row + 1]):
            if items[entry] != rarest_items[row]:
                size = _filter_baskets(
                    postings, items[entry], baskets, size, span(scratch_flags, 0)
                )
        output_offsets[row + 1] = output_offsets[row] + size


@inline_kernel
def _filter_baskets(
    postings: PostingLists, item: int, baskets: Span, n_baskets: int, flags: Span
) -> int:
    """Compact `baskets[:n_baskets]` in place to those that contain `item`, and return their count."""
    for i in range(n_baskets):
        flags[i] = True
    clear_missing_flags(postings, item, baskets, n_baskets, flags)
    kept_count = 0
    for i in range(n_baskets):
        baskets[kept_count] = baskets[i]
        kept_count += int(flags[i])
    return kept_count
