import random

import pytest

from tests import brute
from tests.helpers import mine_counts


@pytest.mark.parametrize("k", [1, 30, 700, 5000])
def test_top_without_a_threshold_matches_brute_force(k):
    baskets = brute.generate_baskets(random.Random(k), 60, 12, 0.6)
    assert mine_counts(baskets, top=k) == brute.find_itemsets(baskets, 1, top=k)
