"""Open Python objects: frames, series, matrices, cursors and collections."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrays import split_into_slices
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.formats import collections, frames
from basketry.reading.formats.collections import CollectedBaskets
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions
from basketry.reading.tables import find_columns

_FRAME_NAME, _MATRIX_NAME, _COLLECTION_NAME = "the frame", "the matrix", "the data"


def materialize_data(data: Any) -> Any:
    """Return a cursor, an Arrow stream or an iterator as a frame or a list, and other `data` as is."""
    is_arrow = hasattr(data, "__arrow_c_stream__")
    if hasattr(data, "fetchall") and not is_arrow:
        return data.pl() if hasattr(data, "pl") else frames.from_cursor(data)  # `pl` is DuckDB's
    if is_arrow and not hasattr(data, "head"):  # frames and series can be read repeatedly
        return frames.from_arrow(_FRAME_NAME, data)
    return list(data) if isinstance(data, Iterator) else data


def open_data(data: Any, options: ReadOptions) -> OpenedTable | CollectedBaskets:
    """Open `data` according to its type."""
    pandas, sparse = _get_loaded_module("pandas"), _get_loaded_module("scipy.sparse")
    if isinstance(data, pl.LazyFrame):
        return frames.open_lazy_frame(_FRAME_NAME, data, options, from_file=False)
    if sparse and sparse.issparse(data):
        labels = options.get_column_names("columns") or None
        return collections.from_sparse_matrix(_MATRIX_NAME, data, labels)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return _open_dense_matrix(data, options)
    if pandas and isinstance(data, pandas.Series):
        is_lists = options.layout in (None, "lists") and not options.item_separator
        if data.dtype == object and is_lists:
            baskets = collections.collect_baskets(_COLLECTION_NAME, data.tolist())
            return baskets._replace(keys=_to_basket_keys(data.index))
        data = data.to_frame()
    if pandas and isinstance(data, pandas.DataFrame):
        if frames.is_sparse_frame(data):
            return _open_sparse_frame(data, options)
        return frames.open_pandas_frame(_FRAME_NAME, data, options)
    if isinstance(data, pl.Series):
        data = data.to_frame(data.name or "1")
    if hasattr(data, "__arrow_c_stream__"):
        frame = data if isinstance(data, pl.DataFrame) else frames.from_arrow(_FRAME_NAME, data)
        return frames.open_frame(_FRAME_NAME, frame, options, from_file=False)
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(
            f"Cannot read baskets from an object of type {type(data).__name__}. "
            "Pass a path, a frame or a list of baskets.",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    if not isinstance(data, list):
        data = dict(data) if isinstance(data, Mapping) else list(data)
    return collections.open_collection(_COLLECTION_NAME, data, options, from_file=False)


def _get_loaded_module(name: str) -> ModuleType | None:
    """Return the module `name` if it is already imported. Otherwise none of its objects exists."""
    # `import_module` waits for another thread that is still loading it.
    return import_module(name) if sys.modules.get(name) else None


def _to_basket_keys(pandas_index: Any) -> pl.Series:
    return pl.Series(pandas_index.tolist(), strict=False)


def _open_sparse_frame(frame: Any, options: ReadOptions) -> CollectedBaskets:
    """Open a one-hot pandas frame whose columns are all sparse."""
    names = list(map(str, frame.columns))
    if selected := find_columns(_FRAME_NAME, names, options.get_column_names("columns")):
        frame = frame.iloc[:, list(map(names.index, selected))]
    matrix = frames.to_sparse_matrix(frame)
    baskets = collections.from_sparse_matrix(_FRAME_NAME, matrix, list(frame.columns))
    return baskets._replace(keys=_to_basket_keys(frame.index) if frame.index.name else None)


def _open_dense_matrix(
    matrix: NDArray[Any], options: ReadOptions
) -> OpenedTable | CollectedBaskets:
    """Open a 2-D NumPy array. `options.columns` names its columns instead of selecting them."""
    is_numeric, names = matrix.dtype.kind in "biuf", options.get_column_names("columns") or None
    if options.layout == "lists" or (options.layout is None and not is_numeric):
        return collections.collect_baskets(_MATRIX_NAME, matrix.tolist())
    if is_numeric and (
        options.layout == "onehot" or (_is_layout_unspecified(options) and _is_binary(matrix))
    ):
        return collections.from_dense_matrix(_MATRIX_NAME, matrix, names)
    if options.layout is None:
        raise InputError(
            "The matrix has values other than 0 and 1. Specify ",
            Options(layout="onehot"),
            " if they are quantities of each column's item, ",
            Options(layout="lists"),
            " if they are items, or ",
            Options(layout="table"),
            " if the columns are attributes.",
            code=ErrorCode.AMBIGUOUS_COLUMNS,
        )
    if names is None or len(names) != matrix.shape[1]:
        names = [str(index + 1) for index in range(matrix.shape[1])]
    columns = (column if is_numeric else column.tolist() for column in matrix.T)
    return open_data(dict(zip(names, columns, strict=True)), options)


def _is_layout_unspecified(options: ReadOptions) -> bool:
    """Return whether `options` has no layout, or has only `columns` and the layout that it implies."""
    implied = ReadOptions(columns=options.columns)
    return options.layout is None or (
        options.layout == implied.layout and options.get_given_names() == implied.get_given_names()
    )


def _is_binary(matrix: NDArray[Any]) -> bool:
    """Return whether every element of `matrix` is 0 or 1."""
    return matrix.dtype == np.bool_ or all(
        np.isin(matrix[rows], (0, 1)).all() for rows in split_into_slices(len(matrix), 1 << 12)
    )
