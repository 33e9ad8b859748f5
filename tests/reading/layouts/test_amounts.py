import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.order_lines import assert_purchases, generate_lines, list_baskets, sort_baskets

LINES = generate_lines().drop("date")
amount = (pl.col("quantity") * pl.col("price")).round(2)
is_yen = pl.col("order_id") % 4 == 0
TOTALS = LINES.with_columns(total=amount.sum().over("order_id").round(2)).drop("price")
MIXED_CURRENCIES = {
    "signs": {"price": pl.format("{}{}", is_yen.replace_strict({True: "¥", False: "$"}), "price")},
    "column": {"currency": is_yen.replace_strict({True: "JPY", False: "USD"})},
}


@pytest.mark.parametrize("case", MIXED_CURRENCIES)
def test_mixed_currencies_give_no_revenue_and_the_reason(case, write_file):
    path = write_file(LINES.with_columns(**MIXED_CURRENCIES[case]).write_csv())
    baskets = bk.read_baskets(path)
    assert sort_baskets(baskets) == list_baskets(LINES)
    assert "No revenue was read" in str(baskets.summary)
    for read_amounts in (lambda: baskets.amounts, lambda: bk.read_baskets(path, price="price")):
        with pytest.raises(bk.InputError, match="currencies") as error:
            read_amounts()
        assert error.value.code == ErrorCode.MIXED_CURRENCIES
    assert_purchases(bk.read_baskets(path, only="order_id % 4 > 0"), LINES.filter(~is_yen))


@pytest.mark.parametrize("sort_column", ["order_id", "product"])
def test_order_total_is_refused_as_the_amount(sort_column, write_file):
    path = write_file(TOTALS.sort(sort_column).write_csv())
    with pytest.raises(bk.InputError, match=r'"total".* the order\'s total'):
        bk.read_baskets(path, amount="total")
    baskets = bk.read_baskets(path)
    assert (baskets.amounts, "No revenue was read" in str(baskets.summary)) == (None, True)


def test_order_total_is_refused_in_a_long_input_that_is_sorted_by_item():
    copies = (TOTALS.with_columns(pl.col("order_id") + 1000 * index) for index in range(250))
    with pytest.raises(bk.InputError, match="the order's total"):
        bk.read_baskets(pl.concat(copies).sort("product"), amount="total")


def test_equal_prices_are_no_order_total():
    lines = LINES.with_columns(quantity=1, price=5.0)
    assert_purchases(bk.read_baskets(lines.rename({"price": "total"}), amount="total"), lines)


def test_amount_is_an_sql_expression(write_file):
    lines = LINES.with_columns(pl.col("price") + 1, rebate=pl.col("quantity"))
    baskets = bk.read_baskets(write_file(lines.write_csv()), amount="Quantity * price - rebate")
    assert_purchases(baskets, LINES)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("quantity * cost", '"cost"'), ('"price" * (', "SQL"), ("quantity * product", '"product"')],
)
def test_invalid_amount_expression_is_rejected(expression, expected):
    with pytest.raises(bk.BasketryError, match=expected):
        bk.read_baskets(LINES, amount=expression)


def test_quantity_with_a_unit_multiplies_the_price(write_file):
    lines = LINES.with_columns(quantity=pl.format("{} pcs", "quantity"))
    assert_purchases(bk.read_baskets(write_file(lines.write_csv())), LINES)


@pytest.mark.parametrize("name", ["Total*Amount", 'Line "Total"'])
@pytest.mark.parametrize("is_named", [False, True])
def test_column_name_that_resembles_sql_is_a_column(name, is_named):
    lines = generate_lines()
    totals = lines.with_columns((pl.col("quantity") * pl.col("price")).alias(name)).drop("price")
    assert_purchases(bk.read_baskets(totals, amount=name if is_named else None), lines)
