"""Locate (basket, item) pairs in the codes of an `ItemLists`."""

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.runtime import policy
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import kernel
from basketry.runtime.primitives import ONE, span

_INTERLEAVED_SEARCH_COUNT = 128


def find_entry_indices(lists: ItemLists, baskets: IntArray, items: IntArray) -> Int64Array:
    """Return the index in `lists.codes` of `items[i]` in the list `baskets[i]`, which must have it."""
    entry_indices = np.empty(len(items), np.int64)
    search = policy.select_implementation(search_entries, 5 * len(items))
    baskets, items = (np.ascontiguousarray(array, np.int32) for array in (baskets, items))
    search(*lists.to_kernel_arrays(), baskets, items, entry_indices)
    return entry_indices


@kernel
def search_entries(
    offsets: Int64Array,
    codes: Int32Array,
    baskets: IntArray,
    items: IntArray,
    entry_indices: Int64Array,
) -> None:
    """Binary-search the list `baskets[i]` for `items[i]`, and write its index to `entry_indices[i]`.

    Each list must contain its item, and the index is into `codes`.

    Invariant: `codes[entry_indices[i]] <= items[i]`. The searches of a batch are branchless and
    advance in lockstep, so that their cache misses overlap.
    """
    for start in range(0, len(baskets), _INTERLEAVED_SEARCH_COUNT):
        stop, max_size = min(start + _INTERLEAVED_SEARCH_COUNT, len(baskets)), 0
        for i in range(start, stop):
            bounds = span(offsets, span(baskets, 0)[i])
            span(entry_indices, 0)[i] = bounds[0]
            max_size = max(max_size, bounds[1] - bounds[0])
        step = ONE
        while 2 * step < max_size:
            step *= 2
        while step:
            for i in range(start, stop):
                cursor = span(entry_indices, i)
                probe = min(cursor[0] + step, span(offsets, span(baskets, 0)[i])[1] - 1)
                cursor[0] += (probe - cursor[0]) * (span(codes, 0)[probe] <= span(items, 0)[i])
            step >>= 1
