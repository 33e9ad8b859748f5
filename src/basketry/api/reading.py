"""`read_baskets`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import polars as pl

from basketry.api.execution.job import run_job
from basketry.core.baskets import Baskets
from basketry.errors import ErrorCode, OptionError
from basketry.reading.options import (
    Bins,
    ColumnSelector,
    ColumnSelectors,
    Layout,
    ReadOptions,
    RoleSelector,
    RoleSelectors,
    StatusSelectors,
    Synonyms,
)
from basketry.reading.reader import read_source


def read_baskets(
    source: Any,
    *,
    preset: str | Path | Literal[False] | None = None,
    layout: Layout | None = None,
    basket: ColumnSelectors | None = None,
    item: ColumnSelector | None = None,
    quantity: RoleSelector = None,
    label: RoleSelectors = None,
    level: ColumnSelector | None = None,
    category: ColumnSelectors | None = None,
    customer: RoleSelector = None,
    time: RoleSelectors = None,
    price: RoleSelector = None,
    amount: RoleSelector = None,
    control: RoleSelectors = None,
    status: StatusSelectors = None,
    purchases_only: bool = True,
    variants: ColumnSelector | None = None,
    products: Any = None,
    attributes: ColumnSelectors | None = None,
    only: str | pl.Expr | None = None,
    item_list: ColumnSelector | None = None,
    item_separator: str | None = None,
    columns: ColumnSelectors | None = None,
    bins: Bins | None = None,
    target: ColumnSelector | None = None,
    present: str | Sequence[str] | None = None,
    text: ColumnSelector | None = None,
    stop_words: str | Iterable[str] | None = None,
    stem: bool | str = False,
    synonyms: Synonyms | None = None,
    merge_hashtags: bool = False,
    keep_duplicates: bool = False,
    group: ColumnSelector | None = None,
    missing: str | Sequence[str] | None = None,
    max_basket_size: int | None = None,
    merge_labels: bool = True,
    separator: str | None = None,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    skip_rows: int | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Baskets:
    """Read baskets from files, a frame, a matrix or Python collections.

    A column is identified by its name, ignoring case and spacing, or by its number from 1. Naming
    columns implies the layout. For order lines, a role that is not given comes from the preset, or
    else is inferred from the columns' names and values. If both `basket` and `item` are given, `label`
    is not inferred from the lines, but `quantity`, `status`, `customer`, `time`, `price`, `amount` and
    `control` still are. False disables a role.

    Args:
        source: A path, a directory, a glob, several of those, "-" for standard input, an open file,
            a pandas or Polars frame, an Arrow stream, a NumPy or SciPy matrix, or an
            iterable or mapping of baskets.
        preset: A known export format, such as "shopify", or the path of a TOML file. It is detected
            from the header, and False turns that off. Other options override it.
        layout: "lists", "long", "onehot", "table" or "text". It is inferred if unambiguous.
        basket: The column or columns of each basket's key. For order lines, "day(column)" is the
            calendar day of a time column, and "file()" is the line's file.
        item: For order lines, the column of items.
        quantity: For order lines, a column of quantities. Only positive lines are purchases.
        label: For order lines, one or more columns of names to show in place of the items' codes.
        level: For order lines, a column whose value replaces each item, such as its category.
        category: For order lines, columns of categories, which are added to each basket as items.
        customer: The column of the customer, or of a text's author.
        time: The column of timestamps, or a date column and a time column.
        price: For order lines, the column of unit prices.
        amount: For order lines, the column of a line's total, or SQL such as "qty * price - discount".
        control: Basket-level columns to control for, such as the store or the country.
        status: Columns that say whether a line is a purchase, or a mapping from each to further
            values that mean it is not.
        purchases_only: Drop and count returns, refunds, cancelled orders and events such as views.
        variants: For order lines, a column that has the same value for the variants of one product.
        products: A second file or frame with one row per item, keyed by the `item` column's name or
            else by its first column. `label`, `level`, `category`, `variants` and `price` may name
            its columns.
        attributes: Basket-level columns whose values become items, such as `weekday=Sunday`.
        only: An SQL condition or a Polars expression that selects the rows to read.
        item_list: The column in which each cell contains a whole basket.
        item_separator: The separator between the items of such a cell.
        columns: The columns that contain items, if not all; "tea:jam" is a range.
            For a matrix, the names of its columns.
        bins: For tables, a number of bins or a list of edges, or a mapping from columns to those.
            None in the mapping leaves a column unbinned.
        target: For tables, the column whose values are the default consequents.
        present: For one-hot columns, the values that mean present. Any other value then means absent.
        text: The column of free text.
        stop_words: "english" (the default), "none", or the words to drop.
        stem: Merge words with the same stem into one item. Give True for English, or a language name.
        synonyms: Groups of words to merge into one item, or a mapping from a word to its synonyms.
        merge_hashtags: Count #flu as flu.
        keep_duplicates: Count every text, even if an earlier one has the same words.
        group: The column that `compare_groups` compares by.
        missing: Values that mean "missing", in addition to empty cells.
        max_basket_size: Exclude the baskets with more items than this.
        merge_labels: Merge a file's labels that differ only in case or spacing into one item.
        separator: The field separator of a text file.
        header: Whether the first row names the columns.
        names: Names for the columns of a file with no header.
        skip_rows: The number of rows to skip before the header or the data.
        encoding: The encoding of a text file.
        decimal: The decimal separator, "." or ",", if the numbers are ambiguous.
        day_first: Whether 01/02/2024 is in February, if every date of the column is ambiguous.
        sheet: The sheet of a workbook, by name or by number from 1. By default, sheets with the same
            header are read as one data set.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The baskets. Their `summary` accounts for every row.

    Raises:
        InputError: The source cannot be read, or is ambiguous.
        OptionError: An option is out of range, or does not apply to the layout, or `preset` is
            invalid.

    Example:
        >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
        >>> orders.items[:3]
        ['apples', 'avocados', 'bagels']
    """
    options = ReadOptions(
        **{name: value for name, value in locals().items() if name in ReadOptions.__annotations__}
    )
    if isinstance(source, Baskets):
        if given_names := options.get_given_names():
            raise OptionError(
                f"source is already a Baskets object, so {', '.join(sorted(given_names))} cannot "
                "apply. Pass reading options with the original source.",
                code=ErrorCode.CONFLICTING_OPTIONS,
            )
        return source
    with run_job(threads, progress):
        return Baskets(read_source(source, options))
