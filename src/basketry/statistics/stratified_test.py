"""The second round of tests, which controls for customers, time and the `control` columns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from basketry.core.basket_data import BasketData
from basketry.core.catalogue import Catalogue
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.mining.query import Database
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array
from basketry.statistics.base_residuals import BaseResidualCalculator
from basketry.statistics.cmh import DEFAULT_MIN_SKEW, MIN_RULE_ODDS_RATIO, CmhStatistic
from basketry.statistics.confounders import ConfounderRole, Confounders, mask_collinear_indicators
from basketry.statistics.contrasts import ContrastBatch, Contrasts
from basketry.statistics.design_effect import ClusteredBaskets, ClusterResiduals
from basketry.statistics.significance_results import (
    RawResults,
    RejectionReason,
    SignificanceResults,
)
from basketry.statistics.size_strata import SizeStratification, mask_unsized_items
from basketry.statistics.stratified_baskets import StratifiedBaskets
from basketry.statistics.time_clusters import TimeClusters
from basketry.statistics.weight_cap import compute_capped_statistic

_MIN_EVENT_CLUSTERS = 2
"""A contrast without a base fails if its exposed events come from fewer customers."""
_MAX_THIN_FACTOR = 1000
"""Thin strata limit the evidence of each event, so this is the highest Bonferroni factor of their test."""
_STRONG_RISK_RATIO, _MAX_THIN_FACTOR_IF_STRONG = 4, 10
"""A lower limit applies at this risk ratio, where the strata explain at most a quarter of the events."""


@dataclass(frozen=True, eq=False)
class StratifiedTest:
    """Baskets with their confounders, on which contrasts can be tested.

    A parameter `stratification_index` is an index into `confounders.stratifications`.
    """

    data: Database
    size_stratification: SizeStratification
    confounders: Confounders
    min_skew: float = DEFAULT_MIN_SKEW
    null_odds_ratio: float = MIN_RULE_ODDS_RATIO
    """For contrasts without a base. One with a base has few baskets, and is tested against 1."""
    is_attribute: BoolArray | None = None
    """Whether each item is `column=value`, which the strata of a confounder may determine."""
    _basket_cache: dict[tuple[int, bool], StratifiedBaskets] = field(default_factory=dict)
    """Keyed by the stratification's index, and by whether its coarse strata are used."""

    @classmethod
    def from_baskets(
        cls,
        baskets: BasketData,
        catalogue: Catalogue | None = None,
        is_non_product: BoolArray | None = None,
    ) -> StratifiedTest:
        """Return the test for rules in `baskets`. With `catalogue`, it uses that catalogue's item codes.

        `is_non_product` masks the items of `baskets`, such as postage, that add nothing to a size.
        """
        layout, data = baskets.summary.layout, Database(baskets.lists, baskets.item_counts)
        is_unsized = mask_unsized_items(baskets.catalogue, layout)
        is_unsized = is_unsized if is_non_product is None else is_unsized | is_non_product
        is_sized = ~(is_unsized | baskets.catalogue.mask_categories())
        sized_data = data
        if not is_sized.all():
            sized_data = Database(data.baskets.filter_items(is_sized), data.item_counts * is_sized)
        sizes = SizeStratification.build_for_rules(sized_data, is_table=layout == "table")
        if catalogue is not None:
            data = Database.from_lists(baskets.recode_lists(catalogue), len(catalogue))
            is_unsized = mask_unsized_items(catalogue, layout)
        is_attribute = (baskets.catalogue if catalogue is None else catalogue).mask_attributes()
        return cls(
            data,
            sizes._replace(is_unsized=is_unsized if is_unsized.any() else None),
            Confounders.from_metadata(baskets.metadata, len(baskets)),
            is_attribute=is_attribute if is_attribute.any() else None,
        )

    def evaluate(self, statistic: CmhStatistic) -> RawResults:
        """Return the results of `statistic` under this test's null hypothesis."""
        return RawResults.from_statistic(statistic, self.min_skew, self.null_odds_ratio)

    @cached_property
    def inverted_index(self) -> InvertedIndex:
        return InvertedIndex(self.data.baskets, len(self.data.item_counts))

    def test_contrasts(
        self, batch: ContrastBatch, results: SignificanceResults, alpha: float
    ) -> None:
        """Test `batch` under each stratification in turn, and update `results` in place.

        The contrasts of a pattern that has already failed are skipped.
        """
        if not self.confounders.stratifications:
            return
        # A contrast with a small base is cheap, and is the most likely one to reject a long rule.
        costs = self.inverted_index.estimate_cost(batch.contrasts.bases)
        min_costs = np.full(len(results.reasons), np.inf)
        np.minimum.at(min_costs, batch.pattern_indices, costs)
        is_cheapest = costs == min_costs[batch.pattern_indices]
        has_base = batch.contrasts.bases.sizes > 0
        stages = ~has_base, has_base & is_cheapest, has_base & ~is_cheapest
        # The customer stratification comes first, and the later ones reuse its design effects.
        inverse_design_effects = np.ones(len(has_base))
        for index, stratification in enumerate(self.confounders.stratifications):
            is_testable = self._mask_testable(index, batch.contrasts)
            for is_in_stage in stages[:1] if stratification.is_thin else stages:
                is_pending = results.is_significant[batch.pattern_indices] & is_testable
                rows = np.flatnonzero(is_pending & is_in_stage)
                if not len(rows):
                    continue
                contrasts = batch.contrasts.take(rows)
                multipliers = batch.correction_multipliers[rows]
                if stratification.is_thin:
                    raw, max_factors = self._test_in_thin_strata(index, contrasts)
                    factors = results.bonferroni_factors[batch.pattern_indices[rows]]
                    multipliers = np.minimum(multipliers, max_factors / factors)
                elif has_base[rows[0]]:
                    if stratification.role is ConfounderRole.CUSTOMER:
                        inverse_design_effects[rows] = self._estimate_customer_adjustments(
                            contrasts
                        )
                    raw = self._test_with_base(index, contrasts, inverse_design_effects[rows])
                else:
                    raw = self._test_without_base(index, contrasts)
                results.record(
                    batch.pattern_indices[rows],
                    batch.items[rows],
                    raw._replace(raw_p_values=raw.raw_p_values * multipliers),
                    RejectionReason.STRATIFICATION + index,
                    alpha,
                )

    def compute_baseline_counts(self, contrasts: Contrasts) -> FloatArray:
        """Return the events that each contrast's exposed baskets would have at the unexposed rate.

        This is the maximum over the stratifications that have several strata, or 0 if none has.
        """
        stratifications = self.confounders.stratifications
        max_counts = np.zeros(len(contrasts.outcomes))
        for index, stratification in enumerate(stratifications):
            # Every other stratification subdivides the two strata of anonymous and other baskets.
            is_subsumed = (
                stratification.role is ConfounderRole.CUSTOMER
                and len(stratifications) > 1
                and not self.confounders.min_supporting_customers
            )
            if stratification.strata.any() and not (is_subsumed or stratification.is_thin):
                (counts,) = _map_contrasts(
                    lambda baskets, chunk: (baskets.find_exposed(chunk).baseline_counts,),
                    self._get_stratified_baskets(index, contrasts),
                    contrasts,
                )
                max_counts = np.maximum(max_counts, counts * self._mask_testable(index, contrasts))
        return max_counts

    def count_customers(self, itemsets: ItemLists) -> Int64Array | None:
        """Return the number of identified customers who bought each itemset, or None without customers.

        The result has a second row, with the number of the itemset's baskets that have no customer.
        """
        if (customers := self.confounders.customers) is None:
            return None
        is_identified = ~self.confounders.is_anonymous
        unique_itemsets, inverse_indices = itemsets.find_unique_rows()

        def count_chunk(_: slice, baskets: ItemLists) -> Int64Array:
            identified = baskets.filter_items(is_identified)
            clusters = ClusteredBaskets.from_baskets(identified, customers).clusters
            return np.stack([clusters.sizes, baskets.sizes - identified.sizes])

        counts = self.inverted_index.map_baskets(count_chunk, unique_itemsets)
        return np.asarray(np.concatenate(counts, axis=1)[:, inverse_indices])

    def _mask_testable(self, stratification_index: int, contrasts: Contrasts) -> BoolArray:
        """Mask the `contrasts` that are not about an attribute which the stratification determines.

        Within one day, for example, `weekday=Sunday` is constant, and could never have an effect.
        """
        stratification = self.confounders.stratifications[stratification_index]
        if self.is_attribute is None or stratification.role is ConfounderRole.CUSTOMER:
            return np.ones(len(contrasts.outcomes), np.bool_)
        attributes = self.data.baskets.filter_items(self.is_attribute)
        is_collinear = mask_collinear_indicators(
            stratification.strata,
            attributes.get_row_indices(),
            attributes.codes,
            len(self.is_attribute),
        )
        n_collinear = contrasts.get_tested_items().sum_by_item(is_collinear)
        return np.asarray((n_collinear == 0) & ~is_collinear[contrasts.outcomes])

    def _get_stratified_baskets(
        self, stratification_index: int, contrasts: Contrasts
    ) -> StratifiedBaskets:
        """Return the cached baskets for `contrasts`, of which either all or none have a base."""
        stratification = self.confounders.stratifications[stratification_index]
        has_base = bool(contrasts.bases.sizes.any())
        is_coarse = has_base and stratification.coarse_strata is not stratification.strata
        if (key := (stratification_index, is_coarse)) not in self._basket_cache:
            strata = stratification.coarse_strata if is_coarse else stratification.strata
            self._basket_cache[key] = StratifiedBaskets(
                self.data, self.size_stratification, strata, self.confounders.is_anonymous
            )
        return self._basket_cache[key]

    def _get_time_clusters(self, stratification_index: int) -> TimeClusters | None:
        """Return the time clusters if there are any and the stratification is by calendar time."""
        stratification = self.confounders.stratifications[stratification_index]
        is_calendar = stratification.role is ConfounderRole.TIME and not stratification.is_cyclic
        return self.confounders.time_clusters if is_calendar else None

    def _test_in_thin_strata(
        self, stratification_index: int, contrasts: Contrasts
    ) -> tuple[RawResults, FloatArray]:
        """Test contrasts without a base, and return the highest Bonferroni factor of each too."""

        def test_chunk(baskets: StratifiedBaskets, chunk: Contrasts) -> tuple[FloatArray, ...]:
            exposed = baskets.find_exposed(chunk)
            return *exposed.compute_statistic(), exposed.baseline_counts

        baskets = self._get_stratified_baskets(stratification_index, contrasts)
        *fields, baseline_counts = _map_contrasts(test_chunk, baskets, contrasts)
        statistic = CmhStatistic._make(fields)
        is_strong = statistic.observed >= _STRONG_RISK_RATIO * baseline_counts
        raw = self.evaluate(statistic)._replace(half_deviances=np.full(len(is_strong), np.inf))
        return raw, np.where(is_strong, _MAX_THIN_FACTOR_IF_STRONG, _MAX_THIN_FACTOR)

    def _test_without_base(self, stratification_index: int, contrasts: Contrasts) -> RawResults:
        """Test contrasts over all baskets, with design effects from the exposed baskets only."""
        test_chunk = partial(self._test_exposed, self._get_time_clusters(stratification_index))
        baskets = self._get_stratified_baskets(stratification_index, contrasts)
        return RawResults._make(_map_contrasts(test_chunk, baskets, contrasts))

    def _test_exposed(
        self, periods: TimeClusters | None, baskets: StratifiedBaskets, contrasts: Contrasts
    ) -> RawResults:
        """Test one chunk of contrasts without a base: with and without the weight cap, and by `periods`."""
        exposed = baskets.find_exposed(contrasts)
        unadjusted = exposed.compute_statistic()
        statistics, has_few_customers = [unadjusted], np.zeros(len(unadjusted.observed), np.bool_)
        if (customers := self.confounders.customers) is not None:
            capped = compute_capped_statistic(exposed, customers)
            statistics = [
                statistic.adjust_for_clustering(capped.inverse_design_effect)
                for statistic in (unadjusted, capped.statistic)
            ]
            if min_customers := self.confounders.min_supporting_customers:
                n_customers = exposed.sum_residuals(customers).count_supporting_clusters()
                statistics = [
                    CmhStatistic._make(
                        np.where(n_customers >= min_customers, unadjusted, statistic)
                    )
                    for statistic in statistics
                ]
            has_few_customers = capped.n_event_clusters < _MIN_EVENT_CLUSTERS
        if periods is not None:
            residuals = exposed.sum_residuals(periods.codes)
            adjustments = self._estimate_time_adjustments(residuals, contrasts, periods)
            statistics.append(periods.adjust_statistic(unadjusted, adjustments))
        raw = self._select_least_significant(statistics, unadjusted.expected, self.null_odds_ratio)
        return raw._replace(raw_p_values=np.where(has_few_customers, 1, raw.raw_p_values))

    def _test_with_base(
        self, stratification_index: int, contrasts: Contrasts, inverse_design_effects: FloatArray
    ) -> RawResults:
        """Test contrasts among the baskets of their bases, given the customers' design effects."""
        unadjusted = CmhStatistic._make(
            _map_contrasts(
                lambda baskets, chunk: baskets.find_exposed(chunk).compute_statistic(),
                self._get_stratified_baskets(stratification_index, contrasts),
                contrasts,
            )
        )
        statistics = [unadjusted.adjust_for_clustering(inverse_design_effects)]
        if (periods := self._get_time_clusters(stratification_index)) is not None:
            (adjustments,) = _map_contrasts(
                lambda calculator, chunk: (
                    self._estimate_time_adjustments(
                        calculator.sum_residuals(chunk), chunk, periods
                    ),
                ),
                self._create_residual_calculator(periods.codes),
                contrasts,
            )
            statistics.append(periods.adjust_statistic(unadjusted, adjustments))
        return self._select_least_significant(statistics, unadjusted.expected, null_odds_ratio=1)

    def _estimate_customer_adjustments(self, contrasts: Contrasts) -> FloatArray:
        """Return the inverse design effect of customers on each contrast, over its base's baskets."""
        min_customers = self.confounders.min_supporting_customers or np.inf

        def estimate_chunk(
            calculator: BaseResidualCalculator, chunk: Contrasts
        ) -> tuple[FloatArray]:
            residuals = calculator.sum_residuals(chunk)
            is_shared = residuals.count_supporting_clusters() >= min_customers
            return (np.where(is_shared, 1, residuals.estimate_inverse_design_effect()),)

        (inverse_design_effects,) = _map_contrasts(
            estimate_chunk,
            self._customer_residual_calculator,
            contrasts,
        )
        return inverse_design_effects

    def _estimate_time_adjustments(
        self, residuals: ClusterResiduals, contrasts: Contrasts, periods: TimeClusters
    ) -> FloatArray:
        """Return the inverse design effect of `periods` on each contrast, net of a constant difference."""
        # The groups are the last item codes, so these negative indices count from the last group.
        groups = contrasts.outcomes - len(self.data.item_counts)
        clusters = residuals.clusters
        basis = periods.effect_basis[groups[clusters.get_row_indices()], clusters.codes]
        return residuals.estimate_inverse_design_effect(basis)

    @cached_property
    def _customer_residual_calculator(self) -> BaseResidualCalculator:
        assert self.confounders.customers is not None
        return self._create_residual_calculator(self.confounders.customers)

    def _create_residual_calculator(self, clusters: Int64Array) -> BaseResidualCalculator:
        size_classes = self.size_stratification.compute_size_classes(self.confounders.is_anonymous)
        return BaseResidualCalculator(self.data, size_classes, clusters)

    def _select_least_significant(
        self, statistics: list[CmhStatistic], expected_counts: FloatArray, null_odds_ratio: float
    ) -> RawResults:
        """Return each contrast's maximum p-value and minimum half deviance over `statistics`."""
        results = [RawResults.from_statistic(x, self.min_skew, null_odds_ratio) for x in statistics]
        return RawResults(
            np.maximum.reduce([result.raw_p_values for result in results]),
            np.minimum.reduce([result.half_deviances for result in results]),
            expected_counts,
        )


def _map_contrasts[Evaluator: (StratifiedBaskets, BaseResidualCalculator)](
    function: Callable[[Evaluator, Contrasts], tuple[np.ndarray, ...]],
    evaluator: Evaluator,
    contrasts: Contrasts,
) -> tuple[np.ndarray, ...]:
    """Call `function(evaluator, chunk)` in parallel on chunks of the unique `contrasts`.

    Return the arrays that it returns, with one value for each of `contrasts`.
    """
    unique_contrasts, inverse_indices = contrasts.deduplicate()
    n_unique = max(len(unique_contrasts.outcomes), 1)

    def process_chunk(rows: slice) -> tuple[np.ndarray, ...]:
        progress.report_progress("Comparing similar baskets", rows.start / n_unique)
        return function(evaluator, unique_contrasts.take(np.arange(rows.start, rows.stop)))

    parts = parallel.map_tasks(process_chunk, evaluator.split_contrasts(unique_contrasts))
    return tuple(np.concatenate(column)[inverse_indices] for column in zip(*parts, strict=True))
