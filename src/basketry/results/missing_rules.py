"""Explain why a rule is not among the discoveries."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.core.summary import format_count, join_phrases
from basketry.discovery.rule_tests import RuleTester
from basketry.discovery.significant_rules import DiscoverySearch
from basketry.errors import Message, Options, quote_names
from basketry.output.formatting import format_percent
from basketry.rules.table import RuleTable
from basketry.statistics.cmh import MIN_RULE_ODDS_RATIO
from basketry.statistics.significance_results import WHOLE_PATTERN, RejectionReason


@dataclass(frozen=True, eq=False)
class MissingRuleExplainer:
    """Applies the constraints and the significance tests of `search` to one rule of item codes."""

    search: DiscoverySearch
    catalogue: Catalogue
    antecedent: tuple[int, ...]
    consequent: int

    def explain(self, discoveries: RuleTable) -> Message:
        """State the rule's counts, and the first reason that it is not in `discoveries`."""
        if (index := self._find_rule_index(discoveries)) is not None:
            reason = Message(f"The rule is not absent: it is number {index + 1:,}.")
        else:
            reason = next(self._iter_violated_constraints(), None) or self._describe_test_result()
        return Message(self._describe_counts(), " ", reason)

    @cached_property
    def _tester_and_rule(self) -> tuple[RuleTester, RuleTable]:
        antecedents = ItemLists.from_matrix(np.array([self.antecedent]))
        consequents = np.array([self.consequent])
        return RuleTester.from_rules(self.search.stratified_test, antecedents, consequents)

    @property
    def _rule(self) -> RuleTable:
        """The rule as a table of one row."""
        return self._tester_and_rule[1]

    @cached_property
    def _counts(self) -> tuple[int, ...]:
        """The counts of the whole rule, of its antecedent and of its consequent."""
        return tuple(int(column[0]) for column in self._rule.get_rule_counts()[:3])

    def _describe_counts(self) -> str:
        count, antecedent_count, consequent_count = self._counts
        return (
            f"Of {format_count(antecedent_count, 'basket')} with "
            f"{self._quote_items(*self.antecedent)}, {count:,} "
            f"({format_percent(count / max(antecedent_count, 1))}) also have "
            f"{self._quote_items(self.consequent)}, against "
            f"{format_percent(consequent_count / self._rule.n_baskets)} of all baskets."
        )

    def _find_rule_index(self, rules: RuleTable) -> int | None:
        """Return the index in `rules` of the rule to explain, or None if it is absent."""
        antecedent_ids = ItemLists.concatenate(
            [self._rule.get_antecedent_lists(), rules.get_antecedent_lists()]
        ).factorize_rows()
        has_same_antecedent = antecedent_ids[1:] == antecedent_ids[0]
        has_same_consequent = rules.get_consequent_lists().codes == self.consequent
        indices = np.flatnonzero(has_same_antecedent & has_same_consequent)
        return int(indices[0]) if len(indices) else None

    def _iter_violated_constraints(self) -> Iterator[Message]:
        """Yield a message for each constraint of the search that excludes the rule untested."""
        query, rule_query = self.search.query, self.search.rule_query
        count, antecedent_count, consequent_count = self._counts
        items = {*self.antecedent, self.consequent}
        basket_count = len(self.search.stratified_test.data.baskets)
        if any(item in items and category in items for item, category in query.category_pairs):
            yield Message("An item always goes with its own category, so that is never reported.")
        antecedent_mask, consequent_mask = rule_query.mask_allowed_items(len(self.catalogue))
        is_violated = {
            "antecedent": not antecedent_mask[list(self.antecedent)].all(),
            "consequent": not consequent_mask[self.consequent],
            "excluding": bool(items & set(query.excluding)),
            "containing": not items >= set(query.containing),
            "min_size": len(items) < query.min_size,
            "max_antecedent_size": len(self.antecedent) > rule_query.max_antecedent_size,
            "min_confidence": count < rule_query.min_confidence * antecedent_count,
            "min_lift": (
                count * basket_count < rule_query.min_lift * antecedent_count * consequent_count
            ),
        }
        for option in is_violated:
            if is_violated[option]:
                yield Message("It is excluded by ", Options(**{option: ...}), ".")
        if count < query.min_count:
            remedy = Message(" ", Options(min_count=count), " would test it.") if count > 1 else ""
            yield Message(
                f"The search covered only itemsets in {query.min_count:,} baskets or more.", remedy
            )
        if len(items) > query.max_size:
            yield Message(
                f"The search covered only itemsets of up to {format_count(query.max_size, 'item')}. ",
                Options(max_size=len(items)),
                " would test it.",
            )

    def _describe_test_result(self) -> Message:
        """Run the significance tests, and describe the one that rejects the rule, if any."""
        results = self.search.test_rules(*self._tester_and_rule)
        if results.is_significant[0]:
            return Message(
                "It is significant, but this result was filtered or limited to its first rules."
            )
        reason, tested_item = int(results.reasons[0]), int(results.failed_items[0])
        expected_count = f"{results.expected_counts[0]:,.1f}"
        other_items = []
        if tested_item != WHOLE_PATTERN:
            other_items = [item for item in self.antecedent if item != tested_item]
        if reason == RejectionReason.NO_GAIN:
            if not other_items:
                return Message("So the items are no commoner together than apart.")
            return Message(
                f"{self._quote_items(tested_item)} adds nothing: baskets with "
                f"{self._quote_items(*other_items)} alone would give {expected_count}."
            )
        scope = f" among those with {self._quote_items(*other_items)}" if other_items else ""
        return Message(
            f"{self._describe_rejection(reason)} Similar baskets{scope} would give {expected_count}. "
            f"Corrected for the whole search, the p-value is {results.p_values[0]:.2g}, which is above ",
            Options(alpha=self.search.alpha),
            ".",
        )

    def _describe_rejection(self, reason: int) -> str:
        """Describe `reason`: a `RejectionReason`, or `STRATIFICATION` plus a stratification's index."""
        if reason == RejectionReason.NOT_SIGNIFICANT:
            return "That could be chance."
        if reason == RejectionReason.SMALL_EFFECT:
            return (
                f"The odds ratio is not significantly above the minimum of {MIN_RULE_ODDS_RATIO}."
            )
        if reason == RejectionReason.SIZE:
            return "Basket size could explain that."
        confounders = self.search.stratified_test.confounders
        stratification = confounders.stratifications[reason - RejectionReason.STRATIFICATION]
        text = f"{stratification.name[0].upper()}{stratification.name[1:]} could explain that"
        if stratification.role != "customer" or confounders.customers is None:
            return f"{text}."
        return f"{text}: the {self._counts[0]:,} come from {self._describe_customers()}."

    def _describe_customers(self) -> str:
        """Count the customers behind the rule's baskets, as in "3 customers (12 from one)"."""
        stratified_test = self.search.stratified_test
        confounders = stratified_test.confounders
        assert confounders.customers is not None
        baskets = stratified_test.inverted_index.find_baskets(self._rule.merge_sides()).codes
        is_anonymous = confounders.is_anonymous[baskets]
        _, baskets_per_customer = np.unique(
            confounders.customers[baskets[~is_anonymous]], return_counts=True
        )
        phrases = []
        if customer_count := len(baskets_per_customer):
            phrases.append(format_count(customer_count, "customer"))
            if customer_count > 1 and baskets_per_customer.max() > 1:
                phrases[0] += f" ({baskets_per_customer.max():,} from one)"
        if is_anonymous.any():
            phrases.append(f"{format_count(int(is_anonymous.sum()), 'basket')} with no customer")
        return join_phrases(phrases)

    def _quote_items(self, *items: int) -> str:
        return join_phrases([quote_names([self.catalogue.labels[item]]) for item in items])
