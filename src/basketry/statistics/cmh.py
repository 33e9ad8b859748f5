"""The one-sided Cochran-Mantel-Haenszel (CMH) test, and measures of effect size.

Each stratum is a 2x2 table of exposure by outcome. An event is a basket that has the outcome.

See Mantel and Haenszel, "Statistical Aspects of the Analysis of Data from Retrospective Studies of
Disease" (1959).
"""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy.special import gammainc

from basketry.runtime import policy
from basketry.runtime.array_types import FloatArray, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.statistics.safe_division import divide_arrays

DEFAULT_MIN_SKEW = 0.5
"""A safety margin for the differences in basket size that remain within a stratum."""
MIN_RULE_ODDS_RATIO = 1.2
"""The null hypothesis of a rule. Stratification by size leaves a small bias towards very frequent
items, which a test against an odds ratio of 1 would report once there are enough baskets."""

StratumCounts = np.ndarray
"""Basket counts, with the strata on the last axis."""


class CmhStatistic(NamedTuple):
    """The events among exposed baskets and their null distribution. Each array has one value per test."""

    observed: FloatArray
    expected: FloatArray
    variance: FloatArray
    skew: FloatArray
    """The root mean square over strata of third cumulant / variance. It is 1 for a Poisson variable."""

    def compute_p_values(
        self, min_skew: float = DEFAULT_MIN_SKEW, null_odds_ratio: float = 1
    ) -> FloatArray:
        """Return the upper tail probability of `observed`, or 1 where it does not exceed `expected`.

        The normal approximation is anti-conservative for small counts. This uses a Poisson variable
        that is scaled to match `variance`, and `skew` clipped to [`min_skew`, 1]. Exponential tilting
        gives its distribution under `null_odds_ratio`.
        """
        scale = self.skew.clip(min_skew, 1)
        excess = self.observed - self.expected - (1 - scale) / 2
        has_excess = (excess > 0) & (self.variance > 0)
        p_values = np.ones(scale.shape)
        scale = scale[has_excess]
        poisson_mean = self.variance[has_excess] / scale**2
        p_values[has_excess] = gammainc(
            poisson_mean + excess[has_excess] / scale, poisson_mean * null_odds_ratio**scale
        )
        return p_values

    def sum_strata(self, tests: IntArray, n_tests: int) -> CmhStatistic:
        """Return the statistics of `n_tests` tests, of which value `i` here is a stratum of `tests[i]`."""
        columns = self.observed, self.expected, self.variance, self.variance * self.skew**2
        observed, *moments = (np.bincount(tests, x, n_tests).astype(np.float64) for x in columns)
        return Moments._make(moments).to_statistic(observed)

    def adjust_for_degrees_of_freedom(self, degrees_of_freedom: int) -> CmhStatistic:
        """Return the statistic with the heavier tail of Student's t, for a variance from few clusters.

        The z-score t becomes sqrt(df * ln(1 + t**2 / df)), which has about the same tail probability.
        """
        ratios = divide_arrays((self.observed - self.expected) ** 2, self.variance)
        ratios = (ratios / degrees_of_freedom).clip(min=1e-9)
        return self.adjust_for_clustering(np.log1p(ratios) / ratios)

    def adjust_for_clustering(self, inverse_design_effect: FloatArray) -> CmhStatistic:
        """Return the statistic at the effective sample size, as in the Rao-Scott correction."""
        return CmhStatistic(
            self.observed * inverse_design_effect,
            self.expected * inverse_design_effect,
            self.variance * inverse_design_effect,
            self.skew,
        )


class Moments(NamedTuple):
    """Moments of the exposed event count under the null hypothesis. Each is additive over strata."""

    expected: FloatArray
    variance: FloatArray
    weighted_squared_skew: FloatArray
    """The variance times the square of (third cumulant / variance)."""

    def to_statistic(self, observed: FloatArray) -> CmhStatistic:
        """Combine moments that are already summed over strata with the `observed` event counts."""
        skew = np.sqrt(divide_arrays(self.weighted_squared_skew, self.variance))
        return CmhStatistic(observed, self.expected, self.variance, skew)


def compute_cmh_statistic(
    exposed: StratumCounts,
    exposed_events: StratumCounts,
    totals: StratumCounts,
    total_events: StratumCounts,
) -> CmhStatistic:
    """Return the statistic for a higher event rate among exposed baskets than among unexposed ones.

    `totals` and `total_events` include the exposed baskets. The arguments broadcast to one shape, and
    the result has that shape without its last axis.
    """
    margins = np.broadcast_arrays(exposed, totals, total_events)
    *shape, n_strata = margins[0].shape
    exposed, totals, total_events = (
        np.ascontiguousarray(margin, np.float64).ravel() for margin in margins
    )
    moments = np.zeros((3, math.prod(shape)))
    policy.select_implementation(accumulate_moments, 5 * len(exposed))(
        exposed, totals, total_events, n_strata, moments
    )
    return Moments._make(moments.reshape(3, *shape)).to_statistic(
        exposed_events.sum(axis=-1, dtype=np.float64)
    )


@kernel
def accumulate_moments(
    exposed: FloatArray,
    totals: FloatArray,
    total_events: FloatArray,
    n_strata: int,
    moments: FloatArray,
) -> None:
    """Add the moments of each test's `n_strata` consecutive strata to its column of `moments`.

    `moments` has shape (3, n_tests), with rows in the order of the fields of `Moments`.
    """
    for test in range(moments.shape[1]):
        for stratum in range(test * n_strata, (test + 1) * n_strata):
            if exposed[stratum]:
                exposed_fraction = exposed[stratum] / max(totals[stratum], 1)
                expected, variance, weighted_squared_skew = compute_hypergeometric_moments(
                    exposed_fraction, totals[stratum], total_events[stratum]
                )
                moments[0, test] += expected
                moments[1, test] += variance
                moments[2, test] += weighted_squared_skew


@inline_kernel
def compute_hypergeometric_moments(
    exposed_fraction: float, n_baskets: float, n_events: float
) -> tuple[float, float, float]:
    """Return the fields of `Moments` for one stratum.

    `exposed_fraction` is the null probability that a given event is in an exposed basket.
    """
    expected = exposed_fraction * n_events
    variance = expected * (1 - exposed_fraction) * (n_baskets - n_events) / max(n_baskets - 1, 1)
    skew = (1 - 2 * exposed_fraction) * (n_baskets - 2 * n_events) / max(n_baskets - 2, 1)
    return expected, variance, variance * (skew * skew)


def compute_half_deviance(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """Return half the Poisson deviance, O ln(O / E) - (O - E), or 0 where O does not exceed E.

    Findings are ranked by it, because it grows with both the count and the ratio O / E.
    """
    log_ratio = np.log(divide_arrays(observed, expected).clip(min=1))
    return np.asarray(observed * log_ratio - (observed - expected).clip(min=0))


def compute_risk_ratio(
    exposed: StratumCounts,
    exposed_events: StratumCounts,
    totals: StratumCounts,
    total_events: StratumCounts,
) -> FloatArray:
    """Return the Mantel-Haenszel pooled ratio of the exposed event rate to the unexposed one."""
    exposed_fraction = exposed / totals
    numerator = (exposed_events * (1 - exposed_fraction)).sum(axis=-1)
    denominator = ((total_events - exposed_events) * exposed_fraction).sum(axis=-1)
    with np.errstate(divide="ignore"):
        return np.asarray(numerator / denominator)
