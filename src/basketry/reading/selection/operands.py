"""The columns that a condition names, converted by the reader's own parsers."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial

import numpy as np
import polars as pl

from basketry.core import normalization
from basketry.reading.encoding.cells import to_series
from basketry.reading.encoding.identifiers import to_identifiers
from basketry.reading.encoding.numbers import NumberUnits, parse_numbers
from basketry.reading.encoding.times import (
    ParsedTimes,
    is_time_column,
    parse_times_of_day,
    parse_times_or_null,
)
from basketry.reading.options import NULL_WORDS, ReadOptions
from basketry.reading.tables import Table
from basketry.reading.vocabulary import FALSE_WORDS, TRUE_WORDS

_TYPE_SAMPLE_SIZE = 100
type Converter = Callable[[pl.Series], pl.Series]
"""Converts the cells of a batch to the values that a condition compares."""


class ValueType(StrEnum):
    """The type in which a comparison is evaluated. The values appear in error messages."""

    NUMBER = "number"
    TIME = "date"
    CLOCK = "time of day"
    BOOLEAN = "boolean"
    LABEL = "label"


@dataclass(frozen=True, eq=False)
class OperandValues:
    """The distinct cells of a column, or the literals of a comparison, parsed on demand."""

    cells: pl.Series
    description: str
    """The subject of error messages about the cells."""
    options: ReadOptions
    folds_labels: bool
    """Whether labels are compared without regard to case, spacing and character width."""
    load_typed_texts: Callable[[], pl.Series] | None = None

    @classmethod
    def from_column(cls, table: Table, column: str, options: ReadOptions) -> OperandValues:
        """Scan `column` of `table` for its sorted, distinct, non-null cells."""
        batches, _, _ = table.map_batches(
            [column], lambda batch: to_series(batch.columns[column]).unique().to_frame()
        )
        cells = pl.concat(batches, how="vertical_relaxed").cast(
            {
                pl.selectors.categorical()
                | pl.selectors.enum()
                | pl.selectors.by_dtype(pl.Null): pl.String
            }
        )
        return cls(
            cells.to_series().unique().drop_nulls().sort(),
            f'The column "{column}" of {table.name}',
            options,
            table.is_from_file and options.merge_labels,
            partial(table.load_numeric_cell_texts, column),
        )

    @cached_property
    def texts(self) -> pl.Series:
        """The cells as trimmed text, with null for a missing one."""
        is_float = self.cells.dtype.is_float()
        cells = (
            self.cells.fill_nan(None) if is_float else to_identifiers(self.cells, self.description)
        )
        texts = normalization.strip_cells(cells.cast(pl.String))
        return texts.set(texts.is_in(self.options.missing_values).fill_null(False), None)

    @cached_property
    def _present_texts(self) -> pl.Series:
        """As `texts`, and also null for a word such as NULL, which is a label but never a value."""
        return self.texts.set(self.texts.is_in(NULL_WORDS).fill_null(False), None)

    @cached_property
    def times(self) -> ParsedTimes:
        values = self.cells if self.cells.dtype.is_temporal() else self._present_texts
        return parse_times_or_null(values, self.description, self.options.day_first)

    @cached_property
    def _numbers(self) -> pl.Series:
        """The cells as Int128 if every number is an integer, so that long ids stay exact, else floats."""
        texts = self._present_texts
        if (integers := texts.cast(pl.Int128, strict=False)).count() == texts.count():
            return integers
        decimal = "." if self.cells.dtype.is_numeric() else self.options.decimal
        parsed = parse_numbers(
            texts, self.description, decimal, NumberUnits.ALL, self.load_typed_texts
        )
        numbers = pl.Series(parsed.values, nan_to_null=True)
        return integers if integers.count() == numbers.count() > 0 else numbers

    def parse(self, value_type: ValueType) -> pl.Series:
        """Return each cell as `value_type`, or null where it is missing or is not one."""
        match value_type:
            case ValueType.NUMBER:
                return self._numbers
            case ValueType.TIME:
                return self.times.local
            case ValueType.CLOCK:
                return parse_times_of_day(self._present_texts)
            case ValueType.BOOLEAN:
                words = dict.fromkeys(TRUE_WORDS | {"1"}, True)
                words |= dict.fromkeys(FALSE_WORDS | {"0"}, False)
                return self.texts.str.to_lowercase().replace_strict(words, default=None)
            case ValueType.LABEL:
                label = normalization.to_label_key(pl.first()) if self.folds_labels else pl.first()
                return self.texts.to_frame().select(label).to_series()

    def find_invalid(self, value_type: ValueType) -> pl.Series:
        """Return the texts that are neither missing nor of `value_type`."""
        return self._present_texts.filter(self.parse(value_type).is_null()).drop_nulls()

    @cached_property
    def value_type(self) -> ValueType:
        """The type of most cells in an evenly spaced sample."""
        texts = self._present_texts.drop_nulls()
        texts = texts.gather_every(len(texts) // _TYPE_SAMPLE_SIZE + 1)
        if self.cells.dtype == pl.Boolean:
            return ValueType.BOOLEAN
        numbers = parse_numbers(texts, self.description, ".", NumberUnits.ALL).values
        if 2 * np.isfinite(numbers).sum() > len(texts):
            return ValueType.NUMBER
        if is_time_column(texts):
            return ValueType.TIME
        is_clock = 2 * parse_times_of_day(texts).count() > len(texts)
        return ValueType.CLOCK if is_clock else ValueType.LABEL


def _convert_cells(keys: pl.Series, values: pl.Series, cells: pl.Series) -> pl.Series:
    """Replace each of `cells` by the entry of `values` at its index in the sorted `keys`."""
    cells = cells.cast(keys.dtype)
    if values is keys:
        return cells
    indices = keys.search_sorted(cells).set(cells.is_null(), len(keys))
    return values.extend_constant(None, 1).gather(indices)


class ConditionOperands:
    """The converted columns that one condition reads. Each has a unique alias in the condition."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options = table, options
        self._values: dict[str, OperandValues] = {}
        self.converters: dict[str, tuple[str, Converter]] = {}
        """By alias, each operand's column name and converter."""

    def load_values(self, name: str) -> OperandValues:
        """Return the distinct cells of the column `name`, which is scanned only once."""
        column = self._table.find_column(name)
        if column not in self._values:
            self._values[column] = OperandValues.from_column(self._table, column, self._options)
        return self._values[column]

    def add(self, name: str, values: pl.Series, alias: str | None = None) -> pl.Expr:
        """Register an operand that maps the distinct cells of the column `name` to `values`.

        Return the expression that refers to it.
        """
        alias = alias or f"\0{len(self.converters)}"
        converter = partial(_convert_cells, self.load_values(name).cells, values)
        self.converters[alias] = self._table.find_column(name), converter
        return pl.col(alias)
