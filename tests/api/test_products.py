import re

import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from benchmarks import nulls
from tests.shop import SyntheticShop


@pytest.fixture(scope="module")
def order_baskets(examples):
    return bk.read_baskets(examples / "orders.csv")


def test_companions_of_one_item_have_exact_counts_and_significance(order_baskets):
    result = bk.companions(order_baskets, of="gin").to_polars()
    gin_baskets = [basket for basket in order_baskets if "gin" in basket]
    assert result["rank"].to_list() == list(range(1, len(result) + 1))
    assert result["count"].to_list() == [
        sum(item in basket for basket in gin_baskets) for item in result["companion"]
    ]
    assert result["confidence"].to_list() == (result["count"] / len(gin_baskets)).to_list()
    assert result.filter("beyond_chance")["companion"].to_list() == ["tonic water", "limes"]
    assert (result["p_value"] <= 0.05).equals(result["beyond_chance"])
    assert (result["confidence"] > result["baseline"]).all()
    assert bk.companions(order_baskets, of="P132").to_polars().equals(result)


def test_all_item_table_has_only_significant_companions(order_baskets):
    table = bk.companions(order_baskets, n=5, include_stopped=True).to_polars(codes=True)
    assert table.filter(item="gin").select("item_code", "companion", "companion_code").rows() == [
        ("P132", "tonic water", "P133"),
        ("P132", "limes", "P116"),
    ]
    assert not {"sardines", "sunscreen", "milk"} & set(table["item"])
    explicit = (
        bk.companions(order_baskets, of=order_baskets.items, n=5, include_stopped=True)
        .to_polars(codes=True)
        .filter("beyond_chance")
    )
    assert explicit.drop("trend").equals(table.drop("trend"))


def test_each_group_gets_its_own_list():
    shop = SyntheticShop()
    is_early = shop.sample_orders(0.5)
    coffee = shop.add_item("coffee", 0.3)
    shop.add_item("toast", np.where(coffee & is_early, 0.4, 0.05))
    shop.add_item("cake", np.where(coffee & ~is_early, 0.4, 0.05))
    result = bk.companions(shop.read(np.where(is_early, "am", "pm")), of="coffee")
    assert result.to_polars().filter("beyond_chance").select(
        "group", "rank", "companion", "item_count"
    ).rows() == [
        ("am", 1, "toast", np.count_nonzero(coffee & is_early)),
        ("pm", 1, "cake", np.count_nonzero(coffee & ~is_early)),
    ]
    assert re.search(r"coffee.*\bpm\b", repr(result))


def test_an_item_is_never_paired_with_a_category(examples):
    baskets = bk.read_baskets(examples / "orders.csv", category="category")
    categories = set(pl.read_csv(examples / "orders.csv")["category"])
    assert not categories & set(bk.companions(baskets, of="gin").to_polars()["companion"])
    assert set(bk.companions(baskets, of="deli").to_polars()["companion"]) <= categories


def test_misspelled_item_raises_and_unpaired_item_gets_a_note(order_baskets):
    with pytest.raises(bk.OptionError, match='"tonic water"'):
        bk.companions(order_baskets, of="tonic")
    notes = bk.companions(order_baskets, of="milk")._context.notes
    assert any(note.kind == "outcome" and '"milk"' in note.text for note in notes)


@pytest.mark.parametrize("rows", [[], [[]], [["a"]], [["a", "b"]] * 5])
def test_degenerate_input_gives_no_companions(rows):
    assert len(bk.companions(rows).to_polars()) == 0


def test_substitutes_share_customers_but_not_baskets(examples, order_baskets):
    (pair,) = bk.substitutes(order_baskets)
    assert {pair["item"], pair["substitute"]} == {"cola", "lemonade"}
    lines = pl.read_csv(examples / "orders.csv").filter(pl.col("quantity") > 0)
    visits = {
        name: pl.col("order").filter(product=name).n_unique() for name in ("cola", "lemonade")
    }
    buyers = (
        lines.group_by("customer")
        .agg(n=pl.n_unique("order"), **visits)
        .filter(pl.col("cola") * pl.col("lemonade") > 0)
    )
    assert (pair["customers"], pair["count"]) == (len(buyers), 0)
    assert pair["expected_count"] == pytest.approx(
        (buyers["cola"] * buyers["lemonade"] / buyers["n"]).sum()
    )
    for item in ("cola", "lemonade"):
        assert bk.substitutes(order_baskets, of=item).to_polars()["item"].to_list() == [item]
    shuffled = next(
        nulls.iter_null_lines(nulls.to_order_lines(order_baskets), nulls.NULL_MODELS["habits"])
    )
    assert len(bk.substitutes(nulls.read_order_lines(shuffled))) == 0


