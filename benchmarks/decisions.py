"""Accuracy of relations, substitutes and trends, and the cost of the commands on real shops."""

import os
import random
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

import basketry as bk
from basketry.products.relations import VariantDetector
from benchmarks import nulls
from benchmarks.datasets import (
    DATA_DIRECTORY,
    SCRATCH_DIRECTORY,
    SHOP_PATHS,
    get_cached_file,
    read_shop,
)
from benchmarks.measuring import MarkdownTable

RUN_COUNT = 20
TREND_BASKETS = 300
PRODUCTS_PATH = DATA_DIRECTORY and DATA_DIRECTORY / "retail/complete_journey_products.parquet"


def _evaluate_relations():
    """Print the precision and recall of name-based variant detection on model-labelled pairs."""
    labelled = pl.read_csv(Path(__file__).with_name("model_labelled_pairs.csv"), infer_schema=False)
    data = read_shop("Online Retail")._data
    codes = (data.catalogue.find_codes(labelled[column]) for column in ("first", "second"))
    is_predicted_variant = VariantDetector.from_baskets(data).is_variant_pair(*codes)
    is_labelled_variant = (labelled["relation"] == "variant").to_numpy()
    table = MarkdownTable(
        "Relations from names, on 200 model-labelled pairs", "Relation", "Precision", "Recall"
    )
    for name, predicted, expected in (
        ("variant", is_predicted_variant, is_labelled_variant),
        ("cross", ~is_predicted_variant, ~is_labelled_variant),
    ):
        true_positives = (predicted & expected).sum()
        table.print_row(
            name, f"{true_positives} of {predicted.sum()}", f"{true_positives} of {expected.sum()}"
        )


def _evaluate_category_agreement():
    """Print how many leading rules and substitutes of Complete Journey lie within one category."""
    categories = dict(
        pl.read_parquet(PRODUCTS_PATH)
        .select(pl.col("product_id").cast(pl.String), "product_category")
        .rows()
    )
    table = MarkdownTable(
        "Complete Journey against its product table", "Findings", "In one category"
    )
    for option in ("variants", "category"):
        baskets = read_shop(
            "Complete Journey", products=PRODUCTS_PATH, **{option: "product_category"}
        )
        same_category_count = 0
        for rule in bk.discover_rules(baskets, top=20):
            items = (*rule["antecedent"], *rule["consequent"])
            *antecedent, consequent = (categories.get(str(item), item) for item in items)
            same_category_count += consequent in antecedent
        table.print_row(f"The first 20, with `{option}=`", same_category_count)
    pairs = bk.substitutes(read_shop("Complete Journey")).head(100)
    same_category_count = sum(  # the defaults differ, so that two unlisted products do not match
        categories.get(str(pair["item"]), 0) == categories.get(str(pair["substitute"]))
        for pair in pairs
    )
    table.print_row(f"The first {len(pairs)} substitutes, without the table", same_category_count)


def _with_shuffled_times(lines, seed):
    """Return `lines` with the times permuted among the baskets, which removes every trend."""
    times = lines.unique("basket", maintain_order=True).select(
        "basket", pl.col("time").shuffle(seed)
    )
    return lines.drop("time").join(times, on="basket", maintain_order="left")


def _add_planted_trends(lines, seed):
    """Plant two rules whose confidence doubles at mid-year, each in `TREND_BASKETS` baskets or more.

    Their items are stationary: each has about the same support in both halves of the year, and sells
    in every month. The antecedent is in 1,000 to 2,500 baskets, and the consequent in 300 to 2,500.
    Returns the new lines and the (antecedent, consequent) pairs.
    """
    rng, times = random.Random(seed), pl.col("time")
    lines = lines.with_columns(is_late=times >= times.min() + (times.max() - times.min()) / 2)
    late_fraction = lines.unique("basket")["is_late"].mean()
    items = lines.group_by("item").agg(
        pl.len(), pl.mean("is_late"), months=times.dt.month().n_unique()
    )
    stationary = items.filter(
        (pl.col("is_late") - late_fraction).abs() < 0.05, pl.col("len") <= 2500, months=12
    ).sort("item")
    antecedents = rng.sample(stationary.filter(pl.col("len") >= 1000)["item"].to_list(), 2)
    candidates = stationary.filter(pl.col("len") >= 300, ~pl.col("item").is_in(antecedents))
    planted_rules = list(zip(antecedents, rng.sample(candidates["item"].to_list(), 2), strict=True))
    added_lines = []
    for antecedent, consequent in planted_rules:
        consequent_baskets = lines.filter(item=consequent)["basket"].implode()
        antecedent_lines = lines.filter(item=antecedent).with_columns(
            has_consequent=pl.col("basket").is_in(consequent_baskets)
        )
        early, late = (antecedent_lines.filter(is_late=is_late) for is_late in (False, True))
        early_confidence = max(
            TREND_BASKETS / (len(early) + 2 * len(late)),
            early["has_consequent"].mean(),
            late["has_consequent"].mean() / 2,
        )
        for half, confidence in ((early, early_confidence), (late, 2 * early_confidence)):
            eligible = half.filter(~pl.col("has_consequent")).drop("has_consequent")
            deficit = int(np.ceil(confidence * len(half) - half["has_consequent"].sum()))
            selected = eligible.sample(min(max(deficit, 0), len(eligible)), seed=seed)
            added_lines.append(selected.with_columns(item=pl.lit(consequent, pl.Int64)))
    return pl.concat([lines, *added_lines]).drop("is_late"), planted_rules


