import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.order_lines import assert_purchases, generate_lines

LINES = generate_lines(300)
number, day = pl.col("order_id").rank("dense"), pl.col("date").str.head(10)
RESTARTS = {
    "per store": number.over("store"),
    "daily": number.over(day),
    "daily per store": number.over("store", day),
    "in mid-year": number.over(day < "2024-02-10"),
    "after 100": pl.col("order_id") % 100,
}


@pytest.mark.parametrize("dropped", [[], ["customer_id"]], ids=["customers", "no customers"])
@pytest.mark.parametrize("restart", RESTARTS)
def test_key_that_restarts_is_extended(restart, dropped, write_file):
    path = write_file(LINES.with_columns(RESTARTS[restart]).drop(dropped).write_csv())
    baskets = bk.read_baskets(path)
    assert_purchases(baskets, LINES)
    assert '"order_id" restarts' in baskets.summary.choices


@pytest.mark.parametrize(
    "dropped",
    [[], ["store"], ["store", "customer_id"], ["store", "customer_id", "date"]],
    ids=len,
)
def test_files_that_each_start_at_1001_have_separate_orders(dropped, write_file, tmp_path):
    for (store,), lines in LINES.group_by("store"):
        write_file(lines.with_columns(number + 1000).drop(dropped).write_csv(), f"{store}.csv")
    options = {}
    if "date" in dropped:  # nothing shows whether the files split orders between them
        with pytest.raises(bk.InputError, match=r'basket=\["order_id", "file\(\)"\]'):
            bk.read_baskets(tmp_path)
        options = {"basket": ["order_id", "file()"], "item": "product"}
    assert_purchases(bk.read_baskets(tmp_path, **options), LINES)


def test_named_key_that_restarts_is_kept_with_a_warning():
    lines = LINES.with_columns(RESTARTS["per store"])
    baskets = bk.read_baskets(lines, basket="order_id", item="product")
    assert_purchases(baskets, lines)
    assert 'basket=["order_id", "store"]' in str(baskets.summary)


def test_key_that_no_store_or_day_resolves_is_a_question():
    lines = LINES.with_columns(pl.col("order_id") // 2).drop("store", "date")
    with pytest.raises(bk.InputError, match=r'basket=\["order_id", "customer_id"\]') as error:
        bk.read_baskets(lines)
    assert error.value.code == ErrorCode.AMBIGUOUS_COLUMNS


@pytest.mark.parametrize("dropped", [[], ["customer_id"]], ids=["customers", "no customers"])
def test_later_lines_of_an_order_do_not_split_it(dropped):
    delay = pl.duration(minutes=45 * pl.int_range(pl.len()).over("order_id"))
    lines = LINES.with_columns(pl.col("date").str.to_datetime() + delay).drop(dropped)
    assert_purchases(bk.read_baskets(lines), LINES)


def test_one_mistyped_store_does_not_extend_the_key():
    lines = pl.concat([LINES, LINES.head(1).with_columns(store=pl.lit("Pier"))])
    assert_purchases(bk.read_baskets(lines), lines)
