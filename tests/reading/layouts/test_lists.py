import basketry as bk


def test_empty_item_separator_splits_cells_into_characters(write_file):
    path = write_file("TID,Items\nT1,ABC\nT2,AB\nT3,C\n")
    (warning,) = bk.read_baskets(path).summary.warnings
    assert warning.options == ["item_separator"]
    assert list(bk.read_baskets(path, item_separator="")) == [["A", "B", "C"], ["A", "B"], ["C"]]
