import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

import basketry as bk
from basketry.rules.measures import RuleCounts, compute_measure
from tests.brute import parse_baskets

INDEPENDENT = "ab, a*4, b*4, z*16"
ARULES_VALUES = {
    "count": 271, "confidence": 0.49724771, "lift": 1.9460530, "leverage": 0.013395401,
    "conviction": 1.4808167, "certainty": 0.32469697, "jaccard": 0.097237173, "cosine": 0.23156600,
    "kulczynski": 0.30254347, "imbalance": 0.70613563, "phi": 0.13424164, "odds_ratio": 3.1092025,
    "relative_risk": 2.0604064, "fisher_p": 8.2832171e-36,
}  # fmt: skip


def compute_rule_measures(basket_spec):
    """Return all measures of a -> b in the baskets that `parse_baskets` reads from `basket_spec`."""
    options = {"min_count": 1, "min_confidence": 0, "antecedent": "a", "consequent": "b"}
    (rule,) = bk.association_rules(parse_baskets(basket_spec), measures="all", **options)
    return rule


def test_measures_of_butter_and_milk_match_arules():
    actual = compute_rule_measures("ab*271, a*274, b*2242, z*7048")
    assert {name: actual[name] for name in ARULES_VALUES} == pytest.approx(
        ARULES_VALUES, rel=1e-7, abs=0
    )


@pytest.mark.parametrize(
    ("basket_spec", "expected"),
    [
        (
            "ab*2, b, c",
            {"lift": 4 / 3, "conviction": math.inf, "certainty": 1, "odds_ratio": math.inf},
        ),
        (INDEPENDENT, dict.fromkeys(("leverage", "certainty", "zhang", "phi"), 0)),
        (INDEPENDENT, dict.fromkeys(("lift", "conviction", "odds_ratio", "relative_risk"), 1)),
    ],
)
def test_boundary_values_are_exact(basket_spec, expected):
    actual = compute_rule_measures(basket_spec)
    assert {name: actual[name] for name in expected} == expected


def test_zero_over_zero_is_nan():
    actual = compute_rule_measures("ab, b")
    assert all(
        math.isnan(actual[name]) for name in ("conviction", "certainty", "phi", "odds_ratio")
    )


@given(st.lists(st.integers(0, 3000), min_size=4, max_size=4).filter(any))
def test_fisher_agrees_with_scipy(cells):
    a, b, c, d = cells
    counts = RuleCounts(np.array([a]), np.array([a + b]), np.array([a + c]), a + b + c + d)
    assert compute_measure("fisher_p", counts)[0] == pytest.approx(
        hypergeom.sf(a - 1, a + b + c + d, a + b, a + c), rel=1e-8, abs=1e-300
    )
