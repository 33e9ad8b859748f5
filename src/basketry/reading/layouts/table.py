"""Layout "table": each row is a basket, and each of its cells gives the item `column=value`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrays import CACHE_CHUNK_SIZE, split_into_slices
from basketry.core.arrow import flatten_lists
from basketry.core.catalogue import ATTRIBUTE_SCHEMA
from basketry.core.item_lists import BATCH_ITEMS, ItemLists
from basketry.errors import ErrorCode, InputError, Message, Options, quote_names
from basketry.reading.encoding.cells import MISSING, BatchColumn
from basketry.reading.encoding.encoder import DictionaryEncoder, EncodedColumn
from basketry.reading.encoding.list_cells import (
    ListSyntax,
    has_recombining_items,
    infer_item_separator,
)
from basketry.reading.encoding.spellings import build_catalogue, merge_spellings
from basketry.reading.inference.cell_patterns import ITEM_WORDS, is_id_name, split_name
from basketry.reading.layouts.attributes import AttributeItems, add_attributes
from basketry.reading.layouts.bins import MAX_DISCRETE_VALUES, bin_values
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import BinSpec
from basketry.runtime import parallel
from basketry.runtime.array_types import FloatArray, Int32Array, IntArray

_MAX_NON_NUMERIC_LABELS = 3
"""A numeric column may also have this many distinct labels, such as NA or "refused"."""
_MISSING_PATTERN = r"^(\?|NaN|nan|#(N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?))$"
"""The texts that a file has where a data frame or a workbook would have a missing value."""


class _DiscreteColumn(NamedTuple):
    """A column of categories or bins, with at most one per row."""

    values: pl.DataFrame
    """The distinct values: `label`, and for bins also `low` and `high`."""
    codes: IntArray
    """Each row's index in `values`, or -1."""
    numbers: FloatArray | None = None
    """Each row's value before binning."""


def read_table(reader: TableReader) -> BasketsBuilder:
    """Read each item column as categories, binned numbers or multiple-choice answers."""
    names = reader.resolve_item_columns()
    encoders = {name: reader.create_encoder(name) for name in names}
    bin_specs = _resolve_bin_specs(reader, names)
    nominal_names = {
        *reader.table.nominal_columns,
        *(name for name, bin_spec in bin_specs.items() if bin_spec is None),
        *(name for name in names if reader.column_formats[name].get("is_numeric") is False),
    }

    def encode_cells(name: str, cells: BatchColumn) -> NDArray[Any]:
        """Return tokens, or floats for a fractional dtype: most are distinct, and all get binned."""
        if (
            isinstance(cells, pl.Series)
            and _has_fractional_dtype(cells)
            and not (name in nominal_names or is_id_name(name))
        ):
            return cells.cast(pl.Float64).to_numpy()
        return encoders[name].tokenize(cells)

    batches = reader.map_basket_rows(
        names, lambda batch: [encode_cells(name, batch.columns[name]) for name in names]
    )
    discrete_columns: dict[str, _DiscreteColumn] = {}
    multiple_choice_columns: list[AttributeItems] = []
    for name, parts in zip(names, zip(*batches, strict=True), strict=True):
        bin_spec = bin_specs.get(name)
        if any(part.dtype.kind == "f" for part in parts):
            numbers = np.concatenate(
                [_to_floats(reader, name, encoders[name], part) for part in parts]
            )
            numbers[np.isin(numbers, reader.options.missing_numbers)] = np.nan
            reader.statistics.merged["missing values"] += int(np.isnan(numbers).sum())
            discrete_columns[name] = _DiscreteColumn(*bin_values(numbers, bin_spec), numbers)
            reader.column_formats[name]["is_numeric"] = True
            continue
        column = encoders[name].finish(
            parts if reader.n_rows > CACHE_CHUNK_SIZE else [np.concatenate(parts)]
        )
        if answers := _split_multiple_choice(reader, name, column):
            multiple_choice_columns.append(answers)
        elif discrete := _discretize_column(
            reader, name, column, bin_spec, is_nominal=name in nominal_names
        ):
            discrete_columns[name] = discrete
    builder = _assemble_baskets(reader, discrete_columns)
    add_attributes(builder, multiple_choice_columns)
    return builder


def _resolve_bin_specs(reader: TableReader, names: list[str]) -> dict[str, BinSpec | None]:
    """Return the option `bins` by column. None declares a column to be nominal."""
    bins = reader.options.bins
    if isinstance(bins, Mapping):
        return {reader.table.find_column(name): bin_spec for name, bin_spec in bins.items()}
    return {} if bins is None else dict.fromkeys(names, bins)


