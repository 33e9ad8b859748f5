"""Constraint pushdown: apply `containing` and `anchors` to the database before an engine runs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.query import Database, Query


class ReducedProblem(NamedTuple):
    """A smaller problem without `containing`. Its itemsets lack only the `removed_items`."""

    data: Database
    query: Query
    removed_items: tuple[int, ...]

    def restore_items(self, itemsets: ItemsetCounts) -> ItemsetCounts:
        """Add `removed_items` to each of `itemsets`. This preserves result order."""
        if not self.removed_items:
            return itemsets
        rows = np.tile(np.array(self.removed_items, np.int32), (len(itemsets), 1))
        return ItemsetCounts(
            itemsets.lists.merge_rows(ItemLists.from_matrix(rows)), itemsets.counts
        )


def push_down_constraints(data: Database, query: Query) -> ReducedProblem:
    """Keep only the baskets that can contain a matching itemset, which preserves those itemsets' counts.

    The items of `query.containing` are removed from the baskets. Unless separate anchors apply, one
    of them stays as the anchor, so that no itemset of the reduced problem is empty.
    """
    required_items, anchors = tuple(sorted(set(query.containing))), query.anchors
    if anchors is None and not required_items:
        return ReducedProblem(data, query, ())
    if anchors is None or set(anchors) & set(required_items):
        anchors, required_items = required_items[:1], required_items[1:]
    is_required = data.mask_items(required_items)
    keep = data.baskets.sum_by_item(data.mask_items(anchors)) > 0
    if required_items:
        keep &= data.baskets.sum_by_item(is_required) == len(required_items)
    if query.max_size <= len(required_items) or set(query.containing) & set(query.excluding):
        keep[:] = False
    if required_items or not keep.all():
        baskets = data.baskets.filter(keep)
        data = Database.from_lists(baskets.filter_items(~is_required), len(data.item_counts))
    query = replace(
        query,
        containing=(),
        anchors=anchors,
        min_size=max(query.min_size - len(required_items), 1),
        max_size=max(query.max_size - len(required_items), 1),
    )
    return ReducedProblem(data, query, required_items)
