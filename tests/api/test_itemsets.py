"""Edge cases that other tools get wrong."""

import math
from itertools import islice

import pytest

import basketry as bk
from tests.brute import parse_baskets, to_rule_rows

LONG_BASKET = [list(range(40))] * 5 + [[99]] * 95


def mine_count_dict(baskets, **options):
    """Return the count of each frequent itemset, keyed by its concatenated one-letter items."""
    return {
        "".join(sorted(items)): count for items, count in bk.frequent_itemsets(baskets, **options)
    }


@pytest.mark.parametrize(
    ("text", "support", "is_kept"),
    [
        ("ab*7, c*93", 0.07, True),
        ("ab*7, c*43", 0.14, True),
        ("ab*28, c*72", 0.29, False),
        ("ab*7, c*93", "7%", True),
    ],
)
def test_support_threshold_is_compared_exactly(text, support, is_kept, algorithm):
    assert (
        "ab" in mine_count_dict(parse_baskets(text), min_support=support, algorithm=algorithm)
    ) == is_kept


def test_item_in_every_basket_is_reported(algorithm):
    assert mine_count_dict(parse_baskets("ua*2, ub"), min_support=0.3, algorithm=algorithm) == {
        "u": 3,
        "a": 2,
        "b": 1,
        "au": 2,
        "bu": 1,
    }
    assert mine_count_dict(parse_baskets("ab*3"), min_support=1, algorithm=algorithm) == {
        "a": 3,
        "b": 3,
        "ab": 3,
    }
    assert [
        rule["lift"]
        for rule in bk.association_rules(parse_baskets("ua*2, ub"), 0.3, antecedent="a")
    ] == [1]


def test_itemset_size_is_unlimited_by_default(algorithm):
    assert (
        len(bk.frequent_itemsets(parse_baskets("abcdefghijkl*2, z"), 0.5, algorithm=algorithm))
        == 4095
    )


def test_counting_has_no_result_limit():
    assert bk.count_itemsets([list(range(200))], min_count=1) == {
        k: math.comb(200, k) for k in range(1, 201)
    }


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_a_long_basket_has_few_condensed_itemsets(kind, execution_mode):
    assert list(bk.frequent_itemsets(LONG_BASKET, 0.01, kind=kind)) == [
        ({99}, 95),
        (set(range(40)), 5),
    ]


def test_top_breaks_a_trillion_ties_by_size():
    itemsets = bk.frequent_itemsets(LONG_BASKET, top=43).to_polars()["items"].to_list()
    assert itemsets == [[99], *([item] for item in range(40)), [0, 1], [0, 2]]


@pytest.mark.parametrize("baskets", [[], [[]], parse_baskets("a, b, c")])
def test_empty_result_keeps_its_schema_and_has_a_note(baskets, algorithm):
    itemsets, rules = (
        mine(baskets, 0.9, algorithm=algorithm)
        for mine in (bk.frequent_itemsets, bk.association_rules)
    )
    assert itemsets.to_polars().schema == bk.frequent_itemsets([["a"]], 1).to_polars().schema
    assert rules.to_polars().schema == bk.association_rules([["a", "b"]], 1).to_polars().schema
    assert len(itemsets) == len(rules) == 0
    assert "nothing_frequent" in [note.kind for note in rules._context.notes]
    assert ("33.3%" if len(baskets) == 3 else "no items") in repr(rules)


def test_duplicate_and_missing_items_are_ignored():
    assert mine_count_dict(parse_baskets("aab, ab, c"), min_count=2) == {"a": 2, "b": 2, "ab": 2}
    assert mine_count_dict([["a", "b"], ["a", math.nan], ["a", None], ["c", ""]], min_count=1) == {
        "a": 3,
        "b": 1,
        "c": 1,
        "ab": 1,
    }


def test_item_codes_may_exceed_16_bits(algorithm):
    itemsets = bk.frequent_itemsets(
        [[i, i + 1] for i in range(0, 70_000, 2)] * 2, min_count=2, algorithm=algorithm
    )
    assert len(itemsets) == 105_000
    assert itemsets.to_polars()["items"][-1].to_list() == [69_998, 69_999]


def test_kind_and_consequent_constrain_the_result():
    baskets = parse_baskets("abc*2, ab, c")
    assert mine_count_dict(baskets, min_support=0.5, kind="closed") == {"ab": 3, "c": 3, "abc": 2}
    assert mine_count_dict(baskets, min_support=0.5, kind="maximal") == {"abc": 2}
    rules = bk.association_rules(baskets, 0.5, 0.5, consequent=["c"])
    assert to_rule_rows(rules) == [
        (antecedent, ["c"], 2, 3, 3) for antecedent in (["a"], ["b"], ["a", "b"])
    ]
    assert [rule["antecedent"] for rule in rules.non_redundant()] == [["a"], ["b"]]


def test_consequent_prunes_a_search_that_would_exceed_max_results():
    baskets = LONG_BASKET + [[50, 51]] * 10
    assert to_rule_rows(bk.association_rules(baskets, min_count=2, consequent=[51])) == [
        ([50], [51], 10, 10, 10)
    ]


def test_min_size_prunes_the_subsets_of_a_long_basket(execution_mode):
    assert len(bk.frequent_itemsets([list(range(1100))] * 2, min_count=2, min_size=1100)) == 1


def test_streaming_a_trillion_itemsets_is_lazy():
    streamed = bk.frequent_itemsets(LONG_BASKET, 0.01, max_results=None, ordered=False)
    assert len(set(islice(streamed, 100_000))) == 100_000


def test_top_and_max_results_apply_after_generators_are_filtered(algorithm):
    baskets = [list(range(12))] * 5 + [[item] for item in range(100, 120)]
    options = {"kind": "generators", "algorithm": algorithm}
    assert len(bk.frequent_itemsets(baskets, top=20, **options)) == 20
    assert len(bk.frequent_itemsets(baskets, min_count=5, max_results=100, **options)) == 12


def test_empty_basket_slice_gives_no_rules(orders):
    assert len(bk.association_rules(orders[:0], min_count=1)) == 0
