"""Encoding of the `group` column, for the analyses that work group by group."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core import normalization
from basketry.core.arrow import find_codes
from basketry.core.basket_data import BasketData
from basketry.errors import ErrorCode, InputError, OptionError, Options
from basketry.runtime.array_types import Int64Array

MAX_GROUPS = 200


class EncodedGroups(NamedTuple):
    data: BasketData
    """The baskets whose group is not null."""
    names: list[str]
    """The distinct groups, in natural order."""
    codes: Int64Array
    """For each basket of `data`, the index of its group in `names`."""


def encode_groups(data: BasketData, min_groups: int = 2) -> EncodedGroups:
    """Drop the baskets with no group, and encode the groups of the rest as integers."""
    if (column := data.groups) is None:
        raise OptionError(
            "The baskets have no groups to compare. Read them with ",
            Options(group=...),
            " naming a column.",
            code=ErrorCode.MISSING_ROLE,
        )
    if column.null_count():
        data = data[column.is_not_null().arg_true().to_numpy()]
        column = column.drop_nulls()
    names = column.unique()
    names = names[normalization.argsort_natural(names)]
    if not min_groups <= len(names) <= MAX_GROUPS:
        raise InputError(
            f"The number of groups must be in [{min_groups}, {MAX_GROUPS}], got {len(names):,}. "
            "Group by another column.",
            code=(
                ErrorCode.INSUFFICIENT_DATA
                if len(names) < min_groups
                else ErrorCode.INPUT_TOO_LARGE
            ),
        )
    codes = find_codes(column, names).astype(np.int64)
    return EncodedGroups(data, names.cast(pl.String).to_list(), codes)
