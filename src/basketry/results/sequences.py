"""The result class for frequent sequences."""

from collections.abc import Iterator
from typing import Any, Final, Self

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets
from basketry.core.arrow import build_list_column, find_codes, flatten_lists, nest_lists
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Label
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.errors import ErrorCode, OptionError, Options
from basketry.output.document import LabelTransform, Subject
from basketry.results.context import ResultContext
from basketry.results.result import PageBuilder, Result
from basketry.runtime.array_types import Int64Array


class Sequences(Result):
    """Sequences with their counts, most frequent first. `mine_sequences` and `load` return them.

    `len()` is their number, and iteration gives `(events, count)` pairs, with tuples for lists.

    Example:
        >>> dict(bk.mine_sequences([["tea", "jam"], ["tea", "milk", "jam"]], min_count=2))
        {(('jam',),): 2, (('tea',),): 2, (('tea',), ('jam',)): 2}
    """

    def __init__(self, patterns: ItemsetCounts, context: ResultContext) -> None:
        """The lists of `patterns` hold the tokens that the package `sequences` defines."""
        super().__init__(context)
        self._patterns: Final = patterns

    @classmethod
    def _from_frame(cls, frame: pl.DataFrame, context: ResultContext) -> Self:
        """Invert `to_polars`."""
        event_sizes, labels = flatten_lists(flatten_lists(frame["sequence"])[1])
        tokens = 2 * find_codes(labels, context.catalogue.labels)
        tokens[compute_offsets(event_sizes)[:-1]] += 1
        lists = ItemLists.from_sizes(frame["size"].to_numpy(), tokens)
        return cls(ItemsetCounts(lists, frame["count"].to_numpy()), context)

    def __len__(self) -> int:
        return len(self._patterns)

    def __iter__(self) -> Iterator[tuple[tuple[tuple[Label, ...], ...], int]]:
        rows = self.to_polars().select("sequence", "count").iter_rows()
        return ((tuple(map(tuple, events)), count) for events, count in rows)

    def with_examples(self, baskets: Baskets | Any, n: int = 1) -> Self:
        """Raise an error, because an example is one basket, and a sequence spans several.

        Args:
            baskets: Not used.
            n: Not used.

        Returns:
            It never returns.

        Raises:
            OptionError: Always.

        Example:
            >>> bk.mine_sequences([["tea"]], min_count=1).with_examples([["tea"]])
            Traceback (most recent call last):
            basketry.errors.OptionError: examples=1 does not apply to sequences...
        """
        raise OptionError(
            Options(examples=n),
            " does not apply to sequences, which span several baskets. Omit it.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )

    @property
    def _subject(self) -> Subject:
        return "sequences"

    def _take_rows(self, rows: Int64Array | slice, context: ResultContext) -> Self:
        patterns = self._patterns
        return type(self)(
            patterns[rows] if isinstance(rows, slice) else patterns.take(rows), context
        )

    def _create_page_builder(self) -> PageBuilder:
        return self._build_frame

    def _build_frame(self, rows: slice, transform_labels: LabelTransform) -> pl.DataFrame:
        patterns = self._patterns[rows]
        tokens, counts = patterns.lists, patterns.counts
        starts_event = (tokens.codes & 1).astype(np.bool_)
        events = ItemLists(np.flatnonzero(np.append(starts_event, True)), tokens.codes >> 1)
        event_offsets = compute_offsets(starts_event)[tokens.offsets]
        columns = self._build_item_columns(
            "sequence",
            lambda labels: nest_lists(
                build_list_column(events, transform_labels(labels)), event_offsets
            ),
        )
        supports = counts / max(self._context.settings.n_baskets, 1)
        return pl.DataFrame({**columns, "size": tokens.sizes, "count": counts, "support": supports})

    def _get_row_items(self) -> ItemLists:
        tokens = self._patterns.lists
        return ItemLists(tokens.offsets, tokens.codes >> 1).sort_unique()

    def _get_used_items(self) -> Int64Array:
        return np.flatnonzero(np.bincount(self._patterns.lists.codes >> 1))
