"""Choose the strata and clusters that control for customers, time and the `control` columns."""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrow import compute_dense_ranks
from basketry.core.basket_metadata import BasketMetadata
from basketry.core.units import UnitNoun
from basketry.errors import Message, quote_names
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray
from basketry.statistics.time_clusters import TimeClusters

MIN_TIME_STRATUM_SIZE = 25
"""Time is stratified by the shortest period whose basket-weighted median stratum size reaches this."""
MIN_CONTROL_STRATUM_SIZE = 100
"""A control's strata are subdivided only while their basket-weighted median size reaches this."""
MIN_THIN_STRATUM_SIZE = 4
"""The same limit for thin strata, which detect short promotions."""
_MAX_STRATIFIED_CUSTOMERS, _MIN_CUSTOMER_STRATUM_SIZE = 100, 10
"""So few customers, with so many baskets each, are strata as well as clusters."""
_MIN_SUPPORTING_CUSTOMERS = 1.5
"""It means that no customer accounts for over four fifths of an excess."""
_MAX_COARSE_PERIODS = 30
_DAYS_PER_WEEK, _HOURS_PER_DAY = 7, 24
_MAX_EXPLAINED_VARIANCE = 0.75
"""Strata are collinear with a group if they explain more of the variance of its indicator than this."""

_ANONYMOUS_NAME = Message(UnitNoun.PLURAL, " with no customer")


class ConfounderRole(StrEnum):
    """The option of `read_baskets` that a confounder comes from."""

    CUSTOMER = auto()
    TIME = auto()
    CONTROL = auto()


class Period(StrEnum):
    """The calendar units that time can be stratified by, shortest first."""

    HOUR = auto()
    DAY = auto()
    WEEK = auto()
    MONTH = auto()
    QUARTER = auto()
    YEAR = auto()


_POLARS_DURATIONS = {
    Period.HOUR: "1h",
    Period.DAY: "1d",
    Period.WEEK: "1w",
    Period.MONTH: "1mo",
    Period.QUARTER: "1q",
    Period.YEAR: "1y",
}


class Stratification(NamedTuple):
    """A partition of the baskets that controls for one confounder. Tests compare only within a stratum."""

    role: ConfounderRole
    strata: Int64Array
    """Each basket's stratum."""
    coarse_strata: Int64Array
    """Larger strata for contrasts with a base, which have too few baskets for `strata`."""
    columns: tuple[str, ...] = ()
    """The control columns that are crossed in `strata`. The last is the one that is controlled for."""
    period: Period | None = None
    """The period that subdivides `strata`, if any."""
    is_cyclic: bool = False
    """Whether the strata are the weekday and the hour, and not calendar periods."""
    is_thin: bool = False
    """Whether the strata are too small to show a rare association under the full correction. They
    then only check one that larger strata have shown, and affect neither its rank nor its lift."""

    @property
    def confounder_name(self) -> str:
        """The confounder as messages name it, without the period."""
        match self.role:
            case ConfounderRole.CUSTOMER if self.strata.max() == 1:
                return Message("repeat customers or ", _ANONYMOUS_NAME)
            case ConfounderRole.CUSTOMER:
                return "repeat customers"
            case ConfounderRole.TIME if self.is_cyclic:
                return "weekday and time of day"
            case ConfounderRole.TIME:
                return "time" if self.period else "unusual days or weeks"
            case ConfounderRole.CONTROL:
                return quote_names(self.columns[-1:])

    @property
    def name(self) -> str:
        """The confounder and its period, such as `time (week by week)`."""
        suffix = f" ({self.period} by {self.period})" if self.period else ""
        return Message(self.confounder_name, suffix)


