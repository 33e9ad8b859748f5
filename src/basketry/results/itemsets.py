"""The result classes for frequent itemsets."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from itertools import chain
from typing import Final

import numpy as np
import polars as pl

from basketry.core.arrays import split_into_chunks, split_into_slices
from basketry.core.arrow import BATCH_ROWS, build_list_column
from basketry.core.catalogue import Label
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.output.document import LabelTransform, LazyPage, Subject, get_same_labels
from basketry.results.context import ResultContext
from basketry.results.iteration import iter_frozensets
from basketry.results.result import PageBuilder, Result, find_frequent_items, find_used_items
from basketry.runtime import parallel
from basketry.runtime.array_types import FloatArray, Int64Array
from basketry.runtime.memory import allocate_scratch


class Itemsets(Result):
    """Itemsets with their counts, most frequent first. `frequent_itemsets` and `load` return them.

    `len()` is their number, and iteration gives `(frozenset, count)` pairs.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> itemsets = bk.frequent_itemsets(baskets, min_count=2)
        >>> dict(itemsets)[frozenset(["jam", "tea"])]
        2
    """

    def __init__(
        self,
        itemsets: ItemsetCounts,
        context: ResultContext,
        revenue_columns: Mapping[str, FloatArray] | None = None,
    ) -> None:
        super().__init__(context)
        self._stored_counts: Final = itemsets
        self._revenue_columns = revenue_columns or {}

    @property
    def _itemset_counts(self) -> ItemsetCounts:
        """The itemsets as arrays of item codes."""
        return self._stored_counts

    def __len__(self) -> int:
        return len(self._itemset_counts)

    def __iter__(self) -> Iterator[tuple[frozenset[Label], int]]:
        labels = self._context.catalogue.labels.to_numpy().astype(object)
        pairs = (
            zip(iter_frozensets(itemsets.lists, labels), itemsets.counts.tolist(), strict=True)
            for itemsets in self._iter_slices()
        )
        return chain.from_iterable(pairs)

    def to_polars(self, *, codes: bool = False) -> pl.DataFrame:
        """Build the whole result as a Polars frame.

        Args:
            codes: Add the codes of the items, as `items_code`.

        Returns:
            The columns `items`, `size`, `count` and `support`, and any revenue columns.

        Raises:
            MemoryError: The frame does not fit in memory.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> itemsets = bk.frequent_itemsets(baskets, min_count=2)
            >>> itemsets.to_polars().row(0)
            (['tea'], 1, 3, 0.75)
        """
        with self._context.apply_thread_limit():
            # A single page shares the arrays of offsets and counts instead of copying them.
            all_rows = slice(0, len(self._itemset_counts))
            page_builder = self._with_codes(codes)._create_page_builder()
            return self._build_page(page_builder, all_rows, get_same_labels)

    def _with_revenue_if_requested(self, names: Iterable[str]) -> Itemsets:
        if (calculator := self._create_revenue_calculator(names, self._revenue_columns)) is None:
            return self
        itemsets = self._itemset_counts
        return Itemsets(itemsets, self._context, calculator.compute_itemset_revenue(itemsets))

    def _take_rows(self, rows: Int64Array | slice, context: ResultContext) -> Itemsets:
        itemsets = self._itemset_counts
        selected = itemsets[rows] if isinstance(rows, slice) else itemsets.take(rows)
        revenue_columns = {name: values[rows] for name, values in self._revenue_columns.items()}
        return Itemsets(selected, context, revenue_columns)

    @property
    def _subject(self) -> Subject:
        return "itemsets"

    def _iter_slices(self) -> Iterator[ItemsetCounts]:
        """Yield the itemsets in at least one slice, each of up to `BATCH_ROWS` rows."""
        return (self._itemset_counts[rows] for rows in split_into_slices(len(self), BATCH_ROWS))

    def _create_page_builder(self) -> PageBuilder:
        def build_rows(rows: slice, transform_labels: LabelTransform) -> pl.DataFrame:
            frame = self._build_frame(self._itemset_counts[rows], transform_labels)
            return frame.with_columns(
                pl.Series(name, values[rows]) for name, values in self._revenue_columns.items()
            )

        return build_rows

    def _build_frame(
        self, itemsets: ItemsetCounts, transform_labels: LabelTransform
    ) -> pl.DataFrame:
        """Return the frame of `itemsets`, without revenue or `examples`."""
        offsets, counts = itemsets.lists.offsets, itemsets.counts
        basket_count = max(self._context.settings.n_baskets, 1)
        sizes = allocate_scratch(len(itemsets), np.int64)
        supports = allocate_scratch(len(itemsets), np.float64)

        def fill_chunk(rows: slice) -> None:
            np.subtract(offsets[1:][rows], offsets[rows], out=sizes[rows])
            np.divide(counts[rows], basket_count, out=supports[rows])

        parallel.map_tasks(fill_chunk, split_into_chunks(len(itemsets)))
        item_columns = self._build_item_columns(
            "items", lambda labels: build_list_column(itemsets.lists, transform_labels(labels))
        )
        return pl.DataFrame({**item_columns, "size": sizes, "count": counts, "support": supports})

    def _get_row_items(self) -> ItemLists:
        return self._itemset_counts.lists

    def _get_used_items(self) -> Int64Array:
        return find_used_items(self._itemset_counts.lists, self._context.catalogue)


class StreamedItemsets(Itemsets):
    """Itemsets in no particular order, which are mined again in batches on every read."""

    def __init__(
        self,
        mine_batches: Callable[[], Iterator[ItemsetCounts]],
        count_by_size: Callable[[], Counter[int]],
        context: ResultContext,
    ) -> None:
        Result.__init__(self, context)
        self._mine_batches: Final = mine_batches
        self._count_by_size: Final = count_by_size
        self._revenue_columns = {}

    def _iter_batches(self) -> Iterator[ItemsetCounts]:
        return parallel.iterate_with_thread_limit(self._context.threads, self._mine_batches())

    @cached_property
    def _itemset_counts(self) -> ItemsetCounts:
        """Every batch, materialized on first use."""
        with self._context.apply_thread_limit():
            return ItemsetCounts.concatenate(list(self._iter_batches()))

    @cached_property
    def _length(self) -> int:
        """The number of itemsets, which takes a counting search on first use."""
        with self._context.apply_thread_limit():
            return self._count_by_size().total()

    def __len__(self) -> int:
        return self._length

    def _iter_slices(self) -> Iterator[ItemsetCounts]:
        yield ItemsetCounts.concatenate([])  # so that an empty result has a page
        for batch in self._iter_batches():
            yield from (batch[rows] for rows in split_into_slices(len(batch), BATCH_ROWS))

    def _iter_pages(self) -> Iterator[LazyPage]:
        if self._examples is not None:  # they are in the order of the materialized rows
            return super()._iter_pages()
        return (partial(self._build_frame, itemsets) for itemsets in self._iter_slices())

    def _get_used_items(self) -> Int64Array:
        return find_frequent_items(self._context)
