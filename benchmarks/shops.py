"""False positives, power and persistence of discoveries on the order lines of real shops."""

import random
from itertools import islice, product

import numpy as np
import polars as pl

import basketry as bk
from basketry.discovery.rule_tests import RuleTester
from basketry.statistics.stratified_test import StratifiedTest
from benchmarks import nulls
from benchmarks.datasets import SHOP_PATHS, read_shop
from benchmarks.measuring import MarkdownTable

RUN_COUNT = 20
PLANTED_BASKETS, PLANTED_CUSTOMERS, PLANTED_FRACTION = 200, 100, 0.4


def _split_customers(lines, seed):
    """Return baskets in two groups, to which customers are assigned at random."""
    buyer_codes = lines.select(nulls.build_buyer_key().rank("dense")).to_series().to_numpy()
    halves = np.random.default_rng(seed).integers(2, size=buyer_codes.max() + 1)
    return nulls.read_order_lines(lines.with_columns(half=halves[buyer_codes]), group="half")


def evaluate_false_positives():
    """Print how many runs report any finding under each null model."""
    table = MarkdownTable(
        f"Shops: runs in {RUN_COUNT} that report anything",
        "Data",
        *nulls.NULL_MODELS,
        "halves of the customers",
    )
    for name in SHOP_PATHS:
        lines = nulls.to_order_lines(read_shop(name))
        false_rules = [
            sum(
                len(bk.discover_rules(nulls.read_order_lines(null))) > 0
                for null in islice(nulls.iter_null_lines(lines, null_model), RUN_COUNT)
            )
            for null_model in nulls.NULL_MODELS.values()
        ]
        comparisons = (
            bk.compare_groups(_split_customers(lines, seed)) for seed in range(RUN_COUNT)
        )
        table.print_row(name, *false_rules, sum(len(comparison) > 0 for comparison in comparisons))


def _select_baskets_containing(lines, items):
    """Return one line of each basket that contains all of `items`."""
    matches = lines.filter(pl.col("item").is_in(list(items)))
    complete = matches.filter(pl.len().over("basket") == len(items))
    return complete.unique("basket", maintain_order=True)


def _add_planted_rules(lines, seed, antecedent_size):
    """Plant four rules, by adding the consequent to 40% of the baskets that contain the antecedent.

    Antecedents are sampled from the 40 rarest that are in at least 200 baskets of 100 known customers.
    Consequents are sampled from the items that are in at least 100 baskets, and at most a tenth of all.
    Returns the new lines and the (antecedent, consequent) pairs.
    """
    rng, baskets = random.Random(seed), nulls.read_order_lines(lines)
    counts = dict(bk.frequent_itemsets(baskets, min_count=100, max_size=antecedent_size))

    def count_customers(items):
        return _select_baskets_containing(lines, items)["customer"].drop_nulls().n_unique()

    candidates = (
        items
        for items in reversed(counts)
        if len(items) == antecedent_size
        and counts[items] >= PLANTED_BASKETS
        and count_customers(items) >= PLANTED_CUSTOMERS
    )
    antecedents = rng.sample(list(islice(candidates, 40)), 4)
    used_items = set().union(*antecedents)
    consequent_pool = [
        item for item in list_uncommon_items(counts, len(baskets)) if item not in used_items
    ]
    added_lines, planted_rules = [], []
    for antecedent, consequent in zip(antecedents, rng.sample(consequent_pool, 4), strict=True):
        matches = _select_baskets_containing(lines, antecedent)
        consequent_baskets = _select_baskets_containing(lines, [consequent])
        eligible = matches.join(consequent_baskets, on="basket", how="anti", maintain_order="left")
        added_count = min(int(PLANTED_FRACTION * len(matches)), len(eligible))
        selected = eligible[rng.sample(range(len(eligible)), added_count)]
        added_lines.append(selected.with_columns(item=pl.lit(consequent, pl.Int64)))
        planted_rules.append((sorted(antecedent), [consequent]))
    return pl.concat([lines, *added_lines]), planted_rules


def list_uncommon_items(itemset_counts, n_baskets):
    """Return the single items of `itemset_counts` whose support is at most a tenth."""
    return [
        min(items)
        for items, count in itemset_counts.items()
        if len(items) == 1 and count <= 0.1 * n_baskets
    ]


def evaluate_power():
    """Print how many planted rules discovery finds."""
    columns = ("One antecedent item", "Two items", "Two items, or either alone")
    table = MarkdownTable("Shops: planted rules that are found", "Data", *columns)
    for name in SHOP_PATHS:
        lines = nulls.to_order_lines(read_shop(name))
        exact_counts, partial_count = {1: 0, 2: 0}, 0
        for antecedent_size, seed in product((1, 2), range(RUN_COUNT // 2)):
            planted_lines, planted_rules = _add_planted_rules(lines, seed, antecedent_size)
            rules = bk.discover_rules(nulls.read_order_lines(planted_lines))
            for antecedent, consequent in planted_rules:
                subrules = rules.filter(antecedent=antecedent, consequent=consequent)
                exact_counts[antecedent_size] += len(subrules.filter(containing=antecedent))
                partial_count += antecedent_size == 2 and len(subrules) > 0
        counts = (*exact_counts.values(), partial_count)
        table.print_row(name, *(f"{count} of {2 * RUN_COUNT}" for count in counts))


def _describe_persistence(rules: bk.Rules, later_baskets: bk.Baskets) -> str:
    """Say how many `rules` have an adjusted lift above 1 later, among those whose items still sell."""
    table, data = rules._table, later_baskets._data
    tester, recounted_rules = RuleTester.from_rules(
        StratifiedTest.from_baskets(data),
        table.get_antecedent_lists(),
        table.get_consequent_lists().codes,
    )
    is_sold = table.merge_sides().sum_by_item(data.item_counts == 0) == 0
    lifts = tester.add_test_columns(recounted_rules).extra_columns["adjusted_lift"][is_sold]
    return f"{np.count_nonzero(lifts > 1):,} of {len(lifts):,} ({np.mean(lifts > 1):.0%})"


def evaluate_persistence():
    """Print how many rules of the first nine months still hold in the remaining baskets."""
    columns = ("The first 100 leaders", "All discoveries", "The 1,000 of highest lift")
    table = MarkdownTable(
        "Shops: rules of nine months that hold in the next three", "Data", *columns
    )
    for name in SHOP_PATHS:
        baskets = read_shop(name)
        split_time = baskets.times.dt.truncate("1mo").dt.offset_by("9mo").min()
        train, test = baskets.between(None, split_time), baskets.between(split_time, None)
        discoveries = bk.discover_rules(train)
        limits = {option: discoveries.settings[option] for option in ("min_count", "max_size")}
        highest_lift = bk.association_rules(
            train, min_confidence=0, max_consequent_size=1, top=1000, **limits
        )
        rule_sets = (discoveries.head(100), discoveries, highest_lift)
        table.print_row(name, *(_describe_persistence(rules, test) for rules in rule_sets))
