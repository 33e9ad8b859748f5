"""Recover integer itemset counts from an mlxtend frame, which has only supports."""

import math
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.core.argsort import argsort_descending
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.errors import ErrorCode, InputError
from basketry.mining.index import ABSENT, ItemsetIndex
from basketry.mining.subsets import list_immediate_subsets
from basketry.mlxtend.errors import InputKeyError
from basketry.runtime.array_types import FloatArray, Int64Array

_MAX_EXACT_DENOMINATOR = 1 << 26
"""Up to this denominator, a float64 identifies the fraction that it was rounded from."""
_FALLBACK_DENOMINATOR = 10**9


def restore_itemset_counts(df: Any) -> tuple[ItemsetCounts, NDArray[np.object_], int]:
    """Return the distinct itemsets of `df` by descending count, the item labels and a basket count.

    The basket count is a common denominator of the supports, so it may differ from the true one.
    """
    has_columns = {"support", "itemsets"} <= set(getattr(df, "columns", ()))
    if not has_columns or not len(df):
        raise InputError(
            'df must have the columns "support" and "itemsets", and at least one row. Pass a '
            "non-empty result of apriori or fpgrowth.",
            code=ErrorCode.EMPTY_SOURCE if has_columns else ErrorCode.WRONG_CONTENT,
        )
    itemsets, supports = df["itemsets"].tolist(), df["support"].to_numpy(np.float64)
    labels = list(dict.fromkeys(chain.from_iterable(itemsets)))
    codes_by_label = {label: code for code, label in enumerate(labels)}
    codes = np.fromiter(map(codes_by_label.__getitem__, chain.from_iterable(itemsets)), np.int32)
    lists = ItemLists.from_sizes(np.fromiter(map(len, itemsets), np.int64), codes).sort_unique()
    n_baskets = _find_common_denominator(np.unique(supports))
    counts = np.rint(supports * n_baskets).astype(np.int64)
    unique_rows = np.sort(np.unique(lists.factorize_rows(), return_index=True)[1])
    order = unique_rows[argsort_descending(supports[unique_rows])]
    label_array = np.fromiter(labels, object, len(labels))
    return ItemsetCounts(lists, counts).take(order), label_array, n_baskets


def _find_common_denominator(supports: FloatArray) -> int:
    """Return the least common denominator of `supports`, or `_FALLBACK_DENOMINATOR` if rounded."""
    is_valid = (supports >= 0) & (supports <= 1)
    if not is_valid.all():
        raise InputError(
            f'df["support"] must be in [0, 1], got {supports[~is_valid][0]}. Divide counts by the '
            "number of baskets.",
            code=ErrorCode.INVALID_VALUE,
        )
    denominator = 1
    while True:
        errors = np.abs(np.rint(supports * denominator) / denominator - supports)
        inexact_supports = supports[errors > 1e-15]
        if not len(inexact_supports):
            return denominator
        fraction = Fraction(inexact_supports[0]).limit_denominator(_MAX_EXACT_DENOMINATOR)
        multiple = math.lcm(denominator, fraction.denominator)
        if not denominator < multiple <= _MAX_EXACT_DENOMINATOR:
            return _FALLBACK_DENOMINATOR
        denominator = multiple


def require_downward_closed(itemsets: ItemsetCounts, n_items: int) -> None:
    """Raise unless `itemsets` contains every non-empty subset of each of its itemsets."""
    index = ItemsetIndex(itemsets.lists, n_items)
    supersets = itemsets.lists.filter(itemsets.lists.sizes > 1)
    if any(
        np.any(index.find(list_immediate_subsets(supersets[rows])) == ABSENT)
        for rows in supersets.split_rows()
    ):
        raise InputKeyError(
            "df lacks the support of some subsets of its itemsets, which the metrics require. Pass "
            "the whole result of apriori or fpgrowth, or use support_only=True.",
            code=ErrorCode.INSUFFICIENT_DATA,
        )


class ConstantSubsetCounter:
    """A `SubsetCounter` that gives every itemset the count `n_baskets`, for `support_only=True`."""

    def __init__(self, n_baskets: int) -> None:
        self._n_baskets = n_baskets

    def count(self, itemsets: ItemLists) -> Int64Array:
        return np.full(len(itemsets), self._n_baskets)
