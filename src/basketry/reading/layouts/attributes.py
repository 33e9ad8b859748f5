"""Columns whose values are added to a basket as items, such as `weekday=Sunday`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.reading.encoding.encoder import EncodedColumn
from basketry.reading.encoding.spellings import build_catalogue
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.table_reader import TableReader
from basketry.runtime.array_types import Int32Array, IntArray


class AttributeItems(NamedTuple):
    """The values that each basket has in one column. It may have several."""

    column_name: str
    values: pl.Series
    lists: ItemLists
    """Each basket's indices in `values`."""

    @classmethod
    def from_column(
        cls,
        reader: TableReader,
        name: str,
        column: EncodedColumn,
        basket_indices: IntArray,
        n_baskets: int,
    ) -> AttributeItems:
        """Group the non-missing cells of `column` by basket. `basket_indices` has one per cell."""
        values, codes = reader.merge_labels(column)
        value_indices = np.concatenate(column.to_codes(codes))
        is_present = value_indices >= 0
        lists = ItemLists.from_pairs(
            basket_indices[is_present], value_indices[is_present], n_baskets
        )
        return cls(name, values, lists)


def add_attributes(builder: BasketsBuilder, attributes: list[AttributeItems]) -> Int32Array:
    """Add the items of `attributes` to `builder`, which changes the codes of its existing items.

    Return the new code of each old code, with an extra -1 so that -1 maps to itself.
    """
    old_catalogue = builder.catalogue
    if not attributes:
        return np.append(np.arange(len(old_catalogue)), -1).astype(np.int32)
    frames = [old_catalogue.frame.cast({"label": pl.String, "key": pl.String})]
    lists = builder.lists
    for name, values, value_lists in attributes:
        first_code = sum(map(len, frames))
        lists = lists.merge_rows(ItemLists(value_lists.offsets, value_lists.codes + first_code))
        labels = f"{name}=" + values.cast(pl.String)
        frames.append(
            pl.DataFrame({"label": labels, "key": labels}).with_columns(column=pl.lit(name))
        )
    catalogue, codes = build_catalogue(pl.concat(frames, how="diagonal"))
    category_pairs = sorted(
        (int(codes[item]), int(codes[category])) for item, category in old_catalogue.category_pairs
    )
    builder.lists = lists.recode(codes)
    builder.catalogue = Catalogue(catalogue.frame, tuple(category_pairs))
    builder.targets = builder.targets and tuple(int(codes[target]) for target in builder.targets)
    return np.append(codes[: len(old_catalogue)], np.int32(-1))