class Confounders(NamedTuple):
    """Everything other than basket size that the tests control for."""

    stratifications: tuple[Stratification, ...]
    """In the order of testing: customers, calendar time, weekday and hour, controls, thin strata."""
    is_anonymous: BoolArray
    """Whether each basket is stratified separately for having no customer."""
    customers: Int64Array | None
    """Each basket's customer cluster. A basket with no customer is a cluster of its own."""
    min_supporting_customers: float | None
    """Set if each customer is a stratum. An excess that is spread over so many is then no repetition."""
    time_clusters: TimeClusters | None
    """Only in a comparison of groups whose baskets cover more than 7 days."""
    collinear_names: tuple[str, ...]
    """The display names of the confounders that are omitted for being collinear with the groups."""

    @classmethod
    def from_metadata(
        cls, metadata: BasketMetadata, n_baskets: int, groups: Int64Array | None = None
    ) -> Confounders:
        """Choose the strata and clusters. In a comparison, `groups` has each basket's group."""
        metadata = metadata.require_roles(*ConfounderRole)
        builder = _ConfoundersBuilder(n_baskets, groups)
        return builder.build(metadata if n_baskets else BasketMetadata())


class _ConfoundersBuilder:
    """Chooses the stratifications, omitting any that is collinear with `groups`.

    Controlling for a collinear confounder would remove the difference that is being tested.
    """

    def __init__(self, n_baskets: int, groups: Int64Array | None) -> None:
        self._groups = groups
        self._collinear_names: list[str] = []
        # 1 for a basket with no customer. Every stratification subdivides these strata.
        self._anonymity_strata = np.zeros(n_baskets, np.int64)
        self._period_codes: dict[Period, Int64Array] = {}

    def build(self, metadata: BasketMetadata) -> Confounders:
        customers = time_clusters = None
        if metadata.customers is not None:
            customers = self._prepare_customers(metadata.customers)
        if metadata.times is not None:
            time_clusters = self._prepare_times(metadata.times)
        n_stratified = 0 if customers is None else self._count_stratified_customers(customers)
        stratifications = [
            *self._stratify_by_customer(customers, n_stratified > 0),
            *self._stratify_by_time(time_clusters),
            *self._stratify_by_cycle(metadata.times),
            *self._stratify_by_controls(metadata.controls),
        ]
        stratifications.sort(key=lambda stratification: stratification.is_thin)
        return Confounders(
            tuple(stratifications),
            self._anonymity_strata > 0,
            customers,
            max(n_stratified / 4, _MIN_SUPPORTING_CUSTOMERS) if n_stratified else None,
            time_clusters,
            tuple(self._collinear_names),
        )

    def _prepare_customers(self, column: pl.Series) -> Int64Array | None:
        """Set `_anonymity_strata`, and return each basket's cluster, or None if there are no clusters."""
        is_anonymous = column.is_null().to_numpy()
        if is_anonymous.all():
            return None
        if self._is_collinear_with_groups(is_anonymous.astype(np.int64)):
            self._collinear_names.append(_ANONYMOUS_NAME)
        else:
            self._anonymity_strata[:] = is_anonymous
        customers = _factorize_values(column)
        if self._groups is not None and _is_one_to_one(customers, self._groups):
            self._collinear_names.append("customers")
            return None
        customers[is_anonymous] = customers.max() + 1 + np.arange(np.count_nonzero(is_anonymous))
        return customers

    def _prepare_times(self, times: pl.Series) -> TimeClusters | None:
        """Set `_period_codes` to the usable periods, and return the time clusters if any apply."""
        period_codes = {
            period: _factorize_values(times.dt.truncate(duration))
            for period, duration in _POLARS_DURATIONS.items()
        }
        days = period_codes[Period.DAY]
        if exceeds_week := days.max() >= _DAYS_PER_WEEK:
            del period_codes[Period.HOUR]
        is_group_by_day = self._is_collinear_with_groups(days)
        has_few_days = is_group_by_day and self._count_min_group_days(days) < _DAYS_PER_WEEK
        if has_few_days or self._is_collinear_with_groups(period_codes[Period.WEEK]):
            self._collinear_names.append("time")
        else:
            self._period_codes = {
                period: codes
                for period, codes in period_codes.items()
                if codes.any() and not self._is_collinear_with_groups(codes)
            }
        if self._groups is None or has_few_days or not exceeds_week:
            return None
        return TimeClusters.from_days(days, self._groups, is_group_by_day=is_group_by_day)

    def _count_stratified_customers(self, customers: Int64Array) -> int:
        """Return the number of identified customers if they are few enough to be strata, or else 0."""
        identified = customers[self._anonymity_strata == 0]
        n_customers = int(np.count_nonzero(np.bincount(identified)))
        is_stratified = (
            self._groups is None
            and 2 < n_customers <= _MAX_STRATIFIED_CUSTOMERS
            and _compute_median_stratum_size(identified) >= _MIN_CUSTOMER_STRATUM_SIZE
        )
        return n_customers * is_stratified

    def _stratify_by_customer(
        self, customers: Int64Array | None, is_stratified: bool
    ) -> Iterator[Stratification]:
        """Yield the stratification whose tests add the design effect of `customers`."""
        if customers is not None:
            strata = self._anonymity_strata
            if is_stratified:
                strata = np.where(strata > 0, 0, customers + 1)
            yield Stratification(ConfounderRole.CUSTOMER, strata, strata)

    def _stratify_by_time(self, time_clusters: TimeClusters | None) -> Iterator[Stratification]:
        """Yield the stratification by the shortest period with large enough strata, or by the longest.

        If no period is usable, the tests add only the design effect of `time_clusters`.
        """
        base, periods = self._anonymity_strata, list(self._period_codes)
        if periods:
            fine = self._choose_period(base, MIN_TIME_STRATUM_SIZE) or periods[-1]
            few_enough = (
                period
                for period in periods[periods.index(fine) :]
                if self._period_codes[period].max() < _MAX_COARSE_PERIODS
            )
            coarse_strata = self._subdivide(base, next(few_enough, periods[-1]))
            stratification = Stratification(
                ConfounderRole.TIME, self._subdivide(base, fine), coarse_strata, period=fine
            )
            yield from self._add_thin_strata(stratification, base)
        elif time_clusters is not None:
            yield Stratification(ConfounderRole.TIME, base, base)

    def _stratify_by_cycle(self, times: pl.Series | None) -> Iterator[Stratification]:
        """Yield the stratification by weekday and hour.

        If its strata are too small, or collinear with the groups, weekdays are merged.
        """
        if times is None:
            return
        weekdays = times.dt.weekday().fill_null(0).to_numpy().astype(np.int64)
        hours = times.dt.hour().fill_null(0).to_numpy().astype(np.int64)
        day_kinds = [weekdays, weekdays // 6, weekdays * 0] if hours.any() else [weekdays]
        usable = [
            _combine_codes(self._anonymity_strata, codes)
            for codes in (kinds * _HOURS_PER_DAY + hours for kinds in day_kinds)
            if codes.min() < codes.max()
            and _compute_median_stratum_size(codes) >= MIN_THIN_STRATUM_SIZE
            and not self._is_collinear_with_groups(codes)
        ]
        if usable:
            is_thin = _compute_median_stratum_size(usable[0]) < MIN_TIME_STRATUM_SIZE
            yield Stratification(
                ConfounderRole.TIME, usable[0], usable[:2][-1], is_cyclic=True, is_thin=is_thin
            )

    def _stratify_by_controls(self, controls: pl.DataFrame | None) -> Iterator[Stratification]:
        """Yield a stratification for each control that varies.

        It is crossed with the preceding controls, and then with the shortest period, as far as
        `MIN_CONTROL_STRATUM_SIZE` permits.
        """
        crossed_strata = self._anonymity_strata
        columns: tuple[str, ...] = ()
        for column in () if controls is None else controls:
            codes = _factorize_values(column)
            if not codes.any():
                continue
            if self._is_collinear_with_groups(codes):
                self._collinear_names.append(quote_names([column.name]))
                continue
            marginal_strata = _combine_codes(self._anonymity_strata, codes)
            crossed_strata, columns = _combine_codes(crossed_strata, codes), (*columns, column.name)
            if _compute_median_stratum_size(crossed_strata) < MIN_CONTROL_STRATUM_SIZE:
                crossed_strata, columns = marginal_strata, (column.name,)
            period = self._choose_period(crossed_strata, MIN_CONTROL_STRATUM_SIZE)
            strata = self._subdivide(crossed_strata, period)
            stratification = Stratification(
                ConfounderRole.CONTROL, strata, marginal_strata, columns, period
            )
            yield from self._add_thin_strata(stratification, crossed_strata)

    def _add_thin_strata(
        self, stratification: Stratification, base: Int64Array
    ) -> Iterator[Stratification]:
        """Yield `stratification`, and a thin one if a shorter period can subdivide its `base` strata."""
        yield stratification
        period = self._choose_period(base, MIN_THIN_STRATUM_SIZE)
        if period not in (None, stratification.period):
            strata = self._subdivide(base, period)
            yield stratification._replace(strata=strata, period=period, is_thin=True)

    def _choose_period(self, strata: Int64Array, min_size: int) -> Period | None:
        """Return the shortest usable period that leaves `strata` with a median size of `min_size`."""
        large_enough = (
            period
            for period in self._period_codes
            if _compute_median_stratum_size(self._subdivide(strata, period)) >= min_size
        )
        return next(large_enough, None)

    def _subdivide(self, strata: Int64Array, period: Period | None) -> Int64Array:
        return strata if period is None else _combine_codes(strata, self._period_codes[period])

    def _count_min_group_days(self, days: Int64Array) -> int:
        """Return the least number of distinct `days` that any group has."""
        assert self._groups is not None
        first_indices = np.unique(_combine_codes(days, self._groups), return_index=True)[1]
        return int(np.bincount(self._groups[first_indices]).min())

    def _is_collinear_with_groups(self, strata: Int64Array) -> bool:
        if (groups := self._groups) is None:
            return False
        baskets = np.arange(len(groups))
        return bool(mask_collinear_indicators(strata, baskets, groups, int(groups.max()) + 1).any())


def mask_collinear_indicators(
    strata: Int64Array, baskets: IntArray, codes: IntArray, n_codes: int
) -> BoolArray:
    """Return whether `strata` explain over `_MAX_EXPLAINED_VARIANCE` of each code's indicator.

    The indicator of `codes[i]` is 1 in the basket `baskets[i]`, and 0 in baskets that are not listed.
    """
    if not len(codes):
        return np.zeros(n_codes, np.bool_)
    entry_strata = strata[baskets]
    stratum_sizes = np.bincount(strata)[entry_strata]
    joint_codes = _combine_codes(entry_strata, codes.astype(np.int64))
    other_counts = stratum_sizes - np.bincount(joint_codes)[joint_codes]
    within_sum_squares = np.bincount(codes, other_counts / stratum_sizes, n_codes)
    counts = np.bincount(codes, minlength=n_codes)
    total_sum_squares = counts * (1 - counts / len(strata))
    return np.asarray(within_sum_squares < (1 - _MAX_EXPLAINED_VARIANCE) * total_sum_squares)


def _factorize_values(values: pl.Series) -> Int64Array:
    """Return dense codes from 0 in the order of `values`. Null is one more value, and sorts first."""
    ranks = compute_dense_ranks(values)
    return np.asarray(ranks - ranks.min())


def _combine_codes(first: Int64Array, second: Int64Array) -> Int64Array:
    """Return a dense code for each pair `(first[i], second[i])`."""
    return _factorize_values(pl.Series(first * (second.max() + 1) + second))


def _is_one_to_one(first: Int64Array, second: Int64Array) -> bool:
    """Return whether two arrays of dense codes define the same partition."""
    return bool(first.max() == second.max() == _combine_codes(first, second).max())


def _compute_median_stratum_size(strata: Int64Array) -> float:
    """Return the median over baskets of the size of the basket's stratum."""
    return float(np.median(np.bincount(strata)[strata]))
