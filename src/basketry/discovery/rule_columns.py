"""The descriptive columns of tested rules: customers, relation, revenue, trend and adjusted lift."""

from dataclasses import replace

from basketry.core.basket_data import BasketData
from basketry.discovery.phrases import classify_text_rules
from basketry.discovery.rule_tests import RuleTester
from basketry.discovery.trends import TrendTester
from basketry.products.classification import ItemClassification
from basketry.products.revenue import REVENUE_COLUMNS, RevenueCalculator
from basketry.rules.table import RuleTable
from basketry.statistics.stratified_test import StratifiedTest

_COLUMN_ORDER = (
    "customers",
    "anonymous_count",
    "relation",
    *REVENUE_COLUMNS,
    "trend",
    "may_be_seasonal",
    "adjusted_lift",
)


def add_descriptive_columns(
    rules: RuleTable,
    tester: RuleTester,
    stratified_test: StratifiedTest,
    baskets: BasketData,
    classification: ItemClassification,
    alpha: float,
) -> RuleTable:
    """Return `rules` with each column of `_COLUMN_ORDER` for which `baskets` have the data.

    `alpha` is the significance level of `trend`.
    """
    rules = tester.add_test_columns(rules)
    columns = dict(rules.extra_columns)
    if baskets.word_order is not None:
        columns["relation"] = classify_text_rules(rules, baskets)
    elif classification.variant_detector is not None:
        columns["relation"] = classification.variant_detector.classify_rules(rules)
    calculator = RevenueCalculator.from_baskets(baskets, stratified_test.inverted_index)
    if calculator is not None:
        columns |= calculator.compute_rule_revenue(rules)
    if (times := baskets.times) is not None:
        seconds = times.dt.epoch("s").cast(float).to_numpy()
        columns |= TrendTester(stratified_test, seconds).compute_columns(rules, alpha)
    return replace(
        rules, extra_columns={name: columns[name] for name in _COLUMN_ORDER if name in columns}
    )
