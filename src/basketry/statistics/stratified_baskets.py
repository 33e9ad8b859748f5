"""Compare exposed baskets with the others of their stratum, such as the same period and store.

The strata are too small to be subdivided by basket size. So under the null hypothesis, a basket's
probability of the outcome within its stratum is proportional to the outcome's rate in its size class.
Only exposed baskets are visited, so the cost depends on their count and not on the number of strata.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from basketry.core.argsort import argsort_rows
from basketry.core.arrays import (
    THREAD_CHUNK_SIZE,
    compute_offsets,
    mark_run_starts,
    split_by_weight,
)
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.mining.query import Database
from basketry.runtime import policy
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array
from basketry.statistics.cmh import CmhStatistic, Moments
from basketry.statistics.contrasts import Contrasts
from basketry.statistics.design_effect import ClusteredBaskets, ClusterResiduals
from basketry.statistics.expected_counts import (
    SIZE_CLASS,
    STRATUM,
    ExposureCounts,
    MomentScratch,
    SubstratumCounts,
    compute_null_moments,
)
from basketry.statistics.size_strata import SizeStratification


class ExposedBaskets(NamedTuple):
    """The exposed baskets of some contrasts, with their outcomes and null moments."""

    baskets: ItemLists
    """For each contrast, the indices of its exposed baskets."""
    has_outcome: BoolArray
    """One value per entry of `baskets`."""
    moments: Moments
    """One value per entry of `baskets`: that basket's part of its stratum's moments."""
    baseline_counts: FloatArray
    """For each contrast, the exposed events divided by the Mantel-Haenszel risk ratio."""

    def sum_residuals(self, basket_to_cluster: Int64Array) -> ClusterResiduals:
        """Return observed minus expected, summed by contrast and cluster."""
        clustered = ClusteredBaskets.from_baskets(self.baskets, basket_to_cluster)
        return clustered.sum_residuals(self.has_outcome - self.moments.expected)

    def compute_statistic(self) -> CmhStatistic:
        """Return each contrast's CMH statistic, treating the baskets as independent."""
        summed_moments = Moments._make(map(self.baskets.sum_entries, self.moments))
        return summed_moments.to_statistic(self.baskets.sum_entries(self.has_outcome))


class StratifiedBaskets:
    """Baskets sorted and indexed by substratum, which is a pair of a stratum and a size class."""

    def __init__(
        self,
        data: Database,
        size_stratification: SizeStratification,
        strata: Int64Array,
        is_anonymous: BoolArray,
    ) -> None:
        sizes = size_stratification.sizes
        size_classes = size_stratification.compute_size_classes(is_anonymous)
        class_offsets = size_classes - size_stratification.find_strata(sizes)
        self._size_stratification = size_stratification
        self._n_classes = int(size_classes.max()) + 1
        self._order = argsort_rows(np.column_stack([strata, size_classes]))
        columns = strata, size_classes, class_offsets, sizes
        self._attributes = np.stack(columns, axis=1, dtype=np.int32).take(self._order, axis=0)
        starts_substratum = mark_run_starts(self._attributes[:, STRATUM])
        starts_substratum |= mark_run_starts(self._attributes[:, SIZE_CLASS])
        self._substrata = np.cumsum(starts_substratum, dtype=np.int32) - 1
        self._substratum_attributes = self._attributes[starts_substratum]
        self._size_to_stratum = size_stratification.find_strata(np.arange(sizes.max() + 1))
        self._inverted_index = InvertedIndex(data.baskets, len(data.item_counts), self._order)

    def split_contrasts(self, contrasts: Contrasts) -> list[slice]:
        """Split `contrasts` into at least one chunk, of about equal cost each."""
        estimate_cost = self._inverted_index.estimate_cost
        costs = estimate_cost(contrasts.exposures) + self._n_classes
        for itemsets in (contrasts.bases, contrasts.bases.add_items(contrasts.outcomes)):
            # Equal itemsets are counted once, and the counts of the empty one are cached.
            is_counted = mark_run_starts(itemsets.factorize_rows()) & (itemsets.sizes > 0)
            costs += estimate_cost(itemsets) * is_counted
        chunk_cost = max(THREAD_CHUNK_SIZE, len(self._order))
        return split_by_weight(compute_offsets(costs), chunk_cost) or [slice(0, 0)]

    def find_exposed(self, contrasts: Contrasts) -> ExposedBaskets:
        """Return the exposed baskets of each of `contrasts`, with their null moments."""
        exposed = self._inverted_index.find_baskets(contrasts.exposures)
        counts = ExposureCounts(
            offsets=exposed.offsets,
            baskets=exposed.codes,
            has_outcome=self._inverted_index.mask_containing(exposed, contrasts.outcomes),
            size_shifts=self._size_stratification.compute_shifts(
                contrasts.get_tested_items(), contrasts.outcomes
            ),
            totals=self._count_itemsets(contrasts.bases),
            events=self._count_itemsets(contrasts.bases.add_items(contrasts.outcomes)),
        )
        scratch = MomentScratch.allocate(int(exposed.sizes.max(initial=0)), self._n_classes)
        moments, baseline_counts = np.empty((3, len(exposed.codes))), np.empty(len(exposed))
        n_steps = 20 * len(exposed.codes) + len(exposed) * self._n_classes
        policy.select_implementation(compute_null_moments, n_steps)(
            self._attributes, self._size_to_stratum, counts, scratch, moments, baseline_counts
        )
        baskets = ItemLists(exposed.offsets, self._order.take(exposed.codes))
        return ExposedBaskets(baskets, counts.has_outcome, Moments._make(moments), baseline_counts)

    def _count_itemsets(self, itemsets: ItemLists) -> SubstratumCounts:
        """Count `itemsets`, which may have duplicates, in each substratum."""
        unique_itemsets, inverse_indices = itemsets.find_unique_rows()
        if len(itemsets) and not len(itemsets.codes):
            counts = self._empty_itemset_counts
        else:
            counts = self._count_unique_itemsets(unique_itemsets)
        return counts._replace(itemset_indices=inverse_indices)

    @cached_property
    def _empty_itemset_counts(self) -> SubstratumCounts:
        return self._count_unique_itemsets(ItemLists.from_matrix(np.empty((1, 0), np.int32)))

    def _count_unique_itemsets(self, itemsets: ItemLists) -> SubstratumCounts:
        """Count by run-length encoding the substrata of the baskets that contain each itemset."""
        baskets = self._inverted_index.find_baskets(itemsets)
        substrata = self._substrata.take(baskets.codes)
        is_boundary = np.append(mark_run_starts(substrata), True)
        is_boundary[baskets.offsets] = True
        boundaries = np.flatnonzero(is_boundary)
        offsets, counts = boundaries.searchsorted(baskets.offsets), np.diff(boundaries)
        run_substrata = substrata[boundaries[:-1]]
        strata = self._substratum_attributes[run_substrata, STRATUM]
        size_classes = self._substratum_attributes[run_substrata, SIZE_CLASS]

        itemset_indices = np.arange(len(itemsets))
        flat_indices = (itemset_indices * self._n_classes).repeat(np.diff(offsets)) + size_classes
        flat_counts = np.bincount(flat_indices, counts, len(itemsets) * self._n_classes)
        class_counts = flat_counts.astype(np.float64).reshape(len(itemsets), self._n_classes)
        return SubstratumCounts(
            offsets, strata, size_classes, counts, class_counts, itemset_indices
        )
