"""Customers' visits, with their first purchases and the windows that follow each purchase.

A *visit* is all baskets of one customer on one day. It is *at risk* for an item if it is not the
customer's first visit, and no earlier visit has the item. An *event* is a first purchase at such a visit.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
lazy from scipy.sparse import csr_array

from basketry.core.arrays import compute_offsets, mark_run_starts
from basketry.core.arrow import compute_dense_ranks
from basketry.core.basket_data import BasketData
from basketry.core.basket_metadata import BasketMetadata
from basketry.core.item_lists import ItemLists
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray
from basketry.statistics.safe_division import divide_arrays

_FITTING_ROUNDS = 5
_MAX_STRAY_FRACTION = 0.005
"""At most this fraction of the visits can be treated as mistyped dates after the end of the data."""


@dataclass(frozen=True, eq=False)
class Visits:
    """The visits in order of customer and day. Each array has one value per visit."""

    customers: Int64Array
    days: Int64Array
    """Days since the earliest visit."""
    customer_stops: Int64Array
    """The index after the last visit of the same customer."""
    metadata: BasketMetadata
    """The time and the controls of each visit's first basket."""
    basket_count: int
    """The number of baskets that have both a customer and a time."""
    purchases: ItemLists
    """For each item, the visits that have it, ascending."""
    first_purchases: ItemLists
    """For each item, each of its customers' first visit that has it, ascending."""

    @classmethod
    def from_baskets(cls, baskets: BasketData, is_included: BoolArray) -> Self:
        """Merge `baskets` into visits with the items `is_included`. Some must have a customer and time."""
        customer_column, times = baskets.customers, baskets.times
        assert customer_column is not None
        assert times is not None
        rows = np.flatnonzero((customer_column.is_not_null() & times.is_not_null()).to_numpy())
        customers = compute_dense_ranks(customer_column[rows]).astype(np.int64)
        order = np.lexsort((times[rows].to_physical().to_numpy(), customers))
        rows, customers = rows[order], customers[order]
        days = times[rows].cast(pl.Date).to_physical().to_numpy().astype(np.int64)
        is_start = mark_run_starts(customers) | mark_run_starts(days)
        customers, days, first_rows = customers[is_start], days[is_start], rows[is_start]

        lists = baskets.lists.take(rows).filter_items(is_included)
        line_visits = (np.cumsum(is_start) - 1).repeat(lists.sizes)
        # The conversion to CSR sorts each item's visits and merges duplicates.
        matrix = csr_array(
            (np.ones(len(line_visits), np.bool_), (lists.codes, line_visits)),
            (len(is_included), len(days)),
        )
        purchases = ItemLists(matrix.indptr.astype(np.int64), matrix.indices)
        is_first = mark_run_starts(customers[purchases.codes])
        is_first |= mark_run_starts(purchases.get_row_indices())
        controls = baskets.metadata.require_roles("control").controls
        return cls(
            customers,
            days - days.min(),
            compute_offsets(np.bincount(customers))[customers + 1],
            BasketMetadata(
                times=times[first_rows], controls=None if controls is None else controls[first_rows]
            ),
            len(rows),
            purchases,
            purchases.filter_entries(is_first),
        )

    def __len__(self) -> int:
        return len(self.days)

    def mask_return_visits(self) -> BoolArray:
        """Return a mask of the visits that are not their customer's first."""
        return ~mark_run_starts(self.customers)

    def find_last_day(self, window_days: int) -> int:
        """Return the last day of the data, ignoring a few visits after a gap of over `window_days`."""
        tail = np.sort(self.days)[-1 - int(_MAX_STRAY_FRACTION * len(self)) :]
        gap_indices = np.flatnonzero(np.diff(tail) > window_days)
        return int(tail[gap_indices[0] if len(gap_indices) else -1])

    def sum_earlier_values(self, values: FloatArray) -> FloatArray:
        """Return for each visit the sum of `values` over the earlier visits of its customer."""
        totals = np.cumsum(values) - values
        first_visits = np.searchsorted(self.customers, self.customers)
        return np.asarray(totals - totals[first_visits])

    def fit_weights(self) -> FloatArray:
        """Return each visit's rate of first purchases, relative to the items that it is at risk for.

        The model is that an event's probability is the visit's weight times the item's rate. It is
        fitted by iterative proportional fitting. A visit without an event has the weight 0.
        """
        first_purchases, is_return = self.first_purchases, self.mask_return_visits()
        visits, items = first_purchases.codes, first_purchases.get_row_indices()
        visit_event_counts = np.bincount(visits, minlength=len(self)) * is_return
        item_event_counts = first_purchases.sum_entries(is_return[visits])
        weights, stops = visit_event_counts.astype(np.float64), self.customer_stops[visits]
        for _ in range(_FITTING_ROUNDS):
            totals = np.append(0, np.cumsum(weights))
            later_weights = first_purchases.sum_entries(totals[stops] - totals[visits + 1])
            rates = divide_arrays(item_event_counts, totals[-1] - later_weights)
            bought_rates = self.sum_earlier_values(np.bincount(visits, rates[items], len(self)))
            weights = divide_arrays(visit_event_counts, rates.sum() - bought_rates)
        return weights

    def find_windows(self, window_days: int) -> Windows:
        """Return the windows of `window_days` days that follow the entries of `purchases`."""
        keys = self.customers * (self.days.max() + window_days + 1) + self.days
        visits = self.purchases.codes
        stops = np.searchsorted(keys, keys + window_days, side="right")[visits]
        has_next = ~mark_run_starts(self.purchases.get_row_indices())[1:]
        next_visits = np.full(len(visits), len(self))
        next_visits[:-1][has_next] = visits[1:][has_next]
        return Windows(self.purchases, np.minimum(stops, next_visits), next_visits < stops)


class Windows(NamedTuple):
    """The visits that are *exposed* to each item: they lack it, and follow it within the window."""

    purchases: ItemLists
    stops: Int64Array
    """For each entry of `purchases`, the index after the last exposed visit that follows it."""
    is_repurchased: BoolArray
    """For each entry of `purchases`, whether the item's next purchase is inside its window."""

    def get_ranges(self, entries: slice | IntArray) -> tuple[Int64Array, Int64Array]:
        """Return the first exposed visit and the number of them, for `entries` of `purchases`."""
        starts = self.purchases.codes[entries].astype(np.int64) + 1
        return starts, self.stops[entries] - starts

    def get_entries(self, item: int) -> slice:
        """Return the entries of `purchases` that belong to `item`."""
        return slice(*self.purchases.offsets[item : item + 2])
