"""Sources with named, typed columns: Polars and pandas frames, Arrow data, cursors and Parquet."""

import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timezone
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl
lazy from scipy.sparse import csc_array

from basketry.errors import ErrorCode, InputError, MissingExtra, describe_exception
from basketry.reading.files import File, translate_read_errors
from basketry.reading.inference.planning import infer_plan
from basketry.reading.inference.sample import SAMPLE_ROWS, HeadSample
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions
from basketry.reading.tables import (
    BATCH_ROWS,
    BatchLoader,
    RowBatch,
    Table,
    find_columns,
    iter_frame_loaders,
    list_windows,
)

_UNNAMED_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_ARROW_SCHEMA_KEY = "ARROW:schema"
_FRACTIONAL_UTC_OFFSET = re.compile(rb"\x06\0\0\0[+-]\d\d:(?!00)\d\d\0")
"""Matches a time zone such as +05:30 in a serialized Arrow schema."""


def open_frame(
    name: str, frame: pl.DataFrame, options: ReadOptions, *, from_file: bool
) -> OpenedTable:
    table = Table.from_frame(name, frame, from_file=from_file)
    return _plan_table(table, frame.head(SAMPLE_ROWS), options)


def open_lazy_frame(
    name: str, frame: pl.LazyFrame, options: ReadOptions, *, from_file: bool
) -> OpenedTable:
    with translate_read_errors(name):
        head = frame.head(SAMPLE_ROWS).collect()
    table = Table(
        name,
        head.columns,
        partial(_iter_lazy_loaders, name, frame),
        partial(_read_lazy_windows, frame, from_file),
        from_file,
    )
    return _plan_table(table, head, options)


def _read_lazy_windows(frame: pl.LazyFrame, is_scan: bool, window_count: int) -> pl.DataFrame:
    """Return the rows of `list_windows`. A scan can skip to each, but any other query runs only once."""
    windows = list_windows(frame.select(pl.len()).collect().item(), window_count)
    if is_scan:
        return pl.concat(frame[rows] for rows in windows).collect()
    index = pl.col("\0index")
    is_sampled = pl.any_horizontal(
        index.is_between(rows.start, rows.stop, "left") for rows in windows
    )
    return frame.with_row_index("\0index").filter(is_sampled).drop("\0index").collect()


def _iter_lazy_loaders(
    name: str, frame: pl.LazyFrame, columns: Sequence[str]
) -> Iterator[BatchLoader]:
    """Run the query `frame` for `columns`, and yield a loader for each batch that it streams."""
    frame = frame.select(pl.selectors.by_name(columns))
    with translate_read_errors(name):
        yield partial(RowBatch.from_frame, frame.clear().collect())  # an empty frame has no batches
        for batch in frame.collect_batches(chunk_size=4 * BATCH_ROWS):
            yield partial(RowBatch.from_frame, batch)


def _plan_table(table: Table, head: pl.DataFrame, options: ReadOptions) -> OpenedTable:
    """Infer the plan for `table` from its first rows, `head`. An unnamed pandas index is omitted."""
    requested = options.get_column_names()
    head = head[
        [
            name
            for name in head.columns
            if name in requested or not _UNNAMED_PANDAS_INDEX.fullmatch(name)
        ]
    ]
    dtypes = head.schema.items()
    nominal_columns = frozenset(
        name for name, dtype in dtypes if dtype in (pl.Categorical, pl.Enum)
    )
    list_columns = [name for name, dtype in dtypes if isinstance(dtype, pl.List | pl.Array)]
    rows = list(zip(*map(_to_sample_cells, head), strict=True))
    sample = HeadSample(table.name, head.columns, rows, has_header=True, list_columns=list_columns)
    table = replace(table, columns=head.columns, nominal_columns=nominal_columns)
    return OpenedTable(table, infer_plan(sample, options))


