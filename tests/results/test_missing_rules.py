import re

import pytest

import basketry as bk
from basketry.errors import ErrorCode


@pytest.mark.parametrize(
    ("options", "antecedent", "consequent", "expected_text", "expected_options"),
    [
        ({}, "gin", "tonic water", "is not absent", []),
        ({}, "milk", "eggs", "could be chance", ["alpha"]),
        ({}, "gin", "candles", "no commoner together", []),
        ({}, ["gin", "milk"], "tonic water", '"milk" adds nothing', []),
        ({"min_count": 100}, "gin", "tonic water", r"\b100 baskets.*min_count=81", ["min_count"]),
        ({"max_size": 2}, ["gin", "limes"], "tonic water", "max_size=3", ["max_size"]),
        ({"excluding": "gin"}, "gin", "tonic water", "excluded", ["excluding"]),
        ({"consequent": "limes"}, "gin", "tonic water", "excluded", ["consequent"]),
        ({"min_confidence": 0.9}, "gin", "tonic water", "excluded", ["min_confidence"]),
        ({"top": 1}, "tonic water", "gin", "is significant", []),
    ],
)
def test_why_not_states_the_counts_and_the_first_reason(
    orders, options, antecedent, consequent, expected_text, expected_options
):
    items = {antecedent} if isinstance(antecedent, str) else set(antecedent)
    matching_baskets = [basket for basket in orders if items <= set(basket)]
    reason = bk.discover_rules(orders, **options).why_not(antecedent, consequent)
    assert reason.startswith(f"Of {len(matching_baskets)} baskets with ")
    assert f", {sum(consequent in basket for basket in matching_baskets)} (" in reason
    assert re.search(expected_text, reason)
    assert reason.options == expected_options


def test_why_not_agrees_with_the_search_on_every_pair(orders):
    discoveries = bk.discover_rules(orders)
    mined_rules = bk.association_rules(
        orders, min_count=20, min_confidence=0, max_size=2, min_lift=2
    )
    for rule in mined_rules:
        sides = {side: rule[side] for side in ("antecedent", "consequent")}
        is_significant = "It is significant" in discoveries.head(0).why_not(**sides)
        assert is_significant == bool(len(discoveries.filter(**sides)))


def test_why_not_raises_for_a_loaded_result_or_an_invalid_rule(orders, tmp_path):
    discoveries = bk.discover_rules(orders)
    discoveries.write(tmp_path / "rules.parquet")
    assert bk.load(tmp_path / "rules.parquet").to_polars().equals(discoveries.to_polars())
    with pytest.raises(bk.OptionError) as error:
        bk.load(tmp_path / "rules.parquet").why_not("gin", "limes")
    assert error.value.code == ErrorCode.INSUFFICIENT_DATA
    with pytest.raises(bk.OptionError, match="'gin' -> 'gin'") as error:
        discoveries.why_not("gin", "gin")
    assert error.value.code == ErrorCode.INVALID_OPTION
