import random

import pytest

import basketry as bk
from basketry.rules import generation
from tests import brute

DUPLICATE_BASKETS = [list(range(40))] * 2


def sample_options(rng, items):
    choices = {
        "min_lift": rng.choice([1, 1.25]),
        "max_consequent_size": rng.randint(1, 2),
        "antecedent": rng.sample(items, rng.randint(1, 4)),
        "consequent": rng.sample(items, rng.randint(1, 4)),
        "containing": rng.sample(items[:3], rng.randint(1, 2)),
        "excluding": [items[3]],
        "min_size": 3,
        "max_size": 4,
        "top": rng.choice([1, 9]),
    }
    return {"min_confidence": rng.choice([0, 0.5, 0.75, 1])} | {
        name: value for name, value in choices.items() if rng.random() < 0.25
    }


@pytest.mark.parametrize(
    "options", [{}, {"top": 5}, {"min_lift": 1}, {"top": 5, "antecedent": range(39)}]
)
@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_one_long_itemset_raises_too_many_results(kind, options, monkeypatch):
    monkeypatch.setattr("basketry.api.rules.MAX_RESULTS", 10**6)
    monkeypatch.setattr(generation, "_BATCH_CAPACITY", 10**5)
    with pytest.raises(bk.TooManyResults) as caught:
        bk.association_rules(
            DUPLICATE_BASKETS, min_count=2, kind=kind, max_results=10**6, **options
        )
    assert "max_consequent_size" in caught.value.options
    assert (
        len(bk.association_rules(DUPLICATE_BASKETS, min_count=2, kind=kind, max_consequent_size=1))
        == 40
    )


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_bisecting_batches_that_exceed_their_capacity_gives_the_same_rules(kind, monkeypatch):
    rows = brute.generate_baskets(random.Random(0), 40, 8, 0.6)
    expected = bk.association_rules(rows, min_count=3, kind=kind).to_polars()
    monkeypatch.setattr(generation, "_BATCH_CAPACITY", 20)
    assert bk.association_rules(rows, min_count=3, kind=kind).to_polars().equals(expected)


@pytest.mark.parametrize("kind", ["all", "closed", "maximal", "generators"])
def test_rules_agree_with_brute_force(kind, execution_mode, monkeypatch):
    monkeypatch.setattr("basketry.rules.generation.BATCH_RULES", 300)
    for seed in range(50):
        rng = random.Random(seed)
        rows = [*brute.generate_baskets(rng, 25, 7, 0.55), [0, 1, 2, 3]]
        baskets = bk.read_baskets(rows)
        options = sample_options(rng, baskets.items)
        expected = brute.find_rules(rows, 3, kind=kind, **options)
        rules = bk.association_rules(
            baskets, min_count=3, kind=kind, threads=1 + seed % 2, **options
        )
        assert brute.to_rule_rows(rules) == expected, options
        if kind == "all":
            itemsets = bk.frequent_itemsets(baskets, min_count=2)
            rules = bk.association_rules(itemsets, min_count=3, **options)
            assert brute.to_rule_rows(rules) == expected, options


@pytest.mark.parametrize("sort_by", ["count", "conviction", "fisher_p", "leverage"])
def test_top_by_any_measure_is_the_head_of_the_sorted_rules(sort_by, orders, monkeypatch):
    monkeypatch.setattr("basketry.rules.generation.BATCH_RULES", 200)
    all_rules = bk.association_rules(orders, min_count=4, sort_by=sort_by)
    values = all_rules.to_polars()[sort_by].to_list()
    assert values == sorted(values, reverse=sort_by != "fisher_p")
    assert (
        bk.association_rules(orders, min_count=4, sort_by=sort_by, top=25)
        .to_polars()
        .equals(all_rules.head(25).to_polars())
    )
    assert all_rules.sort("support").sort(sort_by).to_polars()[sort_by].to_list() == values


@pytest.mark.parametrize("algorithm", ["apriori", "growth"])
def test_max_results_is_exact_when_every_rule_has_confidence_one(algorithm):
    rows = [list("abcdefgh")] * 2 + [list("xy")] * 5
    options = {"min_confidence": 1, "algorithm": algorithm}
    rule_count = len(brute.find_rules(rows, 2, 1))
    assert (
        len(bk.association_rules(rows, min_count=2, max_results=rule_count, **options))
        == rule_count
    )
    for max_results in (rule_count - 1, 100):
        with pytest.raises(bk.TooManyResults) as caught:
            bk.association_rules(rows, min_count=2, max_results=max_results, **options)
        assert len(bk.association_rules(rows, min_count=caught.value.min_count, **options)) == 2
