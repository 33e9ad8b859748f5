import random

import pandas as pd
import pytest
from mlxtend import frequent_patterns as reference
from mlxtend.preprocessing import TransactionEncoder

import basketry as bk
from basketry import mlxtend as adapter
from basketry.errors import ErrorCode
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def encode_onehot(rows, encoder_class=adapter.TransactionEncoder):
    encoder = encoder_class().fit(rows)
    return pd.DataFrame(encoder.transform(rows), columns=encoder.columns_)


def sort_rows(frame):
    return sorted(
        frame.values.tolist(),
        key=lambda row: [sorted(cell) for cell in row if isinstance(cell, frozenset)],
    )


def assert_same_rows(actual, expected):
    """Compare two result frames in any row order, with a tolerance for numbers."""
    assert list(actual.columns) == list(expected.columns)
    assert len(actual) == len(expected)
    for actual_row, expected_row in zip(sort_rows(actual), sort_rows(expected), strict=True):
        assert actual_row == [
            cell if isinstance(cell, frozenset) else pytest.approx(cell, nan_ok=True, abs=1e-9)
            for cell in expected_row
        ]


@pytest.mark.parametrize("seed", range(12))
def test_results_match_mlxtend_away_from_thresholds(seed):
    rng = random.Random(seed)
    rows = [[f"i{item}" for item in row] for row in brute.generate_baskets(rng, 40, 6, 0.6)]
    frame = encode_onehot(rows)
    pd.testing.assert_frame_equal(frame, encode_onehot(rows, TransactionEncoder))
    options = {"min_support": 0.1501, "use_colnames": bool(seed % 2)}
    assert_same_rows(adapter.fpmax(frame, **options), reference.fpmax(frame, **options))
    options["max_len"] = rng.choice([None, 3])
    assert_same_rows(
        adapter.fpgrowth(frame.astype(int), **options), reference.fpgrowth(frame, **options)
    )
    itemsets = reference.apriori(frame, **options)
    pd.testing.assert_frame_equal(
        adapter.apriori(frame.astype(pd.SparseDtype(bool, False)), **options), itemsets
    )
    metric, threshold = [
        ("confidence", 0.6001),
        ("lift", 1.0001),
        ("leverage", 0.0101),
        ("support", 0.2501),
        ("conviction", 1.1001),
        ("zhangs_metric", 0.1001),
    ][seed % 6]
    options = {"metric": metric, "min_threshold": threshold, "support_only": seed == 9}
    assert_same_rows(
        adapter.association_rules(itemsets, **options),
        reference.association_rules(itemsets, **options),
    )


def test_results_match_mlxtend_on_groceries(groceries):
    frame = encode_onehot(list(groceries))
    actual, expected = (
        module.fpgrowth(frame, 0.003, use_colnames=True) for module in (adapter, reference)
    )
    assert_same_rows(actual, expected)
    assert_same_rows(
        adapter.association_rules(actual, min_threshold=0.4001),
        reference.association_rules(expected, min_threshold=0.4001),
    )


def test_rules_at_the_threshold_are_kept_where_mlxtend_has_rounding_errors(examples):
    itemsets = adapter.apriori(encode_onehot(list(bk.read_baskets(examples / "textbook.csv"))), 0.5)
    assert len(adapter.association_rules(itemsets)) == 5
    assert len(reference.association_rules(itemsets)) == 3


def test_inverse_transform_restores_baskets():
    encoder = adapter.TransactionEncoder()
    matrix = encoder.fit_transform([["b", "a", "a"], []], sparse=True)
    assert encoder.inverse_transform(matrix) == [["a", "b"], []]


def test_unsupported_input_raises_with_specific_code():
    frame = encode_onehot(brute.parse_baskets("ab*2, a"))
    with pytest.raises(ValueError, match="null_values=True") as raised:
        adapter.fpgrowth(frame, null_values=True)
    assert raised.value.code == ErrorCode.INVALID_OPTION
    with pytest.raises(ValueError, match=r"\b2\b") as raised:
        adapter.apriori(frame * 2)
    assert raised.value.code == ErrorCode.INVALID_VALUE
    with pytest.raises(ValueError, match="support_only=True") as raised:
        adapter.association_rules(adapter.fpmax(frame))
    assert raised.value.code == ErrorCode.INSUFFICIENT_DATA


def test_frame_without_columns_has_no_itemsets():
    actual = adapter.apriori(pd.DataFrame([[]]))
    assert (list(actual.columns), len(actual)) == (["support", "itemsets"], 0)
