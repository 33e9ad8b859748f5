from fractions import Fraction

import numpy as np
import pytest

import basketry as bk
from basketry.core.thresholds import is_ratio_at_least, to_fraction, validate_probability
from basketry.errors import ErrorCode


@pytest.mark.parametrize("scale", [1, 10**15])
@pytest.mark.parametrize(
    "threshold", ["0", "1", "2/3", "0.6666666666666666", "0.6666666666666667", "1e-30", "1e30"]
)
def test_ratios_are_compared_exactly_even_where_products_overflow(threshold, scale):
    numerator, denominator = np.indices((40, 40)).reshape(2, -1) * scale
    minimum = Fraction(threshold)
    expected = [
        a >= b * minimum for a, b in zip(numerator.tolist(), denominator.tolist(), strict=True)
    ]
    assert is_ratio_at_least(numerator, denominator, minimum).tolist() == expected


def test_a_float_converts_to_the_simplest_fraction_that_rounds_to_it():
    for denominator in (*range(1, 120), 9835, 88_162, 19_936_199):
        for numerator in {*range(min(denominator, 120)), denominator // 3, denominator - 1}:
            for value in (numerator / denominator, str(numerator / denominator)):
                assert to_fraction("min_support", value) == Fraction(numerator, denominator)
    assert [to_fraction("", value) for value in (0.07, np.float32(0.07), "7%", 1e-9)] == [
        *[Fraction(7, 100)] * 3,
        Fraction(1, 10**9),
    ]


def test_a_threshold_computed_by_float_division_is_inclusive():
    baskets = [["a", "b"]] * 5 + [["a"]]
    assert len(bk.frequent_itemsets(baskets, 5 / 6)) == 3
    assert len(bk.association_rules(baskets, 0.5, 5 / 6)) == 2
    reported_support = bk.frequent_itemsets(baskets, min_count=5).settings["min_support"]
    assert len(bk.frequent_itemsets(baskets, reported_support)) == 3


def test_an_invalid_value_error_names_the_option_and_the_value():
    with pytest.raises(bk.OptionError, match=r"^alpha .* 2\.") as caught:
        validate_probability("alpha", 2)
    assert (caught.value.code, caught.value.options) == (ErrorCode.INVALID_OPTION, ["alpha"])


def test_min_support_conflicts_with_min_count():
    with pytest.raises(bk.OptionError) as caught:
        bk.frequent_itemsets([["tea"]], min_support=0.5, min_count=2)
    assert caught.value.code == ErrorCode.CONFLICTING_OPTIONS
    assert caught.value.options == ["min_support", "min_count"]
