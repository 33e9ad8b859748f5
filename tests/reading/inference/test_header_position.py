import pytest

import basketry as bk


@pytest.mark.parametrize("title", ["Values,", "data", "Bought:"])
def test_single_word_above_baskets_is_ambiguous(title, write_file):
    path = write_file(f"{title}\n" + "jam,tea\ntea\n" * 3)
    with pytest.raises(bk.InputError, match="skip_rows=1"):
        bk.read_baskets(path)
    assert [len(bk.read_baskets(path, skip_rows=n)) for n in (0, 1)] == [7, 6]


def test_a_rare_first_basket_and_comments_need_no_option(write_file):
    body = "jam,tea\ntea\n" * 3
    assert len(bk.read_baskets(write_file("caviar\n" + body))) == 7
    assert len(bk.read_baskets(write_file("# Exported: today\n# Shop: 4\n" + body))) == 6


@pytest.mark.parametrize("first", ["# 2 pencil,Tea", "Coffee"])
def test_an_unusual_first_basket_is_a_basket(first, write_file):
    path = write_file(f"{first}\n" + "Jam,Tea\nTea\n" * 15, "coffee_shop.csv")
    assert len(bk.read_baskets(path)) == 31


@pytest.mark.parametrize("groups", ["Details,,Values", "Details,Values,", "Details,Values"])
@pytest.mark.parametrize("last", [[31, 47, 52], ["wool", "silk", "felt"]])
def test_merged_cells_above_a_header_are_not_the_header(groups, last, write_file):
    rows = [
        f"{['red', 'blue'][n % 2]},{['big', 'small'][n // 6]},{last[n % 3]}\n" for n in range(12)
    ]
    clean = "colour,fit,kind\n" + "".join(rows)
    expected = list(bk.read_baskets(write_file(clean), layout="table"))
    found = bk.read_baskets(write_file(f"{groups}\n{clean}", "grouped.csv"), layout="table")
    assert list(found) == expected


def test_a_header_with_a_blank_name_stays_the_header(write_file):
    path = write_file("colour,,fit\nred,a,big\n" + "blue,b,small\nred,a,big\n" * 5)
    assert len(bk.read_baskets(path, layout="table")) == 11


def test_a_short_header_over_a_basket_of_rare_items_stays_the_header(write_file):
    rows = "".join(f"{name},tea,jam\n" for name in ("ann", "bob", "cy", "di", "ed", "flo"))
    baskets = bk.read_baskets(write_file("id,items\nzed,figs,rye\n" + rows), layout="lists")
    assert list(map(set, baskets)) == [{"figs", "rye"}] + [{"tea", "jam"}] * 6
