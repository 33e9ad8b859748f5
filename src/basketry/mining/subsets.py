"""The subsets of mined itemsets, and their counts."""

from typing import Protocol

from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.counting import create_support_counter
from basketry.mining.index import ABSENT, ItemsetIndex
from basketry.mining.query import Database
from basketry.runtime.array_types import Int64Array


class SubsetCounter(Protocol):
    """A source of counts for the subsets of mined itemsets."""

    def count(self, itemsets: ItemLists) -> Int64Array:
        """Return the number of baskets that contain each of `itemsets`."""


class DatabaseSubsetCounter:
    """A `SubsetCounter` that looks each subset up in `mined`, and counts the missing ones in `data`."""

    def __init__(self, data: Database, mined: ItemsetCounts) -> None:
        self._mined = mined
        self._index = ItemsetIndex(mined.lists, len(data.item_counts))
        self._counter = create_support_counter(data, mined.lists)

    def count(self, itemsets: ItemLists) -> Int64Array:
        indices = self._index.find(itemsets)
        counts, is_absent = self._mined.counts[indices], indices == ABSENT
        counts[is_absent] = self._counter.count_totals(itemsets.filter(is_absent))
        return counts


def list_immediate_subsets(itemsets: ItemLists) -> ItemLists:
    """Return, for each entry of `itemsets.codes`, its itemset without that item."""
    return itemsets.take(itemsets.get_row_indices()).remove_items(itemsets.codes)
