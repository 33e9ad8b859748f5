import numpy as np
import polars as pl
import pytest

import basketry as bk

PEOPLE = "colour,age,pay\nred,20,1.5\nblue,30,2.5\nred,40,1.5\nblue,20,2.5\n"


def test_nan_and_spreadsheet_errors_in_a_table_are_missing(write_file):
    baskets = bk.read_baskets(write_file(PEOPLE + "red,NaN,#DIV/0!\n"), layout="table")
    assert list(baskets)[-1] == ["colour=red"]


def test_missing_values_and_id_columns_give_no_items(write_file):
    path = write_file("id,colour,age,ok\n1,red,17,y\n2,?,18,n\n3,NA,65,\n4,Red,,y\n")
    baskets = bk.read_baskets(path, bins={"age": [18, 65]}, target="OK")
    assert list(baskets) == [
        ["age=under 18", "colour=Red", "ok=y"],
        ["age=18 to 64", "ok=n"],
        ["colour=Red", "ok=y"],
    ]
    assert {tuple(rule["consequent"]) for rule in bk.association_rules(baskets, min_count=1)} == {
        ("ok=n",),
        ("ok=y",),
    }
    assert "colour=NA" in bk.read_baskets(path, layout="table").items
    assert "colour=NA" not in bk.read_baskets(path, layout="table", missing="NA").items


def test_target_does_not_change_bin_edges():
    frame = pl.DataFrame({"x": np.arange(100) / 7, "y": ["a", None] * 25 + ["b"] * 50})
    with_target, without_target = (
        bk.read_baskets(frame, layout="table", **options) for options in ({"target": "y"}, {})
    )
    assert with_target.items == without_target.items
    assert without_target._data.item_counts[:4].tolist() == [25] * 4


def test_mostly_zero_column_keeps_several_bins(data):
    items = bk.read_baskets(data / "tables/adult.data.gz", columns=[11]).items
    assert items[0] == "11=0"
    assert len(items) == 4


def test_target_persists_in_storage_and_containing_rejects_a_column_name(write_file, tmp_path):
    baskets = bk.read_baskets(write_file("colour,ok\nred,y\nblue,n\n"), target="ok")
    bk.frequent_itemsets(baskets, min_count=1).write(tmp_path / "out.parquet")
    assert [
        rule["consequent"] for rule in bk.association_rules(bk.load(tmp_path / "out.parquet"))
    ] == [["ok=n"], ["ok=y"]]
    with pytest.raises(bk.OptionError, match="colour"):
        bk.frequent_itemsets(baskets, containing="colour")


def test_multiple_choice_column_gives_one_item_per_answer(faults):
    items = bk.read_baskets(faults / "survey_multiselect.csv", layout="table").items
    assert [item for item in items if "likes" in item] == [
        "likes=Books",
        "likes=Food",
        "likes=Games",
    ]
    cities = {"city": ["Leeds, UK", "York, UK", "Paris, France"]}
    assert "city=Leeds, UK" in bk.read_baskets(cities, layout="table").items


def test_nominal_codes_are_not_binned(faults):
    assert len(bk.read_baskets(faults / "codes_table.csv", layout="table").items) == 2 + 8
    frame = pl.DataFrame({"kind": list(range(0, 900, 100)) * 2})
    as_categories = frame.cast(pl.String).cast(pl.Categorical), frame.to_pandas().astype("category")
    assert [
        len(bk.read_baskets(source, layout="table").items) for source in (frame, *as_categories)
    ] == [4, 9, 9]
    assert len(bk.read_baskets(frame, bins={"kind": None}).items) == 9
