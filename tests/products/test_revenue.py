import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import basketry as bk
from basketry.errors import ErrorCode
from basketry.products.revenue import RevenueCalculator
from tests.shop import SyntheticShop

ORDER_LINES = st.lists(
    st.tuples(
        st.integers(0, 7),
        st.sampled_from("abcd"),
        st.integers(1, 3),
        st.none() | st.integers(0, 900),
    ),
    min_size=8,
    max_size=60,
)


def sum_amounts_by_order(frame, items, itemset):
    """Return the amount of `items`, which may be categories, in each order that contains `itemset`."""

    def is_among(names):
        return pl.col("item").is_in(names) | pl.col("aisle").is_in(names)

    contains_itemset = pl.all_horizontal(is_among([name]).any().over("order") for name in itemset)
    return (
        frame.filter(contains_itemset, is_among(items))
        .drop_nulls("total")
        .group_by("order")
        .agg(pl.sum("total"))["total"]
    )


@settings(max_examples=40)
@given(ORDER_LINES, st.booleans())
def test_revenue_matches_polars_computation(rows, has_categories):
    frame = pl.DataFrame(
        [(0, "a", 1, 5), *rows], ["order", "item", "quantity", "price"], orient="row"
    )
    frame = frame.with_columns(
        price=pl.col("price") / 4,
        aisle=pl.when(pl.col("item") < "c").then(pl.lit("X")).otherwise(pl.lit("Y")),
    ).with_columns(total=pl.col("price") * pl.col("quantity"))
    roles = {
        "quantity": "quantity",
        "price": "price",
        "category": "aisle" if has_categories else None,
    }
    baskets = bk.read_baskets(frame, basket="order", item="item", **roles)
    for row in bk.frequent_itemsets(baskets, min_count=1).to_polars().rows(named=True):
        assert row["revenue"] == pytest.approx(
            sum_amounts_by_order(frame, row["items"], row["items"]).sum()
        )
    for rule in bk.association_rules(baskets, min_count=2, min_confidence=0):
        items = rule["antecedent"] + rule["consequent"]
        assert rule["revenue"] == pytest.approx(sum_amounts_by_order(frame, items, items).sum())
        consequent_amounts = sum_amounts_by_order(frame, rule["consequent"], items)
        expected_extra = (
            rule["count"] * (1 - 1 / rule["lift"]) * consequent_amounts.median()
            if len(consequent_amounts) > 2
            else np.nan
        )
        assert rule["extra_revenue"] == pytest.approx(expected_extra, nan_ok=True)


def test_extra_revenue_is_robust_to_outlier_line():
    shop = SyntheticShop()
    shop.add_item("b", np.where(shop.add_item("a", 0.05), 0.5, 0.03))
    shop.add_item("d", np.where(shop.add_item("c", 0.1), 0.7, 0.03))
    order = np.flatnonzero(shop.item_masks["a"] & shop.item_masks["b"])[0]
    lines = shop.build_lines().with_columns(
        total=pl.when(order=order, item="b").then(168_000.0).otherwise(2.0)
    )
    baskets = bk.read_baskets(lines, basket="order", item="item", amount="total")
    for find_rules in (bk.discover_rules, bk.association_rules):
        for column, items in (("revenue", {"a", "b"}), ("extra_revenue", {"c", "d"})):
            (best,) = find_rules(
                baskets, sort_by=column, top=1, min_count=1, max_size=2, min_confidence=0
            )
            assert {*best["antecedent"], *best["consequent"]} == items
    (rule,) = bk.discover_rules(baskets, antecedent="a", consequent="b")
    assert rule["extra_revenue"] == pytest.approx(
        2 * rule["count"] * (1 - 1 / rule["adjusted_lift"])
    )


def test_revenue_columns_are_added_on_request(orders, tmp_path):
    rules, itemsets = bk.association_rules(orders), bk.frequent_itemsets(orders, min_count=20)
    assert "revenue" not in rules.to_polars()
    for result in (rules.sort("revenue"), itemsets.filter("revenue > 100").sort("revenue")):
        assert result.to_polars()["revenue"].is_sorted(descending=True)
        result.write(tmp_path / "result.parquet")
        assert bk.load(tmp_path / "result.parquet").to_polars().equals(result.to_polars())
    requested = bk.association_rules(orders, where="revenue > 100", measures="revenue")
    assert requested.to_polars().equals(rules.filter("revenue > 100").to_polars())


def test_revenue_without_amounts_raises():
    with pytest.raises(bk.OptionError) as error:
        bk.association_rules([["a", "b"]], sort_by="revenue")
    assert "price" in error.value.options
    with pytest.raises(bk.OptionError) as error:
        RevenueCalculator(bk.read_baskets([["a", "b"]])._data)
    assert error.value.code is ErrorCode.MISSING_ROLE
    assert error.value.options == ["price", "amount"]


def test_evaluate_keeps_original_values_in_first_columns(examples):
    year = bk.read_baskets(examples / "orders.csv")
    rules = bk.discover_rules(year.between(None, "2025-09-01"))
    without_apples = bk.read_baskets(
        examples / "orders.csv", only="time >= '2025-09-01' and product <> 'apples'"
    )
    first, later = rules.to_polars(), rules.evaluate(without_apples).to_polars()
    for name in ("count", "confidence", "lift", "adjusted_lift", "revenue"):
        assert later[f"first_{name}"].to_list() == first[name].to_list()
    unfiltered = rules.evaluate(year.between("2025-09-01", None)).to_polars()
    assert later["revenue"].to_list() == pytest.approx(unfiltered["revenue"].to_list())
    assert later["adjusted_lift"].min() > 1
