import random

import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.runtime import parallel
from tests import brute

LINES = """shop,no,sku,name,aisle,n
a,1,M1,Whole milk,dairy,1
a,1,M1,Whole milk,dairy,2
b,1,M1,milk (old name),dairy,1
a,1,B1,Bread,bakery,1
b,1,B2,Bread,bakery,1
a,2,X9,,,1
a,2,Y1,Yogurt,dairy,1
a,3,M1,damaged,dairy,-1
a,4,B1,Bread,bakery,0
a,,B1,Bread,bakery,1
"""
ROLES = {"basket": ["shop", "no"], "item": "sku", "quantity": "n"}


def test_summary_counts_every_dropped_and_merged_line(write_file, execution_mode):
    baskets = bk.read_baskets(write_file(LINES), **ROLES, label="name", group="shop")
    assert list(baskets) == [
        ["Bread (B1)", "Whole milk"],
        ["Bread (B2)", "Whole milk"],
        ["X9", "Yogurt"],
    ]
    assert baskets.ids.to_list() == [
        {"shop": "a", "no": "1"},
        {"shop": "b", "no": "1"},
        {"shop": "a", "no": "2"},
    ]
    assert baskets.groups.to_list() == ["a", "b", "a"]
    assert baskets.summary.dropped == {
        "returns": 1,
        "zero quantities": 1,
        "lines with no basket": 1,
    }
    assert (baskets.summary.rows, baskets.summary.merged) == (
        10,
        {"repeats of an item in a basket": 1},
    )
    assert baskets.matching("B2")["sku"].to_list() == ["M1", "B2"]


@pytest.mark.parametrize(
    "key", [lambda k: k, lambda k: k * 10**12, lambda k: f"k{k}", lambda k: -k]
)
def test_unsorted_lines_are_grouped_across_batches(key, monkeypatch, execution_mode):
    monkeypatch.setattr("basketry.reading.tables.BATCH_ROWS", 300)
    monkeypatch.setattr("basketry.reading.layouts.gathering.LINES_PER_PARTITION", 500)
    rng, expected = random.Random(0), {}
    lines = [(key(rng.randrange(400)), rng.randrange(30)) for _ in range(3000)] + [
        (key(1), 5)
    ] * 256
    for basket, item in lines:
        expected.setdefault(basket, set()).add(item)
    baskets = bk.read_baskets(pl.DataFrame(lines, ["b", "i"], orient="row"), basket="b", item="i")
    assert list(zip(baskets.ids, map(set, baskets), strict=True)) == list(expected.items())


@pytest.mark.parametrize("threads", [1, 3])
def test_sort_keys_wider_than_32_bits_group_correctly(threads, compiled):
    baskets, items = np.random.default_rng(0).integers(200_000, size=(2, 300_000))
    lines = pl.DataFrame({"b": baskets, "i": items})
    expected = lines.group_by("b", maintain_order=True).agg(pl.col("i").unique().sort())
    with parallel.limit_threads(threads):
        actual = bk.read_baskets(lines, basket="b", item="i")
    assert list(zip(actual.ids, map(sorted, actual), strict=True)) == expected.rows()


@pytest.mark.parametrize("kind", ["all", "closed", "generators"])
def test_no_itemset_or_rule_contains_an_item_and_its_category(kind, write_file):
    baskets = bk.read_baskets(write_file(LINES), **ROLES, category="aisle")
    aisle = {"M1": "dairy", "Y1": "dairy", "B1": "bakery", "B2": "bakery"}
    all_itemsets = brute.filter_by_kind(
        brute.count_frequent_itemsets(list(baskets), 1), kind, len(baskets)
    )
    expected = {
        itemset - {aisle.get(item) for item in itemset}: count
        for itemset, count in all_itemsets.items()
    }
    assert dict(bk.frequent_itemsets(baskets, min_count=1, kind=kind)) == expected
    actual = bk.frequent_itemsets(baskets, min_count=1, kind=kind, excluding="dairy")
    assert dict(actual) == {itemset: n for itemset, n in expected.items() if "dairy" not in itemset}
    rules = brute.to_rule_rows(bk.association_rules(baskets, min_count=1, kind=kind))
    assert rules or kind == "generators"
    assert not any(
        aisle.get(item) in left + right for left, right, *_ in rules for item in left + right
    )


def test_max_basket_size_drops_larger_baskets():
    baskets = bk.read_baskets(brute.parse_baskets("ab, abcd, b"), max_basket_size=2)
    assert (list(baskets), baskets.items, baskets.ids.to_list()) == (
        [["a", "b"], ["b"]],
        ["a", "b"],
        [0, 2],
    )
    assert baskets.summary.dropped == {"in baskets of more than 2 items": 1}


def test_keys_that_differ_only_in_width_are_one_basket(write_file):
    path = write_file("order,item\n\uff15\uff11,tea\n51,jam\nA7,egg\n\uff217,ham\n")
    baskets = bk.read_baskets(path, basket="order", item="item")
    assert list(map(set, baskets)) == [{"tea", "jam"}, {"egg", "ham"}]
    assert baskets.matching("jam")["item"].to_list() == ["tea", "jam"]
    assert len(bk.read_baskets(path, basket="order", item="item", merge_labels=False)) == 4
