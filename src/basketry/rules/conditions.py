"""Filter and sort the rows of a result by its columns."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from basketry.core.argsort import argsort_descending
from basketry.core.arrow import compute_dense_ranks
from basketry.errors import ErrorCode, OptionError, describe_exception, require_choice
from basketry.rules.measures import OPTIONAL_MEASURES, SMALLER_IS_BETTER, STANDARD_MEASURES
from basketry.runtime.array_types import BoolArray, Int64Array


class Condition:
    """A row predicate, given as SQL or as a Polars expression. `columns` are the ones it reads."""

    def __init__(self, predicate: pl.Expr | str) -> None:
        self._predicate = predicate
        with _translate_polars_errors(self._predicate):
            self._expression = (
                predicate if isinstance(predicate, pl.Expr) else pl.sql_expr(str(predicate))
            )
            self.columns = list(dict.fromkeys(self._expression.meta.root_names()))

    def is_row_wise(self, label_dtype: pl.DataType) -> bool:
        """Return whether each rule can be evaluated alone, unlike with `count > avg(count)`."""
        schema: dict[str, Any] = dict.fromkeys(STANDARD_MEASURES | OPTIONAL_MEASURES, pl.Float64)
        schema |= dict.fromkeys(("antecedent", "consequent"), pl.List(label_dtype))
        with _translate_polars_errors(self._predicate):
            return self._expression.meta.is_row_separable(schema=schema)

    def evaluate(self, build_frame: Callable[[list[str]], pl.DataFrame]) -> BoolArray:
        """Return a mask of the rows of `build_frame(self.columns)` that satisfy the condition."""
        with _translate_polars_errors(self._predicate):
            frame = build_frame(self.columns).fill_nan(None)  # Polars ranks NaN above every number
            row_mask = np.zeros(len(frame), np.bool_)
            row_mask[frame.with_row_index("row").filter(self._expression)["row"].to_numpy()] = True
        return row_mask


@contextmanager
def _translate_polars_errors(predicate: pl.Expr | str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OptionError(
            f'The condition "{predicate}" is invalid: {describe_exception(error)}. '
            "Use an expression on the result's columns, such as: count > 20",
            code=ErrorCode.INVALID_CONDITION,
        ) from None


def argsort_by_column(
    frame: pl.DataFrame,
    column_name: str,
    descending: bool | None = None,
    other_choices: Iterable[str] = (),
) -> Int64Array:
    """Return the indices that stably sort `frame` by `column_name`, with null and NaN last.

    By default, strings ascend and numbers are best first. The error for an unknown column lists
    `other_choices` along with the columns of `frame`.
    """
    sortable_columns = frame.select(~pl.selectors.nested()).columns
    require_choice("sort_by", column_name, dict.fromkeys([*sortable_columns, *other_choices]))
    column = frame[column_name]
    is_string = column.dtype == pl.String
    if descending is None:
        descending = not is_string and column_name not in SMALLER_IS_BETTER
    if is_string:
        ranks = compute_dense_ranks(column)
        keys = np.where(ranks < 0, np.nan, ranks)
    else:
        keys = column.cast(pl.Float64).to_numpy()
    return argsort_descending(keys if descending else -keys)
