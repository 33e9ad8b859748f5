"""The kernel that computes each exposed basket's null moments. `stratified_baskets` describes the model."""

from typing import NamedTuple

import numpy as np

from basketry.runtime.array_types import BoolArray, FloatArray, Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.lower_bound import find_lower_bound
from basketry.runtime.primitives import prefetch, span
from basketry.statistics.cmh import compute_hypergeometric_moments
from basketry.statistics.safe_division import divide_scalars

STRATUM, SIZE_CLASS, CLASS_OFFSET, SIZE, _N_ATTRIBUTES = range(5)
"""The columns of the basket attribute matrix. A size class is `CLASS_OFFSET` plus a size stratum."""
_PREFETCH_DISTANCE = 16


class SubstratumCounts(NamedTuple):
    """Sparse counts of unique itemsets by substratum, which is a pair of a stratum and a size class."""

    offsets: Int64Array
    """Itemset `i` has the entries `offsets[i]:offsets[i + 1]` of the next three arrays, by stratum."""
    strata: Int32Array
    size_classes: Int32Array
    counts: Int64Array
    class_counts: FloatArray
    """The counts summed over strata, with shape (n_itemsets, n_classes)."""
    itemset_indices: Int64Array
    """Each contrast's itemset."""


class ExposureCounts(NamedTuple):
    """The exposed baskets of some contrasts, and the margins of their 2x2 tables."""

    offsets: Int64Array
    """Contrast `c` has the entries `offsets[c]:offsets[c + 1]` of the next two arrays."""
    baskets: IntArray
    """Rows of the basket attribute matrix, ascending within each contrast."""
    has_outcome: BoolArray
    size_shifts: Int64Array
    """For each contrast, the number of items to subtract from the size of an exposed basket."""
    totals: SubstratumCounts
    """The baskets that contain the base."""
    events: SubstratumCounts
    """The baskets that contain the base and the outcome."""


class MomentScratch(NamedTuple):
    """Buffers for one contrast. The first three are per exposed basket, and the rest per size class."""

    strata: Int32Array
    size_classes: Int32Array
    shifted_classes: Int32Array
    """The size class after the contrast's size shift."""
    class_sizes: FloatArray
    outcome_rates: FloatArray
    """The outcome's rate, with the exposed baskets counted in their shifted classes."""

    @classmethod
    def allocate(cls, max_exposed: int, n_classes: int) -> MomentScratch:
        return cls(*np.empty((3, max_exposed), np.int32), *np.empty((2, n_classes)))


@kernel
def compute_null_moments(
    attributes: Int32Array,
    size_to_stratum: Int64Array,
    counts: ExposureCounts,
    scratch: MomentScratch,
    moments: FloatArray,
    baseline_counts: FloatArray,
) -> None:
    """Write a column of `moments` for each exposed basket, and `baseline_counts` for each contrast.

    `attributes` must be sorted by stratum. `moments` has a row for each field of `Moments`, and the
    columns of one contrast and stratum sum to the moments of that stratum's 2x2 table.
    """
    for contrast in range(len(baseline_counts)):
        _estimate_outcome_rates(attributes, size_to_stratum, counts, contrast, scratch)
        baseline_counts[contrast] = _allocate_moments(counts, contrast, scratch, moments)


@inline_kernel
def _estimate_outcome_rates(
    attributes: Int32Array,
    size_to_stratum: Int64Array,
    counts: ExposureCounts,
    contrast: int,
    scratch: MomentScratch,
) -> None:
    """Fill `scratch` for `contrast`, moving each exposed basket to its shifted size class."""
    offset, n_classes = counts.offsets[contrast], len(scratch.outcome_rates)
    n_exposed, baskets = counts.offsets[contrast + 1] - offset, span(counts.baskets, offset)
    # The buffer of the rates has event counts until the final division.
    class_sizes, class_events = span(scratch.class_sizes, 0), span(scratch.outcome_rates, 0)
    totals_row = counts.totals.itemset_indices[contrast]
    events_row = counts.events.itemset_indices[contrast]
    for size_class in range(n_classes):
        class_sizes[size_class] = counts.totals.class_counts[totals_row, size_class]
        class_events[size_class] = counts.events.class_counts[events_row, size_class]
    for i in range(n_exposed):
        prefetch(attributes, _N_ATTRIBUTES * baskets[min(i + _PREFETCH_DISTANCE, n_exposed - 1)])
        row = span(attributes, _N_ATTRIBUTES * baskets[i])
        is_event = span(counts.has_outcome, offset)[i]
        original_class = row[SIZE_CLASS]
        shifted_size = max(row[SIZE] - counts.size_shifts[contrast], 0)
        shifted_class = row[CLASS_OFFSET] + size_to_stratum[shifted_size]
        scratch.strata[i] = row[STRATUM]
        scratch.size_classes[i] = original_class
        scratch.shifted_classes[i] = shifted_class
        class_sizes[original_class] -= 1
        class_events[original_class] -= is_event
        class_sizes[shifted_class] += 1
        class_events[shifted_class] += is_event
    for size_class in range(n_classes):
        scratch.outcome_rates[size_class] = divide_scalars(
            class_events[size_class], class_sizes[size_class]
        )


