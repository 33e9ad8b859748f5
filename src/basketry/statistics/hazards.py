"""Compare the hazard of an event between exposed and unexposed visits, within strata.

Under the null hypothesis, an event falls on a visit of its stratum in proportion to the visit's weight.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketry.runtime.array_types import FloatArray, Int64Array, IntArray
from basketry.statistics.cmh import (
    CmhStatistic,
    Moments,
    compute_half_deviance,
    compute_risk_ratio,
)
from basketry.statistics.safe_division import divide_arrays


class VisitSubset(NamedTuple):
    """Some visits of a `RiskSet`."""

    indices: IntArray
    weights: FloatArray
    """The weight of each of `indices`."""
    events: IntArray
    """Those of `indices` that have an event."""


class HazardComparison(NamedTuple):
    """The margins of one test. Each array has a value for each stratum that has an event."""

    exposed_fractions: FloatArray
    """The exposed visits' share of the weight."""
    exposed_events: IntArray
    total_events: IntArray

    def compute_statistic(self) -> CmhStatistic:
        """Return the CMH statistic with binomial moments, because weights have no finite population."""
        fractions = self.exposed_fractions
        expected = fractions * self.total_events
        variances = expected * (1 - fractions)
        columns = expected, variances, variances * (1 - 2 * fractions) ** 2
        moments = Moments._make(column.sum(keepdims=True) for column in columns)
        return moments.to_statistic(self.exposed_events.sum(keepdims=True, dtype=np.float64))

    def compute_p_value(self, null_odds_ratio: float) -> float:
        """Return the one-sided p-value of a hazard ratio of at most `null_odds_ratio`."""
        return float(self.compute_statistic().compute_p_values(null_odds_ratio=null_odds_ratio)[0])

    def compute_half_deviance(self) -> float:
        statistic = self.compute_statistic()
        return float(compute_half_deviance(statistic.observed, statistic.expected)[0])

    def estimate_hazard_ratio(self) -> float:
        """Return the Mantel-Haenszel ratio, capped at what half an unexposed event would give."""
        fractions = self.exposed_fractions
        ratio = compute_risk_ratio(fractions, self.exposed_events, np.ones(1), self.total_events)
        mean_fraction = np.average(fractions, weights=self.total_events)
        max_ratio = 2 * self.exposed_events.sum() * (1 - mean_fraction) / mean_fraction
        return min(float(ratio), float(max_ratio))


class RiskSet:
    """The visits that are at risk of one event: those with a positive weight."""

    def __init__(
        self, weights: FloatArray, events: IntArray, stratifications: Sequence[Int64Array]
    ) -> None:
        """`events` are the indices of the visits with the event. The other arrays have a value per visit."""
        self._weights, self._events, self._stratifications = weights, events, stratifications
        self._is_event = np.zeros(len(weights), np.bool_)
        self._is_event[events] = True
        self._totals: dict[int, tuple[FloatArray, IntArray]] = {}

    def select_visits(self, indices: IntArray) -> VisitSubset:
        """Return the visits `indices`, which must be distinct, without those that are not at risk."""
        indices = indices[self._weights[indices] > 0]
        return VisitSubset(indices, self._weights[indices], indices[self._is_event[indices]])

    def compare_hazards(
        self, stratification_index: int, exposed: VisitSubset, omitted: VisitSubset | None = None
    ) -> HazardComparison:
        """Compare the visits `exposed` with all others but `omitted`. The two must be disjoint."""
        strata = self._stratifications[stratification_index]
        if stratification_index not in self._totals:
            weights = np.bincount(strata, self._weights)
            events = np.bincount(strata[self._events], minlength=len(weights))
            self._totals[stratification_index] = weights, events
        total_weights, total_events = self._totals[stratification_index]

        def sum_by_stratum(subset: VisitSubset) -> tuple[FloatArray, IntArray]:
            return (
                np.bincount(strata[subset.indices], subset.weights, len(total_weights)),
                np.bincount(strata[subset.events], minlength=len(total_weights)),
            )

        if omitted is not None:
            omitted_weights, omitted_events = sum_by_stratum(omitted)
            total_weights = total_weights - omitted_weights
            total_events = total_events - omitted_events
        exposed_weights, exposed_events = sum_by_stratum(exposed)
        rows = np.flatnonzero(total_events)
        fractions = divide_arrays(exposed_weights[rows], total_weights[rows]).clip(max=1)
        return HazardComparison(fractions, exposed_events[rows], total_events[rows])


def compare_standardized_rates(first: HazardComparison, second: HazardComparison) -> float:
    """Return the p-value of a higher ratio of observed to expected events in `first` than in `second`."""
    statistics = first.compute_statistic(), second.compute_statistic()
    total_expected = statistics[0].expected + statistics[1].expected
    pooled = HazardComparison(
        divide_arrays(statistics[0].expected, total_expected),
        statistics[0].observed.astype(np.int64),
        (statistics[0].observed + statistics[1].observed).astype(np.int64),
    )
    return pooled.compute_p_value(1)


def estimate_expected_count(count: int, total: int, hazard_ratio: float) -> float:
    """Return how many of `total` would have had an event, if `count` did at `hazard_ratio` times the hazard.

    Half an observation without an event keeps the cumulative hazard finite when `count == total`.
    """
    cumulative_hazard = -math.log1p(-count / (total + 0.5))
    return -(total + 0.5) * math.expm1(-cumulative_hazard / hazard_ratio)
