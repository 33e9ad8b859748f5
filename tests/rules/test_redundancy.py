import random
from fractions import Fraction

import polars as pl
import pytest

import basketry as bk
from tests import brute


@pytest.mark.parametrize("seed", range(10))
def test_non_redundant_agrees_with_brute_force(seed):
    rules = bk.association_rules(
        brute.generate_baskets(random.Random(seed), 20, 6, 0.6), min_count=2, min_confidence=0.3
    )
    rules = rules.filter(pl.col("count") % 3 != seed % 3)
    rows = brute.to_rule_rows(rules)

    def is_redundant(rule):
        return any(
            set(other[0]) < set(rule[0])
            and other[1] == rule[1]
            and Fraction(other[2], other[3]) >= Fraction(rule[2], rule[3])
            for other in rows
        )

    assert brute.to_rule_rows(rules.non_redundant()) == [
        rule for rule in rows if not is_redundant(rule)
    ]
