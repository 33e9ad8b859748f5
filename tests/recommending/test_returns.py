from datetime import datetime, timedelta

import polars as pl
import pytest

import basketry as bk

OTHER_ITEMS = ["cup", "jam", "pot", "rye", "tea"]


def read_history(lamp_quantities, **options):
    """Return baskets in which customer A's lamp lines have `lamp_quantities`, on consecutive days."""
    rows = [("A", day, "lamp", quantity) for day, quantity in enumerate(lamp_quantities)]
    rows += [("A", 5, "tea", 1), ("B", 0, "lamp", 1), ("B", 1, "lamp", 1)]
    rows += [("C", 6, item, 1) for item in ("lamp", *OTHER_ITEMS)]
    return read_rows(rows, **options)


def read_rows(rows, **options):
    lines = pl.DataFrame(
        [
            (
                f"{customer}{day}",
                customer,
                datetime(2024, 1, 1) + timedelta(day),
                item,
                quantity,
                4.0,
            )
            for customer, day, item, quantity in rows
        ],
        ["basket", "customer", "time", "item", "quantity", "price"],
        orient="row",
    )
    return bk.read_baskets(lines, **{name: name for name in lines.columns} | options)


@pytest.mark.parametrize(
    ("lamp_quantities", "options", "is_suggested"),
    [
        ([2], {}, True),
        ([2, -2], {}, False),
        ([2, -1], {}, True),
        ([2, -1, -1], {}, False),
        ([2, -2, 1], {}, True),
        ([-1], {}, False),
        ([1, -1], {"price": False}, False),
        ([1, 1, -1], {"price": False}, True),
        ([2, -2], {"time": False}, False),
    ],
)
def test_item_returned_in_full_is_not_suggested(lamp_quantities, options, is_suggested):
    history = read_history(lamp_quantities, **options)
    model = bk.Recommender.fit(history)
    suggestions = model.next_basket(history)
    assert ("lamp" in suggestions.filter(customer="A")["item"]) == is_suggested
    assert "lamp" in suggestions.filter(customer="B")["item"]
    for_cart = model.recommend(["tea"], history=history, customer="A")
    assert ("lamp" in for_cart["item"]) == is_suggested


@pytest.mark.parametrize("n", [1, 2, 5, 6])
def test_next_items_replace_a_returned_one(n):
    history = read_history([1, 1, -2])
    suggestions = bk.Recommender.fit(history).next_basket(history, n)
    expected_counts = {"A": min(n, len(OTHER_ITEMS)), "B": n, "C": n}
    assert suggestions.select("customer", "rank").rows() == [
        (customer, rank + 1) for customer, count in expected_counts.items() for rank in range(count)
    ]


def test_only_returns_before_a_cart_apply():
    history = read_history([1, 1, -2, 1])
    carts = read_rows([("A", day, "tea", 1) for day in (2, 3, 4)])
    suggestions = bk.Recommender.fit(history).recommend(carts, history=history)
    assert suggestions.filter(item="lamp")["cart"].to_list() == ["A2", "A4"]
