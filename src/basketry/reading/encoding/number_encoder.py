"""Encode a column of money or quantities in batches, and parse each distinct text once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.encoding.cells import BatchColumn
from basketry.reading.encoding.encoder import DictionaryEncoder
from basketry.reading.options import NULL_WORDS
from basketry.runtime.array_types import FloatArray


class NumberEncoder:
    """Converts the batches of a numeric column to floats.

    `parse` receives all distinct texts of the column in one call, so it infers one decimal mark.
    """

    def __init__(
        self,
        column_description: str,
        missing_values: list[str],
        parse: Callable[[pl.Series], FloatArray],
    ) -> None:
        self._column_description, self._missing_values, self._parse = (
            column_description,
            missing_values,
            parse,
        )
        self._encoder = DictionaryEncoder(column_description, normalizes_labels=True)

    def encode(self, cells: BatchColumn) -> NDArray[Any]:
        """Return typed numbers as floats, and text as tokens."""
        if isinstance(cells, pl.Series) and cells.dtype.is_numeric():
            return cells.cast(pl.Float64).to_numpy()
        return self._encoder.tokenize(cells)

    def finish(self, batches: list[NDArray[Any]]) -> list[FloatArray]:
        """Return the numbers of the `batches` that `encode` returned, with NaN for a missing value."""
        if tokens := [batch for batch in batches if batch.dtype.kind != "f"]:
            column = self._encoder.finish(tokens)
            numbers = parse_or_raise(
                column.values, self._column_description, self._missing_values, self._parse
            )
            number_by_entry = np.append(numbers, np.nan)[column.code_table]
            entries = iter(column.entries)
        return [
            require_finite(batch, self._column_description, self._missing_values)
            if batch.dtype.kind == "f"
            else number_by_entry.take(next(entries))
            for batch in batches
        ]


def require_finite(
    numbers: FloatArray, column_description: str, missing_values: list[str]
) -> FloatArray:
    """Return `numbers` with NaN for an infinity listed in `missing_values`. Raise on any other."""
    if not (is_infinite := np.isinf(numbers)).any():
        return numbers
    if unexpected := set(map(str, np.unique(numbers[is_infinite]))) - set(missing_values):
        raise _build_number_error(column_description, min(unexpected))
    return np.where(is_infinite, np.nan, numbers)


def parse_or_raise(
    texts: pl.Series,
    column_description: str,
    missing_values: list[str],
    parse: Callable[[pl.Series], FloatArray],
) -> FloatArray:
    """Return the number of each text, or NaN for a missing value. Raise on any other text."""
    null_markers = [*missing_values, *NULL_WORDS, "-"]
    is_present = ~texts.cast(pl.String).str.strip_chars().is_in(null_markers).fill_null(True)
    numbers = np.full(len(texts), np.nan)
    numbers[is_present.to_numpy()] = parse(texts.filter(is_present))
    if len(invalid := texts.filter(is_present & pl.Series(np.isnan(numbers)))):
        raise _build_number_error(column_description, invalid.sort()[0])
    return numbers


def _build_number_error(column_description: str, value: object) -> InputError:
    return InputError(
        f'{column_description} has "{value}", which is not a number. '
        "If it marks a missing value, add ",
        Options(missing=str(value)),
        ".",
        code=ErrorCode.INVALID_NUMBER,
    )
