"""False positives, power and speed of `discover_followups` on the order lines of real shops.

`python -m benchmarks.followups RUN_COUNT` runs the suite with another number of runs.
"""

import statistics
import sys
import time
from datetime import timedelta
from itertools import islice

import numpy as np
import polars as pl

import basketry as bk
from benchmarks import nulls
from benchmarks.datasets import SHOP_PATHS, read_shop
from benchmarks.measuring import MarkdownTable

RUN_COUNT = 20
WINDOW = timedelta(days=60)
NULL_MODEL_NAMES = ("habits", "season, by month", "season, by week", "store")
PLANTED_CUSTOMERS, PLANTED_FRACTION = 200, 0.25
ANTECEDENT_POOL_SIZE = 40
TIMING_REPEATS = 3


def _read_product_types():
    """Return the grocer's baskets by product type."""
    products = SHOP_PATHS["Complete Journey"].with_name("complete_journey_products.parquet")
    return read_shop("Complete Journey", products=products, level="product_type")


def _iter_shop_lines():
    """Yield the name and the order lines of each shop, and of the grocer by product type."""
    for name in SHOP_PATHS:
        yield name, nulls.to_order_lines(read_shop(name))
    yield "Complete Journey, by product type", nulls.to_order_lines(_read_product_types())


def _plant_followup(lines, rng):
    """Add a consequent to one later basket of 25% of the roughly 200 customers of an antecedent.

    The antecedent is sampled from the 40 items whose number of customers is nearest 200, and the
    consequent from the other items that have at least 50 customers, and at most a tenth of all. The
    basket is sampled from those in the window after a purchase of the antecedent, on a day without it
    and before the customer has the consequent. If too few customers have one, all of those get it.
    Returns the new lines, the antecedent and the consequent.
    """
    known = lines.drop_nulls("customer").with_columns(day=pl.col("time").dt.date())
    counts = known.group_by("item").agg(count=pl.col("customer").n_unique().cast(int)).sort("item")
    nearest = counts.sort((pl.col("count") - PLANTED_CUSTOMERS).abs(), "item")
    antecedent, customer_count = nearest.row(rng.integers(ANTECEDENT_POOL_SIZE))
    is_uncommon = pl.col("count").is_between(50, known["customer"].n_unique() // 10)
    consequent = int(rng.choice(counts.filter(is_uncommon, pl.col("item") != antecedent)["item"]))
    purchases = known.filter(item=antecedent).select("customer", start="day")
    first_days = known.filter(item=consequent).group_by("customer").agg(end=pl.col("day").min())
    eligible = (
        known.unique("basket")
        .join(purchases, left_on=["customer", "day"], right_on=["customer", "start"], how="anti")
        .join(purchases, on="customer")
        .join(first_days, on="customer", how="left")
        .filter(
            (pl.col("day") - pl.col("start")).is_between(timedelta(days=1), WINDOW),
            (pl.col("day") < pl.col("end")).fill_null(True),
        )
        .unique("basket")
        .sort("basket")
    )
    eligible = eligible[rng.permutation(len(eligible))].unique("customer", keep="first")
    eligible = eligible.sort("customer")[rng.permutation(len(eligible))]
    added = eligible.head(round(PLANTED_FRACTION * customer_count))
    added = added.with_columns(item=pl.lit(consequent, pl.Int64)).select(lines.columns)
    return pl.concat([lines, added]), antecedent, consequent


def _discover_pairs(lines):
    """Return the set of (antecedent, consequent) follow-ups of `lines`."""
    followups = bk.discover_followups(nulls.read_order_lines(lines), WINDOW)
    return {(*row["antecedent"], *row["consequent"]) for row in followups}


def evaluate_false_positives(run_count):
    """Print how many runs report any follow-up under each null model."""
    table = MarkdownTable(
        f"Follow-ups: runs in {run_count} that report any", "Data", *NULL_MODEL_NAMES
    )
    for name, lines in _iter_shop_lines():
        chains = (nulls.iter_null_lines(lines, nulls.NULL_MODELS[key]) for key in NULL_MODEL_NAMES)
        counts = [
            sum(bool(_discover_pairs(null)) for null in islice(chain, run_count))
            for chain in chains
        ]
        table.print_row(name, *counts)


def evaluate_power(run_count):
    """Print how many planted follow-ups are found in a search of all pairs, and how many in reverse."""
    table = MarkdownTable(f"Follow-ups: {run_count} planted", "Data", "Found", "Found in reverse")
    for name, lines in _iter_shop_lines():
        found_count = reversed_count = 0
        for seed in range(run_count):
            planted, antecedent, consequent = _plant_followup(lines, np.random.default_rng(seed))
            pairs = _discover_pairs(planted)
            found_count += (antecedent, consequent) in pairs
            reversed_count += (consequent, antecedent) in pairs
        table.print_row(name, found_count, reversed_count)


def benchmark_speed():
    """Print the median times of follow-ups and of `discover_rules`, which run in turn."""
    baskets = _read_product_types()
    samples = {bk.discover_followups: [], bk.discover_rules: []}
    for _ in range(TIMING_REPEATS):
        for discover, durations in samples.items():
            wall_start, cpu_start = time.perf_counter(), time.process_time()
            discover(baskets)
            durations.append((time.perf_counter() - wall_start, time.process_time() - cpu_start))
    table = MarkdownTable(
        "Follow-ups: the grocer by product type", "Seconds", "Follow-ups", "Rules", "Ratio"
    )
    for index, clock in enumerate(("Wall", "CPU")):
        followups, rules = (
            statistics.median(each[index] for each in durations) for durations in samples.values()
        )
        table.print_row(clock, f"{followups:.2f}", f"{rules:.2f}", f"{followups / rules:.2f}")


def evaluate_followups(run_count=RUN_COUNT):
    """False positives, power and speed of follow-ups on the shops."""
    if not SHOP_PATHS:
        print("Set BASKETRY_DATA: this suite needs the shops' order lines.")
        return
    evaluate_false_positives(run_count)
    evaluate_power(run_count)
    benchmark_speed()


if __name__ == "__main__":
    evaluate_followups(*map(int, sys.argv[1:]))
