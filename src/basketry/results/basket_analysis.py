"""Analyses of all the baskets behind a result, for its report. They do not depend on its rows."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import permutations

import numpy as np
import polars as pl

from basketry.core.argsort import argsort_descending
from basketry.core.arrow import encode_list_column, find_codes
from basketry.core.basket_data import BasketData
from basketry.core.item_lists import ItemLists
from basketry.core.settings import Settings
from basketry.discovery.companions import (
    DEFAULT_MIN_COUNT,
    CompanionQuery,
    find_companions,
    to_companion_frame,
)
from basketry.discovery.rule_tests import RuleTester
from basketry.discovery.substitutes import find_substitutes
from basketry.output.report_data import RuleTimeSeries
from basketry.products.classification import ItemClassification
from basketry.results.non_products import mask_excluded_non_products
from basketry.runtime.array_types import BoolArray, IntArray
from basketry.statistics.stratified_test import StratifiedTest

_DEFAULT_ALPHA = 0.05
_LARGE_CATALOGUE_SIZE = 10_000
"""With more items than this, each gets five companions instead of ten."""
_PERIOD_LENGTHS = ("1h", "1d", "1w", "1mo", "1q", "1y")
_MAX_PERIODS = 20
_MIN_ANTECEDENT_COUNT_PER_PERIOD = 10


@dataclass(frozen=True, eq=False)
class BasketAnalysis:
    """Computes the fields of `ReportData` and `FigureData`. Items are taken and returned as labels."""

    baskets: BasketData
    settings: Settings

    @cached_property
    def items(self) -> pl.DataFrame:
        """The `item`, `code` and `count` of each item that occurs, but no category or excluded item."""
        catalogue, counts = self.baskets.catalogue, self.baskets.item_counts
        frame = pl.DataFrame({"item": catalogue.labels, "code": catalogue.keys, "count": counts})
        return frame.filter(self._is_included & ~catalogue.mask_categories() & (counts > 0))

    def compute_time_range(self) -> tuple[datetime, datetime] | None:
        """Return the earliest and the latest time, or None if no basket has one."""
        if self._times is None:
            return None
        first, last = self._times.drop_nulls().sort()[[0, -1]]
        return first, last

    def find_companions(self, *, include_insignificant: bool) -> pl.DataFrame:
        """Return the companions of every item.

        `include_insignificant` treats each item as if `of` named it: it pads the short lists, and
        gives a list to a stopped product too.
        """
        is_item = self._is_included & ~self.baskets.catalogue.mask_categories()
        is_partner = is_item & ~self._is_omitted
        companions_per_item = 10 if len(self.items) <= _LARGE_CATALOGUE_SIZE else 5
        query = CompanionQuery(
            np.flatnonzero(is_item if include_insignificant else is_partner),
            is_partner,
            companions_per_item,
            DEFAULT_MIN_COUNT,
            self._alpha,
            include_insignificant,
        )
        rules, _ = find_companions(self.baskets, self._classification, query)
        return self._decode_items(to_companion_frame(rules), "item", "companion")

    def find_substitutes(self) -> pl.DataFrame | None:
        """Return all pairs of substitutes, or None unless the baskets are orders with customers."""
        if self.baskets.customers is None or self.settings.unit is not None:
            return None
        is_candidate = self._is_included & ~self._is_omitted & self._classification.is_product
        substitutes = find_substitutes(self.baskets, is_candidate, None, self._alpha)
        return self._decode_items(substitutes.pairs, "item", "substitute")

    def count_item_pairs(self, labels: pl.Series, max_items: int) -> pl.DataFrame:
        """Return the `count` and `expected_count` of each ordered pair of the first `max_items` labels.

        If the data has three or more categories, the most frequent of those replace `labels`. A
        category is not paired with its own member.
        """
        catalogue, counts = self.baskets.catalogue, self.baskets.item_counts
        is_category = catalogue.mask_categories() & self._is_included
        if (category_count := np.count_nonzero(is_category)) > 2:
            items = argsort_descending(counts * is_category)[:category_count].astype(np.int32)
        else:
            items = find_codes(labels, catalogue.labels)
        nested = {*catalogue.category_pairs, *(pair[::-1] for pair in catalogue.category_pairs)}
        occurring_items = items[counts[items] > 0][:max_items].tolist()
        pairs = [pair for pair in permutations(occurring_items, 2) if pair not in nested]
        antecedents, consequents = np.array(pairs, np.int64).reshape(-1, 2).T
        tester, rules = RuleTester.from_rules(
            self._stratified_test, ItemLists.from_matrix(antecedents[:, None]), consequents
        )
        frame = pl.DataFrame(
            {
                "item": antecedents,
                "companion": consequents,
                "count": rules.counts,
                "expected_count": tester.compute_expected_counts(rules),
            }
        )
        return self._decode_items(frame, "item", "companion")

    def compute_time_series(self, rules: pl.DataFrame) -> tuple[RuleTimeSeries, ...]:
        """Return the confidence by period of each of `rules`, or nothing if no basket has a time."""
        if self._times is None:
            return ()
        periods = _assign_periods(self._times)
        antecedent_baskets, consequent_baskets = (
            self._stratified_test.inverted_index.find_baskets(
                encode_list_column(rules[side], self.baskets.catalogue.labels)
            )
            for side in ("antecedent", "consequent")
        )
        return tuple(
            RuleTimeSeries(
                rule["antecedent"],
                rule["consequent"],
                _aggregate_by_period(
                    periods, antecedent_baskets.get_row(index), consequent_baskets.get_row(index)
                ),
            )
            for index, rule in enumerate(rules.iter_rows(named=True))
        )

    @property
    def _alpha(self) -> float:
        return self.settings.alpha or _DEFAULT_ALPHA

    @cached_property
    def _times(self) -> pl.Series | None:
        """Each basket's time, or None if no basket has one."""
        times = self.baskets.times
        return None if times is None or times.is_null().all() else times

    @cached_property
    def _classification(self) -> ItemClassification:
        return ItemClassification(self.baskets)

    @cached_property
    def _stratified_test(self) -> StratifiedTest:
        return StratifiedTest.from_baskets(
            self.baskets, is_non_product=self._classification.is_non_product
        )

    @cached_property
    def _is_included(self) -> BoolArray:
        """Whether each item is neither in the setting `excluding` nor an excluded non-product."""
        is_excluded = self.baskets.catalogue.labels.is_in(self.settings.excluding or ()).to_numpy()
        is_non_product = mask_excluded_non_products(self._classification, self.settings)
        return np.asarray(~(is_excluded | is_non_product))

    @cached_property
    def _is_omitted(self) -> BoolArray:
        """Whether each item is one that `companions` and `substitutes` never suggest."""
        include_non_products = bool(self.settings.include_non_products)
        return self._classification.mask_excluded(include_non_products=include_non_products)

    def _decode_items(self, frame: pl.DataFrame, *column_names: str) -> pl.DataFrame:
        """Replace the item codes in `column_names` with their labels."""
        labels = self.baskets.catalogue.labels
        return frame.with_columns(labels[frame[name]].alias(name) for name in column_names)


