"""Layout "onehot": each item has a column of flags or counts."""

import numpy as np
import polars as pl

from basketry.core.item_lists import ItemLists
from basketry.core.normalization import normalize_label_series
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.encoding.cells import BatchColumn, TokenizedCells, to_series
from basketry.reading.encoding.numbers import parse_numbers
from basketry.reading.encoding.spellings import build_catalogue_from_values
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.lists import recode_parts
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.tables import RowBatch
from basketry.reading.vocabulary import FALSE_WORDS, TRUE_WORDS
from basketry.runtime.array_types import BoolArray


def read_onehot(reader: TableReader) -> BasketsBuilder:
    """Read a basket from each row: the names of the item columns whose cells are true or positive."""
    options, statistics, from_file = reader.options, reader.statistics, reader.table.is_from_file
    columns, targets = reader.resolve_item_columns(), reader.resolve_columns("target")

    def read_batch(batch: RowBatch) -> tuple[ItemLists, BoolArray]:
        """Return each row's indices in `columns`, and a mask of the rows with a missing target."""
        rows_by_column = [
            np.flatnonzero(_mask_present(reader, name, batch.columns[name])) for name in columns
        ]
        column_indices = np.repeat(
            np.arange(len(columns), dtype=np.int32), list(map(len, rows_by_column))
        )
        row_indices = np.concatenate([np.empty(0, np.int64), *rows_by_column])
        lacks_target = np.zeros(batch.row_count, np.bool_)
        for name in targets:
            cells = to_series(batch.columns[name]).cast(pl.String).str.strip_chars().fill_null("")
            lacks_target = cells.is_in([*options.missing_values, "?", "NaN"]).to_numpy()
        return ItemLists.from_pairs(row_indices, column_indices, batch.row_count), lacks_target

    parts, lacks_target = zip(*reader.map_basket_rows(columns, read_batch), strict=True)
    counts = np.sum([part.count_items(len(columns)) for part in parts], axis=0)
    names = pl.Series(columns, dtype=pl.String)
    names = normalize_label_series(names) if from_file else names
    catalogue, codes = build_catalogue_from_values(
        names, counts, options, statistics, from_file=from_file
    )
    lists = recode_parts(list(parts), codes.astype(np.int32), statistics)
    builder = reader.create_builder(lists, catalogue)
    if targets:
        target_code = int(codes[columns.index(targets[0])])
        builder.targets = (target_code,) if target_code >= 0 else ()
        builder.drop_masks["rows with no target"] = np.concatenate(lacks_target)
    return builder


def _mask_present(reader: TableReader, name: str, column: BatchColumn) -> BoolArray:
    """Mask the cells of `column` that are true or positive, and are not listed in `missing`."""
    if isinstance(column, TokenizedCells):
        text_flags = _mask_present(reader, name, column.texts).astype(np.int32)
        is_present = column.map_tokens(text_flags, 0) > 0
    else:
        flags = _parse_flags(reader, column.alias(name))
        is_present = (flags.fill_null(False) if flags.null_count() else flags).to_numpy()
    if not reader.options.missing:
        return is_present
    numbers = (
        column.tokens
        if isinstance(column, TokenizedCells)
        else column.cast(pl.Float64, strict=False).to_numpy()
    )
    # Negative tokens stand for texts, and a negative number is never present anyway.
    return is_present & ~((numbers > 0) & np.isin(numbers, reader.options.missing_numbers))


def _parse_flags(reader: TableReader, cells: pl.Series) -> pl.Series:
    """Convert booleans, counts and words such as "yes" to a nullable Boolean series."""
    if cells.dtype == pl.Boolean:
        return cells
    if cells.dtype.is_numeric():
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells) > 0
    column_description = reader.describe_column(cells.name)
    if cells.dtype.is_nested():
        raise InputError(
            f"{column_description} contains lists, not flags. For one basket per cell, use ",
            Options(item_list=...),
            ".",
            code=ErrorCode.INVALID_VALUE,
        )
    cells = cells.cast(pl.String)
    integers = cells.cast(pl.Int32, strict=False)
    if integers.null_count() == cells.null_count():
        return integers > 0
    if reader.options.has("present"):
        present = reader.options.present
        true_words = [present] if isinstance(present, str) else present or ()
        words = cells.str.strip_chars().str.to_lowercase()
        is_listed = words.is_in([word.strip().lower() for word in true_words])
        return is_listed | (integers > 0).fill_null(False)
    distinct = cells.unique(maintain_order=True).drop_nulls()
    words = distinct.str.strip_chars().str.to_lowercase()
    numbers = parse_numbers(distinct, column_description, ".").values
    is_true = words.is_in(list(TRUE_WORDS)).to_numpy() | (numbers > 0)
    false_words = [*FALSE_WORDS, "nan", *map(str.lower, reader.options.missing_values)]
    is_false = words.is_in(false_words).to_numpy()
    if len(invalid := distinct.filter(~is_true & ~is_false & np.isnan(numbers))):
        raise InputError(
            f'{column_description} has "{invalid[0]}", which is not a flag or a count. '
            "If it or another word means true, name that word as in ",
            Options(present=invalid[0]),
            ". If it marks a missing value, add ",
            Options(missing=invalid[0]),
            ". Otherwise name the item columns with ",
            Options(columns=...),
            ", or use ",
            Options(layout="table"),
            ".",
            code=ErrorCode.INVALID_VALUE,
        )
    return cells.is_in(distinct.filter(is_true).implode())
