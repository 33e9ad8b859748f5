"""Conversions between NumPy arrays and Polars series, through Arrow buffers and not Python objects."""

from typing import Any, NamedTuple

import nanoarrow as na
import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrays import (
    compute_offsets,
    split_by_weight,
    split_into_chunks,
    split_into_slices,
)
from basketry.core.code_tables import CODE_TYPES, translate_codes
from basketry.core.item_lists import ItemLists
from basketry.runtime import parallel, policy
from basketry.runtime.array_types import ByteArray, Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import kernel
from basketry.runtime.memory import allocate_scratch
from basketry.runtime.primitives import prefetch, span

BATCH_ROWS = 1 << 16
VIEW_BYTES = 16
"""The size of an Arrow string view."""
WORD_BYTES = 8
"""Kernels read strings a 64-bit word at a time, so a buffer needs this many bytes of padding."""
_MIN_BUFFER_GATHER_SIZE = 1 << 12
"""Below this many codes or rows, `build_list_column` has Polars gather the labels."""
_GATHER_CHUNK_SIZE = 1 << 20
_PREFETCH_DISTANCE = 16


class PackedStrings(NamedTuple):
    """Concatenated UTF-8 strings: string `i` is `content[offsets[i]:offsets[i + 1]]`.

    `content` has `WORD_BYTES` bytes of padding after the last string.
    """

    offsets: Int64Array
    content: ByteArray

    @classmethod
    def from_series(cls, strings: pl.Series) -> PackedStrings:
        """Pack `strings`. A null becomes an empty string."""
        joined_bytes = strings.str.join("").cast(pl.Binary).item()
        content = np.empty(len(joined_bytes) + WORD_BYTES, np.uint8)
        content[:-WORD_BYTES] = np.frombuffer(joined_bytes, np.uint8)
        return cls(compute_offsets(strings.str.len_bytes().fill_null(0).to_numpy()), content)

    def copy_head(self, string_count: int) -> PackedStrings:
        """Return a copy of the first `string_count` strings."""
        byte_count = self.offsets[string_count] + WORD_BYTES
        offsets = self.offsets[: string_count + 1].copy()
        return PackedStrings(offsets, self.content[:byte_count].copy())

    def to_series(self) -> pl.Series:
        return pl.Series(_build_arrow_array(na.large_string(), len(self.offsets) - 1, *self))


def _build_arrow_array(schema: Any, length: int, *buffers: NDArray[Any], children: Any = ()) -> Any:
    """Wrap `buffers` in an Arrow array that has no nulls, without copying or validating them."""
    return na.c_array_from_buffers(
        schema, length, [None, *buffers], children=children, validation_level="none"
    )


def _export_buffers(series: pl.Series, entry_bytes: int) -> tuple[Any, ByteArray, list[ByteArray]]:
    """Return the Arrow schema of `series`, the bytes of its entries, and its remaining buffers.

    An entry has `entry_bytes` bytes, and is a number or a string view. Only strings have remaining
    buffers: the data buffers of the views, and then one that holds their sizes.
    """
    array = na.c_array_stream(series.rechunk()).get_next()
    _validity, entries, *remaining_buffers = (
        np.frombuffer(array.view().buffer(i), np.uint8) for i in range(array.n_buffers)
    )
    entries = entries[entry_bytes * array.offset :][: entry_bytes * len(series)]
    return array.schema, entries, remaining_buffers


def get_string_buffers(strings: pl.Series) -> tuple[ByteArray, list[ByteArray]]:
    """Return the bytes of the views of `strings`, and the data buffers that long strings are in."""
    _, views, (*data_buffers, _sizes) = _export_buffers(strings, VIEW_BYTES)
    return views, data_buffers


def build_list_column(
    lists: ItemLists, labels: pl.Series, rows: IntArray | None = None
) -> pl.Series:
    """Return `lists`, or `lists.take(rows)`, as a list column with `labels[code]` for each code."""
    is_small = len(lists.codes if rows is None else rows) < _MIN_BUFFER_GATHER_SIZE
    if is_small or labels.null_count() or labels.dtype not in (pl.String, pl.Int64):
        lists = lists if rows is None else lists.take(rows)
        values = labels[lists.codes.astype(np.uint32)].rechunk()
        return _build_list_series(lists.offsets, na.c_array_stream(values).get_next())
    # A string view has the size of a complex128, so it can be gathered as one.
    entry_dtype = np.dtype(np.complex128 if labels.dtype == pl.String else np.int64)
    schema, label_bytes, string_buffers = _export_buffers(labels, entry_dtype.itemsize)
    offsets, entries = _translate_lists(lists, label_bytes.view(entry_dtype), rows)
    values = _build_arrow_array(schema, len(entries), entries.view(np.uint8), *string_buffers)
    return _build_list_series(offsets, values)


def nest_lists(values: pl.Series, offsets: Int64Array) -> pl.Series:
    """Return the list column whose row `i` is `values[offsets[i]:offsets[i + 1]]`."""
    return _build_list_series(offsets, na.c_array_stream(values.rechunk()).get_next())


