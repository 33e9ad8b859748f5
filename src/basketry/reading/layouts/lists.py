"""Layout "lists": each row is a basket, as a list, as one delimited cell, or with an item per cell."""

import numpy as np
import polars as pl

from basketry.core.arrays import THREAD_CHUNK_SIZE, compute_offsets, split_by_weight
from basketry.core.code_tables import translate_codes
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.encoding.cells import BatchColumn, flatten_column, to_series
from basketry.reading.encoding.list_cells import (
    ListSyntax,
    extract_record_names,
    has_quantity_suffixes,
    strip_quantities,
)
from basketry.reading.encoding.receipt_cells import (
    ReceiptSyntax,
    infer_receipt_syntax,
    split_receipts,
)
from basketry.reading.encoding.spellings import build_catalogue_from_column
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.read_statistics import REPEATED_ITEMS, ReadStatistics
from basketry.reading.tables import RowBatch, Table
from basketry.runtime import parallel
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray
from basketry.runtime.memory import allocate_scratch

_SAMPLE_SIZE = 2000


def read_lists(reader: TableReader) -> BasketsBuilder:
    """Read a basket from each row's `item_list` cell, or else from its cells in the item columns."""
    table, options, statistics = reader.table, reader.options, reader.statistics
    columns = reader.resolve_columns("item_list") or reader.resolve_item_columns()
    encoder = reader.create_encoder(columns[0] if columns else "items")
    splitter = _ListCellSplitter(reader, columns[0]) if options.has("item_list") else None

    def tokenize_batch(batch: RowBatch) -> tuple[Int64Array, IntArray]:
        """Return the token count of each row, and all tokens in row order."""
        if splitter:
            sizes, values = flatten_column(splitter.split(batch.columns[columns[0]]))
            return sizes, encoder.tokenize(values)
        cells = [encoder.tokenize(batch.columns[name]) for name in columns]
        tokens = np.stack(cells, axis=1).ravel() if cells else np.empty(0, np.int32)
        return np.full(batch.row_count, len(cells)), tokens

    sizes, tokens = zip(*reader.map_basket_rows(columns, tokenize_batch), strict=True)
    encoded = encoder.finish(tokens)
    if (
        splitter
        and not table.is_ragged
        and options.merge_labels
        and encoded.values.dtype == pl.String
    ):
        column_format = reader.column_formats[columns[0]]
        if "has_quantity_suffixes" not in column_format:
            column_format["has_quantity_suffixes"] = has_quantity_suffixes(encoded.values)
        encoded = encoded.with_values(
            strip_quantities(encoded.values, column_format["has_quantity_suffixes"])
        )
    if table.is_ragged and options.merge_labels and encoded.values.dtype == pl.String:
        encoded = encoded.with_values(extract_record_names(encoded.values))
    catalogue, codes = build_catalogue_from_column(
        encoded, encoded.counts, options, statistics, from_file=table.is_from_file
    )
    parts = list(map(ItemLists.from_sizes, sizes, encoded.entries, strict=True))
    lists = recode_parts(parts, encoded.translate_code_table(codes), statistics)
    return reader.create_builder(lists, catalogue)


def recode_parts(
    parts: list[ItemLists], new_codes: Int32Array, statistics: ReadStatistics
) -> ItemLists:
    """Concatenate `parts`, translate them through `new_codes`, and sort each list.

    Codes that become -1 are dropped. So are repeats within a list, which `statistics` counts.
    """
    chunk_size = parallel.choose_chunk_size(
        sum(len(part.codes) for part in parts), 2 * THREAD_CHUNK_SIZE
    )
    chunks = [part[rows] for part in parts for rows in split_by_weight(part.offsets, chunk_size)]
    starts = compute_offsets(np.array([len(chunk.codes) for chunk in chunks], np.int64))
    codes = allocate_scratch(starts[-1], np.int32)

    def recode_chunk(index: int) -> tuple[Int64Array, int]:
        """Write a chunk to `codes`, and return its new list sizes and its number of repeats."""
        chunk, output = chunks[index], codes[starts[index] : starts[index + 1]]
        translate_codes(new_codes, chunk.codes, output)
        recoded = ItemLists(chunk.offsets, output).filter_entries(output >= 0)
        unique = recoded.sort_unique()
        if unique.codes is not output:
            output[: len(unique.codes)] = unique.codes
        return unique.sizes, len(recoded.codes) - len(unique.codes)

    results = parallel.map_tasks(recode_chunk, range(len(chunks)))
    statistics.merged[REPEATED_ITEMS] += sum(n_repeats for _, n_repeats in results)
    return ItemLists.compact_parts(codes, starts, [sizes for sizes, _ in results])


