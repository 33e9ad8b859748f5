import datetime as dt

import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.reading.selection.operands import ValueType
from tests import exports
from tests.exports import generate_sales

SALES = generate_sales(90)


@pytest.mark.parametrize(
    ("only", "equivalent"),
    [
        ("store = 'North' and QUANTITY > 1", (exports.store == "North") & (exports.quantity > 1)),
        ("item = '7' or price >= 12.5", (exports.item == 7) | (exports.price >= 12.5)),
        ("time >= '2024-01-10'", exports.time >= pl.datetime(2024, 1, 10)),
        (
            "name not like '%Tea' and \"order\" like '10%'",
            ~exports.name.str.ends_with("Tea") & (exports.order < 1100),
        ),
        (
            "time between '2024-01-05' and '2024-01-09'",
            exports.time.dt.day().is_between(5, 9) & (exports.time.dt.month() == 1),
        ),
        ("time < '2024-01-09 12:00'", exports.time < pl.datetime(2024, 1, 9, 12)),
        ("extract(hour from time) >= 12", exports.time.dt.hour() >= 12),
        (exports.price < 9, exports.price < 9),
        (exports.time < pl.datetime(2024, 1, 10), exports.time < pl.datetime(2024, 1, 10)),
    ],
)
def test_only_keeps_rows_that_satisfy_the_condition(only, equivalent, tmp_path, execution_mode):
    text = SALES.with_columns(
        exports.time.dt.strftime("%d/%m/%Y %R"),
        exports.format_money(exports.price, translation=exports.DECIMAL_COMMA),
    )
    text.write_csv(tmp_path / "a.csv", separator=";")
    baskets, kept = (
        bk.read_baskets(tmp_path / "a.csv", basket="order", item="name", only=only),
        SALES.filter(equivalent),
    )
    assert list(baskets) == list(bk.read_baskets(kept, basket="order", item="name"))
    if "'7'" not in str(only) and "like" not in str(only):
        assert list(bk.read_baskets(SALES, basket="order", item="name", only=only)) == list(baskets)
    assert baskets.summary.dropped == {
        "rows that do not meet the condition": len(SALES) - len(kept)
    }


@pytest.mark.parametrize(
    ("only", "expected_values"),
    [
        ("store in ()", []),
        ("price >", ["price >"]),
        ("price > avg(price)", []),
        ("price", ['"price"', ValueType.BOOLEAN]),
        ("time >= 2024-07-01", ["'2024-07-01'"]),
        ("time >= 2024", ['"time"', ValueType.NUMBER]),
        ("time >= 'soon'", ["'soon'", ValueType.TIME]),
        ("price >= 'cheap'", ["'cheap'", ValueType.NUMBER]),
        ("store > 9.5", ['"store"', ValueType.NUMBER]),
        ("store = 5", ['"store"', ValueType.NUMBER]),
        ("store >= '2024-07-01'", ['"store"', ValueType.TIME]),
        ("lower(store) > 9.5", []),
        ("store > price", ['"store"', ValueType.LABEL, '"price"', ValueType.NUMBER]),
    ],
)
def test_invalid_condition_raises_and_names_the_offending_values(only, expected_values):
    with pytest.raises(bk.OptionError) as error:
        bk.read_baskets(SALES, only=only)
    assert (error.value.code, error.value.options) == (ErrorCode.INVALID_CONDITION, ["only"])
    assert [value for value in expected_values if value not in str(error.value)] == []


def test_condition_on_unknown_column_raises():
    with pytest.raises(bk.InputError, match='"shop"'):
        bk.read_baskets(SALES, only="shop = 1")


def test_roles_are_inferred_before_filtering():
    baskets = bk.read_baskets(SALES, only="name = 'Green Tea'")
    assert list(baskets) == [["Green Tea"]] * (SALES["name"] == "Green Tea").sum()


def build_typed_lines():
    """Return order lines with typed columns, and the same lines as an export formats them."""
    rng = np.random.default_rng(0)
    typed = pl.DataFrame(
        {
            "order": np.arange(300),
            "item": "tea",
            "time": pl.Series(rng.integers(0, 366 * 24, 300) * 3600 * 10**6).cast(pl.Duration())
            + dt.datetime(2024, 1, 1),
            "price": rng.integers(1, 30, 300) / 2,
            "status": rng.choice(["", "", "cancelled", "paid"], 300),
            "store": rng.choice(["north", "south"], 300),
            "code": rng.choice(["007", "7", "8"], 300),
            "customer": rng.integers(0, 4, 300),
            "flag": rng.random(300) < 0.5,
        }
    )
    time, store, is_odd = pl.col("time"), pl.col("store"), pl.col("order") % 2 == 1
    return typed, typed.with_columns(
        time=time.dt.strftime("%F %R"),
        dmy=time.dt.strftime("%d/%m/%Y %R"),
        serial=time.dt.epoch("s") / 86_400 + 25_569,
        clock=time.dt.strftime("%-I:%M %p"),
        eur=exports.format_money(pl.col("price"), "{:.2f} EUR", exports.DECIMAL_COMMA),
        store=pl.when(is_odd).then(store.str.to_titlecase() + " ").otherwise(store),
        customer=pl.when(pl.col("customer") > 0).then(pl.col("customer") * 1.0),
        flag=pl.col("flag").cast(pl.String).str.to_uppercase(),
    )


