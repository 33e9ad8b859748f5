"""Residuals by cluster, for the design effect of a contrast that has a base.

A base has few baskets, so one customer's unexposed baskets can also create an excess. The residuals
therefore cover all baskets of the base. A basket's residual is (x - p)(y - q), where x and y indicate
the exposure and the outcome, and p and q are their rates among the base's baskets of its size class.
"""

from typing import NamedTuple

import numpy as np

from basketry.core.arrays import THREAD_CHUNK_SIZE, compute_offsets, split_by_weight
from basketry.core.inverted_index import InvertedIndex, PostingLists, clear_missing_flags
from basketry.core.item_lists import ItemLists
from basketry.mining.query import Database
from basketry.runtime import policy
from basketry.runtime.array_types import BoolArray, FloatArray, Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import span
from basketry.statistics.contrasts import Contrasts
from basketry.statistics.design_effect import ClusterResiduals
from basketry.statistics.safe_division import divide_scalars


class BaseResidualCalculator:
    """Sums residuals by cluster, over baskets that are sorted and indexed by cluster."""

    def __init__(self, data: Database, size_classes: Int64Array, clusters: Int64Array) -> None:
        order = np.argsort(clusters, kind="stable")
        self._size_classes, self._clusters = size_classes[order], clusters[order]
        self._n_classes = int(size_classes.max(initial=0)) + 1
        self._inverted_index = InvertedIndex(data.baskets, len(data.item_counts), order)

    def split_contrasts(self, contrasts: Contrasts) -> list[slice]:
        """Split `contrasts` into at least one chunk, of about equal cost each."""
        costs = self._inverted_index.estimate_cost(contrasts.bases) + self._n_classes
        chunk_cost = max(THREAD_CHUNK_SIZE, len(self._clusters))
        return split_by_weight(compute_offsets(costs), chunk_cost) or [slice(0, 0)]

    def sum_residuals(self, contrasts: Contrasts) -> ClusterResiduals:
        """Return the residuals of the baskets of each contrast's base, summed by cluster."""
        unique_bases, base_indices = contrasts.bases.find_unique_rows()
        baskets = self._inverted_index.find_baskets(unique_bases)
        bases = _BaseBaskets(
            baskets.offsets,
            baskets.codes,
            self._size_classes[baskets.codes],
            self._clusters[baskets.codes],
        )
        tested_items = contrasts.get_tested_items()
        contrast_arrays = _ContrastArrays(
            base_indices, *tested_items.to_kernel_arrays(), contrasts.outcomes.astype(np.int64)
        )
        scratch = _ResidualScratch(
            *np.empty((2, baskets.sizes.max(initial=0)), np.bool_), *np.empty((3, self._n_classes))
        )
        n_contrasts, capacity = len(base_indices), int(baskets.sizes[base_indices].sum())
        output = _ResidualBuffers(
            offsets=np.zeros(n_contrasts + 1, np.int64),
            clusters=np.empty(capacity, np.int64),
            totals=np.empty(capacity),
            residual_sum_squares=np.zeros(n_contrasts),
        )
        n_steps = 8 * capacity + n_contrasts * self._n_classes
        policy.select_implementation(sum_base_residuals, n_steps)(
            self._inverted_index.postings, bases, contrast_arrays, scratch, output
        )
        n_entries = output.offsets[-1]
        return ClusterResiduals(
            ItemLists(output.offsets, output.clusters[:n_entries]),
            output.totals[:n_entries],
            output.residual_sum_squares,
        )


class _BaseBaskets(NamedTuple):
    """Unique base `b` has the entries `offsets[b]:offsets[b + 1]` of the other arrays, by cluster."""

    offsets: Int64Array
    baskets: IntArray
    size_classes: Int64Array
    clusters: Int64Array


class _ContrastArrays(NamedTuple):
    """`Contrasts` as kernel arguments."""

    base_indices: Int64Array
    offsets: Int64Array
    tested_items: Int32Array
    """The exposure of contrast `c` is its base plus `tested_items[offsets[c]:offsets[c + 1]]`."""
    outcomes: Int64Array


