"""The clusters of time in a comparison of groups, so that a few unusual periods make no difference."""

from typing import NamedTuple

import numpy as np

from basketry.core.arrays import mark_run_starts
from basketry.runtime.array_types import FloatArray, Int64Array
from basketry.statistics.cmh import CmhStatistic

_MIN_RUNS, _MIN_MEAN_RUN_DAYS = 8, 5
"""Runs are the clusters if there are this many, of this mean length. Fewer cannot give a variance."""


class TimeClusters(NamedTuple):
    """Days, or else the runs of days over which the group is constant, such as whole weeks."""

    codes: Int64Array
    """Each basket's cluster."""
    effect_basis: FloatArray
    """Shape (n_groups, n_clusters, 2): orthonormal vectors that span the clusters' basket counts inside
    and outside each group. The excess from a constant difference lies in that span."""
    is_by_run: bool

    @classmethod
    def from_days(
        cls, days: Int64Array, groups: Int64Array, *, is_group_by_day: bool
    ) -> TimeClusters:
        """Build the clusters from each basket's day and group, both dense codes from 0.

        `is_group_by_day` is whether the day nearly determines the group.
        """
        counts = np.zeros((groups.max() + 1, days.max() + 1))
        np.add.at(counts, (groups, days), 1)
        is_run_start = mark_run_starts(counts.argmax(axis=0))
        max_runs = len(is_run_start) / _MIN_MEAN_RUN_DAYS
        is_by_run = is_group_by_day and bool(_MIN_RUNS <= is_run_start.sum() <= max_runs)
        codes = (np.cumsum(is_run_start) - 1)[days] if is_by_run else days
        if is_by_run:
            counts = np.add.reduceat(counts, np.flatnonzero(is_run_start), axis=1)
        vectors = np.stack([counts, counts.sum(axis=0) - counts], axis=-1)
        return cls(codes, np.linalg.qr(vectors)[0], is_by_run)

    def adjust_statistic(
        self, statistic: CmhStatistic, inverse_design_effects: FloatArray
    ) -> CmhStatistic:
        """Return `statistic` at its effective sample size. Runs are few, so they need Student's t."""
        statistic = statistic.adjust_for_clustering(inverse_design_effects)
        _, n_clusters, n_fitted = self.effect_basis.shape
        if self.is_by_run:
            return statistic.adjust_for_degrees_of_freedom(n_clusters - n_fitted)
        return statistic
