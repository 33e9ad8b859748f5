import numpy as np
import polars as pl
import pytest

import basketry as bk
from tests.texts import build_texts


def build_production_runs(compute_fault_rates):
    """Return 5,000 runs with independent `shift`, `machine` and `supplier`, and a boolean `fault`."""
    rng = np.random.default_rng(0)
    runs = {
        "shift": rng.choice(["day", "night"], 5000),
        "machine": rng.choice(["m1", "m2", "m3", "m4"], 5000),
        "supplier": rng.choice(["north", "south"], 5000),
    }
    rates = compute_fault_rates(runs["shift"] == "night", runs["machine"] == "m3")
    return pl.DataFrame({**runs, "fault": np.where(rng.random(5000) < rates, "yes", "no")})


@pytest.mark.parametrize(
    ("compute_fault_rates", "expected"),
    [
        (lambda night, m3: np.where(night & m3, 0.2, 0.002), ["machine=m3", "shift=night"]),
        (
            lambda night, m3: np.where(m3, np.where(night, 0.3, 0.05), 0.01),
            ["machine=m3", "shift=night"],
        ),
        (lambda night, m3: np.where(m3, np.where(night, 0.3, 0.2), 0.002), ["machine=m3"]),
    ],
)
def test_most_specific_cause_of_rare_class_leads(compute_fault_rates, expected):
    runs = build_production_runs(compute_fault_rates)
    rules = bk.discover_rules(bk.read_baskets(runs, target="fault")).to_polars()
    assert rules.select("antecedent", "consequent", "family").row(0) == (expected, ["fault=yes"], 1)
    assert rules.filter(pl.col("antecedent") == ["machine=m3"])["family"].to_list() == [1]


def test_rare_class_ranks_before_stronger_rules_of_common_classes():
    rng = np.random.default_rng(0)
    shifts, machines = rng.choice(["day", "night"], 5000), rng.choice(["m1", "m2", "m3"], 5000)
    is_scrap = rng.random(5000) < np.where(machines == "m3", 0.08, 0.005)
    grades = np.where(is_scrap, "scrap", np.where(shifts == "day", "a", "b"))
    runs = pl.DataFrame({"shift": shifts, "machine": machines, "grade": grades})
    first_rule, *_ = bk.discover_rules(bk.read_baskets(runs, target="grade"))
    assert (first_rule["antecedent"], first_rule["consequent"]) == (["machine=m3"], ["grade=scrap"])


def get_first_words(texts):
    first_rule, *_ = bk.discover_rules(bk.read_baskets(texts, layout="text"))
    return {*first_rule["antecedent"], *first_rule["consequent"]}


@pytest.mark.parametrize(
    "parts", [("@clinic", "#chat"), ("enter", "chance", "win", "prize", "fans")]
)
def test_topic_ranks_before_more_frequent_mention_or_template(parts):
    assert get_first_words(build_texts({parts: 100, ("flu", "fever"): 60})) == {"flu", "fever"}


def test_topic_ranks_before_more_frequent_prefix_and_suffix():
    polls = [f"Poll: {text} Vote here" for text in build_texts({}, 100, seed=1)]
    assert get_first_words(polls + build_texts({("flu", "fever"): 60})) == {"flu", "fever"}
