"""The interface between formats and layouts: named columns that are loaded in batches of rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import split_into_slices
from basketry.core.normalization import to_column_key
from basketry.errors import ErrorCode, InputError, format_suggestion, quote_names
from basketry.reading.encoding.cells import BatchColumns, to_frame
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import IntArray

BATCH_ROWS = 1 << 17
SAMPLE_WINDOWS, WINDOW_ROWS = 8, 600
"""A sample has so many evenly spaced windows of consecutive rows."""
ITEMS_COLUMN = "items"
"""The list column that holds the fields of each row of a ragged file."""


class RowBatch(NamedTuple):
    """Consecutive data rows of a `Table`, by column."""

    columns: BatchColumns
    row_count: int
    dropped: Counter[str]
    """The number of rows that were dropped from this batch, by reason."""
    file_index: int = 0
    """The index of its table among those that were concatenated."""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> RowBatch:
        return cls(frame.to_dict(), frame.height, Counter())


BatchLoader = Callable[[], RowBatch]
"""Loads one batch. Loaders are created in row order, and may be called on any thread."""


def _load_no_texts(column: str) -> pl.Series:
    return pl.Series(dtype=pl.String)


@dataclass(frozen=True, eq=False)
class Table:
    """A lazy source of rows with named columns, which can be read any number of times."""

    name: str
    columns: Sequence[str]
    iter_loaders: Callable[[Sequence[str]], Iterator[BatchLoader]]
    """Takes the names of the columns to load, and yields at least one loader."""
    read_windows: Callable[[int], pl.DataFrame]
    """Takes a number of windows, and returns their rows. A small table returns all its rows."""
    is_from_file: bool
    """Whether the labels come from a file, and are therefore trimmed and normalized."""
    dropped: Counter[str] = field(default_factory=Counter)
    """The number of rows that were dropped when the source was opened, by reason."""
    nominal_columns: frozenset[str] = frozenset()
    """The columns that the source declares to be non-numeric."""
    declared_columns: frozenset[str] = frozenset()
    """The columns whose values are declared too, so that no text means a missing value or a list."""
    is_ragged: bool = False
    """Whether rows vary in length, and their fields are in `ITEMS_COLUMN`."""
    load_numeric_cell_texts: Callable[[str], pl.Series] = _load_no_texts
    """Returns the texts of the numeric cells in a column of a workbook. Other sources have none."""

    @classmethod
    def from_frame(cls, name: str, frame: pl.DataFrame, *, from_file: bool) -> Table:
        """Wrap `frame`. `from_file` says whether its labels are normalized like those of a file."""
        iter_loaders = partial(iter_frame_loaders, frame)
        return cls(
            name, frame.columns, iter_loaders, partial(_read_frame_windows, frame), from_file
        )

    @classmethod
    def concatenate(cls, tables: Sequence[Table], required_columns: Sequence[str]) -> Table:
        """Concatenate the rows of `tables`, matching columns by `to_column_key`.

        Every table must have `required_columns`. Any other column is null where a table lacks it.
        """
        first = tables[0]
        if len(tables) == 1:
            return first
        columns = list(first.columns)
        for table in tables[1:]:
            keys = set(map(to_column_key, columns))
            columns += [name for name in table.columns if to_column_key(name) not in keys]
        # A column number is resolved in each table, but a range only in the first.
        required_references = {
            name: name if ":" in reference else reference
            for reference in required_columns
            for name in find_columns(first.name, first.columns, [reference])
        }
        return replace(
            first,
            name=f"{first.name} and {len(tables) - 1} more",
            columns=columns,
            iter_loaders=partial(_iter_concatenated_loaders, tables, required_references),
            read_windows=partial(_read_concatenated_windows, tables, columns),
            dropped=_sum_counters(table.dropped for table in tables),
            load_numeric_cell_texts=partial(_load_concatenated_numeric_cell_texts, tables),
        )

    def with_constant_columns(self, values: Mapping[str, str | None]) -> Table:
        """Return the table with a constant column for each name in `values` that it lacks."""
        table, constants = self, {name: values[name] for name in values if name not in self.columns}
        for name, value in constants.items():
            table = table.with_computed_column(name, [], partial(_repeat_constant, value))
        return replace(table, read_windows=partial(_read_windows_with_constants, self, constants))

    def with_computed_column(
        self, name: str, inputs: Sequence[str], compute: Callable[[RowBatch], pl.Series]
    ) -> Table:
        """Add or replace the column `name`, which `compute` makes from a batch of the columns `inputs`."""
        return replace(
            self,
            columns=list(dict.fromkeys([*self.columns, name])),
            iter_loaders=partial(_iter_computing_loaders, self, name, inputs, compute),
        )

    def read_sample(self) -> pl.DataFrame:
        """Return some thousand rows from all over the table, in their order."""
        return self.read_windows(SAMPLE_WINDOWS)

    def has_column(self, reference: str) -> bool:
        """Return whether `reference` is the name or the 1-based number of a column."""
        is_number = reference.isdecimal() and 1 <= int(reference) <= len(self.columns)
        return is_number or to_column_key(reference) in map(to_column_key, self.columns)

    def find_column(self, reference: object) -> str:
        """Return the column that `reference` identifies, by name or by 1-based number."""
        return find_column(self.name, self.columns, reference)

    def map_batches[Result](
        self, columns: Sequence[str], function: Callable[[RowBatch], Result]
    ) -> tuple[list[Result], int, Counter[str]]:
        """Load `columns`, and apply `function` to the batches in parallel.

        Return the results in row order, the number of source rows including the dropped ones, and
        the number of dropped rows by reason.
        """
        row_counts: list[int] = []

        def process_batch(load_batch: BatchLoader) -> tuple[Result, Counter[str]]:
            batch = load_batch()
            row_counts.append(batch.row_count)
            progress.report_progress(f"Reading: {sum(row_counts):,} rows")
            return function(batch), batch.dropped

        outputs = parallel.map_tasks(process_batch, self.iter_loaders(list(dict.fromkeys(columns))))
        dropped = _sum_counters([self.dropped, *(counts for _, counts in outputs)])
        return [result for result, _ in outputs], sum(row_counts) + dropped.total(), dropped

    def read_rows(self, row_indices: IntArray, expected_row_count: int) -> pl.DataFrame:
        """Read the source again, and return the rows at the ascending `row_indices`.

        Raise `InputError` if it no longer has `expected_row_count` data rows.
        """
        selections, offset = [], 0
        for frame in parallel.stream_tasks(
            lambda load_batch: to_frame(load_batch().columns), self.iter_loaders(self.columns)
        ):
            start, stop = np.searchsorted(row_indices, [offset, offset + frame.height])
            selections.append(frame[row_indices[start:stop] - offset])
            offset += frame.height
        if offset != expected_row_count:
            raise InputError(
                f"{self.name} has changed since it was read. Read it again.",
                code=ErrorCode.SOURCE_CHANGED,
            )
        return pl.concat(selections, how="vertical_relaxed")


def find_column(source_name: str, columns: Sequence[str], reference: object) -> str:
    """Return the element of `columns` that `reference` identifies, or raise `InputError`.

    An exact name takes precedence over an equal `to_column_key`, and that over a 1-based number.
    """
    requested = str(reference)
    if requested in columns:
        return requested
    matches = [name for name in columns if to_column_key(name) == to_column_key(requested)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f'{source_name} has several columns that match "{requested}": {quote_names(matches)}. '
            "Use the exact name.",
            code=ErrorCode.AMBIGUOUS_COLUMNS,
        )
    if requested.isdecimal() and 1 <= int(requested) <= len(columns):
        return columns[int(requested) - 1]
    column_listing = f" Its columns are {quote_names(columns)}." if columns else " It is empty."
    hint = format_suggestion(requested, columns) or column_listing
    raise InputError(
        f'{source_name} has no column "{requested}".{hint}', code=ErrorCode.UNKNOWN_COLUMN
    )


def find_columns(source_name: str, columns: Sequence[str], references: Iterable[str]) -> list[str]:
    """Apply `find_column` to each of `references`, expanding the inclusive range `first:last`."""
    selected: list[str] = []
    keys = set(map(to_column_key, columns))
    for reference in references:
        bounds = [reference] if to_column_key(reference) in keys else reference.split(":", 1)
        indices = [columns.index(find_column(source_name, columns, bound)) for bound in bounds]
        selected += columns[min(indices) : max(indices) + 1]
    return selected


def iter_frame_loaders(frame: pl.DataFrame, columns: Sequence[str]) -> Iterator[BatchLoader]:
    """Yield a loader of `columns` for every `BATCH_ROWS` rows of `frame`."""
    for rows in split_into_slices(frame.height, BATCH_ROWS):
        yield partial(RowBatch.from_frame, frame[rows][list(columns)])


def list_windows(row_count: int, window_count: int) -> list[slice]:
    """Return `window_count` evenly spaced slices of `WINDOW_ROWS` rows, or one slice of all rows."""
    if row_count <= window_count * WINDOW_ROWS:
        return [slice(0, row_count)]
    starts = np.linspace(0, row_count - WINDOW_ROWS, window_count).astype(int).tolist()
    return [slice(start, start + WINDOW_ROWS) for start in starts]


def _read_frame_windows(frame: pl.DataFrame, window_count: int) -> pl.DataFrame:
    return pl.concat(frame[rows] for rows in list_windows(frame.height, window_count))


def _read_concatenated_windows(
    tables: Sequence[Table], columns: Sequence[str], window_count: int
) -> pl.DataFrame:
    """Share the windows among evenly spaced `tables`, and give their columns the names in `columns`."""
    indices = np.unique(np.linspace(0, len(tables) - 1, window_count).round().astype(int))
    names = {to_column_key(name): name for name in columns}
    samples = (tables[index].read_windows(window_count // len(indices)) for index in indices)
    renamed = [
        frame.rename(lambda name: name if name in columns else names.get(to_column_key(name), name))
        for frame in samples
    ]
    return pl.concat(renamed, how="diagonal_relaxed")


def _read_windows_with_constants(
    table: Table, constants: Mapping[str, str | None], window_count: int
) -> pl.DataFrame:
    literals = (pl.lit(value, pl.String).alias(name) for name, value in constants.items())
    return table.read_windows(window_count).with_columns(literals)


def _repeat_constant(value: str | None, batch: RowBatch) -> pl.Series:
    return pl.repeat(value, batch.row_count, dtype=pl.String, eager=True)


def _iter_computing_loaders(
    table: Table,
    name: str,
    inputs: Sequence[str],
    compute: Callable[[RowBatch], pl.Series],
    columns: Sequence[str],
) -> Iterator[BatchLoader]:
    def load_and_compute(load_batch: BatchLoader) -> RowBatch:
        batch = load_batch()
        available = {**batch.columns, name: compute(batch)}
        return batch._replace(columns={column: available[column] for column in columns})

    if name not in columns:
        return table.iter_loaders(columns)
    # At least one stored column is needed for the row count.
    stored = list(dict.fromkeys([*(c for c in columns if c != name), *inputs])) or table.columns[:1]
    return (partial(load_and_compute, loader) for loader in table.iter_loaders(stored))


def _iter_concatenated_loaders(
    tables: Sequence[Table], required_references: Mapping[str, str], columns: Sequence[str]
) -> Iterator[BatchLoader]:
    """Yield the loaders of each table in turn, with its columns renamed to `columns`.

    `required_references` maps each required column to the name or number that locates it.
    """

    def load_renamed(
        load_batch: BatchLoader, local_names: Mapping[str, str], file_index: int
    ) -> RowBatch:
        batch = load_batch()
        nulls = pl.repeat(None, batch.row_count, eager=True)
        return batch._replace(
            columns={
                name: batch.columns[local_names[name]] if name in local_names else nulls
                for name in columns
            },
            file_index=file_index,
        )

    for file_index, table in enumerate(tables):
        keys = set(map(to_column_key, table.columns))
        local_names = {
            name: table.find_column(required_references.get(name, name))
            for name in columns
            if name in required_references or to_column_key(name) in keys
        }
        for loader in table.iter_loaders(list(local_names.values()) or table.columns[:1]):
            yield partial(load_renamed, loader, local_names, file_index)


def _load_concatenated_numeric_cell_texts(tables: Sequence[Table], column: str) -> pl.Series:
    return pl.concat(
        table.load_numeric_cell_texts(name)
        for table in tables
        for name in table.columns
        if to_column_key(name) == to_column_key(column)
    )


def _sum_counters(counters: Iterable[Counter[str]]) -> Counter[str]:
    """Sum `counters`. Unlike `+`, this keeps keys with a count of 0, and so the key order."""
    total: Counter[str] = Counter()
    for counter in counters:
        total.update(counter)
    return total
