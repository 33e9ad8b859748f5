import pytest

import basketry as bk

TEXTS = [
    "Vaccines work",
    "the vaccines are late",
    "a #vaccine",
    "Vaccine? No, not today",
    "two jabs",
    "@jabs",
]


def read_texts(texts=TEXTS, **options):
    return bk.read_baskets(texts, layout="text", keep_duplicates=True, **options)


def test_negation_is_kept():
    assert list(read_texts(["It was not good, I can't say no"])) == [
        ["can't", "good", "no", "not", "say"]
    ]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 2),
        ({"stem": True}, 3),
        ({"merge_hashtags": True, "synonyms": {"#vaccine": ["#vaccines", 19]}}, 4),
        ({"stem": "english", "merge_hashtags": True, "synonyms": [["shot", "vaccine"]]}, 4),
        ({"synonyms": {"Vaccines": ["JABS", "vaccine"]}}, 4),
        ({"stem": True, "synonyms": {"jab": "shot", "shots": "vaccine"}}, 4),
    ],
)
def test_word_forms_merge_under_the_most_frequent(options, count):
    counts = dict(bk.frequent_itemsets(read_texts([*TEXTS, "vaccines"], **options), min_count=1))
    assert counts[frozenset(["vaccines"])] == count + 1
    assert counts[frozenset(["@jabs"])] == 1


def test_stems_match_across_data_sets_with_different_labels():
    rules = bk.association_rules(read_texts(["vaccines work"] * 2, stem=True), min_count=2)
    assert rules.evaluate(read_texts(["the vaccine works"], stem=True)).to_polars()[
        "count"
    ].to_list() == [1, 1]


@pytest.mark.parametrize(
    "options", [{"stem": "klingon"}, {"synonyms": {"flu shot": "jab"}}, {"synonyms": ["a", "b"]}]
)
def test_invalid_option_raises_and_is_named(options):
    with pytest.raises(bk.OptionError) as error:
        read_texts(**options)
    assert error.value.options == list(options)


def test_command_reads_synonyms_from_a_file(command, tmp_path):
    (tmp_path / "t.csv").write_text("id,text\n1,jab\n2,vax now\n3,vax ok\n")
    (tmp_path / "s.csv").write_text('"Jab";vaccine\n\nvax;vaccine\n')
    options = (
        "--text",
        "text",
        "--synonyms",
        tmp_path / "s.csv",
        "--keep-duplicates",
        "--min-count",
        3,
    )
    assert '[""vax""]",1,3' in command("itemsets", tmp_path / "t.csv", *options)[1]
