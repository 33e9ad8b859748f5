"""Stable argsorts, implemented by sorting int64 values that pack a key above its index.

NumPy sorts plain integers several times faster than it computes a stable argsort.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.core.arrays import (
    CACHE_CHUNK_SIZE,
    concatenate_ranges,
    mark_run_starts,
    split_into_chunks,
)
from basketry.runtime import parallel
from basketry.runtime.array_types import Int64Array, IntArray
from basketry.runtime.memory import allocate_scratch


def argsort_descending(values: NDArray[Any]) -> Int64Array:
    """Return the indices that stably sort `values` in descending order, with NaN last."""
    return argsort_descending_chunked(values.__getitem__, len(values))


def argsort_descending_chunked(
    compute_values: Callable[[slice], NDArray[Any]], length: int
) -> Int64Array:
    """Return `argsort_descending` of `length` values, which `compute_values` gives chunk by chunk.

    The index replaces the low bits of each 64-bit key. After the sort, the few runs of equal high
    bits that are out of order are sorted again by their full keys.
    """
    index_mask, chunks = (1 << length.bit_length()) - 1, split_into_chunks(length)
    packed, order = allocate_scratch(length, np.int64), allocate_scratch(length, np.int64)
    low_bits = allocate_scratch(length, np.min_scalar_type(index_mask))

    def pack_chunk(chunk: slice) -> None:
        negated = np.subtract(0.0, compute_values(chunk))  # so that 0.0 and -0.0 have the same bits
        negated[np.isnan(negated)] = np.nan  # one bit pattern, which sorts last
        keys = negated.view(np.int64)
        keys ^= keys >> 63 & np.iinfo(np.int64).max  # so that integer order matches float order
        np.bitwise_and(keys, index_mask, out=low_bits[chunk], casting="unsafe")
        keys &= ~index_mask
        np.bitwise_or(keys, np.arange(chunk.start, chunk.stop), out=packed[chunk])

    def unpack_chunk(chunk: slice) -> Int64Array:
        """Write `order[chunk]`, and return the high bits of each adjacent pair that is out of order."""
        np.bitwise_and(packed[chunk], index_mask, out=order[chunk])
        keys = packed[chunk.start : chunk.stop + 1]
        low = low_bits.take(keys & index_mask)
        is_inverted = (low[1:] < low[:-1]) & ((keys[1:] ^ keys[:-1]) & ~index_mask == 0)
        return np.asarray(keys[:-1][is_inverted] & ~index_mask)

    parallel.map_tasks(pack_chunk, chunks)
    _sort_parallel(packed)
    unsorted_prefixes = np.concatenate(parallel.map_tasks(unpack_chunk, chunks))
    unsorted_prefixes = unsorted_prefixes[mark_run_starts(unsorted_prefixes)]
    run_starts = packed.searchsorted(unsorted_prefixes)
    run_stops = packed.searchsorted(unsorted_prefixes | index_mask, side="right")
    rows = concatenate_ranges(run_starts, run_stops - run_starts)
    full_keys = packed[rows] & ~index_mask | low_bits[order[rows]]
    order[rows] = order[rows[np.argsort(full_keys, kind="stable")]]
    return order


def _sort_parallel(values: Int64Array) -> None:
    """Sort `values` in place: partition at the median until each thread has a chunk, then sort each."""
    chunks = [values]
    while len(chunks) < parallel.get_thread_count() and len(chunks[0]) > 2 * CACHE_CHUNK_SIZE:
        parallel.map_tasks(lambda chunk: chunk.partition(len(chunk) // 2), chunks)
        chunks = [half for chunk in chunks for half in np.split(chunk, [len(chunk) // 2])]
    parallel.map_tasks(np.ndarray.sort, chunks)


def argsort_rows(matrix: IntArray) -> Int64Array:
    """Return the indices that stably sort the rows of a non-negative `matrix` lexicographically.

    This is an LSD radix sort. Each pass takes as many columns as fit in an int64 beside the index.
    """
    order = np.arange(len(matrix))
    if not matrix.size:
        return order
    index_bits = len(matrix).bit_length()
    value_bits = max(int(matrix.max()).bit_length(), 1)
    columns_per_pass = max((63 - index_bits) // value_bits, 1)
    for stop in range(matrix.shape[1], 0, -columns_per_pass):
        keys = np.zeros(len(matrix), np.int64)
        for column in range(max(stop - columns_per_pass, 0), stop):
            keys <<= value_bits
            keys |= matrix[:, column]
        packed = keys[order] << index_bits | np.arange(len(matrix))
        packed.sort()
        order = order[packed & (1 << index_bits) - 1]
    return order


def find_unique_rows(matrix: IntArray) -> tuple[IntArray, Int64Array]:
    """Return the distinct rows of `matrix` in lexicographic order, and each row's index among them."""
    order = argsort_rows(matrix)
    sorted_rows = np.take(matrix, order, axis=0)
    is_first = np.ones(len(matrix), np.bool_)
    is_first[1:] = (sorted_rows[1:] != sorted_rows[:-1]).any(axis=1)
    inverse_indices = np.empty(len(matrix), np.int64)
    inverse_indices[order] = np.cumsum(is_first) - 1
    return sorted_rows[is_first], inverse_indices
