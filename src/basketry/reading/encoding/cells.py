"""A column of a batch: a Polars series, or text that the scanner has already tokenized."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrow import PackedStrings, build_list_column, flatten_lists
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import strip_cells
from basketry.runtime import policy
from basketry.runtime.array_types import Int32Array, Int64Array
from basketry.runtime.kernel import kernel
from basketry.runtime.primitives import span

MISSING = -1


@dataclass(frozen=True, eq=False)
class TokenizedCells:
    """A column of text as tokens.

    A token `t >= 0` is that integer in canonical form, `MISSING` is a blank cell, and `t <= -2`
    stands for `texts[-2 - t]`.
    """

    tokens: Int32Array
    packed: PackedStrings
    sizes: Int64Array | None = None
    """The token count of each row if the cells are lists, otherwise None."""

    @cached_property
    def texts(self) -> pl.Series:
        return strip_cells(self.packed.to_series())

    def __len__(self) -> int:
        return len(self.tokens if self.sizes is None else self.sizes)

    def map_tokens(self, text_values: NDArray[Any], missing_value: float) -> NDArray[Any]:
        """Map an integer token to itself, text `i` to `text_values[i]`, a blank to `missing_value`."""
        table = np.append(np.array(missing_value, text_values.dtype), text_values)
        numbers = np.empty(len(self.tokens), table.dtype)
        policy.get_compiled(resolve_tokens)(self.tokens, table, numbers)
        return numbers


@kernel
def resolve_tokens(tokens: Int32Array, table: NDArray[Any], numbers: NDArray[Any]) -> None:
    """Write the value of each cell's token to `numbers`.

    A non-negative token is the cell's own integer. A negative one is the index `MISSING - token` into
    `table`, which has a value for each distinct text.
    """
    for i in range(len(tokens)):
        token = span(tokens, 0)[i]
        entry = span(table, 0)[max(MISSING - token, 0)]
        span(numbers, 0)[i] = token if token >= 0 else entry


BatchColumn = pl.Series | TokenizedCells
BatchColumns = Mapping[str, BatchColumn]


def to_series(column: BatchColumn, name: str = "") -> pl.Series:
    if isinstance(column, pl.Series):
        return column.alias(name)
    is_number = column.tokens >= 0
    numbers = pl.Series(column.tokens[is_number]).cast(pl.String)
    values = pl.concat([pl.Series([None], dtype=pl.String), column.texts, numbers])
    indices = np.where(is_number, len(column.texts) + np.cumsum(is_number), MISSING - column.tokens)
    if column.sizes is None:
        return values.gather(indices).alias(name)
    return build_lists_without_nulls(ItemLists.from_sizes(column.sizes, indices), values).alias(
        name
    )


def build_lists_without_nulls(indices: ItemLists, values: pl.Series) -> pl.Series:
    """Return a list column with `values` gathered at each row of `indices`, omitting nulls."""
    return build_list_column(indices.filter_items(values.is_not_null().to_numpy()), values)


def to_frame(columns: BatchColumns) -> pl.DataFrame:
    return pl.DataFrame([to_series(column, name) for name, column in columns.items()])


def filter_column(column: BatchColumn, keep: pl.Series) -> BatchColumn:
    """Return the rows of `column` where `keep` is true."""
    if isinstance(column, TokenizedCells) and column.sizes is None:
        return TokenizedCells(column.tokens[keep.to_numpy()], column.packed)
    return to_series(column).filter(keep)


def flatten_column(lists: BatchColumn) -> tuple[Int64Array, BatchColumn]:
    """Return the size of each row of the list column `lists`, and the concatenated elements."""
    if isinstance(lists, pl.Series):
        return flatten_lists(lists)
    assert lists.sizes is not None
    return lists.sizes, TokenizedCells(lists.tokens, lists.packed)
