"""Follow-ups are found in their own direction, measured exactly, and not caused by confounders."""

import statistics
from collections import defaultdict

import pytest

import basketry as bk
from tests.followup_shops import (
    DAY_COUNT,
    add_item,
    generate_visits,
    list_pairs,
    plant_followup,
    read_visits,
)


def discover_pairs(visits, **read_options):
    return list_pairs(bk.discover_followups(read_visits(visits, **read_options)))


def count_by_brute_force(visits, antecedent, consequent, window_days):
    """Return `count`, `antecedent_count` and `median_days` from their definitions."""
    purchase_days = defaultdict(lambda: defaultdict(set))
    for customer, day, items in visits:
        for item in items:
            purchase_days[customer][item].add(day)
    last_day = max(day for _, day, _ in visits)
    customer_count, delays = 0, []
    for days in purchase_days.values():
        first_day = min(days[consequent], default=10**6)
        starts = [d for d in days[antecedent] if d < first_day and d + window_days <= last_day]
        customer_count += bool(starts)
        if starts and first_day - max(starts) <= window_days and first_day not in days[antecedent]:
            delays.append(first_day - max(starts))
    return len(delays), customer_count, statistics.median(delays)


@pytest.mark.parametrize("seed", range(3))
def test_planted_followup_is_found_in_its_own_direction_only(seed):
    visits = plant_followup(generate_visits(seed))
    add_item(visits, "ink", lambda *_: 0.01, seed)
    assert discover_pairs(visits) == [("printer", "ink")]


def test_followup_is_found_when_every_order_has_one_item():
    visits = [(customer, day, {min(items)}) for customer, day, items in generate_visits()]
    assert discover_pairs(plant_followup(visits)) == [("printer", "ink")]


@pytest.mark.parametrize("window_days", [20, 45])
def test_counts_equal_brute_force_with_repeat_purchases(window_days):
    visits = plant_followup(generate_visits(), step=2)
    add_item(visits, "printer", lambda *_: 0.03)
    add_item(visits, "ink", lambda *_: 0.02)
    [row] = bk.discover_followups(read_visits(visits), f"{window_days}d")
    expected = count_by_brute_force(visits, "printer", "ink", window_days)
    assert (row["count"], row["antecedent_count"], row["median_days"]) == expected
    assert row["confidence"] == expected[0] / expected[1]
    assert row["adjusted_lift"] == pytest.approx(row["count"] / row["expected_count"])


def test_followup_after_the_window_is_not_found():
    assert not len(bk.discover_followups(read_visits(plant_followup(generate_visits())), "19d"))


@pytest.mark.parametrize("stray_visits", [[], [(0, 10 * DAY_COUNT, {"item0"})]])
def test_incomplete_windows_do_not_bias_the_rate(stray_visits):
    visits = plant_followup(generate_visits()) + stray_visits
    visits += [(customer, DAY_COUNT - 2, {"printer"}) for customer in range(200, 500)]
    [row] = bk.discover_followups(read_visits(visits))
    assert (row["confidence"], row["antecedent_count"]) == (0.25, 160)


def test_expected_count_is_near_the_count_without_the_planted_purchases():
    visits = generate_visits(customer_count=1500)
    add_item(visits, "printer", lambda *_: 0.06)
    add_item(visits, "ink", lambda *_: 0.02)
    baseline_count = count_by_brute_force(visits, "printer", "ink", 60)[0]
    purchases = [visit for visit in visits if "printer" in visit[2] and visit[1] < DAY_COUNT - 9]
    visits += [(customer, day + 9, {"ink"}) for customer, day, _ in purchases[::5]]
    [row] = bk.discover_followups(read_visits(visits))
    assert row["expected_count"] == pytest.approx(baseline_count, rel=0.4)


@pytest.mark.parametrize(
    ("get_first_probability", "get_second_probability"),
    [
        pytest.param(
            lambda _, day, __: 0.3 * (100 <= day < 140),
            lambda _, day, __: 0.3 * (140 <= day < 180),
            id="consecutive seasons",
        ),
        pytest.param(
            lambda _, day, __: 0.3 * (day >= 150),
            lambda _, day, __: 0.3 * (day >= 170),
            id="launches",
        ),
        pytest.param(
            lambda customer, *_: 0.3 * (customer % 2),
            lambda customer, *_: 0.15 * (customer % 2),
            id="one store",
        ),
        pytest.param(
            lambda *_: 0.2, lambda _, __, items: 0.5 * ("first" in items), id="same basket"
        ),
        pytest.param(
            lambda customer, *_: 0.15 * (customer % 5 == 0),
            lambda customer, *_: 0.15 * (customer % 5 == 0),
            id="shared taste",
        ),
    ],
)
def test_confounder_makes_no_followup(get_first_probability, get_second_probability):
    visits = generate_visits(customer_count=1000)
    add_item(visits, "first", get_first_probability)
    add_item(visits, "second", get_second_probability)
    assert discover_pairs(visits) == []


def test_separate_trips_do_not_follow_a_staple():
    visits = generate_visits(customer_count=1500)
    add_item(visits, "milk", lambda customer, *_: 0.9 * (customer % 3 == 0))
    trips = generate_visits(seed=1, customer_count=1500)[::8]
    visits += [(customer, day, {"petrol"}) for customer, day, _ in trips]
    assert discover_pairs(visits) == []


def test_result_does_not_depend_on_row_order_or_threads():
    visits = plant_followup(generate_visits())
    expected = bk.discover_followups(read_visits(visits), threads=1).to_polars()
    assert bk.discover_followups(read_visits(visits[::-1])).to_polars().equals(expected)
