"""The option `products`: a second table with one row per item."""

import numpy as np
import polars as pl

from basketry.core.arrow import compute_dense_ranks
from basketry.core.catalogue import Catalogue
from basketry.core.normalization import to_column_key
from basketry.core.summary import format_count
from basketry.errors import ErrorCode, InputError, quote_names
from basketry.reading.encoding.encoder import DictionaryEncoder, EncodedColumn, decode_values
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import ITEM_LEVEL_OPTIONS
from basketry.reading.tables import Table
from basketry.reading.vocabulary import NamePattern, parse_concepts


def find_name_column(products: Table) -> str | None:
    """Return the column of `products` that is named like a product's name, if there is just one."""
    patterns = NamePattern("name", "item"), NamePattern("description", "item"), NamePattern("item")
    matches = (
        [name for name in products.columns[1:] if each.is_match(parse_concepts(name))]
        for each in patterns
    )
    names = next(filter(None, matches), [])
    return names[0] if len(names) == 1 else None


def read_product_values(reader: TableReader, item_keys: pl.Series) -> dict[str, pl.Series]:
    """Return each of `reader.product_columns` aligned with `item_keys`, null for an unlisted item.

    The join column is the one named like the `item` column, or else the first.
    """
    if (table := reader.products) is None:
        return {}
    (item_column_key,) = map(to_column_key, reader.resolve_columns("item"))
    join_column = next(
        (name for name in table.columns if to_column_key(name) == item_column_key), table.columns[0]
    )
    names = [
        name
        for name in reader.resolve_columns(*ITEM_LEVEL_OPTIONS)
        if name in reader.product_columns
    ]
    frame = _read_columns(table, [join_column, *names])
    frame = frame.drop_nulls(join_column).unique(maintain_order=True)
    product_keys = frame[join_column]
    if len(duplicates := product_keys.filter(product_keys.is_duplicated())):
        raise InputError(
            f'{table.name} has conflicting rows for the item "{duplicates[0]}". '
            "Keep one row per item.",
            code=ErrorCode.DUPLICATE_KEY,
        )
    rows = Catalogue.from_frame(product_keys.to_frame("label")).find_codes(item_keys)
    unmatched = item_keys.filter(rows < 0)
    if len(unmatched) == len(item_keys) > 0:
        raise InputError(
            f'No item matches the column "{join_column}" of {table.name}. '
            f"The items are {quote_names(item_keys.sort(), 3)}, and the column has "
            f"{quote_names(product_keys, 3)}. Put the item codes in the table's first column.",
            code=ErrorCode.NO_KNOWN_ITEMS,
        )
    if len(unmatched):
        reader.statistics.warnings.append(
            f"{table.name} lacks {format_count(len(unmatched), 'item')}: "
            f"{quote_names(unmatched.sort(), 3)}."
        )
    return {name: decode_values(frame[name], rows) for name in names}


def expand_to_lines(items: EncodedColumn, values: pl.Series) -> EncodedColumn:
    """Return a column with each line's entry of `values`, which is aligned with `items.values`."""
    distinct = values.drop_nulls().unique().sort()
    code_table = items.translate_code_table(compute_dense_ranks(values).astype(np.int32))
    return EncodedColumn(
        list(items.entries), code_table, distinct, has_missing=True, has_only_integers=False
    )


def _read_columns(table: Table, names: list[str]) -> pl.DataFrame:
    """Read the columns `names` of `table`, normalized in the same way as order lines."""
    encoders = {
        name: DictionaryEncoder(
            f'The column "{name}" of {table.name}', normalizes_labels=table.is_from_file
        )
        for name in names
    }
    batches, _, _ = table.map_batches(
        list(encoders),
        lambda batch: {
            name: encoder.tokenize(batch.columns[name]) for name, encoder in encoders.items()
        },
    )
    return pl.DataFrame(
        {
            name: encoder.finish([batch[name] for batch in batches]).decode()
            for name, encoder in encoders.items()
        }
    )
