import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.brute import parse_baskets, to_rule_rows


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ab*4, a, c", {"min_confidence": 0.8}),
        ("ab, a*4, b*4, z*16", {"min_confidence": 0, "min_lift": 1}),
        ("ab*2, a", {"min_confidence": 2 / 3}),
        ("ab*2, a", {"min_confidence": "2/3"}),
    ],
)
def test_ratio_equal_to_threshold_is_kept(text, options):
    assert (["a"], ["b"]) in [
        rule[:2]
        for rule in to_rule_rows(bk.association_rules(parse_baskets(text), min_count=1, **options))
    ]


def test_ratio_just_below_a_long_decimal_threshold_is_dropped():
    rules = bk.association_rules(
        parse_baskets("ab*2, a"), min_count=1, min_confidence="0.66666666666666666666667"
    )
    assert [rule[:2] for rule in to_rule_rows(rules)] == [(["b"], ["a"])]


def test_too_many_rules_raise_with_a_feasible_count():
    with pytest.raises(bk.TooManyResults, match="rules") as error:
        bk.association_rules([list(range(20))] * 2 + [[0, 1]], min_count=2)
    assert error.value.min_count == 3


@pytest.mark.parametrize("baskets", [[*parse_baskets("ab*2, c"), []], parse_baskets("ab*2, x, y")])
def test_every_basket_counts_in_the_denominator(baskets):
    assert {
        (rule["support"], rule["lift"]) for rule in bk.association_rules(baskets, min_count=2)
    } == {(0.5, 2)}


@pytest.mark.parametrize(
    "options",
    [{"kind": "closed"}, {"top": 3}, {"containing": "a"}, {"min_size": 2}, {"min_count": 3}],
)
def test_incomplete_itemsets_raise(options):
    itemsets = bk.frequent_itemsets(parse_baskets("abc*2, ab, c"), **({"min_count": 1} | options))
    with pytest.raises(bk.OptionError, match="association_rules") as error:
        bk.association_rules(itemsets, min_count=2)
    assert error.value.code == ErrorCode.CONFLICTING_OPTIONS
    assert error.value.options == list(options)
