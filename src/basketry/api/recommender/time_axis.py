"""Convert the times of carts and of a history to one axis, so that no cart leaks into its own history."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.basket_data import BasketData
from basketry.runtime.array_types import FloatArray

_MICROSECONDS_PER_DAY = 86_400e6


class HistoryTimeAxis(NamedTuple):
    """The time zone offset and the resolution of a history's times."""

    utc_offset_days: float | None
    """The largest UTC offset in the history. None if it has no time zones, or only dates."""
    has_only_dates: bool

    @classmethod
    def from_history(cls, history: BasketData) -> HistoryTimeAxis:
        local_times, utc_times = history.times, history.metadata.utc_times
        if local_times is None:
            return cls(None, has_only_dates=False)
        has_only_dates = (local_times == local_times.dt.truncate("1d")).all()
        if has_only_dates or utc_times is None or utc_times.is_null().all():
            return cls(None, has_only_dates)
        return cls(float(np.nanmax(to_float_days(local_times - utc_times))), has_only_dates)

    def to_days(self, baskets: BasketData) -> FloatArray:
        """Return each basket's time in days since the epoch, or NaN.

        If the history has only dates, the times are truncated to the start of their day.
        """
        local_times, utc_times = baskets.times, baskets.metadata.utc_times
        if local_times is None:
            return np.full(len(baskets), np.nan)
        days = to_float_days(local_times)
        if self.utc_offset_days is not None and utc_times is not None:
            shifted_days = to_float_days(utc_times) + self.utc_offset_days
            days = np.where(utc_times.is_null().to_numpy(), days, shifted_days)
        return np.floor(days) if self.has_only_dates else days


def to_float_days(times: pl.Series) -> FloatArray:
    """Convert datetimes to days since the epoch, or durations to days. A null becomes NaN."""
    return (times.dt.cast_time_unit("us").to_physical() / _MICROSECONDS_PER_DAY).to_numpy()
