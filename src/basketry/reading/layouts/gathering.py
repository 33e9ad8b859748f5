"""Group batches of order lines by basket, in parallel and with little extra memory."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import (
    compute_offsets,
    mark_run_starts,
    split_by_weight,
    split_into_slices,
)
from basketry.core.code_tables import translate_codes
from basketry.core.entry_indices import find_entry_indices
from basketry.core.item_lists import ItemLists
from basketry.reading.encoding.encoder import DictionaryEncoder, EncodedColumn
from basketry.runtime import parallel, policy
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import kernel
from basketry.runtime.memory import allocate_scratch
from basketry.runtime.primitives import ONE, span

LINES_PER_PARTITION = 1 << 16
_MAX_PARTITIONS = 1 << 12


def factorize_keys(key_columns: list[EncodedColumn]) -> tuple[list[Int32Array], Int64Array]:
    """Give each distinct combination of `key_columns` a basket index, in order of first occurrence.

    Return each line's basket index by batch, and each basket's first line over all batches.
    """
    key = key_columns[0]
    for other in key_columns[1:]:
        pairs = zip(key.to_codes(), other.to_codes(), strict=True)
        combined = [first.astype(np.int64) * len(other.values) + second for first, second in pairs]
        encoder = DictionaryEncoder("The key", normalizes_labels=False)
        key = encoder.finish([encoder.tokenize(pl.Series(batch)) for batch in combined])
    # Each lookup by key may miss the cache, so entries are translated only if several share a code.
    is_one_to_one = np.count_nonzero(key.code_table >= 0) == len(key.values)
    entries = key.entries if is_one_to_one else key.to_codes()
    basket_by_entry = np.empty(len(key.code_table), np.int32)
    is_seen = np.zeros(len(key.code_table), np.bool_)

    def find_first_occurrences(batch: IntArray) -> Int64Array:
        """Return the first line of each unseen key of `batch`.

        This runs ahead of the updates to `is_seen`, so it may include keys of earlier batches.
        """
        lines = np.flatnonzero(mark_run_starts(batch) & ~is_seen.take(batch))
        packed = batch[lines].astype(np.int64) << 32 | lines
        packed.sort()
        return np.sort(packed[mark_run_starts(packed >> 32)] & 0xFFFFFFFF)

    first_lines, batch_start, n_baskets = [], 0, 0
    candidates = parallel.stream_tasks(find_first_occurrences, entries)
    for batch, lines in zip(entries, candidates, strict=True):
        new_lines = lines[~is_seen[batch[lines]]]
        is_seen[batch[new_lines]] = True
        basket_by_entry[batch[new_lines]] = np.arange(n_baskets, n_baskets + len(new_lines))
        first_lines.append(batch_start + new_lines)
        batch_start, n_baskets = batch_start + len(batch), n_baskets + len(new_lines)
    basket_indices = parallel.map_tasks(partial(translate_codes, basket_by_entry), entries)
    return basket_indices, np.concatenate(first_lines)


class _SortKeyLayout(NamedTuple):
    """A partition has `2 ** basket_bits` consecutive baskets.

    A line's sort key is `basket_in_partition << code_bits | item_code`.
    """

    basket_bits: int
    code_bits: int


def gather_baskets(
    basket_indices: list[Int32Array],
    item_indices: list[Int32Array],
    codes: Int32Array,
    n_baskets: int,
) -> ItemLists:
    """Return the sorted, distinct item codes of each basket. A line's is `codes[item_index]`.

    Large inputs are radix-partitioned by basket first, so that each partition is sorted in the CPU
    cache. That replaces the batches of `basket_indices` and `item_indices` by empty arrays.
    """
    n_lines = sum(map(len, item_indices))
    if not (n_lines and policy.should_compile(policy.ORDER_LINES, n_lines)):
        line_codes = translate_codes(codes, np.concatenate(item_indices))
        return ItemLists.from_pairs(np.concatenate(basket_indices), line_codes, n_baskets)
    partition_size = max(n_baskets * LINES_PER_PARTITION // n_lines, n_baskets // _MAX_PARTITIONS)
    layout = _SortKeyLayout(partition_size.bit_length(), len(codes).bit_length())
    partitions = split_into_slices(n_baskets, 1 << layout.basket_bits)
    keys = allocate_scratch(n_lines, np.int32 if sum(layout) < 31 else np.int64)
    starts = _partition_lines(basket_indices, item_indices, codes, layout, len(partitions), keys)

    def sort_partition(index: int) -> Int64Array:
        """Overwrite a partition's keys with its baskets' item codes, and return the basket sizes."""
        partition_keys, baskets = keys[starts[index] : starts[index + 1]], partitions[index]
        lists = ItemLists.from_keys(partition_keys, layout.code_bits, baskets.stop - baskets.start)
        partition_keys[: len(lists.codes)] = lists.codes
        return lists.sizes

    sizes = parallel.map_tasks(sort_partition, range(len(partitions)))
    lists = ItemLists.compact_parts(keys, starts, sizes)
    return ItemLists(lists.offsets, lists.codes.astype(np.int32, copy=False))


def _partition_lines(
    basket_indices: list[Int32Array],
    item_indices: list[Int32Array],
    codes: Int32Array,
    layout: _SortKeyLayout,
    n_partitions: int,
    keys: IntArray,
) -> Int64Array:
    """Fill `keys` with the lines' sort keys grouped by partition, and return the partitions' offsets.

    Each thread takes a chunk of the batches, and writes to its own range of every partition.
    """
    count_lines = policy.get_compiled(count_partition_lines)
    scatter_keys = policy.get_compiled(scatter_sort_keys)
    batch_offsets = compute_offsets(np.array(list(map(len, basket_indices))))
    chunks = split_by_weight(batch_offsets, len(keys) // parallel.get_thread_count() + 1)

    def count_chunk(chunk: slice) -> Int64Array:
        counts = allocate_scratch(n_partitions, np.int64, 0)
        for baskets in basket_indices[chunk]:
            count_lines(baskets, layout, counts)
        return counts

    counts_by_chunk = np.array(parallel.map_tasks(count_chunk, chunks))
    starts = compute_offsets(counts_by_chunk.sum(axis=0))

    def scatter_chunk(index: int) -> None:
        cursors = allocate_scratch(n_partitions, np.int64)
        cursors[:] = starts[:-1] + counts_by_chunk[:index].sum(axis=0)
        for batch in range(chunks[index].start, chunks[index].stop):
            scatter_keys(basket_indices[batch], item_indices[batch], codes, layout, cursors, keys)
            basket_indices[batch] = item_indices[batch] = np.empty(0, np.int32)

    parallel.map_tasks(scatter_chunk, range(len(chunks)))
    return starts


def iter_entry_indices(
    lists: ItemLists,
    basket_indices: list[Int32Array],
    item_indices: list[Int32Array],
    codes: Int32Array,
) -> Iterator[Int64Array]:
    """Yield, by batch, the index in `lists.codes` of each line's item within its basket."""
    return parallel.stream_tasks(
        lambda batch: find_entry_indices(
            lists, basket_indices[batch], translate_codes(codes, item_indices[batch])
        ),
        range(len(item_indices)),
    )


@kernel
def count_partition_lines(
    basket_indices: Int32Array, layout: _SortKeyLayout, counts: Int64Array
) -> None:
    """Add the number of lines in each partition to `counts`."""
    for basket in basket_indices:
        span(counts, 0)[basket >> layout.basket_bits] += 1


@kernel
def scatter_sort_keys(
    basket_indices: Int32Array,
    item_indices: Int32Array,
    codes: Int32Array,
    layout: _SortKeyLayout,
    cursors: Int64Array,
    keys: IntArray,
) -> None:
    """Write each line's sort key to `keys[cursors[partition]]`, and advance that cursor."""
    for line in range(len(basket_indices)):
        basket, code = span(basket_indices, 0)[line], span(codes, 0)[span(item_indices, 0)[line]]
        cursor = span(cursors, basket >> layout.basket_bits)
        basket_in_partition = basket & (ONE << layout.basket_bits) - 1
        span(keys, 0)[cursor[0]] = basket_in_partition << layout.code_bits | code
        cursor[0] += 1
