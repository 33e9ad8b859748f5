"""Count item pairs directly from the baskets, without enumerating pairs that never occur."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketry.core.arrays import (
    compute_offsets,
    concatenate_ranges,
    mark_run_starts,
    split_by_weight,
)
from basketry.core.item_lists import BATCH_ITEMS, ItemLists
from basketry.runtime import parallel
from basketry.runtime.array_types import Int64Array, IntArray


class FrequentPairs(NamedTuple):
    """Item pairs in lexicographic order, with the count of each."""

    first_items: Int64Array
    second_items: Int64Array
    counts: Int64Array


def iter_frequent_pairs(
    baskets: ItemLists, n_items: int, min_count: int
) -> Iterator[FrequentPairs]:
    """Yield the pairs that are in at least `min_count` baskets, in batches by first item.

    The memory for counting is proportional to a batch's pair occurrences, and not to `n_items**2`.
    """
    entries_by_item = baskets.codes.astype(np.int64) << 32 | np.arange(len(baskets.codes))
    entries_by_item.sort()
    item_starts = np.searchsorted(entries_by_item, np.arange(n_items + 1) << 32)
    entries_by_item &= 0xFFFFFFFF
    n_later_items = (
        np.repeat(baskets.offsets[1:], baskets.sizes)[entries_by_item] - entries_by_item - 1
    )

    def count_batch(items: slice) -> FrequentPairs:
        batch = slice(item_starts[items.start], item_starts[items.stop])
        entries, n_partners = entries_by_item[batch], n_later_items[batch]
        n_keys = (items.stop - items.start) * n_items
        key_bases = (baskets.codes[entries] - items.start).astype(np.int64) * n_items
        keys = np.repeat(key_bases, n_partners)
        keys += baskets.codes[concatenate_ranges(entries + 1, n_partners)]
        frequent_keys, counts = find_frequent_keys(keys, n_keys, min_count)
        first_items, second_items = np.divmod(frequent_keys, n_items, dtype=np.int64)
        return FrequentPairs(first_items + items.start, second_items, counts)

    batches = split_by_weight(compute_offsets(n_later_items)[item_starts], BATCH_ITEMS)
    return parallel.stream_tasks(count_batch, batches)


def find_frequent_keys(keys: IntArray, n_keys: int, min_count: int) -> tuple[IntArray, Int64Array]:
    """Return the ascending values that occur at least `min_count` times in `keys`, and their counts.

    All values are in `range(n_keys)`. `keys` may be sorted in place.
    """
    if n_keys <= 4 * len(keys):
        counts = np.bincount(keys)
        frequent_keys = np.flatnonzero(counts >= min_count)
        return frequent_keys, counts[frequent_keys]
    keys.sort()
    run_starts = np.flatnonzero(mark_run_starts(keys))
    counts = np.diff(run_starts, append=len(keys))
    is_frequent = counts >= min_count
    return keys[run_starts[is_frequent]], counts[is_frequent]
