import pytest

import basketry as bk
from basketry.api.execution.groups import MAX_GROUPS
from basketry.errors import ErrorCode


def read_groups(groups):
    lines = {"order": list(range(len(groups))), "item": ["tea"] * len(groups), "store": groups}
    return bk.read_baskets(lines, basket="order", item="item", group="store")


def test_baskets_without_a_group_column_raise():
    with pytest.raises(bk.OptionError) as error:
        bk.compare_groups([["tea"]])
    assert (error.value.code, error.value.options) == (ErrorCode.MISSING_ROLE, ["group"])


@pytest.mark.parametrize(
    ("group_count", "expected_code"),
    [(1, ErrorCode.INSUFFICIENT_DATA), (MAX_GROUPS + 1, ErrorCode.INPUT_TOO_LARGE)],
)
def test_group_count_out_of_range_raises(group_count, expected_code):
    with pytest.raises(bk.InputError) as error:
        bk.compare_groups(read_groups(list(range(group_count))))
    assert error.value.code == expected_code


def test_baskets_with_a_null_group_are_excluded():
    settings = bk.compare_groups(read_groups(["b", None, "a", "b"])).settings
    assert (settings["n_baskets"], settings["groups"]) == (3, {"a": 1, "b": 2})
