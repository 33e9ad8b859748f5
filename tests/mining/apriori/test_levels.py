import math

import pytest

import basketry as bk


@pytest.mark.parametrize("n_items", [900, 30_000])
def test_apriori_raises_before_building_a_level_above_max_results(n_items):
    with pytest.raises(bk.TooManyResults):
        bk.frequent_itemsets([list(range(n_items))] * 2, min_count=2, algorithm="apriori")


@pytest.mark.parametrize("candidates", ["join", "extend"])
def test_perfect_extensions_are_counted_without_being_joined(candidates):
    baskets = [range(70), range(70), [0, 70]]
    size_counts = bk.count_itemsets(
        baskets, min_count=2, algorithm="apriori", candidates=candidates
    )
    assert size_counts == {size: math.comb(70, size) for size in range(1, 71)}


def test_count_above_the_digit_limit_raises(algorithm):
    with pytest.raises(bk.TooManyResults, match=r"10\^1000"):
        bk.count_itemsets([range(3400)] * 2, min_count=2, algorithm=algorithm)
