"""Apriori's candidate generation: itemsets of size k + 1 from the frequent itemsets of size k.

The join and prune steps are apriori-gen of Agrawal and Srikant, "Fast Algorithms for Mining
Association Rules" (VLDB 1994).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basketry.core.arrays import compute_offsets, concatenate_ranges
from basketry.core.item_lists import ItemLists
from basketry.runtime import policy
from basketry.runtime.array_types import BoolArray, Int32Array, Int64Array, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import span

NOT_PRUNED = -1
UNKNOWN = -1
"""The index of a subset that is in no level."""


class LevelTrie(NamedTuple):
    """The itemsets of a level, grouped by their prefix in the previous level."""

    starts: Int64Array
    """The children of prefix `p` are the itemsets `starts[p]:starts[p + 1]`."""
    last_items: Int32Array
    is_complete: BoolArray
    """Whether a prefix's children are all its frequent extensions, so that none is perfect."""


@dataclass(frozen=True, eq=False)
class FrequentLevel:
    """The frequent itemsets of one size, L_k, in lexicographic order."""

    items: Int32Array
    """Shape `(n_itemsets, k)`."""
    counts: Int64Array
    subsets: Int32Array
    """`subsets[i, j]` is the index in the previous level of itemset `i` without its item `j`.
    It may be `UNKNOWN` only under perfect extension pruning."""
    parent_extensions: ItemLists
    """The perfect extensions of each itemset of the previous level, which this level omits."""

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def size(self) -> int:
        """The number of items in each itemset, k."""
        return int(self.items.shape[1])

    @cached_property
    def trie(self) -> LevelTrie:
        n_children = np.bincount(self.subsets[:, -1], minlength=len(self.parent_extensions))
        return LevelTrie(
            compute_offsets(n_children), self.items[:, -1].copy(), self.parent_extensions.sizes == 0
        )

    def count_later_siblings(self) -> Int64Array:
        """Return, for each itemset, the number of later itemsets that differ only in the last item."""
        return np.asarray(self.trie.starts[1:][self.subsets[:, -1]] - np.arange(len(self)) - 1)

    def join_itemsets(self, subsets: Int32Array) -> Int32Array:
        """Return the itemsets of size k + 1 whose last two `subsets` are siblings in this level."""
        return self.extend_itemsets(subsets[:, -1], self.trie.last_items[subsets[:, -2]])

    def extend_itemsets(self, parents: IntArray, new_items: IntArray) -> Int32Array:
        """Return a matrix whose row `i` is itemset `parents[i]` followed by `new_items[i]`."""
        items = np.empty((len(parents), self.size + 1), np.int32)
        items[:, :-1], items[:, -1] = np.take(self.items, parents, axis=0), new_items
        return items


def generate_joins(level: FrequentLevel, parents: IntArray, n_partners: IntArray) -> Int32Array:
    """F(k-1) x F(k-1): join itemset `parents[i]` with each of its `n_partners[i]` later siblings."""
    new_items = level.items[concatenate_ranges(parents + 1, n_partners), -1]
    return level.extend_itemsets(np.repeat(parents, n_partners), new_items)


def generate_extensions(
    level: FrequentLevel, parents: IntArray, n_later_items: IntArray
) -> Int32Array:
    """F(k-1) x F1: extend itemset `parents[i]` by each of the `n_later_items[i]` later frequent items."""
    new_items = concatenate_ranges(level.items[parents, -1] + 1, n_later_items)
    return level.extend_itemsets(np.repeat(parents, n_later_items), new_items)


class PruneResult(NamedTuple):
    """The outcome of the prune step for a batch of candidates."""

    subsets: Int32Array
    """The subset indices of each surviving candidate. The last two are the joined siblings."""
    infrequent_subsets: Int32Array
    """For every candidate, a column whose removal leaves an infrequent subset, or `NOT_PRUNED`."""


class _PruneScratch(NamedTuple):
    child_indices: Int32Array
    """For each item, the index of the most recently visited child that ends in it."""
    survivors: Int32Array
    """The partners of the current parent that have not been pruned."""
    subset_indices: Int32Array
    """`subset_indices[column, partner]` is the index of that join without its item `column`."""


