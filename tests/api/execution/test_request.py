import math

import pytest

import basketry as bk
from basketry.errors import ErrorCode

BASKETS = [["milk", "tea"]]


@pytest.mark.parametrize(
    ("options", "named_options", "expected_value"),
    [
        ({"min_support": 0}, {"min_support", "min_count"}, "min_count=1"),
        ({"min_support": -1}, {"min_support"}, "-1"),
        ({"min_support": 2}, {"min_support"}, "min_support=0.02"),
        ({"min_support": 500}, {"min_support", "min_count"}, "min_count=500"),
        ({"min_support": math.nan}, {"min_support"}, "nan"),
        ({"min_count": 0.5}, {"min_count", "min_support"}, "min_support=0.5"),
        ({"min_confidence": 80}, {"min_confidence"}, "min_confidence=0.8"),
        ({"min_support": 0.5, "min_count": 2}, {"min_support", "min_count"}, "min_count"),
        ({"kind": "shut"}, {"kind"}, '"closed"'),
        ({"measures": ["zhangs"]}, {"measures"}, '"zhang"'),
        ({"threads": 0}, {"threads"}, "1"),
        ({"consequent": ["mlik"]}, {"consequent"}, '"milk"'),
    ],
)
def test_invalid_option_error_names_the_options_and_a_value(options, named_options, expected_value):
    with pytest.raises(bk.OptionError) as error:
        bk.association_rules(BASKETS, **options)
    assert named_options <= set(error.value.options)
    assert expected_value in str(error.value)


@pytest.mark.parametrize(
    "options",
    [
        {"min_size": 3, "max_size": 2},
        {"containing": "tea", "excluding": "tea"},
        {"candidates": "join", "algorithm": "growth"},
    ],
)
def test_conflicting_options_raise_and_are_both_named(options):
    with pytest.raises(bk.OptionError) as error:
        bk.association_rules(BASKETS, **options)
    assert error.value.code == ErrorCode.CONFLICTING_OPTIONS
    assert error.value.options == list(options)
