import numpy as np
import polars as pl
import pytest

import basketry as bk
from tests.shop import SyntheticShop


def discover_relations(first, second, item_column="item", **options):
    """Return the relations of the rules of a shop in which `first` and `second` are associated."""
    shop = SyntheticShop(2000)
    shop.add_item(second, np.where(shop.add_item(first, 0.2), 0.6, 0.05))
    lines = shop.build_lines().select("order", pl.col("item").alias(item_column), family="item")
    baskets = bk.read_baskets(lines, basket="order", item=item_column, **options)
    frame = bk.discover_rules(baskets).to_polars()
    assert len(frame)
    return set(frame["relation"]) if "relation" in frame else None


def test_sizes_of_one_product_are_variants():
    assert discover_relations("Trowel - Small", "Trowel - Large") == {"variant"}


@pytest.mark.parametrize("pair", [("Rye loaf", "Cocoa"), ("84997A", "84997B")])
def test_unrelated_names_and_bare_codes_are_cross_sells(pair):
    assert discover_relations(*pair) == {"cross"}


@pytest.mark.parametrize("options", [{"level": "family"}, {"item_column": "product_category"}])
def test_variants_are_not_guessed_for_categories(options):
    assert discover_relations("canned fruit", "dried fruit", **options) is None
