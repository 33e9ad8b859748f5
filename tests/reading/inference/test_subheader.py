import pytest

import basketry as bk

PEOPLE = "colour,age,pay\nred,20,1.5\nblue,30,2.5\nred,40,1.5\nblue,20,2.5\n"


@pytest.mark.parametrize(
    "below",
    [
        ",years,$\n",
        ",-,\n",
        "(name),,[EUR]\n",
        "Which colour?,How old?,What pay?\n{q1},{q2},{q3}\n",
    ],
)
def test_units_and_questions_below_the_header_are_not_data(below, write_file, execution_mode):
    clean = bk.read_baskets(write_file(PEOPLE), layout="table")
    noted = bk.read_baskets(write_file(PEOPLE.replace("\n", f"\n{below}", 1)), layout="table")
    assert list(noted) == list(clean)
    assert sum(noted.summary.dropped.values()) == below.count("\n")


@pytest.mark.parametrize(
    "first",
    ["red,refused,unknown", "green,free,one", "green,NA,n/a", ",?,", ",65+,<1", ",refused,"],
)
def test_a_first_row_with_gaps_is_data(first, write_file):
    path = write_file(PEOPLE.replace("\n", f"\n{first}\n", 1))
    assert len(bk.read_baskets(path, layout="table")) == 5


@pytest.mark.parametrize("first", ["C536379,85123A", "A,POST"])
def test_a_first_order_line_with_letters_among_numeric_codes_is_data(first, write_file):
    path = write_file(f"order,sku\n{first}\n" + "".join(f"{n},{n + 50}\n" for n in range(30)))
    assert len(bk.read_baskets(path, basket="order", item="sku")) == 31


def test_skipping_no_rows_keeps_what_looks_like_units(write_file):
    path = write_file(PEOPLE.replace("\n", "\n,years,$\n", 1))
    assert len(bk.read_baskets(path, layout="table", skip_rows=0)) == 5
