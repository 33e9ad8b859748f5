"""The base class of all tabular results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, ClassVar, Concatenate, Final, Self

import numpy as np
import polars as pl
lazy import pandas as pd
lazy from plotly.graph_objects import Figure

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import split_into_slices
from basketry.core.arrow import build_list_column, flatten_lists
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Catalogue, Items
from basketry.core.item_lists import ItemLists
from basketry.core.thresholds import validate_integer
from basketry.core.units import substitute_unit
from basketry.errors import ErrorCode, MissingExtra, OptionError, Options, require_choice
from basketry.mining.query import Query
from basketry.output import files
from basketry.output.document import Document, LabelTransform, LazyPage, Subject, get_same_labels
from basketry.output.formatting import escape_control_characters
from basketry.output.report_data import FigureData, ReportData
from basketry.products.revenue import REVENUE_COLUMNS, RevenueCalculator
from basketry.reading.reader import as_baskets
from basketry.results.context import ResultContext
from basketry.results.report_data import (
    compute_figure_data,
    compute_html_data,
    compute_workbook_data,
)
from basketry.rules.conditions import Condition, argsort_by_column
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray
lazy from basketry.output.figures.builder import build_figures
lazy from basketry.output.notebook import render_html_preview
lazy from basketry.output.terminal import render_preview, render_text

PageBuilder = Callable[[slice, LabelTransform], pl.DataFrame]
"""Builds the frame of a slice of a result's rows."""

_MAX_PAGE_ROWS = 1 << 18
_PREVIEW_ROWS = 10
_MAX_TOP_ITEMS = 20


