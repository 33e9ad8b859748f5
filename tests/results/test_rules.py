import random

import polars as pl
import pytest

import basketry as bk
from tests import brute


def test_filter_equals_brute_force_with_the_same_constraints():
    rows = brute.generate_baskets(random.Random(3), 40, 7, 0.6)
    rules = bk.association_rules(rows, min_count=4)
    options = {
        "containing": [1],
        "excluding": [2],
        "antecedent": [0, 1, 3, 4],
        "consequent": [1, 5, 7],
    }
    assert (
        brute.to_rule_rows(rules.filter(**options))
        == brute.find_rules(rows, 4, 0.5, **options)
        != []
    )
    assert brute.to_rule_rows(rules.filter("lift >= 1.25")) == brute.find_rules(
        rows, 4, 0.5, min_lift=1.25
    )
    single_consequents = rules.filter(pl.col("consequent").list.len() == 1)
    assert brute.to_rule_rows(single_consequents) == brute.find_rules(
        rows, 4, 0.5, max_consequent_size=1
    )


def test_evaluate_counts_the_same_rules_on_other_data(execution_mode):
    generator = random.Random(4)
    rules = bk.association_rules(brute.generate_baskets(generator, 30, 7, 0.6), min_count=4)
    other_baskets = [
        [item + 1 for item in row] for row in brute.generate_baskets(generator, 200, 7, 0.5)
    ]

    def count_baskets(items):
        return sum(set(items) <= set(row) for row in other_baskets)

    expected = [
        (a, c, count_baskets(a + c), count_baskets(a), count_baskets(c))
        for a, c, *_ in brute.to_rule_rows(rules)
    ]
    assert brute.to_rule_rows(rules.evaluate(other_baskets)) == expected
    with pytest.raises(bk.InputError):
        rules.evaluate([["x", "y"]])


def test_evaluate_matches_items_by_code_spelling_and_bin_edges(write_file, tmp_path):
    training_file = write_file("age,drink\n" + "20,Tea\n25,Tea\n60,Gin\n70,Gin\n")
    rules = bk.association_rules(
        bk.read_baskets(training_file, bins={"age": [40]}, target="drink"), min_count=2
    )
    rules.write(tmp_path / "rules.parquet")
    other_baskets = bk.read_baskets(
        write_file("Age,Drink\n39,TEA\n18,tea\n40,tea\n90,gin\n", "other.csv"), layout="table"
    )
    assert sorted(
        brute.to_rule_rows(bk.load(tmp_path / "rules.parquet").evaluate(other_baskets))
    ) == [
        (["age=40 and over"], ["drink=Gin"], 1, 2, 1),
        (["age=under 40"], ["drink=Tea"], 2, 2, 3),
    ]


def test_sort_key_after_evaluate_names_the_column_that_is_sorted():
    baskets = [["a", "b"], ["a", "c"], ["c"]]
    rules = bk.association_rules(baskets, min_count=1)
    evaluated = rules.evaluate(baskets)
    assert evaluated.settings["sort_by"] == "first_lift"
    assert evaluated.evaluate(baskets).settings["sort_by"] == "first_lift"
    assert "sort_by" not in evaluated.sort("lift").evaluate(baskets).settings
    assert "sort_by" not in rules.sort("phi").evaluate(baskets).settings
