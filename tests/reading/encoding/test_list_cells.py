import pytest

import basketry as bk


@pytest.mark.parametrize(
    ("name", "expected_items"),
    [
        ("r_vectors.csv", ["bun", "jam", "tea"]),
        ("quantity_prefix.csv", ["Belt", "Cap", "Mug"]),
        ("markdown_table.txt", ["bun", "jam", "tea"]),
        ("plus_joined.csv", ["Green Tea", "Iced Bun", "Plum Jam"]),
    ],
)
def test_list_syntax_is_removed_from_labels(name, expected_items, faults):
    assert bk.read_baskets(faults / name).items == expected_items


@pytest.mark.parametrize(
    "cell",
    [
        "['tea', \"jam\"]",
        "{tea,jam}",
        "frozenset({'tea', 'jam'})",
        "('tea', 'jam')",
        'c("tea", "jam")',
        "[tea; jam]",
        "2 x tea, jam",
        "2x tea|1x jam",
        "tea x2; jam (x1)",
        "tea\njam",
    ],
)
def test_each_list_syntax_gives_the_same_items(cell):
    assert list(bk.read_baskets({"items": [cell]}, item_list="items")) == [["jam", "tea"]]


def test_labels_that_resemble_quantities_are_unchanged():
    expected_items = ["2 x 4 plank", "4x4 toy", "iPhone X 64", "tea (green)"]
    assert (
        bk.read_baskets({"items": [";".join(expected_items)]}, item_list="items").items
        == expected_items
    )
