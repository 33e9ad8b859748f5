"""Synthetic order lines for the tests of follow-ups."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

import basketry as bk

START = datetime(2025, 1, 1, 12)
DAY_COUNT = 300


def generate_visits(seed=0, customer_count=500, item_count=60):
    """Return (customer, day, items) with independent items. Customers differ in how often they shop."""
    rng = np.random.default_rng(seed)
    return [
        (customer, day, {f"item{code}" for code in rng.choice(item_count, rng.integers(1, 6))})
        for customer in range(customer_count)
        for day in sorted(rng.choice(DAY_COUNT, rng.integers(4, 20), replace=False).tolist())
    ]


def add_item(visits, item, get_probability, seed=1):
    """Add `item` to each visit in place, with the probability `get_probability(customer, day, items)`."""
    rng = np.random.default_rng([seed, *item.encode()])
    for customer, day, items in visits:
        if rng.random() < get_probability(customer, day, items):
            items.add(item)


def plant_followup(visits, antecedent="printer", consequent="ink", customers=range(200), step=4):
    """Give `customers` `antecedent` once, and every `step`-th of them `consequent` 20 days later.

    The purchases are spread evenly over the days, and one that would be after the last day is omitted.
    """
    for index, customer in enumerate(customers):
        day = index * DAY_COUNT // len(customers)
        visits.append((customer, day, {antecedent}))
        if index % step == 0 and day + 20 < DAY_COUNT:
            visits.append((customer, day + 20, {consequent}))
    return visits


def to_order_lines(visits):
    """Return a row for each item of each visit. A customer's store is the parity of their number."""
    rows = [
        (order, item, customer, START + timedelta(days=day), f"store{customer % 2}")
        for order, (customer, day, items) in enumerate(visits)
        for item in sorted(items)
    ]
    return pl.DataFrame(rows, ["order", "product", "customer", "time", "store"], orient="row")


def read_visits(visits, **options):
    """Return `visits` as `Baskets`."""
    roles = {"customer": "customer", "time": "time", "control": "store"}
    return bk.read_baskets(
        to_order_lines(visits), basket="order", item="product", **roles | options
    )


def list_pairs(followups):
    """Return the (antecedent, consequent) of each row."""
    return [(*row["antecedent"], *row["consequent"]) for row in followups]