class _ListCellSplitter:
    """Splits the cells of a column into lists, with one syntax that is inferred from its first cells."""

    def __init__(self, reader: TableReader, column: str) -> None:
        self._is_already_split = reader.table.is_ragged
        self._column_description = reader.describe_column(column)
        column_format, separator = reader.column_formats[column], reader.options.item_separator
        if "list_syntax" not in column_format:
            cells = [] if self._is_already_split else _sample_texts(reader.table, column).to_list()
            column_format["list_syntax"] = ListSyntax.infer(cells, separator)
            if separator in (None, ",") and reader.options.merge_labels:
                column_format["receipt_syntax"] = infer_receipt_syntax(cells)
        self._syntax = ListSyntax(*column_format["list_syntax"])
        self._receipts = None
        if receipt_syntax := column_format.get("receipt_syntax"):
            self._receipts = _split_distinct_receipts(
                reader.table, column, ReceiptSyntax(receipt_syntax)
            )
            reader.statistics.choices.append("receipts with quantities")
        elif self._syntax.is_wrapped:
            reader.statistics.choices.append("bracketed lists")
        elif self._syntax.separator != separator:
            reader.statistics.choices.append(f"item separator {self._syntax.separator!r}")

    def split(self, column: BatchColumn) -> BatchColumn:
        """Return one batch of the column as a list column."""
        if self._is_already_split:
            return column
        cells = to_series(column)
        if isinstance(cells.dtype, pl.List | pl.Array):
            return cells.cast(pl.List(cells.dtype.inner))
        if self._receipts is not None:
            receipts, item_lists = self._receipts
            texts = cells.cast(pl.String)
            return item_lists.gather(receipts.search_sorted(texts).set(texts.is_null(), None))
        if self._syntax != ListSyntax(None):
            return self._syntax.split(cells.cast(pl.String))
        if cells.dtype == pl.String and cells.str.contains("[ ;|,]").any():
            raise InputError(
                f"{self._column_description} has an ambiguous item separator. Set it, as in ",
                Options(item_separator=";"),
                ".",
                code=ErrorCode.AMBIGUOUS_SEPARATOR,
            )
        return cells.to_frame().select(pl.concat_list(pl.first())).to_series()


def _split_distinct_receipts(
    table: Table, column: str, syntax: ReceiptSyntax
) -> tuple[pl.Series, pl.Series]:
    """Return the distinct cells of `column` in ascending order, and the items of each."""
    batches, _, _ = table.map_batches(
        [column], lambda batch: to_series(batch.columns[column]).cast(pl.String).unique()
    )
    receipts = pl.concat(batches).drop_nulls().unique().sort()
    return receipts, pl.Series(split_receipts(receipts.to_list(), syntax), dtype=pl.List(pl.String))


def _sample_texts(table: Table, column: str) -> pl.Series:
    """Return the first `_SAMPLE_SIZE` non-null cells of `column`, or none if it is not text."""
    texts = pl.Series(dtype=pl.String)
    for load in table.iter_loaders([column]):
        cells = to_series(load().columns[column]).drop_nulls()
        if cells.dtype == pl.String:
            texts.append(cells)
        if len(texts) >= _SAMPLE_SIZE or (len(cells) and cells.dtype != pl.String):
            break
    return texts.head(_SAMPLE_SIZE)
