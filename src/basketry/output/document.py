"""The input of every writer: a result's rows as lazy pages, with its settings and notes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import polars as pl

from basketry.core.arrays import split_into_slices
from basketry.core.arrow import BATCH_ROWS, build_list_column, encode_list_column, flatten_lists
from basketry.core.settings import Settings
from basketry.runtime import parallel

Subject = Literal[
    "itemsets",
    "rules",
    "discoveries",
    "differences",
    "companions",
    "substitutes",
    "followups",
    "sequences",
    "suggestions",
]
"""The kind of result. It determines the columns."""
LabelTransform = Callable[[pl.Series], pl.Series]
LazyPage = Callable[[LabelTransform], pl.DataFrame]
"""Builds a range of rows. The transform is applied to the distinct labels of the list columns, which
is faster than applying it to each occurrence."""

ROW_NOUNS: dict[Subject, str] = {
    "itemsets": "itemset",
    "rules": "rule",
    "discoveries": "significant rule",
    "differences": "significant difference",
    "companions": "companion",
    "substitutes": "substitute",
    "followups": "follow-up",
    "sequences": "frequent sequence",
    "suggestions": "suggestion",
}
ITEM_COLUMNS = ("items", "antecedent", "consequent", "item", "companion", "substitute", "sequence")
IMPLIED_COLUMNS = ("size", "antecedent_count", "consequent_count")
"""Columns that follow from the others, and that formatted tables omit."""
MAX_REPORT_ROWS = 250_000
"""The maximum number of rows in a report or a figure."""


def get_same_labels(labels: pl.Series) -> pl.Series:
    """Return `labels` unchanged: the identity `LabelTransform`."""
    return labels


@dataclass(frozen=True)
class Document:
    """A result as the writers take it. The rows are built on demand, one page at a time."""

    subject: Subject
    iter_pages: Callable[[], Iterator[LazyPage]]
    """Yields at least one page, so that an empty result has a schema."""
    count_rows: Callable[[], int]
    """Lazy, because a streamed result must be mined to be counted."""
    settings: Settings | None = None
    summary_lines: Sequence[str] = ()
    """The sentences of the baskets' `Summary`."""
    notes: Sequence[str] = ()
    source_name: str | None = None
    """None for suggestions, and for a result that was loaded from a file."""
    is_plain_csv: bool = False
    """Whether CSV is written for a spreadsheet rather than for a program."""

    @classmethod
    def from_frame(cls, subject: Subject, frame: pl.DataFrame) -> Document:
        """Wrap `frame` in a document that has no settings or notes."""

        def build_page(rows: slice, transform_labels: LabelTransform) -> pl.DataFrame:
            page = frame[rows]
            for column in page.select(pl.selectors.list()):
                labels = flatten_lists(column)[1].unique()
                lists = encode_list_column(column, labels)
                transformed = build_list_column(lists, transform_labels(labels))
                page = page.with_columns(transformed.alias(column.name))
            return page

        def iter_pages() -> Iterator[LazyPage]:
            return (partial(build_page, rows) for rows in split_into_slices(len(frame), BATCH_ROWS))

        return cls(subject, iter_pages, frame.__len__)

    @property
    def unit(self) -> str:
        """The noun for one basket of this data: "basket", "text" or "row"."""
        return (self.settings and self.settings.unit) or "basket"

    @property
    def may_be_seasonal(self) -> bool:
        """Whether the season can explain a `trend`, because the data spans under two years."""
        return not (self.settings and self.settings.is_season_controlled)

    @property
    def has_rules(self) -> bool:
        """Whether each row has an `antecedent` and a `consequent`."""
        return self.subject in ("rules", "discoveries")

    @property
    def is_retail_discovery(self) -> bool:
        """Whether the rows are significant rules about products, rather than words or values."""
        return self.subject == "discoveries" and self.unit == "basket"

    def with_page_transform(self, transform: Callable[[pl.DataFrame], pl.DataFrame]) -> Document:
        """Return a copy that applies `transform`, which must keep every row, to each page."""

        def build_page(page: LazyPage, transform_labels: LabelTransform) -> pl.DataFrame:
            return transform(page(transform_labels))

        return replace(
            self, iter_pages=lambda: (partial(build_page, page) for page in self.iter_pages())
        )

    def map_pages[Value](
        self,
        function: Callable[[pl.DataFrame], Value],
        transform_labels: LabelTransform = get_same_labels,
    ) -> Iterator[Value]:
        """Yield `function(page)` in page order. A bounded number of pages are built in parallel."""
        # An entry also references its input, so that Python cannot reuse that `id`.
        cache: dict[int, tuple[pl.Series, pl.Series]] = {}

        def transform_with_cache(labels: pl.Series) -> pl.Series:
            if id(labels) not in cache:
                cache[id(labels)] = labels, transform_labels(labels)
            return cache[id(labels)][1]

        return parallel.stream_tasks(
            lambda page: function(page(transform_with_cache)), self.iter_pages()
        )

    def read_head(self, row_count: int) -> pl.DataFrame:
        """Return the first `row_count` rows, building only the pages that contain them."""
        frames: list[pl.DataFrame] = []
        for page in self.iter_pages():
            frames.append(page(get_same_labels))
            if sum(map(len, frames)) >= row_count:
                break
        return pl.concat(frames).head(row_count)

    def read_all(self) -> pl.DataFrame:
        """Return every row in one frame."""
        return self.read_head(self.count_rows())
