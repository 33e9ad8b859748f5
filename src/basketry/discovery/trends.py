"""Test whether a rule's confidence differs between the halves of the period when all its items sold.

The first and last few baskets do not count for the midpoint, so that a mistyped date cannot move it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array
from basketry.statistics.cmh import compute_cmh_statistic
from basketry.statistics.confounders import ConfounderRole
from basketry.statistics.design_effect import ClusteredBaskets
from basketry.statistics.safe_division import divide_arrays
from basketry.statistics.stratified_test import StratifiedTest

_MIN_TESTED_COUNT = 20
_STRAY_FRACTION = 0.005
"""The fraction of the baskets at each end of a period that may have a mistyped date."""
_CONFOUNDER_LEVEL_FRACTION = 0.1
_MIN_SEASONAL_SPAN_SECONDS = 700 * 86_400
"""With about two years, each month occurs in both halves, and can be a stratum."""
_MIN_INTERACTION_Z_SCORE = 1.645
"""The one-sided 5% critical value of the standard normal distribution."""


def is_season_controlled(seconds: FloatArray) -> bool:
    """Return whether the Unix times `seconds` cover two years, apart from a few stray dates or NaN."""
    seconds = seconds[~np.isnan(seconds)]
    if not len(seconds):
        return False
    first, last = np.quantile(seconds, [_STRAY_FRACTION, 1 - _STRAY_FRACTION])
    return bool(last - first >= _MIN_SEASONAL_SPAN_SECONDS)


class TrendTester:
    """Tests for a change in confidence that the confounders and the consequent's own trend do not explain.

    Baskets are indexed in order of `times`, and those whose time is NaN are dropped. An array named
    `boundaries` has shape (n_rules, 3): the basket indices of the start, the midpoint and the end of
    each rule's period.
    """

    def __init__(self, stratified_test: StratifiedTest, times: FloatArray) -> None:
        data, confounders = stratified_test.data, stratified_test.confounders
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        self._times = times[order]
        self._customers = None if confounders.customers is None else confounders.customers[order]
        stratification = stratified_test.size_stratification
        size_classes = stratification.compute_size_classes(confounders.is_anonymous)[order]
        # Calendar periods would separate the halves, so they are the only strata that are not used.
        confounder_strata = [
            each.coarse_strata[order]
            for each in confounders.stratifications
            if each.is_cyclic or (each.role is ConfounderRole.CONTROL and not each.is_thin)
        ]
        self._strata = [size_classes, *confounder_strata]
        self._inverted_index = InvertedIndex(data.baskets, len(data.item_counts), order)

    def compute_columns(self, rules: RuleTable, alpha: float) -> dict[str, NDArray[Any]]:
        """Return the column `trend`: "rising", "fading" or None. All rules of one itemset get one value.

        With two years of data, `may_be_seasonal` marks the trends of items that have sold for less.

        The weighted Bonferroni correction divides `alpha` among the rules in proportion to their counts.
        """
        rows = np.flatnonzero(rules.counts >= _MIN_TESTED_COUNT)
        tested = rules.take(rows)
        levels = alpha / 2 * tested.counts / max(int(tested.counts.sum()), 1)
        itemsets = tested.merge_sides()
        boundaries = self._find_boundaries(itemsets)
        exposed = self._count_by_half(tested.get_antecedent_lists(), boundaries)
        events = self._count_by_half(itemsets, boundaries)
        consequent_counts = self._count_by_half(tested.get_consequent_lists(), boundaries)
        is_rising = events[:, 1] * exposed[:, 0] > events[:, 0] * exposed[:, 1]

        # The crude test is a cheap filter for the stratified one.
        higher_half = np.arange(len(rows))[:, None], is_rising[:, None].astype(np.int64)
        crude = compute_cmh_statistic(
            exposed[higher_half],
            events[higher_half],
            exposed.sum(axis=1)[:, None],
            events.sum(axis=1)[:, None],
        )
        candidates = np.flatnonzero(crude.compute_p_values() <= levels)
        z_scores = np.where(is_rising, 1, -1) * _compute_interaction_z_scores(
            events, exposed, consequent_counts - events, np.diff(boundaries) - exposed
        )
        significant = candidates[z_scores[candidates] >= _MIN_INTERACTION_Z_SCORE]
        for index, strata in enumerate(self._strata):
            p_values, inverse_design_effects = self._test_by_stratum(
                tested.take(significant), boundaries[significant], is_rising[significant], strata
            )
            # The first test has shown the change, and the others only check for a confounder.
            levels = levels.clip(min=alpha * _CONFOUNDER_LEVEL_FRACTION) if index else levels
            adjusted_z_scores = z_scores[significant] * np.sqrt(inverse_design_effects)
            significant = significant[
                (p_values <= levels[significant]) & (adjusted_z_scores >= _MIN_INTERACTION_Z_SCORE)
            ]

        periods = (self._times[start:stop] for start, _, stop in boundaries[significant])
        is_long = np.fromiter(map(is_season_controlled, periods), np.bool_)
        long = significant[is_long]
        months = self._times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
        p_values, _ = self._test_by_stratum(
            tested.take(long), boundaries[long], is_rising[long], months
        )
        short = significant[~is_long]
        significant = np.append(short, long[p_values <= alpha * _CONFOUNDER_LEVEL_FRACTION])

        itemset_codes = rules.merge_sides().factorize_rows()
        trends = np.full(len(rules), None, object)
        directions = np.where(is_rising[significant], "rising", "fading")
        trends[itemset_codes[rows[significant]]] = directions
        columns: dict[str, NDArray[Any]] = {"trend": trends[itemset_codes]}
        if is_season_controlled(self._times):
            columns["may_be_seasonal"] = np.isin(itemset_codes, itemset_codes[rows[short]])
        return columns

    def _find_boundaries(self, itemsets: ItemLists) -> Int64Array:
        """Return `boundaries` for the periods from each itemset's latest first sale to earliest last sale."""
        items, inverse_indices = np.unique(itemsets.codes, return_inverse=True)
        sales = self._inverted_index.find_baskets(ItemLists.from_matrix(items[:, None]))
        # The extra element keeps the indices of an item without sales in bounds.
        sale_times = np.append(self._times[sales.codes], np.nan)
        first_times, last_times = (
            np.where(sales.sizes > 0, sale_times[entries], np.nan)[inverse_indices]
            for entries in (sales.offsets[:-1], sales.offsets[1:] - 1)
        )
        starts = np.maximum.reduceat(first_times, itemsets.offsets[:-1])
        ends = np.minimum.reduceat(last_times, itemsets.offsets[:-1]).clip(min=starts)
        first_indices = np.searchsorted(self._times, starts)
        stop_indices = np.searchsorted(self._times, ends, side="right")
        margins = ((stop_indices - first_indices) * _STRAY_FRACTION).astype(np.int64)
        times = np.append(self._times, np.nan)
        midpoints = (times[first_indices + margins] + times[stop_indices - 1 - margins]) / 2
        middle_indices = np.searchsorted(self._times, midpoints).clip(first_indices, stop_indices)
        return np.column_stack([first_indices, middle_indices, stop_indices])

    def _count_by_half(self, itemsets: ItemLists, boundaries: Int64Array) -> Int64Array:
        """Return each itemset's count in each half of its period, with shape (len(itemsets), 2)."""
        unique_itemsets, inverse_indices = itemsets.find_unique_rows()
        baskets = ItemLists.concatenate(
            self._inverted_index.map_baskets(lambda _, chunk: chunk, unique_itemsets)
        )
        stride = len(self._times) + 1
        sorted_keys = baskets.get_row_indices() * stride + baskets.codes
        return np.diff(np.searchsorted(sorted_keys, inverse_indices[:, None] * stride + boundaries))

    def _test_by_stratum(
        self,
        rules: RuleTable,
        boundaries: Int64Array,
        is_rising: BoolArray,
        basket_strata: Int64Array,
    ) -> FloatArray:
        """Test each rule's half with the higher confidence against the other, within `basket_strata`.

        Return two rows: the raw p-values, and the inverse design effects of customers that they include.
        """
        consequents = rules.get_consequent_lists().codes
        n_strata = int(basket_strata.max(initial=0)) + 1

        def test_chunk(rows: slice, baskets: ItemLists) -> FloatArray:
            starts, midpoints, ends = boundaries[rows].T
            tests = baskets.get_row_indices()
            is_in_period = (baskets.codes >= starts[tests]) & (baskets.codes < ends[tests])
            baskets = baskets.filter_entries(is_in_period)
            tests = baskets.get_row_indices()
            has_outcome = self._inverted_index.mask_containing(baskets, consequents[rows])
            is_exposed = (baskets.codes >= midpoints[tests]) == is_rising[rows][tests]
            keys, strata = np.unique(
                tests * n_strata + basket_strata[baskets.codes], return_inverse=True
            )
            exposed, _, totals, total_events = margins = [
                np.bincount(strata, mask, len(keys))
                for mask in (is_exposed, is_exposed & has_outcome, None, has_outcome)
            ]
            inverse_design_effects = np.ones(len(baskets))
            if self._customers is not None:
                exposure_residuals = is_exposed - divide_arrays(exposed, totals)[strata]
                outcome_residuals = has_outcome - divide_arrays(total_events, totals)[strata]
                clustered = ClusteredBaskets.from_baskets(baskets, self._customers)
                residuals = clustered.sum_residuals(exposure_residuals * outcome_residuals)
                inverse_design_effects = residuals.estimate_inverse_design_effect()
            statistic = compute_cmh_statistic(*(margin[:, None] for margin in margins))
            statistic = statistic.sum_strata(keys // n_strata, len(baskets))
            p_values = statistic.adjust_for_clustering(inverse_design_effects).compute_p_values()
            return np.array([p_values, inverse_design_effects])

        parts = self._inverted_index.map_baskets(test_chunk, rules.get_antecedent_lists())
        return np.concatenate(parts, axis=1)


def _compute_interaction_z_scores(
    events: Int64Array, totals: Int64Array, other_events: Int64Array, other_totals: Int64Array
) -> FloatArray:
    """Return the Wald z-score of the rise in the log risk ratio from the first half to the second.

    The ratio is of `events / totals` to `other_events / other_totals`, with a continuity correction. Each
    argument has shape (n_rules, 2).
    """
    risk_ratios = (events + 0.5) / (totals + 1) * (other_totals + 1) / (other_events + 0.5)
    variances = (
        1 / (events + 0.5) - 1 / (totals + 1) + 1 / (other_events + 0.5) - 1 / (other_totals + 1)
    )
    return np.asarray(np.diff(np.log(risk_ratios))[:, 0] / np.sqrt(variances.sum(axis=1)))
