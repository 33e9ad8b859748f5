"""Which items each customer has returned in full, as of a given time."""

from typing import NamedTuple

import numpy as np

from basketry.core.arrays import mark_run_starts
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray

_MIN_RETURNED_FRACTION = 0.8
"""It is below 1 because a refund may be at a lower price than the purchase."""


class CustomerLines(NamedTuple):
    """Order lines of known customers. An unknown time or amount is NaN."""

    customers: Int64Array
    items: IntArray
    days: FloatArray
    amounts: FloatArray

    @property
    def keys(self) -> Int64Array:
        """`customer << 32 | item` for each line."""
        return self.customers << 32 | self.items

    def take(self, rows: IntArray) -> CustomerLines:
        return CustomerLines._make(column[rows] for column in self)


class ReturnIndex:
    """The purchases and returns of each customer-item pair that has a return, in time order.

    A pair is returned in full while its returned amount is at least `_MIN_RETURNED_FRACTION` of its
    purchased amount. If any of its amounts is unknown or none is positive, lines are counted instead.
    """

    def __init__(self, purchases: CustomerLines, returns: CustomerLines) -> None:
        self._pair_keys = np.unique(returns.keys)
        purchases = purchases.take(np.flatnonzero(np.isin(purchases.keys, self._pair_keys)))
        lines = CustomerLines._make(map(np.concatenate, zip(purchases, returns, strict=True)))
        is_return = np.arange(len(lines.days)) >= len(purchases.days)
        self._unique_days, time_ranks = np.unique(
            np.nan_to_num(lines.days, nan=-np.inf), return_inverse=True
        )
        pairs = np.searchsorted(self._pair_keys, lines.keys)
        has_amounts = np.bincount(pairs, lines.amounts) > 0
        amounts = np.where(has_amounts[pairs], lines.amounts, 1)

        order = np.argsort(pairs << 32 | time_ranks, kind="stable")
        pairs, amounts, is_return = pairs[order], amounts[order], is_return[order]
        self._event_keys = pairs << 32 | time_ranks[order]
        first_events = np.flatnonzero(mark_run_starts(pairs))[pairs]

        def accumulate_by_pair(values: FloatArray) -> FloatArray:
            sums = values.cumsum()
            return np.asarray(sums - (sums - values)[first_events])

        returned, purchased = (
            accumulate_by_pair(amounts * mask) for mask in (is_return, ~is_return)
        )
        self._is_returned = (returned > 0) & (returned >= _MIN_RETURNED_FRACTION * purchased)

    def mask_returned(self, customers: Int64Array, items: IntArray, days: FloatArray) -> BoolArray:
        """Return whether `customers[i]` had returned `items[i]` in full strictly before `days[i]`.

        A time of NaN is after every line.
        """
        keys = customers << 32 | items
        pairs = np.searchsorted(self._pair_keys, keys).clip(max=len(self._pair_keys) - 1)
        time_ranks = np.searchsorted(self._unique_days, days)
        events = np.searchsorted(self._event_keys, pairs << 32 | time_ranks) - 1
        has_event = (events >= 0) & (self._event_keys[events] >> 32 == pairs)
        return np.asarray((self._pair_keys[pairs] == keys) & has_event & self._is_returned[events])
