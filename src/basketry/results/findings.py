"""The result classes that are backed by a frame: differences, companions, substitutes and follow-ups."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import Any, Final, Self

import numpy as np
import polars as pl

from basketry.core.arrow import build_list_column, flatten_lists
from basketry.core.item_lists import ItemLists
from basketry.output.document import ITEM_COLUMNS, LabelTransform, Subject
from basketry.results.context import ResultContext
from basketry.results.result import PageBuilder, Result, find_used_items
from basketry.runtime.array_types import Int64Array


class Findings(Result):
    """The rows that `companions`, `substitutes` or `discover_followups` found, best first.

    `len()` is their number, and iteration gives each one's columns as a dict.

    Example:
        >>> [row["companion"] for row in bk.companions("examples/orders.csv", of="gin", n=2)]
        ['tonic water', 'limes']
    """

    def __init__(self, subject: Subject, rows: pl.DataFrame, context: ResultContext) -> None:
        """The `ITEM_COLUMNS` of `rows` hold item codes, not labels."""
        super().__init__(context)
        self._stored_subject: Final = subject
        self._rows: Final = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self.to_polars().iter_rows(named=True)

    @property
    def _subject(self) -> Subject:
        return self._stored_subject

    def _take_rows(self, rows: Int64Array | slice, context: ResultContext) -> Self:
        return type(self)(self._stored_subject, self._rows[rows], context)

    def _create_page_builder(self) -> PageBuilder:
        return self._build_frame

    def _build_frame(self, rows: slice, transform_labels: LabelTransform) -> pl.DataFrame:
        def decode_items(codes: pl.Series, labels: pl.Series) -> pl.Series:
            if codes.dtype == pl.List:
                return build_list_column(_to_item_lists(codes), transform_labels(labels))
            return labels[codes]

        columns: dict[str, pl.Series] = {}
        for column in self._rows[rows]:
            if column.name in ITEM_COLUMNS:
                columns |= self._build_item_columns(column.name, partial(decode_items, column))
            else:
                columns[column.name] = column
        return pl.DataFrame(columns)

    def _get_row_items(self) -> ItemLists:
        item_columns = (column for column in self._rows if column.name in ITEM_COLUMNS)
        return reduce(ItemLists.merge_rows, map(_to_item_lists, item_columns))

    def _get_used_items(self) -> Int64Array:
        return find_used_items(self._get_row_items(), self._context.catalogue)


class Comparison(Findings):
    """The significant differences that `compare_groups` found, best first.

    `len()` is their number, and iteration gives each one's columns as a dict.

    Example:
        >>> stores = bk.read_baskets("examples/orders.csv", group="store")
        >>> [row["group"] for row in bk.compare_groups(stores)]
        ['south']
    """


def build_code_column(lists: ItemLists, item_count: int) -> pl.Series:
    """Return `lists` as a list column of item codes, which are below `item_count`."""
    return build_list_column(lists, pl.Series(np.arange(item_count)))


def _to_item_lists(codes: pl.Series) -> ItemLists:
    """Convert a column of item codes, either lists or scalars, to one list per row."""
    if codes.dtype != pl.List:
        return ItemLists.from_matrix(codes.to_numpy()[:, None])
    sizes, values = flatten_lists(codes)
    return ItemLists.from_sizes(sizes, values.to_numpy())
