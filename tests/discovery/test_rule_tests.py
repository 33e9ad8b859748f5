import random

import numpy as np
import polars as pl
import pytest
from scipy.special import gammainc
from scipy.stats import hypergeom

import basketry as bk
from basketry.discovery.notes import WEAK_TEST_NOTE
from benchmarks.synthetic import shuffle_by_curveball
from tests.helpers import generate_uneven_baskets


def get_sides(rules):
    return [(rule["antecedent"], rule["consequent"]) for rule in rules]


def test_basket_size_confounds_fisher_test_but_gives_no_discovery(compiled):
    for seed in range(3):
        baskets = bk.read_baskets(generate_uneven_baskets(4000, seed))
        untested = bk.association_rules(baskets, min_count=20, min_confidence=0, max_size=2)
        assert len(untested.filter("fisher_p < 1e-6")) > 100
        rules = bk.discover_rules(baskets, max_size=3)
        assert len(rules) == 0
        outcome = next(note.text for note in rules._context.notes if note.kind == "outcome")
        assert outcome in " ".join(repr(rules).split())


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_p_value_matches_bonferroni_corrected_cmh_test(execution_mode):
    rng = random.Random(0)
    rows = [rng.sample(range(2, 12), rng.choice([1, 2, 7, 8])) for _ in range(1500)]
    rows = [
        row
        + [0] * (has_antecedent := rng.random() < 0.2)
        + [1] * (rng.random() < (0.6 if has_antecedent else 0.2))
        for row in rows
    ]
    excess = variance = weighted_squared_skew = 0
    for size in range(12):
        stratum = [row for row in rows if len(row) - (0 in row) == size]
        n_baskets, n_exposed = len(stratum), sum(0 in row for row in stratum)
        n_events = sum(1 in row for row in stratum)
        if n_baskets > 1:
            excess += (
                sum(0 in row and 1 in row for row in stratum) - n_exposed * n_events / n_baskets
            )
            stratum_variance, skewness = hypergeom.stats(
                n_baskets, n_exposed, n_events, moments="vs"
            )
            if stratum_variance > 0:
                variance += stratum_variance
                weighted_squared_skew += (skewness * stratum_variance) ** 2
    scale = max((weighted_squared_skew / variance) ** 0.5, 0.5)
    raw_p_value = gammainc(
        variance / scale**2 + (excess - (1 - scale) / 2) / scale, variance / scale**2 * 1.2**scale
    )
    (rule,) = bk.discover_rules(rows, max_size=2).filter(antecedent=0, consequent=1)
    assert rule["p_value"] == pytest.approx(raw_p_value * 12 * 12 * 2, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    "options", [{}, {"consequent": [2]}, {"containing": [20, 2]}, {"antecedent": [20, 21]}]
)
def test_two_item_interaction_is_found_without_irrelevant_items(options, compiled):
    rng = random.Random(1)
    rows = [
        [*row, 2] if {20, 21} <= set(row) and rng.random() < 0.5 else row
        for row in generate_uneven_baskets(5000, 1)
    ]
    rule_sides = get_sides(bk.discover_rules(rows, **options))
    assert ([20, 21], [2]) in rule_sides
    assert all({*antecedent, *consequent} <= {2, 20, 21} for antecedent, consequent in rule_sides)


@pytest.mark.parametrize("as_lists", [False, True])
def test_rule_is_found_when_all_baskets_have_equal_size(as_lists):
    rng = np.random.default_rng(2)
    values = rng.integers(3, size=(1500, 5))
    values[:, 1] = np.where((values[:, 0] == 0) & (rng.random(1500) < 0.5), 2, values[:, 1])
    baskets = bk.read_baskets(pl.DataFrame(values, list("abcde")), layout="table")
    (leader,) = bk.discover_rules(list(baskets) if as_lists else baskets, top=1)
    assert {*leader["antecedent"], *leader["consequent"]} == {"a=0", "b=2"}


def test_rules_of_one_itemset_have_one_family_and_leaders_come_first(orders):
    frame = bk.discover_rules(orders).to_polars()
    n_families = frame["family"].max()
    assert frame["family"].head(n_families).to_list() == list(range(1, n_families + 1))
    items = pl.concat_list("antecedent", "consequent").list.sort().list.join(",")
    assert frame.group_by(items).agg(pl.col("family").n_unique())["family"].max() == 1
    assert {"gin,tonic water", "pasta,pasta sauce", "flour,sugar"} <= set(
        frame.select(items).to_series()
    )


def test_groceries_gives_known_rules_and_none_after_swap_randomization(groceries):
    rules = bk.discover_rules(groceries)
    assert (["liquor"], ["bottled beer"]) in get_sides(rules.head(5))
    assert len({rule["family"] for rule in rules.filter(containing=["sugar", "flour"])}) == 1
    assert len(bk.discover_rules(shuffle_by_curveball(groceries, seed=0))) == 0


def test_public_tables_give_known_rules(data):
    mushrooms = bk.discover_rules(
        bk.read_baskets(data / "tables/mushrooms.csv", target="type"), top=5
    )
    assert all(
        rule in get_sides(mushrooms)
        for rule in [(["odor=n"], ["type=e"]), (["odor=f"], ["type=p"])]
    )
    adult = bk.discover_rules(bk.read_baskets(data / "tables/adult.data.gz", target=15), top=10)
    assert any(
        antecedent[0].startswith("11=") and consequent == ["15=>50K"]
        for antecedent, consequent in get_sides(adult)
    )


@pytest.mark.parametrize("rows", [[], [[]], [["a"]], [list(range(300))] * 20])
def test_degenerate_input_gives_no_rules(rows):
    assert len(bk.discover_rules(rows)) == 0


def test_small_baskets_do_not_trigger_weaker_test():
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(4000):
        row = {
            *rng.choice(
                12, rng.choice([1, 2, 3], p=[0.5, 0.35, 0.15]), p=[0.45] + [0.05] * 11
            ).tolist()
        }
        rows.append([*row, 99] if rng.random() < (0.1 if 0 in row else 0.03) else list(row))
    rules = bk.discover_rules(rows)
    assert ([99], [0]) in get_sides(rules)
    assert WEAK_TEST_NOTE not in rules.notes


@pytest.mark.parametrize("missing_probability", [0, 0.3])
def test_mutually_exclusive_items_trigger_weaker_test_and_its_note(missing_probability):
    rng = np.random.default_rng(0)
    rows = [
        [f"{q}={rng.integers(3)}" for q in range(6) if rng.random() >= missing_probability]
        for _ in range(6000)
    ]
    rules = bk.discover_rules(rows)
    assert len(rules) == 0
    assert WEAK_TEST_NOTE in rules.notes


def test_rule_with_lift_below_one_is_described_relative_to_parent_rule():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 4000)) < [[0.4], [0.5]]
    c = rng.random(4000) < np.where(a & b, 0.2, np.where(a | b, 0.01, 0.9))
    rules = bk.discover_rules(
        bk.read_baskets(pl.DataFrame({"a": a, "b": b, "c": c}), layout="table")
    )
    negative_rules = rules.filter("lift < 1")
    assert len(negative_rules)
    assert "parent rule" in " ".join(repr(negative_rules).split())
    assert "also have" not in " ".join(repr(negative_rules).split())
