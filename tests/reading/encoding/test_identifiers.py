"""Distinct keys and items stay distinct, and a column has one type."""

import datetime as dt
import re
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import basketry as bk
from basketry.errors import ErrorCode

ORDER_LINE_ROLES = {"basket": "o", "item": "i"}
IDS = range(202401010000000001, 202401010000000005)
KEYS = {
    "decimal": pa.array(map(Decimal, IDS), pa.decimal128(38, 0)),
    "decimal with a scale": pa.array(map(Decimal, IDS), pa.decimal128(38, 2)),
    "past 64 bits": pa.array((Decimal(10**30 + n) for n in IDS), pa.decimal128(38, 0)),
    "unsigned": pa.array([2**64 - n for n in (1, 2, 3, 4)], pa.uint64()),
    "fractions": pa.array([1.0, 1.5, 2.0, 1e-9]),
    "time": pa.array(dt.time(9, 0, 0, n) for n in range(4)),
    "duration": pa.array(dt.timedelta(microseconds=n) for n in range(4)),
    "binary": pa.array([b"\xff", b"\xfe", b"tea", b"\0"]),
    "uuid": pa.array([uuid.UUID(int=n << 70).bytes for n in IDS], pa.uuid()),
}


@pytest.mark.parametrize("kind", KEYS)
def test_distinct_keys_of_any_dtype_give_distinct_baskets_and_rows(kind, tmp_path):
    table = pa.table({"o": KEYS[kind], "i": list("abcd")})
    pq.write_table(table, tmp_path / "a.parquet")
    for source in (table, tmp_path / "a.parquet"):
        baskets = bk.read_baskets(source, **ORDER_LINE_ROLES)
        assert list(baskets) == [["a"], ["b"], ["c"], ["d"]]
        assert baskets.matching("b")["i"].to_list() == ["b"]
        assert len(bk.read_baskets(source, basket="i", item="o").items) == 4


def test_long_keys_stay_exact_from_duckdb_pandas_and_records():
    records = [{"o": Decimal(key), "i": "a"} for key in IDS]
    huge = duckdb.sql(f"select ({IDS[0]} + range)::hugeint o, 'a' i from range(4)")
    for source in (huge, pd.DataFrame(records), records):
        assert bk.read_baskets(source, **ORDER_LINE_ROLES).ids.to_list() == list(IDS)


def test_long_codes_in_a_table_are_not_binned():
    frame = pl.DataFrame({"account": [*IDS, *IDS, *IDS], "kind": "a"})
    for source in (frame, frame.cast({"account": pl.Decimal(38, 0)})):
        assert bk.read_baskets(source, layout="table").items[:4] == [f"account={n}" for n in IDS]


def test_float_ids_beyond_the_exact_range_raise(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for name, keys in (("Numbers", IDS), ("Texts", map(str, IDS))):
            sheet = book.add_worksheet(name)
            sheet.write_column("A1", ["o", *keys])
            sheet.write_column("B1", "iabcd")
    frame = pl.DataFrame({"o": IDS, "i": "a"})
    for source in (
        frame.cast({"o": pl.Float64}),
        frame.with_columns(pl.col("o") % 10**9 + 2**24).cast({"o": pl.Float32}),
        tmp_path / "a.xlsx",
    ):
        with pytest.raises(bk.InputError) as error:
            bk.read_baskets(source, sheet="Numbers", **ORDER_LINE_ROLES)
        assert error.value.code == ErrorCode.ROUNDED_IDS
    assert len(bk.read_baskets(tmp_path / "a.xlsx", sheet="Texts", **ORDER_LINE_ROLES)) == 4
    for item in (float(IDS[0]), np.float32(2**25)):
        with pytest.raises(bk.InputError, match=re.escape(repr(item))):
            bk.read_baskets([[item]])


@pytest.mark.parametrize("n_lines", [3, 600_000])
def test_fraction_in_the_last_batch_does_not_split_an_item(n_lines, tmp_path):
    frame = pl.DataFrame({"o": range(n_lines + 1), "i": [1.0] * n_lines + [2.5]})
    frame.write_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert bk.read_baskets(source, **ORDER_LINE_ROLES).items == ["1.0", "2.5"]


def test_table_column_has_one_type_across_files(tmp_path):
    paths = [tmp_path / f"{name}.parquet" for name in "abc"]
    for path, columns in zip(paths, ({"x": [1.5, 2.0]}, {"x": [-3, None]}, {}), strict=True):
        pl.DataFrame({"kind": ["a", "a"], **columns}).write_parquet(path)
    value_items = [basket[1:] for basket in bk.read_baskets(paths, layout="table")]
    assert value_items == [["x=1.5"], ["x=2"], ["x=-3"], [], [], []]


def test_lone_surrogate_raises_in_python_and_stays_distinct_in_json(write_file):
    for source in ([["a\ud83d"]], pd.Series([["a\ud83d"]]), [["a\ud83d", "b"]] * 60_000):
        with pytest.raises(bk.InputError, match=r"\\ud83d"):
            bk.read_baskets(source)
    with pytest.raises(bk.InputError, match=r"\\udcff"):
        bk.frequent_itemsets([["a"]], containing="\udcff")
    items = [r"\ud83d", r"\ud83e", r"\ud83d\ude00", r"\\ud83f"]
    path = write_file("".join(f'{{"o": 1, "i": "{item}"}}\n' for item in items), "a.jsonl")
    assert bk.read_baskets(path, **ORDER_LINE_ROLES).items == [
        r"\ud83d",
        r"\ud83e",
        r"\ud83f",
        "😀",
    ]
