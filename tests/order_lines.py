"""Order lines under plain column names, and their expected baskets, computed without the reader."""

import polars as pl
import pytest

from tests.exports import generate_sales


def generate_lines(n_orders=240, seed=0):
    """Return `generate_sales` as an export with no preset. An order has each product once."""
    return generate_sales(n_orders, seed).select(
        order_id="order",
        date=pl.col("time").dt.strftime("%F %R"),
        customer_id=pl.format("C{}", "customer"),
        store="store",
        product="name",
        quantity="quantity",
        price="price",
    )


def list_baskets(lines, key="order_id", item="product"):
    """Return the distinct values of `item` for each `key` of `lines`, in the order of `sort_baskets`."""
    return sort_baskets(lines.group_by(key).agg(pl.col(item).unique())[item].to_list())


def sort_baskets(baskets):
    return sorted(map(sorted, baskets))


def sum_revenue(baskets):
    return baskets.amounts.list.sum().sum()


def assert_purchases(baskets, lines, key="order_id", item="product"):
    """Assert that `baskets` have the items and the revenue of `lines`."""
    assert sort_baskets(baskets) == list_baskets(lines, key, item)
    assert sum_revenue(baskets) == pytest.approx((lines["quantity"] * lines["price"]).sum())
