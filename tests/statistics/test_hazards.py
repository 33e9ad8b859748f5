"""Weighted hazard comparisons, against calculations from their definitions."""

import numpy as np
import pytest

from basketry.statistics.hazards import RiskSet, estimate_expected_count


def test_moments_use_each_stratums_share_of_the_weight():
    weights = np.array([1.0, 3, 4, 0, 2, 2, 9])
    risk_set = RiskSet(weights, np.array([0, 2, 4, 6]), [np.array([0, 0, 0, 0, 1, 1, 1])])
    exposed, omitted = (risk_set.select_visits(np.array(rows)) for rows in ([0, 3, 4], [6]))
    comparison = risk_set.compare_hazards(0, exposed, omitted)
    observed, expected, variance, _ = comparison.compute_statistic()
    assert observed == 2
    assert expected == pytest.approx(2 / 8 + 1 / 2)
    assert variance == pytest.approx(2 * 1 / 8 * 7 / 8 + 1 / 4)


@pytest.mark.parametrize(("events", "expected"), [([0, 1, 50], 18), ([0, 1], 36)])
def test_hazard_ratio_is_finite_without_unexposed_events(events, expected):
    risk_set = RiskSet(np.ones(100), np.array(events), [np.zeros(100, np.int64)])
    comparison = risk_set.compare_hazards(0, risk_set.select_visits(np.arange(10)))
    assert comparison.estimate_hazard_ratio() == pytest.approx(expected)


def test_expected_count_divides_the_cumulative_hazard():
    assert estimate_expected_count(30, 100, 1) == pytest.approx(30)
    assert estimate_expected_count(75_000, 100_000, 2) == pytest.approx(50_000, rel=1e-4)
    assert 0 < estimate_expected_count(10, 10, 20) < 10
