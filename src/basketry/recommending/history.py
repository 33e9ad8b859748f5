"""Baskets indexed by customer and time, to look up the purchases that precede a cart."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.runtime.array_types import BoolArray, FloatArray, Int32Array, Int64Array

LONG_TERM_HALF_LIFE_DAYS = 240
"""The half-life of a basket's long-term weight. That of its short-term weight is a quarter of it."""


class CustomerBaskets(NamedTuple):
    """Baskets or carts, each with a customer index (-1 if unknown) and a time in days (or NaN)."""

    lists: ItemLists
    customers: Int64Array
    days: FloatArray

    @classmethod
    def from_lists(cls, lists: ItemLists) -> CustomerBaskets:
        """Wrap `lists`, with every customer and time unknown."""
        return cls(lists, np.full(len(lists), -1), np.full(len(lists), np.nan))

    def take(self, rows: Int64Array | slice) -> CustomerBaskets:
        lists = self.lists[rows] if isinstance(rows, slice) else self.lists.take(rows)
        return CustomerBaskets(lists, self.customers[rows], self.days[rows])

    def sort_by_time(self) -> CustomerBaskets:
        """Return the baskets in stable time order, with unknown times first."""
        return self.take(np.argsort(np.nan_to_num(self.days, nan=-np.inf), kind="stable"))

    def compute_customer_item_keys(self, n_items: int) -> Int64Array:
        """Return `customer * n_items + item` for each entry of `lists.codes`."""
        return np.repeat(self.customers, self.lists.sizes) * n_items + self.lists.codes


class HistoryArrays(NamedTuple):
    """The baskets of a `History`, as the arrays that kernels read."""

    offsets: Int64Array
    codes: Int32Array
    days: FloatArray
    decay_factors: FloatArray
    """The long-term decay over the time from basket `i - 1` to basket `i` of one customer."""


class HistoryRanges(NamedTuple):
    """For each cart, the rows `start:end` of a `History` that are its customer's earlier baskets."""

    starts: Int64Array
    ends: Int64Array
    cart_days: FloatArray
    """Each cart's time in days. A cart without one has the latest time in the history."""

    @property
    def has_history(self) -> BoolArray:
        return self.ends > self.starts

    def take(self, rows: Int64Array | slice) -> HistoryRanges:
        return HistoryRanges(self.starts[rows], self.ends[rows], self.cart_days[rows])


class History:
    """The non-empty baskets of known customers, sorted by customer and then by time.

    If any basket has a time, those without one are dropped.
    """

    def __init__(self, baskets: CustomerBaskets, n_items: int) -> None:
        has_time = ~np.isnan(baskets.days)
        self.has_times, self._n_items = bool(has_time.any()), n_items
        rows = np.flatnonzero(
            (baskets.customers >= 0) & (baskets.lists.sizes > 0) & (has_time == self.has_times)
        )
        self._unique_days, time_ranks = np.unique(
            np.nan_to_num(baskets.days[rows]), return_inverse=True
        )
        keys = baskets.customers[rows] << 32 | time_ranks
        order = np.argsort(keys, kind="stable")
        self._customer_time_keys, self._baskets = keys[order], baskets.take(rows[order])
        self._last_day = float(baskets.days[has_time].max()) if self.has_times else 0.0
        days = np.nan_to_num(self._baskets.days)
        decay_factors = 0.5 ** (np.diff(days, prepend=0).clip(min=0) / LONG_TERM_HALF_LIFE_DAYS)
        self.arrays = HistoryArrays(*self._baskets.lists.to_kernel_arrays(), days, decay_factors)

    def find_earlier_baskets(self, carts: CustomerBaskets) -> HistoryRanges:
        """Return the range of each cart's customer's baskets that are strictly before its time.

        If the cart or the history has no time, the range covers all of the customer's baskets.
        """
        days = carts.days if self.has_times else np.full(len(carts.days), np.nan)
        customer_keys = carts.customers << 32
        time_ranks = np.searchsorted(self._unique_days, days)
        return HistoryRanges(
            starts=np.searchsorted(self._customer_time_keys, customer_keys),
            ends=np.searchsorted(self._customer_time_keys, customer_keys | time_ranks),
            cart_days=np.where(np.isnan(days), self._last_day, days),
        )

    def mask_repeat_purchases(self, baskets: CustomerBaskets) -> BoolArray:
        """Flag each entry of `baskets` whose item is in an earlier basket of the same customer."""
        purchase_keys, first_rows = self._first_purchases
        query_keys = baskets.compute_customer_item_keys(self._n_items)
        indices = np.searchsorted(purchase_keys, query_keys).clip(max=len(purchase_keys) - 1)
        ends = np.repeat(self.find_earlier_baskets(baskets).ends, baskets.lists.sizes)
        is_repeat: BoolArray = (purchase_keys[indices] == query_keys) & (first_rows[indices] < ends)
        return is_repeat

    @cached_property
    def _first_purchases(self) -> tuple[Int64Array, Int64Array]:
        """The sorted unique customer-item keys, and the row of the first basket with each."""
        keys, first_entries = np.unique(
            self._baskets.compute_customer_item_keys(self._n_items), return_index=True
        )
        return keys, self._baskets.lists.get_row_indices()[first_entries]
