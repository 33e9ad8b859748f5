import random

import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.core.arrow import build_list_column, compute_dense_ranks
from basketry.core.item_lists import ItemLists
from tests import brute


@pytest.mark.parametrize("to_label", [int, "a label that needs its own buffer {:03}".format])
def test_the_list_columns_of_a_large_rule_frame_match_brute_force(to_label, execution_mode):
    rows = [
        list(map(to_label, row)) for row in brute.generate_baskets(random.Random(3), 60, 11, 0.75)
    ]
    rules = bk.association_rules(rows, min_count=5, min_confidence=0.3, algorithm="growth")
    assert len(rules) > 20_000
    assert sorted(brute.to_rule_rows(rules)) == sorted(brute.find_rules(rows, 5, 0.3))


@pytest.mark.parametrize("to_label", [int, "a label that needs its own buffer {:03}".format])
def test_build_list_column_respects_the_offset_of_sliced_labels(to_label):
    labels = list(map(to_label, range(20)))
    codes = np.arange(6000, dtype=np.int32).reshape(-1, 2) % 10
    column = build_list_column(ItemLists.from_matrix(codes), pl.Series(labels)[5:15])
    assert column.to_list() == [[labels[5 + code] for code in row] for row in codes]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["tea", None, "jam", "tea"], [1, -1, 0, 1]),
        ([9, -4, 30], [1, 0, 2]),
        ([None], [-1]),
        ([], []),
    ],
)
def test_dense_ranks_start_at_zero_and_are_minus_one_for_null(values, expected):
    ranks = compute_dense_ranks(pl.Series(values))
    assert (ranks.dtype, ranks.tolist()) == (np.int64, expected)
