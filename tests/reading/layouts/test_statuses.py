import polars as pl
import pytest

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines

LINES = generate_lines().drop("date")
CANCELLED, EVENTS = "cancelled, void or refunded", "events that are not purchases"
is_marked = pl.col("order_id") % 5 == 0


def add_status(name, purchase, other):
    status = pl.when(is_marked).then(pl.lit(other)).otherwise(pl.lit(purchase))
    return LINES.with_columns(status.alias(name))


@pytest.mark.parametrize(
    ("name", "purchase", "other", "reason"),
    [
        ("Status", "Completed", "Cancelled", CANCELLED),
        ("order_status", "partially_refunded", "refunded", CANCELLED),
        ("Payment Status", "paid", "VOIDED", CANCELLED),
        ("Status", None, "canceled", CANCELLED),
        ("Status", "Paid", "Cancelled - not paid", CANCELLED),
        ("Status", "Paid", "Refunded #12", CANCELLED),
        ("event", "checkout", "view", EVENTS),
        ("Estado", "Entregado", "Anulado", CANCELLED),
        ("订单状态", "交易成功", "交易关闭", CANCELLED),
        ("Void?", False, True, CANCELLED),
        ("is_cancelled", 0, 1, CANCELLED),
        ("Cancelled at", None, "2024-05-01 10:00", CANCELLED),
        ("Event Type", "Payment", "Refund", "returns"),
        ("event_type", "purchase", "view", EVENTS),
        ("event_type", "purchase", "cart", EVENTS),
    ],
)
def test_non_purchases_are_dropped(name, purchase, other, reason, write_file):
    baskets = bk.read_baskets(write_file(add_status(name, purchase, other).write_csv()))
    assert_purchases(baskets, LINES.filter(~is_marked))
    assert baskets.summary.dropped == {reason: len(LINES.filter(is_marked))}
    assert baskets.summary.roles["status"] == name


@pytest.mark.parametrize(
    ("name", "purchase", "other"),
    [
        ("Status", "Shipped", "Return requested"),
        ("Refund Status", "No refund", "Not refunded"),
        ("Order Type", "Dine in", "Take away"),
        ("Status", "Shipped", "Return - requested"),
        ("Type", "Pens", "Return address labels"),
        ("Note", "Gift", "Cancelled"),
    ],
)
def test_other_values_are_purchases(name, purchase, other):
    assert_purchases(bk.read_baskets(add_status(name, purchase, other)), LINES)


def test_cancelled_orders_are_dropped_beside_a_named_key_and_item():
    baskets = bk.read_baskets(
        add_status("Status", "Paid", "Void"), basket="order_id", item="product"
    )
    assert_purchases(baskets, LINES.filter(~is_marked))


@pytest.mark.parametrize("options", [{"purchases_only": False}, {"status": False}], ids=str)
def test_cancelled_orders_can_be_kept(options):
    assert_purchases(bk.read_baskets(add_status("Status", "Paid", "Void"), **options), LINES)


@pytest.mark.parametrize(("status", "other"), [("stage", "void"), ({"Stage": ["x 9"]}, "X 9")])
def test_status_names_a_column_or_its_values(status, other):
    baskets = bk.read_baskets(add_status("stage", "X 1", other), status=status)
    assert_purchases(baskets, LINES.filter(~is_marked))


def test_sessions_of_a_clickstream_keep_only_their_purchases(write_file):
    events = pl.concat(
        generate_lines().sample(fraction=fraction, seed=seed).with_columns(event_type=pl.lit(event))
        for seed, (event, fraction) in enumerate({"view": 1, "cart": 0.4, "purchase": 0.2}.items())
    ).sort("order_id")
    clicks = events.select(
        event_time="date",
        event_type="event_type",
        product_id="product",
        price="price",
        user_id="customer_id",
        user_session=pl.format("s-{}", "order_id"),
    )
    purchases = events.filter(event_type="purchase").with_columns(quantity=1)
    assert_purchases(bk.read_baskets(write_file(clicks.write_csv())), purchases)


def test_listed_values_apply_to_a_flag_column():
    baskets = bk.read_baskets(add_status("void", "-", "V"), status={"void": ["V"]})
    assert_purchases(baskets, LINES.filter(~is_marked))


def test_written_preset_applies_a_status_column_that_a_later_export_adds(tmp_path):
    bk.read_baskets(LINES).write_preset(preset := tmp_path / "shop.toml")
    baskets = bk.read_baskets(add_status("Status", "Paid", "Void"), preset=preset)
    assert_purchases(baskets, LINES.filter(~is_marked))
