"""Encoded order lines, and the steps that reduce them to purchases."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrow import find_codes
from basketry.reading.encoding.cells import MISSING
from basketry.reading.encoding.encoder import EncodedColumn
from basketry.reading.layouts.amounts import LineAmountReader
from basketry.reading.layouts.quantities import classify_quantities
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.tables import RowBatch
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, ByteArray, FloatArray, IntArray


@dataclass
class OrderLines:
    """Columns of order lines. Every list has one array for each batch."""

    columns: dict[str, EncodedColumn]
    file_indices: list[int]
    """The index of the file that each batch is from."""
    kinds: list[ByteArray] | None = None
    """Each line's `LineKind`, or None if all are purchases."""
    amounts: list[FloatArray] | None = None

    def select(self, masks: list[BoolArray]) -> OrderLines:
        """Return a copy with the lines in `masks`."""
        lines = OrderLines(
            {
                name: replace(column, entries=list(column.entries))
                for name, column in self.columns.items()
            },
            self.file_indices,
            amounts=self.amounts and list(self.amounts),
        )
        lines.keep_lines(masks)
        return lines

    def keep_lines(self, masks: list[BoolArray]) -> int:
        """Drop the lines that are not in `masks`, a batch at a time, and return their number."""
        arrays: list[list[Any]] = [column.entries for column in self.columns.values()]
        arrays += filter(None, (self.kinds, self.amounts))

        def filter_batch(index: int) -> int:
            if (mask := masks[index]).all():
                return 0
            for batches in arrays:
                batches[index] = batches[index][mask]
            return len(mask) - int(np.count_nonzero(mask))

        if dropped_count := sum(parallel.map_tasks(filter_batch, range(len(masks)))):
            self.columns = {name: replace(c, entry_counts=None) for name, c in self.columns.items()}
        return dropped_count

    def add_kinds(self, kinds: list[ByteArray] | None) -> None:
        if kinds is not None:
            self.kinds = (
                kinds
                if self.kinds is None
                else list(map(np.maximum, self.kinds, kinds, strict=True))
            )

    def drop_missing(self, name: str, missing_values: list[str]) -> int:
        """Drop the lines whose cell in the column `name` is blank or in `missing_values`."""
        column = self.columns[name]
        is_present = np.append(np.ones(len(column.values), np.bool_), False)
        if len(missing_values) > 1:
            is_present[:-1] = ~column.values.cast(pl.String).is_in(missing_values)
        if is_present[:-1].all() and not column.has_missing:
            return 0
        by_entry = is_present[column.code_table]
        return self.keep_lines([by_entry.take(entries) for entries in column.entries])

    def fill_missing(self, name: str, fallback_name: str) -> int:
        """Give each line that lacks a code in `name` the code that its name in `fallback_name` has.

        A name with no code, or with several, becomes its own code. Return the number of lines filled.
        """
        column, fallback = self.columns[name], self.columns[fallback_name]
        if not column.has_missing:
            return 0
        codes, names = column.to_codes(), fallback.to_codes()
        highest = np.full(len(fallback.values) + 1, MISSING, np.int32)
        lowest = np.full(len(highest), np.iinfo(np.int32).max, np.int32)
        for batch, batch_names in zip(codes, names, strict=True):
            np.maximum.at(highest, batch_names, batch)
            np.minimum.at(lowest, batch_names[batch >= 0], batch[batch >= 0])
        by_name = np.where(highest == lowest, highest, len(column.values) + np.arange(len(highest)))
        by_name[-1] = MISSING
        entries: list[IntArray] = [
            np.where(batch < 0, by_name[batch_names], batch).astype(np.int32)
            for batch, batch_names in zip(codes, names, strict=True)
        ]
        values = pl.concat([column.values.cast(pl.String), fallback.values.cast(pl.String)])
        distinct = values.unique(maintain_order=True)
        code_table = np.append(find_codes(values, distinct), MISSING).astype(np.int32)
        self.columns[name] = EncodedColumn(entries, code_table, distinct, True, False)
        return sum(
            int(np.count_nonzero(new != old)) for new, old in zip(entries, codes, strict=True)
        )


def encode_order_lines(
    reader: TableReader, names: list[str], amount_reader: LineAmountReader
) -> OrderLines:
    """Encode the columns `names` of every line, and classify its quantity.

    The encoded operands of its amount are appended to `amount_reader.batches`.
    """
    encoders = {name: reader.create_encoder(name) for name in names}
    quantity_names = reader.resolve_columns("quantity") if reader.options.purchases_only else []

    def encode_batch(
        batch: RowBatch,
    ) -> tuple[dict[str, IntArray], dict[str, NDArray[Any]], list[ByteArray], int]:
        tokens = {name: encoder.tokenize(batch.columns[name]) for name, encoder in encoders.items()}
        kinds = [classify_quantities(reader, name, batch.columns[name]) for name in quantity_names]
        return tokens, amount_reader.encode(batch), kinds, batch.file_index

    batches = reader.map_batches([*names, *quantity_names, *amount_reader.encoders], encode_batch)
    amount_reader.batches += (operands for _, operands, _, _ in batches)
    return OrderLines(
        {
            name: encoder.finish([tokens.pop(name) for tokens, _, _, _ in batches])
            for name, encoder in encoders.items()
        },
        [file_index for _, _, _, file_index in batches],
        [kinds[0] for _, _, kinds, _ in batches] if quantity_names else None,
    )