def test_item_always_bought_alone_has_no_substitutes():
    shop = SyntheticShop(n_customers=300)
    is_petrol = shop.sample_orders(0.2)
    shop.item_masks = {item: mask & ~is_petrol for item, mask in shop.item_masks.items()} | {
        "petrol": is_petrol
    }
    assert len(bk.substitutes(shop.read())) == 0


def test_substitutes_require_returning_customers():
    with pytest.raises(bk.OptionError, match="customer=") as error:
        bk.substitutes([["a", "b"]])
    assert error.value.code == ErrorCode.MISSING_ROLE
    one_time_customers = bk.read_baskets(
        {"o": [1, 2], "i": ["a", "b"], "c": [1, 2]}, basket="o", item="i", customer="c"
    )
    assert len(bk.substitutes(one_time_customers)) == 0


ANALYSES = {
    "itemsets": lambda order_baskets: bk.frequent_itemsets(order_baskets, min_count=30),
    "rules": bk.association_rules,
    "discoveries": bk.discover_rules,
    "differences": lambda order_baskets: bk.compare_groups(
        {"a": order_baskets.between(None, "2025-07-01"), "b": order_baskets.between("2025-07-01")}
    ),
    "companions": bk.companions,
    "substitutes": bk.substitutes,
}


@pytest.mark.parametrize("kind", ANALYSES)
def test_every_result_supports_filter_sort_head_write_and_load(order_baskets, kind, tmp_path):
    result = ANALYSES[kind](order_baskets)
    frame, frame_with_codes = result.to_polars(), result.to_polars(codes=True)
    column = "count" if "count" in frame else "count_a"
    assert len(frame)
    assert (
        result.sort(column)
        .to_polars()
        .equals(frame.sort(column, descending=True, maintain_order=True))
    )
    assert result.filter(f"{column} > 40").to_polars().equals(frame.filter(pl.col(column) > 40))
    assert result.head(1).to_polars().equals(frame.head(1))
    code_by_label = dict(zip(order_baskets.items, order_baskets._data.catalogue.keys, strict=True))
    for name in (
        name.removesuffix("_code") for name in frame_with_codes.columns if name not in frame
    ):
        flat = (
            series.explode() if series.dtype == pl.List else series
            for series in (frame_with_codes[name], frame_with_codes[f"{name}_code"])
        )
        assert all(code_by_label[label] == code for label, code in zip(*flat, strict=True))
    for suffix in ("csv", "json", "txt", "xlsx", "html", "parquet"):
        result.write(tmp_path / f"result.{suffix}", codes=True)
    assert pl.read_csv(tmp_path / "result.csv").columns == frame_with_codes.columns != frame.columns
    assert bk.load(tmp_path / "result.parquet").to_polars(codes=True).equals(frame_with_codes)
    assert repr(result.head(0)).startswith("0 ")


def test_sorted_itemsets_give_rules_and_filtered_itemsets_raise(order_baskets):
    itemsets = bk.frequent_itemsets(order_baskets, min_count=20)
    assert (
        bk.association_rules(itemsets.sort("size"))
        .to_polars()
        .equals(bk.association_rules(itemsets).to_polars())
    )
    with pytest.raises(bk.OptionError) as error:
        bk.association_rules(itemsets.filter("size > 1"))
    assert (error.value.code, error.value.options) == (ErrorCode.CONFLICTING_OPTIONS, ["where"])


def test_max_antecedent_size_equals_filtering_afterwards(orders):
    all_rules = bk.association_rules(orders, min_count=8, min_confidence=0.2).to_polars()
    short_rules = bk.association_rules(
        orders, min_count=8, min_confidence=0.2, max_antecedent_size=1
    ).to_polars()
    assert short_rules.equals(all_rules.filter(pl.col("antecedent").list.len() == 1))


def test_default_rule_threshold_excludes_low_counts(data):
    rules = bk.association_rules(data / "retail/bakery.csv")
    assert rules.to_polars()["count"].min() >= 25
    assert "discover" in " ".join(rules.notes)


@pytest.mark.parametrize(("months", "expected_pair_count"), [((1, 1), 1), ((1, 8), 0)])
def test_products_of_different_seasons_are_not_substitutes(months, expected_pair_count):
    rows = [
        (f"{customer} {month} {day}", item, customer, f"2024-{month:02}-{day + 1:02}")
        for customer in range(120)
        for index, (month, seasonal_item) in enumerate(zip(months, ("fan", "cooler"), strict=True))
        for day in range((index + customer) % 2, 6, 2)
        for item in (
            "bread",
            seasonal_item if customer < 30 else f"other {(customer * 7 + index) % 40}",
        )
    ]
    lines = pl.DataFrame(rows, ["basket", "item", "customer", "time"], orient="row")
    baskets = bk.read_baskets(lines, **{name: name for name in lines.columns})
    assert len(bk.substitutes(baskets, of="fan")) == expected_pair_count
