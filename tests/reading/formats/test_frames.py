import datetime as dt
import sqlite3
from contextlib import closing

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.exports import generate_sales

LONG_OPTIONS = {"basket": "o", "item": "i"}
INDIA = dt.timezone(dt.timedelta(hours=5, minutes=30))


def test_pandas_intervals_mixed_objects_and_nan_are_converted():
    frame = pd.DataFrame({"age": pd.cut([20, 50], [0, 40, 99]), "pay": [1, "refused"]})
    assert list(bk.read_baskets(frame, layout="table")) == [
        ["age=(0, 40]", "pay=1"],
        ["age=(40, 99]", "pay=refused"],
    ]
    assert list(bk.read_baskets(["flu", float("nan")], layout="text")) == [["flu"], []]


def test_unnamed_pandas_index_is_not_an_item(tmp_path):
    frame = pd.DataFrame({"colour": ["red", "blue"] * 20, "size": ["S", "S", "M", "L"] * 10})
    frame = frame[frame["size"] != "S"]
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (tmp_path / "a.parquet", pa.table(frame)):
        assert list(bk.read_baskets(source, layout="table")) == list(
            bk.read_baskets(frame, layout="table")
        )


def test_pandas_arrays_from_groupby_are_baskets():
    lines = pd.DataFrame({"order": [1, 1, 2], "product": ["tea", "jam", "tea"]})
    grouped = lines.groupby("order")["product"].unique()
    for source in (grouped, grouped.reset_index()):
        assert list(bk.read_baskets(source)) == [["jam", "tea"], ["tea"]]


def test_pandas_without_pyarrow_raises_missing_extra(python):
    script = """
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "pyarrow" else find(name, *rest)
import pandas as pd, basketry as bk
try:
    bk.read_baskets(pd.DataFrame({"o": [1], "i": ["a"]}), basket="o", item="i")
except bk.BasketryError as error:
    print(error.code, error)
"""
    output = python("-c", script).stdout
    assert output.startswith(ErrorCode.MISSING_EXTRA)
    assert "pip install pandas pyarrow" in output


def test_fractional_utc_offset_is_read_or_rejected_without_a_panic(tmp_path, capfd):
    frame = pd.DataFrame({"o": [dt.datetime(2024, 1, n, tzinfo=INDIA) for n in (1, 2)], "i": "a"})
    frame.to_parquet(tmp_path / "a.parquet")
    assert [len(bk.read_baskets(s, **LONG_OPTIONS)) for s in (frame, tmp_path / "a.parquet")] == [
        2,
        2,
    ]
    with pytest.raises(bk.InputError, match=r"\+05:30.*UTC"):
        bk.read_baskets(pa.table(frame), **LONG_OPTIONS)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "column",
    [pa.array([["a"]], pa.list_view(pa.string())), pa.RunEndEncodedArray.from_arrays([1], ["a"])],
)
def test_unsupported_arrow_type_raises(column):
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(pa.table({"i": column}))
    assert error.value.code == ErrorCode.UNSUPPORTED_SOURCE


def test_sparse_frame_accepts_a_column_range():
    flags = pd.DataFrame([[True] * 4], columns=list("abcd")).astype(pd.SparseDtype(bool, False))
    assert list(bk.read_baskets(flags, columns="b:d")) == [["b", "c", "d"]]


def test_database_cursor_gives_order_lines():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute('create table lines ("order" integer, sku text)')
        connection.executemany("insert into lines values (?, ?)", [(1, "a"), (1, "b"), (2, "a")])
        assert list(bk.read_baskets(connection.execute("select * from lines"))) == [
            ["a", "b"],
            ["a"],
        ]


@pytest.mark.parametrize("is_enum", [False, True])
def test_categorical_columns_read_as_text(is_enum, tmp_path):
    lines = generate_sales(60).select(
        "order", "name", "store", pl.col("time", "price").cast(pl.String)
    )
    texts = lines.select(pl.selectors.string())
    dtypes = {c.name: pl.Enum(c.unique()) if is_enum else pl.Categorical for c in texts}
    lines.cast(dtypes).write_parquet(tmp_path / "lines.parquet")
    baskets, expected = (
        bk.read_baskets(source, only="store <> 'Quay' and price > 2")
        for source in (tmp_path / "lines.parquet", lines)
    )
    assert (list(baskets), baskets.summary.roles) == (list(expected), expected.summary.roles)
