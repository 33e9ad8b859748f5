"""Discretize a numeric column into half-open bins with readable labels."""

from itertools import pairwise
from numbers import Integral

import numpy as np
import polars as pl

from basketry.core.thresholds import validate_integer
from basketry.errors import OptionError, Options
from basketry.reading.options import BinSpec
from basketry.runtime.array_types import FloatArray, Int64Array

DEFAULT_BIN_COUNT = 4
MAX_DISCRETE_VALUES = 7
"""By default a column with at most this many distinct numbers, such as a rating, has a bin for each."""


def bin_values(values: FloatArray, bin_spec: BinSpec | None) -> tuple[pl.DataFrame, Int64Array]:
    """Return the bins (`label`, `low`, `high`), and the bin index of each value or -1 for NaN.

    `bin_spec` is a number of equal-frequency bins, a sequence of edges, or None for the default.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_integer = bool(np.all(distinct == np.round(distinct)))
    if bin_spec is None and len(distinct) <= MAX_DISCRETE_VALUES:
        edges = np.union1d(distinct, _get_successors(distinct, is_integer=False))
    elif bin_spec is None:
        edges = _compute_quantile_edges(distinct, counts, DEFAULT_BIN_COUNT, is_integer)
    elif isinstance(bin_spec, Integral | int):
        n_bins = validate_integer("bins", bin_spec, minimum=2)
        edges = _compute_quantile_edges(distinct, counts, n_bins, is_integer)
    else:
        edges = _validate_edges(bin_spec)
    bounds = [-np.inf, *edges.tolist(), np.inf]
    is_integer &= bool(np.all(edges == np.round(edges)))
    labels = [_format_bin_label(low, high, is_integer) for low, high in pairwise(bounds)]
    bins = pl.DataFrame({"label": labels, "low": bounds[:-1], "high": bounds[1:]})
    return bins, np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))


def _validate_edges(edges: object) -> FloatArray:
    """Return the finite ones of `edges`. Raise unless they are strictly ascending numbers."""
    try:
        numbers = np.array(edges, np.float64)
        if numbers.ndim == 1 and len(numbers) and np.all(numbers[1:] > numbers[:-1]):
            return numbers[np.isfinite(numbers)]
    except TypeError, ValueError:
        pass
    raise OptionError(
        Options(bins=...),
        f" must be a bin count or ascending edges such as [18, 65], got {edges!r}.",
    )


def _compute_quantile_edges(
    distinct: FloatArray, counts: Int64Array, n_bins: int, is_integer: bool
) -> FloatArray:
    """Return the edges of about `n_bins` equal-frequency bins, for `distinct` values with `counts`.

    A value with more than `1 / n_bins` of the total count gets its own bin.
    """
    is_heavy = counts * n_bins > counts.sum()
    heavy, light = distinct[is_heavy], distinct[~is_heavy]
    cumulative_counts = np.cumsum(counts[~is_heavy])
    n_light_bins = max(n_bins - len(heavy), 1)
    light_edges = []
    if len(light):
        quantile_counts = cumulative_counts[-1] * np.arange(1, n_light_bins) / n_light_bins
        light_edges = [
            _find_shortest_decimal(light[index], light[index + 1])
            for index in np.searchsorted(cumulative_counts, quantile_counts)
            if index + 1 < len(light)
        ]
    return np.unique([*light_edges, *heavy, *_get_successors(heavy, is_integer=is_integer)])


def _get_successors(values: FloatArray, *, is_integer: bool) -> FloatArray:
    """Return the next integer, or the next representable float, above each of `values`."""
    return values + 1 if is_integer else np.nextafter(values, np.inf)


def _find_shortest_decimal(low: float, high: float) -> float:
    """Return a number in `(low, high]` with as few significant digits as possible."""
    if low < 0 <= high:
        return 0.0
    candidates = (
        float(f"{x:.{digits}g}") for digits in range(1, 18) for x in (high, (low + high) / 2)
    )
    return next(number for number in candidates if low < number <= high)


def _format_bin_label(low: float, high: float, is_integer: bool) -> str:
    """Return the label of the bin `[low, high)`, such as "18 to 64" or "under 2.5"."""
    if high == np.nextafter(low, np.inf) or (is_integer and high == low + 1):
        return _format_edge(low)
    if low == -np.inf:
        return "any" if high == np.inf else f"under {_format_edge(high)}"
    # The successor of a short number has many digits, and is written as "over" that number.
    predecessor = _format_edge(np.nextafter(low, -np.inf))
    is_low_exclusive = len(predecessor) + 4 < len(_format_edge(low))
    start = f"over {predecessor}" if is_low_exclusive else _format_edge(low)
    if high == np.inf:
        return start if is_low_exclusive else f"{start} and over"
    if is_integer:
        return f"{start} to {_format_edge(high - 1)}"
    return f"{start} to under {_format_edge(high)}"


def _format_edge(number: float) -> str:
    return np.format_float_positional(number + 0.0, trim="-")  # adding 0.0 turns -0.0 into 0.0
