import pytest

import basketry as bk
from basketry.errors import ErrorCode


def test_concatenated_files_have_the_union_of_their_columns(write_file):
    paths = [
        write_file("id,gin,tea\n1,1,0\n2,0,1\n", "a.csv"),
        write_file("id,TEA,jam\n1,1,1\n2,0,1\n", "b.csv"),
    ]
    assert list(bk.read_baskets(paths)) == [["gin"], ["tea"], ["jam", "tea"], ["jam"]]
    with pytest.raises(bk.InputError, match=r'b\.csv.*"gin"') as error:
        bk.read_baskets(paths, basket="id", item="gin")
    assert error.value.code == ErrorCode.UNKNOWN_COLUMN
