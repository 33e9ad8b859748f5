import pickle

import polars as pl
import pytest

import basketry as bk
from tests.texts import build_texts, get_relations


def discover_in_texts(texts, **options):
    return bk.discover_rules(bk.read_baskets(texts, layout="text", **options))


@pytest.fixture(scope="module")
def texts():
    return build_texts({("sierra leone",): 300, ("flu", "fever"): 60})


def test_phrase_ranks_after_weaker_topic(texts):
    rules = discover_in_texts(texts).to_polars()
    leaders = rules.filter(pl.col("family").is_first_distinct())
    assert leaders.select("count", "relation").rows() == [(60, "cross"), (300, "phrase")]


@pytest.mark.parametrize(
    ("parts", "pair", "expected"),
    [
        (("recipe of the day",), ("recipe", "day"), "phrase"),
        (("new york city",), ("new", "city"), "phrase"),
        (("#get #fit",), ("#get", "#fit"), "phrase"),
        (("weight-related/illness",), ("weight-related", "illness"), "phrase"),
        (("ebola", "in liberia"), ("ebola", "liberia"), "cross"),
        (("arm is now so sore",), ("arm", "sore"), "cross"),
    ],
)
def test_relation_depends_on_fixed_word_sequence(parts, pair, expected):
    assert get_relations(discover_in_texts(build_texts({parts: 80})))[frozenset(pair)] == expected


def test_varying_stop_words_do_not_make_a_phrase():
    texts = build_texts({(f"ebola {word} liberia",): 30 for word in ("in", "from", "and")})
    assert set(get_relations(discover_in_texts(texts)).values()) == {"cross"}


@pytest.mark.parametrize(("adjacent_count", "expected"), [(30, "cross"), (70, "phrase")])
def test_phrase_needs_majority_of_texts(adjacent_count, expected):
    texts = build_texts({("heart risk",): adjacent_count, ("heart", "risk"): 100 - adjacent_count})
    assert set(get_relations(discover_in_texts(texts)).values()) == {expected}


def test_longer_rule_that_completes_a_phrase_is_a_phrase():
    texts = build_texts(
        {("white house", "obama"): 100, ("white",): 300, ("house",): 300, ("obama",): 300}
    )
    rules = discover_in_texts(texts).to_polars()
    relations = {
        (*row[0], *row[1]): row[2] for row in rules["antecedent", "consequent", "relation"].rows()
    }
    assert relations["obama", "white", "house"] == "phrase"
    assert relations["house", "white", "obama"] == "cross"


def test_words_of_one_name_share_a_family():
    texts = build_texts({("sierra leone", "ebola"): 80, ("ebola",): 200})
    rules = discover_in_texts(texts).to_polars().filter(relation="cross")
    assert (len(rules), rules["family"].n_unique()) == (4, 1)


def test_merged_forms_count_as_one_phrase():
    forms = {("flu shot",): 35, ("#flu shots",): 30, ("flu jab",): 30}
    rules = discover_in_texts(
        build_texts(forms), stem=True, merge_hashtags=True, synonyms=[["shot", "jab"]]
    )
    assert get_relations(rules) == {frozenset({"flu", "shot"}): "phrase"}


def test_subset_and_pickle_use_their_own_texts_without_the_source(tmp_path):
    early, late = build_texts({("bird flu",): 80}), build_texts({("bird", "flu"): 80}, seed=1)
    texts = [None, "", *early[:50], *early, *late]  # duplicates shift the indices
    days = ["2024-01-01"] * (len(texts) - len(late)) + ["2024-01-02"] * len(late)
    pl.DataFrame({"text": texts, "day": days}).write_csv(path := tmp_path / "texts.csv")
    baskets = pickle.loads(pickle.dumps(bk.read_baskets(path, text="text", time="day")))
    path.unlink()
    subsets = baskets.between(None, "2024-01-02"), baskets.between("2024-01-02", None)
    relations = [get_relations(bk.discover_rules(subset)) for subset in subsets]
    assert relations == [{frozenset({"bird", "flu"}): name} for name in ("phrase", "cross")]


def test_companions_have_relation(texts):
    companions = bk.companions(bk.read_baskets(texts, layout="text")).to_polars()
    relations = dict(companions.select("item", "relation").rows())
    assert (relations["sierra"], relations["flu"]) == ("phrase", "cross")


@pytest.mark.parametrize("texts", [["flu"], ["flu shot", "the"], build_texts({})])
def test_texts_without_rules_have_relation_column(texts):
    assert discover_in_texts(texts).to_polars()["relation"].to_list() == []