def _build_list_series(offsets: Int64Array, values: Any) -> pl.Series:
    """Return the series whose row `i` is `values[offsets[i]:offsets[i + 1]]` of an Arrow array."""
    schema, offsets = na.large_list(values.schema), np.ascontiguousarray(offsets, np.int64)
    return pl.Series(_build_arrow_array(schema, len(offsets) - 1, offsets, children=[values]))


def _translate_lists(
    lists: ItemLists, table: NDArray[Any], rows: IntArray | None
) -> tuple[Int64Array, NDArray[Any]]:
    """Return the offsets and `table[codes]` of `lists`, or of `lists.take(rows)`.

    The kernels select rows and translate codes in one pass, which takes half of NumPy's time.
    """
    if rows is None or not policy.should_compile(policy.CODES, len(rows)):
        lists = lists if rows is None else lists.take(rows)
        codes, entries = lists.codes, allocate_scratch(len(lists.codes), table.dtype)
        parallel.map_tasks(
            lambda chunk: translate_codes(table, codes[chunk], entries[chunk]),
            split_into_chunks(len(codes)),
        )
        return lists.offsets, entries
    code_dtype = lists.codes.dtype if lists.codes.dtype in CODE_TYPES else np.int32
    source = _GatherSource(
        np.ascontiguousarray(lists.offsets, np.int64),
        np.ascontiguousarray(lists.codes, code_dtype),
        table,
    )
    row_indices, offsets = np.ascontiguousarray(rows, np.int32), np.zeros(len(rows) + 1, np.int64)
    policy.get_compiled(accumulate_row_sizes)(source.offsets, row_indices, offsets)
    entries = allocate_scratch(offsets[-1], table.dtype)
    gather = policy.get_compiled(gather_row_entries)
    parallel.map_tasks(
        lambda chunk: gather(source, row_indices[chunk], entries[offsets[chunk.start] :]),
        split_by_weight(offsets, parallel.choose_chunk_size(offsets[-1], _GATHER_CHUNK_SIZE)),
    )
    return offsets, entries


class _GatherSource(NamedTuple):
    """The arrays of an `ItemLists`, and a table with an entry for each code."""

    offsets: Int64Array
    codes: IntArray
    table: NDArray[Any]


@kernel
def accumulate_row_sizes(offsets: Int64Array, rows: Int32Array, output_offsets: Int64Array) -> None:
    """Set `output_offsets[i + 1]` to the total size of the lists `rows[:i + 1]`."""
    total_size = 0
    for i in range(len(rows)):
        bounds = span(offsets, span(rows, 0)[i])
        total_size += bounds[1] - bounds[0]
        span(output_offsets, 1)[i] = total_size


@kernel
def gather_row_entries(source: _GatherSource, rows: Int32Array, output: NDArray[Any]) -> None:
    """Write `source.table[code]` for each code of the lists `rows`, consecutively, to `output`."""
    offsets, table, target = span(source.offsets, 0), span(source.table, 0), span(output, 0)
    for i in range(len(rows)):
        prefetch(source.codes, offsets[span(rows, 0)[min(i + _PREFETCH_DISTANCE, len(rows) - 1)]])
        bounds = span(offsets, span(rows, 0)[i])
        codes, size = span(source.codes, bounds[0]), bounds[1] - bounds[0]
        for j in range(size):
            target[j] = table[codes[j]]
        target = span(target, size)


def is_utf8(content: ByteArray) -> bool:
    """Return whether `content` is valid UTF-8, without copying it or holding the GIL."""
    if content.max(initial=0) < 128:
        return True
    offsets = np.array([0, len(content)])
    binary_series = pl.Series(_build_arrow_array(na.large_binary(), 1, offsets, content))
    try:
        binary_series.cast(pl.String)
    except pl.exceptions.PolarsError:
        return False
    return True


def build_series(name: str, values: NDArray[Any]) -> pl.Series:
    """Return `values` as a series. An array of objects must hold only strings and None."""
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(name, values)


def flatten_lists(column: pl.Series) -> tuple[Int64Array, pl.Series]:
    """Return the size of each list in `column`, and their concatenation. A null list has size 0."""
    sizes = column.list.len().fill_null(0).to_numpy().astype(np.int64)
    return sizes, column.explode(empty_as_null=False, keep_nulls=False)


def encode_list_column(column: pl.Series, labels: pl.Series) -> ItemLists:
    """Convert `column`, which has lists of labels, to lists of their indices in `labels`."""

    def encode_rows(rows: slice) -> ItemLists:
        sizes, values = flatten_lists(column[rows])
        return ItemLists.from_sizes(sizes, find_codes(values, labels))

    return ItemLists.concatenate(
        parallel.map_tasks(encode_rows, split_into_slices(len(column), 4 * BATCH_ROWS))
    )


def find_codes(values: pl.Series, labels: pl.Series) -> Int32Array:
    """Return the index of each of `values` in `labels`, which must be distinct and contain them all."""
    if not len(values):
        return np.empty(0, np.int32)
    codes = pl.Series(np.arange(len(labels), dtype=np.int32))
    return values.replace_strict(labels, codes).to_numpy()


def compute_dense_ranks(values: pl.Series) -> Int64Array:
    """Return the index of each of `values` among the sorted distinct values, or -1 for a null."""
    return values.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
