"""The results of testing patterns, with the Bonferroni correction for multiple testing."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray
from basketry.statistics.cmh import DEFAULT_MIN_SKEW, CmhStatistic, compute_half_deviance

WHOLE_PATTERN = -1
"""The item code of a test that is about a whole antecedent instead of one of its items."""


class RejectionReason(IntEnum):
    """Why a pattern is not reported. Stratification `i` has the value `STRATIFICATION + i`."""

    NONE = 0
    NO_GAIN = 1
    """The pattern is no stronger with one of its items than without it."""
    NOT_SIGNIFICANT = 2
    """It is not significant even before any confounder is controlled for."""
    SIZE = 3
    """It is not significant once basket size is controlled for."""
    SMALL_EFFECT = 4
    """Its odds ratio is significantly above 1, but not above the minimum effect size."""
    STRATIFICATION = 5


def compute_bonferroni_factor(n_tests: FloatArray | int, sizes: Int64Array) -> FloatArray:
    """Return the multiplier on raw p-values: `n_tests * 2**sizes`.

    The `n_tests` patterns of size k divide alpha / 2**k among them, so the familywise error rate over
    all sizes is at most alpha.
    """
    return n_tests * 2.0**sizes


class RawResults(NamedTuple):
    """The results of tests before the Bonferroni correction. Each array has one value per test."""

    raw_p_values: FloatArray
    half_deviances: FloatArray
    expected_counts: FloatArray

    @classmethod
    def from_statistic(
        cls, statistic: CmhStatistic, min_skew: float = DEFAULT_MIN_SKEW, null_odds_ratio: float = 1
    ) -> RawResults:
        return cls(
            statistic.compute_p_values(min_skew, null_odds_ratio),
            compute_half_deviance(statistic.observed, statistic.expected),
            statistic.expected,
        )


@dataclass(frozen=True)
class SignificanceResults:
    """Each pattern's least significant result so far. `record` updates the arrays in place.

    A pattern must pass all its tests, so one that has failed is not tested again.
    """

    bonferroni_factors: FloatArray
    p_values: FloatArray
    """The maximum corrected p-value."""
    half_deviances: FloatArray
    """The minimum half deviance."""
    reasons: Int64Array
    """Values of `RejectionReason`."""
    failed_items: Int64Array
    """The item that the failed test was about, or `WHOLE_PATTERN`."""
    expected_counts: FloatArray
    """The expected count in the failed test, or NaN."""

    @classmethod
    def create_untested(cls, bonferroni_factors: FloatArray) -> SignificanceResults:
        """Return the initial results, in which every pattern passes."""
        n_patterns = len(bonferroni_factors)
        return cls(
            bonferroni_factors,
            p_values=np.zeros(n_patterns),
            half_deviances=np.full(n_patterns, np.inf),
            reasons=np.full(n_patterns, RejectionReason.NONE, np.int64),
            failed_items=np.zeros(n_patterns, np.int64),
            expected_counts=np.full(n_patterns, np.nan),
        )

    @classmethod
    def concatenate(cls, parts: list[SignificanceResults]) -> SignificanceResults:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    @property
    def is_significant(self) -> BoolArray:
        """Whether each pattern has passed all its tests so far."""
        return np.asarray(self.reasons == RejectionReason.NONE)

    def record(
        self, rows: Int64Array, items: IntArray, raw: RawResults, reason: int, alpha: float
    ) -> None:
        """Merge test `i` of `raw`, which is about `items[i]`, into pattern `rows[i]`.

        `rows` may have duplicates. A pattern whose corrected p-value exceeds `alpha` gets `reason`.
        """
        p_values = (raw.raw_p_values * self.bonferroni_factors[rows]).clip(max=1)
        np.maximum.at(self.p_values, rows, p_values)
        np.minimum.at(self.half_deviances, rows, raw.half_deviances)
        failed = np.flatnonzero((p_values > alpha) & (p_values == self.p_values[rows]))
        self.reasons[rows[failed]] = reason
        self.failed_items[rows[failed]] = items[failed]
        self.expected_counts[rows[failed]] = raw.expected_counts[failed]
