"""A synthetic shop whose items are independent given basket size. Tests add the associations."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

import basketry as bk

START_TIME = datetime(2024, 1, 1)


class SyntheticShop:
    """Random orders. `customers`, `days` and `stores` have a value per order, which a test may change.

    A customer of NaN is missing. `item_masks` maps each item to whether each order contains it.
    """

    def __init__(self, n_orders=6000, seed=0, n_customers=1500, n_days=364):
        self.n_orders, self.rng = n_orders, np.random.default_rng(seed)
        self.customers = self.rng.integers(n_customers, size=n_orders).astype(float)
        self.days = np.sort(self.rng.integers(n_days, size=n_orders))
        self.stores = self.rng.integers(4, size=n_orders)
        filler_probabilities = self.rng.uniform(0.02, 0.2, n_orders)
        self.item_masks = {
            f"filler {i}": self.sample_orders(filler_probabilities) for i in range(30)
        }

    def sample_orders(self, probability):
        """Return a random mask over the orders. `probability` is a scalar, or has a value per order."""
        return self.rng.random(self.n_orders) < probability

    def add_item(self, item, probability):
        """Add `item` to each order with `probability`, and return the mask of the orders that contain it."""
        self.item_masks[item] = self.item_masks.get(item, False) | self.sample_orders(probability)
        return self.item_masks[item]

    def build_lines(self, **columns):
        """Return a frame of order lines. Each of `columns` has a value per order."""
        orders = pl.DataFrame(
            {
                "order": np.arange(self.n_orders),
                "customer": pl.Series(self.customers, nan_to_null=True).cast(pl.Int64),
                "time": [START_TIME + timedelta(days=int(day)) for day in self.days],
                "store": self.stores,
                **columns,
            }
        )
        return pl.concat(
            orders.filter(mask).with_columns(item=pl.lit(item))
            for item, mask in self.item_masks.items()
        )

    def read(self, group=None, **options):
        """Return the orders as `Baskets`. `group` is a column name, or has a value per order."""
        roles = {"customer": "customer", "time": "time", "control": "store", "price": False}
        if group is None or isinstance(group, str):
            lines = self.build_lines()
        else:
            lines, group = self.build_lines(side=group), "side"
        return bk.read_baskets(lines, basket="order", item="item", group=group, **roles | options)


def get_itemsets(rules):
    """Return the distinct itemsets of `rules`, each with the items of both sides."""
    return {frozenset(rule["antecedent"] + rule["consequent"]) for rule in rules}
