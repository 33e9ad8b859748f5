"""Detect the order lines that are not products, such as postage, from their names and their sales."""

import numpy as np

from basketry.core.basket_data import BasketData
from basketry.products.non_product_names import NameEvidence, classify_names, is_add_on_name
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array

_MAX_SOLO_RATIO = 0.02
"""A dependent item is alone in a basket at most this fraction as often as other items are."""
_MIN_EXPECTED_SOLO_COUNT = 5
"""With a lower expected count, an item may have no basket to itself by chance."""
_MIN_FEE_SUPPORT = 0.05
_MAX_FEE_TO_MEDIAN, _MAX_FEE_TO_FIRST_DECILE = 0.1, 0.2
"""The limits of a fee's median amount, relative to those quantiles of the other lines' amounts."""


def mask_non_products(baskets: BasketData) -> BoolArray:
    """Return whether each item is not a product.

    A conclusive name is sufficient. Otherwise the item must be dependent, which means almost never
    alone in a basket, and have either an ambiguous name or the amount and the support of a fee.
    """
    catalogue, amounts = baskets.catalogue, baskets.metadata.amounts
    evidence = classify_names(catalogue)
    is_non_product: BoolArray = (evidence == NameEvidence.CONCLUSIVE) & ~catalogue.mask_attributes()
    is_counted = ~(is_non_product | catalogue.mask_categories() | catalogue.mask_attributes())
    is_ambiguous = evidence == NameEvidence.AMBIGUOUS
    has_fee_support = baskets.item_counts >= _MIN_FEE_SUPPORT * len(baskets)
    is_candidate = is_counted & (is_ambiguous | (has_fee_support & (amounts is not None)))
    if not is_candidate.any():
        return is_non_product
    for item in np.flatnonzero(is_candidate & _mask_dependent_items(baskets, is_counted)).tolist():
        if not is_add_on_name(str(catalogue.labels[item])):
            is_non_product[item] = is_ambiguous[item] or (
                amounts is not None and _has_fee_amount(amounts, baskets.lists.codes == item)
            )
    return is_non_product


def _mask_dependent_items(baskets: BasketData, is_counted: BoolArray) -> BoolArray:
    """Flag the items that almost never are a basket's only item among those in `is_counted`.

    The reference is the rate of the other items, so a shop with few such baskets has no dependent item.
    """
    lists = baskets.lists
    solo_baskets = lists.take(np.flatnonzero(lists.sum_by_item(is_counted) == 1))
    solo_counts: Int64Array = solo_baskets.count_items(len(is_counted)) * is_counted
    counts = baskets.item_counts * is_counted
    other_rates = (solo_counts.sum() - solo_counts) / np.maximum(counts.sum() - counts, 1)
    expected_counts = counts * other_rates
    return np.asarray(
        (expected_counts >= _MIN_EXPECTED_SOLO_COUNT)
        & (solo_counts <= _MAX_SOLO_RATIO * expected_counts)
    )


def _has_fee_amount(amounts: FloatArray, is_item_entry: BoolArray) -> bool:
    """Return whether the median of an item's `amounts` is positive, and far below the other entries'."""
    item_amounts = amounts[is_item_entry & ~np.isnan(amounts)]
    other_amounts = amounts[~is_item_entry & (amounts > 0)]
    if not len(item_amounts) or not len(other_amounts) or (amount := np.median(item_amounts)) <= 0:
        return False
    # Counting the amounts below each limit avoids sorting them.
    return bool(
        np.mean(other_amounts < amount / _MAX_FEE_TO_FIRST_DECILE) <= 0.1
        and np.mean(other_amounts < amount / _MAX_FEE_TO_MEDIAN) <= 0.5
    )
