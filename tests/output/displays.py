"""Results of every kind, and assertions that displayed text equals their values."""

import math
import re
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import basketry as bk
from basketry.rules.measures import OPTIONAL_MEASURES

NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?"
LABELS = {
    "gin": "有機栽培の宇治抹茶ティーバッグ二十個入り特大お徳用パック",
    "limes": "寿司",
    "hummus": "extra large family pack of slow roasted red pepper and smoked garlic hummus",
    "pitta": "Donaudampfschifffahrtsgesellschaftskapitänsfladenbrot",
    "cola": "[bold]cola <b> $x$ 🧺",
}
GROUP_SIZES = {"west": 300, "east": 500, "high revenue": 400}
TRANSFORMS = ("unchanged", "sort", "filter", "head", "load")


@cache
def read_orders():
    """Return the example orders with wide, long and markup-like labels, and revenues over 1e9."""
    lines = pl.read_csv(Path(__file__).parents[2] / "examples/orders.csv")
    return bk.read_baskets(
        lines.with_columns(pl.col("product").replace(LABELS), pl.col("price") * 12_345_678),
        basket="order",
        item="sku",
        label="product",
        quantity="quantity",
        price="price",
        customer="customer",
        time="time",
    )


@cache
def generate_groups():
    """Return baskets by group. The order of the differences is not that of the groups' names."""
    random = np.random.default_rng(0)
    rates = {
        LABELS["gin"]: (0.9, 0.1, 0.1),
        LABELS["hummus"]: (0.3, 0.3, 0.9),
        "tea": (0.2, 0.7, 0.2),
        "jam": (0.4, 0.02, 0.02),
        "oats": (0.05, 0.05, 0.3),
        "rice": (0.4, 0.7, 0.4),
    }
    return {
        group: [
            ["bag", *(item for item, rate in rates.items() if random.random() < rate[index])]
            for _ in range(size)
        ]
        for index, (group, size) in enumerate(GROUP_SIZES.items())
    }


RESULT_FACTORIES = {
    "itemsets": lambda orders: bk.frequent_itemsets(orders, min_count=15),
    "rules": lambda orders: bk.association_rules(
        orders, min_count=12, min_confidence=0.2, measures=list(OPTIONAL_MEASURES)
    ),
    "evaluation": lambda orders: bk.association_rules(orders[:1000], min_count=8).evaluate(
        orders[1000:]
    ),
    "discoveries": bk.discover_rules,
    "differences": lambda _: bk.compare_groups(generate_groups()),
    "companions": bk.companions,
    "companions_of_item": lambda orders: bk.companions(orders, of=LABELS["gin"]),
    "substitutes": bk.substitutes,
}


@cache
def build_result(kind):
    return RESULT_FACTORIES[kind](read_orders())


def transform_result(kind, transform, directory):
    result = build_result(kind)
    sort_key = "effect" if kind == "differences" else "count"
    match transform:
        case "sort":
            return result.sort(sort_key, descending=False)
        case "filter":
            return result.filter(pl.col(sort_key) <= result.to_polars()[sort_key].median())
        case "head":
            return result.head(2)
        case "load":
            result.write(directory / "result.parquet")
            return bk.load(directory / "result.parquet")
    return result


def remove_whitespace(text):
    return "".join(text.split())


def assert_number_equal(text, value):
    """Assert that `text` is an integer `value` exactly, or a float rounded to 2 or more digits."""
    if isinstance(value, int):
        assert text == f"{value:,}"
    elif value is None or math.isnan(value):
        assert text == ""
    elif math.isinf(value):
        assert remove_whitespace(text) in ("nolimit", "onlyhere")
    elif text == "<1e-300":
        assert value == 0
    else:
        number = Decimal(text.removesuffix("%").replace(",", "")).scaleb(-2 * text.endswith("%"))
        half_unit = 0.5 * 10 ** number.as_tuple().exponent
        tolerance = min(half_unit, max(0.05 * abs(value), 0.005)) * (1 + 1e-4)
        assert abs(float(number) - value) <= tolerance, (text, value)


def assert_numbers_equal(text, values):
    for number, value in zip(re.findall(NUMBER, text), values, strict=True):
        assert_number_equal(number, value)


def get_labels(row):
    names = ("group", "items", "antecedent", "consequent", "item", "companion", "substitute")
    cells = [row[name] for name in names if name in row]
    return [label for cell in cells for label in (cell if isinstance(cell, list) else [cell])]


def assert_sentence_describes_row(sentence, row, basket_count):
    """Assert that `sentence` has the labels of `row`, and that each of its numbers is the row's."""
    assert all(remove_whitespace(label) in remove_whitespace(sentence) for label in get_labels(row))
    sentence = re.sub(r"^The \d+ kinds", "", sentence)
    if "substitute" in row:
        values = [row["customers"], *filter(None, [row["count"]]), row["expected_count"]]
    elif "companion" in row:
        reverse_confidence = row["count"] / row["companion_count"]
        values = [row["confidence"], row["count"], row["baseline"], reverse_confidence]
    elif "expected_rate" in row:
        values = [row[f"rate_{row['group']}"], row[f"count_{row['group']}"], row["expected_rate"]]
    elif "items" in row:
        values = [row["count"], basket_count, row["support"]]
    else:
        values = [row["antecedent_count"], row["confidence"], row["count"]]
        values += [row["customers"]] if "customers" in row else []
        if "similar baskets" in sentence:
            values.append(row["confidence"] / row["adjusted_lift"])
        values.append(row["consequent_count"] / basket_count)
    values += [row["revenue"]] if "Revenue" in sentence else []
    values += [row["extra_revenue"]] if "of it extra" in sentence else []
    assert_numbers_equal(sentence, values)


def select_sentence_rows(result, kind):
    """Return the rows that get a sentence, in the documented order."""
    rows = result.to_polars().rows(named=True)
    if kind == "differences":
        return sorted(rows, key=lambda row: -GROUP_SIZES[row["group"]])
    if kind == "itemsets":
        return [row for row in rows if row["size"] > 1] or rows
    first_rows = {}
    for index, row in enumerate(rows):
        if "antecedent" not in row:
            first_rows[index] = row
        elif row["antecedent_count"]:
            first_rows.setdefault(row.get("family", frozenset(get_labels(row))), row)
    return list(first_rows.values())
