"""Parse the `quantity` column, which decides whether an order line is a purchase."""

import numpy as np
import polars as pl

from basketry.reading.encoding.cells import BatchColumn, TokenizedCells
from basketry.reading.encoding.number_encoder import parse_or_raise, require_finite
from basketry.reading.encoding.numbers import NumberUnits, parse_numbers
from basketry.reading.layouts.statuses import LineKind
from basketry.reading.layouts.table_reader import TableReader
from basketry.runtime.array_types import ByteArray, FloatArray


def classify_quantities(reader: TableReader, name: str, cells: BatchColumn) -> ByteArray:
    """Return the `LineKind` of each of the `cells` of the quantity column `name`."""
    description, missing_values = reader.describe_column(name), reader.options.missing_values
    if isinstance(cells, TokenizedCells):
        text_quantities = parse_quantities(cells.texts, description, missing_values)
        quantities = cells.map_tokens(text_quantities, np.nan)
    else:
        quantities = parse_quantities(cells, description, missing_values)
    kinds = np.where(quantities > 0, np.uint8(LineKind.PURCHASE), np.uint8(LineKind.NO_QUANTITY))
    if kinds.any():
        kinds[quantities == 0], kinds[quantities < 0] = LineKind.ZERO_QUANTITY, LineKind.RETURN
    return kinds


def parse_quantities(
    quantities: pl.Series, column_description: str, missing_values: list[str]
) -> FloatArray:
    """Return `quantities` as floats, with NaN for a missing one. Raise on any other non-number."""
    if quantities.dtype.is_numeric() or quantities.dtype == pl.Boolean:
        return require_finite(
            quantities.cast(pl.Float64).to_numpy(), column_description, missing_values
        )
    texts = quantities.cast(pl.String)
    if (integers := texts.cast(pl.Int64, strict=False)).null_count() == texts.null_count():
        return integers.cast(pl.Float64).to_numpy()
    distinct = texts.unique().drop_nulls()
    numbers = parse_or_raise(  # either decimal mark gives the same sign
        distinct,
        column_description,
        missing_values,
        lambda present: (
            parse_numbers(present, column_description, ".", NumberUnits.QUANTITIES).values
        ),
    )
    return texts.replace_strict(distinct, pl.Series(numbers), default=None).to_numpy()
