"""Figures that were published, or computed with a peer."""

import csv

import pytest

import basketry as bk


def test_itemset_counts_match_fimi_reference(data):
    rows = list(csv.DictReader((data / "reference/fimi_counts.csv").read_text().splitlines()))
    datasets = {
        name: bk.read_baskets(data / f"fimi/{name}.dat.gz")
        for name in {row["dataset"] for row in rows}
    }
    for row in rows:
        kind = row["kind"].replace("frequent", "all")
        assert len(
            bk.frequent_itemsets(
                datasets[row["dataset"]], min_count=int(row["min_count"]), kind=kind
            )
        ) == int(row["itemsets"]), row


@pytest.mark.parametrize(
    ("path", "count", "expected_counts"),
    [
        ("retail/groceries.csv", 10, [13_492, 13_464, 7_794, 13_464]),
        ("fimi/chess.dat.gz", 1918, [254_944, 98_392, 3_323, 98_418]),
        ("fimi/retail.dat.gz", 18, [67_186, 65_301, 25_580, 65_329]),
        ("fimi/BMS-WebView-1.dat.gz", 36, [461_521, 64_762, 15_179, 88_770]),
        (None, 60, [236_933, 206_618, 95_596, 206_969]),
    ],
)
def test_condensed_itemset_counts_match_pyfim(path, count, expected_counts, data, online_retail):
    baskets = bk.read_baskets(data / path) if path else online_retail
    kinds = ["all", "closed", "maximal", "generators"]
    assert [
        len(
            bk.frequent_itemsets(baskets, min_count=count, kind=kind, algorithm="growth", threads=2)
        )
        for kind in kinds
    ] == expected_counts


def test_groceries_rule_counts_match_arules(groceries):
    single_consequent = bk.association_rules(groceries, 0.001, 0.5, max_consequent_size=1)
    assert (len(single_consequent), len(single_consequent.non_redundant())) == (5668, 5096)
    assert len(bk.association_rules(groceries, 0.001, 0.5)) == 5829
    assert len(bk.association_rules(groceries, 0.001, 0.5, consequent="whole milk")) == 2679
    assert len(bk.association_rules(groceries, 0.005, 0.5, max_consequent_size=1)) == 120
    assert len(bk.association_rules(groceries, 0.006, 0.25, max_consequent_size=1)) == 463


def test_online_retail_rule_count_matches_reference(online_retail):
    assert len(bk.association_rules(online_retail, min_count=60, max_consequent_size=1)) == 658_940


def test_weather_itemset_counts_match_weka(data):
    assert bk.count_itemsets(data / "tables/weather.nominal.arff", min_count=2) == {
        1: 12,
        2: 47,
        3: 39,
        4: 6,
    }


def test_text_output_matches_published_t10_result(data, tmp_path):
    bk.frequent_itemsets(data / "fimi/T10I4D100K.dat.gz", min_count=500).write(tmp_path / "out.txt")
    actual, expected = (
        path.read_text().splitlines()
        for path in (tmp_path / "out.txt", data / "reference/T10I4D100K_minsup500.txt")
    )
    assert sorted(actual) == sorted(expected)
