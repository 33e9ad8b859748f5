"""95% confidence intervals for a result's proportions and ratios."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from basketry.core.settings import Settings
from basketry.runtime.array_types import FloatArray

Z_95 = 1.96
"""The 97.5th percentile of the standard normal distribution."""
IntervalBounds = tuple[FloatArray, FloatArray]
"""The lower and the upper bounds."""


def compute_wilson_interval(proportion: ArrayLike, sample_size: ArrayLike) -> IntervalBounds:
    """Return the 95% score interval of a binomial `proportion` (Wilson, 1927)."""
    p, n = np.asarray(proportion), np.asarray(sample_size)
    centre, scale = p + Z_95**2 / (2 * n), 1 + Z_95**2 / n
    margin = Z_95 * np.sqrt(p * (1 - p) / n + Z_95**2 / (4 * n**2))
    return ((centre - margin) / scale).clip(min=0), ((centre + margin) / scale).clip(max=1)


def add_interval_columns(frame: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Insert `<column>_low` and `<column>_high` after each column that has an interval."""
    with np.errstate(divide="ignore", invalid="ignore"):
        intervals = _compute_proportion_intervals(frame, settings)
        if "consequent_count" in frame:
            intervals |= _compute_ratio_intervals(frame, settings.n_baskets)
    columns = []
    for column in frame:
        columns.append(column)
        if column.name in intervals:
            low, high = intervals[column.name]
            columns.append(pl.Series(f"{column.name}_low", low))
            columns.append(pl.Series(f"{column.name}_high", high))
    return pl.DataFrame(columns)


def _get_floats(frame: pl.DataFrame, name: str) -> FloatArray:
    return frame[name].to_numpy().astype(np.float64)


def _compute_proportion_intervals(
    frame: pl.DataFrame, settings: Settings
) -> dict[str, IntervalBounds]:
    """Return the intervals of `support`, `confidence` and each group's rate, where present."""
    sample_sizes: dict[str, ArrayLike] = {"support": settings.n_baskets}
    for group, basket_count in (settings.groups or {}).items():
        sample_sizes[f"rate_{group}"] = basket_count
    if "antecedent_count" in frame:
        sample_sizes["confidence"] = _get_floats(frame, "antecedent_count")
    elif "confidence" in frame:
        sample_sizes["confidence"] = _get_floats(frame, "count") / _get_floats(frame, "confidence")
    return {
        name: compute_wilson_interval(_get_floats(frame, name), sample_size)
        for name, sample_size in sample_sizes.items()
        if name in frame
    }


def _compute_ratio_intervals(rules: pl.DataFrame, basket_count: int) -> dict[str, IntervalBounds]:
    """Return the intervals of `lift` and, where present, `odds_ratio` and `relative_risk`.

    They use the delta method, Woolf (1955) and Katz et al. (1978) respectively. For the last two, a
    2x2 table with an empty cell gets the Haldane-Anscombe correction of 0.5 per cell.
    """
    both, left, right = (
        _get_floats(rules, name) for name in ("count", "antecedent_count", "consequent_count")
    )
    lift_variance = 1 / both - 1 / left - 1 / right + 2 * both / (left * right) - 1 / basket_count
    intervals = {"lift": _compute_log_interval(_get_floats(rules, "lift"), lift_variance)}
    cells = np.array([both, left - both, right - both, basket_count - left - right + both])
    has_empty_cell = (cells == 0).any(axis=0)
    a, b, c, d = cells + 0.5 * has_empty_cell
    estimates = {
        "odds_ratio": (a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d),
        "relative_risk": (a * (c + d) / (c * (a + b)), b / (a * (a + b)) + d / (c * (c + d))),
    }
    for name, (ratio, log_variance) in estimates.items():
        if name in rules:
            low, high = _compute_log_interval(ratio, log_variance)
            intervals[name] = low, np.where(np.isinf(_get_floats(rules, name)), np.inf, high)
    return intervals


def _compute_log_interval(ratio: FloatArray, log_variance: FloatArray) -> IntervalBounds:
    """Return the 95% Wald interval of `log(ratio)`, transformed back to the scale of `ratio`."""
    factor = np.exp(Z_95 * np.sqrt(log_variance.clip(min=0)))
    return ratio / factor, ratio * factor
