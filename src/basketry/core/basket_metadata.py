"""The customer, time, control variables and amounts of each basket."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime

import polars as pl

from basketry.core.arrays import concatenate_ranges
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError, OptionError, Options
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array

TimeBound = datetime | date | str
Roles = dict[str, str | list[str]]
"""The column, or the columns, of each role."""


@dataclass(frozen=True, eq=False)
class BasketMetadata:
    """Optional data about baskets. Each series and frame has one row per basket."""

    customers: pl.Series | None = None
    times: pl.Series | None = None
    """Local wall-clock times, without a time zone."""
    utc_times: pl.Series | None = None
    steps: pl.Series | None = None
    """Integers that give only an order, if the time column has those. `times` is then None."""
    controls: pl.DataFrame | None = None
    amounts: FloatArray | None = None
    """The total amount of each item in each basket, or NaN. It is aligned with the baskets' codes."""
    returns: pl.DataFrame | None = None
    """A row for each returned line: the `item` as a key of the catalogue and, as far as they are
    known, its `customer`, `time` and `amount`, which is positive."""
    parse_errors: Mapping[str, InputError] = field(default_factory=dict)
    """The error of each inferred role that could not be parsed. `require_roles` raises it."""

    def take(self, rows: Int64Array, lists: ItemLists) -> BasketMetadata:
        """Return the metadata of the baskets `rows`. `lists` has the items of all the baskets."""
        columns = {
            name: getattr(self, name)
            for name in ("customers", "times", "utc_times", "steps", "controls")
        }
        selected = {name: column[rows] for name, column in columns.items() if column is not None}
        if self.amounts is not None:
            entry_indices = concatenate_ranges(lists.offsets[rows], lists.sizes[rows])
            selected["amounts"] = self.amounts[entry_indices]
        return replace(self, **selected)

    def require_roles(self, *roles: str) -> BasketMetadata:
        """Return `self`, or raise `InputError` if one of `roles` is in `parse_errors`."""
        for role in roles:
            if role in self.parse_errors:
                raise InputError(self.parse_errors[role].message, code=self.parse_errors[role].code)
        return self

    def mask_period(self, start: TimeBound | None, end: TimeBound | None) -> BoolArray:
        """Return a mask of the baskets whose time is in [`start`, `end`). None is unbounded."""
        if (local_times := self.require_roles("time").times) is None:
            raise OptionError(
                "These baskets have no times. Read them with ",
                Options(time=...),
                " naming a column.",
                code=ErrorCode.MISSING_ROLE,
            )
        is_inside = local_times.is_not_null()
        for option, value in {"start": start, "end": end}.items():
            if value is not None:
                bound, times = _parse_time_bound(option, value), local_times
                if bound.tzinfo and self.utc_times is not None:
                    bound, times = bound.astimezone(UTC), self.utc_times
                bound = bound.replace(tzinfo=None)
                is_inside &= times >= bound if option == "start" else times < bound
        return is_inside.fill_null(False).to_numpy()


def _parse_time_bound(option: str, value: object) -> datetime:
    try:
        return value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise OptionError.from_invalid_value(
            option, value, 'an ISO 8601 date such as "2024-01-31" or "2024-01-31 09:30"'
        ) from None
