import re

import numpy as np
import polars as pl
import pytest

import basketry as bk
from tests.shop import SyntheticShop

FLAVOURS = ["lemon sorbet", "mango sorbet", "peach sorbet"]


@pytest.fixture(scope="module")
def lines():
    """Three flavours are associated with each other and with wafers, tea weakly with jam, and vases
    strongly with postage.
    """
    shop = SyntheticShop()
    is_sorbet_order = shop.sample_orders(0.1)
    for item in (*FLAVOURS, "wafers"):
        shop.add_item(item, np.where(is_sorbet_order, 0.6 if item in FLAVOURS else 0.4, 0.01))
    shop.add_item("jam", np.where(shop.add_item("tea", 0.05), 0.25, 0.03))
    shop.add_item("POSTAGE", np.where(shop.add_item("vase", 0.1), 0.9, 0.02))
    lines = shop.build_lines().with_columns(
        kind=pl.col("item").str.extract(r"^\w+ (sorbet)").fill_null(pl.col("item"))
    )
    return lines.with_columns(sku=pl.col("item").rank("dense"), aisle="all " + pl.col("kind"))


def get_family_leaders(rules):
    return rules.to_polars().filter(pl.col("family").is_first_distinct())


@pytest.mark.parametrize("options", [{}, {"variants": "kind"}])
def test_families_rank_cross_sells_then_ranges_then_charges(lines, options):
    rules = bk.discover_rules(
        bk.read_baskets(lines, basket="order", item="item", **options),
        max_size=2,
        include_non_products=True,
    )
    leaders = get_family_leaders(rules).with_columns(
        items=pl.concat_list("antecedent", "consequent")
    )
    assert leaders["relation"].to_list() == ["cross", "cross", "variant", "cross"]
    assert leaders["range"].to_list() == [None, None, "sorbet", None]
    assert [
        "wafers" in leaders["items"][0],
        "jam" in leaders["items"][1],
        "POSTAGE" in leaders["items"][3],
    ] == [True] * 3
    assert len(rules.filter("family = 1")) == len(rules.filter("range = 'sorbet'")) == 6
    assert re.search(r"\b3 \w+ of sorbet", repr(rules))


def test_lowest_category_defines_variants_without_names(lines):
    lines = lines.with_columns(department=pl.lit("food"))
    baskets = bk.read_baskets(lines, basket="order", item="sku", category=["department", "aisle"])
    skus = lines.filter(pl.col("item").is_in(FLAVOURS))["sku"].unique().cast(pl.String).to_list()
    rules = bk.discover_rules(baskets, max_size=2)
    range_rules = rules.filter(antecedent=skus, consequent=skus).to_polars()
    assert range_rules["range"].to_list() == ["all sorbet"] * 6
    assert rules.filter(containing="all wafers").to_polars()["family"].n_unique() == 1


def test_tables_and_numeric_items_have_no_relation_column(lines):
    sources = (
        bk.read_baskets(lines.select("item", "kind"), layout="table"),
        bk.read_baskets(lines, basket="order", item="sku"),
    )
    for baskets in sources:
        rules = bk.discover_rules(baskets, max_size=2)
        assert len(rules)
        assert "relation" not in rules.to_polars()


def test_sort_and_filter_apply_before_top(examples):
    rules = bk.discover_rules(examples / "orders.csv").to_polars().filter(relation="cross")
    best = bk.discover_rules(
        examples / "orders.csv", where="relation = 'cross'", sort_by="extra_revenue", top=3
    )
    assert (
        best.to_polars()["extra_revenue"].to_list()
        == rules["extra_revenue"].top_k(3).sort(descending=True).to_list()
    )


def discover_trend(shop):
    (rule,) = bk.discover_rules(shop.read(), antecedent="a", consequent="b")
    return rule["trend"]


@pytest.mark.parametrize(
    ("early_confidence", "late_confidence", "trend"),
    [(0.25, 0.5, "rising"), (0.5, 0.25, "fading"), (0.4, 0.4, None)],
)
def test_change_in_confidence_sets_trend(early_confidence, late_confidence, trend):
    shop = SyntheticShop()
    shop.add_item(
        "b",
        np.where(
            shop.add_item("a", 0.15),
            np.where(shop.days < 182, early_confidence, late_confidence),
            0.05,
        ),
    )
    assert discover_trend(shop) == trend


def test_launch_or_overall_growth_of_consequent_is_no_trend():
    launched, growing = SyntheticShop(), SyntheticShop(20_000, n_customers=9000)
    launched.add_item(
        "b", (launched.days > 150) * np.where(launched.add_item("a", 0.15), 0.5, 0.05)
    )
    growing.add_item(
        "b", np.where(growing.days < 182, 1, 2) * np.where(growing.add_item("a", 0.1), 0.25, 0.05)
    )
    assert discover_trend(launched) is discover_trend(growing) is None


def test_change_from_single_customer_is_no_trend():
    shop = SyntheticShop()
    shop.customers[3000::10] = 9999
    is_new_customer = shop.customers == 9999
    shop.add_item(
        "b",
        np.where(
            shop.add_item("a", np.where(is_new_customer, 1, 0.1)),
            np.where(is_new_customer, 1, 0.4),
            0.05,
        ),
    )
    assert discover_trend(shop) is None
