import polars as pl
import pytest

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines

LINES, order = generate_lines(), pl.col("order_id")
is_first_line = order.is_first_distinct()
status = (order % 5).replace_strict({0: "refunded", 1: "pending"}, default="paid")
FIRST_LINE_FIELDS = LINES.with_columns(status.alias("Financial Status")).with_columns(
    pl.when(is_first_line).then(pl.col("Financial Status", "date", "customer_id", "store"))
)
SHOPIFY_NAMES = {
    "order_id": "Name",
    "product": "Lineitem name",
    "quantity": "Lineitem quantity",
    "price": "Lineitem price",
}


@pytest.mark.parametrize("names", [{}, SHOPIFY_NAMES], ids=["inferred", "preset"])
@pytest.mark.parametrize(
    ("only", "is_expected"),
    [
        (None, status != "refunded"),
        ("\"Financial Status\" = 'paid'", status == "paid"),
        (pl.col("Financial Status") == "paid", status == "paid"),
        (
            "store <> 'Quay' AND date >= '2024-02-01'",
            (status != "refunded") & (pl.col("store") != "Quay") & (pl.col("date") > "2024-02"),
        ),
    ],
    ids=["status", "sql", "expression", "store and date"],
)
def test_field_on_the_first_line_applies_to_the_whole_order(only, is_expected, names, write_file):
    path = write_file(FIRST_LINE_FIELDS.rename(names).write_csv())
    assert_purchases(bk.read_baskets(path, only=only), LINES.filter(is_expected))


def test_expression_with_many_columns_fills_each_field():
    is_paid = pl.all_horizontal(pl.col("Financial Status") == "paid", pl.col("store") != "Quay")
    only = pl.when(pl.col("quantity") > 0).then(is_paid).otherwise(False)
    expected = LINES.filter(status == "paid", pl.col("store") != "Quay")
    assert_purchases(bk.read_baskets(FIRST_LINE_FIELDS, only=only), expected)


def test_field_on_the_first_line_applies_to_a_key_that_restarts(write_file):
    lines = LINES.with_columns(
        order.rank("dense").over("store"), status=pl.when(is_first_line).then(status)
    )
    baskets = bk.read_baskets(write_file(lines.write_csv()))
    assert_purchases(baskets, LINES.filter(status != "refunded"))


@pytest.mark.parametrize(
    "split",
    [
        lambda lines: [lines.filter(order < 1150), lines.filter(order > 1100)],
        lambda lines: [lines[::2], lines[1::2]],
        lambda lines: [lines.sort("product")],
    ],
    ids=["overlapping files", "split orders", "sorted"],
)
def test_rare_field_applies_to_the_whole_order_in_any_row_order(split, write_file):
    is_cancelled = order % 9 == 0
    lines = FIRST_LINE_FIELDS.with_columns(
        cancelled_at=pl.when(is_cancelled).then("date"), date=LINES["date"]
    )
    paths = [write_file(part.write_csv(), f"{i}.csv") for i, part in enumerate(split(lines))]
    assert_purchases(bk.read_baskets(paths), LINES.filter(~is_cancelled, status != "refunded"))


def test_mark_on_single_lines_is_not_copied_to_their_order():
    is_void = pl.int_range(pl.len()) % 23 == 0
    lines = LINES.with_columns(status=pl.when(is_void).then(pl.lit("void")))
    assert_purchases(bk.read_baskets(lines), LINES.filter(~is_void))


@pytest.mark.parametrize(
    "convert",
    [
        lambda time: time,
        lambda time: time.dt.strftime("%d/%m/%Y %R"),
        lambda time: time.dt.strftime("%FT%TZ"),
        lambda time: time.dt.strftime("%b %d, %Y %I:%M %p"),
        lambda time: time.dt.epoch("s"),
    ],
    ids=["typed", "day first", "iso", "month name", "unix"],
)
def test_basket_takes_the_day_of_a_time(convert):
    time = pl.col("date").str.to_datetime()
    is_later = (~is_first_line & (time.dt.minute() < 59)).cast(int)
    lines = LINES.with_columns(
        order.rank("dense").over(time.dt.date()), convert(time + pl.duration(minutes=is_later))
    )
    assert_purchases(
        bk.read_baskets(lines, basket=["order_id", "day(date)"], item="product"), LINES
    )


def test_fitted_model_keeps_the_day_in_its_key():
    lines = LINES.select(
        "product", "date", sequence=order.rank("dense").over(pl.col("date").str.head(10))
    )
    baskets = bk.read_baskets(lines, basket=["sequence", "day(date)"], item="product")
    assert list(bk.Recommender.fit(baskets).read_baskets(lines.head(1))) == [[LINES["product"][0]]]


@pytest.mark.parametrize("options", [{}, {"basket": "order_id", "item": "product"}], ids=str)
@pytest.mark.parametrize("n_copies", [1, 250])
def test_key_on_first_lines_is_filled_down(options, n_copies, write_file):
    key, orders = pl.col("order_id"), generate_lines()
    lines = pl.concat(orders.with_columns(key + 1000 * index) for index in range(n_copies))
    status = pl.when(key % 5 == 0).then(pl.lit("Quotation")).otherwise(pl.lit("Sales Order"))
    fields = pl.when(key.is_first_distinct()).then(pl.col("order_id", "date", "status"))
    export = lines.with_columns(status=status).with_columns(fields)
    baskets = bk.read_baskets(write_file(export.write_csv()), **options)
    assert_purchases(baskets, lines.filter(key % 5 > 0))
