"""Filters that run after a search: for generators, and for items together with their own category."""

import numpy as np

from basketry.core.arrays import concatenate_ranges
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.counting import create_support_counter
from basketry.mining.index import ABSENT, ItemsetIndex
from basketry.mining.ordering import sort_itemsets
from basketry.mining.query import Database, Query
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, IntArray


def has_postfilter(query: Query) -> bool:
    """Return whether `apply_postfilter` can change the engine's result for `query`."""
    return query.kind == "generators" or bool(query.category_pairs)


def apply_postfilter(data: Database, query: Query, itemsets: ItemsetCounts) -> ItemsetCounts:
    """Enforce `query.category_pairs` and `kind="generators"` on an engine's `itemsets`."""
    if query.category_pairs:
        itemsets = _exclude_own_categories(itemsets, query, len(data.item_counts))
    if query.kind == "generators":
        itemsets = itemsets.filter(_mask_generators(data, itemsets))
    return itemsets


def _mask_generators(data: Database, itemsets: ItemsetCounts) -> BoolArray:
    """Return a mask of the generators: itemsets whose immediate subsets all have a higher count.

    A subset's count is looked up in `itemsets` if it is there, and otherwise counted in `data`.
    """
    index = ItemsetIndex(itemsets.lists, len(data.item_counts))
    counter = create_support_counter(data, itemsets.lists)

    def mask_chunk(rows: slice) -> BoolArray:
        chunk, subset_indices = itemsets[rows], index.find_immediate_subsets(rows)
        row_indices, is_generator = chunk.lists.get_row_indices(), np.ones(len(chunk), np.bool_)
        has_equal_count = itemsets.counts.take(subset_indices) == chunk.counts.take(row_indices)
        is_generator[row_indices[has_equal_count & (subset_indices != ABSENT)]] = False
        unresolved = np.flatnonzero((subset_indices == ABSENT) & is_generator.take(row_indices))
        row_indices = row_indices[unresolved]
        subsets = chunk.lists.take(row_indices).remove_items(chunk.lists.codes[unresolved])
        is_generator[row_indices[counter.count_totals(subsets) == chunk.counts[row_indices]]] = (
            False
        )
        return is_generator

    return np.concatenate(parallel.map_tasks(mask_chunk, itemsets.lists.split_rows()))


def _exclude_own_categories(itemsets: ItemsetCounts, query: Query, n_items: int) -> ItemsetCounts:
    """Drop the itemsets that contain both an item and its category.

    A closed or maximal itemset always contains its items' categories. For those kinds, remove the
    categories from the itemsets instead, and then apply the query's constraints.
    """
    is_implied = _mask_implied_categories(itemsets.lists, np.array(sorted(query.category_pairs)))
    reduced_lists = itemsets.lists.filter_entries(~is_implied)
    if not query.needs_supersets:
        return itemsets.filter(reduced_lists.sizes == itemsets.lists.sizes)
    itemsets = ItemsetCounts(reduced_lists, itemsets.counts)
    return sort_itemsets(itemsets.filter(query.mask_matching(itemsets, n_items)))


def _mask_implied_categories(lists: ItemLists, category_pairs: IntArray) -> BoolArray:
    """Return a mask of the entries of `lists.codes` that are the category of an item in their list.

    `category_pairs` is a sorted matrix of (item, category) rows.
    """
    items, categories = category_pairs.T
    starts = np.searchsorted(items, lists.codes)
    n_categories = np.searchsorted(items, lists.codes, side="right") - starts
    row_keys = lists.get_row_indices() << 32
    implied_keys = (
        np.repeat(row_keys, n_categories) | categories[concatenate_ranges(starts, n_categories)]
    )
    return np.isin(row_keys | lists.codes, implied_keys)
