"""Implementations of `RowSource`, which read the source rows of selected baskets again."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from basketry.reading.encoding.encoder import DictionaryEncoder
from basketry.reading.tables import Table
from basketry.runtime.array_types import Int64Array


@dataclass(frozen=True)
class PositionalRowSource:
    """Basket `i` is row `i` of `table`, which had `n_rows` rows when it was read."""

    table: Table
    n_rows: int

    def load_rows(self, positions: Int64Array) -> pl.DataFrame:
        """Return the row of each basket in `positions`, in that order."""
        distinct, inverse_indices = np.unique(positions, return_inverse=True)
        return self.table.read_rows(distinct, self.n_rows)[inverse_indices]


@dataclass(frozen=True)
class KeyedRowSource:
    """Basket `i` is the rows of `table` whose `key_columns` equal `keys[i]`."""

    table: Table
    key_columns: list[str]
    keys: pl.Series
    normalizes_width: bool

    def load_rows(self, positions: Int64Array) -> pl.DataFrame:
        """Return all rows of the baskets in `positions`, in source order."""
        names, selected = self.key_columns, self.keys[positions]
        keys = selected.struct.unnest() if len(names) > 1 else selected.to_frame(names[0])
        line_keys = pl.DataFrame([self._read_key_column(name, keys[name].dtype) for name in names])
        rows = line_keys.with_row_index("\0row").join(keys, on=names, how="semi")["\0row"]
        return self.table.read_rows(rows.sort().to_numpy(), line_keys.height)

    def _read_key_column(self, name: str, dtype: pl.DataType) -> pl.Series:
        """Read the column `name` as `dtype`, with the same normalization as `keys`."""
        encoder = DictionaryEncoder(
            name, normalizes_labels=self.table.is_from_file, normalizes_width=self.normalizes_width
        )
        tokens, _, _ = self.table.map_batches(
            [name], lambda batch: encoder.tokenize(batch.columns[name])
        )
        keys = encoder.finish(tokens).decode().alias(name)
        if keys.dtype != dtype:  # only dropped lines have fractional keys
            keys = keys.cast(pl.String).str.strip_suffix(".0").cast(dtype, strict=False)
        return keys
