"""Cap the weight of each cluster, so that one very large cluster can neither create nor hide a finding.

A cluster of n exposed baskets gives each the weight min(cap / n, 1). The cap is the number of clusters
divided by `_CLUSTERS_PER_CAP_UNIT`, or the geometric mean of the cluster sizes if that is greater.
"""

import math
from typing import NamedTuple

import numpy as np

from basketry.runtime import policy
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import Span, span
from basketry.statistics.cmh import CmhStatistic, Moments
from basketry.statistics.design_effect import ClusteredBaskets, compute_inverse_design_effect
from basketry.statistics.stratified_baskets import ExposedBaskets

_CLUSTERS_PER_CAP_UNIT = 20
_MAX_PRODUCT = 1e200
"""A running product above this is folded into a sum of logarithms, before it can overflow."""


class CappedStatistic(NamedTuple):
    """The results for weighted baskets. Each array has one value per contrast."""

    statistic: CmhStatistic
    """Not yet adjusted for clustering."""
    inverse_design_effect: FloatArray
    n_event_clusters: FloatArray
    """The number of clusters that have an exposed basket with the outcome."""


class _WeightedSums(NamedTuple):
    """The output of `sum_capped_clusters`. Each array has one value per contrast."""

    observed: FloatArray
    expected: FloatArray
    variance: FloatArray
    weighted_squared_skew: FloatArray
    residual_sum_squares: FloatArray
    cluster_sum_squares: FloatArray
    n_event_clusters: FloatArray


class _ClusterScratch(NamedTuple):
    """Accumulators for each cluster of one contrast. They are zero between contrasts."""

    sizes: Int64Array
    n_events: Int64Array
    residuals: FloatArray


def compute_capped_statistic(
    exposed: ExposedBaskets, basket_to_cluster: Int64Array
) -> CappedStatistic:
    """Return each contrast's CMH statistic and design effect, with the cluster weights capped."""
    clusters, cluster_indices = ClusteredBaskets.from_baskets(exposed.baskets, basket_to_cluster)
    max_clusters = int(clusters.sizes.max(initial=0))
    sizes, n_events = np.zeros((2, max_clusters), np.int64)
    scratch = _ClusterScratch(sizes, n_events, np.zeros(max_clusters))
    sums = _WeightedSums._make(np.empty((len(_WeightedSums._fields), len(clusters))))
    policy.select_implementation(sum_capped_clusters, 6 * len(cluster_indices))(
        exposed.baskets.offsets,
        clusters.offsets,
        cluster_indices,
        exposed.has_outcome,
        exposed.moments,
        scratch,
        sums,
    )
    moments = Moments(sums.expected, sums.variance, sums.weighted_squared_skew)
    return CappedStatistic(
        moments.to_statistic(sums.observed),
        compute_inverse_design_effect(sums.cluster_sum_squares, sums.residual_sum_squares),
        sums.n_event_clusters,
    )


@kernel
def sum_capped_clusters(
    entry_offsets: Int64Array,
    cluster_offsets: Int64Array,
    cluster_indices: Int64Array,
    has_outcome: BoolArray,
    moments: Moments,
    scratch: _ClusterScratch,
    sums: _WeightedSums,
) -> None:
    """Write each contrast's weighted sums over its exposed baskets to `sums`.

    Contrast `c` has the entries `entry_offsets[c]:entry_offsets[c + 1]` of `cluster_indices`,
    `has_outcome` and `moments`. Its cluster indices are `cluster_offsets[c]:cluster_offsets[c + 1]`.
    """
    sizes, n_events = span(scratch.sizes, 0), span(scratch.n_events, 0)
    residuals, indices = span(scratch.residuals, 0), span(cluster_indices, 0)
    for contrast in range(len(sums.observed)):
        start, stop = entry_offsets[contrast], entry_offsets[contrast + 1]
        first_cluster = cluster_offsets[contrast]
        n_clusters = cluster_offsets[contrast + 1] - first_cluster
        for entry in range(start, stop):
            sizes[indices[entry] - first_cluster] += 1
        cap = _compute_cap(sizes, n_clusters)
        observed = expected = variance = weighted_squared_skew = residual_sum_squares = 0.0
        for entry in range(start, stop):
            cluster = indices[entry] - first_cluster
            residual = has_outcome[entry] - moments.expected[entry]
            weight = min(cap / sizes[cluster], 1.0)
            n_events[cluster] += has_outcome[entry]
            residuals[cluster] += weight * residual
            observed += weight * has_outcome[entry]
            expected += weight * moments.expected[entry]
            variance += weight * moments.variance[entry]
            weighted_squared_skew += weight * moments.weighted_squared_skew[entry]
            residual_sum_squares += weight * residual * residual
        cluster_sum_squares = n_event_clusters = 0.0
        for cluster in range(n_clusters):
            cluster_sum_squares += residuals[cluster] * residuals[cluster]
            n_event_clusters += n_events[cluster] > 0
            sizes[cluster] = n_events[cluster] = residuals[cluster] = 0
        sums.observed[contrast] = observed
        sums.expected[contrast] = expected
        sums.variance[contrast] = variance
        sums.weighted_squared_skew[contrast] = weighted_squared_skew
        sums.residual_sum_squares[contrast] = residual_sum_squares
        sums.cluster_sum_squares[contrast] = cluster_sum_squares
        sums.n_event_clusters[contrast] = n_event_clusters


@inline_kernel
def _compute_cap(sizes: Span, n_clusters: int) -> float:
    """Return the maximum total weight, in baskets, of a cluster among `sizes[:n_clusters]`."""
    log_sum, product = 0.0, 1.0
    for cluster in range(n_clusters):
        product *= sizes[cluster]
        if product > _MAX_PRODUCT:
            log_sum, product = log_sum + math.log(product), 1.0
    geometric_mean = math.exp((log_sum + math.log(product)) / max(n_clusters, 1))
    return max(n_clusters / _CLUSTERS_PER_CAP_UNIT, geometric_mean)
