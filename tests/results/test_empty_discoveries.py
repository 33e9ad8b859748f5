"""The notes of a search in which no rule is significant."""

import re
from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import basketry as bk
from tests.shop import SyntheticShop


def get_notes(baskets, **options):
    rules = bk.discover_rules(baskets, **options)
    assert len(rules) == 0
    return " ".join(rules.notes)


def build_paired_baskets(basket_count):
    """Return baskets of three items. Each tenth has "a" and "b", and each item also occurs alone."""
    rng = np.random.default_rng(0)
    fixed_items = {0: ["a", "b"], 1: ["a"], 2: ["b"]}
    return [
        [*fixed_items.get(index % 10, []), *map(str, rng.choice(30, 3, replace=False))][:3]
        for index in range(basket_count)
    ]


def test_small_data_gets_the_commonest_pair_and_a_sufficient_basket_count():
    baskets = build_paired_baskets(60)
    notes = get_notes(baskets)
    pairs = Counter(pair for basket in baskets for pair in combinations(sorted(basket), 2))
    [((first, second), count)] = pairs.most_common(1)
    assert "only 60 baskets" in notes
    assert f'unproven: "{first}" + "{second}" ({count} baskets)' in notes
    required_count = int(re.search(r"About ([\d,]+) baskets", notes)[1].replace(",", ""))
    assert len(bk.discover_rules(build_paired_baskets(required_count))) > 0


def test_one_item_baskets_are_named():
    assert "90% of the baskets have only one item" in get_notes(
        [["a"], ["b"], ["c"]] * 3 + [["a", "b"]]
    )


def test_confounder_is_named():
    shop = SyntheticShop(3000)
    for item in ("skis", "gloves"):
        shop.add_item(item, np.where(shop.stores == 0, 0.5, 0.01))
    assert re.search(r'could be explained by [^.]*"store"', get_notes(shop.read()))


def test_rare_items_get_a_level_that_finds_the_rule():
    rng = np.random.default_rng(0)
    aisles = rng.integers(20, size=(600, 2))
    aisles[::3] = [0, 1]
    lines = pl.DataFrame(
        {
            "order": np.repeat(np.arange(600), 2),
            "item": [f"p{aisle}-{rng.integers(60)}" for aisle in aisles.flat],
            "aisle": [f"aisle {aisle}" for aisle in aisles.flat],
        }
    )
    notes = get_notes(bk.read_baskets(lines, basket="order", item="item"))
    assert "too rare" in notes
    assert 'level="aisle"' in notes
    assert len(
        bk.discover_rules(bk.read_baskets(lines, basket="order", item="item", level="aisle"))
    )


def test_listed_pairs_respect_the_constraints():
    notes = get_notes(build_paired_baskets(60), excluding="a", consequent="b")
    pairs = re.findall(r'"(\w+)" \+ "(\w+)"', notes)
    assert all("b" in pair and "a" not in pair for pair in pairs)


@pytest.mark.parametrize("baskets", [[["a"]], [["a", "b"]], [["a", "b"]] * 500, [[], ["a"]]])
def test_degenerate_data_gets_a_reason(baskets):
    assert "No rule is significant" in get_notes(baskets)