def _evaluate_substitutes_and_trends():
    """Print the false positives of substitutes and trends on null data, and the power for trends."""
    columns = (
        "Habits null: runs with a substitute",
        "Times shuffled: runs with a trend",
        "Planted trends found",
    )
    table = MarkdownTable(f"Substitutes and trends, {RUN_COUNT} runs each", "Data", *columns)
    for name in SHOP_PATHS:
        lines, detected_count = nulls.to_order_lines(read_shop(name)), 0
        habit_nulls = islice(nulls.iter_null_lines(lines, nulls.NULL_MODELS["habits"]), RUN_COUNT)
        false_pairs = sum(
            len(bk.substitutes(nulls.read_order_lines(null))) > 0 for null in habit_nulls
        )
        shuffled_baskets = (
            nulls.read_order_lines(_with_shuffled_times(lines, seed)) for seed in range(RUN_COUNT)
        )
        false_trends = sum(
            len(bk.discover_rules(baskets, where="trend is not null")) > 0
            for baskets in shuffled_baskets
        )
        for seed in range(RUN_COUNT // 2):
            planted_lines, planted = _add_planted_trends(lines, seed)
            rising = bk.discover_rules(
                nulls.read_order_lines(planted_lines), where="trend = 'rising'"
            )
            detected_count += sum(
                len(rising.filter(antecedent=antecedent, consequent=consequent))
                for antecedent, consequent in planted
            )
        table.print_row(name, false_pairs, false_trends, f"{detected_count} of {RUN_COUNT}")


def evaluate_product_analyses():
    """Cross-sells, substitutes and trends against labels, null data and planted effects."""
    if SHOP_PATHS:
        _evaluate_relations()
        _evaluate_category_agreement()
        _evaluate_substitutes_and_trends()


def _measure_command(*arguments, runs=3):
    """Return the seconds and the peak megabytes of the fastest of `runs` runs of a command."""
    output_path = SCRATCH_DIRECTORY / "out.csv"
    command = [sys.executable, "-m", "basketry", *map(str, arguments), "-o", output_path]
    measurements = []
    for _ in range(runs):
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        assert status == 0
        measurements.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(measurements)


def _write_tenfold_journey(path):
    """Write Complete Journey ten times over, each copy with its own baskets and households."""
    lines = pl.scan_parquet(SHOP_PATHS["Complete Journey"])
    pl.concat(
        lines.with_columns(pl.col("basket_id", "household_id") * 10 + copy) for copy in range(10)
    ).sink_parquet(path)


def benchmark_shop_commands():
    """Discovery, companions and substitutes as whole processes, on real shops and at ten times the size."""
    if not SHOP_PATHS:
        return
    journey, tenfold = (
        SHOP_PATHS["Complete Journey"],
        get_cached_file("journey-tenfold.parquet", _write_tenfold_journey),
    )
    sources = {name: [path] for name, path in SHOP_PATHS.items()}
    for option in ("variants", "category"):
        sources[f"Complete Journey, `--{option}`"] = [
            journey,
            "--products",
            PRODUCTS_PATH,
            f"--{option}",
            "product_category",
        ]
    commands = ("discover", "companions", "substitutes")
    table = MarkdownTable(
        "Whole processes, with a warm cache", "Data", *(f"`{command}`" for command in commands)
    )
    for name, source in (sources | {"Complete Journey ten times over": [tenfold]}).items():
        measurements = (
            _measure_command(command, *source, runs=1 if tenfold in source else 3)
            for command in commands
        )
        table.print_row(
            name, *(f"{seconds:.1f} s, {megabytes:,.0f} MB" for seconds, megabytes in measurements)
        )
