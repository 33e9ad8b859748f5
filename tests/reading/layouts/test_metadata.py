"""Each basket keeps its customer, time, controls and amounts."""

import datetime as dt
import pickle
import re

import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests import exports
from tests.exports import generate_sales

ROLES = {
    "basket": "order",
    "item": "name",
    "customer": "customer",
    "time": "time",
    "control": "store",
}
SALES = generate_sales(120)


def collect_metadata_by_key(baskets):
    columns = baskets.customers, baskets.times, baskets.controls["store"], baskets, baskets.amounts
    return {
        key: (int(customer), time, store, dict(zip(items, amounts.round(2), strict=True)))
        for key, customer, time, store, items, amounts in zip(
            baskets.ids.cast(int), *columns, strict=True
        )
    }


@pytest.mark.parametrize(
    "amount_roles", [{"amount": "amount"}, {"price": "price", "quantity": "quantity"}, {}]
)
def test_metadata_matches_polars_after_slicing_and_pickling(
    amount_roles, tmp_path, monkeypatch, execution_mode
):
    monkeypatch.setattr("basketry.reading.delimited.blocks.BLOCK_BYTES", 2000)
    lines = pl.concat([SALES, SALES[:50]]).sample(fraction=1, shuffle=True, seed=0)
    lines.write_csv(tmp_path / "a.csv")
    expected = {
        order: (
            *part.select("customer", "time", "store").row(0),
            dict(part.group_by("name").agg(pl.col("amount").sum().round(2)).rows()),
        )
        for (order,), part in lines.group_by("order")
    }
    options = ROLES | amount_roles if amount_roles else {"basket": "order", "item": "name"}
    baskets = pickle.loads(pickle.dumps(bk.read_baskets(tmp_path / "a.csv", **options)))
    assert collect_metadata_by_key(baskets) == expected
    small = bk.read_baskets(tmp_path / "a.csv", max_basket_size=2, **options)
    for part in (baskets[::-3][5:], small):
        assert (
            collect_metadata_by_key(part)
            == {key: expected[key] for key in part.ids.cast(int)}
            != expected
        )


def test_between_includes_start_and_excludes_end():
    baskets, times = bk.read_baskets(SALES), SALES["time"].unique(maintain_order=True)
    assert baskets.between(times[10], times[20]).ids.to_list() == list(range(1011, 1021))
    assert (
        len(baskets.between(None, dt.date(2024, 1, 9))) + len(baskets.between("2024-01-09", None))
        == 120
    )
    with pytest.raises(bk.OptionError, match="1/2/2024") as error:
        baskets.between("1/2/2024", None)
    assert error.value.options == ["start"]
    with pytest.raises(bk.OptionError) as error:
        bk.read_baskets([["tea"]]).between(None, None)
    assert error.value.options == ["time"]


@pytest.mark.parametrize(
    "cell",
    [
        "1234.5",
        "$1,234.50",
        "1.234,50 €",
        "1 234,50 zł",
        "EUR 1234,5",
        "R$ 1.234,50",
        "1'234.50 CHF",
    ],
)
def test_each_money_format_gives_the_same_amount(cell):
    assert bk.read_baskets(
        {"o": [1], "i": ["tea"], "a": [cell]}, basket="o", item="i", amount="a"
    ).amounts.to_list() == [[1234.5]]


def test_ambiguous_price_raises_unless_decimal_is_given(write_file):
    path, options = (
        write_file("o,i,p\n1,teh,$15.000\n1,gula,$7.500\n"),
        {"basket": "o", "item": "i", "price": "p"},
    )
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(path, **options)
    assert (error.value.code, set(error.value.options)) == (
        ErrorCode.AMBIGUOUS_DECIMAL,
        {"decimal"},
    )
    assert bk.read_baskets(path, decimal=",", **options).amounts.to_list() == [[7500, 15_000]]


def test_texts_have_authors_times_and_attributes():
    posts = {
        "who": ["a", "b", "a"],
        "day": ["2024-01-01", "2024-01-02", "2024-01-03"],
        "mood": ["up", None, "down"],
        "text": ["flu", "shot", "flu!"],
    }
    baskets = bk.read_baskets(posts, text="text", customer="who", time="day", attributes="mood")
    assert (list(baskets), baskets.customers.to_list()) == (
        [["flu", "mood=up"], ["shot"]],
        ["a", "b"],
    )


def test_attributes_become_items_without_amounts():
    baskets = bk.read_baskets(
        SALES, attributes="store", amount="amount", basket="order", item="item"
    )
    first = SALES.filter(order=1001)
    assert next(iter(baskets)) == [*map(str, first["item"].sort()), f"store={first['store'][0]}"]
    assert baskets.amounts[0].to_list() == [*first.sort("item")["amount"], None]
    assert len(bk.frequent_itemsets(baskets, min_count=1, excluding="store", max_size=1)) == 24


def test_category_that_varies_within_an_item_raises_and_suggests_attributes(faults):
    options = {"basket": "visit", "item": "article"}
    with pytest.raises(bk.InputError, match='attributes="action"') as error:
        bk.read_baskets(faults / "item_and_action.csv", category="action", **options)
    assert error.value.code == ErrorCode.INVALID_VALUE
    baskets = bk.read_baskets(faults / "item_and_action.csv", attributes="action", **options)
    assert list(baskets)[2] == ["action=viewed", "cap", "hat"]


@pytest.mark.parametrize("key", ["item", "code"])
def test_product_table_supplies_labels_categories_variants_and_prices(key, tmp_path):
    table = (
        SALES.select(exports.item.alias(key), "name", "price", range=exports.category)
        .unique()
        .filter(pl.col(key) != 3)
    )
    table.select(table.columns if key == "code" else table.columns[::-1]).write_csv(
        path := tmp_path / "products.csv"
    )
    lines, content = SALES.select("order", "item", "quantity"), path.read_bytes()
    baskets = bk.read_baskets(
        lines, products=path, label="name", category="range", variants="range", price="price"
    )
    (warning,) = [text for text in baskets.summary.warnings if "products.csv" in text]
    assert re.findall(r"\d+", warning) == ["1", "3"]  # the count of unlisted items, and the item
    variants = dict(zip(baskets.items, baskets.variants, strict=True))
    assert [variants[name] for name in ("Green Tea", "Plain Tea", "Tea", "3")] == [
        "Tea",
        "Tea",
        None,
        None,
    ]
    assert baskets.amounts.list.sum().sum() == pytest.approx(
        SALES.filter(exports.item != 3)["amount"].sum()
    )
    with pytest.raises(bk.OutputError, match=r"products\.csv"):
        bk.frequent_itemsets(baskets).write(path)
    assert path.read_bytes() == content


def test_typed_time_is_the_first_non_null_among_kept_lines(execution_mode):
    days = [None, *(dt.datetime(2024, 1, day) for day in (2, 3, 4, 5)), None]
    lines = pl.DataFrame(
        {"o": [1, 1, None, 2, 2, 3], "i": "tea", "q": [1, 1, 1, -1, 1, 1], "t": days}
    )
    baskets = bk.read_baskets(lines, basket="o", item="i", quantity="q", time="t")
    assert baskets.times.to_list() == [days[1], days[4], None]
