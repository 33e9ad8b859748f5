import numpy as np

from basketry.runtime.lower_bound import find_lower_bound


def test_find_lower_bound_matches_searchsorted_at_any_distance():
    values = np.sort(np.random.default_rng(0).integers(200, size=300))
    for start, stop in ((0, 300), (7, 8), (9, 9), (100, 237)):
        for target in range(-1, 202):
            expected = start + np.searchsorted(values[start:stop], target)
            assert find_lower_bound(values, start, stop, target) == expected
