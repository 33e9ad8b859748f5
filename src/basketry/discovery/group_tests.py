"""Test whether a pattern is more frequent in one group than in the others, controlling for confounders."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import CACHE_CHUNK_SIZE, split_into_slices
from basketry.core.basket_data import BasketData
from basketry.core.item_lists import ItemLists
from basketry.discovery.search_limits import GROUP_SEARCH_LIMITS, SearchLimits
from basketry.mining.query import Database, Query
from basketry.rules.sides import MinedSides
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import FloatArray, Int64Array, IntArray
from basketry.statistics.cmh import StratumCounts, compute_cmh_statistic, compute_risk_ratio
from basketry.statistics.confounders import Confounders
from basketry.statistics.contrasts import ContrastBatch, Contrasts
from basketry.statistics.significance_results import (
    RawResults,
    RejectionReason,
    SignificanceResults,
    compute_bonferroni_factor,
)
from basketry.statistics.size_strata import SizeStratification, count_sized_items
from basketry.statistics.stratified_test import StratifiedTest
from basketry.statistics.stratum_counts import EMPTY_ITEMSET, count_by_stratum

_MAX_STORED_COUNTS = 30_000_000
"""The limit on patterns times non-empty combinations of a group and a size stratum."""
_MIN_SKEW = 1
"""Selects the unscaled Poisson tail. It is more conservative, but groups are large enough for that."""


class GroupDifferences(NamedTuple):
    """Significant differences. Each is a pattern and the group in which it is more frequent."""

    pattern_indices: Int64Array
    """Rows of the mined itemsets."""
    groups: Int64Array
    counts: Int64Array
    """The pattern's count in every group, with shape (n_differences, n_groups)."""
    risk_ratios: FloatArray
    """The Mantel-Haenszel ratio of the group's rate to that of the other groups, over size strata."""
    p_values: FloatArray

    def to_polars(self, group_sizes: Mapping[str, int]) -> pl.DataFrame:
        """Return the public columns other than `items`, given each group's name and basket count."""
        rates = self.counts / np.array(list(group_sizes.values()))
        return pl.DataFrame(
            {
                "group": pl.Series(list(group_sizes))[self.groups],
                **{f"count_{name}": self.counts[:, i] for i, name in enumerate(group_sizes)},
                **{f"rate_{name}": rates[:, i] for i, name in enumerate(group_sizes)},
                "expected_rate": rates[np.arange(len(rates)), self.groups] / self.risk_ratios,
                "effect": self.risk_ratios,
                "p_value": self.p_values,
            }
        )


def build_group_test(baskets: BasketData, groups: Int64Array) -> StratifiedTest:
    """Return a test in which each basket's group is an extra item, coded after the catalogue's items."""
    n_items = len(baskets.catalogue)
    data = Database.from_lists(
        baskets.lists.add_items(n_items + groups), n_items + int(groups.max()) + 1
    )
    confounders = Confounders.from_metadata(baskets.metadata, len(baskets), groups)
    size_stratification = SizeStratification.build_for_groups(
        count_sized_items(baskets), is_table=baskets.summary.layout == "table"
    )
    return StratifiedTest(data, size_stratification, confounders, _MIN_SKEW, null_odds_ratio=1)


