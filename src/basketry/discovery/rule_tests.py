"""Test whether each antecedent item of a rule raises its confidence, controlling for confounders.

This is a stratified form of the test for productive rules in Webb, "Discovering Significant Patterns"
(2007). The first round controls for basket size. The rules that pass it go on to the second round,
`StratifiedTest.test_contrasts`. A rule's parent is the rule without the item under test.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.core.arrays import mark_run_starts, split_into_slices
from basketry.core.item_lists import ItemLists
from basketry.rules.generation import RuleGenerator
from basketry.rules.query import RuleQuery
from basketry.rules.sides import MinedSides
from basketry.rules.table import RuleTable
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import FloatArray, Int32Array, Int64Array, IntArray
from basketry.statistics.cmh import CmhStatistic, StratumCounts, compute_cmh_statistic
from basketry.statistics.contrasts import ContrastBatch, Contrasts
from basketry.statistics.significance_results import (
    WHOLE_PATTERN,
    RawResults,
    RejectionReason,
    SignificanceResults,
    compute_bonferroni_factor,
)
from basketry.statistics.stratified_test import StratifiedTest
from basketry.statistics.stratum_counts import EMPTY_ITEMSET, count_by_stratum

_CHUNK_SIZE = 2048
"""Rules or itemsets per parallel task."""


class _ItemTests(NamedTuple):
    """One antecedent item of each of some rules, and the itemsets whose counts make its 2x2 table."""

    rows: Int64Array
    """Rule indices."""
    items: IntArray
    antecedents: IntArray
    """This and the following fields are rows of the counted itemsets."""
    itemsets: IntArray
    """The antecedent and the consequent together."""
    parent_antecedents: IntArray
    parent_itemsets: IntArray

    def take(self, indices: IntArray) -> _ItemTests:
        return _ItemTests._make(column[indices] for column in self)


class RuleTester:
    """Tests the rules of distinct `itemsets`. They are `is_downward_closed` if they include all subsets."""

    def __init__(
        self, stratified_test: StratifiedTest, itemsets: ItemLists, *, is_downward_closed: bool
    ) -> None:
        data, stratification = stratified_test.data, stratified_test.size_stratification
        self._stratified_test, self._n_given_itemsets = stratified_test, len(itemsets)
        max_shift = int(stratification.excludes_tested_items)
        # Each size bin lies within one stratum both before and after the shift, so one count serves both.
        bin_edges = np.union1d(stratification.edges, stratification.edges + max_shift)
        bins = np.searchsorted(bin_edges, stratification.sizes, side="right") - 1
        self._itemsets, self._bin_min_sizes, self._bin_counts = count_by_stratum(
            data, itemsets, bin_edges[bins], is_downward_closed=is_downward_closed
        )
        self._sides = MinedSides(self._itemsets, len(data.item_counts))
        shifted_sizes = self._bin_min_sizes - np.arange(max_shift + 1)[:, None]
        self._counts_by_shift = _merge_bins(
            self._bin_counts, stratification.find_strata(shifted_sizes)
        )

    @classmethod
    def from_rules(
        cls, stratified_test: StratifiedTest, antecedents: ItemLists, consequents: IntArray
    ) -> tuple[RuleTester, RuleTable]:
        """Return a tester for rules that were not mined, and those rules with their counts."""
        itemsets, inverse_indices = antecedents.add_items(consequents).find_unique_rows()
        tester = cls(stratified_test, itemsets, is_downward_closed=False)
        rules = RuleTable(
            tester._itemsets,
            tester._sides.find(antecedents),
            tester._sides.find_singletons(consequents),
            tester._itemsets.counts[inverse_indices],
            len(stratified_test.data.baskets),
        )
        return tester, rules

    def generate_rules(self, query: RuleQuery, min_size: int) -> RuleTable:
        """Return the rules that satisfy `query`, from the given itemsets of at least `min_size` items."""
        itemsets, data = self._itemsets, self._stratified_test.data
        is_given = np.arange(len(itemsets)) < self._n_given_itemsets
        is_requested = is_given & (itemsets.lists.sizes >= min_size)
        generator = RuleGenerator(
            itemsets, is_requested, query, (len(data.baskets), len(data.item_counts))
        )
        return RuleTable.concatenate(list(generator.generate_batches()))

    def test_by_size(
        self, rules: RuleTable, n_tests: Mapping[int, float], alpha: float
    ) -> SignificanceResults:
        """Run the first round, which controls only for basket size.

        `n_tests` maps each antecedent size to the number of possible rules, for the Bonferroni factor.
        """
        sizes = self._itemsets.lists.sizes[rules.antecedents]
        test_counts = np.array([n_tests.get(size, 1) for size in range(sizes.max(initial=0) + 1)])
        factors = compute_bonferroni_factor(test_counts[sizes], sizes)

        def test_chunk(rows: slice) -> SignificanceResults:
            progress.report_progress("Testing rules", rows.start / max(len(rules), 1))
            return self._test_chunk_by_size(rules.take(rows), factors[rows], alpha)

        return SignificanceResults.concatenate(
            parallel.map_tasks(test_chunk, split_into_slices(len(rules), _CHUNK_SIZE))
        )

    def test_by_confounders(
        self, rules: RuleTable, results: SignificanceResults, n_long_rules: int, alpha: float
    ) -> None:
        """Run the second round on the rules that are still significant, and update `results` in place.

        A long rule has several antecedent items. One that is significant as a whole must remain so
        under the full Bonferroni correction. That establishes the association, so the tests of its items
        are corrected only for the `n_long_rules` long rules in this round.
        """
        rows = np.flatnonzero(results.is_significant)
        rules, factors = rules.take(rows), results.bonferroni_factors[rows]
        antecedents = rules.get_antecedent_lists()
        entry_rules = antecedents.get_row_indices()
        item_contrasts = self._build_pair_contrasts(
            antecedents.take(entry_rules).remove_items(antecedents.codes),
            antecedents.codes,
            self._get_consequent_items(rules)[entry_rules],
        )

        expected = self._compute_expected_by_size(rules)
        poisson_statistic = CmhStatistic(
            rules.counts.astype(np.float64), expected, variance=expected, skew=np.ones(len(rules))
        )
        is_significant_whole = poisson_statistic.compute_p_values() * factors <= alpha
        has_whole_test = (antecedents.sizes > 1) & is_significant_whole
        whole_rules = np.flatnonzero(has_whole_test)
        whole_contrasts = self._build_whole_contrasts(rules.take(whole_rules))
        reduced_factors = compute_bonferroni_factor(max(n_long_rules, 1), antecedents.sizes)
        multipliers = np.where(has_whole_test, reduced_factors / factors, 1).clip(max=1)

        batch = ContrastBatch(
            Contrasts.concatenate(item_contrasts, whole_contrasts),
            pattern_indices=rows[np.append(entry_rules, whole_rules)],
            items=np.append(antecedents.codes, np.full(len(whole_rules), WHOLE_PATTERN)),
            correction_multipliers=np.append(multipliers[entry_rules], np.ones(len(whole_rules))),
        )
        self._stratified_test.test_contrasts(batch, results, alpha)

    def add_test_columns(self, rules: RuleTable) -> RuleTable:
        """Return `rules` with the extra column `adjusted_lift`, and any that count customers."""
        columns: dict[str, NDArray[Any]] = {}
        if (counts := self._stratified_test.count_customers(rules.merge_sides())) is not None:
            columns["customers"] = counts[0]
            if self._stratified_test.confounders.is_anonymous.any():
                columns["anonymous_count"] = counts[1]
        columns["adjusted_lift"] = self.compute_adjusted_lifts(rules)
        return replace(rules, extra_columns=columns)

    def compute_expected_counts(self, rules: RuleTable) -> FloatArray:
        """Return each rule's highest expected count, over basket size and every stratification."""
        return np.maximum(
            self._compute_expected_by_size(rules),
            self._stratified_test.compute_baseline_counts(self._build_whole_contrasts(rules)),
        )

    def compute_adjusted_lifts(self, rules: RuleTable) -> FloatArray:
        """Return each rule's count divided by its result from `compute_expected_counts`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(rules.counts / self.compute_expected_counts(rules))

    def _build_whole_contrasts(self, rules: RuleTable) -> Contrasts:
        """Return a contrast without a base for each rule, of its whole antecedent and its consequent."""
        antecedents, consequents = rules.get_antecedent_lists(), self._get_consequent_items(rules)
        empty_bases = antecedents.truncate_rows(0)
        first_items = antecedents.truncate_rows(1).codes
        pair_contrasts = self._build_pair_contrasts(empty_bases, first_items, consequents)
        is_pair = antecedents.sizes == 1
        alternatives = ItemLists.concatenate([antecedents, pair_contrasts.exposures])
        exposures = alternatives.take(np.arange(len(rules)) + len(rules) * is_pair)
        outcomes = np.where(is_pair, pair_contrasts.outcomes, consequents)
        return Contrasts(empty_bases, exposures, outcomes)

    def _build_pair_contrasts(
        self, bases: ItemLists, first: IntArray, second: IntArray
    ) -> Contrasts:
        """Return contrasts of the items `first[i]` and `second[i]`, with the rarer as the exposure.

        That visits fewer baskets, and gives a rule and its converse the same result.
        """
        counts = self._stratified_test.data.item_counts
        is_first_rarer = (counts[first] < counts[second]) | (
            (counts[first] == counts[second]) & (first < second)
        )
        exposure_items, outcomes = np.where(is_first_rarer, [first, second], [second, first])
        return Contrasts(bases, bases.add_items(exposure_items), outcomes)

    def _get_consequent_items(self, rules: RuleTable) -> IntArray:
        return self._itemsets.lists.codes[self._itemsets.lists.offsets[rules.consequents]]

    def _test_chunk_by_size(
        self, rules: RuleTable, bonferroni_factors: FloatArray, alpha: float
    ) -> SignificanceResults:
        """Test each antecedent item within size strata.

        The crude (unstratified) test only chooses the reason: a rule that fails both is `NOT_SIGNIFICANT`.
        """
        results = SignificanceResults.create_untested(bonferroni_factors)
        crude = SignificanceResults.create_untested(bonferroni_factors)
        counts, consequents = self._itemsets.counts, self._get_consequent_items(rules)
        # An item of a long rule has few baskets, so its minimum effect is tested without correction.
        is_long = self._itemsets.lists.sizes[rules.antecedents] > 1
        effect_multipliers = np.where(is_long, 1 / bonferroni_factors, 1)
        for tests in self._iter_item_tests(rules):
            raises_confidence = (
                counts[tests.itemsets] * counts[tests.parent_antecedents]
                > counts[tests.parent_itemsets] * counts[tests.antecedents]
            )
            indices = np.flatnonzero(crude.is_significant[tests.rows] | ~raises_confidence)
            pending = tests.take(indices)
            raw = RawResults.from_statistic(self._compute_crude_statistic(pending))
            crude.record(pending.rows, pending.items, raw, RejectionReason.NOT_SIGNIFICANT, alpha)

            no_gain = np.flatnonzero(~raises_confidence[indices])
            raw = RawResults(
                np.ones(len(no_gain)), raw.half_deviances[no_gain], raw.expected_counts[no_gain]
            )
            results.record(
                pending.rows[no_gain], pending.items[no_gain], raw, RejectionReason.NO_GAIN, alpha
            )

            pending = tests.take(np.flatnonzero(results.is_significant[tests.rows]))
            statistic = self._compute_stratified_statistic(pending, consequents[pending.rows])
            raw = RawResults.from_statistic(statistic)
            results.record(pending.rows, pending.items, raw, RejectionReason.SIZE, alpha)

            passed = np.flatnonzero(results.is_significant[pending.rows])
            raw = self._stratified_test.evaluate(CmhStatistic._make(x[passed] for x in statistic))
            pending = pending.take(passed)
            raw = raw._replace(raw_p_values=raw.raw_p_values * effect_multipliers[pending.rows])
            results.record(pending.rows, pending.items, raw, RejectionReason.SMALL_EFFECT, alpha)
        fails_both = (results.reasons == RejectionReason.SIZE) & ~crude.is_significant
        results.reasons[fails_both] = RejectionReason.NOT_SIGNIFICANT
        return results

    def _iter_item_tests(self, rules: RuleTable) -> Iterator[_ItemTests]:
        """Yield the tests of every rule's first antecedent item, then of the second, and so on."""
        lists, sides = self._itemsets.lists, self._sides
        all_itemsets = sides.add_items(rules.antecedents, self._get_consequent_items(rules))
        sizes = lists.sizes[rules.antecedents]
        for position in range(sizes.max(initial=0)):
            rows = np.flatnonzero(sizes > position)
            antecedents, itemsets = rules.antecedents[rows], all_itemsets[rows]
            items = lists.codes[lists.offsets[antecedents] + position]
            yield _ItemTests(
                rows,
                items,
                antecedents,
                itemsets,
                parent_antecedents=sides.remove_items(antecedents, items),
                parent_itemsets=sides.remove_items(itemsets, items),
            )

    def _compute_crude_statistic(self, tests: _ItemTests) -> CmhStatistic:
        """Return the statistic of `tests` with all baskets in one stratum."""
        columns = tests.antecedents, tests.itemsets, tests.parent_antecedents, tests.parent_itemsets
        counts = self._itemsets.counts
        return compute_cmh_statistic(*(counts[rows, None].astype(np.float64) for rows in columns))

    def _compute_stratified_statistic(
        self, tests: _ItemTests, consequents: IntArray
    ) -> CmhStatistic:
        """Return the statistic of `tests` over strata of basket size."""
        shifts = self._stratified_test.size_stratification.compute_shifts(
            ItemLists.from_matrix(tests.items[:, None]), consequents
        )
        exposed, totals = self._get_margins(tests.antecedents, tests.parent_antecedents, shifts)
        events, total_events = self._get_margins(tests.itemsets, tests.parent_itemsets, shifts)
        return compute_cmh_statistic(exposed, events, totals, total_events)

    def _get_margins(
        self, itemsets: IntArray, parents: IntArray, shifts: Int64Array
    ) -> tuple[StratumCounts, StratumCounts]:
        """Return the counts of `itemsets` and `parents` by size stratum.

        The baskets that contain an itemset are counted at their size less its shift, 0 or 1, in both.
        """
        n_shifts, n_itemsets, n_strata = self._counts_by_shift.shape
        counts = self._counts_by_shift.reshape(n_shifts * n_itemsets, n_strata)
        exposed = counts.take(shifts * n_itemsets + itemsets, axis=0)
        totals = counts.take(parents, axis=0)
        totals -= counts.take(itemsets, axis=0)
        totals += exposed
        return exposed, totals

    def _compute_expected_by_size(self, rules: RuleTable) -> FloatArray:
        """Return each rule's expected count, by indirect standardization on basket size.

        A basket with the antecedent gets the consequent's rate among all baskets of its size, which
        excludes the antecedent's items if `excludes_tested_items`.
        """
        shifts = self._stratified_test.size_stratification.compute_shifts(
            rules.get_antecedent_lists(), self._get_consequent_items(rules)
        )
        shifted_sizes = self._bin_min_sizes - np.arange(shifts.max(initial=0) + 1)[:, None]
        shifted_bins = np.searchsorted(self._bin_min_sizes, shifted_sizes, side="right") - 1
        shifted_bins, counts = shifted_bins.clip(min=0), self._bin_counts

        def compute_chunk(rows: slice) -> FloatArray:
            bins = shifted_bins[shifts[rows]]
            rates = counts[rules.consequents[rows, None], bins] / counts[EMPTY_ITEMSET, bins]
            return np.asarray((counts[rules.antecedents[rows]] * rates).sum(axis=1))

        return np.concatenate(
            parallel.map_tasks(compute_chunk, split_into_slices(len(rules), _CHUNK_SIZE))
        )


def _merge_bins(bin_counts: Int32Array, bin_to_stratum: Int64Array) -> Int32Array:
    """Sum the columns of `bin_counts` by stratum, once for each non-decreasing row of `bin_to_stratum`.

    The result has shape (len(bin_to_stratum), len(bin_counts), n_strata).
    """
    n_strata = int(bin_to_stratum.max(initial=0)) + 1
    counts = np.zeros((len(bin_to_stratum), len(bin_counts), n_strata), np.int32)

    def merge_chunk(rows: slice) -> None:
        cumulative = np.cumsum(bin_counts[rows], axis=1, dtype=np.int32)
        for output, strata in zip(counts, bin_to_stratum, strict=True):
            last_bins = np.flatnonzero(mark_run_starts(strata[::-1])[::-1])
            output[rows, strata[last_bins]] = np.diff(cumulative[:, last_bins], prepend=np.int32(0))

    parallel.map_tasks(merge_chunk, split_into_slices(len(bin_counts), _CHUNK_SIZE))
    return counts
