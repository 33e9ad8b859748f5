"""NumPy helpers for offsets, chunking, and parallel copies."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray

CACHE_CHUNK_SIZE = 1 << 16
"""The number of elements per chunk at which temporary arrays stay in the CPU cache."""
THREAD_CHUNK_SIZE = 1 << 18
"""The maximum number of elements per task of a parallel array operation."""


def compute_offsets(sizes: NDArray[Any]) -> Int64Array:
    """Return the cumulative sum of `sizes` with a leading 0, so of length `len(sizes) + 1`."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def concatenate_ranges(starts: IntArray, sizes: IntArray) -> Int64Array:
    """Concatenate `range(start, start + size)` for each pair of `starts` and `sizes`."""
    offsets = compute_offsets(sizes)
    indices = np.repeat(starts - offsets[:-1], sizes)
    indices += np.arange(len(indices))
    return indices


def resize_array(values: NDArray[Any], length: int) -> NDArray[Any]:
    """Return a copy of `values` that is extended to `length` with uninitialized elements."""
    resized = np.empty(length, values.dtype)
    resized[: len(values)] = values
    return resized


def mark_run_starts(values: NDArray[Any]) -> BoolArray:
    """Return a mask of the first element of each run of equal `values`."""
    is_run_start = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_run_start[1:])
    return is_run_start


def split_by_weight(offsets: NDArray[Any], target_weight: float) -> list[slice]:
    """Split rows into consecutive slices, each with a total weight of about `target_weight`.

    `offsets` is `compute_offsets` of the rows' weights. Without rows, the result is empty.
    """
    row_count, total_weight = len(offsets) - 1, offsets[-1]
    if row_count <= total_weight / target_weight:
        return [slice(row, row + 1) for row in range(row_count)]
    split_weights = np.arange(target_weight, total_weight, target_weight).astype(offsets.dtype)
    boundaries = sorted({0, row_count, *np.searchsorted(offsets, split_weights).tolist()})
    return [slice(start, stop) for start, stop in pairwise(boundaries)]


def split_into_slices(length: int, step: int) -> list[slice]:
    """Split `range(length)` into consecutive slices of up to `step` elements.

    A `length` of 0 gives one empty slice, so that concatenated results keep their dtype.
    """
    return [slice(start, min(start + step, length)) for start in range(0, max(length, 1), step)]


def split_into_chunks(length: int) -> list[slice]:
    """Split `range(length)` into at least one slice, sized for parallel array operations."""
    return split_into_slices(length, parallel.choose_chunk_size(length, THREAD_CHUNK_SIZE))


def concatenate_parallel(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate one or more `arrays` on all threads."""
    offsets = compute_offsets(np.array(list(map(len, arrays))))
    output = np.empty(offsets[-1], np.result_type(*{array.dtype for array in arrays}))

    def copy_arrays(chunk: slice) -> None:
        np.concatenate(arrays[chunk], out=output[offsets[chunk.start] : offsets[chunk.stop]])

    parallel.map_tasks(copy_arrays, split_by_weight(offsets, 4 * CACHE_CHUNK_SIZE))
    return output


def take_parallel(values: NDArray[Any], indices: IntArray) -> NDArray[Any]:
    """Return `values[indices]`, gathered on all threads."""
    return take_columns([values], indices)[0]


def take_columns(columns: Sequence[NDArray[Any]], indices: IntArray) -> list[NDArray[Any]]:
    """Return `column[indices]` for each of `columns`, reusing each chunk of `indices` while cached."""
    outputs = [np.empty(len(indices), column.dtype) for column in columns]

    def gather_chunk(chunk: slice) -> None:
        for column, output in zip(columns, outputs, strict=True):
            output[chunk] = column.take(indices[chunk])

    parallel.map_tasks(gather_chunk, split_into_chunks(len(indices)))
    return outputs


def rank_within_runs(sorted_keys: IntArray) -> Int64Array:
    """Return each element's index within its run of equal keys: [4, 4, 7] gives [0, 1, 0]."""
    return np.arange(len(sorted_keys)) - np.searchsorted(sorted_keys, sorted_keys)
