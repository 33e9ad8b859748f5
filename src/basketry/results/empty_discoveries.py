"""Explain why a search found no significant rule, and what could be tried instead."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
import polars as pl

from basketry.core.basket_data import BasketData
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.core.summary import format_count, join_phrases
from basketry.core.units import UnitNoun, format_unit_count
from basketry.discovery.rule_tests import RuleTester
from basketry.discovery.significant_rules import DiscoverySearch
from basketry.errors import BasketryError, Message, Options, quote_names
from basketry.mining.query import ResultLimitExceeded
from basketry.mining.threshold_search import mine_top_itemsets
from basketry.output.formatting import format_percent
from basketry.runtime.array_types import FloatArray, Int64Array
from basketry.statistics.significance_results import RejectionReason, compute_bonferroni_factor
from basketry.statistics.size_strata import count_sized_items
from basketry.statistics.stratified_test import StratifiedTest

_MIN_BASKET_COUNT = 300
"""With fewer baskets, the amount of data is named as a cause."""
_MIN_MEDIAN_ITEM_COUNT = 20
"""With a lower median count, the rarity of the items is named as a cause."""
_LISTED_PAIR_COUNT = 5
_MINED_PAIR_COUNT = 200
"""More than are listed, because the constraints on a rule's sides are applied afterwards."""
_MAX_TIED_PAIRS = 1_000_000
_ASSUMED_ODDS_RATIO = 2.0
"""The effect for which the required basket count is estimated, unless the observed one is larger."""
_POWER = 0.95
"""Set high, because the stratified test is more conservative than the Wald statistic."""
_MAX_RELOADED_ROWS = 2_000_000
_SAMPLED_BASKET_COUNT = 2000


def describe_explained_patterns(test: StratifiedTest, reasons: Int64Array, noun: str) -> str:
    """Name the confounders that rejected patterns, or return "" if none did.

    `reasons` has values of `RejectionReason`. `noun` is the singular for a pattern, such as "rule".
    """
    names: dict[int, str] = {RejectionReason.SIZE: Message(UnitNoun.SINGULAR, " size")}
    for index, stratification in enumerate(test.confounders.stratifications):
        names[RejectionReason.STRATIFICATION + index] = stratification.name
    counts = Counter({name: int(np.count_nonzero(reasons == code)) for code, name in names.items()})
    phrases = [Message(name, f" ({count:,})") for name, count in counts.most_common() if count]
    if not phrases:
        return ""
    total = format_count(counts.total(), f"apparent {noun}")
    return Message(f"{total} could be explained by ", join_phrases(phrases, "or"), ".")


