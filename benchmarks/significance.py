"""The false positive rate of discovery on randomized data, and its power on planted rules."""

import random
from functools import partial

import numpy as np
import polars as pl

import basketry as bk
from benchmarks import confounded, nulls, shops, synthetic
from benchmarks.datasets import DATA_DIRECTORY, SHOP_PATHS, is_available, load_dataset, read_shop
from benchmarks.measuring import MarkdownTable

RUN_COUNT = 20
PLANTED_BASKETS, PLANTED_FRACTION = 200, 0.4


def _iter_datasets():
    """Yield the name and the baskets, as lists, of each available data set."""
    for name in filter(is_available, ("Groceries", "Online Retail")):
        yield name, list(load_dataset(name).read_baskets())
    yield (
        "Quest, synthetic",
        synthetic.to_item_lists(
            synthetic.generate_quest_lines(10_000, 300, 6, n_patterns=200)
        ).to_list(),
    )


def _generate_null_table(seed):
    """Return the baskets of a categorical table whose columns are shuffled independently."""
    if DATA_DIRECTORY:
        table = pl.read_csv(DATA_DIRECTORY / "tables/mushrooms.csv")
    else:
        table = pl.DataFrame(np.random.default_rng(0).integers(4, size=(8000, 20)))
    columns = [column.shuffle(1000 * seed + index) for index, column in enumerate(table)]
    return bk.read_baskets(pl.DataFrame(columns), layout="table")


def _split_in_half(rows, seed):
    shuffled = random.Random(seed).sample(rows, len(rows))
    return {"first": shuffled[::2], "second": shuffled[1::2]}


def _add_planted_rules(rows, seed, antecedent_size, is_forced):
    """Plant four rules, by adding the consequent to 40% of the antecedent's roughly 200 baskets.

    Each antecedent is an itemset of the data. If `is_forced`, it is created instead, by adding
    uncommon items to random baskets, so that they mostly occur together.
    Returns the new rows and the (antecedent, consequent) pairs.
    """
    rng, rows = random.Random(seed), [set(row) for row in rows]
    counts = dict(bk.frequent_itemsets(rows, min_count=100, max_size=antecedent_size))
    pool = shops.list_uncommon_items(counts, len(rows))
    if is_forced:
        items = rng.sample(pool, 4 * antecedent_size)
        antecedents = [set(items[index::4]) for index in range(4)]
    else:
        candidates = [items for items in counts if len(items) == antecedent_size]
        candidates.sort(key=lambda items: abs(counts[items] - PLANTED_BASKETS))
        antecedents = rng.sample(candidates[:12], 4)
    used_items = set().union(*antecedents)
    consequents = rng.sample([item for item in pool if item not in used_items], 4)
    planted_rules = []
    for antecedent, consequent in zip(antecedents, consequents, strict=True):
        if is_forced:
            deficit = max(PLANTED_BASKETS - sum(row >= antecedent for row in rows), 0)
            for row in rng.sample([row for row in rows if row.isdisjoint(antecedent)], deficit):
                row |= antecedent
        matches = [row for row in rows if row >= antecedent]
        eligible = [row for row in matches if consequent not in row]
        for row in rng.sample(eligible, min(int(PLANTED_FRACTION * len(matches)), len(eligible))):
            row.add(consequent)
        planted_rules.append((tuple(sorted(antecedent)), (consequent,)))
    return rows, planted_rules


def _count_discovered(rows, planted_rules):
    rules = {
        (tuple(sorted(rule["antecedent"])), tuple(rule["consequent"]))
        for rule in bk.discover_rules(rows)
    }
    return sum(rule in rules for rule in planted_rules)


def evaluate_confounded_nulls():
    """Print how many runs report a finding that only a confounder causes."""
    table = MarkdownTable(
        f"Confounders: runs in {RUN_COUNT} that report anything", "Null", "Analysis", "Runs"
    )
    cases = [
        (name, "rules", read, bk.discover_rules) for name, read in confounded.RULE_NULLS.items()
    ]
    cases += [
        (name, "substitutes", read, bk.substitutes)
        for name, read in confounded.SUBSTITUTE_NULLS.items()
    ]
    cases.append(("A growing store", "trends", confounded.read_store_mix, _list_trends))
    for name in SHOP_PATHS:
        read = partial(confounded.read_random_weeks, nulls.to_order_lines(read_shop(name)))
        cases.append(
            (f"{name}, 18 random weeks against the rest", "differences", read, bk.compare_groups)
        )
    for name, analysis, read, analyze in cases:
        table.print_row(
            name, analysis, sum(len(analyze(read(seed))) > 0 for seed in range(RUN_COUNT))
        )


def _list_trends(baskets):
    return bk.discover_rules(baskets).to_polars()["trend"].drop_nulls()


def evaluate_error_rates():
    """False positives in randomized data, and the fraction of planted rules that are found."""
    columns = (
        "Randomised: runs with a rule",
        "Halves: runs with a difference",
        "Planted, one item",
        "Planted, two items",
        "Two items, forced",
    )
    table = MarkdownTable(f"Discovery, {RUN_COUNT} runs each", "Data", *columns)
    for name, rows in _iter_datasets():
        randomized = [synthetic.shuffle_by_curveball(rows, seed=0, rounds=60)]
        while len(randomized) < RUN_COUNT:
            randomized.append(
                synthetic.shuffle_by_curveball(randomized[-1], seed=len(randomized), rounds=10)
            )
        false_rules = sum(len(bk.discover_rules(null)) > 0 for null in randomized)
        false_differences = sum(
            len(bk.compare_groups(_split_in_half(rows, seed))) > 0 for seed in range(RUN_COUNT)
        )
        # Half of the rules are planted in the real data, where true rules compete with them.
        backgrounds = [*randomized[: RUN_COUNT // 4], *[rows] * (RUN_COUNT // 4)]
        power_cells = []
        for antecedent_size, is_forced in ((1, False), (2, False), (2, True)):
            discovered_count = sum(
                _count_discovered(*_add_planted_rules(background, seed, antecedent_size, is_forced))
                for seed, background in enumerate(backgrounds)
            )
            power_cells.append(f"{discovered_count} of {4 * len(backgrounds)}")
        table.print_row(name, false_rules, false_differences, *power_cells)
    null_tables = [_generate_null_table(seed) for seed in range(RUN_COUNT)]
    false_rules = sum(len(bk.discover_rules(null)) > 0 for null in null_tables)
    false_differences = sum(
        len(bk.compare_groups(_split_in_half(list(null), 0))) > 0 for null in null_tables
    )
    table.print_row("A table, columns shuffled", false_rules, false_differences, *[""] * 3)
    evaluate_confounded_nulls()
    shops.evaluate_false_positives()
    shops.evaluate_power()
    shops.evaluate_persistence()
