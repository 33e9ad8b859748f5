import csv
import json

import polars as pl
import pytest

import basketry as bk

SEQUENCES = [["tent", ['"gas", blue', "stove"]], ["tent", "map", ['"gas", blue', "stove"]], ["map"]]


@pytest.fixture
def sequences():
    return bk.mine_sequences(SEQUENCES, min_count=2, max_gap=2)


def test_frame_has_nested_lists(sequences):
    frame = sequences.to_polars()
    assert frame.schema == {
        "sequence": pl.List(pl.List(pl.String)),
        "size": pl.Int64,
        "count": pl.Int64,
        "support": pl.Float64,
    }
    assert frame.row(-1) == ([["tent"], ['"gas", blue', "stove"]], 3, 2, 2 / 3)
    assert sequences.head(0).to_polars().schema == frame.schema


def test_filter_sort_and_head(sequences):
    longest = (
        sequences.filter("size < 3", containing="tent", excluding="stove").sort("size").head(1)
    )
    assert list(longest) == [((("tent",), ('"gas", blue',)), 2)]


@pytest.mark.parametrize("row_count", [0, 10])
def test_stored_file_loads(sequences, row_count, tmp_path):
    sequences = sequences.head(row_count)
    sequences.write(tmp_path / "out.parquet", codes=True)
    loaded = bk.load(tmp_path / "out.parquet")
    assert (list(loaded), loaded.settings) == (list(sequences), sequences.settings)


def test_text_formats_keep_the_events(sequences, tmp_path):
    def write_text(name, **options):
        sequences.write(tmp_path / name, **options)
        return (tmp_path / name).read_text()

    expected = sequences.to_polars()
    assert json.loads(write_text("out.json")) == expected.to_dicts()
    rows = csv.DictReader(write_text("out.csv").splitlines())
    assert [json.loads(row["sequence"]) for row in rows] == expected["sequence"].to_list()
    assert write_text("out.txt").splitlines()[-1] == r'tent -> "\"gas\", blue" stove (2)'
    assert "tent -> stove," in write_text("plain.csv", plain=True)
    assert "a maximum gap of 2 events" in write_text("out.md", intervals=True)


@pytest.mark.parametrize("suffix", ["html", "xlsx", "tex", "jsonl", "csv", "txt"])
@pytest.mark.parametrize("min_count", [2, 9])
def test_other_formats_take_integer_items_and_empty_results(suffix, min_count, tmp_path):
    path = tmp_path / f"out.{suffix}"
    bk.mine_sequences([[1, [2, 3]]] * 2, min_count=min_count).write(path, codes=True)
    assert path.stat().st_size or min_count == 9
    if suffix == "html" and min_count == 2:
        assert ", then " in path.read_text()
