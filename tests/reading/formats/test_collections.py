import io

import pandas as pd
import pytest

import basketry as bk
from basketry.errors import ErrorCode


def test_iterator_of_frame_chunks_raises():
    with pytest.raises(bk.InputError, match=r"pd\.concat") as error:
        bk.read_baskets(pd.read_csv(io.StringIO("a,b\n" + "x,y\n" * 9), chunksize=3))
    assert error.value.code == ErrorCode.UNSUPPORTED_SOURCE


@pytest.mark.parametrize("special_item", ["", "7", ' a,\n"', "\0", "a\0b", "é" * 300, None])
def test_items_of_python_lists_are_not_normalized(special_item, execution_mode):
    rows = [["tea", special_item], [], ["007", "tea", "tea"], [special_item]]
    baskets = bk.read_baskets(rows)
    assert list(map(set, baskets)) == [set(filter(None, row)) for row in rows]
    assert baskets.summary.merged.get("missing values", 0) == 2 * (not special_item)


def test_more_distinct_strings_than_hash_slots_are_encoded(compiled):
    rows = [[f"a{n % 40_000}", f"b{n % 7}"] if n % 1000 else [] for n in range(90_000)]
    assert [sorted(row) for row in bk.read_baskets(rows)] == rows