def choose_search_limits(
    groups: Int64Array, size_stratification: SizeStratification
) -> SearchLimits:
    """Return limits under which the counts by pattern, group and size stratum fit in memory."""
    strata = _factorize_size_strata(size_stratification)
    n_combinations = int(np.count_nonzero(np.bincount(groups * (strata.max() + 1) + strata)))
    target = min(GROUP_SEARCH_LIMITS.target_itemsets, _MAX_STORED_COUNTS // n_combinations)
    return GROUP_SEARCH_LIMITS._replace(target_itemsets=target)


def _factorize_size_strata(size_stratification: SizeStratification) -> Int64Array:
    """Return each basket's size stratum, renumbered from 0 without the empty strata."""
    strata = size_stratification.find_strata(size_stratification.sizes)
    return np.asarray((np.cumsum(np.bincount(strata) > 0) - 1)[strata])


class _CandidateDifferences(NamedTuple):
    """Pairs of a pattern and a group, with their test results so far."""

    pattern_indices: Int64Array
    groups: Int64Array
    results: SignificanceResults

    @classmethod
    def concatenate(cls, parts: list[_CandidateDifferences]) -> _CandidateDifferences:
        return cls(
            np.concatenate([part.pattern_indices for part in parts]),
            np.concatenate([part.groups for part in parts]),
            SignificanceResults.concatenate([part.results for part in parts]),
        )


class GroupTester:
    """Tests mined patterns. A pattern must differ as a whole, and each item must add to the difference."""

    def __init__(
        self, stratified_test: StratifiedTest, mined: ItemLists, groups: Int64Array, query: Query
    ) -> None:
        data = stratified_test.data
        strata = _factorize_size_strata(stratified_test.size_stratification)
        self._stratified_test = stratified_test
        self._n_groups, self._n_strata = int(groups.max()) + 1, int(strata.max()) + 1
        self._first_group_item = len(data.item_counts) - self._n_groups
        itemsets, self._joint_strata, self._counts = count_by_stratum(
            data,
            mined,
            groups * self._n_strata + strata,
            is_downward_closed=query.is_downward_closed,
        )
        self._patterns, self._sides = itemsets.lists, MinedSides(itemsets, len(data.item_counts))
        self._requested_indices = np.flatnonzero(mined.sizes >= query.min_size)
        n_tests = np.bincount(mined.sizes)[mined.sizes] * self._n_groups
        self._bonferroni_factors = compute_bonferroni_factor(
            n_tests.astype(np.float64), mined.sizes
        )

    def find_significant(self, alpha: float) -> tuple[GroupDifferences, Int64Array]:
        """Return the significant differences by descending half deviance, and every candidate's reason.

        The reasons are values of `RejectionReason`.
        """
        indices = self._requested_indices

        def test_chunk(rows: slice) -> _CandidateDifferences:
            progress.report_progress("Testing differences", rows.start / max(len(indices), 1))
            return self._test_by_size(indices[rows], alpha)

        chunk_size = CACHE_CHUNK_SIZE // (self._n_groups * self._n_strata) + 1
        candidates = _CandidateDifferences.concatenate(
            parallel.map_tasks(test_chunk, split_into_slices(len(indices), chunk_size))
        )
        self._test_by_confounders(candidates, alpha)
        results = candidates.results
        rows = np.flatnonzero(results.is_significant)
        rows = rows[argsort_descending(results.half_deviances[rows])]
        differences = self._build_differences(
            candidates.pattern_indices[rows], candidates.groups[rows], results.p_values[rows]
        )
        return differences, results.reasons

    def _test_by_size(self, pattern_indices: Int64Array, alpha: float) -> _CandidateDifferences:
        """Run the first round, which controls only for basket size.

        A pattern and a group are a candidate if either the stratified or the crude test is significant.
        """
        events, totals = self._get_counts(pattern_indices), self._get_basket_counts()
        stratified = _test_each_group(totals, events)
        crude = _test_each_group(
            totals.sum(axis=-1, keepdims=True), events.sum(axis=-1, keepdims=True)
        )
        factors = self._bonferroni_factors[pattern_indices]
        min_p_values = np.minimum(stratified.raw_p_values, crude.raw_p_values) * factors[:, None]
        rows, groups = np.nonzero(min_p_values <= alpha)

        results = SignificanceResults.create_untested(factors[rows])
        raw = RawResults._make(values[rows, groups] for values in stratified)
        results.record(np.arange(len(rows)), groups, raw, RejectionReason.SIZE, alpha)
        candidates = _CandidateDifferences(pattern_indices[rows], groups, results)
        has_several_items = self._patterns.sizes[candidates.pattern_indices] > 1
        results.reasons[~results.is_significant & has_several_items] = RejectionReason.NO_GAIN
        self._test_each_item(candidates, events[rows], alpha)
        return candidates

    def _test_each_item(
        self, candidates: _CandidateDifferences, events: StratumCounts, alpha: float
    ) -> None:
        """Test each item of a pattern of several, among the baskets that contain the pattern's other items.

        `events` has the candidates' counts, with shape (n_candidates, n_groups, n_strata).
        """
        sizes, results = self._patterns.sizes[candidates.pattern_indices], candidates.results
        for position in range(sizes.max(initial=0)):
            rows = np.flatnonzero((sizes > max(position, 1)) & results.is_significant)
            indices, groups = candidates.pattern_indices[rows], candidates.groups[rows]
            items = self._patterns.codes[self._patterns.offsets[indices] + position]
            base_counts = self._get_counts(self._sides.remove_items(indices, items))
            statistic = compute_cmh_statistic(
                exposed=base_counts[np.arange(len(rows)), groups],
                exposed_events=events[rows, groups],
                totals=base_counts.sum(axis=1),
                total_events=events[rows].sum(axis=1),
            )
            raw = RawResults.from_statistic(statistic, _MIN_SKEW)
            results.record(rows, items, raw, RejectionReason.NO_GAIN, alpha)

    def _test_by_confounders(self, candidates: _CandidateDifferences, alpha: float) -> None:
        """Run the second round on each pattern and on each of its items. The outcome is the group."""
        rows = np.flatnonzero(candidates.results.is_significant)
        patterns = self._patterns.take(candidates.pattern_indices[rows])
        long_indices = np.flatnonzero(patterns.sizes > 1)
        long_patterns = patterns.take(long_indices)
        item_exposures = long_patterns.take(long_patterns.get_row_indices())
        item_bases = item_exposures.remove_items(long_patterns.codes)
        contrast_rows = np.append(rows, rows[long_indices].repeat(long_patterns.sizes))
        contrasts = Contrasts(
            bases=ItemLists.concatenate([patterns.truncate_rows(0), item_bases]),
            exposures=ItemLists.concatenate([patterns, item_exposures]),
            outcomes=self._first_group_item + candidates.groups[contrast_rows],
        )
        batch = ContrastBatch(
            contrasts, contrast_rows, contrasts.outcomes, np.ones(len(contrast_rows))
        )
        self._stratified_test.test_contrasts(batch, candidates.results, alpha)

    def _build_differences(
        self, pattern_indices: Int64Array, groups: Int64Array, p_values: FloatArray
    ) -> GroupDifferences:
        """Add the counts by group and the size-stratified risk ratio to each (pattern, group) pair."""
        events, totals = self._get_counts(pattern_indices), self._get_basket_counts()[0]
        risk_ratios = compute_risk_ratio(
            exposed=totals[groups],
            exposed_events=events[np.arange(len(groups)), groups],
            totals=totals.sum(axis=0),
            total_events=events.sum(axis=1),
        )
        counts = events.sum(axis=2).astype(np.int64)
        return GroupDifferences(pattern_indices, groups, counts, risk_ratios, p_values)

    def _get_counts(self, pattern_indices: IntArray) -> StratumCounts:
        """Return the patterns' counts, with shape (len(pattern_indices), n_groups, n_strata)."""
        counts = np.zeros((len(pattern_indices), self._n_groups * self._n_strata))
        counts[:, self._joint_strata] = self._counts[pattern_indices]
        return counts.reshape(len(pattern_indices), self._n_groups, self._n_strata)

    def _get_basket_counts(self) -> StratumCounts:
        """Return the number of baskets, with shape (1, n_groups, n_strata)."""
        return self._get_counts(np.array([EMPTY_ITEMSET]))


def _test_each_group(totals: StratumCounts, events: StratumCounts) -> RawResults:
    """Test each group against all the others. The arguments have axes (pattern, group, stratum)."""
    statistic = compute_cmh_statistic(
        totals, events, totals.sum(axis=1, keepdims=True), events.sum(axis=1, keepdims=True)
    )
    return RawResults.from_statistic(statistic, _MIN_SKEW)