def _has_fractional_dtype(cells: pl.Series) -> bool:
    return cells.dtype.is_float() or (isinstance(cells.dtype, pl.Decimal) and cells.dtype.scale > 0)


def _to_floats(
    reader: TableReader, name: str, encoder: DictionaryEncoder, batch: NDArray[Any]
) -> FloatArray:
    """Return one `batch` of a float column as floats. It has tokens if its file has another dtype."""
    if batch.dtype.kind == "f":
        return batch
    column = encoder.finish([batch])
    numbers = reader.parse_numbers(name, column.values)
    texts = column.values.filter(np.isnan(numbers)).cast(pl.String)
    is_missing = texts.str.contains(_MISSING_PATTERN) | texts.is_in(reader.options.missing_values)
    if len(invalid := texts.filter(~is_missing)):
        raise InputError(
            f"{reader.describe_column(name)} has floating-point numbers in one file, and "
            f"{quote_names(invalid.sort(), 3)} in another. If that marks a missing value, add it to ",
            Options(missing=...),
            ".",
            code=ErrorCode.MIXED_TYPES,
        )
    return np.asarray(np.append(numbers, np.nan)[column.to_codes()[0]])


def _split_multiple_choice(
    reader: TableReader, name: str, column: EncodedColumn
) -> AttributeItems | None:
    """Split answers such as `Books;Games` into items. Return None if `column` has no such lists."""
    column_format = reader.column_formats[name]
    if "choice_separator" not in column_format:
        column_format["choice_separator"] = _infer_choice_separator(reader, name, column.values)
    if (separator := column_format["choice_separator"]) is None:
        return None
    reader.statistics.choices.append(f'column "{name}" holds several values')
    sizes, values = flatten_lists(ListSyntax(separator).split(column.decode().cast(pl.String)))
    row_indices = np.repeat(np.arange(len(sizes)), sizes)
    answers = reader.create_encoder(name).encode(values)
    return AttributeItems.from_column(reader, name, answers, row_indices, len(sizes))


def _infer_choice_separator(reader: TableReader, name: str, values: pl.Series) -> str | None:
    """Return the separator in the distinct `values`, if their parts occur in several combinations."""
    if values.dtype != pl.String:
        return None
    if name in (*reader.table.declared_columns, *reader.resolve_columns("target")):
        return None
    answers = values.sort().head(2000).to_list()
    separator = infer_item_separator(answers)
    return separator if separator and has_recombining_items(answers, separator) else None


def _discretize_column(
    reader: TableReader,
    name: str,
    column: EncodedColumn,
    bin_spec: BinSpec | None,
    *,
    is_nominal: bool,
) -> _DiscreteColumn | None:
    """Return `column` as bins if it is numeric, else as categories, or None if it is a row id."""
    labels, codes = _read_labels(reader, name, column)
    column_format, has_id_name = reader.column_formats[name], is_id_name(name)
    has_own_bins = isinstance(reader.options.bins, Mapping) and bin_spec is not None
    may_be_numeric = has_own_bins or not (has_id_name or is_nominal or _is_code_column(labels))
    numbers = np.full(len(labels), np.nan)
    if column_format.get("is_numeric", may_be_numeric):
        numbers = reader.parse_numbers(name, labels)
    non_numeric = np.flatnonzero(np.isnan(numbers))
    is_numeric = len(non_numeric) <= _MAX_NON_NUMERIC_LABELS and len(non_numeric) < len(labels)
    if column_format.setdefault("is_numeric", is_numeric):
        keeps_values = len(labels) <= MAX_DISCRETE_VALUES and not has_own_bins
        return _bin_labels(reader, name, labels, numbers, codes, None if keeps_values else bin_spec)
    if has_own_bins:
        raise InputError(
            f"{reader.describe_column(name)} cannot be binned, because it has the non-numeric "
            f"values {quote_names(labels[non_numeric].sort(), 3)}. Remove the column from ",
            Options(bins=...),
            ".",
            code=ErrorCode.INVALID_NUMBER,
        )
    is_declared_as_items = (
        name in (*reader.resolve_columns("columns"), *reader.resolve_columns("target"))
        or is_nominal
        or bool(split_name(name) & ITEM_WORDS)
    )
    is_unique = len(codes) > 7 and len(labels) > (0.5 if has_id_name else 0.95) * len(codes)
    if column_format.setdefault("identifies_rows", is_unique and not is_declared_as_items):
        reader.statistics.choices.append(f'column "{name}" identifies rows, and holds no items')
        return None
    return _DiscreteColumn(labels.cast(pl.String).to_frame("label"), codes)


