"""A recommender's parameters: weighted rules, sales statistics and rerankers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import compute_offsets
from basketry.core.item_lists import ItemLists
from basketry.core.prefix_tree import iter_tree_levels
from basketry.recommending.reranker import Reranker
from basketry.recommending.sales import SalesStatistics
from basketry.runtime.array_types import FloatArray, Int32Array, Int64Array, IntArray


class AntecedentTree(NamedTuple):
    """Rules in a prefix tree of antecedents. Node 0 is the root, and siblings ascend by item."""

    items: Int32Array
    parents: Int32Array
    child_offsets: Int64Array
    """The children of node `i` are the nodes `child_offsets[i]:child_offsets[i + 1]`."""
    rule_offsets: Int64Array
    """Its rules are `rule_offsets[i]:rule_offsets[i + 1]` of `consequents` and `weights`."""
    consequents: Int32Array
    weights: FloatArray


@dataclass(frozen=True, eq=False)
class RuleModel:
    """Weighted rules with one consequent item each, and the other parameters of a recommender."""

    antecedents: ItemLists
    consequents: IntArray
    weights: FloatArray
    item_counts: Int64Array
    """An item with a count of 0 is never a fallback suggestion."""
    is_additive: bool
    """Whether an item's score is the sum of the weights of its matching rules, or their maximum."""
    sales: SalesStatistics
    cart_reranker: Reranker | None = None
    """For non-empty carts of known customers. With None, the candidate scores give the ranking."""
    next_basket_reranker: Reranker | None = None
    """Likewise for empty carts."""
    non_product_items: Int64Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Items such as postage, which are suggested only on request."""

    def find_omitted_items(
        self, *, include_non_products: bool = False, include_stopped: bool = False
    ) -> Int64Array:
        """Return the items that are not suggested with these options."""
        non_products = self.non_product_items
        stopped_products = np.setdiff1d(self.sales.stopped_items, non_products)
        return np.append(
            non_products[:0] if include_non_products else non_products,
            stopped_products[:0] if include_stopped else stopped_products,
        )

    def drop_rules(self) -> RuleModel:
        """Return a copy without rules, which ranks the items for a cart by popularity alone."""
        return replace(
            self,
            antecedents=self.antecedents[:0],
            consequents=self.consequents[:0],
            weights=self.weights[:0],
        )

    @cached_property
    def items_by_recent_sales(self) -> Int32Array:
        return np.argsort(-self.sales.log_features[:, 0], kind="stable").astype(np.int32)

    @cached_property
    def items_by_popularity(self) -> Int32Array:
        return argsort_descending(self.item_counts).astype(np.int32)

    @cached_property
    def tree(self) -> AntecedentTree:
        """The rules as a prefix tree, whose nodes are numbered in breadth-first order."""
        items_by_level, parents_by_level = [np.array([-1])], [np.array([-1])]
        rule_nodes = np.empty(len(self.weights), np.int64)
        parent_level_start, n_nodes = 0, 1
        for level in iter_tree_levels(self.antecedents, np.zeros(len(rule_nodes), np.int64)):
            items_by_level.append(level.keys & 0xFFFFFFFF)
            parents_by_level.append(parent_level_start + (level.keys >> 32))
            rule_nodes[level.rows[level.is_terminal]] = n_nodes + level.nodes[level.is_terminal]
            parent_level_start, n_nodes = n_nodes, n_nodes + len(level.keys)
        parents = np.concatenate(parents_by_level)
        rule_order = np.argsort(rule_nodes, kind="stable")
        return AntecedentTree(
            items=np.concatenate(items_by_level).astype(np.int32),
            parents=parents.astype(np.int32),
            child_offsets=np.searchsorted(parents, np.arange(n_nodes + 1)),
            rule_offsets=compute_offsets(np.bincount(rule_nodes, minlength=n_nodes)),
            consequents=self.consequents[rule_order].astype(np.int32),
            weights=self.weights[rule_order].astype(np.float64),
        )
