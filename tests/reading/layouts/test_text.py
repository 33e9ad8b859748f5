import polars as pl
import pytest

import basketry as bk


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        (
            "RT @Ann: The FLU shot &amp;amp; #Health http://t.co/x",
            ["#health", "@ann", "flu", "shot"],
        ),
        ("Café CAFE\u0301 Straße грипп 流感 टीका", ["café", "strasse", "грипп", "टीका", "流感"]),
        (
            "Women\N{RIGHT SINGLE QUOTATION MARK}s e-cigs\tdon't\ncost 2.5 in the U.S.",
            ["2.5", "cost", "don't", "e-cigs", "u.s.", "women"],
        ),
        ("\N{LATIN SMALL LIGATURE FL}u www.x.org pic.twitter.com/a HTTP://X.CO htt…", ["flu"]),
        ("Email (Ann.Lee@example.com) or see Example.org, cdc.gov/flu", ["email", "see"]),
        ("Thanks .@ann.lee", ["@ann", "lee", "thanks"]),
        ("the of", []),
    ],
)
def test_text_is_split_into_normalized_words(text, expected_words):
    assert list(bk.read_baskets([text], layout="text")) == [expected_words]


def test_stop_words_can_be_replaced():
    assert bk.read_baskets(["The flu"], layout="text", stop_words="none").items == ["flu", "the"]
    assert bk.read_baskets(["The flu"], layout="text", stop_words=["FLU"]).items == ["the"]


def test_duplicate_texts_are_dropped_and_counted():
    viral = " ".join(f"w{i}" for i in range(30))
    frame = pl.DataFrame(
        {"text": [f"RT {viral}"] * 49 + [viral.upper()] + [f"own{i}" for i in range(950)]}
    )
    baskets = bk.read_baskets(frame, text="text")
    assert (len(baskets), sum(baskets.summary.dropped.values())) == (951, 49)
    assert baskets.matching("own7")["text"].to_list() == ["own7"]
    assert len(bk.read_baskets(frame, text="text", keep_duplicates=True)) == 1000


def test_text_column_may_contain_the_separator_and_unbalanced_quotes(write_file, execution_mode):
    path = write_file(
        '1|Mon|flu | shot\n2|Tue|"Sore arm\n3|Wed|"free" clinic\n4|Thu|cold\n', "tweets.txt"
    )
    assert list(bk.read_baskets(path, text=3)) == [
        ["flu", "shot"],
        ["arm", "sore"],
        ["clinic", "free"],
        ["cold"],
    ]


def test_health_news_tweets_are_read_and_match_their_source_rows(data):
    paths = sorted((data / "text").glob("[a-z]*.gz"))
    baskets = bk.read_baskets(paths, text=3)
    assert baskets.matching(["sierra", "leone"])["3"].str.contains("(?i)sierra").all()
    assert (
        len(
            bk.read_baskets(
                data / "text/NBChealth.txt.gz", text=3, encoding="latin-1", keep_duplicates=True
            )
        )
        == 4215
    )
