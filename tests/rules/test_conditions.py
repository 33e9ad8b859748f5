import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.rules.conditions import Condition, argsort_by_column


@pytest.mark.parametrize(("descending", "expected"), [(None, [2, 0, 3, 1]), (True, [0, 3, 2, 1])])
def test_a_string_column_sorts_stably_with_null_last(descending, expected):
    frame = pl.DataFrame({"group": ["tea", None, "jam", "tea"]})
    assert argsort_by_column(frame, "group", descending).tolist() == expected


def test_malformed_sql_raises_invalid_condition():
    with pytest.raises(bk.OptionError, match="lift >") as caught:
        Condition("lift >")
    assert caught.value.code == ErrorCode.INVALID_CONDITION