def with_thread_limit[Subclass: Result, **Arguments, Value](
    method: Callable[Concatenate[Subclass, Arguments], Value],
) -> Callable[Concatenate[Subclass, Arguments], Value]:
    """Decorate a result's `method` to run within `ResultContext.apply_thread_limit`."""

    @wraps(method)
    def run_method(
        result: Subclass, /, *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Value:
        with result._context.apply_thread_limit():
            return method(result, *arguments, **options)

    return run_method


class Result(ABC):
    """An immutable table whose rows are stored as arrays, and converted to frames on demand."""

    _sortable_measures: ClassVar[tuple[str, ...]] = ()
    """Measures that `sort` accepts even if they are not columns."""

    def __init__(self, context: ResultContext) -> None:
        self._context: Final = context
        self._examples: Final[tuple[ItemLists, pl.Series] | None] = None
        """For each row, a list of indices into the series of example texts."""
        self._has_codes: Final[bool] = False

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def _subject(self) -> Subject: ...

    @abstractmethod
    def _create_page_builder(self) -> PageBuilder:
        """Return a builder of every column except `examples`."""

    @abstractmethod
    def _get_row_items(self) -> ItemLists:
        """Return, for each row, the union of its item columns as codes."""

    @abstractmethod
    def _get_used_items(self) -> IntArray:
        """Return ascending item codes that include every item of every row."""

    @abstractmethod
    def _take_rows(self, rows: Int64Array | slice, context: ResultContext) -> Self:
        """Return a result of `rows` with `context`. It has neither examples nor code columns."""

    def _build_columns(self, names: list[str]) -> pl.DataFrame:
        """Return a frame with at least those of the columns `names` that this result can compute."""
        return self.to_polars()

    def _with_revenue_if_requested(self, names: Iterable[str]) -> Self:
        """Return the result with revenue columns added, if `names` has one that is missing."""
        return self

    def _argsort_rows(self, by: str, descending: bool | None) -> Int64Array:
        """Return the row indices in the order of `sort`."""
        return argsort_by_column(self._build_columns([by]), by, descending, self._sortable_measures)

    def _select_top_rows(self, top: int) -> Int64Array | slice:
        """Return the rows that the option `top` keeps."""
        return slice(top)

    def _with_context(self, context: ResultContext) -> Self:
        """Return a copy with the same rows and another `context`."""
        return self._copy_with(_context=context)

    def _with_codes(self, codes: bool) -> Self:
        """If `codes`, return a copy that has `<column>_code` beside each item column."""
        return self._copy_with(_has_codes=True) if codes else self

    def _with_example_lists(self, examples: pl.Series) -> Self:
        """Return a copy with the column `examples`, which has one list of texts per row."""
        sizes, texts = flatten_lists(examples)
        return self._copy_with(
            _examples=(ItemLists.from_sizes(sizes, np.arange(len(texts))), texts)
        )

    def _copy_with(self, **attributes: object) -> Self:
        """Return a shallow copy with `attributes` replaced.

        Cached properties are copied too, so a streamed result keeps the order of rows that it has
        already materialized, which its examples depend on.
        """
        result = object.__new__(type(self))
        vars(result).update(vars(self), **attributes)
        return result

    @property
    def settings(self) -> dict[str, Any]:
        """The thresholds in force, `n_baskets`, the `reading` options and the package `version`."""
        return self._context.settings.to_dict()

    @property
    def notes(self) -> list[str]:
        """Sentences on the automatic choices, and on why a result is empty."""
        unit = self._context.settings.unit
        return [substitute_unit(note.text, unit) for note in self._context.notes]

    def to_polars(self, *, codes: bool = False) -> pl.DataFrame:
        """Build the whole result as a Polars frame.

        Args:
            codes: Add the codes of each column of items, as `<column>_code`.

        Returns:
            A row for each result. Columns of items hold lists of labels.

        Raises:
            MemoryError: The frame does not fit in memory.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> rules = bk.association_rules(baskets, min_count=2)
            >>> rules.to_polars().columns[:3]
            ['antecedent', 'consequent', 'count']
        """
        with self._context.apply_thread_limit():
            frames = parallel.map_tasks(
                lambda page: page(get_same_labels), list(self._with_codes(codes)._iter_pages())
            )
        return pl.concat(frames, rechunk=False)

    def to_pandas(self, *, codes: bool = False) -> pd.DataFrame:
        """Build the whole result as a pandas frame.

        Args:
            codes: Add the codes of each column of items, as `<column>_code`.

        Returns:
            The columns of `to_polars`. Those of items are Arrow lists, whose cells read as Python
            lists.

        Raises:
            ImportError: The `pandas` extra is not installed.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> itemsets = bk.frequent_itemsets(baskets, min_count=2)
            >>> itemsets.to_pandas()["items"][0]
            ['tea']
        """
        try:
            import pandas as pd
            import pyarrow as pa
        except ImportError:
            raise MissingExtra.from_pandas_feature("to_pandas") from None
        table = self.to_polars(codes=codes).to_arrow()
        frame: pd.DataFrame = table.to_pandas(
            types_mapper=lambda dtype: (
                pd.ArrowDtype(dtype) if pa.types.is_large_list(dtype) else None
            )
        )
        return frame

    def write(
        self, path: str | Path, *, codes: bool = False, plain: bool = False, intervals: bool = False
    ) -> None:
        """Write the result to a file atomically: a failure leaves an existing file unchanged.

        Args:
            path: A .csv, .json, .jsonl, .txt or .xlsx file, a .html report, a .md or .tex
                table for a paper, or a .parquet file that `load` reads back.
            codes: Add the codes of each column of items, as `<column>_code`.
            plain: Write CSV for a spreadsheet: items joined by commas, and a byte order mark.
            intervals: Add 95% confidence intervals to a .csv, .md or .tex file.

        Raises:
            OutputError: The extension is unknown, or `path` is an input or cannot be written.
            OptionError: The format does not support `plain` or `intervals`.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> itemsets = bk.frequent_itemsets(baskets, min_count=2)
            >>> itemsets.write("itemsets.txt")
            >>> Path("itemsets.txt").read_text().splitlines()
            ['tea (3)', 'jam (2)', 'jam tea (2)']
        """
        path, context = Path(path), self._context
        with context.apply_thread_limit(), progress.show_progress(context.progress):
            suffix = files.validate_output_path(path)
            document = files.apply_format_options(
                self._with_codes(codes)._build_document(), suffix, plain=plain, intervals=intervals
            )
            metadata = self._build_metadata() if suffix == ".parquet" else {}
            report_data = self._compute_report_data(document, suffix)
            files.write_document(document, path, context.input_paths, metadata, report_data)

    @with_thread_limit
    def filter(
        self,
        predicate: pl.Expr | str | None = None,
        *,
        containing: Items | None = None,
        excluding: Items | None = None,
    ) -> Self:
        """Keep the rows that meet a condition and item constraints.

        Args:
            predicate: A Polars expression or an SQL condition on the columns.
            containing: An item or items that a row must all contain.
            excluding: An item or items that a row must not contain.

        Returns:
            The matching rows, in the same order.

        Raises:
            OptionError: `predicate` is invalid for the columns, or an item is not in the data.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> len(bk.frequent_itemsets(baskets, min_count=2).filter("size > 1"))
            1
        """
        resolve_items = self._context.catalogue.resolve_items
        query = Query(
            containing=() if containing is None else resolve_items("containing", containing),
            excluding=() if excluding is None else resolve_items("excluding", excluding),
        )
        mask = np.ones(len(self), np.bool_) & query.mask_item_constraints(
            self._count_matching_items
        )
        result = self
        if predicate is not None:
            condition = Condition(predicate)
            result = self._with_revenue_if_requested(condition.columns)
            mask &= condition.evaluate(result._build_columns)
        context = result._context.with_condition("items" if predicate is None else str(predicate))
        return result._take_rows(np.flatnonzero(mask), context.with_note("changed", "Filtered."))

    @with_thread_limit
    def sort(self, by: str, *, descending: bool | None = None) -> Self:
        """Sort the rows stably, with missing values last.

        Args:
            by: A numeric or text column. Rules also accept any measure, and results of order
                lines accept "revenue".
            descending: Whether the largest come first. By default, the best numbers come first,
                and text ascends.

        Returns:
            The same rows in the new order.

        Raises:
            OptionError: `by` is not a sortable column.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> rules = bk.association_rules(baskets, min_count=2)
            >>> rules.sort("confidence").to_polars()["antecedent"].to_list()
            [['jam'], ['tea']]
        """
        result = self._with_revenue_if_requested([by])
        order = result._argsort_rows(by, descending)
        settings = replace(result._context.settings, sort_by=by)
        return result._take_rows(order, replace(result._context, settings=settings))

    @with_thread_limit
    def head(self, n: int = 10) -> Self:
        """Keep the first rows.

        Args:
            n: The number of rows to keep.

        Returns:
            At most `n` rows.

        Raises:
            OptionError: `n` is not a non-negative integer.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> list(bk.frequent_itemsets(baskets, min_count=2).head(1))
            [(frozenset({'tea'}), 3)]
        """
        n = validate_integer("n", n, minimum=0)
        context = self._context.with_note("changed", f"Limited to the first {n:,}.")
        return self._take_rows(slice(n), context.with_row_limit(n))

    def _filter_sort_head(
        self, where: pl.Expr | str | None, sort_by: str | None, top: int | None
    ) -> Self:
        """Filter by `where`, sort by `sort_by` and keep `top` rows, skipping each that is None."""
        result = self if where is None else self.filter(where)
        if sort_by is not None:
            result = result.sort(sort_by)
        if top is None:
            return result
        rows = result._select_top_rows(validate_integer("top", top))
        return result._take_rows(rows, result._context.with_row_limit(top))

    @with_thread_limit
    def plot(self, figure: str | None = None) -> dict[str, Figure] | Figure:
        """Draw the report's figures.

        Args:
            figure: The name of one figure, such as "network".

        Returns:
            The Plotly figure that is named, or else a dict of them all by name.

        Raises:
            OptionError: This result has no such figure.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> rules = bk.association_rules(baskets, min_count=2)
            >>> list(rules.plot())
            ['network', 'scatter', 'top_items', 'heat_map']
        """
        document = self._build_document()
        figures = build_figures(document, self._compute_figure_data(document))
        if figure is None:
            return figures
        require_choice("figure", figure, figures)
        return figures[figure]

    @with_thread_limit
    def with_examples(self, baskets: Baskets | Any, n: int = 1) -> Self:
        """Add the texts of the first baskets that contain each row's items.

        Add them last: `filter`, `sort` and `head` drop the examples.

        Args:
            baskets: `Baskets`, or anything that `read_baskets` reads without options.
            n: The number of examples per row.

        Returns:
            A copy of the result, with the column `examples`.

        Raises:
            InputError: The baskets cannot be read, or share no item with the result.

        Example:
            >>> texts = bk.read_baskets(["Sore arm", "My arm is sore!", "Flu"], layout="text")
            >>> itemsets = bk.frequent_itemsets(texts, containing="flu", min_count=1)
            >>> itemsets.with_examples(texts).to_polars()["examples"].to_list()
            [['Flu']]
        """
        baskets = as_baskets(baskets)
        recoded = baskets.recode(self._context.catalogue)
        examples = recoded.find_examples(self._get_row_items(), validate_integer("examples", n))
        result = self._with_example_lists(build_list_column(*examples))
        return result._with_context(self._context.with_inputs_from(baskets))

    def _build_document(self) -> Document:
        """Return the result in the form that the output layer takes."""
        context = self._context
        return Document(
            self._subject,
            self._iter_pages,
            self.__len__,
            context.settings,
            context.summary_lines,
            self.notes,
            None if context.baskets is None else context.baskets.summary.source,
        )

    def _compute_report_data(self, document: Document, suffix: str) -> ReportData:
        """Return what a file with the extension `suffix` shows beside the rows, if anything."""
        if suffix == ".html":
            return compute_html_data(self._context, self._compute_figure_data(document))
        return compute_workbook_data(document, self._context) if suffix == ".xlsx" else ReportData()

    def _compute_figure_data(self, document: Document) -> FigureData:
        context, counts = self._context, self._context.item_counts
        top_items = None
        if counts is not None:
            top_items = get_top_items(
                context.catalogue, counts, ~context.mask_excluded_non_products()
            )
        return compute_figure_data(document, context, top_items)

    @with_thread_limit
    def __repr__(self) -> str:
        hint = "to_polars() returns every column."
        preview = render_text(render_preview(self._build_document(), _PREVIEW_ROWS, hint))
        return "\n".join([preview, *map(escape_control_characters, self.notes)])

    @with_thread_limit
    def _repr_html_(self) -> str:
        return render_html_preview(self._build_document(), _PREVIEW_ROWS)

    def _count_matching_items(self, codes: tuple[int, ...]) -> Int64Array:
        """Return how many of the items `codes` each row contains."""
        return self._get_row_items().count_matches(codes, len(self._context.catalogue))

    def _build_item_columns(
        self, name: str, build_column: Callable[[pl.Series], pl.Series]
    ) -> dict[str, pl.Series]:
        """Return the column `name` and, if codes were requested, `<name>_code`.

        `build_column` receives the catalogue's labels for the first, and its keys for the second.
        """
        catalogue = self._context.catalogue
        columns = {name: build_column(catalogue.labels)}
        if self._has_codes:
            columns[f"{name}_code"] = build_column(catalogue.keys)
        return columns

    def _create_revenue_calculator(
        self, requested_columns: Iterable[str], existing_columns: Iterable[str]
    ) -> RevenueCalculator | None:
        """Return a calculator if a requested revenue column does not exist yet, and otherwise None."""
        missing_columns = set(REVENUE_COLUMNS) - set(existing_columns)
        if missing_columns.isdisjoint(requested_columns):
            return None
        if self._context.baskets is None:
            raise OptionError(
                "Revenue requires order lines with prices or amounts, and this result has none. "
                "Read the baskets with ",
                Options(price=...),
                " or ",
                Options(amount=...),
                ", and mine them again.",
                code=ErrorCode.MISSING_ROLE,
            )
        return RevenueCalculator(self._context.baskets)

    def _iter_pages(self) -> Iterator[LazyPage]:
        """Yield at least one page, and report progress as each is requested."""
        page_size = parallel.choose_chunk_size(len(self), _MAX_PAGE_ROWS)
        page_builder = self._create_page_builder()
        for rows in split_into_slices(len(self), page_size):
            progress.report_progress("Writing", rows.start / max(len(self), 1))
            yield partial(self._build_page, page_builder, rows)

    def _build_page(
        self, page_builder: PageBuilder, rows: slice, transform_labels: LabelTransform
    ) -> pl.DataFrame:
        """Return the frame of `rows` from `page_builder`, with `examples` added if there are any."""
        frame = page_builder(rows, transform_labels)
        if self._examples is None:
            return frame
        text_indices, texts = self._examples
        examples = build_list_column(text_indices[rows], transform_labels(texts))
        return frame.with_columns(examples=examples)

    def _build_metadata(self) -> dict[str, Any]:
        """Return the metadata of the Parquet file. It names only the items of `_get_used_items`."""
        used_items, targets = self._get_used_items(), self._context.default_consequents
        return {
            "subject": self._subject,
            "settings": self.settings,
            "notes": self.notes,
            "items": self._context.catalogue.take(used_items).to_json(),
            "targets": targets and np.flatnonzero(np.isin(used_items, targets)).tolist(),
        }


def find_used_items(lists: ItemLists, catalogue: Catalogue) -> Int64Array:
    """Return the ascending codes of the items that occur in `lists`."""
    return np.flatnonzero(lists.count_items(len(catalogue)))


def find_frequent_items(context: ResultContext) -> Int64Array:
    """Return the codes of the items that reach `min_count`: a superset of those in a streamed result."""
    if context.item_counts is None:
        return np.arange(len(context.catalogue))
    return np.flatnonzero(context.item_counts >= (context.settings.min_count or 1))


def get_top_items(
    catalogue: Catalogue, item_counts: Int64Array, is_included: BoolArray | None = None
) -> pl.DataFrame:
    """Return the `item` and `count` of the `_MAX_TOP_ITEMS` most frequent items, in descending order."""
    codes = argsort_descending(item_counts)
    codes = (codes if is_included is None else codes[is_included[codes]])[:_MAX_TOP_ITEMS]
    return pl.DataFrame({"item": catalogue.labels[codes], "count": item_counts[codes]})
