import pytest

import basketry as bk


def test_matching_raises_if_the_source_file_has_changed(write_file):
    baskets = bk.read_baskets(write_file("a,b\nb\nc\n"))
    write_file("b\n")
    with pytest.raises(bk.InputError, match=r"data\.csv"):
        baskets.matching("b")


def test_examples_of_reordered_baskets_come_from_their_source_rows():
    baskets = bk.read_baskets(["sore arm", "free clinic", "flu shot"], layout="text")[[2, 0, 1]]
    itemsets = bk.frequent_itemsets(baskets, min_count=1, min_size=2).with_examples(baskets)
    assert itemsets.to_polars()["examples"].to_list() == [
        ["sore arm"],
        ["free clinic"],
        ["flu shot"],
    ]
