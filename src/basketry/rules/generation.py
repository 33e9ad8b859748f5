"""Generate rules from mined itemsets in parallel batches, with limits on their number and memory."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import compute_offsets, split_by_weight, split_into_slices
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.query import UNLIMITED, ResultLimitExceeded, compute_max_items
from basketry.mining.subsets import SubsetCounter
from basketry.rules.query import RuleQuery
from basketry.rules.sides import CountedSides, MinedSides, Sides
from basketry.rules.splitting import ItemsetSplitter
from basketry.rules.table import RuleTable
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array

BATCH_RULES = 1 << 17
"""The maximum estimated number of rules per batch."""
_BATCHES_PER_THREAD = 8
"""Each thread generates this many batches between checks of `max_rules`."""
_BATCH_CAPACITY = 1 << 23
"""The memory budget of one batch, in the unit of `RuleGenerator._generate_batch`."""
_MAX_ESTIMATED_SIZE = 200
"""Estimates cap the size of an itemset at this, so that its number of splits fits in a float."""


class RuleLimitExceeded(ResultLimitExceeded):
    """There are too many rules, or with `is_item_limit` too many items in them, below `min_count`."""

    def __init__(self, min_count: int, *, is_item_limit: bool = False) -> None:
        self.min_count, self.is_item_limit = min_count, is_item_limit


class _CapacityExceeded(Exception):
    """The candidate splits of a batch exceed its memory budget."""


class RuleGenerator:
    """Generates the rules of `itemsets` that satisfy `query`.

    `itemsets` must be sorted by descending count, and only those in `itemset_mask` are split into
    rules. `shape` is (n_baskets, n_items). `subset_counter` counts the sides of the rules. Without
    it, `itemsets` must contain every subset of those in `itemset_mask`.
    """

    def __init__(
        self,
        itemsets: ItemsetCounts,
        itemset_mask: BoolArray,
        query: RuleQuery,
        shape: tuple[int, int],
        subset_counter: SubsetCounter | None = None,
    ) -> None:
        self._itemsets, self._query, self._subset_counter = itemsets, query, subset_counter
        self._n_baskets, self._n_items = shape
        self._rows = np.flatnonzero(itemset_mask & (itemsets.lists.sizes > 1))
        self._allowed_items = query.mask_allowed_items(self._n_items)

    def generate_batches(
        self, max_rules: float = np.inf, capacity: float = np.inf
    ) -> Iterator[RuleTable]:
        """Yield at least one batch of rules, ordered by itemset and then by consequent.

        Raises `RuleLimitExceeded` if there are more than `max_rules` in total, or if the splits of
        one itemset exceed `capacity`. That bounds the memory of a caller that keeps only some rules.
        """
        movable_counts, max_splits = self._count_possible_splits()
        upper_bound = np.bincount(movable_counts, minlength=1) @ max_splits
        if upper_bound > max_rules and self._is_lower_bound_above(max_rules):
            cumulative_bounds = max_splits[movable_counts].cumsum()
            raise self._build_limit_error(
                int(cumulative_bounds.searchsorted(max_rules, side="right"))
            )
        # Confidence prunes most splits of a large itemset, so its worst case must not size batches.
        estimates = np.minimum(max_splits, 16 * np.arange(len(max_splits)) ** 2).astype(np.int64)
        cumulative_estimates = compute_offsets(estimates.take(movable_counts))
        batch_size = parallel.choose_chunk_size(cumulative_estimates[-1], BATCH_RULES)
        chunks = split_by_weight(cumulative_estimates, batch_size) or [slice(0, 0)]
        mined_sides = None if self._subset_counter else MinedSides(self._itemsets, self._n_items)
        rule_count = entry_count = 0
        for rules in self._iterate_batches(chunks, mined_sides, capacity):
            if rule_count + len(rules) > max_rules:
                raise RuleLimitExceeded(int(rules.counts[int(max_rules) - rule_count]) + 1)
            rule_count += len(rules)
            entry_count += 0 if mined_sides else len(rules.sides.lists.codes)
            if entry_count > compute_max_items(max_rules):
                raise RuleLimitExceeded(int(rules.counts[0]) + 1, is_item_limit=True)
            yield rules

    def _iterate_batches(
        self, chunks: list[slice], mined_sides: MinedSides | None, capacity: float
    ) -> Iterator[RuleTable]:
        """Yield the rules of each of `chunks` in order, generating them on all threads.

        A chunk that exceeds `_BATCH_CAPACITY` is bisected. A single itemset may use `capacity`.
        """
        generate = partial(self._generate_batch, mined_sides)
        group_size = _BATCHES_PER_THREAD * parallel.get_thread_count()
        for group in split_into_slices(len(chunks), group_size):
            batches = parallel.map_tasks(partial(generate, capacity=_BATCH_CAPACITY), chunks[group])
            for chunk, rules in zip(chunks[group], batches, strict=True):
                if rules is not None:
                    yield rules
                elif (middle := (chunk.start + chunk.stop) // 2) > chunk.start:
                    halves = [slice(chunk.start, middle), slice(middle, chunk.stop)]
                    yield from self._iterate_batches(halves, mined_sides, capacity)
                elif (itemset_rules := generate(chunk, capacity)) is not None:
                    yield itemset_rules
                else:
                    raise self._build_limit_error(chunk.start, is_item_limit=True)

    def _generate_batch(
        self, mined_sides: MinedSides | None, chunk: slice, capacity: float
    ) -> RuleTable | None:
        """Return the rules of the itemsets `_rows[chunk]`, or None if they cost more than `capacity`.

        A candidate split costs 1 with `mined_sides`, where it is only an index. Otherwise its items
        are stored, and it costs the size of the largest itemset.
        """
        progress.report_progress("Generating rules", chunk.start / max(len(self._rows), 1))
        rows = self._rows[chunk]
        sides: Sides
        if mined_sides:
            sides, split_cost = mined_sides, 1
        else:
            assert self._subset_counter
            sides = CountedSides(self._itemsets.take(rows), self._subset_counter)
            rows, split_cost = np.arange(len(rows)), int(sides.table.lists.sizes.max(initial=1))

        def reserve_capacity(split_count: int) -> None:
            nonlocal capacity
            capacity -= split_count * split_cost
            if capacity < 0:
                raise _CapacityExceeded

        splitter = ItemsetSplitter(sides, rows, self._query, self._allowed_items, self._n_baskets)
        try:
            rules = splitter.generate_rules(reserve_capacity)
        except _CapacityExceeded:
            return None
        if self._query.max_antecedent_size < UNLIMITED:
            antecedent_sizes = rules.sides.lists.sizes[rules.antecedents]
            rules = rules.take(np.flatnonzero(antecedent_sizes <= self._query.max_antecedent_size))
        return rules if mined_sides else rules.compact()

    def _build_limit_error(self, index: int, *, is_item_limit: bool = False) -> RuleLimitExceeded:
        """Return an error whose `min_count` is the lowest that excludes the itemset `_rows[index]`."""
        count = int(self._itemsets.counts[self._rows[index]])
        return RuleLimitExceeded(count + 1, is_item_limit=is_item_limit)

    def _count_possible_splits(self) -> tuple[Int64Array, FloatArray]:
        """Return `(movable_counts, max_splits)`, which bound the number of rules of each itemset.

        The itemset `_rows[i]` has `movable_counts[i]` items that may be in the consequent, and so
        at most `max_splits[movable_counts[i]]` rules.
        """
        lists, (_, consequent_mask) = self._itemsets.lists, self._allowed_items
        all_counts = lists.sizes if consequent_mask.all() else lists.sum_by_item(consequent_mask)
        movable_counts: Int64Array = all_counts.take(self._rows)
        np.minimum(movable_counts, _MAX_ESTIMATED_SIZE, out=movable_counts)
        max_size = self._query.max_consequent_size
        max_splits = [
            sum(math.comb(n, k) for k in range(1, min(n, max_size) + 1))
            for n in range(movable_counts.max(initial=0) + 1)
        ]
        return movable_counts, np.array(max_splits, np.float64)

    def _is_lower_bound_above(self, max_rules: float) -> bool:
        """Return whether a lower bound on the number of rules exceeds `max_rules`.

        If a single item is a confident antecedent, so is every antecedent that contains it. The
        bound applies only if `min_confidence` is the query's sole constraint.
        """
        query = self._query
        if query != RuleQuery(query.min_confidence):
            return False
        item_counts = self._count_single_items()
        largest_first = self._rows[argsort_descending(self._itemsets.lists.sizes[self._rows])]
        lower_bound = 0.0
        for chunk in split_into_slices(len(largest_first), 1 << 14):
            batch = self._itemsets.take(largest_first[chunk])
            rows = batch.lists.get_row_indices()
            is_confident = query.is_confident(batch.counts[rows], item_counts[batch.lists.codes])
            confident_counts = np.bincount(rows[is_confident], minlength=len(batch))
            sizes = np.minimum(batch.lists.sizes, _MAX_ESTIMATED_SIZE)
            subsets_with_confident_item = 2.0**sizes - 2.0 ** (sizes - confident_counts).clip(0)
            # The whole itemset is one of those subsets, but is no antecedent.
            lower_bound += (subsets_with_confident_item - (confident_counts > 0)).sum()
            if lower_bound > max_rules:
                return True
        return False

    def _count_single_items(self) -> Int64Array:
        """Return the basket count of each item that occurs in the itemsets, and 0 for the others."""
        lists, item_counts = self._itemsets.lists, np.zeros(self._n_items, np.int64)
        if self._subset_counter:
            items = np.flatnonzero(lists.count_items(self._n_items)).astype(np.int32)
            item_counts[items] = self._subset_counter.count(ItemLists.from_matrix(items[:, None]))
        else:
            is_singleton = lists.sizes == 1
            items = lists.codes[lists.offsets[:-1][is_singleton]]
            item_counts[items] = self._itemsets.counts[is_singleton]
        return item_counts


def collect_rules(batches: Iterator[RuleTable], sort_by: str, top: int | None) -> RuleTable:
    """Concatenate `batches` and sort them by the column `sort_by`, best first.

    With `top`, keep only that many rules, discarding the others as the batches arrive.
    """
    if top is None:
        return RuleTable.concatenate(list(batches)).sort_by(sort_by)
    buffer: list[RuleTable] = []
    for batch in batches:
        buffer.append(batch)
        if sum(map(len, buffer)) > 2 * top:
            buffer = [RuleTable.concatenate(buffer).sort_by(sort_by).take(slice(top))]
    return RuleTable.concatenate(buffer).sort_by(sort_by).take(slice(top)).compact()
