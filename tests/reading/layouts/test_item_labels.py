import polars as pl
import pytest

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines, list_baskets, sort_baskets

LINES = (
    generate_lines()
    .drop("date")
    .with_columns(
        sku=pl.format("84{}C", pl.col("product").rank("dense")),
        style=pl.col("product").str.extract(r"(\w+) "),
        kind=pl.col("product").str.extract(r" (\w+)"),
    )
)
CODES = LINES.drop("product", "style", "kind")
PRODUCTS = LINES.select("sku", "style", "kind", product_name="product").unique().sort("sku")
NAMED = {"basket": "order_id", "item": "sku"}


@pytest.mark.parametrize(
    ("options", "label", "expected"),
    [
        ({"label": "name"}, "Lunch bag", ["Lunch bag"]),
        ({"label": "name"}, "Lunch box", ["Lunch bag", "Lunch box"]),
        ({}, "Lunch bag", ["84997C", "84997c"]),
        (
            {"label": "name", "merge_labels": False},
            "Lunch bag",
            ["Lunch bag (84997C)", "Lunch bag (84997c)"],
        ),
    ],
)
def test_codes_that_differ_in_case_merge_only_under_one_label(options, label, expected, write_file):
    rows = f"order_id,sku,name\n1,84997C,Lunch bag\n1,84997c,{label}\n2,84997C,Lunch bag\n"
    baskets = bk.read_baskets(write_file(rows), **NAMED, **options)
    assert sort_baskets(baskets)[-1] == expected
    assert baskets.summary.merged.get("codes that differ only in case", 0) == 2 - len(expected)


def test_merged_codes_keep_their_revenue(write_file):
    sku = pl.col("sku")
    lowercase = pl.when(pl.col("order_id") % 4 == 0).then(sku.str.to_lowercase()).otherwise(sku)
    lines = LINES.with_columns(sku=lowercase).drop("style", "kind")
    assert_purchases(bk.read_baskets(write_file(lines.write_csv())), LINES)


@pytest.mark.parametrize("is_file", [False, True])
@pytest.mark.parametrize("has_products", [False, True])
@pytest.mark.parametrize(
    ("options", "expected_item"),
    [({"level": "kind"}, "kind"), ({"label": ["style", "kind"]}, "product")],
    ids=["level", "label"],
)
def test_level_and_label_come_from_the_lines_or_from_products(
    options, expected_item, has_products, is_file, write_file
):
    lines, products = (CODES, PRODUCTS) if has_products else (LINES, None)
    if is_file:
        lines = write_file(lines.write_csv())
        products = write_file(products.write_csv(), "products.csv") if has_products else None
    baskets = bk.read_baskets(lines, products=products, **options)
    assert_purchases(baskets, LINES, item=expected_item)


def test_lines_with_a_blank_level_are_counted():
    baskets = bk.read_baskets(CODES, products=PRODUCTS.filter(kind="Tea"), level="kind")
    assert_purchases(baskets, LINES.filter(kind="Tea"), item="kind")
    assert baskets.summary.dropped == {"lines with no level": (LINES["kind"] != "Tea").sum()}


def test_label_skips_a_blank_part_and_adds_the_code_to_a_duplicate():
    lines = {"order_id": [1] * 4, "sku": [1, 2, 3, 4], "name": ["Milk", "Milk", "Jam", "Jam"]}
    baskets = bk.read_baskets(
        lines | {"size": ["1 l", None, "S", "S"]}, label=["name", "size"], **NAMED
    )
    assert baskets.items == ["Jam S (3)", "Jam S (4)", "Milk", "Milk 1 l"]


@pytest.mark.parametrize("options", [{}, NAMED], ids=["inferred", "named"])
@pytest.mark.parametrize("column", ["product_name", "Name", "Description", "Product"])
def test_name_column_of_products_is_the_label(column, options):
    products = PRODUCTS.rename({"product_name": column, "kind": "category_name"})
    assert_purchases(bk.read_baskets(CODES, products=products, **options), LINES)


def test_label_false_ignores_the_name_column_of_products():
    baskets = bk.read_baskets(CODES, products=PRODUCTS, label=False)
    assert sort_baskets(baskets) == list_baskets(LINES, item="sku")
