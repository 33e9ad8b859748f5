import random

import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests import brute

FIRST_LEVELS = {
    "1": 4,
    "2": 5,
    "3": 4,
    "4": 4,
    "5": 2,
    "12": 4,
    "13": 3,
    "14": 2,
    "23": 4,
    "24": 3,
    "34": 2,
}


@pytest.mark.parametrize(
    ("method", "later_levels"),
    [
        ("extend", {"123": 3, "124": 2, "134": 1, "234": 2, "1234": 1}),
        ("join", {"123": 3, "234": None}),
    ],
)
def test_apriori_candidates_match_textbook(method, later_levels, examples):
    solution = bk.explain(examples / "textbook.csv", 0.5, 0.8, candidates=method)
    rows = solution.candidates.select("items", "count").rows()
    assert [("".join(items).replace("I", ""), count) for items, count in rows] == list(
        (FIRST_LEVELS | later_levels).items()
    )
    assert (len(solution.itemsets), len(solution.rules)) == (9, 5)
    assert ("| {I2, I3, I4} | {I3, I4} |" in solution.to_markdown()) == (method == "join")


def test_threshold_and_rule_table_match_textbook(examples):
    solution = bk.explain(examples / "textbook.csv", 0.5, 0.8)
    assert solution.itemsets.settings["min_count"] == 3
    text = solution.to_markdown()
    assert "0.5 x 6 baskets = 3" in text
    for line in (
        "{I1, I3} -> {I2} | 3/6 | 3/3 | 100% | (3/3)/(5/6) = 1.2 | selected",
        "{I1} -> {I2} | 4/6 | 4/4 | 100% | (4/4)/(5/6) = 1.2 | selected",
        "{I3} -> {I2} | 4/6 | 4/4 | 100% | (4/4)/(5/6) = 1.2 | selected",
        "{I2} -> {I1} | 4/6 | 4/5 | 80% | (4/5)/(4/6) = 1.2 | selected",
        "{I2} -> {I3} | 4/6 | 4/5 | 80% | (4/5)/(4/6) = 1.2 | selected",
        "{I1, I2} -> {I3} | 3/6 | 3/4 | 75% | (3/4)/(4/6) = 1.12 | rejected",
        "{I2, I3} -> {I1} | 3/6 | 3/4 | 75% | (3/4)/(4/6) = 1.12 | rejected",
        "{I1} -> {I2, I3} | 3/6 | 3/4 | 75% | (3/4)/(4/6) = 1.12 | rejected",
        "{I3} -> {I1, I2} | 3/6 | 3/4 | 75% | (3/4)/(4/6) = 1.12 | rejected",
        "{I2} -> {I1, I3} | 3/6 | 3/5 | 60% | (3/5)/(3/6) = 1.2 | rejected",
    ):
        assert line in text


@pytest.mark.parametrize("algorithm", ["apriori", "growth"])
@pytest.mark.parametrize(
    ("count", "confidence", "expected_counts"), [(2, 0.5, (13, 16)), (3, 0.6, (11, 16))]
)
def test_exercise_itemset_and_rule_counts_match_answers(
    count, confidence, expected_counts, algorithm, examples
):
    solution = bk.explain(
        examples / f"exercise_count{count}.csv",
        min_count=count,
        min_confidence=confidence,
        algorithm=algorithm,
    )
    assert (len(solution.itemsets), len(solution.rules)) == expected_counts
    assert f"{expected_counts[0]} frequent itemsets" in repr(solution)
    assert f"{expected_counts[1]} strong rules" in repr(solution)


def test_fp_tree_and_pattern_base_match_han_and_kamber(examples):
    text = bk.explain(
        examples / "exercise_count2.csv", min_count=2, algorithm="growth"
    ).to_markdown()
    assert "root\n├── I2: 7\n│   ├── I1: 4\n│   │   ├── I5: 1" in text
    assert "| {I2, I1} | 1 |\n| {I2, I1, I3} | 1 |" in text
    assert "root\n└── I2: 2\n    └── I1: 2" in text


@pytest.mark.parametrize(
    "options", [{"algorithm": "growth"}, {"candidates": "join"}, {"candidates": "extend"}]
)
def test_each_algorithm_gives_the_same_itemsets_as_mining(options):
    for seed in range(25):
        rng = random.Random(seed)
        rows, count = brute.generate_baskets(rng, rng.randint(1, 12), 5, 0.5), rng.randint(1, 4)
        assert list(bk.explain(rows, min_count=count, **options).itemsets) == list(
            bk.frequent_itemsets(rows, min_count=count)
        )


@pytest.mark.parametrize("rows", [[["a"]] * 500, [list(range(40))] * 2, [list(range(7))] * 2])
def test_oversized_exercise_raises(rows):
    with pytest.raises(bk.InputError, match="association_rules") as error:
        bk.explain(rows, min_count=2)
    assert error.value.code == ErrorCode.INPUT_TOO_LARGE


def test_labels_are_escaped_in_every_format():
    solution = bk.explain([["<b>|x", "[red]\x1b[2J"]], min_count=1, algorithm="growth")
    assert "<b>" not in solution._repr_html_()
    assert "\\<b>\\|x" in solution.to_markdown()
    assert "[red]\\u001b[2J" in repr(solution)


@pytest.mark.parametrize(
    ("kind", "itemset_count", "line"),
    [
        ("closed", 9, "| {I4} | 2 | not closed | {I2, I4}, count 2 |"),
        ("maximal", 3, "| {I1, I3} | 4 | not maximal | {I1, I2, I3}, count 2 |"),
    ],
)
def test_closed_and_maximal_itemsets_match_han_and_kamber(kind, itemset_count, line, examples):
    solution = bk.explain(examples / "exercise_count2.csv", min_count=2, kind=kind)
    expected = bk.frequent_itemsets(examples / "exercise_count2.csv", min_count=2, kind=kind)
    assert (len(solution.itemsets), dict(solution.itemsets)) == (itemset_count, dict(expected))
    text = solution.to_markdown()
    assert line in text
    assert f"{itemset_count} {kind} itemsets" in text
    assert "| {I5} -> {I1} | 2/9 | 2/2 | 100% | (2/2)/(6/9) = 1.5 | selected |" in text
