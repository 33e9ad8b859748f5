"""The design effect: how much clusters of dependent baskets, such as one customer's, inflate a variance.

It is estimated from residuals, after Rao and Scott, "A Simple Method for the Analysis of Clustered
Binary Data" (1992).
"""

from typing import NamedTuple

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.runtime import policy
from basketry.runtime.array_types import FloatArray, Int64Array
from basketry.runtime.kernel import kernel
from basketry.statistics.safe_division import divide_arrays


def compute_inverse_design_effect(
    cluster_sum_squares: FloatArray, residual_sum_squares: FloatArray
) -> FloatArray:
    """Return `residual_sum_squares / cluster_sum_squares`, capped at 1.

    `cluster_sum_squares` sums the square of each cluster's total residual. The result is about 1 for
    independent baskets, and 1/m if each cluster is m copies of one basket.
    """
    is_inflated = cluster_sum_squares > residual_sum_squares
    return np.where(is_inflated, divide_arrays(residual_sum_squares, cluster_sum_squares), 1.0)


class ClusterResiduals(NamedTuple):
    """The residuals of several tests, summed by test and cluster."""

    clusters: ItemLists
    """For each test, the codes of its distinct clusters."""
    totals: FloatArray
    """The sum of the residuals for each entry of `clusters`."""
    residual_sum_squares: FloatArray
    """For each test, the sum of the squared residuals of its individual baskets."""

    def estimate_inverse_design_effect(self, basis: FloatArray | None = None) -> FloatArray:
        """Return 1 / design effect for each test.

        `basis` has a row for each entry of `clusters`, and columns that are orthonormal within each
        test. The projection of `totals` on them is a fitted effect, and does not count as variance.
        """
        tests, n_tests = self.clusters.get_row_indices(), len(self.clusters)
        cluster_sum_squares = np.bincount(tests, self.totals**2, n_tests)
        for vector in () if basis is None else basis.T:
            coefficients = np.bincount(tests, self.totals * vector, n_tests)
            cluster_sum_squares = cluster_sum_squares - coefficients**2
        return compute_inverse_design_effect(cluster_sum_squares, self.residual_sum_squares)

    def count_supporting_clusters(self) -> FloatArray:
        """Return the effective number of clusters behind each test's excess.

        It is sum(totals)**2 / sum(totals**2), which is m if m clusters have equal totals and the
        others have none.
        """
        sum_entries = self.clusters.sum_entries
        return divide_arrays(sum_entries(self.totals) ** 2, sum_entries(self.totals**2))


class ClusteredBaskets(NamedTuple):
    """The baskets of several tests, grouped by test and cluster."""

    clusters: ItemLists
    """For each test, the codes of its distinct clusters, in order of first appearance."""
    cluster_indices: Int64Array
    """For each basket of each test, the index of its cluster in `clusters.codes`."""

    @classmethod
    def from_baskets(cls, baskets: ItemLists, basket_to_cluster: Int64Array) -> ClusteredBaskets:
        """Group `baskets`, which has a list of basket indices for each test."""
        entry_clusters = basket_to_cluster.take(baskets.codes)
        last_indices = np.full(entry_clusters.max(initial=0) + 1, -1)
        cluster_indices, codes = np.empty((2, len(entry_clusters)), np.int64)
        offsets = np.zeros(len(baskets) + 1, np.int64)
        policy.select_implementation(factorize_clusters, 2 * len(entry_clusters))(
            baskets.offsets, entry_clusters, last_indices, cluster_indices, codes, offsets
        )
        return cls(ItemLists(offsets, codes[: offsets[-1]]), cluster_indices)

    def sum_residuals(self, residuals: FloatArray) -> ClusterResiduals:
        """Sum `residuals`, which has a value for each basket of each test, by cluster."""
        n_entries = len(self.clusters.codes)
        totals = np.bincount(self.cluster_indices, residuals, n_entries)
        squares = np.bincount(self.cluster_indices, residuals**2, n_entries)
        sum_squares = np.bincount(self.clusters.get_row_indices(), squares, len(self.clusters))
        return ClusterResiduals(
            self.clusters, totals.astype(np.float64), sum_squares.astype(np.float64)
        )


@kernel
def factorize_clusters(
    entry_offsets: Int64Array,
    entry_clusters: Int64Array,
    last_indices: Int64Array,
    cluster_indices: Int64Array,
    codes: Int64Array,
    offsets: Int64Array,
) -> None:
    """Write each test's distinct clusters to `codes` and `offsets`, and their indices to `cluster_indices`.

    `last_indices` has each cluster's latest index in `codes`, initially -1. An index below
    `offsets[test]` belongs to an earlier test, so the array needs no reset between tests.
    """
    n_codes = 0
    for test in range(len(entry_offsets) - 1):
        for entry in range(entry_offsets[test], entry_offsets[test + 1]):
            codes[n_codes] = cluster = entry_clusters[entry]
            is_new = last_indices[cluster] < offsets[test]
            index = n_codes if is_new else last_indices[cluster]
            cluster_indices[entry] = last_indices[cluster] = index
            n_codes += int(is_new)
        offsets[test + 1] = n_codes
