"""The entry point of reading: open any source, and read it into `BasketData`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from basketry.core.basket_data import BasketData
from basketry.core.baskets import Baskets
from basketry.core.fitted_reading import ColumnFormats, FittedReading
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError, OptionError, Options, quote_names
from basketry.reading.encoding.encoder import DictionaryEncoder
from basketry.reading.encoding.spellings import build_catalogue_from_column
from basketry.reading.files import File
from basketry.reading.fitted import apply_fitted_reading, collect_given_options, get_item_columns
from basketry.reading.formats.collections import CollectedBaskets
from basketry.reading.formats.directories import resolve_files
from basketry.reading.formats.in_memory import materialize_data
from basketry.reading.formats.opening import open_sources, sample_table
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.lists import recode_parts
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import BASKET_LEVEL_OPTIONS, ROLES, ReadOptions
from basketry.reading.presets.preset import load_preset
from basketry.reading.read_statistics import ReadStatistics
from basketry.reading.source import TableSource, build_basket_data
from basketry.reading.tables import Table

_OPTIONS_THAT_NEED_COLUMNS = (*BASKET_LEVEL_OPTIONS, "target", "item", "text", "only")


def as_baskets(source: Any, fitted: FittedReading | None = None) -> BasketData:
    """Unwrap `Baskets`, and read any other `source` with no options but those of `fitted`."""
    if isinstance(source, Baskets | BasketData):
        return source._data if isinstance(source, Baskets) else source
    with suggest_read_baskets():
        return read_source(source, ReadOptions(), fitted)


@contextmanager
def suggest_read_baskets() -> Iterator[None]:
    """Add to an `InputError` that names reading options where those are passed."""
    try:
        yield
    except InputError as error:
        if not error.options:
            raise
        raise InputError(
            error.message,
            "\nPass these options to read_baskets, and use its result as the source.",
            code=error.code,
        ) from None


def read_source(
    source: Any, options: ReadOptions, fitted: FittedReading | None = None
) -> BasketData:
    """Read `source`. If it has the item columns of `fitted`, that supplies the unset `options`."""
    given_names = options.get_given_names()
    if options.preset:
        preset = load_preset(options.preset).drop_overridden_options(options)
        options = preset.apply(replace(options, preset=preset))
    files = resolve_files(source, options)
    data = source if files else materialize_data(source)
    if fitted is not None and (item_columns := get_item_columns(fitted)):
        sample = sample_table(files, data, options, item_columns[0])
        if sample and (fitted_options := apply_fitted_reading(fitted, options, sample)):
            return read_with_column_formats(files, data, fitted_options, fitted.column_formats)
    return read_with_column_formats(files, data, options, {}, given_names)


def read_with_column_formats(
    files: list[File],
    data: Any,
    options: ReadOptions,
    column_formats: ColumnFormats,
    given_names: set[str] | None = None,
) -> BasketData:
    """Read `files`, or the in-memory `data` if there are none.

    The number and date formats of the columns in `column_formats` are used as given, and not inferred.
    `given_names` are the options that the user set, by default all of `options`.
    """
    if not files and options.names is not None:
        raise OptionError(
            Options(names=...),
            " applies only to files. Rename the columns of a frame before passing it.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )
    sources = open_sources(files, data, options)
    tables = [source for source in sources if isinstance(source, OpenedTable)]
    collections = [source for source in sources if isinstance(source, CollectedBaskets)]
    _require_one_layout(tables, collections)
    if collections:
        return read_collections(collections, options, _get_paths(files))
    given_names = options.get_given_names() if given_names is None else given_names
    return _read_tables(tables, options, column_formats, _get_paths(files), given_names)


def _get_paths(files: Sequence[File]) -> tuple[Path, ...]:
    return tuple(file.path for file in files if file.path)


def _require_one_layout(
    tables: Sequence[OpenedTable], collections: Sequence[CollectedBaskets]
) -> None:
    """Raise `InputError` unless all the opened sources can be read with one plan."""
    layouts = {
        (plan.options.layout, table.is_ragged, plan.options.has("basket")) for table, plan in tables
    }
    if (tables and collections) or len(layouts) > 1:
        names = [table.name for table, _ in tables] + [source.name for source in collections]
        raise InputError(
            f"The files {quote_names(names)} have different layouts. Specify ",
            Options(layout=...),
            ", or read them separately.",
            code=ErrorCode.INCONSISTENT_SOURCES,
        )


def _read_tables(
    tables: Sequence[OpenedTable],
    options: ReadOptions,
    formats: ColumnFormats,
    paths: tuple[Path, ...],
    given_names: set[str],
) -> BasketData:
    """Read `tables` as one, with the plan of the first, after inferring its unset roles."""
    plan = replace(
        tables[0].plan,
        ignored_columns=[name for opened in tables for name in opened.plan.ignored_columns],
        choices=[choice for opened in tables for choice in opened.plan.choices],
        column_formats=formats,
    )
    products, product_paths = _open_product_table(options)
    source = TableSource([opened.table for opened in tables], products, (*paths, *product_paths))
    plan = source.infer_roles(plan)
    inferred = {role for role in ROLES if plan.options.has(role)} - given_names
    return source.read(replace(plan, inferred=frozenset(inferred)))


def _open_product_table(options: ReadOptions) -> tuple[Table | None, tuple[Path, ...]]:
    """Return `options.products` as a table, if it is given, and the paths of its files."""
    if options.products is None:
        return None, ()
    table_options = ReadOptions(
        preset=False, layout="table", header=True, columns=1, encoding=options.encoding
    )
    files = resolve_files(options.products, table_options)
    data = None if files else materialize_data(options.products)
    sources = open_sources(files, data, table_options)
    tables = [source.table for source in sources if isinstance(source, OpenedTable)]
    if len(tables) < len(sources) or not tables[0].columns:
        raise OptionError(
            Options(products=...), " must be a table with a header and one row per item."
        )
    table = Table.concatenate(tables, [])
    return table if files else replace(table, name="The product table"), _get_paths(files)


def read_collections(
    sources: Sequence[CollectedBaskets], options: ReadOptions, paths: tuple[Path, ...]
) -> BasketData:
    """Concatenate the baskets of `sources`, and recode their items into one catalogue."""
    first = sources[0]
    if option := next(filter(options.has, _OPTIONS_THAT_NEED_COLUMNS), None):
        raise OptionError(
            Options(**{option: ...}),
            f" refers to a column, but {first.name} has no named columns. Omit the option.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )
    name = first.name + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
    row_count = sum(len(source.lists) for source in sources)
    statistics = ReadStatistics(name, first.layout, rows=row_count, files=paths)

    encoder = DictionaryEncoder(name, normalizes_labels=first.from_file)
    encoded = encoder.finish([encoder.tokenize(source.labels) for source in sources])
    counts = np.zeros(len(encoded.values) + 1, np.int64)  # the last counts missing values
    for source, codes in zip(sources, encoded.to_codes(), strict=True):
        np.add.at(counts, codes, source.lists.count_items(len(codes)))
    statistics.merged["missing values"] += counts[-1]
    catalogue, item_codes = build_catalogue_from_column(
        encoded, counts[:-1], options, statistics, from_file=first.from_file
    )

    recoded_lists = [
        recode_parts([source.lists], codes, statistics)
        for source, codes in zip(sources, encoded.to_codes(item_codes), strict=True)
    ]
    keys = [source.keys for source in sources if source.keys is not None]
    builder = BasketsBuilder(
        ItemLists.concatenate(recoded_lists),
        catalogue,
        pl.concat(keys) if len(keys) == len(sources) else None,
    )
    baskets = build_basket_data(builder, statistics, options)
    return replace(
        baskets,
        fitted_reading=FittedReading({"layout": first.layout}),
        read_options=collect_given_options(options),
    )
