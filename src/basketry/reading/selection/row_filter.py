"""Apply a condition to each batch of a table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product

import polars as pl

from basketry.errors import ErrorCode, OptionError, Options, describe_exception
from basketry.reading.encoding.cells import filter_column, to_series
from basketry.reading.options import ReadOptions
from basketry.reading.selection.operands import ConditionOperands, OperandValues, ValueType
from basketry.reading.tables import BatchLoader, RowBatch, Table
lazy from basketry.reading.selection import sql

_DROP_REASON = "rows that do not meet the condition"
_MAX_TYPE_COMBINATIONS = 64


def filter_rows(table: Table, options: ReadOptions) -> Table:
    """Return `table` without the rows that fail `options.only`, which are counted as dropped."""
    if (condition := options.only) is None:
        return table
    operands = ConditionOperands(table, options)
    try:
        if isinstance(condition, str):
            condition = sql.compile_sql(condition, operands)
        _add_plain_columns(condition, operands, options)
    except pl.exceptions.PolarsError as error:
        raise sql.build_condition_error(
            f"cannot be evaluated on {table.name}: {describe_exception(error)}"
        ) from None
    return replace(table, iter_loaders=partial(_build_loaders, table, condition, operands))


def _add_plain_columns(
    condition: pl.Expr, operands: ConditionOperands, options: ReadOptions
) -> None:
    """Register the columns that `condition` reads directly, in the first dtypes that Polars accepts.

    Raise `OptionError` if `condition` aggregates over rows, since it is evaluated batch by batch.
    """
    names = [
        name
        for name in dict.fromkeys(condition.meta.root_names())
        if name not in operands.converters
    ]
    candidates = [_list_candidate_forms(operands.load_values(name), options) for name in names]
    errors = []
    for forms in islice(product(*candidates), _MAX_TYPE_COMBINATIONS):
        for name, values in zip(names, forms, strict=True):
            operands.add(name, values, alias=name)
        example = _build_example_row(operands)
        try:
            example.filter(condition)
        except pl.exceptions.PolarsError as error:
            errors.append(error)
            continue
        if not condition.meta.is_row_separable(schema=example.schema):
            raise OptionError(
                Options(only=...),
                " must depend on one row at a time. Remove aggregates such as sums and means.",
                code=ErrorCode.INVALID_CONDITION,
            )
        return
    raise errors[0]


def _build_example_row(operands: ConditionOperands) -> pl.DataFrame:
    """Return a one-row frame with the converted first cell of each operand, or null if it has none."""
    columns = []
    for alias, (name, convert) in operands.converters.items():
        first_cell = operands.load_values(name).cells.extend_constant(None, 1).head(1)
        columns.append(convert(first_cell).alias(alias))
    return pl.DataFrame(columns)


def _list_candidate_forms(column: OperandValues, options: ReadOptions) -> list[pl.Series]:
    """Return the forms in which Polars may see the distinct cells of `column`, the preferred first."""
    cells = column.cells
    if cells.dtype not in (pl.String, pl.Date, pl.Datetime):
        return [cells]
    if column.value_type == ValueType.LABEL or len(column.find_invalid(column.value_type)):
        return [cells]
    if column.value_type == ValueType.NUMBER:
        return [column.parse(ValueType.NUMBER), cells]
    if column.value_type != ValueType.TIME:
        return [cells]
    times = column.times.local
    # A Polars expression that compares with text such as "2024-01-31" compares whole days.
    has_clock = isinstance(options.only, str) or bool(re.search(r"\d:\d\d", str(options.only)))
    has_clock = has_clock and not times.equals(times.dt.truncate("1d"))
    iso_texts = times.dt.strftime("%F %T%.f" if has_clock else "%F")
    return [times if cells.dtype == pl.String else cells, iso_texts, cells]


def _build_loaders(
    table: Table, condition: pl.Expr, operands: ConditionOperands, columns: Sequence[str]
) -> Iterator[BatchLoader]:
    """Return loaders for `columns` of `table` that omit the rows where `condition` is not true."""

    def load_filtered(loader: BatchLoader) -> RowBatch:
        batch = loader()
        cells = {name: to_series(batch.columns[name]) for name in operand_columns}
        frame = pl.DataFrame(
            [pl.repeat(None, batch.row_count, eager=True).alias("\0")]
            + [
                convert(cells[name]).alias(alias)
                for alias, (name, convert) in operands.converters.items()
            ]
        )
        keep = frame.with_columns(condition.fill_null(False).alias("\0"))["\0"]
        kept_count = int(keep.sum())
        return RowBatch(
            {name: filter_column(batch.columns[name], keep) for name in columns},
            kept_count,
            batch.dropped + Counter({_DROP_REASON: batch.row_count - kept_count}),
            batch.file_index,
        )

    operand_columns = {name for name, _ in operands.converters.values()}
    required = list(dict.fromkeys([*columns, *sorted(operand_columns)]))
    return (partial(load_filtered, loader) for loader in table.iter_loaders(required))
