"""The mutable baskets that a layout produces, before any are dropped."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from basketry.core.basket_data import RowSource
from basketry.core.basket_metadata import BasketMetadata
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.core.word_order import WordOrder
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray


@dataclass
class BasketsBuilder:
    """The parts of a `BasketData` under construction. Each series and array has a value per basket."""

    lists: ItemLists
    catalogue: Catalogue
    keys: pl.Series | None = None
    groups: pl.Series | None = None
    targets: tuple[int, ...] | None = None
    """The codes of the items of the `target` column."""
    numbers: dict[str, FloatArray] = field(default_factory=dict)
    """By column, the values before binning."""
    row_source: RowSource | None = None
    drop_masks: dict[str, BoolArray] = field(default_factory=dict)
    """The baskets to drop, by their reason in `Summary.dropped`."""
    row_counts: IntArray | None = None
    """The number of source rows of each basket. None counts one row for each."""
    metadata: BasketMetadata = field(default_factory=BasketMetadata)
    word_order: WordOrder | None = None

    def take(self, indices: Int64Array) -> BasketsBuilder:
        """Return the baskets at `indices`, with a catalogue of only the items that they contain."""
        lists = self.lists.take(indices)
        counts = lists.count_items(len(self.catalogue))
        new_codes = (np.cumsum(counts > 0) - 1).astype(np.int32)
        return BasketsBuilder(
            ItemLists(lists.offsets, new_codes[lists.codes]),
            self.catalogue.take(np.flatnonzero(counts)),
            None if self.keys is None else self.keys[indices],
            None if self.groups is None else self.groups[indices],
            self.targets and tuple(int(new_codes[code]) for code in self.targets if counts[code]),
            {name: values[indices] for name, values in self.numbers.items()},
            self.row_source,
            metadata=self.metadata.take(indices, self.lists),
            word_order=self.word_order,
        )


def combine_key_columns(columns: list[pl.Series]) -> pl.Series:
    """Return the only one of `columns` unchanged, or several as a struct."""
    return columns[0] if len(columns) == 1 else pl.DataFrame(columns).to_struct()