TYPED, EXPORTED = build_typed_lines()
FROM_JULY = pl.col("time") >= dt.datetime(2024, 7, 1)


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ("time >= '2024-07-01'", FROM_JULY),
        ("time >= '2024/07/01'", FROM_JULY),
        ("time >= DATE '2024-07-01'", FROM_JULY),
        ("'1 July 2024' <= time", FROM_JULY),
        ("time > '2024-06-30'", FROM_JULY),
        ("dmy >= '01/07/2024'", FROM_JULY),
        ("dmy >= '2024-07-01'", FROM_JULY),
        ("serial >= '2024-07-01'", FROM_JULY),
        ("dmy = time", pl.lit(True)),
        ("time >= '2024-07-01T12:00'", pl.col("time") >= dt.datetime(2024, 7, 1, 12)),
        ("year(dmy) = 2024 and month(dmy) >= 7", FROM_JULY),
        ("time like '2024-07%'", pl.col("time").dt.month() == 7),
        ("clock >= '9:30'", pl.col("time").dt.hour() > 9),
        ("eur > 9.5", pl.col("price") > 9.5),
        ("eur > '9.5'", pl.col("price") > 9.5),
        ("eur * 2 > 19", pl.col("price") > 9.5),
        ("eur = '9.5' or eur in (1, 1.5)", pl.col("price").is_in([9.5, 1.0, 1.5])),
        ("store = 'north'", pl.col("store") == "north"),
        ("store like 'NOR%'", pl.col("store") == "north"),
        ("status <> 'cancelled'", pl.col("status") != "cancelled"),
        ("status not in ('Cancelled', 'void')", pl.col("status") != "cancelled"),
        ("status not like 'canc%'", pl.col("status") != "cancelled"),
        ("not upper(status) = 'CANCELLED'", pl.col("status") != "cancelled"),
        ("status is null", pl.col("status") == ""),
        ("status <> ''", pl.col("status") != ""),
        ("customer <> 2", pl.col("customer") != 2),
        ("customer = '2'", pl.col("customer") == 2),
        ("code = '007'", pl.col("code") == "007"),
        ("code = 7", pl.col("code") != "8"),
        ("flag", pl.col("flag")),
        ("(store) = 'NORTH'", pl.col("store") == "north"),
        ("dmy like '%/02/2024%'", pl.col("time").dt.month() == 2),
        ("substr(time, 12, 2) = '10'", pl.col("time").dt.hour() == 10),
        ("time > timestamp '2024-07-01'", pl.col("time") > dt.datetime(2024, 7, 1)),
        ("flag = false", ~pl.col("flag")),
        (pl.col("eur") > 9.5, pl.col("price") > 9.5),
    ],
)
def test_condition_compares_parsed_values(only, expected, write_file):
    path = write_file(EXPORTED.write_csv())
    baskets = bk.read_baskets(path, basket="order", item="item", only=only, purchases_only=False)
    assert baskets.ids.cast(pl.Int64).to_list() == TYPED.filter(expected)["order"].to_list()


@pytest.mark.parametrize(
    ("only", "code", "option"),
    [
        ("time >= '01/07/2024'", ErrorCode.AMBIGUOUS_DATE_ORDER, "day_first"),
        ("size > 2", ErrorCode.INVALID_NUMBER, "missing"),
    ],
)
def test_unparsable_operand_raises_and_suggests_an_option(only, code, option, write_file):
    path = write_file("order,item,time,size\n1,tea,2024-01-31,1\n2,tea,2024-08-01,3\n3,jam,,XL\n")
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(path, basket="order", item="item", only=only)
    assert error.value.code == code
    assert option in error.value.options


@pytest.mark.parametrize(
    ("cells", "only", "expected"),
    [
        (["007", "7", "12", "A1"], "value = '007'", [0]),
        (["1.10", "1.1"], "value = '1.10'", [0]),
        (["R1", "R01", "1"], "value = 'R1'", [0]),
        (["9" * 22, "9" * 21 + "8", "POST"], f"value = {'9' * 22}", [0]),
        (["oat  milk", "Oat milk", "milk"], "value like 'oat m%'", [0, 1]),
        (
            ["2024-01-31 10:00", "2024-02-01 09:00"],
            "value in ('2024-01-31', '2024-02-01 10:00')",
            [0],
        ),
        ([True, False], "value = 1", [0]),
        ([None, None], "value is null", [0, 1]),
        ([["a"], None], "value is null", [1]),
    ],
)
def test_equality_distinguishes_codes_and_types(cells, only, expected, tmp_path):
    lines = pl.DataFrame({"order": range(len(cells)), "item": "tea", "value": cells})
    lines.write_parquet(path := tmp_path / "lines.parquet")
    assert bk.read_baskets(path, basket="order", item="item", only=only).ids.to_list() == expected
