import csv
import json

import polars as pl
import pytest

import basketry as bk
from basketry.output import text_files
from basketry.output.document import Document
from tests.brute import parse_baskets


def test_csv_lists_are_json_arrays(special_label_rules, tmp_path):
    special_label_rules.write(tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text("utf-8")
    rows = list(csv.DictReader(text.splitlines()))
    assert [json.loads(row["antecedent"]) for row in rows] == special_label_rules.to_polars()[
        "antecedent"
    ].to_list()
    assert "\x1b" not in text
    assert "\x9b" not in text


def test_csv_escapes_group_names_that_look_like_formulas(tmp_path):
    bk.compare_groups({"=1+1": parse_baskets("a*50"), "@x": parse_baskets("b*50")}).write(
        tmp_path / "out.csv"
    )
    assert pl.read_csv(tmp_path / "out.csv")["group"].to_list() == ["'=1+1", "'@x"]


@pytest.mark.parametrize("text", ["ab*2, b, c", "a"])
def test_json_is_strict(text, tmp_path):
    rules = bk.association_rules(parse_baskets(text), min_count=1, measures="conviction")
    for name in ("out.json", "out.jsonl"):
        rules.write(tmp_path / name)
    rows = json.loads((tmp_path / "out.json").read_text(), parse_constant=pytest.fail)
    assert rows == [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row["conviction"] for row in rows] == ([1.5, None] if len(rules) else [])


def test_txt_has_one_itemset_per_line_and_quotes_labels_with_spaces(tmp_path):
    bk.frequent_itemsets([["shot", "flu"], ["flu"], ["a b"]], min_count=1).write(
        tmp_path / "out.txt"
    )
    assert (tmp_path / "out.txt").read_text() == 'flu (2)\n"a b" (1)\nshot (1)\nflu shot (1)\n'


def test_txt_layout_follows_the_subject_and_not_the_column_names():
    frame = pl.DataFrame({"items": [["a", "b"]], "count": [3], "group": ["x"]})
    chunks = text_files.iter_txt_bytes(Document.from_frame("itemsets", frame))
    assert b"".join(chunks) == b"a b (3)\n"


@pytest.mark.usefixtures("execution_mode")
def test_jsonl_equals_polars_for_every_string_length_and_dtype():
    texts = ['é"\n'[: n % 4] + "x" * n for n in range(30)]
    floats = [0.0, -0.0, 1e-7, 1e22, 1 / 3, 1 / 3, float("inf"), float("nan"), None, 2.5]
    frame = pl.DataFrame(
        {
            "items": [texts[n % 7 : n] for n in range(30)],
            "text": texts,
            "special_float": floats * 3,
            "finite_float": floats[:6] * 5,
            "count": [n // 4 for n in range(30)],
            "flag": [True, None, False] * 10,
            "day": pl.Series(range(30)).cast(pl.Date),
            "codes": [[n] * (n % 3) for n in range(30)],
        }
    )
    for rows in (frame, frame[11:], frame[:0]):
        chunks = text_files.iter_jsonl_bytes(Document.from_frame("suggestions", rows))
        assert b"".join(chunks).decode() == rows.write_ndjson()
