"""Find each item's companions: its best pairs, put through the same tests as discovered rules."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import rank_within_runs
from basketry.core.arrow import build_series
from basketry.core.basket_data import BasketData
from basketry.core.item_lists import ItemLists
from basketry.discovery.pair_screening import select_candidate_pairs
from basketry.discovery.rule_columns import add_descriptive_columns
from basketry.discovery.rule_tests import RuleTester
from basketry.products.classification import ItemClassification
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import BoolArray, IntArray
from basketry.statistics.stratified_test import StratifiedTest

DEFAULT_MIN_COUNT = 3
_MIN_TESTED_PAIRS = 30
"""Each item has this many of its best pairs tested, or twice `max_companions` if that is more."""
_MIN_LIFT_CHECKED_PAIRS = 20
"""The same for the pairs whose adjusted lift is computed, with `includes_nonsignificant`."""


class CompanionQuery(NamedTuple):
    """The parameters of `find_companions`."""

    items: IntArray
    """The items to find companions for, ascending."""
    is_partner: BoolArray
    """Whether each item of the catalogue may be a companion."""
    max_companions: int
    """The limit per item."""
    min_count: int
    alpha: float
    includes_nonsignificant: bool
    """Whether pairs that are not significant fill the rest of an item's list."""


def find_companions(
    baskets: BasketData, classification: ItemClassification, query: CompanionQuery
) -> tuple[RuleTable, StratifiedTest]:
    """Return rules from each item to its companions, and the test that was applied to them.

    The rules have the columns `rank`, `p_value` and `beyond_chance`. The Bonferroni correction is per
    item, so an item's list does not depend on the other items of `query`.
    """
    stratified_test = StratifiedTest.from_baskets(
        baskets, is_non_product=classification.is_non_product
    )
    is_frequent = stratified_test.data.item_counts >= query.min_count
    n_partners = max(int(np.count_nonzero(query.is_partner & is_frequent)), 1)
    # By the Chernoff bound, a half deviance of d has a p-value of about exp(-d). The threshold is
    # halved because the variance can be below that of a Poisson variable.
    min_half_deviance = max(math.log(n_partners / query.alpha) / 2 - 2, 0)
    pairs = select_candidate_pairs(
        stratified_test,
        query.items[is_frequent[query.items]],
        query.is_partner,
        min_count=query.min_count,
        min_half_deviance=0 if query.includes_nonsignificant else min_half_deviance,
        max_partners=max(_MIN_TESTED_PAIRS, 2 * query.max_companions),
    )
    tester, rules = RuleTester.from_rules(
        stratified_test, ItemLists.from_matrix(pairs.items[:, None]), pairs.partners
    )
    results = tester.test_by_size(rules, {1: n_partners}, query.alpha)
    tester.test_by_confounders(rules, results, n_long_rules=0, alpha=query.alpha)

    is_significant = results.is_significant
    is_filler = query.includes_nonsignificant & (rules.compute_column("lift") > 1)
    rows = np.flatnonzero(is_significant | is_filler)
    is_non_product = classification.is_non_product[pairs.partners[rows]]
    rows = rows[np.lexsort((is_non_product, ~is_significant[rows], pairs.items[rows]))]
    if query.includes_nonsignificant:
        # A confounder such as the season can account for all the lift of a non-significant pair.
        n_checked = max(2 * query.max_companions, _MIN_LIFT_CHECKED_PAIRS)
        rows = rows[rank_within_runs(pairs.items[rows]) < n_checked]
        nonsignificant = rows[~is_significant[rows]]
        is_confounded = tester.compute_adjusted_lifts(rules.take(nonsignificant)) <= 1
        rows = rows[~np.isin(rows, nonsignificant[is_confounded])]
    rows = rows[rank_within_runs(pairs.items[rows]) < query.max_companions]

    rules = add_descriptive_columns(
        rules.take(rows), tester, stratified_test, baskets, classification, query.alpha
    )
    columns = {
        "rank": rank_within_runs(pairs.items[rows]) + 1,
        "p_value": results.p_values[rows],
        "beyond_chance": is_significant[rows],
    }
    return replace(rules, extra_columns=rules.extra_columns | columns), stratified_test


def to_companion_frame(rules: RuleTable, group: str | None = None) -> pl.DataFrame:
    """Return the public columns of companion `rules`, with item codes instead of labels."""
    columns = {
        name: rules.compute_column(name)
        for name in ("count", "confidence", "lift", *rules.extra_columns)
    }
    columns |= {
        "item": rules.get_antecedent_lists().codes,
        "companion": rules.get_consequent_lists().codes,
        "item_count": rules.compute_column("antecedent_count"),
        "companion_count": rules.compute_column("consequent_count"),
        "baseline": columns["confidence"] / columns["adjusted_lift"],
    }
    frame = pl.DataFrame([build_series(name, values) for name, values in columns.items()])
    leading = ("rank", "companion", "count", "confidence", "lift", "adjusted_lift", "p_value")
    group_column = [] if group is None else [pl.lit(group).alias("group")]
    return frame.select("item", *group_column, *leading, pl.exclude("item", *leading))
