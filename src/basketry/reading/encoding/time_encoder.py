"""Encode a time column without converting typed timestamps to text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.reading.encoding.cells import MISSING, BatchColumn
from basketry.reading.encoding.encoder import DictionaryEncoder, EncodedColumn
from basketry.reading.encoding.times import TIMESTAMP_DTYPE


def _is_naive_timestamp(dtype: pl.DataType) -> bool:
    return dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None)


class TimeEncoder(DictionaryEncoder):
    """Passes naive timestamps through, since formatting and interning them would dominate a read.

    The encoded `values` then have one element per line and are not distinct. Each entry is its own
    line index, or `MISSING`. If any batch is not typed, all batches are encoded as text.
    """

    def tokenize(self, column: BatchColumn) -> NDArray[Any]:
        if isinstance(column, pl.Series) and _is_naive_timestamp(column.dtype):
            return column.cast(TIMESTAMP_DTYPE).to_numpy()
        return super().tokenize(column)

    def finish(self, batches: Sequence[NDArray[Any]]) -> EncodedColumn:
        nonempty = [batch for batch in batches if len(batch)]
        if not nonempty or any(batch.dtype.kind != "M" for batch in nonempty):
            return super().finish(
                [
                    super().tokenize(pl.Series(batch)) if batch.dtype.kind == "M" else batch
                    for batch in batches
                ]
            )
        values = pl.concat(
            [pl.Series(batch.view(np.int64)) for batch in nonempty], rechunk=False
        ).cast(TIMESTAMP_DTYPE)
        is_missing = np.concatenate(list(map(np.isnat, nonempty)))
        code_table = np.arange(len(values), dtype=np.int32)
        code_table[is_missing] = MISSING
        entries = np.split(code_table, np.cumsum(list(map(len, batches)))[:-1])
        return EncodedColumn(
            list(entries), code_table, values, bool(is_missing.any()), has_only_integers=False
        )
