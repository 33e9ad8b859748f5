"""Look up the antecedents and consequents of rules, with their counts."""

from typing import Protocol

import numpy as np

from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.index import ItemsetIndex
from basketry.mining.subsets import SubsetCounter
from basketry.runtime.array_types import IntArray


class Sides(Protocol):
    """Subsets of the mined itemsets. A side is an index in `table`, and every method returns sides."""

    table: ItemsetCounts

    def find(self, itemsets: ItemLists) -> IntArray:
        """Return the side that equals each of `itemsets`."""

    def remove_items(
        self, sides: IntArray, items: IntArray, repeats: IntArray | None = None
    ) -> IntArray:
        """Remove `items[i]` from `sides[i]`, or with `repeats` from `sides.repeat(repeats)[i]`."""

    def add_items(self, sides: IntArray, items: IntArray) -> IntArray:
        """Add `items[i]` to `sides[i]`."""

    def find_singletons(self, items: IntArray) -> IntArray:
        """Return the one-item side for each of `items`."""


class MinedSides:
    """`Sides` for downward-closed itemsets. Each subset is among them, and is found by its hash."""

    def __init__(self, itemsets: ItemsetCounts, n_items: int) -> None:
        self.table = itemsets
        self._index = ItemsetIndex(itemsets.lists, n_items)
        self._singleton_indices = self._index.find_hashes(self._index.keys)

    def find(self, itemsets: ItemLists) -> IntArray:
        return self._index.find_hashes(itemsets.sum_by_item(self._index.keys))

    def remove_items(
        self, sides: IntArray, items: IntArray, repeats: IntArray | None = None
    ) -> IntArray:
        hashes = self._index.hashes.take(sides)
        hashes = hashes if repeats is None else hashes.repeat(repeats)
        hashes -= self._index.keys.take(items)
        return self._index.find_hashes(hashes)

    def add_items(self, sides: IntArray, items: IntArray) -> IntArray:
        index = self._index
        return index.find_hashes(np.take(index.hashes, sides) + np.take(index.keys, items))

    def find_singletons(self, items: IntArray) -> IntArray:
        return np.take(self._singleton_indices, items)


class CountedSides:
    """`Sides` for constrained or condensed itemsets. Each subset is counted and appended to `table`."""

    def __init__(self, itemsets: ItemsetCounts, subset_counter: SubsetCounter) -> None:
        self.table, self._subset_counter = itemsets, subset_counter

    def find(self, itemsets: ItemLists) -> IntArray:
        start = len(self.table)
        new_sides = ItemsetCounts(itemsets, self._subset_counter.count(itemsets))
        self.table = ItemsetCounts.concatenate([self.table, new_sides])
        return np.arange(start, len(self.table))

    def remove_items(
        self, sides: IntArray, items: IntArray, repeats: IntArray | None = None
    ) -> IntArray:
        sides = sides if repeats is None else sides.repeat(repeats)
        return self.find(self.table.lists.take(sides).remove_items(items))

    def add_items(self, sides: IntArray, items: IntArray) -> IntArray:
        return self.find(self.table.lists.take(sides).add_items(items))

    def find_singletons(self, items: IntArray) -> IntArray:
        return self.find(ItemLists.from_matrix(items[:, None]))