def _to_sample_cells(column: pl.Series) -> list[str]:
    """Return the values of `column` as trimmed strings, with "" for null and NaN."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    return ["" if cell is None else str(cell).strip() for cell in column.to_list()]


def open_parquet(file: File, options: ReadOptions) -> OpenedTable:
    with translate_read_errors(file.name):
        content = file.to_path_or_bytes()
        if _has_fractional_offset(pl.read_parquet_metadata(content).get(_ARROW_SCHEMA_KEY, "")):
            # Polars panics on such a zone. Renaming the key hides the schema, and times stay UTC.
            before, key, after = file.read().rpartition(_ARROW_SCHEMA_KEY.encode())
            content = before + key.swapcase() + after
        frame = pl.scan_parquet(content, glob=False)
    return open_lazy_frame(file.name, frame, options, from_file=True)


def _has_fractional_offset(base64_schema: str) -> bool:
    """Return whether an Arrow schema has a time zone whose UTC offset is not whole hours."""
    with suppress(ValueError):  # Polars reports a corrupt schema
        return bool(_FRACTIONAL_UTC_OFFSET.search(b64decode(base64_schema)))
    return False


def open_arrow(file: File, options: ReadOptions, *, is_stream: bool) -> OpenedTable:
    """Open Arrow IPC data in the streaming format, or else in the file format (Feather)."""
    with translate_read_errors(file.name):
        content = file.to_path_or_bytes()
        frame = (
            pl.read_ipc_stream(content).lazy() if is_stream else pl.scan_ipc(content, glob=False)
        )
    return open_lazy_frame(file.name, frame, options, from_file=True)


def from_arrow(name: str, stream: Any) -> pl.DataFrame:
    """Consume an object that has `__arrow_c_stream__`. A plain array becomes the column "1"."""
    try:
        column = pl.Series(stream)
    except (ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"Polars cannot import a column of {name}: {describe_exception(error).rstrip('.')}. "
            "Cast it to plain strings, numbers, lists or UTC timestamps, or drop it.",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        ) from None
    return column.struct.unnest() if column.dtype == pl.Struct else column.to_frame("1")


def from_cursor(cursor: Any) -> pl.DataFrame:
    """Fetch all rows of an executed DB-API cursor, or of an SQLAlchemy result."""
    if hasattr(cursor, "keys"):
        names = list(cursor.keys())
    elif cursor.description is not None:
        names = [column[0] for column in cursor.description]
    else:
        raise InputError(
            "The cursor has no result set. Execute a query first.", code=ErrorCode.EMPTY_SOURCE
        )
    _require_unique_names("The query", names, remedy="Rename them with AS.")
    rows = [tuple(row.values() if isinstance(row, Mapping) else row) for row in cursor.fetchall()]
    with translate_read_errors("the cursor"):
        return pl.DataFrame(rows, names, orient="row", infer_schema_length=None)


def _require_unique_names(source_name: str, column_names: Sequence[str], remedy: str) -> None:
    for name, count in Counter(column_names).items():
        if count > 1:
            raise InputError(
                f'{source_name} has {count} columns named "{name}". {remedy}',
                code=ErrorCode.AMBIGUOUS_COLUMNS,
            )


def open_pandas_frame(name: str, frame: Any, options: ReadOptions) -> OpenedTable:
    """Open a pandas frame. The named levels of its index become its first columns."""
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index([level for level in frame.index.names if level is not None])
    names = list(map(str, frame.columns))
    _require_unique_names("The frame", names, remedy="Rename them.")
    frame = frame.copy(deep=False)
    frame.columns = names
    if not (options.has("basket") and options.has("item")):
        return open_frame(name, _from_pandas(frame, names, options), options, from_file=False)
    required = find_columns(name, names, options.get_column_names())
    iter_loaders = partial(_iter_pandas_loaders, frame, required, options)
    head = _from_pandas(frame.head(SAMPLE_ROWS), required, options)
    return _plan_table(
        Table(
            name,
            names,
            iter_loaders,
            partial(_read_pandas_windows, frame, options),
            is_from_file=False,
        ),
        head,
        options,
    )


def _read_pandas_windows(frame: Any, options: ReadOptions, window_count: int) -> pl.DataFrame:
    return _from_pandas(frame.iloc[np.r_[*list_windows(len(frame), window_count)]], (), options)


def _iter_pandas_loaders(
    frame: Any, required_columns: Sequence[str], options: ReadOptions, columns: Sequence[str]
) -> Iterator[BatchLoader]:
    """Convert only `columns` of `frame`, because converting a column of Python objects is slow."""
    converted = _from_pandas(frame[list(dict.fromkeys(columns))], required_columns, options)
    return iter_frame_loaders(converted, columns)


def _from_pandas(frame: Any, required_columns: Sequence[str], options: ReadOptions) -> pl.DataFrame:
    """Convert a pandas frame. An inconvertible column becomes null, unless it is required."""
    columns = []
    for name, column in frame.items():
        try:
            columns.append(
                _from_pandas_column(name, column, is_table_layout=options.layout == "table")
            )
        except InputError:
            if name in required_columns:
                raise
            columns.append(pl.repeat(None, len(frame), eager=True).alias(name))
    return pl.DataFrame(columns)


def _from_pandas_column(name: str, column: Any, *, is_table_layout: bool) -> pl.Series:
    """Convert a pandas series. In the layout "table", categories and objects become strings."""
    if column.dtype == "category" and (
        is_table_layout or column.cat.categories.dtype.kind not in "iuf"
    ):
        column = column.cat.rename_categories(str)
    elif column.dtype == object:
        column = column.map(_to_arrow_compatible)
    elif isinstance(getattr(column.dtype, "tz", None), timezone):  # Polars needs a named zone
        column = column.dt.tz_convert("UTC")
    if is_table_layout and column.dtype == object:  # such as "refused" among numbers
        column = column.map(str, na_action="ignore")
    try:
        return pl.Series(pl.from_pandas(column.rename(name))).alias(name)
    except ImportError:
        raise MissingExtra.from_pandas_feature("Reading a pandas frame") from None
    except UnicodeError:
        raise
    except TypeError, ValueError, NotImplementedError, OverflowError:
        raise InputError(
            f'The column "{name}" mixes types, such as numbers and text. Convert it to one type, '
            "for example with .astype(str).",
            code=ErrorCode.MIXED_TYPES,
        ) from None


def _to_arrow_compatible(cell: object) -> object:
    """Return a set or a pandas array as a list, a UUID as a string, and any other `cell` as is."""
    if isinstance(cell, set | frozenset) or hasattr(cell, "isna"):
        return list(cell)  # type: ignore[call-overload]
    return str(cell) if isinstance(cell, UUID) else cell


def is_sparse_frame(frame: Any) -> bool:
    """Return whether the pandas `frame` has columns, and all of them are sparse."""
    return frame.shape[1] > 0 and all(hasattr(dtype, "fill_value") for dtype in frame.dtypes)


def to_sparse_matrix(frame: Any) -> Any:
    """Return a pandas `frame` whose columns are all sparse as a SciPy CSC array."""
    for dtype in frame.dtypes:
        if dtype.fill_value > 0:
            raise InputError(
                f"The fill_value of a sparse frame must not be positive, got {dtype.fill_value}. "
                "Use 0 or False.",
                code=ErrorCode.INVALID_VALUE,
            )
    columns = [column.array for _, column in frame.items()]
    values = np.concatenate([column.sp_values for column in columns])
    row_indices = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    offsets = np.cumsum([0, *(len(column.sp_values) for column in columns)])
    return csc_array((values, row_indices, offsets), frame.shape)
