"""Choose `min_count` by exponential search and bisection on the number of itemsets.

Every decision uses exact counts, so the result depends on the data and not on the engine.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from basketry.core.item_lists import ItemsetCounts
from basketry.mining.query import UNLIMITED, Database, Query, ResultLimitExceeded
from basketry.mining.search import count_by_size, mine_itemsets
from basketry.runtime import progress


def find_lowest_count(
    data: Database, query: Query, max_itemsets: int, lower_bound: int, tolerance: float = 0.05
) -> int:
    """Return a `min_count` of at least `lower_bound` at which `query` has at most `max_itemsets`.

    The result exceeds the lowest such value by at most the fraction `tolerance`.
    """
    count_itemsets = _create_itemset_counter(data, query, max_itemsets)
    upper_bound = _get_count_at_rank(data, max_itemsets.bit_length() - 1) + 1
    return bisect_min_count(
        lambda count: count_itemsets(count) <= max_itemsets, lower_bound, upper_bound, tolerance
    )


def bisect_min_count(
    is_within_limit: Callable[[int], bool], lower_bound: int, upper_bound: int, tolerance: float
) -> int:
    """Return the lowest count from `lower_bound` up that `is_within_limit`, within `tolerance`.

    `upper_bound` must be within the limit. Trials descend from it, because low counts cost most.
    """
    high = max(upper_bound, lower_bound)
    while high > lower_bound and is_within_limit(low := max(high // 2, lower_bound)):
        high = low
    while high > lower_bound and high - low > max(tolerance * high, 1):
        middle = (low + high) // 2
        low, high = (low, middle) if is_within_limit(middle) else (middle, high)
    return high


def mine_top_itemsets(data: Database, query: Query, k: int, max_results: float) -> ItemsetCounts:
    """Return the first `k` itemsets in result order, by mining at a threshold that gives few more."""
    if query.kind == "maximal":  # maximality depends on `min_count`, so that cannot be raised
        return mine_itemsets(data, query, max_results)[:k]
    max_itemsets = 4 * k + 2000
    count_itemsets = _create_itemset_counter(data, query, max_itemsets)
    low = high = max(_get_count_at_rank(data, k.bit_length() - 2) + 1, query.min_count)
    while low > query.min_count and count_itemsets(low) < k:
        low, high = max(low // 2, query.min_count), low
    while high - low > 1 and count_itemsets(low) > max_itemsets:
        middle = (low + high) // 2
        low, high = (low, middle) if count_itemsets(middle) < k else (middle, high)
    if count_itemsets(low) <= max_itemsets:
        return mine_itemsets(data, replace(query, min_count=low))[:k]

    def mine(each: Query) -> ItemsetCounts:
        return mine_itemsets(data, each, max_results)

    itemsets = mine(replace(query, min_count=low + 1))
    itemsets = append_tied_itemsets(
        itemsets, mine, replace(query, min_count=low), k, data.max_basket_size
    )
    # The count may have exceeded its limit only before post-filtering.
    while len(itemsets) < k and low > query.min_count:
        low = max(low // 2, query.min_count)
        itemsets = mine(replace(query, min_count=low))[:k]
    return itemsets


def append_tied_itemsets(
    itemsets: ItemsetCounts,
    mine: Callable[[Query], ItemsetCounts],
    query: Query,
    k: int,
    max_size: int,
) -> ItemsetCounts:
    """Fill up `itemsets` to `k` rows with those whose count is exactly `query.min_count`.

    They may be too many to list. Result order breaks ties by size, so `mine` gets one size at a time,
    up to the `max_size` that the data allows.
    """
    itemsets = itemsets[:k]
    for size in range(query.min_size, min(query.max_size, max_size) + 1):
        if len(itemsets) == k:
            break
        level = mine(replace(query, min_size=size, max_size=size))
        ties = level.filter(level.counts == query.min_count)
        itemsets = ItemsetCounts.concatenate([itemsets, ties[: k - len(itemsets)]])
    return itemsets


def _get_count_at_rank(data: Database, rank: int) -> int:
    """Return the item count at the 0-based `rank` in descending order, or 0 if there is none.

    Fewer than `2**rank` itemsets have a higher count.
    """
    rank = max(rank, 0)
    return int(-np.partition(-data.item_counts, rank)[rank]) if rank < len(data.item_counts) else 0


def _create_itemset_counter(
    data: Database, query: Query, max_itemsets: int
) -> Callable[[int], int]:
    """Return a memoized function from `min_count` to the number of itemsets of `query`.

    Once that number exceeds `max_itemsets`, the function stops and returns a larger sentinel.
    """

    @cache
    def count_itemsets(min_count: int) -> int:
        progress.report_progress(f"Trying a count of {min_count:,}")
        try:
            return count_by_size(data, replace(query, min_count=min_count), max_itemsets).total()
        except ResultLimitExceeded:
            return max(UNLIMITED, max_itemsets + 1)

    return count_itemsets
