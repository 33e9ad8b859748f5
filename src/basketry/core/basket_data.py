"""`BasketData`: the internal representation of baskets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import polars as pl

from basketry.core.arrow import build_list_column
from basketry.core.basket_metadata import BasketMetadata
from basketry.core.catalogue import Catalogue, Label
from basketry.core.fitted_reading import FittedReading
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import to_column_key
from basketry.core.summary import Summary, format_count
from basketry.core.word_order import WordOrder
from basketry.errors import ErrorCode, InputError, quote_names
from basketry.runtime.array_types import FloatArray, Int32Array, Int64Array, IntArray


class RowSource(Protocol):
    """A source of baskets that can be read again."""

    def load_rows(self, positions: Int64Array) -> pl.DataFrame:
        """Return the source rows of the baskets whose indices were `positions` when first read."""


@dataclass(frozen=True, eq=False, repr=False)
class BasketData:
    """Encoded baskets, with their catalogue and metadata. `Baskets` is the public wrapper."""

    lists: ItemLists
    catalogue: Catalogue
    summary: Summary
    keys: pl.Series | None = None
    groups: pl.Series | None = None
    default_consequents: tuple[int, ...] | None = None
    """The codes of the default consequents of rules."""
    binned_values: dict[str, FloatArray] = field(default_factory=dict)
    """The raw values of each binned column, so that they can be binned again with other edges."""
    row_source: RowSource | None = None
    source_indices: Int64Array | None = None
    """Each basket's index when it was read, or None if that is its current index."""
    metadata: BasketMetadata = field(default_factory=BasketMetadata)
    fitted_reading: FittedReading = field(default_factory=FittedReading)
    read_options: Mapping[str, Any] = field(default_factory=dict)
    """The options of `read_baskets` that repeat this reading, with every inferred role named."""
    word_order: WordOrder | None = None
    """The order of the words, in the text layout. `source_indices` index its texts."""

    def __len__(self) -> int:
        return len(self.lists)

    def __getitem__(self, indices: slice | IntArray | list[int]) -> BasketData:
        rows = np.atleast_1d(np.arange(len(self))[indices])
        warning = f"This is a subset of the {format_count(len(self), 'basket')} that were read."
        return replace(
            self,
            lists=self.lists.take(rows),
            summary=replace(self.summary, n_baskets=len(rows), warnings=(warning,)),
            keys=None if self.keys is None else self.keys[rows],
            groups=None if self.groups is None else self.groups[rows],
            binned_values={name: values[rows] for name, values in self.binned_values.items()},
            source_indices=self._get_source_indices()[rows],
            metadata=self.metadata.take(rows, self.lists),
        )

    @property
    def items(self) -> list[Label]:
        """The labels, in natural order."""
        return self.catalogue.labels.to_list()

    @property
    def ids(self) -> pl.Series:
        """Each basket's key, or its index in the source if the baskets have no keys."""
        if self.keys is None:
            return pl.Series("id", self._get_source_indices())
        return self.keys.alias("id")

    @property
    def customers(self) -> pl.Series | None:
        """Each basket's customer, or None if the data has no such column."""
        return self.metadata.require_roles("customer").customers

    @property
    def times(self) -> pl.Series | None:
        """Each basket's local time at its first line, or None."""
        return self.metadata.require_roles("time").times

    @cached_property
    def item_counts(self) -> Int64Array:
        """The number of baskets that contain each item."""
        return self.lists.count_items(len(self.catalogue))

    @property
    def sizes(self) -> Int64Array:
        """The number of items in each basket, not counting categories."""
        if self.catalogue.category_pairs:
            return self.lists.sum_by_item(~self.catalogue.mask_categories())
        return self.lists.sizes

    def to_polars(self) -> pl.DataFrame:
        """Return a frame with each basket's `id` and `items`."""
        return pl.DataFrame(
            {"id": self.ids, "items": build_list_column(self.lists, self.catalogue.labels)}
        )

    def find_containing(self, codes: tuple[int, ...]) -> Int64Array:
        """Return the indices of the baskets that contain all of `codes`."""
        return np.flatnonzero(self.lists.count_matches(codes, len(self.catalogue)) == len(codes))

    def build_word_sequences(self) -> ItemLists:
        """Return the words of each basket as `WordOrder.build_sequences` does. Needs `word_order`."""
        assert self.word_order is not None
        return self.word_order.build_sequences(self._get_source_indices(), self.catalogue)

    def load_source_rows(self, rows: IntArray) -> pl.DataFrame:
        """Return the source rows of the baskets `rows`, or `to_polars` of them without a source."""
        if self.row_source is None:
            return self[rows].to_polars()
        return self.row_source.load_rows(self._get_source_indices()[rows])

    def find_examples(self, itemsets: ItemLists, max_examples: int) -> tuple[ItemLists, pl.Series]:
        """Find the first `max_examples` baskets that contain each of `itemsets`.

        Returns a list of indices for each itemset, and the baskets' texts that they index.
        """
        index = InvertedIndex(self.lists, len(self.catalogue))
        examples = ItemLists.concatenate(
            index.map_baskets(lambda _, baskets: baskets.truncate_rows(max_examples), itemsets)
        )
        rows, text_indices = np.unique(examples.codes, return_inverse=True)
        return ItemLists(examples.offsets, text_indices), self._load_basket_texts(rows)

    def _load_basket_texts(self, rows: IntArray) -> pl.Series:
        """Return a one-line text for each of the baskets `rows`.

        It is the basket's key in the long layout, and otherwise its cell in the longest text column.
        """
        if self.summary.layout == "long":
            return pl.Series([str(key) for key in self.ids[rows]], dtype=pl.String)
        frame = self.load_source_rows(rows).select(pl.selectors.string() | pl.selectors.list())
        text_columns = [
            column.cast(pl.List(pl.String)).list.join(", ") if column.dtype == pl.List else column
            for column in frame
        ]
        texts = max(
            text_columns, key=lambda column: column.str.len_bytes().sum(), default=self.ids[rows]
        )
        return texts.cast(pl.String).str.replace_all(r"\s+", " ").str.strip_chars().fill_null("")

    def recode(self, target: Catalogue) -> BasketData:
        """Return these baskets and their metadata, with the codes of the catalogue `target`."""
        if target is self.catalogue:
            return self
        lists = self.recode_lists(target)
        metadata = self._recode_metadata(lists, target)
        return replace(self, lists=lists, catalogue=target, metadata=metadata)

    def recode_lists(self, target: Catalogue, *, must_match: bool = True) -> ItemLists:
        """Return `lists` with the codes of the catalogue `target`, without the items that it lacks.

        With `must_match`, raise `InputError` if that removes every item.
        """
        if target is self.catalogue:
            return self.lists
        lists = self.lists.recode(self._map_codes(target))
        for bin_lists in self._bin_numeric_columns(target):
            lists = lists.merge_rows(bin_lists)
        if must_match and len(self.lists.codes) and len(target) and not len(lists.codes):
            raise InputError(
                f"No item of {self.summary.source} is known. It has {quote_names(self.items, 3)}, and "
                f"the known items are {quote_names(target.labels, 3)}. Read both with the same options.",
                code=ErrorCode.NO_KNOWN_ITEMS,
            )
        return lists

    def _recode_metadata(self, recoded_lists: ItemLists, target: Catalogue) -> BasketMetadata:
        """Align the amounts with `recoded_lists`, summing those of items that `target` merges."""
        if (amounts := self.metadata.amounts) is None:
            return self.metadata
        codes = self._map_codes(target)[self.lists.codes]
        is_known = (codes >= 0) & ~np.isnan(amounts)
        entry_indices = np.searchsorted(
            recoded_lists.get_row_indices() * len(target) + recoded_lists.codes,
            (self.lists.get_row_indices() * len(target) + codes)[is_known],
        )
        totals = np.full(len(recoded_lists.codes), np.nan)
        totals[entry_indices] = np.bincount(entry_indices, amounts[is_known])[entry_indices]
        return replace(self.metadata, amounts=totals)

    def _map_codes(self, target: Catalogue) -> Int32Array:
        """Return each item's code in `target`, or -1. Bins get -1, because their values are rebinned."""
        items = self.catalogue.frame
        codes = target.find_codes(items["key"])
        # Data without separate labels may have product names where `target` has SKUs.
        if items["key"].equals(items["label"]) and (codes < 0).any():
            codes = np.where(codes < 0, target.find_codes(items["key"], include_labels=True), codes)
        codes[items["low"].is_not_null().to_numpy()] = -1
        return codes

    def _bin_numeric_columns(self, target: Catalogue) -> list[ItemLists]:
        """Bin each numeric column by the edges of `target`: one code per basket, or none if outside."""
        values_by_key = {to_column_key(name): values for name, values in self.binned_values.items()}
        all_bins = target.frame.with_row_index("code").drop_nulls("low").sort("low")
        bin_lists = []
        for (name,), bins in all_bins.partition_by("column", as_dict=True).items():
            if (values := values_by_key.get(to_column_key(name))) is not None:
                bin_indices = np.searchsorted(bins["low"].to_numpy(), values, side="right") - 1
                is_inside = (bin_indices >= 0) & (values < bins["high"].to_numpy()[bin_indices])
                codes = bins["code"].to_numpy()[bin_indices[is_inside]].astype(np.int32)
                bin_lists.append(ItemLists.from_sizes(is_inside.astype(np.int64), codes))
        return bin_lists

    def _get_source_indices(self) -> Int64Array:
        """Return the index that each basket had when it was read, before any selection."""
        return np.arange(len(self)) if self.source_indices is None else self.source_indices
