import random

import basketry as bk
from tests import brute


def test_profile_counts_match_brute_force():
    rows = brute.generate_baskets(random.Random(0), 200, 8, 0.4)
    profile = bk.profile(rows)
    assert profile.sizes["most"] == max(map(len, rows))
    assert all(
        len(brute.count_frequent_itemsets(rows, min_count)) == itemset_count
        for _, min_count, itemset_count in profile.thresholds.rows()
    )
    assert profile.summary.n_baskets == 250
    assert "250 baskets" in repr(profile)