@inline_kernel
def _allocate_moments(
    counts: ExposureCounts, contrast: int, scratch: MomentScratch, moments: FloatArray
) -> float:
    """Divide each stratum's moments among its exposed baskets, in proportion to their outcome rates.

    Return the baseline count of `contrast`: its exposed events over the Mantel-Haenszel risk ratio.
    """
    offset, rates = counts.offsets[contrast], span(scratch.outcome_rates, 0)
    strata, size_classes = span(scratch.strata, 0), span(scratch.size_classes, 0)
    shifted_classes = span(scratch.shifted_classes, 0)
    n_exposed, has_outcome = counts.offsets[contrast + 1] - offset, span(counts.has_outcome, offset)
    totals_cursor = counts.totals.offsets[counts.totals.itemset_indices[contrast]]
    events_cursor = counts.events.offsets[counts.events.itemset_indices[contrast]]
    start, total_observed, ratio_numerator, ratio_denominator = 0, 0.0, 0.0, 0.0
    while start < n_exposed:
        stop, shifted_rate_sum, unshifted_rate_sum, observed = start, 0.0, 0.0, 0.0
        while stop < n_exposed and strata[stop] == strata[start]:
            shifted_rate_sum += rates[shifted_classes[stop]]
            unshifted_rate_sum += rates[size_classes[stop]]
            observed += has_outcome[stop]
            stop += 1
        events_cursor, n_events, _ = _sum_stratum(
            counts.events, contrast, events_cursor, strata[start], scratch
        )
        expected = variance = weighted_squared_skew = 0.0
        if n_events:
            totals_cursor, n_baskets, total_rate_sum = _sum_stratum(
                counts.totals, contrast, totals_cursor, strata[start], scratch
            )
            unexposed_rate_sum = max(total_rate_sum - unshifted_rate_sum, 0.0)
            fraction = divide_scalars(shifted_rate_sum, shifted_rate_sum + unexposed_rate_sum)
            expected, variance, weighted_squared_skew = compute_hypergeometric_moments(
                fraction, n_baskets, n_events
            )
            # Events beyond the number of unexposed baskets must be in exposed ones.
            expected = max(expected, n_events - n_baskets + stop - start)
            ratio_numerator += observed * (1 - fraction)
            ratio_denominator += (n_events - observed) * fraction
        for i in range(start, stop):
            weight = divide_scalars(rates[shifted_classes[i]], shifted_rate_sum)
            moments[0, offset + i] = expected * weight
            moments[1, offset + i] = variance * weight
            moments[2, offset + i] = weighted_squared_skew * weight
        total_observed += observed
        start = stop
    return total_observed * divide_scalars(ratio_denominator, ratio_numerator)


@inline_kernel
def _sum_stratum(
    table: SubstratumCounts, contrast: int, cursor: int, stratum: int, scratch: MomentScratch
) -> tuple[int, float, float]:
    """Sum the entries of `table` for `contrast` and `stratum`, which start at or after `cursor`.

    Return the index after those entries, their basket count, and the sum of those baskets' outcome rates.
    """
    strata, stop = span(table.strata, 0), table.offsets[table.itemset_indices[contrast] + 1]
    cursor, n_baskets, rate_sum = find_lower_bound(strata, cursor, stop, stratum), 0.0, 0.0
    while cursor < stop and strata[cursor] == stratum:
        count = span(table.counts, 0)[cursor]
        n_baskets += count
        rate_sum += count * span(scratch.outcome_rates, 0)[span(table.size_classes, 0)[cursor]]
        cursor += 1
    return cursor, n_baskets, rate_sum
