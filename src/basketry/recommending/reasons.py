"""Build the `because` column, which explains each suggestion."""

from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrow import build_list_column
from basketry.core.item_lists import ItemLists
from basketry.core.summary import format_count
from basketry.recommending.model import RuleModel
from basketry.recommending.ranker import Ranker, Suggestions
from basketry.runtime.array_types import Int32Array


class ReasonFormatter:
    def __init__(self, labels: pl.Series) -> None:
        self._labels = labels

    def build_column(self, ranker: Ranker, suggestions: Suggestions) -> pl.Series:
        """Return, for each suggestion, the list of labels of the cart items that explain it.

        If `ranker` has a history, the labels are cast to text, and the list of a repeat purchase ends
        with a description of the earlier purchases.
        """
        reason_items = _find_reason_items(ranker.model, suggestions.reason_nodes)
        if ranker.history is None:
            return build_list_column(reason_items, self._labels)
        is_repeat, has_times = suggestions.purchase_counts != 0, ranker.history.has_times
        # Each distinct pair of a count and an age is formatted only once.
        keys = (suggestions.purchase_counts << 32 | suggestions.days_since_purchase)[is_repeat]
        unique_keys, description_indices = np.unique(keys, return_inverse=True)
        descriptions = [
            _describe_purchases(key >> 32, key & 0xFFFFFFFF if has_times else None)
            for key in unique_keys.tolist()
        ]
        items, text_indices = np.unique(reason_items.codes, return_inverse=True)
        texts = pl.Series([*self._label_texts[items], *descriptions], dtype=pl.String)
        text_indices = np.insert(
            text_indices, reason_items.offsets[1:][is_repeat], description_indices + len(items)
        )
        lists = ItemLists.from_sizes(reason_items.sizes + is_repeat, text_indices)
        return build_list_column(lists, texts)

    @cached_property
    def _label_texts(self) -> NDArray[np.object_]:
        return self._labels.cast(pl.String).to_numpy()


def _find_reason_items(model: RuleModel, reason_nodes: Int32Array) -> ItemLists:
    """Return the cart items that explain each row of `reason_nodes`.

    An additive model gives the item of each node, by descending rule weight. Any other model gives
    the whole antecedent of its best rule, which is the path from the root to the first node.
    """
    tree, nodes = model.tree, reason_nodes
    if not model.is_additive:
        path = [nodes[:, 0]]
        while path[0].any():
            path.insert(0, tree.parents[path[0]].clip(min=0))
        nodes = np.stack(path, axis=1)
    return ItemLists.from_sizes(np.count_nonzero(nodes, axis=1), tree.items[nodes[nodes > 0]])


@lru_cache(1 << 16)
def _describe_purchases(purchase_count: int, days_ago: int | None) -> str:
    """Return text such as "bought 3 times, last 2 days ago". A negated count is a lower bound."""
    frequency = "once" if abs(purchase_count) == 1 else f"{abs(purchase_count):,} times"
    if purchase_count < 0:
        frequency = f"at least {frequency}"
    if days_ago is None:
        return f"bought {frequency}"
    recency = f"{format_count(days_ago, 'day')} ago" if days_ago else "on the same day"
    if purchase_count != 1:
        recency = f"last {recency}"
    return f"bought {frequency}, {recency}"
