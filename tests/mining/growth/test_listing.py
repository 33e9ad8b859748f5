"""Long itemsets and large results, which have multiword keys and buckets that NumPy sorts."""

import random
from itertools import combinations

import pytest

import basketry as bk


def generate_overlapping_baskets(n_items):
    """Return 3 long baskets over 17 items, plus `n_items` singletons that set the key's field width."""
    rng = random.Random(n_items)
    pool = rng.sample(range(n_items), 17)
    return [*(rng.sample(pool, 15) for _ in range(3)), *([item] for item in range(n_items))]


@pytest.mark.parametrize("n_items", [63, 64, 65, 70_000])
@pytest.mark.parametrize(("min_size", "max_size"), [(1, 99), (4, 9), (13, 99)])
def test_subsets_of_long_baskets_are_in_result_order(n_items, min_size, max_size, compiled):
    baskets = generate_overlapping_baskets(n_items)
    counts = {}
    for basket in baskets:
        for size in range(min_size, min(len(basket), max_size) + 1):
            for items in combinations(sorted(basket), size):
                counts[items] = counts.get(items, 0) + 1
    expected = sorted(counts.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]))
    itemsets = bk.frequent_itemsets(
        baskets, min_count=1, min_size=min_size, max_size=max_size, algorithm="growth"
    )
    actual = itemsets.to_polars().select("items", "count").rows()
    assert [(tuple(items), count) for items, count in actual] == expected


def test_closed_itemset_can_contain_all_of_70000_items(compiled):
    baskets = [list(range(70_000))] * 2 + [[5]]
    itemsets = bk.frequent_itemsets(baskets, min_count=2, kind="closed", algorithm="growth")
    assert list(itemsets) == [(frozenset([5]), 3), (frozenset(range(70_000)), 2)]
