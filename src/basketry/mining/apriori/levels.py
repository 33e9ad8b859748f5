"""Apriori's main loop: generate, prune and count the candidates of each level."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from basketry.core.arrays import compute_offsets, split_by_weight
from basketry.core.item_lists import ItemLists
from basketry.mining.apriori.candidates import (
    NOT_PRUNED,
    FrequentLevel,
    generate_extensions,
    generate_joins,
    prune_candidates,
)
from basketry.mining.counting import SupportCounter
from basketry.mining.pairs import iter_frequent_pairs
from basketry.mining.query import CandidateMethod, Database
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray

LARGE_LEVEL_ITEMSETS, LARGE_LEVEL_CANDIDATES = 500_000, 20_000_000
"""A level that exceeds either number triggers `on_large_level`."""
_CHUNK_CELLS = 1 << 19


class CandidateBatch(NamedTuple):
    """Candidates of one size, C_k, with the outcome of each."""

    items: IntArray
    """Shape `(n_candidates, k)`."""
    infrequent_subsets: IntArray
    """A column of `items` whose removal leaves an infrequent subset, or `NOT_PRUNED`."""
    counts: Int64Array
    """0 for a pruned candidate."""


class _FrequentBatch(NamedTuple):
    """Frequent itemsets of the next level, each given by its subset indices in the current level."""

    subsets: Int32Array
    counts: Int64Array


class LevelGenerator:
    """Generates the levels L_1, L_2, ... Their items are indices into the attribute `codes`.

    Args:
        codes: The items to mine, all frequent. They are reordered by ascending count, which keeps
            the joins small.
        method: How candidates are generated.
        prunes_perfect_extensions: Whether an item that is in every basket of an itemset is omitted
            from further joins, as in Borgelt, "Frequent Item Set Mining" (2012).
        trace: If given, every candidate is appended to it, and `codes` keeps its order.
        on_large_level: Called, possibly several times, before or while a large level is built.
    """

    def __init__(
        self,
        data: Database,
        codes: Int64Array,
        min_count: int,
        method: CandidateMethod,
        *,
        prunes_perfect_extensions: bool = False,
        trace: list[CandidateBatch] | None = None,
        on_large_level: Callable[[], None] = lambda: None,
    ) -> None:
        self._data, self._min_count, self._method = data, min_count, method
        self._counter = SupportCounter(data, codes)
        self.codes = self._counter.codes if trace is None else codes
        self._prunes_perfect_extensions = prunes_perfect_extensions
        self._trace, self._on_large_level = trace, on_large_level

    def iter_levels(self) -> Iterator[FrequentLevel]:
        """Yield the levels lazily, up to and including the first empty one."""
        level = self._build_first_level()
        yield level
        summaries: list[str] = []
        while len(level):
            summaries.append(f"L{level.size} {len(level):,}")
            stage = f"Apriori level {level.size + 1} (kept: {', '.join(summaries[-4:])})"
            if level.size == 1 and self._trace is None:
                batches = self._find_frequent_pairs(stage)
            else:
                batches = self._find_frequent_candidates(level, stage)
            level = self._build_next_level(level, *map(np.concatenate, zip(*batches, strict=True)))
            yield level

    def _build_first_level(self) -> FrequentLevel:
        """Return L_1. Its previous level has one itemset, the empty set."""
        items = np.arange(len(self.codes), dtype=np.int32)[:, None]
        no_extensions = ItemLists.from_matrix(np.empty((1, 0), np.int32))
        return FrequentLevel(
            items, self._data.item_counts[self.codes], np.zeros_like(items), no_extensions
        )

    def _build_next_level(
        self, level: FrequentLevel, subsets: Int32Array, counts: Int64Array
    ) -> FrequentLevel:
        """Return the level after `level`, given the `subsets` and `counts` of its frequent itemsets.

        Under perfect extension pruning, an itemset with its parent's count is stored as an extension
        of that parent instead. An itemset also inherits the perfect extensions of its prefix.
        """
        is_perfect = (counts == level.counts[subsets[:, -1]]) & self._prunes_perfect_extensions
        partners, parents = subsets[is_perfect, -2:].T
        n_extensions = np.bincount(parents, minlength=len(level))
        extensions = ItemLists.from_sizes(n_extensions, level.trie.last_items[partners])
        if len(level.parent_extensions.codes):
            extensions = extensions.merge_rows(level.parent_extensions.take(level.subsets[:, -1]))
        subsets = subsets.compress(~is_perfect, axis=0)
        return FrequentLevel(level.join_itemsets(subsets), counts[~is_perfect], subsets, extensions)

    def _find_frequent_pairs(self, stage: str) -> list[_FrequentBatch]:
        """Find L_2 directly. Both methods would generate all pairs, including those that never occur."""
        baskets = self._data.baskets.recode(self._counter.item_indices)
        batches, n_pairs = [], 0
        for pairs in iter_frequent_pairs(baskets, len(self.codes), self._min_count):
            progress.report_progress(stage, pairs.first_items.max(initial=0) / len(self.codes))
            subsets = np.stack([pairs.second_items, pairs.first_items], axis=1, dtype=np.int32)
            batches.append(_FrequentBatch(subsets, pairs.counts))
            n_pairs += len(subsets)
            if n_pairs > LARGE_LEVEL_ITEMSETS:
                self._on_large_level()
        return batches or [_FrequentBatch(np.empty((0, 2), np.int32), np.empty(0, np.int64))]

    def _find_frequent_candidates(self, level: FrequentLevel, stage: str) -> list[_FrequentBatch]:
        """Generate and count the candidates that extend `level`, and return the frequent ones."""
        is_join, n_siblings = self._method == "join", level.count_later_siblings()
        fan_out = n_siblings if is_join else len(self.codes) - 1 - level.items[:, -1]
        candidate_offsets = compute_offsets(fan_out)
        n_candidates = candidate_offsets[-1]
        if len(level) > LARGE_LEVEL_ITEMSETS or n_candidates > LARGE_LEVEL_CANDIDATES:
            self._on_large_level()

        def process_chunk(chunk: slice) -> _FrequentBatch:
            progress.report_progress(stage, candidate_offsets[chunk.start] / max(n_candidates, 1))
            subsets, infrequent_subsets = prune_candidates(level, chunk, n_siblings[chunk])
            parents = np.arange(chunk.start, chunk.stop)
            if is_join:
                counts = self._count_candidates(level.join_itemsets(subsets))
                if self._trace is not None:
                    candidates = generate_joins(level, parents, n_siblings[chunk])
                    self._append_trace(candidates, infrequent_subsets, counts)
            else:
                counts = self._count_extensions(level, parents, fan_out[chunk], subsets)
            frequent = np.flatnonzero(counts >= self._min_count)
            return _FrequentBatch(np.take(subsets, frequent, axis=0), counts[frequent])

        chunk_size = parallel.choose_chunk_size(n_candidates, _CHUNK_CELLS // level.size)
        chunks = split_by_weight(candidate_offsets, chunk_size) or [slice(0, 0)]
        with parallel.limit_threads(None if self._trace is None else 1):  # keeps the trace in order
            return parallel.map_tasks(process_chunk, chunks)

    def _count_extensions(
        self,
        level: FrequentLevel,
        parents: Int64Array,
        n_later_items: IntArray,
        subsets: Int32Array,
    ) -> Int64Array:
        """Count every extension of `parents`, and return the count for each row of `subsets`."""
        candidates = generate_extensions(level, parents, n_later_items)
        counts = self._count_candidates(candidates)
        if self._trace is not None:
            self._append_trace(candidates, np.full(len(candidates), NOT_PRUNED), counts)
        last_items = level.trie.last_items
        partner, parent = subsets[:, -2:].T
        starts = compute_offsets(n_later_items)[parent - parents[:1]]
        return np.asarray(counts[starts + last_items[partner] - last_items[parent] - 1])

    def _append_trace(
        self, candidates: Int32Array, infrequent_subsets: IntArray, unpruned_counts: Int64Array
    ) -> None:
        """Record `candidates` in the trace. `unpruned_counts` has a count for each `NOT_PRUNED` one."""
        assert self._trace is not None
        counts = np.zeros(len(candidates), np.int64)
        counts[infrequent_subsets == NOT_PRUNED] = unpruned_counts
        self._trace.append(CandidateBatch(candidates, infrequent_subsets, counts))

    def _count_candidates(self, candidates: Int32Array) -> Int64Array:
        """Return the number of baskets that contain each row of `candidates`."""
        if self._trace is not None:  # `self.codes` is then not in the counter's order
            return self._counter.count_totals(ItemLists.from_matrix(self.codes[candidates]))
        return self._counter.count_sorted(candidates)[:, 0].astype(np.int64)