def _read_labels(
    reader: TableReader, name: str, column: EncodedColumn
) -> tuple[pl.Series, Int32Array]:
    """Return the merged labels of `column`, and each row's index in them or -1 if it is missing."""
    options, statistics, counts = reader.options, reader.statistics, column.counts
    is_missing = column.values.cast(pl.String).str.contains(_MISSING_PATTERN).to_numpy()
    is_missing = is_missing & (name not in reader.table.declared_columns)
    if options.missing_numbers:
        numbers = column.values.cast(pl.Float64, strict=False).to_numpy()
        is_missing = is_missing | np.isin(numbers, options.missing_numbers)
    statistics.merged["missing values"] += sum(map(len, column.entries)) - counts[~is_missing].sum()
    labels, label_indices = merge_spellings(
        column.values,
        counts * ~is_missing,
        options,
        statistics,
        from_file=reader.table.is_from_file,
    )
    return labels, np.concatenate(column.to_codes(label_indices))


def _is_code_column(labels: pl.Series) -> bool:
    """Return whether `labels` look like nominal codes, as opposed to measurements.

    The evidence is a leading zero, 16 or more digits, or large integers in a narrow range.
    """
    texts = labels.cast(pl.String)
    numbers = texts.cast(pl.Int64, strict=False).to_numpy()
    has_narrow_range = (
        len(numbers) > 1
        and numbers.min() >= 10_000
        and np.ptp(numbers) < min(numbers.min() / 100, 20 * len(numbers))
    )
    return bool(has_narrow_range) or texts.str.contains("^(0[0-9]|[0-9]{16,}$)").any()


def _bin_labels(
    reader: TableReader,
    name: str,
    labels: pl.Series,
    numbers: FloatArray,
    codes: IntArray,
    bin_spec: BinSpec | None,
) -> _DiscreteColumn:
    """Bin the `labels` by their parsed `numbers`. `codes` has each row's index in both, or -1.

    A label whose number is NaN becomes a category after the bins, with a warning.
    """
    row_numbers = np.append(numbers, np.nan)[codes]
    bins, bin_indices = bin_values(row_numbers, bin_spec)
    non_numeric = np.flatnonzero(np.isnan(numbers))
    if len(non_numeric):
        reader.statistics.warnings.append(
            Message(
                f"{reader.describe_column(name)} has {quote_names(labels[non_numeric].sort())} "
                "among its numbers. If that marks a missing value, add it to ",
                Options(missing=...),
                ".",
            )
        )
    category_indices = np.full(len(labels) + 1, MISSING)
    category_indices[non_numeric] = bins.height + np.arange(len(non_numeric))
    categories = labels[non_numeric].cast(pl.String).to_frame("label")
    values = pl.concat([bins, categories], how="diagonal")
    return _DiscreteColumn(values, np.maximum(bin_indices, category_indices[codes]), row_numbers)


def _assemble_baskets(reader: TableReader, columns: dict[str, _DiscreteColumn]) -> BasketsBuilder:
    """Make an item of each value of `columns` that occurs, and a basket of each row."""
    frames = [pl.DataFrame(schema={"label": pl.String, **ATTRIBUTE_SCHEMA})]
    item_row_tables, n_items = [], 0
    for name, (values, codes, _) in columns.items():
        used = np.flatnonzero(np.bincount(codes + 1)[1:])
        frames.append(
            values[used].with_columns(label=f"{name}=" + pl.col("label"), column=pl.lit(name))
        )
        item_rows = np.full(values.height + 1, MISSING)
        item_rows[used] = n_items + np.arange(len(used))
        item_row_tables.append(item_rows)
        n_items += len(used)
    catalogue, item_codes = build_catalogue(pl.concat(frames, how="diagonal"))
    lookups = [
        (item_codes[item_rows], column.codes)
        for item_rows, column in zip(item_row_tables, columns.values(), strict=True)
    ]
    lookups.sort(key=lambda lookup: int(lookup[0].max()))  # so that each basket is already sorted

    def build_lists(rows: slice) -> ItemLists:
        cells = np.empty((rows.stop - rows.start, len(lookups)), np.int32)
        for index, (code_table, codes) in enumerate(lookups):
            cells[:, index] = code_table.take(codes[rows])
        return ItemLists.from_matrix(cells).filter_entries(cells.ravel() >= 0).sort_unique()

    chunks = split_into_slices(reader.n_rows, BATCH_ITEMS // max(len(lookups), 1) + 1)
    lists = ItemLists.concatenate(parallel.map_tasks(build_lists, chunks))
    builder = reader.create_builder(lists, catalogue)
    builder.numbers = {
        name: column.numbers for name, column in columns.items() if column.numbers is not None
    }
    for target in reader.resolve_columns("target"):
        builder.targets = tuple((catalogue.frame["column"] == target).arg_true())
        builder.drop_masks["rows with no target"] = columns[target].codes == MISSING
    return builder
