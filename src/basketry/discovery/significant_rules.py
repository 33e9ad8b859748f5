"""Generate, test and rank the rules of mined itemsets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.discovery.ranking import rank_rules
from basketry.discovery.rule_columns import add_descriptive_columns
from basketry.discovery.rule_tests import RuleTester
from basketry.discovery.search_limits import count_possible_rules
from basketry.mining.query import Query
from basketry.products.classification import ItemClassification
from basketry.rules.query import RuleQuery
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import Int64Array
from basketry.statistics.significance_results import SignificanceResults
from basketry.statistics.stratified_test import StratifiedTest


@dataclass(frozen=True, eq=False)
class DiscoverySearch:
    """The parameters of a completed search, with which any rule can later be tested in the same way."""

    stratified_test: StratifiedTest
    query: Query
    rule_query: RuleQuery
    n_tests: Mapping[int, float]
    """The number of possible rules, by antecedent size."""
    n_long_rules: int
    """The number of rules with several antecedent items that reached the second round."""
    alpha: float

    def test_rules(self, tester: RuleTester, rules: RuleTable) -> SignificanceResults:
        """Run both rounds on `rules`, with the Bonferroni correction of this search."""
        results = tester.test_by_size(rules, self.n_tests, self.alpha)
        tester.test_by_confounders(rules, results, self.n_long_rules, self.alpha)
        return results


class DiscoveredRules(NamedTuple):
    rules: RuleTable
    reasons: Int64Array
    """The `RejectionReason` of every rule that was tested."""
    search: DiscoverySearch


def discover_significant_rules(
    classification: ItemClassification,
    mined: ItemLists,
    query: Query,
    rule_query: RuleQuery,
    alpha: float,
) -> DiscoveredRules:
    """Return the significant rules of the `mined` itemsets, ranked and grouped into families."""
    baskets = classification.baskets
    stratified_test = StratifiedTest.from_baskets(
        baskets, is_non_product=classification.is_non_product
    )
    n_tests = count_possible_rules(stratified_test.data, query, rule_query)
    tester = RuleTester(stratified_test, mined, is_downward_closed=query.is_downward_closed)
    rules = tester.generate_rules(rule_query, query.min_size)
    results = tester.test_by_size(rules, n_tests, alpha)
    antecedent_sizes = rules.sides.lists.sizes[rules.antecedents[results.is_significant]]
    n_long_rules = int(np.count_nonzero(antecedent_sizes > 1))
    tester.test_by_confounders(rules, results, n_long_rules, alpha)

    rows = np.flatnonzero(results.is_significant)
    rules = add_descriptive_columns(
        rules.take(rows), tester, stratified_test, baskets, classification, alpha
    )
    rules = replace(rules, extra_columns={**rules.extra_columns, "p_value": results.p_values[rows]})
    return DiscoveredRules(
        rank_rules(rules, results.half_deviances[rows], classification),
        results.reasons,
        DiscoverySearch(stratified_test, query, rule_query, n_tests, n_long_rules, alpha),
    )
