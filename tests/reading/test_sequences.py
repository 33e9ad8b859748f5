import gzip
import io
from datetime import datetime

import polars as pl
import pytest

import basketry as bk


def mine_all(source, **options):
    return dict(bk.mine_sequences(source, min_count=1, **options))


@pytest.mark.parametrize(
    "text",
    [
        "tea jam tea\n\njam  milk \n",
        "tea jam tea\r\njam milk",
        "tea,jam,tea\njam, milk,\n",
        'tea\t"jam"\ttea\njam\tmilk\n',
        "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=jam\n@ITEM=3=milk\n"
        "1 -1 2 -1 1 -1 -2\n# a, b\n2 -1 3 -1 -2\n",
    ],
)
def test_sequence_files_equal_lists(text, write_file):
    expected = mine_all([["tea", "jam", "tea"], ["jam", "milk"]])
    assert mine_all(write_file(text, "data.txt")) == expected
    assert mine_all(write_file(gzip.compress(text.encode()), "data.txt.gz")) == expected
    assert mine_all(io.StringIO(text)) == expected


def test_spmf_events_hold_several_integers(write_file, execution_mode):
    path = write_file("2 1 -1 10 -1 -2\n10 -1 1 2 2 -2\n", "data.txt")
    assert mine_all(path) == mine_all([[[1, 2], 10], [10, {1, 2}]])


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("<0> 1 -1 <1> 2 -1 -2\n", "unsupported_source"),
        ("1 -1 -2 2 -1 -2\n", "malformed_source"),
        ("\n\n", "empty_source"),
        (b"a b\n" * 400 + b"\xff\n", "invalid_encoding"),
    ],
)
def test_invalid_sequence_file_is_an_error(content, code, write_file):
    with pytest.raises(bk.InputError) as raised:
        mine_all(write_file(content, "data.txt"))
    assert raised.value.code == code


@pytest.mark.parametrize("row", ["tea", {"tea", "jam"}, 3])
def test_sequence_without_an_order_is_an_error(row):
    with pytest.raises(bk.InputError, match="where a sequence is expected"):
        mine_all([["tea"], row])


@pytest.mark.parametrize(
    "header",
    ["case,activity,time", "case:concept:name,concept:name,time:timestamp", "user_id,product,step"],
)
@pytest.mark.parametrize("times", [("2024-01-02 10:00", "2024-01-02 09:00"), (10, 9)])
def test_event_log_is_ordered_by_time_or_step(header, times, write_file):
    late, early = times
    path = write_file(f"{header}\nx,pay,{late}\nx,view,{early}\ny,view,{early}\nx,add,{early}\n")
    assert mine_all(path) == mine_all([[["view", "add"], "pay"], ["view"]])


def test_baskets_at_one_time_are_one_event_and_anonymous_ones_are_left_out():
    days = [datetime(2024, 1, day) for day in (2, 1, 1, 1)]
    lines = pl.DataFrame(
        {
            "order": [1, 2, 3, 4],
            "item": list("cbad"),
            "customer": ["x", "x", "x", None],
            "time": days,
        }
    )
    baskets = bk.read_baskets(lines, basket="order", item="item", customer="customer", time="time")
    result = bk.mine_sequences(baskets, min_count=1)
    assert dict(result) == mine_all([[["a", "b"], "c"]])
    assert "Left out 1 anonymous basket." in result.notes


def test_step_numbers_give_an_order_and_no_durations():
    lines = pl.DataFrame({"order": [1, 2, 3], "item": list("abc"), "who": "x", "visit": [30, 2, 7]})
    baskets = bk.read_baskets(lines, basket="order", item="item", customer="who", time="visit")
    assert baskets.times is None
    assert mine_all(baskets, max_gap=1) == mine_all([["b", "c", "a"]], max_gap=1)
    assert mine_all(baskets[:2]) == mine_all([["b", "a"]])
    with pytest.raises(bk.OptionError, match="only an order"):
        mine_all(baskets, max_gap="3d")


def test_missing_roles_are_named(write_file):
    with pytest.raises(bk.OptionError) as raised:
        mine_all(write_file("order_id,product\n1,tea\n1,jam\n2,tea\n2,milk\n"))
    assert (raised.value.code, raised.value.options) == ("missing_role", ["customer", "time"])
