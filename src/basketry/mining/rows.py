"""The kernels' layout of baskets: weighted rows of sorted item ranks, with occurrence lists by item."""

from typing import NamedTuple

import numpy as np

from basketry.core.arrays import compute_offsets
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError
from basketry.runtime import memory, parallel, policy
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import FIBONACCI_MULTIPLIER, ONE, Span, span
from basketry.runtime.quicksort import STACK_SIZE, sort_distinct

WEIGHT, LENGTH, HEADER = 0, 1, 2
"""Offsets in a row of its weight (a number of baskets), its length, and its ascending items."""

MAX_CELLS = 2**31 - 1
BLOCK_ROWS = 1 << 15
_COUNTER_PADDING = 16
"""Unused counters after each chunk's own, which prevent false sharing between threads."""
_CACHE_BITS = 16
_MAX_EXACT_RANKS = 64
_MIN_CHUNK_ITEMS, _MAX_CHUNK_ITEMS = 1 << 14, 1 << 24


class RowDatabase(NamedTuple):
    """Rows, and an occurrence list for each item rank."""

    cells: Int32Array
    """The rows. There may be unused cells between them."""
    occurrences: Int64Array
    """Each is `row_start << 32 | position`, where `position` is the item's index in that row."""
    starts: Int64Array
    """The occurrence list of rank `i` is `occurrences[starts[i]:starts[i + 1]]`."""


class _RowScratch(NamedTuple):
    """One thread's scratch arrays and options for `write_rows`."""

    ranked_items: Int32Array
    stamps: Int32Array
    sort_stack: Int64Array
    row_cache: Int64Array
    """A direct-mapped cache of (row hash, row start) pairs. It is empty if rows must not merge."""
    hash_keys: Int64Array
    """Each item's term in the row hash."""
    skip_first_item: bool


def compute_cell_offsets(baskets: ItemLists, basket_indices: Int64Array) -> Int64Array:
    """Return the offset in `cells` of each of `basket_indices` if no basket or item were omitted."""
    return np.asarray(baskets.offsets[basket_indices] + HEADER * basket_indices)


def build_rows(
    baskets: ItemLists,
    ranks: IntArray,
    stratum_bounds: Int64Array | None = None,
    *,
    skip_first_item: bool = True,
) -> RowDatabase:
    """Convert `baskets` to rows in which item `i` is `ranks[i]`, and build their occurrence lists.

    Items of rank -1 are omitted, and so are rows with fewer than two items. Equal rows merge, unless
    `stratum_bounds` is given. Then each stratum's rows lie between the `compute_cell_offsets` of its
    bounds, and occurrences are in basket order. See `index_rows` for `skip_first_item`.
    """
    n_ranks = int(ranks.max(initial=-1)) + 1
    n_cells = len(baskets.codes) + HEADER * len(baskets)
    if n_cells > MAX_CELLS:
        raise InputError(
            f"The baskets need {n_cells:,} cells (1 per item of each basket, plus {HEADER} per "
            f"basket), but the limit on one machine is {MAX_CELLS:,}. Use basketry.spark.",
            code=ErrorCode.INPUT_TOO_LARGE,
        )
    merges_rows = stratum_bounds is None
    cells = memory.allocate_scratch(n_cells, np.int32)
    chunk_bounds = _compute_chunk_bounds(baskets, stratum_bounds)
    n_chunks = len(chunk_bounds) - 1
    cell_offsets = compute_cell_offsets(baskets, chunk_bounds)
    offsets, codes = baskets.to_kernel_arrays()
    ranks = ranks.astype(np.int32)
    occurrence_counts = np.zeros((n_chunks, n_ranks + _COUNTER_PADDING), np.int64)
    hash_keys = _build_hash_keys(ranks, n_ranks)
    write = policy.select_implementation(write_rows, 5 * len(codes))
    index = policy.select_implementation(index_rows, 5 * len(codes))

    def write_chunk(chunk: int) -> int:
        start, stop = chunk_bounds[chunk], chunk_bounds[chunk + 1]
        n_slots = min(2 << int(stop - start).bit_length(), 1 << _CACHE_BITS)
        scratch = _RowScratch(
            ranked_items=memory.allocate_scratch(n_ranks + 1, np.int32),
            stamps=memory.allocate_scratch(n_ranks, np.int32, -1),
            sort_stack=memory.allocate_scratch(STACK_SIZE, np.int64),
            row_cache=memory.allocate_scratch(2 * n_slots if merges_rows else 0, np.int64, 0),
            hash_keys=hash_keys,
            skip_first_item=skip_first_item,
        )
        chunk_offsets, chunk_cells = offsets[start : stop + 1], cells[cell_offsets[chunk] :]
        return int(
            write(chunk_offsets, codes, ranks, chunk_cells, occurrence_counts[chunk], scratch)
        )

    used_cells = parallel.map_tasks(write_chunk, range(n_chunks))
    starts = compute_offsets(occurrence_counts.sum(axis=0))
    cursors = np.cumsum(occurrence_counts, axis=0) - occurrence_counts + starts[:-1]
    occurrences = memory.allocate_scratch(starts[-1], np.int64)

    def index_chunk(chunk: int) -> None:
        row_block = memory.allocate_scratch(BLOCK_ROWS if merges_rows else 1, np.int32)
        start, stop = cell_offsets[chunk], cell_offsets[chunk] + used_cells[chunk]
        index(cells, start, stop, cursors[chunk], occurrences, skip_first_item, row_block)

    parallel.map_tasks(index_chunk, range(n_chunks))
    return RowDatabase(cells, occurrences, starts[: n_ranks + 1])


