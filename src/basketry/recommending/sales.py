"""Per-item sales features, and the items that have stopped selling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.products.stopped import compute_basket_ages, mask_stopped_items
from basketry.recommending.history import CustomerBaskets
from basketry.runtime.array_types import FloatArray, Int64Array

HALF_LIVES_DAYS = (20, 5, np.inf)
"""An item has one time-decayed support for each half-life. The first ranks the best sellers."""
N_SALES_FEATURES = len(HALF_LIVES_DAYS) + 1
_SUPPORT_OFFSET = 1e-5
"""Added to every support, to keep its logarithm finite."""


@dataclass(frozen=True, eq=False)
class SalesStatistics:
    log_features: FloatArray
    """Shape (n_items, N_SALES_FEATURES): the logarithms of the decayed supports and the repeat rate."""
    stopped_items: Int64Array

    @classmethod
    def from_baskets(cls, baskets: CustomerBaskets, n_items: int) -> SalesStatistics:
        """Compute the statistics of `baskets`, which must be sorted by time."""
        lists, ages = baskets.lists, compute_basket_ages(baskets.days)
        supports = [
            _compute_weighted_supports(lists, 0.5 ** (ages / half_life), n_items)
            for half_life in HALF_LIVES_DAYS
        ]
        features = np.stack([*supports, _compute_repeat_rates(baskets, n_items)], axis=1)
        stopped_items = np.flatnonzero(mask_stopped_items(lists, ages, n_items))
        return cls(np.log(features).round(2), stopped_items)

    @classmethod
    def from_counts(cls, item_counts: Int64Array) -> SalesStatistics:
        """Approximate every feature by `item_counts`, scaled so that the largest is 0.1."""
        log_supports = np.log(item_counts / item_counts.max(initial=1) / 10 + _SUPPORT_OFFSET)
        log_features = np.repeat(log_supports[:, None], N_SALES_FEATURES, axis=1)
        return cls(log_features, np.empty(0, np.int64))

    @cached_property
    def features(self) -> FloatArray:
        """`log_features` on the linear scale."""
        return np.exp(self.log_features)


def _compute_weighted_supports(
    lists: ItemLists, decay_weights: FloatArray, n_items: int
) -> FloatArray:
    """Return each item's support, with baskets weighted by `decay_weights / sqrt(size)`."""
    weights = decay_weights / np.sqrt(lists.sizes.clip(min=1))
    totals = np.bincount(lists.codes, np.repeat(weights, lists.sizes), n_items)
    return totals / (weights.sum() or 1) + _SUPPORT_OFFSET


def _compute_repeat_rates(baskets: CustomerBaskets, n_items: int) -> FloatArray:
    """Return the fraction of each item's sales to known customers that are repeat purchases.

    It is smoothed with a prior of one repeat in four sales.
    """
    identified = baskets.take(np.flatnonzero(baskets.customers >= 0))
    sale_counts = identified.lists.count_items(n_items)
    unique_keys = np.unique(identified.compute_customer_item_keys(n_items))
    buyer_counts = np.bincount(unique_keys % n_items, minlength=n_items)
    return (sale_counts - buyer_counts + 1) / (sale_counts + 4)