def prune_candidates(level: FrequentLevel, parents: slice, n_partners: Int64Array) -> PruneResult:
    """Apply the Apriori property to the joins of `parents`: keep those with no infrequent subset.

    The candidates are those of `generate_joins`, in the same order, but are never materialized.
    """
    n_candidates, max_partners = int(n_partners.sum()), int(n_partners.max(initial=0))
    subsets = np.empty((n_candidates, level.size + 1), np.int32)
    result = PruneResult(subsets, np.empty(n_candidates, np.int32))
    scratch = _PruneScratch(
        np.full(level.trie.last_items.max() + 1, UNKNOWN, np.int32),
        np.empty(max_partners, np.int32),
        np.empty((level.size, max_partners), np.int32),
    )
    prune = policy.select_implementation(prune_joins, 2 * n_candidates * level.size)
    n_kept = prune(level.trie, level.subsets, parents.start, n_partners, scratch, result)
    return PruneResult(subsets[:n_kept], result.infrequent_subsets)


@kernel
def prune_joins(
    trie: LevelTrie,
    subsets: Int32Array,
    first_parent: int,
    n_partners: Int64Array,
    scratch: _PruneScratch,
    result: PruneResult,
) -> int:
    """Prune the joins of the itemsets from `first_parent` onward, and return the number kept.

    Invariant: after each column, `survivors[:n_survivors]` are the parent's partners for which no
    subset tested so far is infrequent.
    """
    n_columns, survivors = subsets.shape[1] - 1, span(scratch.survivors, 0)
    n_seen = n_kept = 0
    for parent in range(first_parent, first_parent + len(n_partners)):
        n_survivors = n_partners[parent - first_parent]
        for partner in range(n_survivors):
            survivors[partner] = partner
        for column in range(n_columns if n_survivors else 0):
            prefix, infrequent_subsets = (
                subsets[parent, column],
                span(result.infrequent_subsets, n_seen),
            )
            n_survivors = _prune_partners(
                trie, prefix, parent, column, n_survivors, scratch, infrequent_subsets
            )
        for i in range(n_survivors):
            for column in range(n_columns):
                result.subsets[n_kept, column] = scratch.subset_indices[column, survivors[i]]
            result.subsets[n_kept, n_columns] = parent + 1 + survivors[i]
            result.subsets[n_kept, n_columns + 1] = parent
            result.infrequent_subsets[n_seen + survivors[i]] = NOT_PRUNED
            n_kept += 1
        n_seen += n_partners[parent - first_parent]
    return n_kept


@inline_kernel
def _prune_partners(
    trie: LevelTrie,
    prefix: int,
    parent: int,
    column: int,
    n_survivors: int,
    scratch: _PruneScratch,
    infrequent_subsets: Int32Array,
) -> int:
    """Keep the survivors whose last item may be a frequent extension of `prefix`; return their number.

    `prefix` is the index of `parent` without its item `column`, in the previous level. A missing
    child proves that a subset is infrequent only if `trie.is_complete[prefix]`.
    """
    child_indices, survivors, subset_indices = (
        span(scratch.child_indices, 0),
        span(scratch.survivors, 0),
        scratch.subset_indices[column],
    )
    last_items, start, stop, is_complete = span(trie.last_items, 0), 0, 0, False
    if prefix != UNKNOWN and n_survivors:
        start, stop, is_complete = (
            trie.starts[prefix],
            trie.starts[prefix + 1],
            trie.is_complete[prefix],
        )
    for child in range(start, stop):
        child_indices[last_items[child]] = child
    n_kept = 0
    for i in range(n_survivors):
        partner = survivors[n_kept] = survivors[i]
        child = child_indices[last_items[parent + 1 + partner]]
        is_present = (start <= child) & (child < stop)
        span(subset_indices, 0)[partner], infrequent_subsets[partner] = (
            child if is_present else UNKNOWN,
            column,
        )
        n_kept += is_present | (not is_complete)
    return n_kept
