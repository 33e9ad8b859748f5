import basketry as bk


def test_an_all_zero_row_is_a_basket_and_a_blank_line_is_not(write_file):
    assert list(bk.read_baskets(write_file("a,b\n0,0\n\n2,1\n0,1\n"), layout="onehot")) == [
        [],
        ["a", "b"],
        ["b"],
    ]


def test_negative_missing_value_does_not_match_a_word(write_file, execution_mode):
    baskets = bk.read_baskets(write_file("a,b\n" + "yes,1\n" * 5), layout="onehot", missing="-2")
    assert list(baskets) == [["a", "b"]] * 5
