"""The same baskets, in every layout and format."""

import csv
import gzip
import io
import json
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import basketry as bk
from basketry.errors import ErrorCode

LABELS = ["bread", "crème fraîche", "don't", "NA", 'pan 12"', "salt, sea"]
LONG_OPTIONS = {"basket": "order", "item": "product"}
BASKETS = st.lists(
    st.lists(st.sampled_from(LABELS), min_size=1, unique=True), min_size=1, max_size=8
)


def format_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def iter_frame_sources(frame, options, directory, name):
    """Yield (source, `options`) for `frame` in each in-memory type and each tabular file format."""
    yield from (
        (source, options)
        for source in (
            frame,
            frame.lazy(),
            frame.to_pandas(),
            frame.to_arrow(),
            duckdb.from_arrow(frame.to_arrow()),
        )
    )
    writers = {
        "parquet": frame.write_parquet,
        "json": frame.write_json,
        "jsonl": frame.write_ndjson,
    }
    if pl.List not in frame.dtypes:
        writers |= {"csv": frame.write_csv, "xlsx": frame.write_excel}
        writers["tsv"] = lambda path: frame.write_csv(path, separator="\t")
        writers["csv.gz"] = lambda path: path.write_bytes(gzip.compress(frame.write_csv().encode()))
    for suffix, write in writers.items():
        write(directory / f"{name}.{suffix}")
        yield directory / f"{name}.{suffix}", options


def iter_sources(rows, directory):
    """Yield (source, options) for the baskets `rows` in each layout and format."""
    flags = np.array([[name in row for name in LABELS] for row in rows])
    lines = pl.DataFrame(
        [(i, name) for i, row in enumerate(rows) for name in row],
        ["order", "product"],
        orient="row",
    )
    yield from (
        (source, {})
        for source in (
            rows,
            map(set, rows),
            dict(enumerate(rows)),
            pd.Series(rows),
            pl.Series(rows),
        )
    )
    yield from (
        (matrix, {"columns": LABELS})
        for matrix in (flags, flags.astype(int), scipy.sparse.csr_array(flags))
    )
    yield pd.DataFrame(flags, columns=LABELS).astype(pd.SparseDtype(bool, False)), {}
    yield from iter_frame_sources(lines, LONG_OPTIONS, directory, "long")
    yield from iter_frame_sources(
        pl.DataFrame(flags.astype(int), LABELS, orient="row"),
        {"layout": "onehot"},
        directory,
        "onehot",
    )
    yield from iter_frame_sources(pl.DataFrame({"items": rows}), {}, directory, "lists")
    joined = pl.DataFrame({"id": range(len(rows)), "items": [";".join(row) for row in rows]})
    yield from iter_frame_sources(
        joined, {"item_list": "items", "item_separator": ";"}, directory, "joined"
    )
    attributes = "".join(
        f"@attribute {json.dumps(name, ensure_ascii=False)} {{0,1}}\n" for name in LABELS
    )
    sparse = ("{" + ",".join(f"{i} 1" for i in np.flatnonzero(row)) + "}" for row in flags)
    label_lines = "".join(f"@ITEM={i}={name}\n" for i, name in enumerate(LABELS))
    texts = {
        "ragged.csv": format_csv(rows),
        "arrays.json": json.dumps(rows),
        "arrays.jsonl": "\n".join(map(json.dumps, rows)),
        "dense.arff": f"@relation r\n{attributes}@data\n{format_csv(flags.astype(int))}",
        "sparse.arff": f"@relation r\n{attributes}@data\n" + "\n".join(sparse),
        "spmf.txt": label_lines + format_csv(map(np.flatnonzero, flags), " "),
    }
    ragged_options = {"layout": "lists", "separator": ",", "skip_rows": 0}
    if max(map(len, rows)) == 1:  # a lone column with "salt, sea" would be inferred as joined items
        ragged_options["columns"] = 1
    for name, text in texts.items():
        (directory / name).write_text(text, "utf-8")
        yield directory / name, ragged_options if name == "ragged.csv" else {}
    for half in (0, 1):
        lines[half::2].write_csv(directory / f"half{half}.csv")
    yield [directory / "half0.csv", directory / "half1.csv"], LONG_OPTIONS


@settings(max_examples=6)
@given(rows=BASKETS)
def test_every_layout_and_format_gives_the_same_rules(rows, tmp_path, execution_mode):
    expected = bk.association_rules(rows, min_count=1, max_size=3).to_polars()
    for source, options in iter_sources(rows, tmp_path):
        baskets = bk.read_baskets(source, **options)
        assert len(baskets) == len(rows), source
        assert (
            bk.association_rules(baskets, min_count=1, max_size=3).to_polars().equals(expected)
        ), source


