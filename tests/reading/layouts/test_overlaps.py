import polars as pl
import pytest

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines

LINES, order = generate_lines(), pl.col("order_id")
REPEATS = "repeats of an order in another file"


def write_parts(write_file, *parts):
    return [write_file(part.write_csv(), f"{index}.csv") for index, part in enumerate(parts)]


@pytest.mark.parametrize(
    "periods",
    [[(0, 1150), (1100, 2000)], [(0, 2000), (0, 2000)], [(0, 1100), (0, 1200), (1050, 2000)]],
    ids=["overlap", "copy", "three files"],
)
def test_repeated_orders_count_once(periods, write_file):
    parts = [LINES.filter(order.is_between(*period)) for period in periods]
    baskets = bk.read_baskets(write_parts(write_file, *parts))
    assert_purchases(baskets, LINES)
    assert baskets.summary.dropped == {REPEATS: sum(map(len, parts)) - len(LINES)}


def test_last_file_has_the_status_of_a_repeated_order(write_file):
    earlier = LINES.filter(order < 1150).with_columns(status=pl.lit("paid"))
    status = pl.when(order == 1120).then(pl.lit("refunded")).otherwise(pl.lit("paid"))
    later = LINES.filter(order > 1100).with_columns(status=status)
    baskets = bk.read_baskets(write_parts(write_file, earlier, later))
    assert_purchases(baskets, LINES.filter(order != 1120))


def test_files_that_split_orders_lose_no_line(write_file):
    paths = write_parts(write_file, LINES[::2], LINES[1::2])
    assert_purchases(bk.read_baskets(paths), LINES)


def test_file_that_starts_inside_a_repeated_order_loses_no_line(write_file):
    start = LINES.with_row_index().filter(~order.is_first_distinct())["index"][100]
    paths = write_parts(write_file, LINES[: start + 100], LINES[start:])
    assert_purchases(bk.read_baskets(paths), LINES)


def test_stores_with_equal_numbers_and_items_are_not_repeats(write_file):
    """With one product per order, and a dominant one, most equal numbers also have equal items."""
    lines = LINES.unique("order_id", maintain_order=True).with_columns(
        product=pl.when(order % 9 > 0).then(pl.lit("Green Tea")).otherwise("product")
    )
    renumbered = lines.with_columns(order.rank("dense").over("store"))
    paths = write_parts(write_file, *renumbered.partition_by("store"))
    assert REPEATS not in bk.read_baskets(paths, basket="order_id", item="product").summary.dropped


def test_small_store_beside_overlapping_files_keeps_its_orders(write_file):
    lines = LINES.with_columns(store=pl.when(order < 1220).then(pl.lit("A")).otherwise(pl.lit("B")))
    main, other = lines.with_columns(order.rank("dense").over("store")).partition_by("store")
    paths = write_parts(write_file, main, main.filter(order > 30), other)
    assert_purchases(bk.read_baskets(paths), LINES)


def test_copies_with_other_time_formats_count_once(write_file):
    resaved = LINES.with_columns(pl.col("date") + ":00")
    assert_purchases(bk.read_baskets(write_parts(write_file, LINES, resaved)), LINES)


def test_repeated_receipt_rows_count_once(write_file, tmp_path):
    receipts = LINES.group_by("order_id", maintain_order=True).agg(
        pl.lit("Sale").alias("Receipt type"),
        Description=("1 x " + pl.col("product")).str.join(", "),
    )
    receipts = receipts.rename({"order_id": "Receipt number"})
    paths = write_parts(write_file, receipts[:150], receipts[100:])
    bk.read_baskets(paths).write_preset(tmp_path / "shop.toml")
    for preset in (None, tmp_path / "shop.toml"):
        baskets = bk.read_baskets(paths, preset=preset)
        assert (len(baskets), baskets.summary.dropped) == (len(receipts), {REPEATS: 50})
