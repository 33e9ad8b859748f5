"""Count itemsets in each stratum of baskets."""

from typing import NamedTuple

import numpy as np

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import mark_run_starts
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.counting import create_support_counter
from basketry.mining.query import Database
from basketry.mining.subsets import list_immediate_subsets
from basketry.runtime.array_types import Int32Array, Int64Array

EMPTY_ITEMSET = -1
"""The row of the empty itemset in `StratifiedCounts`. Its counts are the sizes of the strata."""


class StratifiedCounts(NamedTuple):
    """A downward-closed collection of itemsets, with their counts in each non-empty stratum."""

    itemsets: ItemsetCounts
    strata: Int64Array
    """The code of each non-empty stratum, ascending."""
    counts: Int32Array
    """Shape (len(itemsets), len(strata))."""


def count_by_stratum(
    data: Database, itemsets: ItemLists, strata: Int64Array, *, is_downward_closed: bool
) -> StratifiedCounts:
    """Count `itemsets` and all their subsets, given each basket's stratum in `strata`.

    `itemsets` keep their row indices. Their missing subsets follow, and the empty itemset is last.
    """
    subsets = [] if is_downward_closed else _find_missing_subsets(itemsets)
    empty_itemset = ItemLists(np.zeros(2, np.int64), np.empty(0, np.int32))
    lists = ItemLists.concatenate([itemsets, *subsets, empty_itemset])
    order = argsort_descending(-strata)
    starts = np.flatnonzero(mark_run_starts(strata[order]))
    sorted_data = Database(data.baskets.take(order), data.item_counts)
    counts = create_support_counter(sorted_data, lists, np.append(starts, len(order))).count(lists)
    totals = ItemsetCounts(lists, counts.sum(axis=1, dtype=np.int64))
    return StratifiedCounts(totals, strata[order[starts]], counts)


def _find_missing_subsets(itemsets: ItemLists) -> list[ItemLists]:
    """Return the non-empty subsets of `itemsets` that are not among them, by descending size."""
    missing = [itemsets[:0]]
    for size in range(itemsets.sizes.max(initial=0), 1, -1):
        present = itemsets.filter(itemsets.sizes == size - 1)
        subsets = list_immediate_subsets(
            ItemLists.concatenate([itemsets.filter(itemsets.sizes == size), missing[-1]])
        )
        combined = ItemLists.concatenate([present, subsets])
        first_indices = np.unique(combined.factorize_rows(), return_index=True)[1]
        missing.append(combined.take(first_indices[first_indices >= len(present)]))
    return missing
