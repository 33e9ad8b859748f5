"""Materialize the itemsets of a search's records in result order, by a bucket sort.

A bucket contains the itemsets of one count and one size. Its offset is known before it is filled,
so keys are sorted only within buckets.
"""

from typing import NamedTuple

import numpy as np

from basketry.core.arrays import compute_offsets, split_by_weight
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.growth.expanding import (
    ExpansionState,
    count_bucket_rows,
    expand_records,
    find_max_sizes,
)
from basketry.mining.growth.key_sorting import KeySortScratch, presort_keys, sort_multiword_keys
from basketry.mining.growth.packing import KeyLayout, unpack_keys
from basketry.mining.growth.state import CLOSED, SearchParameters
from basketry.runtime import parallel, policy, progress
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import kernel
from basketry.runtime.memory import allocate_scratch
from basketry.runtime.primitives import span
from basketry.runtime.quicksort import STACK_SIZE, sort_distinct

MAX_LISTED_ITEMSETS = 1 << 40
"""No machine has the memory for more itemsets, and their offsets could overflow."""
_STEPS_PER_ITEMSET = 30
_MIN_TASK_ROWS, _TASKS_PER_THREAD = 1 << 15, 16
_MIN_NUMPY_SORT_KEYS = 1 << 11
"""From this bucket size, NumPy's vectorized sort outweighs the overhead of a call from Python."""


class BucketTable(NamedTuple):
    """Consecutive buckets. Each array of offsets has one more element than there are buckets."""

    counts: Int64Array
    sizes: Int64Array
    row_offsets: Int64Array
    """Offsets in the result's itemsets."""
    cell_offsets: Int64Array
    """Offsets in the result's item codes."""
    word_offsets: Int64Array
    """Offsets in the array of keys."""

    def select(self, buckets: slice) -> BucketTable:
        bounds = slice(buckets.start, buckets.stop + 1)
        offsets = self.row_offsets[bounds], self.cell_offsets[bounds], self.word_offsets[bounds]
        return BucketTable(self.counts[buckets], self.sizes[buckets], *offsets)


class ItemsetArrays(NamedTuple):
    """The arrays of an `ItemsetCounts`, in a form that kernels accept."""

    offsets: Int64Array
    codes: IntArray
    counts: Int64Array


def list_itemsets(
    record_batches: list[Int32Array],
    parameters: SearchParameters,
    codes: Int64Array,
    max_count: int,
    itemset_bound: float,
) -> ItemsetCounts:
    """Return the itemsets of `record_batches` in result order, and empty that list to free memory.

    Items in the records are indices into `codes`. `max_count` and `itemset_bound` are upper bounds
    on the counts and on the number of itemsets.
    """
    n_steps = _STEPS_PER_ITEMSET * itemset_bound
    sorter = _BucketSorter(record_batches, parameters, len(codes), max_count, n_steps)
    code_type = np.uint16 if codes.max(initial=0) < 1 << 16 else np.int32
    result = sorter.sort_keys(sorter.fill_buckets(), codes.astype(code_type))
    return ItemsetCounts(ItemLists(result.offsets, result.codes), result.counts)


