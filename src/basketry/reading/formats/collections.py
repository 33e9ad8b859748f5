"""Python collections (baskets, records, columns or texts) and one-hot matrices."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrays import split_into_slices
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError, Options, describe_exception
from basketry.reading.encoding.listed_texts import intern_listed_texts
from basketry.reading.formats.frames import open_frame
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions
from basketry.runtime import policy


class CollectedBaskets(NamedTuple):
    """The dictionary-encoded baskets of a source that has no named columns."""

    name: str
    lists: ItemLists
    """Indices into `labels`, unsorted and possibly repeated within a basket."""
    labels: pl.Series
    """Strings or integers, with null for a missing value."""
    keys: pl.Series | None = None
    from_file: bool = False
    layout: str = "lists"


def open_collection(
    source_name: str, data: list[Any] | dict[Any, Any], options: ReadOptions, *, from_file: bool
) -> OpenedTable | CollectedBaskets:
    """Open `data` as a table if it is a list of dicts or `options` need one, and else as baskets."""
    is_records = isinstance(data, list) and bool(data) and isinstance(data[0], dict)
    if not (is_records or is_table_required(options)):
        return collect_baskets(source_name, data, from_file=from_file)
    try:
        frame = _to_frame(data)
    except (
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        pl.exceptions.PolarsError,
    ) as error:
        raise InputError(
            f"{source_name} is not a table with one type per column: {describe_exception(error)}.",
            code=ErrorCode.MIXED_TYPES,
        ) from None
    return open_frame(source_name, frame, options, from_file=from_file)


def is_table_required(options: ReadOptions) -> bool:
    """Return whether `options` have a layout, a column or an item separator that needs a table."""
    has_columns = options.layout not in (None, "lists") or bool(options.get_column_names())
    return has_columns or options.has("item_separator")


def _to_frame(data: list[Any] | dict[Any, Any]) -> pl.DataFrame:
    """Convert a dict of columns, or a list of dicts, rows or scalars. Unnamed columns are numbered."""
    if isinstance(data, dict):
        return pl.DataFrame(data)
    first = data[0] if data else None
    if isinstance(first, dict):
        return pl.DataFrame(data, infer_schema_length=None)
    if isinstance(first, list | tuple):
        columns = enumerate(zip(*data, strict=True), start=1)
        return pl.DataFrame({str(number): cells for number, cells in columns})
    without_nan = [cell if cell == cell else None for cell in data]
    return pl.DataFrame({"1": without_nan})


def collect_baskets(
    source_name: str, baskets: Iterable[Any], *, from_file: bool = False
) -> CollectedBaskets:
    """Dictionary-encode an iterable of baskets, or a mapping from basket keys to baskets."""
    keys = None
    if isinstance(baskets, Mapping):
        keys, baskets = pl.Series(list(baskets), strict=False), baskets.values()
    rows = baskets if isinstance(baskets, list) else list(baskets)
    if not set(map(type, rows)) <= {list, tuple, set, frozenset}:
        rows = [_to_basket(source_name, row) for row in rows]
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    entry_count = int(sizes.sum())
    uses_kernel = policy.should_compile(policy.LISTED_ITEMS, entry_count)
    interned = intern_listed_texts(rows, sizes) if uses_kernel else None
    codes, labels = interned or _factorize_items(source_name, rows, entry_count)
    return CollectedBaskets(
        source_name, ItemLists.from_sizes(sizes, codes), labels, keys, from_file
    )


def _factorize_items(
    source_name: str, rows: Iterable[Iterable[object]], entry_count: int
) -> tuple[NDArray[np.int32], pl.Series]:
    """Return the code of each of the `entry_count` items in `rows`, and the label of each code."""
    codes_by_item: dict[object, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(
            map(codes_by_item.__getitem__, chain.from_iterable(rows)), np.int32, entry_count
        )
    except TypeError:
        raise InputError(
            f"{source_name} has an item that is itself a collection. "
            "Use strings or integers as items.",
            code=ErrorCode.INVALID_VALUE,
        ) from None
    return codes, _to_label_series(source_name, list(codes_by_item))


def _to_basket(source_name: str, row: object) -> Collection[object]:
    """Return the items of `row` as a list. Raise `InputError` if `row` cannot be a basket."""
    if len(getattr(row, "shape", ())) == 2:
        raise InputError(
            f"{source_name} has a {type(row).__name__} where a basket is expected. Concatenate the "
            "chunks of a table first, as with pd.concat, or pass the path of its file, which is "
            "read in batches.",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise InputError(
            f"{source_name} has {row!r:.60} where a basket is expected. Pass a list of baskets, "
            'each a list of items: [["tea", "jam"], ["tea"]]. For free text, use ',
            Options(layout="text"),
            ".",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    return row.tolist() if isinstance(row, np.ndarray) else list(row)


def _to_label_series(source_name: str, items: Sequence[object]) -> pl.Series:
    """Return the labels of `items`, which must be all strings or all integers, or missing."""
    if set(map(type, items)) <= {str}:
        return pl.Series(items, dtype=pl.String)
    labels = [to_label(source_name, item) for item in items]
    first_string = next((label for label in labels if isinstance(label, str)), None)
    first_integer = next((label for label in labels if isinstance(label, int)), None)
    if first_string is not None and first_integer is not None:
        raise InputError(
            f"{source_name} mixes text and integers as items, such as {first_string!r} and "
            f"{first_integer!r}. Convert them to one type, for example with str().",
            code=ErrorCode.MIXED_TYPES,
        )
    return pl.Series(labels, dtype=pl.String if first_integer is None else pl.Int64)


def to_label(source_name: str, item: Any) -> str | int | None:
    """Return `item` as a string or a 64-bit integer, or None if it is "", None, NaN, NA or NaT."""
    if isinstance(item, str):
        return str(item) or None
    if item is None or type(item).__name__ in ("NAType", "NaTType") or item != item:
        return None
    # A float whose neighbouring integers are not representable may have been rounded.
    is_exact_integer = isinstance(item, Integral) or (
        isinstance(item, Real) and float(item).is_integer() and item + 1 != item != item - 1
    )
    if is_exact_integer and not isinstance(item, bool) and abs(item) < 1 << 63:
        return int(item)
    raise InputError(
        f"{source_name} has the item {item!r:.60}, which is neither text nor a 64-bit integer. "
        "Convert the items with str(), or pass a 0/1 matrix as a NumPy array.",
        code=ErrorCode.INVALID_VALUE,
    )


def from_sparse_matrix(
    source_name: str, matrix: Any, column_labels: Sequence[object] | None
) -> CollectedBaskets:
    """Return a basket for each row of a SciPy `matrix`, with the columns whose value is positive."""
    csr = matrix.tocsr(copy=True)
    csr.sum_duplicates()
    lists = ItemLists(csr.indptr.astype(np.int64), csr.indices).filter_entries(csr.data > 0)
    return _from_column_indices(source_name, lists, csr.shape[1], column_labels)


def from_dense_matrix(
    source_name: str, matrix: NDArray[Any], column_labels: Sequence[object] | None
) -> CollectedBaskets:
    """Return a basket for each row of a NumPy `matrix`, with the columns whose value is positive."""

    def convert_rows(rows: slice) -> ItemLists:
        is_present = matrix[rows] > 0
        column_indices = np.nonzero(is_present)[1].astype(np.int32)
        return ItemLists.from_sizes(is_present.sum(axis=1), column_indices)

    chunks = split_into_slices(len(matrix), (1 << 20) // max(matrix.shape[1], 1) + 1)
    lists = ItemLists.concatenate(list(map(convert_rows, chunks)))
    return _from_column_indices(source_name, lists, matrix.shape[1], column_labels)


def _from_column_indices(
    source_name: str, lists: ItemLists, column_count: int, column_labels: Sequence[object] | None
) -> CollectedBaskets:
    """Label `lists` of column indices with `column_labels`, or else with the 0-based indices."""
    if column_labels is None:
        labels = pl.Series(np.arange(column_count))
    else:
        labels = _to_label_series(source_name, column_labels)
    if len(labels) != column_count or labels.n_unique() != column_count:
        raise InputError(
            f"{source_name} has {column_count:,} columns, but {len(labels):,} column names, of "
            f"which {labels.n_unique():,} are distinct. Provide one distinct name per column.",
            code=ErrorCode.INVALID_OPTION,
        )
    return CollectedBaskets(source_name, lists, labels, layout="onehot")
