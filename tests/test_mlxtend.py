import io
import random

import pandas as pd
import pytest
from mlxtend import frequent_patterns as reference
from mlxtend.preprocessing import TransactionEncoder as ReferenceEncoder
from sklearn.base import clone

from basketry import mlxtend as adapter
from tests import brute

ROWS = brute.generate_baskets(random.Random(0), 97, 6, 0.5)
ONEHOT = pd.DataFrame(ReferenceEncoder().fit_transform(ROWS))


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda module, _: module.association_rules(module.fpmax(ONEHOT, 0.1)),
        lambda module, _: module.association_rules(module.apriori(ONEHOT), null_values=True),
        lambda module, _: module.association_rules(module.apriori(ONEHOT, 1)),
        lambda module, _: module.association_rules(module.apriori(ONEHOT, 0.1), metric="unknown"),
        lambda module, _: module.apriori(ONEHOT, 0),
        lambda module, _: module.fpgrowth(ONEHOT * 2),
        lambda _, encoder: encoder().fit([["a"]]).transform([["b"]]),
        lambda _, encoder: encoder().fit([["a", 1]]),
        lambda _, encoder: encoder().transform([["a"]]),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_invalid_call_raises_the_same_exception_type_as_mlxtend(invalid_call):
    with pytest.raises(Exception) as expected:
        invalid_call(reference, ReferenceEncoder)
    with pytest.raises(expected.type):
        invalid_call(adapter, adapter.TransactionEncoder)


def test_empty_results_have_the_same_dtypes_as_mlxtend():
    def get_result_dtypes(module):
        rules = module.association_rules(module.apriori(ONEHOT, 0.4))
        return [
            frame.dtypes.to_dict()
            for frame in (module.apriori(ONEHOT, 1), module.fpgrowth(ONEHOT, 1), rules)
        ]

    assert get_result_dtypes(adapter) == get_result_dtypes(reference)


@pytest.mark.parametrize(
    "lose_precision",
    [
        lambda frame: frame.round(3),
        lambda frame: frame.round(9),
        lambda frame: frame.astype({"support": "float32"}),
        lambda frame: pd.read_json(io.StringIO(frame.to_json())),
    ],
)
def test_rounded_supports_give_the_same_rules_as_mlxtend(lose_precision):
    def compute_confidences(module):
        rules = module.association_rules(
            lose_precision(reference.apriori(ONEHOT, 0.1)).assign(
                itemsets=lambda frame: frame["itemsets"].map(frozenset)
            ),
            min_threshold=0.5123,
        )
        return {
            (rule.antecedents, rule.consequents): rule.confidence for rule in rules.itertuples()
        }

    assert compute_confidences(adapter) == pytest.approx(compute_confidences(reference), 1e-6)
    assert len(compute_confidences(adapter)) > 20


def test_encoder_supports_clone_and_set_output():
    frame = (
        clone(adapter.TransactionEncoder())
        .set_output(transform="pandas")
        .fit_transform([["b", "a"], ["a"]])
    )
    assert frame.to_dict("list") == {"a": [True, True], "b": [True, False]}
