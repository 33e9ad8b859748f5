"""A vectorized hash index of itemsets.

An itemset's hash is the sum of its items' random keys, as in Zobrist hashing, so adding or removing
an item is one addition. The indexed itemsets are checked to have distinct hashes. A lookup of an
itemset that is known to be indexed is therefore exact, and any other is verified by comparing items.
"""

from functools import cached_property
from itertools import count

import numpy as np

from basketry.core.arrays import mark_run_starts, split_into_chunks
from basketry.core.item_lists import ItemLists
from basketry.runtime import parallel, policy
from basketry.runtime.array_types import Int32Array, Int64Array
from basketry.runtime.kernel import kernel
from basketry.runtime.memory import allocate_scratch
from basketry.runtime.primitives import prefetch, span

ABSENT, _COLLISION = -1, -2
_MAX_LEVELS = 64
_PREFETCH_DISTANCE = 12


class ItemsetIndex:
    """Maps each of a list of distinct itemsets to its index, by multi-level perfect hashing.

    When several itemsets hash to one slot, the slot is marked `_COLLISION` and they all move to the
    next level. An indexed itemset is therefore found without any comparison.

    Attributes:
        keys: The random key of each item.
        hashes: The hash of each indexed itemset.
    """

    def __init__(self, itemsets: ItemLists, n_items: int) -> None:
        self._itemsets = itemsets
        for seed in count():
            rng = np.random.default_rng(seed)
            self.keys = rng.integers(-(1 << 63), 1 << 63, n_items, np.int64)
            self.hashes = itemsets.sum_by_item(self.keys)
            if self._build_levels():
                break

    def _build_levels(self) -> bool:
        """Insert every itemset. Return False if two have equal hashes, and so collide on every level."""
        self._levels: list[Int32Array] = []
        pending, hashes = np.arange(len(self._itemsets), dtype=np.int32), self.hashes
        while len(self._levels) < _MAX_LEVELS:
            min_capacity = len(pending) * (8 if self._levels else 3) + 64
            self._levels.append(allocate_scratch(1 << min_capacity.bit_length(), np.int32))
            pending = _fill_level(self._levels[-1], pending, hashes)
            if not len(pending):
                return True
            hashes = _rotate_hashes(self.hashes.take(pending), len(self._levels))
        return False

    def find_hashes(self, hashes: Int64Array, level: int = 0) -> Int32Array:
        """Return the index of the itemset with each of `hashes`, without verification.

        The hash of an itemset that is not indexed gives either `ABSENT` or an arbitrary index.
        """
        hash_table = self._levels[level]
        indices = hash_table.take(_rotate_hashes(hashes, level) & len(hash_table) - 1)
        if len(collisions := np.flatnonzero(indices == _COLLISION)):
            indices[collisions] = self.find_hashes(hashes.take(collisions), level + 1)
        return indices

    def find(self, itemsets: ItemLists) -> Int32Array:
        """Return the index of each of `itemsets`, or `ABSENT` if it is not indexed."""
        hashes = itemsets.sum_by_item(self.keys)
        indices = self.find_hashes(hashes)
        hits = np.flatnonzero(indices != ABSENT)
        is_plausible = self.hashes[indices[hits]] == hashes[hits]
        is_plausible &= self._itemsets.sizes[indices[hits]] == itemsets.sizes[hits]
        indices[hits[~is_plausible]] = ABSENT
        queries, hits = itemsets.filter(indices != ABSENT), hits[is_plausible]
        mismatches = np.flatnonzero(self._itemsets.take(indices[hits]).codes != queries.codes)
        indices[hits[np.searchsorted(queries.offsets, mismatches, side="right") - 1]] = ABSENT
        return indices

    def find_immediate_subsets(self, rows: slice) -> Int32Array:
        """Return, for each item of the indexed itemsets `rows`, the index of its itemset without it.

        A subset that is not indexed gives `ABSENT`.
        """
        itemsets = self._itemsets[rows]
        indices = self.find_hashes(
            self.hashes[rows].repeat(itemsets.sizes) - self.keys.take(itemsets.codes)
        )
        verify = policy.select_implementation(reject_mismatches, 3 * len(self._itemsets.codes))
        verify(*self._kernel_arrays, rows.start, rows.stop, indices)
        return indices

    @cached_property
    def _kernel_arrays(self) -> tuple[Int64Array, Int32Array]:
        return self._itemsets.to_kernel_arrays()


@kernel
def reject_mismatches(
    offsets: Int64Array, codes: Int32Array, start: int, stop: int, subset_indices: Int32Array
) -> None:
    """Verify `subset_indices`, which has one entry per item of the itemsets `start:stop`.

    Set an entry to `ABSENT` unless it is the index of that itemset without that item.
    """
    starts, first_entry = span(offsets, 0), offsets[start]
    for row in range(start, stop):
        items, size = span(codes, starts[row]), starts[row + 1] - starts[row]
        for skipped in range(size):
            entry = starts[row] + skipped - first_entry
            prefetch(
                offsets,
                max(
                    subset_indices[min(entry + 2 * _PREFETCH_DISTANCE, len(subset_indices) - 1)], 0
                ),
            )
            prefetch(
                codes,
                starts[
                    max(subset_indices[min(entry + _PREFETCH_DISTANCE, len(subset_indices) - 1)], 0)
                ],
            )
            subset_bounds = span(offsets, max(subset_indices[entry], 0))
            subset_items, differs = (
                span(codes, subset_bounds[0]),
                subset_bounds[1] - subset_bounds[0] != size - 1,
            )
            for i in range(0 if differs else size - 1):
                differs |= subset_items[i] != (items[i] if i < skipped else items[i + 1])
            subset_indices[entry] = ABSENT if differs else subset_indices[entry]


def _fill_level(hash_table: Int32Array, indices: Int32Array, hashes: Int64Array) -> Int32Array:
    """Store each of `indices` in the slot of its hash, and return those that collide.

    Threads may race for a slot. The outcome does not matter, because all of its indices are returned.
    """
    chunks = split_into_chunks(len(hashes))

    def insert_chunk(chunk: slice) -> Int64Array:
        slots = hashes[chunk] & len(hash_table) - 1
        hash_table[slots] = indices[chunk]
        return slots

    def find_overwritten(chunk_index: int) -> tuple[Int32Array, Int64Array]:
        slots, chunk_indices = slots_by_chunk[chunk_index], indices[chunks[chunk_index]]
        overwritten = np.flatnonzero(hash_table.take(slots) != chunk_indices)
        return chunk_indices[overwritten], slots[overwritten]

    parallel.map_tasks(
        lambda chunk: hash_table[chunk].fill(ABSENT), split_into_chunks(len(hash_table))
    )
    slots_by_chunk = parallel.map_tasks(insert_chunk, chunks)
    results = parallel.map_tasks(find_overwritten, range(len(chunks)))
    overwritten_indices, slots = map(np.concatenate, zip(*results, strict=True))
    slots.sort()
    slots = slots[mark_run_starts(slots)]
    stored_indices = hash_table[slots]
    hash_table[slots] = _COLLISION
    return np.concatenate([overwritten_indices, stored_indices])


def _rotate_hashes(hashes: Int64Array, level: int) -> Int64Array:
    """Rotate `hashes` right by an amount that depends on `level`, so each level uses different bits."""
    rotation = 23 * level % 64
    if rotation == 0:
        return hashes
    low_mask = (1 << 64 - rotation) - 1  # clears the sign bits of the arithmetic shift
    return (hashes >> rotation & low_mask) | hashes << 64 - rotation