def _compute_chunk_bounds(baskets: ItemLists, stratum_bounds: Int64Array | None) -> Int64Array:
    """Return the basket indices that delimit the threads' chunks. No chunk spans two strata."""
    items_per_thread = max(len(baskets.codes) // parallel.get_thread_count() + 1, _MIN_CHUNK_ITEMS)
    starts = [rows.start for rows in baskets.split_rows(min(items_per_thread, _MAX_CHUNK_ITEMS))]
    return np.unique([*starts, len(baskets), *([] if stratum_bounds is None else stratum_bounds)])


def _build_hash_keys(ranks: Int32Array, n_ranks: int) -> Int64Array:
    """Return each item's term in the additive row hash.

    With at most `_MAX_EXACT_RANKS` ranks, each has its own bit, so equal hashes imply equal rows.
    """
    wide_ranks = ranks.astype(np.int64)
    if n_ranks <= _MAX_EXACT_RANKS:
        return np.where(ranks < 0, 0, 1 << wide_ranks.clip(0))
    return np.asarray((wide_ranks + 1) ** 2 * (wide_ranks + 40503))


@kernel
def write_rows(
    offsets: Int64Array,
    codes: Int32Array,
    ranks: Int32Array,
    cells: Int32Array,
    occurrence_counts: Int64Array,
    scratch: _RowScratch,
) -> int:
    """Write the baskets in `offsets` and `codes` as rows, and return the number of cells used.

    `occurrence_counts[rank]` gains the length of that rank's occurrence list. A basket merges into
    an equal row only if that row is still in `scratch.row_cache`. A miss costs only time.
    """
    item_ranks, ranked_items, rank_counts = (
        span(ranks, 0),
        span(scratch.ranked_items, 0),
        span(occurrence_counts, 0),
    )
    n_cells = 0
    for basket in range(len(offsets) - 1):
        items = span(codes, offsets[basket])
        length, row_hash = 0, 0 * ONE
        for i in range(offsets[basket + 1] - offsets[basket]):
            rank = item_ranks[items[i]]
            ranked_items[length] = rank
            length += rank >= 0
            row_hash += span(scratch.hash_keys, 0)[items[i]]
        if length < 2:
            continue
        if len(scratch.row_cache):
            mixed_hash = (row_hash ^ row_hash >> 32) * FIBONACCI_MULTIPLIER
            slot = span(
                scratch.row_cache, mixed_hash >> 63 - _CACHE_BITS & len(scratch.row_cache) - 2
            )
            cached_row = span(cells, slot[1])
            if slot[0] == row_hash != 0 and (
                len(scratch.stamps) <= _MAX_EXACT_RANKS
                or _has_same_items(cached_row, ranked_items, length, basket, scratch)
            ):
                cached_row[WEIGHT] += 1
                continue
            slot[0], slot[1] = row_hash, n_cells
        row = span(cells, n_cells)
        row[WEIGHT], row[LENGTH] = 1, length
        sort_distinct(ranked_items, length, span(row, HEADER), span(scratch.sort_stack, 0))
        for i in range(length):
            rank_counts[ranked_items[i]] += 1
        rank_counts[row[HEADER]] -= scratch.skip_first_item
        n_cells += HEADER + length
    return n_cells


@inline_kernel
def _has_same_items(row: Span, items: Span, length: int, stamp: int, scratch: _RowScratch) -> bool:
    """Return whether `row` has exactly the unordered `items[:length]`. `stamp` must differ on each call."""
    if row[LENGTH] != length:
        return False
    stamps = span(scratch.stamps, 0)
    for i in range(length):
        stamps[items[i]] = stamp
    n_common = 0
    for i in range(length):
        n_common += stamps[row[HEADER + i]] == stamp
    return n_common == length


@kernel
def index_rows(
    cells: Span,
    start: int,
    stop: int,
    cursors: Span,
    occurrences: Span,
    skip_first_item: bool,
    row_block: Int32Array,
) -> None:
    """Append each row in `cells[start:stop]` to the occurrence lists of its items.

    `cursors[item]` is the next free index of that item's list in `occurrences`. With
    `skip_first_item`, a row is not listed under its first item, which has no predecessor.

    Rows are processed `len(row_block)` at a time, position by position. An item's occurrences then
    come in runs of equal position, so the branches that end loops over them are predictable.
    """
    next_free, output, row_starts = span(cursors, 0), span(occurrences, 0), span(row_block, 0)
    while start < stop:
        n_rows, position = 0, 1 if skip_first_item else 0
        while start < stop and n_rows < len(row_block):
            row_starts[n_rows] = start
            n_rows, start = n_rows + 1, start + HEADER + span(cells, start)[LENGTH]
        while n_rows:
            n_longer = 0
            for r in range(n_rows):
                row_start = row_starts[r]
                row = span(cells, row_start)
                item = row[HEADER + position]
                output[next_free[item]] = (ONE * row_start << 32) + position
                next_free[item] += 1
                row_starts[n_longer] = row_start
                n_longer += row[LENGTH] > position + 1
            n_rows, position = n_longer, position + 1


@inline_kernel
def get_row_start(occurrence: int) -> int:
    """Return the offset in `cells` of the row of `occurrence`."""
    return occurrence >> 32


@inline_kernel
def get_item_position(occurrence: int) -> int:
    """Return the number of items that precede `occurrence` in its row."""
    return occurrence & 0xFFFFFFFF
