"""Synthetic order lines with no association between items, but with a confounder that suggests one."""

from functools import partial

import numpy as np
import polars as pl

import basketry as bk
from benchmarks import nulls

ITEM_COUNT, BOOSTED_COUNT, BOOST = 60, 4, 25
"""Where a confounder applies, the first `BOOSTED_COUNT` items have `BOOST` times their weight."""


class ConfoundedShop:
    """A year of random orders. Each array has one value per order."""

    def __init__(self, seed, n_orders=5000, n_customers=1000, n_stores=10):
        self.rng = rng = np.random.default_rng(seed)
        self.days = np.sort(rng.integers(364, size=n_orders))
        self.hours = rng.integers(7, 21, size=n_orders)
        self.stores = rng.integers(n_stores, size=n_orders)
        self.customers = rng.integers(n_customers, size=n_orders)
        self.weights = np.ones((n_orders, ITEM_COUNT))

    def sample_mask(self, codes, probability):
        """Select each distinct value of `codes` with `probability`, and mask the orders that have one."""
        return (self.rng.random(codes.max() + 1) < probability)[codes]

    def boost_items(self, mask, items=slice(BOOSTED_COUNT), factor=BOOST):
        self.weights[mask, items] *= factor

    def sample_items(self):
        """Return a mask with shape (n_orders, `ITEM_COUNT`): four items on average, drawn by weight."""
        sizes = np.minimum(self.rng.geometric(1 / 4, len(self.days)), ITEM_COUNT // 3)
        scores = np.log(self.weights) + self.rng.gumbel(size=self.weights.shape)
        return (-scores).argsort(axis=1).argsort(axis=1) < sizes[:, None]

    def build_lines(self, has_item=None, **columns):
        """Return the order lines of `has_item`. Each of `columns` has one value per order."""
        orders, items = np.nonzero(self.sample_items() if has_item is None else has_item)
        times = np.datetime64("2024-01-01", "us") + (24 * self.days + self.hours).astype("m8[h]")
        frame = pl.DataFrame({"date": times, "customer_id": self.customers + 1000} | columns)
        return frame[orders].with_columns(order_id=orders, product_id=items)


def generate_bestseller_lines(seed, n_baskets):
    """Each basket has a geometric number of picks, 6 on average, from 100 items of Zipf popularity."""
    rng = np.random.default_rng(seed)
    orders, weights = (
        np.arange(n_baskets).repeat(rng.geometric(1 / 6, n_baskets)),
        1 / np.arange(1, 101),
    )
    items = rng.choice(100, len(orders), p=weights / weights.sum())
    return pl.DataFrame({"order_id": orders, "product_id": items})


def read_bestsellers(seed, n_baskets):
    return bk.read_baskets(generate_bestseller_lines(seed, n_baskets))


def read_random_attribute(seed):
    shop = ConfoundedShop(seed, 20_000)
    shop.boost_items(slice(None), factor=10)
    dice = shop.rng.choice(list("abcdef"), len(shop.days))
    return bk.read_baskets(shop.build_lines(die=dice), attributes="die")


def read_morning_items(seed):
    shop = ConfoundedShop(seed)
    shop.boost_items(shop.hours < 11)
    return bk.read_baskets(shop.build_lines())


def read_weekend_items(seed):
    shop = ConfoundedShop(seed, 3000)
    shop.boost_items(shop.days % 7 >= 5)
    return bk.read_baskets(shop.build_lines())


def read_day_promotions(seed):
    shop = ConfoundedShop(seed, 3000)
    shop.boost_items(shop.sample_mask(shop.days, 0.05))
    return bk.read_baskets(shop.build_lines())


def read_store_promotions(seed):
    shop = ConfoundedShop(seed, 10_000)
    shop.boost_items(shop.sample_mask(shop.days // 7 * 10 + shop.stores, 0.05))
    return bk.read_baskets(shop.build_lines(store=shop.stores))


def read_local_items(seed, column):
    shop = ConfoundedShop(seed, n_stores=4)
    shop.boost_items(shop.stores == 0)
    return bk.read_baskets(shop.build_lines(**{column: shop.stores}))


def read_walk_in_items(seed):
    shop = ConfoundedShop(seed, 3000)
    shop.boost_items(shop.stores < 5, slice(10))
    shop.boost_items(shop.stores >= 5, slice(10, 20))
    customers = np.where(shop.stores < 5, "Walk-in", shop.customers.astype(str))
    return bk.read_baskets(shop.build_lines(customer_id=customers))


def read_few_customers_habits(seed):
    shop = ConfoundedShop(seed, 2000, n_customers=20)
    is_favorite = shop.rng.random((20, ITEM_COUNT)) < 0.1
    shop.weights[is_favorite[shop.customers]] = BOOST
    return bk.read_baskets(shop.build_lines())


RULE_NULLS = {
    "A bestseller, 50,000 baskets": partial(read_bestsellers, n_baskets=50_000),
    "A bestseller, 400,000 baskets": partial(read_bestsellers, n_baskets=400_000),
    "A random attribute": read_random_attribute,
    "Morning items": read_morning_items,
    "Weekend items": read_weekend_items,
    "One-day promotions": read_day_promotions,
    "One-week promotions in single stores": read_store_promotions,
    "Items of one site": partial(read_local_items, column="site"),
    "Items of one channel": partial(read_local_items, column="channel"),
    "Items of walk-in customers": read_walk_in_items,
    "The habits of 20 customers": read_few_customers_habits,
}
"""By name, a function from a seed to baskets in which every rule is false."""


def read_store_mix(seed):
    """Item 0 leads to item 1 more often in a new store, whose share of the orders grows."""
    shop = ConfoundedShop(seed, 6000)
    is_new = shop.rng.random(len(shop.days)) < shop.days / 364
    shop.boost_items(slice(None), 0, 5)
    has_item = shop.sample_items()
    has_item[:, 1] |= has_item[:, 0] & (shop.rng.random(len(is_new)) < np.where(is_new, 0.8, 0.25))
    return bk.read_baskets(shop.build_lines(has_item, store=np.where(is_new, "new", "old")))


def read_exclusive_items(seed, select_second):
    """A fifth of the customers buy the items 0 and 1, never together.

    `select_second` takes the shop, and masks the orders in which that is item 1.
    """
    shop = ConfoundedShop(seed, 8000, n_customers=600)
    has_item, is_second = shop.sample_items(), select_second(shop)
    is_bought = (shop.customers % 5 == 0) & (shop.rng.random(len(is_second)) < 0.5)
    has_item[:, 0], has_item[:, 1] = is_bought & ~is_second, is_bought & is_second
    return bk.read_baskets(shop.build_lines(has_item))


SUBSTITUTE_NULLS = {
    "Items on sale in alternate months": partial(
        read_exclusive_items, select_second=lambda shop: shop.days // 30 % 2 == 1
    ),
    "An item and its later consequence": partial(
        read_exclusive_items, select_second=lambda shop: shop.days > shop.customers * 37 % 364
    ),
}
"""By name, a function from a seed to baskets that have no substitutes."""


def read_random_weeks(lines, seed):
    """Return order `lines` from `nulls.to_order_lines` in two groups: 18 random weeks, and the rest."""
    weeks = lines["time"].dt.truncate("1w")
    is_selected = weeks.is_in(weeks.unique().sort().sample(18, seed=seed).implode())
    return nulls.read_order_lines(lines.with_columns(selected=is_selected), group="selected")
