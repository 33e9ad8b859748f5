"""Split itemsets into rules, moving one more item to the consequent at each level.

Moving an item to the consequent cannot raise confidence. So only confident rules are extended, and
only with items whose move gave a confident rule at the first level.

This is ap-genrules of Agrawal and Srikant, "Fast Algorithms for Mining Association Rules" (VLDB
1994).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from basketry.core.arrays import compute_offsets, concatenate_ranges
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.core.thresholds import compute_max_denominators
from basketry.rules.measures import RuleCounts
from basketry.rules.query import RuleQuery
from basketry.rules.sides import Sides
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray


class Splits(NamedTuple):
    """Candidate rules. `itemset` indexes the batch, and the other two index `Sides.table`."""

    itemset: IntArray
    antecedent: IntArray
    consequent: IntArray
    """-1 for an empty consequent."""

    def take(self, rows: IntArray) -> Splits:
        return Splits(*(np.take(column, rows) for column in self))

    def filter(self, row_mask: BoolArray) -> Splits:
        return self if row_mask.all() else self.take(np.flatnonzero(row_mask))


class ItemsetSplitter:
    """Generates the rules of one batch of itemsets, which are at the indices `rows` of `sides.table`.

    `allowed_items` is the result of `query.mask_allowed_items`.
    """

    def __init__(
        self,
        sides: Sides,
        rows: Int64Array,
        query: RuleQuery,
        allowed_items: tuple[BoolArray, BoolArray],
        n_baskets: int,
    ) -> None:
        self._sides, self._rows, self._query, self._n_baskets = sides, rows, query, n_baskets
        self._antecedent_mask, self._consequent_mask = allowed_items
        self._batch: ItemsetCounts = sides.table.take(rows)
        self._max_antecedent_counts = compute_max_denominators(
            self._batch.counts, query.min_confidence
        )

    def generate_rules(self, reserve_capacity: Callable[[int], None]) -> RuleTable:
        """Return the rules, ordered by itemset and then by consequent.

        Before each level, `reserve_capacity` gets its number of candidates, and may raise.
        """
        lists = self._batch.lists
        forced_items = lists.filter_items(~self._antecedent_mask)
        initial_splits, is_rule = self._create_initial_splits(forced_items)
        levels = [self._filter_by_lift(initial_splits.filter(is_rule))]
        max_moves = np.minimum(lists.sizes - 1, self._query.max_consequent_size)
        max_moves -= forced_items.sizes
        movable = lists.filter_items(self._antecedent_mask & self._consequent_mask)
        frontier = initial_splits.filter((max_moves > 0).take(initial_splits.itemset))
        # A split moves only items from its cursor in `movable.codes` on, so no consequent repeats.
        cursors = movable.offsets[frontier.itemset]
        while len(frontier.itemset):
            move_counts = movable.offsets[frontier.itemset + 1] - cursors
            reserve_capacity(int(move_counts.sum()))
            is_every_entry = len(levels) == 1 and len(frontier.itemset) == len(lists)
            entries = None if is_every_entry else concatenate_ranges(cursors, move_counts)
            items = movable.codes if entries is None else movable.codes.take(entries)
            frontier, confident_moves = self._move_items(frontier, move_counts, items)
            levels.append(self._filter_by_lift(frontier))
            if len(levels) > max_moves.max():
                break
            extendable = np.flatnonzero(np.take(max_moves, frontier.itemset) >= len(levels))
            if entries is None or len(levels) == 2:
                # After the first level, only the items of confident moves remain movable.
                sizes = np.bincount(frontier.itemset, minlength=len(lists))
                movable = ItemLists(compute_offsets(sizes), items[confident_moves])
                cursors = extendable + 1
            else:
                cursors = entries[confident_moves[extendable]] + 1
            frontier = frontier.take(extendable)
        return self._build_table(levels)

    def _create_initial_splits(self, forced_items: ItemLists) -> tuple[Splits, BoolArray]:
        """Split off each itemset's `forced_items`, which are not allowed in the antecedent.

        Returns the splits that can lead to a rule, and a mask of those that already are one.
        """
        lists, batch_size = self._batch.lists, len(self._rows)
        splits = Splits(np.arange(batch_size), self._rows.copy(), np.full(batch_size, -1))
        if not len(forced_items.codes):
            return splits, np.zeros(batch_size, np.bool_)
        is_viable = forced_items.sum_by_item(~self._consequent_mask) == 0
        is_viable &= forced_items.sizes < lists.sizes
        is_viable &= forced_items.sizes <= self._query.max_consequent_size
        rule_rows = np.flatnonzero(is_viable & (forced_items.sizes > 0))
        antecedents = lists.filter_items(self._antecedent_mask)
        splits.antecedent[rule_rows] = self._sides.find(antecedents.take(rule_rows))
        splits.consequent[rule_rows] = self._sides.find(forced_items.take(rule_rows))
        is_viable &= self._is_confident(splits.itemset, splits.antecedent)
        return splits.filter(is_viable), forced_items.sizes[is_viable] > 0

    def _move_items(
        self, splits: Splits, move_counts: Int64Array, items: IntArray
    ) -> tuple[Splits, Int64Array]:
        """Extend split `i` by moving each of its `move_counts[i]` consecutive `items` to the consequent.

        Returns the new splits that are confident, and the indices of their items in `items`.
        """
        itemsets = np.repeat(splits.itemset, move_counts)
        antecedents = self._sides.remove_items(splits.antecedent, items, move_counts)
        confident_moves = np.flatnonzero(self._is_confident(itemsets, antecedents))
        items = np.take(items, confident_moves)
        if splits.consequent.max() < 0:
            consequents = self._sides.find_singletons(items)
        else:
            consequents = np.repeat(splits.consequent, move_counts)[confident_moves]
            is_empty = consequents < 0
            consequents[~is_empty] = self._sides.add_items(consequents[~is_empty], items[~is_empty])
            consequents[is_empty] = self._sides.find_singletons(items[is_empty])
        new_splits = Splits(
            np.take(itemsets, confident_moves), np.take(antecedents, confident_moves), consequents
        )
        return new_splits, confident_moves

    def _is_confident(self, itemsets: IntArray, antecedents: IntArray) -> BoolArray:
        antecedent_counts = self._sides.table.counts.take(antecedents)
        return np.asarray(antecedent_counts <= self._max_antecedent_counts.take(itemsets))

    def _filter_by_lift(self, splits: Splits) -> Splits:
        if not self._query.min_lift:
            return splits
        side_counts = self._sides.table.counts
        counts = RuleCounts(
            self._batch.counts[splits.itemset],
            side_counts[splits.antecedent],
            side_counts[splits.consequent],
            self._n_baskets,
        )
        return splits.filter(self._query.has_lift(counts))

    def _build_table(self, levels: list[Splits]) -> RuleTable:
        """Merge the splits of all `levels` into one table, ordered by itemset."""
        levels = [splits for splits in levels if len(splits.itemset)] or levels[:1]
        splits = levels[0]
        if len(levels) > 1:
            splits = Splits(*map(np.concatenate, zip(*levels, strict=True)))
            splits = splits.take(np.argsort(splits.itemset, kind="stable"))
        return RuleTable(
            self._sides.table,
            splits.antecedent.astype(np.int32, copy=False),
            splits.consequent.astype(np.int32, copy=False),
            np.take(self._batch.counts, splits.itemset),
            self._n_baskets,
        )
