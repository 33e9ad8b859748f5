import pytest

import basketry as bk
from tests.helpers import generate_uneven_baskets


def test_basket_size_alone_gives_no_difference(execution_mode):
    groups = {
        "small": generate_uneven_baskets(3000, 3),
        "large": generate_uneven_baskets(3000, 4, scale=2),
    }
    assert len(bk.compare_groups(groups)) == 0


def test_true_difference_is_reported_with_its_counts(orders):
    (difference,) = bk.compare_groups(orders)
    south = [
        basket for basket, store in zip(orders, orders.groups, strict=True) if store == "south"
    ]
    assert (difference["items"], difference["group"]) == (["avocados"], "south")
    assert difference["count_south"] == sum("avocados" in basket for basket in south)
    assert difference["rate_south"] == difference["count_south"] / len(south)
    assert difference["effect"] > 2


def test_pair_can_differ_when_its_items_do_not():
    comparison = bk.compare_groups(
        {"x": [["a", "b"], ["c", "d"]] * 100, "y": [["a", "c"], ["b", "d"]] * 100}
    )
    assert sorted((row["group"], row["items"]) for row in comparison) == [
        ("x", ["a", "b"]),
        ("x", ["c", "d"]),
        ("y", ["a", "c"]),
        ("y", ["b", "d"]),
    ]


def test_comparison_without_groups_raises():
    with pytest.raises(bk.OptionError) as error:
        bk.compare_groups([["a"]])
    assert "group" in error.value.options


def test_table_with_few_missing_values_is_not_stratified_by_size(data):
    table = bk.read_baskets(data / "tables/mushrooms.csv", layout="table", group="type")
    comparison = bk.compare_groups(table, max_size=1)
    rows = comparison.to_polars().filter(group="p")
    assert rows["expected_rate"].to_list() == pytest.approx(rows["rate_e"].to_list())
    assert "size" not in " ".join(comparison.notes)
    assert "that size" not in repr(comparison)
