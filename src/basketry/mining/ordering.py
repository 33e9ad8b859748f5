"""Result order: by descending count, then by ascending size, then lexicographically by item code."""

import numpy as np

from basketry.core.argsort import argsort_descending, argsort_rows
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.runtime.array_types import Int64Array


def sort_itemsets(itemsets: ItemsetCounts) -> ItemsetCounts:
    """Return `itemsets` in result order. The engines' output is already in this order."""
    order = argsort_by_size_and_items(itemsets.lists)
    return itemsets.take(order[argsort_descending(itemsets.counts[order])])


def argsort_by_size_and_items(lists: ItemLists) -> Int64Array:
    """Return the indices that sort `lists` by ascending size, and then lexicographically."""
    orders = [rows[argsort_rows(matrix)] for rows, matrix in lists.group_by_size()]
    return np.concatenate([np.empty(0, np.int64), *orders])