class _BucketSorter:
    """A parallel bucket sort. Each thread has a shard of the records, and its range of each bucket."""

    def __init__(
        self,
        record_batches: list[Int32Array],
        parameters: SearchParameters,
        n_items: int,
        max_count: int,
        n_steps: float,
    ) -> None:
        self._parameters, self._n_items, self._n_steps = parameters, n_items, n_steps
        self._shards = _partition_batches(record_batches)
        counts, max_sizes = self._find_max_sizes(max_count)
        starts = compute_offsets(max_sizes)
        self._bucket_offsets = np.empty(max_count + 1, np.int64)
        self._bucket_offsets[counts] = starts[:-1] - 1  # sizes start at 1
        self._layout = KeyLayout.from_limits(n_items, int(max_sizes.max(initial=1)))
        self._cursors = self._count_bucket_rows(starts[-1])
        buckets = BucketTable(*np.empty((len(BucketTable._fields), starts[-1] + 1), np.int64))
        compute_layout = policy.select_implementation(compute_bucket_layout, n_steps)
        n_buckets = compute_layout(counts, starts, self._layout.key_widths, self._cursors, buckets)
        self._buckets = buckets.select(slice(0, n_buckets))

    def _find_max_sizes(self, max_count: int) -> tuple[Int64Array, Int32Array]:
        """Return the distinct counts in descending order, and the maximum itemset size of each."""
        find = policy.select_implementation(find_max_sizes, self._n_steps)

        def scan_shard(shard: list[Int32Array]) -> Int32Array:
            max_sizes = np.zeros(max_count + 1, np.int32)
            for batch in shard:
                find(batch, self._parameters, max_sizes)
            return max_sizes

        max_sizes, *other_results = parallel.map_tasks(scan_shard, self._shards)
        for shard_sizes in other_results:
            np.maximum(max_sizes, shard_sizes, out=max_sizes)
        counts = np.flatnonzero(max_sizes > 0)[::-1].copy()
        return counts, max_sizes[counts]

    def _count_bucket_rows(self, n_buckets: int) -> Int64Array:
        """Return the numbers of itemsets, with shape `(n_shards, n_buckets)`."""
        count = policy.select_implementation(count_bucket_rows, self._n_steps)
        bucket_rows = np.zeros((len(self._shards), n_buckets), np.int64)

        def count_shard(shard: int) -> None:
            for batch in self._shards[shard]:
                count(batch, self._parameters, self._bucket_offsets, bucket_rows[shard])

        parallel.map_tasks(count_shard, range(len(self._shards)))
        return bucket_rows

    def fill_buckets(self) -> Int64Array:
        """Return the keys of all itemsets, grouped by bucket. Each batch is freed once expanded."""
        parameters, layout, buckets = self._parameters, self._layout, self._buckets
        expand = policy.select_implementation(expand_records, self._n_steps)
        keys = allocate_scratch(buckets.word_offsets[-1], np.int64)
        n_sizes = len(layout.key_widths)
        n_prefix_words = (1 if parameters.kind >= CLOSED else n_sizes) * layout.key_widths[-1]
        has_min_size = (buckets.sizes == parameters.min_size) & (parameters.min_size > 1)
        max_undersized_words = np.diff(buckets.word_offsets)[has_min_size].max(initial=0)

        def expand_shard(shard: int) -> None:
            state = ExpansionState(
                self._bucket_offsets,
                self._cursors[shard],
                keys,
                prefix_keys=allocate_scratch(n_prefix_words, np.int64, layout.empty_word),
                undersized_keys=np.empty(2 * max_undersized_words, np.int64),
                subset_ends=allocate_scratch(self._n_items + 1, np.int64),
                items=allocate_scratch(n_sizes, np.int32),
                sort_stack=allocate_scratch(STACK_SIZE, np.int64),
            )
            batches, n_batches = self._shards[shard], len(self._shards[shard])
            while batches:
                progress.report_progress("Listing itemsets", 1 - len(batches) / n_batches)
                expand(batches.pop(), parameters, layout, state)

        parallel.map_tasks(expand_shard, range(len(self._shards)))
        return keys

    def sort_keys(self, keys: Int64Array, codes: IntArray) -> ItemsetArrays:
        """Sort `keys` within each bucket, and unpack them to itemsets of `codes`."""
        sort = policy.select_implementation(sort_buckets, self._n_steps)
        n_itemsets = self._buckets.row_offsets[-1]
        result = ItemsetArrays(
            codes=allocate_scratch(self._buckets.cell_offsets[-1], codes.dtype),
            offsets=allocate_scratch(n_itemsets + 1, np.int64),
            counts=allocate_scratch(n_itemsets, np.int64),
        )
        result.offsets[0] = 0

        def sort_chunk(chunk: slice) -> None:
            buckets = self._buckets.select(chunk)
            progress.report_progress(
                "Sorting itemsets", buckets.row_offsets[0] / max(n_itemsets, 1)
            )
            n_rows, n_words = np.diff(buckets.row_offsets), np.diff(buckets.word_offsets)
            for bucket in np.flatnonzero(n_rows >= _MIN_NUMPY_SORT_KEYS).tolist():
                bucket_keys = keys[buckets.word_offsets[bucket] : buckets.word_offsets[bucket + 1]]
                presort_keys(bucket_keys.reshape(n_rows[bucket], -1))
            scratch = KeySortScratch.allocate(int(n_rows[n_words > n_rows].max(initial=0)))
            sorted_keys = allocate_scratch(n_words.max(initial=0), np.int64)
            sort(buckets, keys, self._layout, codes, result, sorted_keys, scratch)

        n_tasks = _TASKS_PER_THREAD * parallel.get_thread_count()
        rows_per_task = max(n_itemsets // n_tasks, _MIN_TASK_ROWS)
        parallel.map_tasks(sort_chunk, split_by_weight(self._buckets.row_offsets, rows_per_task))
        return result


def _partition_batches(batches: list[Int32Array]) -> list[list[Int32Array]]:
    """Move `batches` into one shard per thread, longest batch first to the least loaded shard."""
    loads = [0] * max(min(parallel.get_thread_count(), len(batches)), 1)
    shards: list[list[Int32Array]] = [[] for _ in loads]
    batches.sort(key=len)
    while batches:
        shard = loads.index(min(loads))
        loads[shard] += len(batches[-1])
        shards[shard].append(batches.pop())
    return shards


@kernel
def compute_bucket_layout(
    counts: Int64Array,
    starts: Int64Array,
    key_widths: Int64Array,
    cursors: Int64Array,
    buckets: BucketTable,
) -> int:
    """Write the non-empty buckets to `buckets`, and return their number.

    On entry, `cursors[shard, bucket]` is a number of itemsets. On exit, it is the word offset of that
    shard's first key in that bucket. The buckets of `counts[c]` are `starts[c]:starts[c + 1]`.
    """
    n_buckets = buckets.row_offsets[0] = buckets.cell_offsets[0] = buckets.word_offsets[0] = 0
    for c in range(len(counts)):
        for size in range(1, starts[c + 1] - starts[c] + 1):
            n_rows, column = 0, starts[c] + size - 1
            for shard in range(len(cursors)):
                cursor = buckets.word_offsets[n_buckets] + n_rows * key_widths[size]
                n_rows, cursors[shard, column] = n_rows + cursors[shard, column], cursor
            buckets.counts[n_buckets], buckets.sizes[n_buckets] = counts[c], size
            buckets.row_offsets[n_buckets + 1] = buckets.row_offsets[n_buckets] + n_rows
            buckets.cell_offsets[n_buckets + 1] = buckets.cell_offsets[n_buckets] + n_rows * size
            buckets.word_offsets[n_buckets + 1] = (
                buckets.word_offsets[n_buckets] + n_rows * key_widths[size]
            )
            n_buckets += n_rows > 0
    return n_buckets


@kernel
def sort_buckets(
    buckets: BucketTable,
    keys: Int64Array,
    layout: KeyLayout,
    codes: IntArray,
    result: ItemsetArrays,
    sorted_keys: Int64Array,
    scratch: KeySortScratch,
) -> None:
    """Sort the keys of each bucket that `presort_keys` has not fully sorted, and write `result`."""
    for bucket in range(len(buckets.counts)):
        first_row, size, first_cell = (
            buckets.row_offsets[bucket],
            buckets.sizes[bucket],
            buckets.cell_offsets[bucket],
        )
        n_rows, width = buckets.row_offsets[bucket + 1] - first_row, layout.key_widths[size]
        bucket_keys = span(keys, buckets.word_offsets[bucket])
        if n_rows > 1 and width > 1:
            sort_multiword_keys(bucket_keys, n_rows, width, span(sorted_keys, 0), scratch, layout)
            bucket_keys = span(sorted_keys, 0)
        elif 1 < n_rows < _MIN_NUMPY_SORT_KEYS:
            sort_distinct(bucket_keys, n_rows, span(sorted_keys, 0), span(scratch.sort_stack, 0))
            bucket_keys = span(sorted_keys, 0)
        unpack_keys(
            bucket_keys, n_rows, size, span(codes, 0), span(result.codes, first_cell), layout
        )
        ends = span(result.offsets, first_row + 1)
        counts = span(result.counts, first_row)
        count = buckets.counts[bucket]
        for r in range(n_rows):
            ends[r], counts[r] = first_cell + (r + 1) * size, count
