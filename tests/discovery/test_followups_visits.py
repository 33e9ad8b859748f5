"""Visits, windows and weights, against brute force."""

import numpy as np
import pytest

from basketry.core.arrays import concatenate_ranges
from basketry.discovery.followups_visits import Visits
from tests.followup_shops import generate_visits, read_visits


@pytest.fixture(scope="module")
def visits_and_item_sets():
    """Return `Visits` of baskets that often share a day, and each visit's set of item codes."""
    baskets = [(c, day // 5, items) for c, day, items in generate_visits(0, 40, item_count=25)]
    data = read_visits(baskets)._data
    item_sets = {}
    for customer, day, items in baskets:
        item_sets.setdefault((customer, day), set()).update(map(data.items.index, items))
    return Visits.from_baskets(data, np.ones(25, bool)), dict(sorted(item_sets.items()))


@pytest.mark.parametrize("window_days", [1, 7, 100])
def test_exposed_visits_equal_brute_force(visits_and_item_sets, window_days):
    visits, item_sets = visits_and_item_sets
    windows = visits.find_windows(window_days)
    for item in range(25):
        expected = [
            index
            for index, ((customer, day), items) in enumerate(item_sets.items())
            if item not in items
            and any(item in item_sets.get((customer, day - n - 1), ()) for n in range(window_days))
        ]
        exposed = concatenate_ranges(*windows.get_ranges(windows.get_entries(item)))
        assert exposed.tolist() == expected


def test_weights_equal_dense_iterative_proportional_fitting(visits_and_item_sets):
    visits, item_sets = visits_and_item_sets
    is_at_risk, is_event = np.zeros((2, len(item_sets), 25), bool)
    histories = {}
    for index, ((customer, _), items) in enumerate(item_sets.items()):
        if customer in histories:
            is_at_risk[index, list(set(range(25)) - histories[customer])] = True
            is_event[index, list(items - histories[customer])] = True
        histories.setdefault(customer, set()).update(items)
    expected = is_event.sum(axis=1)
    for _ in range(5):
        rates = is_event.sum(axis=0) / (expected @ is_at_risk)
        expected = is_event.sum(axis=1) / (is_at_risk @ rates).clip(min=1e-12)
    assert visits.fit_weights() == pytest.approx(expected)