def _assign_periods(times: pl.Series) -> pl.Series:
    """Truncate `times` to the shortest period that gives at most `_MAX_PERIODS`, or else to years."""
    for length in _PERIOD_LENGTHS:
        periods = times.dt.truncate(length)
        if periods.n_unique() <= _MAX_PERIODS:
            break
    return periods


def _aggregate_by_period(
    periods: pl.Series, antecedent_baskets: IntArray, consequent_baskets: IntArray
) -> pl.DataFrame:
    """Return `RuleTimeSeries.periods`, given the indices of the baskets that contain each side."""
    flags = np.zeros((2, len(periods)), np.bool_)
    flags[0, antecedent_baskets] = flags[1, consequent_baskets] = True
    has_antecedent, has_consequent = pl.col("has_antecedent"), pl.col("has_consequent")
    has_enough_baskets = has_antecedent.sum() >= _MIN_ANTECEDENT_COUNT_PER_PERIOD
    return (
        pl.DataFrame({"period": periods, "has_antecedent": flags[0], "has_consequent": flags[1]})
        .drop_nulls()
        .group_by("period")
        .agg(
            antecedent_count=has_antecedent.sum(),
            confidence=pl.when(has_enough_baskets).then(
                has_consequent.filter(has_antecedent).mean()
            ),
            other_rate=has_consequent.filter(~has_antecedent).mean(),
        )
        .sort("period")
    )
