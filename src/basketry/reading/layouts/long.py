"""Layout "long": order lines, in any order, are grouped into baskets by their key."""

from dataclasses import replace

import numpy as np
import polars as pl

from basketry.core.arrays import take_parallel
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.encoding.cells import MISSING
from basketry.reading.encoding.encoder import EncodedColumn, decode_values
from basketry.reading.encoding.spellings import build_catalogue, merge_spellings
from basketry.reading.layouts.amounts import reject_order_totals
from basketry.reading.layouts.attributes import AttributeItems, add_attributes
from basketry.reading.layouts.builder import BasketsBuilder, combine_key_columns
from basketry.reading.layouts.gathering import factorize_keys, gather_baskets
from basketry.reading.layouts.item_labels import describe_items, find_category_pairs
from basketry.reading.layouts.key_validation import validate_key
from basketry.reading.layouts.metadata import MetadataBuilder
from basketry.reading.layouts.purchases import read_purchases
from basketry.reading.layouts.row_sources import KeyedRowSource
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import ITEM_LEVEL_OPTIONS
from basketry.reading.read_statistics import REPEATED_ITEMS
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray


def read_long(reader: TableReader) -> BasketsBuilder:
    """Read order lines into baskets, with their labels, categories, attributes and metadata."""
    key_names = reader.resolve_columns("basket")
    (item_name,) = reader.resolve_columns("level") or reader.resolve_columns("item")
    lines, returns = read_purchases(reader)
    columns, amounts = lines.columns, lines.amounts
    item_keys, item_index_by_value = merge_spellings(
        columns[item_name].values,
        columns[item_name].counts,
        reader.options,
        reader.statistics,
        from_file=reader.table.is_from_file,
    )

    basket_indices, first_lines = factorize_keys([columns[name] for name in key_names])
    n_baskets = len(first_lines)
    keys = combine_key_columns(
        [_decode_lines(columns[name], first_lines).alias(name) for name in key_names]
    )
    groups = None
    if group_names := reader.resolve_columns("group"):
        groups = _read_groups(reader, columns[group_names[0]], basket_indices, keys)
    # `gather_baskets` frees the batches in its arguments. Amounts need them later, and copy the lists.
    metadata_builder = MetadataBuilder(
        reader, list(basket_indices) if amounts else basket_indices, n_baskets
    )
    metadata_builder.add_roles(columns)
    validate_key(reader, columns, basket_indices, lines.file_indices, metadata_builder.has_conflict)
    attributes = [
        AttributeItems.from_column(
            reader, name, columns[name], np.concatenate(basket_indices), n_baskets
        )
        for name in reader.resolve_columns("attributes")
    ]

    line_columns = {
        name: columns[name]
        for name in reader.resolve_columns(*ITEM_LEVEL_OPTIONS)
        if name in columns
    }
    item_column = columns[item_name]
    columns.clear()  # freeing each column after its last use limits peak memory
    item_indices = item_column.to_codes(item_index_by_value)
    del item_column
    items = describe_items(reader, item_keys, item_indices, line_columns)
    catalogue, codes = build_catalogue(items.frame)
    item_codes = codes[items.rows]
    if amounts and reader.options.has("amount"):
        with reader.defer_errors("amount"):
            reject_order_totals(reader, basket_indices, item_indices, amounts, n_baskets)

    row_counts = _count_lines(basket_indices, n_baskets) if reader.options.max_basket_size else None
    n_lines = sum(map(len, item_indices))
    lists = gather_baskets(
        basket_indices, list(item_indices) if amounts else item_indices, item_codes, n_baskets
    )
    reader.statistics.merged[REPEATED_ITEMS] += n_lines - len(lists.codes)
    builder = BasketsBuilder(
        *_add_categories(lists, catalogue, items.category_rows, codes),
        keys,
        groups,
        row_source=KeyedRowSource(reader.table, key_names, keys, reader.normalizes_key_width),
        row_counts=row_counts,
    )
    if returns is not None:
        item_key_by_value = decode_values(
            catalogue.keys, np.append(item_codes, MISSING)[item_index_by_value]
        )
        metadata_builder.add_returns(returns, item_name, item_key_by_value)
    item_codes = add_attributes(builder, attributes)[item_codes]
    if amounts and "amount" not in reader.role_errors:
        metadata_builder.add_amounts(builder.lists, item_indices, item_codes, amounts)
    builder.metadata = metadata_builder.metadata
    return builder


def _add_categories(
    lists: ItemLists, catalogue: Catalogue, category_rows: list[Int64Array], codes: Int32Array
) -> tuple[ItemLists, Catalogue]:
    """Return `lists` with each item's categories added, and `catalogue` with its `category_pairs`.

    `category_rows` come from `describe_items`, and `codes` has the item code of each frame row.
    """
    for rows in category_rows:
        category_codes = np.full(len(catalogue), MISSING)
        category_codes[codes[: len(rows)]] = codes[rows]
        lists = lists.merge_rows(lists.recode(category_codes))
    return lists, replace(catalogue, category_pairs=find_category_pairs(category_rows, codes))


def _decode_lines(column: EncodedColumn, lines: Int64Array) -> pl.Series:
    """Return the values of `column` at `lines`, which are ascending indices over all batches."""
    batch_starts = np.cumsum([0, *map(len, column.entries)])
    bounds = np.searchsorted(lines, batch_starts)
    entries = [
        batch[lines[bounds[i] : bounds[i + 1]] - batch_starts[i]]
        for i, batch in enumerate(column.entries)
    ]
    codes = take_parallel(column.code_table, np.concatenate(entries))
    return column.values.gather(pl.Series(codes))


def _read_groups(
    reader: TableReader, column: EncodedColumn, basket_indices: list[Int32Array], keys: pl.Series
) -> pl.Series:
    """Return each basket's group in `column`. Raise if the lines of a basket have several."""
    labels, label_indices = reader.merge_labels(column)
    line_groups = column.to_codes(label_indices)
    basket_groups = np.full(len(keys), MISSING, np.int32)
    for baskets, groups in zip(basket_indices, line_groups, strict=True):
        np.maximum.at(basket_groups, baskets, groups)
    for baskets, groups in zip(basket_indices, line_groups, strict=True):
        conflicts = np.flatnonzero((basket_groups[baskets] != groups) & (groups != MISSING))
        if len(conflicts):
            basket, group = int(baskets[conflicts[0]]), int(groups[conflicts[0]])
            raise InputError(
                f'{reader.table.name} has the basket "{keys[basket]}" in the groups '
                f'"{labels[group]}" and "{labels[int(basket_groups[basket])]}". To split it, add '
                "the group column to ",
                Options(basket=...),
                ".",
                code=ErrorCode.DUPLICATE_KEY,
            )
    return decode_values(labels, basket_groups).alias("group")


def _count_lines(basket_indices: list[Int32Array], n_baskets: int) -> IntArray:
    counts = np.zeros(n_baskets, np.int64)
    for batch in basket_indices:
        np.add.at(counts, batch, 1)
    return counts