class _ResidualScratch(NamedTuple):
    """Buffers for one contrast. The first two are per basket of the base, and the rest per size class."""

    is_exposed: BoolArray
    has_outcome: BoolArray
    class_sizes: FloatArray
    exposure_rates: FloatArray
    outcome_rates: FloatArray


class _ResidualBuffers(NamedTuple):
    """The arrays of a `ClusterResiduals`, with capacity for one cluster per basket."""

    offsets: Int64Array
    clusters: Int64Array
    totals: FloatArray
    residual_sum_squares: FloatArray


@kernel
def sum_base_residuals(
    postings: PostingLists,
    bases: _BaseBaskets,
    contrasts: _ContrastArrays,
    scratch: _ResidualScratch,
    output: _ResidualBuffers,
) -> None:
    """Write each contrast's total residual by cluster to `output`.

    A cluster's baskets are consecutive, so a running total is overwritten until the cluster changes.
    """
    is_exposed, has_outcome = span(scratch.is_exposed, 0), span(scratch.has_outcome, 0)
    exposure_rates, outcome_rates = span(scratch.exposure_rates, 0), span(scratch.outcome_rates, 0)
    output_clusters, output_totals = span(output.clusters, 0), span(output.totals, 0)
    for contrast in range(len(contrasts.base_indices)):
        start = bases.offsets[contrasts.base_indices[contrast]]
        n_baskets = bases.offsets[contrasts.base_indices[contrast] + 1] - start
        _estimate_class_rates(postings, bases, start, n_baskets, contrasts, contrast, scratch)
        size_classes, clusters = span(bases.size_classes, start), span(bases.clusters, start)
        index, cluster = output.offsets[contrast] - 1, -1
        total = sum_squares = 0.0
        for i in range(n_baskets):
            exposure_residual = is_exposed[i] - exposure_rates[size_classes[i]]
            residual = exposure_residual * (has_outcome[i] - outcome_rates[size_classes[i]])
            is_new = int(clusters[i] != cluster)
            index, cluster = index + is_new, clusters[i]
            total = total * (1 - is_new) + residual
            output_clusters[index], output_totals[index] = cluster, total
            sum_squares += residual * residual
        output.offsets[contrast + 1] = index + 1
        output.residual_sum_squares[contrast] = sum_squares


@inline_kernel
def _estimate_class_rates(
    postings: PostingLists,
    bases: _BaseBaskets,
    start: int,
    n_baskets: int,
    contrasts: _ContrastArrays,
    contrast: int,
    scratch: _ResidualScratch,
) -> None:
    """Fill `scratch` for `contrast`, whose base has the `n_baskets` entries of `bases` from `start`."""
    is_exposed, has_outcome = span(scratch.is_exposed, 0), span(scratch.has_outcome, 0)
    exposure_rates, outcome_rates = span(scratch.exposure_rates, 0), span(scratch.outcome_rates, 0)
    baskets, size_classes = span(bases.baskets, start), span(bases.size_classes, start)
    class_sizes, n_classes = span(scratch.class_sizes, 0), len(scratch.class_sizes)
    for i in range(n_baskets):
        is_exposed[i] = has_outcome[i] = True
    for entry in range(contrasts.offsets[contrast], contrasts.offsets[contrast + 1]):
        clear_missing_flags(postings, contrasts.tested_items[entry], baskets, n_baskets, is_exposed)
    clear_missing_flags(postings, contrasts.outcomes[contrast], baskets, n_baskets, has_outcome)
    for size_class in range(n_classes):
        class_sizes[size_class] = exposure_rates[size_class] = outcome_rates[size_class] = 0
    for i in range(n_baskets):
        class_sizes[size_classes[i]] += 1
        exposure_rates[size_classes[i]] += is_exposed[i]
        outcome_rates[size_classes[i]] += has_outcome[i]
    for size_class in range(n_classes):
        class_size = class_sizes[size_class]
        exposure_rates[size_class] = divide_scalars(exposure_rates[size_class], class_size)
        outcome_rates[size_class] = divide_scalars(outcome_rates[size_class], class_size)