@pytest.mark.parametrize(
    ("path", "options", "basket_count", "item_count"),
    [
        ("fimi/chess.dat.gz", {}, 3196, 75),
        ("fimi/mushroom.dat.gz", {}, 8124, 119),
        ("fimi/retail.dat.gz", {}, 88_162, 16_470),
        ("fimi/T10I4D100K.dat.gz", {}, 100_000, 870),
        ("fimi/BMS-WebView-1.dat.gz", {}, 59_602, 497),
        ("fimi/covtype.dat.gz", {}, 581_012, 64),
        ("retail/groceries.csv", {}, 9835, 169),
        (
            "retail/Groceries_dataset.csv",
            {"basket": ["Member_number", "Date"], "item": "itemDescription"},
            14_963,
            167,
        ),
        ("retail/Market_Basket_Optimisation.csv", {}, 7501, 119),
        ("retail/cosmetics.csv", {}, 1000, 14),
        ("tables/mushrooms.csv", {}, 8124, 118),
        ("tables/adult.data.gz", {"columns": [10, 15]}, 32_561, 4),
        ("tables/weather.nominal.arff", {}, 14, 12),
    ],
)
def test_public_data_sets_have_the_expected_counts(path, options, basket_count, item_count, data):
    baskets = bk.read_baskets(data / path, **options)
    assert (len(baskets), len(baskets.items)) == (basket_count, item_count)


def test_online_retail_summary_accounts_for_every_row(online_retail):
    summary = online_retail.summary
    assert (len(online_retail), summary.rows) == (20_726, 541_909)
    assert (
        summary.rows_used
        == sum(map(len, online_retail)) + summary.merged["repeats of an item in a basket"]
    )
    assert any(re.search(r"\b3%.*\b101\b.*\b76%", warning) for warning in summary.warnings)


def test_integers_stay_integers_and_text_files_give_strings_in_natural_order(write_file):
    assert bk.read_baskets([[10, 2.0, None], [-1, 2**40]]).items == [-1, 2, 10, 2**40]
    assert bk.read_baskets(
        pd.DataFrame({"o": [1, 1, 2], "i": [10, None, 2]}), basket="o", item="i"
    ).items == [2, 10]
    assert bk.read_baskets(write_file("10 2\n2\n", "a.dat")).items == ["2", "10"]
    assert bk.read_baskets([["b1x10", "B1x2", "a", "b1", "10", "9z"]]).items == [
        "9z",
        "10",
        "a",
        "b1",
        "B1x2",
        "b1x10",
    ]


@pytest.mark.parametrize(
    ("source", "code", "options", "offending_value"),
    [
        (["tea", "jam"], ErrorCode.UNSUPPORTED_SOURCE, {"layout"}, "'tea'"),
        ([[1], ["1"]], ErrorCode.MIXED_TYPES, set(), "'1'"),
        ([[1.5]], ErrorCode.INVALID_VALUE, set(), "1.5"),
        ([[["a"]]], ErrorCode.INVALID_VALUE, set(), "collection"),
        (
            pd.DataFrame({"a": ["p", "q", "p"], "b": ["x", "x", "y"]}),
            ErrorCode.AMBIGUOUS_COLUMNS,
            {"layout"},
            'layout="table"',
        ),
        (pd.DataFrame({"a": [1, "1"], "b": ["x", "y"]}), ErrorCode.MIXED_TYPES, set(), '"a"'),
        (np.array([[1, 5], [2, 3]]), ErrorCode.AMBIGUOUS_COLUMNS, {"layout"}, 'layout="onehot"'),
        (7, ErrorCode.UNSUPPORTED_SOURCE, set(), "type int"),
        ("no such file.csv", ErrorCode.UNREADABLE_SOURCE, set(), "no such file.csv"),
    ],
)
def test_invalid_source_raises_a_specific_error(source, code, options, offending_value):
    with pytest.raises(bk.InputError, match=re.escape(offending_value)) as error:
        bk.read_baskets(source)
    assert error.value.code == code
    assert options <= set(error.value.options)


def test_texts_are_not_interpreted_as_paths(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("sore arm\n", "flu")
    for first, words in (("flu", ["flu"]), ("-", [])):
        assert list(bk.read_baskets([first, "shot"], layout="text")) == [words, ["shot"]]