@dataclass(frozen=True, eq=False)
class EmptyResultExplainer:
    """Describes a `search` of `baskets` in which no rule was significant."""

    baskets: BasketData
    search: DiscoverySearch
    reasons: Int64Array
    """The `RejectionReason` of every rule that was tested."""

    def build_notes(self) -> list[str]:
        """Return the texts of up to three notes: the causes, the commonest pairs and the remedies."""
        level = format_percent(self.search.alpha)
        sentence_groups = (
            [f"No rule is significant at the {level} level.", *self._list_causes()],
            [self._describe_commonest_pairs()],
            [self._suggest_level(), self._suggest_basket_count()],
        )
        notes = (
            [part for sentence in sentences if sentence for part in (" ", sentence)]
            for sentences in sentence_groups
        )
        return [Message(*parts[1:]) for parts in notes if parts]

    def _list_causes(self) -> list[str]:
        basket_count, rule_query = len(self.baskets), self.search.rule_query
        causes: list[str] = []
        if basket_count < _MIN_BASKET_COUNT:
            causes.append(
                Message("The data is too small: only ", format_unit_count(basket_count), ".")
            )
        sizes = count_sized_items(self.baskets)
        if (single_count := int(np.count_nonzero(sizes < 2))) > basket_count / 2:
            share = format_percent(single_count / basket_count)
            causes.append(Message(f"{share} of the ", UnitNoun.PLURAL, " have only one item."))
        if self._has_rare_items:
            median = format_unit_count(self._median_item_count)
            causes.append(Message("The items are too rare: half are in at most ", median, "."))
        if text := describe_explained_patterns(self.search.stratified_test, self.reasons, "rule"):
            causes.append(text)
        if weak_count := int(np.count_nonzero(self.reasons == RejectionReason.SMALL_EFFECT)):
            causes.append(
                f"For {format_count(weak_count, 'rule')}, the odds ratio is not clearly above the "
                f"minimum of {self.search.stratified_test.null_odds_ratio:g}."
            )
        if not len(self.reasons):
            min_count = format_unit_count(self.search.query.min_count)
            causes.append(
                Message("No rule that the options allow occurs in ", min_count, " or more.")
            )
        elif not causes:
            causes.append("Chance could explain every rule that was tested.")
        thresholds = {"min_confidence": rule_query.min_confidence, "min_lift": rule_query.min_lift}
        if given := {name: float(value) for name, value in thresholds.items() if value}:
            causes.append(Message("Rules below ", Options(**given), " were not tested."))
        return causes

    @cached_property
    def _median_item_count(self) -> int:
        """The median count of the items that occur, or 0 if none does."""
        counts = self.baskets.item_counts[self.baskets.item_counts > 0]
        return int(np.quantile(counts, 0.5, method="inverted_cdf")) if len(counts) else 0

    @property
    def _has_rare_items(self) -> bool:
        """Whether the median item is rare, both in count and relative to the baskets."""
        return 0 < self._median_item_count < min(_MIN_MEDIAN_ITEM_COUNT, len(self.baskets) / 20)

    @cached_property
    def _commonest_pairs(self) -> ItemsetCounts | None:
        """The most frequent pairs that the search allows and that occur twice or more, if any."""
        if len(self.search.query.containing) > 2:
            return None
        query = replace(self.search.query, min_count=2, min_size=2, max_size=2)
        database = self.search.stratified_test.data
        try:
            pairs = mine_top_itemsets(database, query, _MINED_PAIR_COUNT, _MAX_TIED_PAIRS)
        except ResultLimitExceeded:
            return None
        items = pairs.lists.codes.reshape(-1, 2)
        is_antecedent, is_consequent = self.search.rule_query.mask_allowed_items(
            len(self.baskets.catalogue)
        )
        pairs = pairs.filter((is_antecedent[items] & is_consequent[items[:, ::-1]]).any(axis=1))
        return pairs[:_LISTED_PAIR_COUNT] if len(pairs) else None

    def _format_pair(self, pairs: ItemsetCounts, row: int) -> str:
        labels = self.baskets.catalogue.labels[pairs.lists.get_row(row)]
        return " + ".join(quote_names([label]) for label in labels)

    def _describe_commonest_pairs(self) -> str:
        if (pairs := self._commonest_pairs) is None:
            return ""
        phrases = [
            Message(self._format_pair(pairs, row), " (", format_unit_count(count), ")")
            for row, count in enumerate(pairs.counts.tolist())
        ]
        return Message("The commonest pairs, which are unproven: ", join_phrases(phrases), ".")

    def _suggest_level(self) -> str:
        """Recommend `level` for order lines whose items are rare, or whose baskets are few."""
        summary = self.baskets.summary
        is_sparse = self._has_rare_items or len(self.baskets) < _MIN_BASKET_COUNT
        if summary.layout != "long" or "level" in summary.roles or not is_sparse:
            return ""
        if (column := _find_category_column(self.baskets)) is not None:
            return Message(
                "Categories are commoner than items, so try ", Options(level=column), "."
            )
        return Message(
            "Categories are commoner than items, so try ",
            Options(level=...),
            " with a column of categories, from the lines or from ",
            Options(products=...),
            ".",
        )

    def _suggest_basket_count(self) -> str:
        """Estimate how many baskets would make one of the commonest pairs significant.

        It scales the Wald statistic of the log odds ratio, which grows as the root of the basket count.
        """
        if (pairs := self._commonest_pairs) is None:
            return Message("More ", UnitNoun.PLURAL, " are needed, or fewer constraints.")
        test, basket_count = self.search.stratified_test, len(self.baskets)
        items = pairs.lists.codes.reshape(-1, 2)
        tester, rules = RuleTester.from_rules(
            test, ItemLists.from_matrix(items[:, :1]), items[:, 1]
        )
        # With more data, more items become frequent, so every pair of items is counted as a test.
        test_count = int(np.count_nonzero(test.data.item_counts)) ** 2
        factor = compute_bonferroni_factor(test_count, np.ones(1, np.int64))[0]
        critical_z = -NormalDist().inv_cdf(max(self.search.alpha / factor, 1e-300))
        required_z = critical_z + NormalDist().inv_cdf(_POWER)
        first, second = test.data.item_counts[items].T

        def build_tables(joint: Int64Array | FloatArray) -> FloatArray:
            """Return the 2x2 table of each pair as a column, with 0.5 added to each cell."""
            cells = [joint, basket_count - first - second + joint, first - joint, second - joint]
            return np.asarray(np.array(cells, np.float64).clip(min=0) + 0.5)

        # The baseline is the higher of the counts expected from similar baskets and from all baskets.
        expected_counts = np.fmax(
            tester.compute_expected_counts(rules), first * second / basket_count
        )
        observed = build_tables(pairs.counts)
        log_odds_ratios = np.array([1, 1, -1, -1]) @ np.log(
            observed / build_tables(expected_counts)
        )
        effects = np.maximum(log_odds_ratios, math.log(_ASSUMED_ODDS_RATIO))
        z_scores = (effects - math.log(test.null_odds_ratio)) / np.sqrt((1 / observed).sum(axis=0))
        row = int(z_scores.argmax())
        multiple = (required_z / z_scores[row]) ** 2
        is_observed = log_odds_ratios[row] > math.log(_ASSUMED_ODDS_RATIO)
        if multiple <= 1 and not is_observed:
            return Message(
                "There are enough ",
                UnitNoun.PLURAL,
                " to find a strong link between items this common.",
            )
        if multiple <= 1 and basket_count >= _MIN_BASKET_COUNT:
            return ""  # a confounder or a threshold rejected the pair, and more data would not help
        required_count = int(float(f"{basket_count * max(multiple, 2):.2g}"))
        condition = (
            "if its rate holds"
            if is_observed
            else f"if its true odds ratio is {_ASSUMED_ODDS_RATIO:g}"
        )
        return Message(
            "About ",
            format_unit_count(required_count),
            f" could make {self._format_pair(pairs, row)} significant, {condition}.",
        )


def _find_category_column(baskets: BasketData) -> str | None:
    """Return the source's finest text column that has one value per item and at least halves them."""
    roles = baskets.summary.roles
    if categories := roles.get("category"):
        return categories if isinstance(categories, str) else categories[0]
    if baskets.summary.rows > _MAX_RELOADED_ROWS:
        return None
    try:
        lines = baskets.load_source_rows(np.arange(min(len(baskets), _SAMPLED_BASKET_COUNT)))
    except BasketryError:  # the source cannot be read again
        return None
    if not isinstance(item_column := roles.get("item"), str) or item_column not in lines:
        return None
    item_count = lines[item_column].n_unique()
    value_counts = {
        column.name: column.n_unique()
        for column in lines.select(pl.selectors.string(include_categorical=True))
        if 2 < column.n_unique() <= item_count / 2
        and column.cast(pl.String).cast(pl.Float64, strict=False).is_null().all()
        and lines.n_unique([item_column, column.name]) == item_count
    }
    return max(value_counts, key=value_counts.__getitem__, default=None)
