import pickle

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines, sort_baskets, sum_revenue

LINES = generate_lines()
RETURNED = LINES.sample(60, seed=0).with_columns(pl.col("order_id") + 9000)
NAMED = {"basket": "order_id", "item": "product"}


def append_returns(*negated_columns, lines=LINES, returned=RETURNED):
    return pl.concat([lines, returned.with_columns(-pl.col(*negated_columns))])


def get_returns(baskets):
    return baskets._data.metadata.returns


@pytest.mark.parametrize("options", [{}, NAMED], ids=["inferred", "named"])
@pytest.mark.parametrize("negated", [["quantity"], ["price"], ["quantity", "price"]], ids="+".join)
def test_returns_are_dropped_counted_and_kept_by_customer_and_item(negated, options, write_file):
    baskets = bk.read_baskets(write_file(append_returns(*negated).write_csv()), **options)
    assert_purchases(baskets, LINES)
    assert baskets.summary.dropped == {"returns": len(RETURNED)}
    expected = RETURNED.select(
        item="product",
        customer="customer_id",
        time=pl.col("date").str.to_datetime(),
        amount=pl.col("quantity") * pl.col("price"),
    )
    assert_frame_equal(get_returns(baskets), expected, check_dtypes=False)


def test_purchases_only_false_keeps_returns():
    lines = append_returns("quantity")
    baskets = bk.read_baskets(lines, purchases_only=False, **NAMED)
    assert_purchases(baskets, lines)
    assert (baskets.summary.dropped, get_returns(baskets)) == ({}, None)


def test_returns_have_the_customers_of_the_baskets(write_file):
    """A placeholder is anonymous, and another spelling of a customer is that of the purchases."""
    is_guest = pl.col("order_id") % 4 == 0
    customer = pl.col("customer_id").str.replace_many(list("0123456789"), list("abcdefghij"))
    lines, returned = (
        each.with_columns(customer_id=pl.when(is_guest).then(pl.lit("Guest")).otherwise(spelling))
        for each, spelling in ((LINES, customer), (RETURNED, customer.str.to_lowercase()))
    )
    path = write_file(append_returns("quantity", lines=lines, returned=returned).write_csv())
    baskets = bk.read_baskets(path)
    expected = RETURNED.select(pl.when(~is_guest).then(customer)).to_series()
    assert get_returns(baskets)["customer"].to_list() == expected.to_list()


def test_returns_have_the_date_and_the_time_of_day():
    lines = append_returns("quantity").with_columns(
        date=pl.col("date").str.head(10), time=pl.col("date").str.tail(5)
    )
    times = get_returns(bk.read_baskets(lines))["time"]
    assert times.to_list() == RETURNED["date"].str.to_datetime().to_list()


def test_returns_follow_the_level_and_skip_items_that_nobody_bought():
    unsold = RETURNED.head(1).with_columns(product=pl.lit("Old Hat"))
    lines = append_returns("quantity", returned=pl.concat([RETURNED, unsold]))
    kind = pl.col("product").str.extract(r" (\w+)").alias("kind")
    baskets = bk.read_baskets(lines.with_columns(kind), level="kind")
    assert get_returns(baskets)["item"].to_list() == RETURNED.select(kind)["kind"].to_list()


def test_baskets_with_returns_can_be_pickled_and_their_results_saved(write_file, tmp_path):
    restarted = pl.col("order_id").rank("dense").over("store")
    path = write_file(append_returns("quantity").with_columns(restarted).write_csv())
    baskets = bk.read_baskets(path)
    copy = pickle.loads(pickle.dumps(baskets))
    assert_purchases(copy, LINES)
    assert (copy.summary, get_returns(copy).equals(get_returns(baskets))) == (baskets.summary, True)
    copy.write_preset(tmp_path / "shop.toml")
    assert sum_revenue(bk.read_baskets(path, preset=tmp_path / "shop.toml")) == sum_revenue(copy)

    rules = bk.association_rules(copy, min_count=3, min_confidence=0.1)
    rules.write(tmp_path / "rules.parquet")
    assert bk.load(tmp_path / "rules.parquet").to_polars().equals(rules.to_polars())
    bk.Recommender.fit(copy).save(tmp_path / "model.parquet")
    model = bk.Recommender.load(tmp_path / "model.parquet")
    assert sort_baskets(model.read_baskets(path)) == sort_baskets(baskets)


def test_zero_and_blank_quantities_are_counted_apart_from_returns():
    extra = RETURNED.head(3).with_columns(quantity=pl.Series([0, None, None]))
    baskets = bk.read_baskets(pl.concat([LINES, extra]))
    assert baskets.summary.dropped == {"zero quantities": 1, "lines with no quantity": 2}
    assert get_returns(baskets) is None


def test_blank_code_is_replaced_by_the_code_or_the_text_of_its_label(write_file):
    code = pl.format("A{}", pl.col("product").rank("dense"))
    has_code = (pl.col("order_id") % 6 > 0) & (pl.col("product") != "Green Tea")
    lines = LINES.with_columns(sku=pl.when(has_code).then(code))
    baskets = bk.read_baskets(write_file(lines.write_csv()))
    assert_purchases(baskets, LINES)
    assert baskets.summary.merged["blank codes, replaced by the label"] == lines["sku"].null_count()


@pytest.mark.parametrize("placeholder", ["Guest", "0", "Walk-in", "Walk-In Customer", "-1", 0])
def test_placeholder_customer_is_anonymous(placeholder, write_file):
    is_guest = pl.col("order_id") % 3 == 0
    number = pl.col("customer_id").str.slice(1).cast(type(placeholder))
    lines = LINES.with_columns(
        customer_id=pl.when(is_guest).then(pl.lit(placeholder)).otherwise(number)
    )
    baskets = bk.read_baskets(lines if placeholder == 0 else write_file(lines.write_csv()))
    expected = lines.unique("order_id", maintain_order=True).select(is_guest).to_series()
    assert baskets.customers.is_null().to_list() == expected.to_list()
    assert baskets.summary.merged["placeholder customers, read as anonymous"] == expected.sum()


def test_customer_0_with_few_orders_is_a_customer():
    lines = LINES.with_columns(pl.col("customer_id").rank("dense") - 1)
    assert bk.read_baskets(lines).customers.null_count() == 0


def test_placeholder_customer_does_not_hide_a_rule():
    lines = generate_lines(600).with_columns(
        customer_id=pl.when(pl.col("order_id") % 10 > 0)
        .then(pl.lit("Guest"))
        .otherwise("customer_id")
    )
    companions = lines.filter(product="Green Tea").with_columns(product=pl.lit("Honey"))
    rules = bk.discover_rules(pl.concat([lines, companions])).to_polars()
    assert (["Honey"], ["Green Tea"]) in rules.select("antecedent", "consequent").rows()
