"""Find follow-ups: items that customers first buy soon after another item, more often than expected.

The test is the CMH test over visits, which is a discrete-time hazard test. docs/followups.md describes it.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import concatenate_ranges, mark_run_starts
from basketry.discovery.followups_screening import MIN_CUSTOMERS, select_candidates
from basketry.discovery.followups_visits import Visits
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray
from basketry.statistics.cmh import MIN_RULE_ODDS_RATIO
from basketry.statistics.confounders import Confounders
from basketry.statistics.hazards import (
    HazardComparison,
    RiskSet,
    VisitSubset,
    compare_standardized_rates,
    estimate_expected_count,
)

_SIZE_STRATUM_RATIO = 1.5
_THIN_TEST_COUNT = 10
"""Thin strata only check a pair that larger strata have shown, so their correction is this small."""
_ORDER_LEVEL = 0.05
"""The uncorrected significance level of the two tests in `_is_unordered`."""
_SCHEMA = pl.Schema(
    {
        "antecedent": pl.Int64,
        "consequent": pl.Int64,
        "count": pl.Int64,
        "antecedent_count": pl.Int64,
        "confidence": pl.Float64,
        "expected_count": pl.Float64,
        "adjusted_lift": pl.Float64,
        "median_days": pl.Float64,
        "p_value": pl.Float64,
        "score": pl.Float64,
    }
)


class Followups(NamedTuple):
    pairs: pl.DataFrame
    """The public columns, with one item code on each side, by descending half deviance."""
    tested_count: int
    """The number of ordered pairs that the p-values are corrected for."""
    confounder_names: tuple[str, ...]


def find_followups(
    visits: Visits,
    window_days: int,
    is_antecedent: BoolArray,
    is_consequent: BoolArray,
    alpha: float,
) -> Followups:
    """Return the significant follow-ups from the items `is_antecedent` to the items `is_consequent`."""
    is_frequent = visits.first_purchases.sizes >= MIN_CUSTOMERS
    is_antecedent, is_consequent = is_antecedent & is_frequent, is_consequent & is_frequent
    tested_count = int(
        is_antecedent.sum() * is_consequent.sum() - (is_antecedent & is_consequent).sum()
    )
    tester = _FollowupTester(visits, window_days, max(tested_count, 1), alpha)
    progress.report_progress("Counting follow-ups")
    antecedents, consequents = select_candidates(
        visits,
        tester.windows,
        np.flatnonzero(is_antecedent),
        is_consequent,
        alpha / max(tested_count, 1),
    )
    items = np.unique(consequents).tolist()

    def test_item(index: int) -> list[tuple[float, ...]]:
        progress.report_progress("Testing follow-ups", index / len(items))
        return tester.test_consequent(items[index], antecedents[consequents == items[index]])

    rows = [row for part in parallel.map_tasks(test_item, range(len(items))) for row in part]
    pairs = pl.DataFrame(rows, _SCHEMA, orient="row")
    pairs = pairs.sort(-pl.col("score"), "antecedent", "consequent").drop("score")
    return Followups(pairs, tested_count, tester.confounder_names)


class _FollowupTester:
    """Tests pairs in each stratification of the visits, and measures those that are significant."""

    def __init__(self, visits: Visits, window_days: int, tested_count: int, alpha: float) -> None:
        self._visits, self._window_days = visits, window_days
        self._tested_count, self._alpha = tested_count, alpha
        self.windows = visits.find_windows(window_days)
        self._weights = visits.fit_weights()
        self._last_complete_day = visits.find_last_day(window_days) - window_days
        stratifications = Confounders.from_metadata(visits.metadata, len(visits)).stratifications
        sizes = np.bincount(visits.purchases.codes, minlength=len(visits)).clip(min=1)
        self._strata: list[Int64Array] = [
            np.ceil(np.log(sizes) / np.log(_SIZE_STRATUM_RATIO)).astype(np.int64),
            *(stratification.strata for stratification in stratifications),
        ]
        self._is_thin = [False, *(stratification.is_thin for stratification in stratifications)]
        self._time_index = int(bool(stratifications) and not stratifications[0].is_thin)
        names = (str(stratification.name) for stratification in stratifications)
        self.confounder_names = ("how much customers buy", *dict.fromkeys(names))

    def test_consequent(self, consequent: int, antecedents: IntArray) -> list[tuple[float, ...]]:
        """Return a row of `_SCHEMA` for each of `antecedents` that `consequent` significantly follows."""
        visits = self._visits
        first_visits = visits.first_purchases.get_row(consequent).astype(np.int64)
        later_counts = visits.customer_stops[first_visits] - first_visits - 1
        weights = self._weights.copy()
        weights[concatenate_ranges(first_visits + 1, later_counts)] = 0
        risk_set = RiskSet(weights, first_visits[weights[first_visits] > 0], self._strata)
        rows: list[tuple[float, ...]] = []
        for antecedent in antecedents.tolist():
            if (outcome := self._test_pair(risk_set, antecedent)) is None:
                continue
            p_value, hazard_ratio, score = outcome
            customer_count, delays = self._measure_delays(antecedent, first_visits)
            if count := len(delays):
                expected_count = estimate_expected_count(count, customer_count, hazard_ratio)
                measures = count / customer_count, expected_count, count / expected_count
                counts = antecedent, consequent, count, customer_count
                rows.append((*counts, *measures, float(np.median(delays)), p_value, score))
        return rows

    def _test_pair(self, risk_set: RiskSet, antecedent: int) -> tuple[float, float, float] | None:
        """Return the p-value, hazard ratio and half deviance of the weakest tests, if all are significant."""
        windows, entries = self.windows, self.windows.get_entries(antecedent)
        exposed = risk_set.select_visits(concatenate_ranges(*windows.get_ranges(entries)))
        purchases = risk_set.select_visits(windows.purchases.codes[entries])
        comparisons: list[HazardComparison] = []
        p_value = 0.0
        for index, is_thin in enumerate(self._is_thin):
            comparison = risk_set.compare_hazards(index, exposed, purchases)
            test_count = (
                min(self._tested_count, _THIN_TEST_COUNT) if is_thin else self._tested_count
            )
            odds_ratio = 1 if is_thin else MIN_RULE_ODDS_RATIO
            p_value = max(p_value, test_count * comparison.compute_p_value(odds_ratio))
            if p_value > self._alpha:
                return None
            if not is_thin:
                comparisons.append(comparison)
        if self._is_unordered(risk_set, antecedent, exposed):
            return None
        # Omitting the visits with the antecedent favours any item that is bought on other kinds of trip,
        # such as fuel. So the pair must also hold when they are included.
        repurchases = windows.stops[entries][windows.is_repurchased[entries]]
        exposed = risk_set.select_visits(np.concatenate([exposed.indices, repurchases]))
        comparison = risk_set.compare_hazards(0, exposed)
        p_value = max(p_value, self._tested_count * comparison.compute_p_value(MIN_RULE_ODDS_RATIO))
        if p_value > self._alpha:
            return None
        return (
            p_value,
            min(each.estimate_hazard_ratio() for each in comparisons),
            min(each.compute_half_deviance() for each in comparisons),
        )

    def _is_unordered(self, risk_set: RiskSet, antecedent: int, exposed: VisitSubset) -> bool:
        """Return whether the events are also in excess before the antecedent, and no more so after it.

        That shows a segment of customers who like both items, and no order between the two.
        """
        visits, index = self._visits, self._time_index
        first_visits = visits.first_purchases.get_row(antecedent)
        starts = np.searchsorted(visits.customers, visits.customers[first_visits])
        earlier = risk_set.select_visits(concatenate_ranges(starts, first_visits - starts))
        if risk_set.compare_hazards(index, earlier, exposed).compute_p_value(1) > _ORDER_LEVEL:
            return False
        after, before = (risk_set.compare_hazards(index, each) for each in (exposed, earlier))
        return compare_standardized_rates(after, before) > _ORDER_LEVEL

    def _measure_delays(self, antecedent: int, first_visits: Int64Array) -> tuple[int, FloatArray]:
        """Return the number of customers at risk after `antecedent`, and each follower's delay in days.

        `first_visits` are the consequent's first purchases. Only a purchase whose whole window is inside
        the data counts, whatever followed it, so that the end of the data cannot bias the rate.
        """
        visits = self._visits
        all_purchases = visits.purchases.get_row(antecedent)
        purchases = all_purchases[visits.days[all_purchases] <= self._last_complete_day]
        customers = visits.customers[purchases]
        indices = np.searchsorted(visits.customers[first_visits], customers)
        followups = first_visits[indices.clip(max=len(first_visits) - 1)]
        has_consequent = visits.customers[followups] == customers
        customer_count = len(np.unique(customers[~has_consequent | (purchases < followups)]))
        delays = visits.days[followups] - visits.days[purchases]
        is_followed = has_consequent & (delays > 0) & (delays <= self._window_days)
        is_followed &= ~np.isin(followups, all_purchases)
        is_latest = mark_run_starts(customers[is_followed][::-1])[::-1]
        return customer_count, delays[is_followed][is_latest].astype(np.float64)
