"""`ItemLists`: the compressed sparse row (CSR) encoding of baskets, itemsets and rule sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from basketry.core.argsort import find_unique_rows
from basketry.core.arrays import (
    CACHE_CHUNK_SIZE,
    THREAD_CHUNK_SIZE,
    compute_offsets,
    concatenate_ranges,
    mark_run_starts,
    split_by_weight,
    split_into_chunks,
    take_parallel,
)
from basketry.core.code_tables import count_codes, translate_codes
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, FloatArray, Int32Array, Int64Array, IntArray

BATCH_ITEMS = 2 * CACHE_CHUNK_SIZE


@dataclass(frozen=True, eq=False)
class ItemLists:
    """Lists of item codes: list `i`, or row `i`, is `codes[offsets[i]:offsets[i + 1]]`.

    An entry is one element of `codes`. Each list is sorted and has no duplicates, unless the
    function that creates it says otherwise.
    """

    offsets: Int64Array
    codes: IntArray

    @classmethod
    def from_sizes(cls, sizes: IntArray, codes: IntArray) -> Self:
        """Split `codes` into consecutive lists of the lengths `sizes`."""
        return cls(compute_offsets(sizes), codes)

    @classmethod
    def from_matrix(cls, matrix: IntArray) -> Self:
        """Make one list from each row of `matrix`."""
        return cls(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())

    @classmethod
    def from_pairs(cls, row_indices: IntArray, codes: IntArray, row_count: int) -> Self:
        """Put `codes[i]` in the list `row_indices[i]`. The pairs may be unsorted and may repeat."""
        code_bits = int(codes.max(initial=0)).bit_length()
        key_dtype = np.int32 if row_count << code_bits < 1 << 31 else np.int64
        keys: IntArray = row_indices.astype(key_dtype)
        keys <<= code_bits
        keys |= codes
        return cls.from_keys(keys, code_bits, row_count)

    @classmethod
    def from_keys(cls, keys: IntArray, code_bits: int, row_count: int) -> Self:
        """Like `from_pairs`, for pairs packed as `row << code_bits | code`. This overwrites `keys`."""
        keys.sort()
        is_first = mark_run_starts(keys)
        keys = keys if is_first.all() else keys[is_first]
        offsets = np.searchsorted(keys, np.arange(row_count + 1, dtype=keys.dtype) << code_bits)
        keys &= (1 << code_bits) - 1
        return cls(offsets, keys.astype(np.int32, copy=False))

    @classmethod
    def concatenate(cls, parts: Sequence[ItemLists]) -> ItemLists:
        """Return the rows of all `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        row_offsets = compute_offsets(np.array([len(part) for part in parts], np.int64))
        entry_offsets = compute_offsets(np.array([len(part.codes) for part in parts], np.int64))
        dtype = np.result_type(
            np.int32 if not parts else np.uint8, *{part.codes.dtype for part in parts}
        )
        offsets, codes = np.zeros(row_offsets[-1] + 1, np.int64), np.empty(entry_offsets[-1], dtype)

        def copy_parts(chunk: slice) -> None:
            for i in range(chunk.start, chunk.stop):
                row_stops = offsets[row_offsets[i] + 1 : row_offsets[i + 1] + 1]
                np.add(parts[i].offsets[1:], entry_offsets[i], out=row_stops)
                codes[entry_offsets[i] : entry_offsets[i + 1]] = parts[i].codes

        parallel.map_tasks(copy_parts, split_by_weight(entry_offsets, 4 * BATCH_ITEMS))
        return cls(offsets, codes)

    @classmethod
    def compact_parts(
        cls, codes: IntArray, starts: Int64Array, sizes: Sequence[Int64Array]
    ) -> ItemLists:
        """Concatenate parts that lie in `codes`, by closing the gaps between them in place.

        Part `i` begins at `starts[i]`, and its lists have the lengths `sizes[i]`.
        """
        cursor = 0
        for start, part_sizes in zip(starts, sizes, strict=False):
            length = int(part_sizes.sum())
            if start != cursor:
                codes[cursor : cursor + length] = codes[start : start + length]
            cursor += length
        return cls.from_sizes(np.concatenate([np.empty(0, np.int64), *sizes]), codes[:cursor])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice) -> ItemLists:
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        return ItemLists(
            offsets - offsets[0] if offsets[0] else offsets, self.codes[offsets[0] : offsets[-1]]
        )

    @cached_property
    def sizes(self) -> Int64Array:
        """The length of each list."""
        return np.diff(self.offsets)

    def to_kernel_arrays(self) -> tuple[Int64Array, Int32Array]:
        """Return contiguous int64 `offsets` and int32 `codes`, so that a kernel has one signature."""
        offsets = np.ascontiguousarray(self.offsets, np.int64)
        return offsets, np.ascontiguousarray(self.codes, np.int32)

    def get_row(self, index: int) -> IntArray:
        return self.codes[self.offsets[index] : self.offsets[index + 1]]

    def get_row_indices(self) -> Int64Array:
        """Return the row index of each entry of `codes`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def split_rows(self, max_entries: int = THREAD_CHUNK_SIZE) -> list[slice]:
        """Split the rows into at least one slice, each with up to about `max_entries` entries."""
        chunk_size = parallel.choose_chunk_size(len(self.codes), max_entries)
        return split_by_weight(self.offsets, chunk_size) or [slice(0, 0)]

    def count_items(self, n_items: int) -> Int64Array:
        """Return the number of lists that contain each code in `range(n_items)`."""
        batches = [self.codes[chunk] for chunk in split_into_chunks(len(self.codes))]
        return count_codes(batches, n_items)

    def sum_by_item(self, item_values: NDArray[Any]) -> Int64Array:
        """Return, for each list, the sum of the integers or booleans `item_values[code]`."""

        def sum_rows(rows: slice) -> Int64Array:
            part = self[rows]
            return np.diff(compute_offsets(np.take(item_values, part.codes))[part.offsets])

        return np.concatenate(parallel.map_tasks(sum_rows, self.split_rows()))

    def sum_entries(self, entry_values: NDArray[Any]) -> FloatArray:
        """Return, for each list, the sum of its `entry_values`, which are aligned with `codes`."""
        totals, is_nonempty = np.zeros(len(self)), self.sizes > 0
        starts = self.offsets[:-1][is_nonempty]
        totals[is_nonempty] = np.add.reduceat(entry_values, starts, dtype=np.float64)
        return totals

    def count_matches(self, codes: tuple[int, ...], n_items: int) -> Int64Array:
        """Return, for each list, how many of `codes` it contains. Every code is below `n_items`."""
        return self.sum_by_item(np.isin(np.arange(n_items), codes))

    def take(self, rows: IntArray) -> ItemLists:
        """Return the lists at the indices `rows`."""
        starts = take_parallel(self.offsets, rows)
        sizes = take_parallel(self.offsets[1:], rows) - starts
        offsets = compute_offsets(sizes)
        codes = np.empty(offsets[-1], self.codes.dtype)

        def copy_rows(chunk: slice) -> None:
            entry_indices = concatenate_ranges(starts[chunk], sizes[chunk])
            codes[offsets[chunk.start] : offsets[chunk.stop]] = self.codes.take(entry_indices)

        chunk_size = parallel.choose_chunk_size(offsets[-1], THREAD_CHUNK_SIZE)
        parallel.map_tasks(copy_rows, split_by_weight(offsets, chunk_size))
        return ItemLists(offsets, codes)

    def truncate_rows(self, max_size: int) -> ItemLists:
        """Keep the first `max_size` codes of every list."""
        sizes = self.sizes.clip(max=max_size)
        return ItemLists.from_sizes(sizes, self.codes[concatenate_ranges(self.offsets[:-1], sizes)])

    def filter(self, row_mask: BoolArray) -> ItemLists:
        """Keep the lists where `row_mask` is true."""
        entry_mask = np.repeat(row_mask, self.sizes)
        return ItemLists.from_sizes(self.sizes[row_mask], self.codes[entry_mask])

    def filter_entries(self, entry_mask: BoolArray) -> ItemLists:
        """Keep every list, with the entries where `entry_mask`, aligned with `codes`, is true."""
        if entry_mask.all():
            return self
        if not entry_mask.any():
            return ItemLists(np.zeros_like(self.offsets), self.codes[:0])
        return ItemLists(compute_offsets(entry_mask)[self.offsets], self.codes[entry_mask])

    def filter_items(self, item_mask: BoolArray) -> ItemLists:
        """Keep every list, with the codes for which `item_mask[code]` is true."""
        # `filter_entries` ignores the length of a uniform mask, so that one needs no gather.
        is_uniform = item_mask.all() or not item_mask.any()
        return self.filter_entries(item_mask if is_uniform else item_mask.take(self.codes))

    def recode(self, new_codes: IntArray) -> ItemLists:
        """Replace each code with `new_codes[code]`, drop those that become -1, and sort each list.

        The input lists may be unsorted and may have duplicates.
        """
        table = new_codes.astype(np.int32, copy=False)

        def recode_rows(rows: slice) -> ItemLists:
            part = self[rows]
            codes = translate_codes(table, part.codes)
            return ItemLists(part.offsets, codes).filter_entries(codes >= 0).sort_unique()

        return ItemLists.concatenate(parallel.map_tasks(recode_rows, self.split_rows()))

    def sort_unique(self) -> ItemLists:
        """Sort each list and drop its duplicates."""
        is_ascending = np.ones(len(self.codes) + 1, np.bool_)
        np.greater(self.codes[1:], self.codes[:-1], out=is_ascending[1:-1])
        is_ascending[self.offsets] = True
        if is_ascending.all():
            return self
        return ItemLists.from_pairs(self.get_row_indices(), self.codes, len(self))

    def remove_items(self, items: IntArray) -> ItemLists:
        """Remove `items[i]` from each list `i`, which must contain it."""
        entry_mask = self.codes != np.repeat(items, self.sizes)
        return ItemLists(self.offsets - np.arange(len(self.offsets)), self.codes[entry_mask])

    def merge_rows(self, other: ItemLists) -> ItemLists:
        """Return the union of each list with the list at the same index in `other`."""
        row_indices = np.concatenate([self.get_row_indices(), other.get_row_indices()])
        codes = np.concatenate([self.codes, other.codes])
        return ItemLists.from_pairs(row_indices, codes, len(self))

    def add_items(self, items: IntArray) -> ItemLists:
        """Add `items[i]` to each list `i`."""
        return self.merge_rows(ItemLists.from_matrix(items[:, None]))

    def find_unique_rows(self) -> tuple[ItemLists, Int64Array]:
        """Return the distinct lists, and the index of each list among them."""
        inverse_indices = self.factorize_rows()
        _, first_indices = np.unique(inverse_indices, return_index=True)
        return self.take(first_indices), inverse_indices

    def factorize_rows(self) -> Int64Array:
        """Return the index of each list among the distinct lists, sorted by size and then by codes."""
        row_ids, unique_count = np.empty(len(self), np.int64), 0
        for rows, matrix in self.group_by_size():
            unique_rows, inverse_indices = find_unique_rows(matrix)
            row_ids[rows] = unique_count + inverse_indices
            unique_count += len(unique_rows)
        return row_ids

    def group_by_size(self) -> Iterator[tuple[Int64Array, IntArray]]:
        """For each size in ascending order, yield the lists' indices and their codes as a matrix."""
        histogram = np.bincount(self.sizes)
        order = np.argsort(self.sizes.astype(np.min_scalar_type(len(histogram))), kind="stable")
        group_offsets = compute_offsets(histogram)
        for size in np.flatnonzero(histogram):
            rows = order[group_offsets[size] : group_offsets[size + 1]]
            yield rows, self.codes[self.offsets[rows, None] + np.arange(size)]


@dataclass(frozen=True, eq=False)
class ItemsetCounts:
    """Itemsets, each with the number of baskets that contain it."""

    lists: ItemLists
    counts: Int64Array

    @classmethod
    def concatenate(cls, parts: Sequence[ItemsetCounts]) -> ItemsetCounts:
        counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)])
        return cls(ItemLists.concatenate([part.lists for part in parts]), counts)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> ItemsetCounts:
        return ItemsetCounts(self.lists[rows], self.counts[rows])

    def take(self, rows: Int64Array) -> ItemsetCounts:
        return ItemsetCounts(self.lists.take(rows), self.counts[rows])

    def filter(self, row_mask: BoolArray) -> ItemsetCounts:
        if row_mask.all():
            return self
        return ItemsetCounts(self.lists.filter(row_mask), self.counts[row_mask])
