"""Detect the items that have stopped selling."""

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.runtime.array_types import BoolArray, FloatArray

MIN_IDLE_DAYS = 28
MIN_EXPECTED_SALES = 3
_PRIOR_SELLING_DAYS = 30
"""Added to an item's selling period, so that a short period does not give a high sales rate."""
_MAX_GAP_DAYS = 7
_MAX_OUTLIER_FRACTION = 0.01
"""At most this fraction of the baskets, the latest ones, can have outlying times."""


def compute_basket_ages(days: FloatArray) -> FloatArray:
    """Return the days from each basket to the last one. A basket whose time is NaN is the oldest.

    Each gap is capped at `_MAX_GAP_DAYS`, so a closure does not age every basket. A gap of more than
    `MIN_IDLE_DAYS` before the last few baskets, as from a mistyped year, ends the period.
    """
    order = np.argsort(np.nan_to_num(days, nan=-np.inf), kind="stable")
    gaps = np.nan_to_num(np.diff(days[order], append=days[order[-1:]]))
    last_gaps = gaps[max(len(gaps) - 2 - int(_MAX_OUTLIER_FRACTION * len(gaps)), 0) :]
    last_gaps[np.logical_or.accumulate(last_gaps > MIN_IDLE_DAYS)] = 0
    ages = np.empty(len(days))
    ages[order] = gaps.clip(max=_MAX_GAP_DAYS)[::-1].cumsum()[::-1]
    return ages


def mask_stopped_items(lists: ItemLists, basket_ages: FloatArray, n_items: int) -> BoolArray:
    """Flag the items that have stopped selling.

    Such an item has been unsold for at least `MIN_IDLE_DAYS`, and its earlier sales rate predicts at
    least `MIN_EXPECTED_SALES` sales in its idle period.
    """
    entry_ages = np.repeat(basket_ages, lists.sizes)
    idle_days, first_sale_ages = np.full(n_items, basket_ages.max(initial=0)), np.zeros(n_items)
    np.minimum.at(idle_days, lists.codes, entry_ages)
    np.maximum.at(first_sale_ages, lists.codes, entry_ages)
    selling_days = np.abs(first_sale_ages - idle_days) + _PRIOR_SELLING_DAYS
    expected_sales = lists.count_items(n_items) / selling_days * idle_days
    is_stopped: BoolArray = (idle_days >= MIN_IDLE_DAYS) & (expected_sales >= MIN_EXPECTED_SALES)
    return is_stopped
