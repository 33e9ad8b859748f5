"""Interestingness measures of a rule A -> C. A measure function's name is its column's name.

Differences are computed in integers and only the last division is in floating point, so the values
0, 1 and infinity are exact. 0 / 0 is NaN.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import gammaln

from basketry.runtime.array_types import FloatArray, Int64Array


class RuleCounts(NamedTuple):
    """The 2x2 contingency table of each rule.

    The fields count the baskets that contain both sides, the antecedent and the consequent, and
    all baskets.
    """

    joint: Int64Array
    antecedent: Int64Array
    consequent: Int64Array
    total: int

    @property
    def only_antecedent(self) -> Int64Array:
        """The number of baskets with the antecedent and without the consequent."""
        return self.antecedent - self.joint

    @property
    def only_consequent(self) -> Int64Array:
        """The number of baskets with the consequent and without the antecedent."""
        return self.consequent - self.joint

    @property
    def either(self) -> Int64Array:
        """The number of baskets with the antecedent, the consequent or both."""
        return self.antecedent + self.only_consequent

    @property
    def neither(self) -> Int64Array:
        return self.total - self.either

    @property
    def excess(self) -> Int64Array:
        """`total` times the difference between `joint` and its expected value under independence."""
        return self.joint * self.total - self.antecedent * self.consequent


def support(counts: RuleCounts) -> FloatArray:
    """P(A, C)."""
    return counts.joint / counts.total


def confidence(counts: RuleCounts) -> FloatArray:
    """P(C | A)."""
    return counts.joint / counts.antecedent


def lift(counts: RuleCounts) -> FloatArray:
    """P(A, C) / (P(A) P(C))."""
    return counts.joint * counts.total / (counts.antecedent * counts.consequent)


def leverage(counts: RuleCounts) -> FloatArray:
    """P(A, C) - P(A) P(C) (Piatetsky-Shapiro, 1991)."""
    return counts.excess / counts.total**2


def conviction(counts: RuleCounts) -> FloatArray:
    """P(A) P(not C) / P(A, not C) (Brin, Motwani, Ullman and Tsur, 1997)."""
    return (
        counts.antecedent
        * (counts.total - counts.consequent)
        / (counts.only_antecedent * counts.total)
    )


def certainty(counts: RuleCounts) -> FloatArray:
    """The certainty factor: (P(C | A) - P(C)) / (1 - P(C))."""
    return counts.excess / (counts.antecedent * (counts.total - counts.consequent))


def zhang(counts: RuleCounts) -> FloatArray:
    """Zhang's measure: `leverage` scaled to [-1, 1]."""
    denominator: Int64Array = np.maximum(
        counts.joint * (counts.total - counts.antecedent),
        counts.antecedent * counts.only_consequent,
    )
    return counts.excess / denominator


def jaccard(counts: RuleCounts) -> FloatArray:
    """P(A, C) / P(A or C)."""
    return counts.joint / counts.either


def cosine(counts: RuleCounts) -> FloatArray:
    """P(A, C) / sqrt(P(A) P(C))."""
    return np.asarray(counts.joint / np.sqrt(counts.antecedent * counts.consequent))


def kulczynski(counts: RuleCounts) -> FloatArray:
    """The mean of P(C | A) and P(A | C)."""
    numerator = counts.joint * (counts.antecedent + counts.consequent)
    return np.asarray(numerator / (2 * counts.antecedent * counts.consequent))


def imbalance(counts: RuleCounts) -> FloatArray:
    """The imbalance ratio: |P(A) - P(C)| / P(A or C)."""
    return abs(counts.antecedent - counts.consequent) / counts.either


def phi(counts: RuleCounts) -> FloatArray:
    """The phi coefficient: Pearson's correlation of the indicators of A and C."""
    row_product = counts.antecedent * (counts.total - counts.antecedent)
    column_product = counts.consequent * (counts.total - counts.consequent)
    return counts.excess / np.sqrt(row_product.astype(np.float64) * column_product)


def chi_square(counts: RuleCounts) -> FloatArray:
    """Pearson's chi-squared statistic, without continuity correction."""
    return counts.total * phi(counts) ** 2


def odds_ratio(counts: RuleCounts) -> FloatArray:
    """The odds of C given A, divided by the odds of C given not A."""
    return counts.joint * counts.neither / (counts.only_antecedent * counts.only_consequent)


def relative_risk(counts: RuleCounts) -> FloatArray:
    """P(C | A) / P(C | not A)."""
    return (
        counts.joint
        * (counts.total - counts.antecedent)
        / (counts.antecedent * counts.only_consequent)
    )


def fisher_p(counts: RuleCounts) -> FloatArray:
    """The one-sided, uncorrected p-value of Fisher's exact test: P(X >= `counts.joint`).

    This sums the tail that points away from the mean, because its terms decrease from the first.
    """
    is_above_mean = counts.excess > 0
    cells = np.where(
        is_above_mean,
        [counts.joint, counts.only_antecedent, counts.only_consequent, counts.neither],
        [
            counts.only_antecedent + 1,
            counts.joint - 1,
            counts.neither - 1,
            counts.only_consequent + 1,
        ],
    )
    tail = _compute_upper_tail(cells.astype(np.float64), counts.total)
    return np.where(is_above_mean, tail, 1 - tail)


def _compute_upper_tail(cells: FloatArray, total: int) -> FloatArray:
    """Return the hypergeometric P(X >= a) of each 2x2 table (a, b, c, d), a column of `cells`.

    Each table sums to `total`. One with a negative cell gives 0.
    """
    tail = np.zeros(cells.shape[1])
    rows = np.flatnonzero(cells.min(axis=0) >= 0)
    a, b, c, d = cells[:, rows]
    log_margins = gammaln(np.array([a + b, c + d, a + c, b + d]) + 1).sum(axis=0)
    term = np.exp(log_margins - gammaln(cells[:, rows] + 1).sum(axis=0) - gammaln(total + 1))
    while len(rows):
        tail[rows] += term
        a, d = a + 1, d + 1
        term = term * (b * c) / (a * d)
        is_unconverged = term > tail[rows] * 1e-16
        rows, term, a, b, c, d = (
            array[is_unconverged] for array in (rows, term, a, b - 1, c - 1, d)
        )
    return tail


Measure = Callable[[RuleCounts], NDArray[Any]]

STANDARD_MEASURES: dict[str, Measure] = {
    "count": lambda counts: counts.joint,
    "antecedent_count": lambda counts: counts.antecedent,
    "consequent_count": lambda counts: counts.consequent,
    "support": support,
    "confidence": confidence,
    "lift": lift,
}
"""The columns that all rules have."""

OPTIONAL_MEASURES: dict[str, Measure] = {
    measure.__name__: measure
    for measure in (
        *(leverage, conviction, certainty, zhang, jaccard, cosine, kulczynski, imbalance),
        *(phi, odds_ratio, relative_risk, fisher_p, chi_square),
    )
}

SMALLER_IS_BETTER = frozenset({"fisher_p", "p_value", "family", "rank"})
"""The numeric columns that are sorted in ascending order by default."""


def compute_measure(name: str, counts: RuleCounts) -> NDArray[Any]:
    """Return the measure `name` of each rule. Division by zero gives infinity or NaN, silently."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return (STANDARD_MEASURES | OPTIONAL_MEASURES)[name](counts)
