import polars as pl
import pytest

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines

LINES = generate_lines()
ROLES = {
    "basket": "order_id",
    "item": "product",
    "quantity": "quantity",
    "customer": "customer_id",
    "time": "date",
    "price": "price",
    "control": "store",
}
order, quantity, price = pl.col("order_id"), pl.col("quantity"), pl.col("price")
item_number, row = pl.col("product").rank("dense"), pl.int_range(pl.len())
amount = (quantity * price).round(2)
DECOYS = {
    "total_cost": ("price", (amount * 0.6).round(2)),
    "commission_amount": ("price", (amount * 0.1).round(2)),
    "list_price": ("price", (price * 1.3).round(2)),
    "units_in_stock": ("quantity", row * 7 % 5),
    "pack_qty": ("quantity", item_number % 12),
    "discount": ("quantity", row * 7 % 6),
    "reordered": ("quantity", (row % 3 > 0).cast(int)),
    "exported_at": ("time", pl.lit("2025-01-15 09:00")),
    "best_before": ("time", pl.date(2024, 7, item_number).cast(str)),
    "user": ("customer", pl.format("till{}", order % 5)),
    "table": ("customer", pl.format("B{}", order % 14)),
    "customer_group": ("customer", pl.format("g{}", order % 5)),
    "customer_age": ("customer", order * 7 % 50 + 18),
}
"""By column name: the role that it resembles, and its values."""


def test_decoy_columns_do_not_displace_the_roles(write_file):
    lines = LINES.select(*(values.alias(name) for name, (_, values) in DECOYS.items()), *LINES)
    baskets = bk.read_baskets(write_file(lines.write_csv()))
    assert baskets.summary.roles == ROLES
    assert_purchases(baskets, LINES)


@pytest.mark.parametrize("decoy", DECOYS)
def test_decoy_column_does_not_fill_an_absent_role(decoy, write_file):
    role, values = DECOYS[decoy]
    expected = {key: column for key, column in ROLES.items() if key != role}
    lines = LINES.select(values.alias(decoy), *expected.values())
    summary = bk.read_baskets(write_file(lines.write_csv())).summary
    assert (summary.roles, summary.dropped) == (expected, {})


def test_net_amount_is_preferred_to_gross():
    lines = LINES.with_columns(gross_sales=amount + 0.5, discounts=-0.5, net_sales=amount)
    assert_purchases(bk.read_baskets(lines.drop("price")), LINES)


def test_amounts_that_disagree_are_a_question():
    lines = LINES.with_columns(total=amount, revenue=amount * 0.8).drop("price")
    with pytest.raises(bk.InputError, match='"total", "revenue"'):
        _ = bk.read_baskets(lines).amounts


def test_key_that_resembles_unix_times_is_no_time():
    lines = LINES.select(单据号=order * 100_003 + 1_317_000_000_000, 商品="product")
    assert bk.read_baskets(lines).summary.roles == {"basket": "单据号", "item": "商品"}


@pytest.mark.parametrize("name", ["site", "channel", "Branch"])
def test_store_or_channel_is_controlled_for(name):
    """Each store mostly sells its own products, so products are associated only across stores."""
    lines = generate_lines(900)
    brand = pl.when(row % 7 > 0).then("store").otherwise(pl.col("store").shuffle(0))
    product = pl.format("{} {}", brand, item_number.shuffle(1) % 6)
    lines = lines.select("order_id", product=product, **{name: "store"})
    baskets = bk.read_baskets(lines)
    assert len(bk.discover_rules(bk.read_baskets(lines, control=False))) > 0
    assert (baskets.controls.columns, len(bk.discover_rules(baskets))) == ([name], 0)


@pytest.fixture(scope="module")
def long_lines():
    """About 190,000 lines. The first 70,000 have no customer, and only 5% have another store."""
    copies = (LINES.with_columns(order + 1000 * index) for index in range(300))
    return pl.concat(copies).with_columns(
        customer_id=pl.when(order > 115_000).then("customer_id"),
        store=pl.when(order > 286_000).then(pl.lit("South")).otherwise(pl.lit("North")),
    )


@pytest.mark.parametrize("source", ["csv", "parquet", "frame", "partitions"])
def test_roles_are_found_in_late_rows(source, long_lines, tmp_path):
    path = tmp_path / f"lines.{source}"
    if source == "partitions":
        long_lines.write_parquet(path, partition_by="store")
    elif source != "frame":
        getattr(long_lines, f"write_{source}")(path)
    baskets = bk.read_baskets(long_lines if source == "frame" else path)
    orders = long_lines.unique("order_id")
    assert (baskets.summary.roles, len(baskets)) == (ROLES, len(orders))
    assert baskets.customers.count() == orders["customer_id"].count()


def test_directory_name_is_the_store_of_its_files(tmp_path):
    for (store,), lines in LINES.group_by("store"):
        (tmp_path / f"store={store}").mkdir()
        renumbered = lines.drop("store").with_columns(order.rank("dense"))
        renumbered.write_csv(tmp_path / f"store={store}/lines.csv")
    baskets = bk.read_baskets(tmp_path)
    assert_purchases(baskets, LINES)
    assert set(baskets.controls["store"]) == set(LINES["store"])
