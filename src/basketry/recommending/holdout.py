"""Holdout sets: carts with hidden items, and the ranks that a ranker gives those items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from basketry.core.arrays import split_into_slices
from basketry.core.item_lists import ItemLists
from basketry.recommending.history import CustomerBaskets, History
from basketry.recommending.ranker import Ranker
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray

_CARTS_PER_BATCH = 1 << 10


@dataclass(frozen=True)
class Holdout:
    """Baskets, each split into a visible cart and the hidden items that a ranker should predict."""

    carts: CustomerBaskets
    hidden_items: ItemLists
    hidden_counts: Int64Array
    """Per cart. Unlike `hidden_items`, it includes items unknown to the model, which are misses."""

    @classmethod
    def from_random_items(
        cls, baskets: CustomerBaskets, basket_sizes: Int64Array, seed: int
    ) -> Holdout:
        """Hide one random item of each basket of two or more items (leave-one-out).

        `basket_sizes` also counts the items that are unknown to the model, and absent from `baskets`.
        """
        rows = np.flatnonzero(basket_sizes > 1)
        baskets = baskets.take(rows)
        lists, positions = baskets.lists, np.random.default_rng(seed).integers(basket_sizes[rows])
        is_hidden = np.zeros(len(lists.codes), np.bool_)
        is_hidden[(lists.offsets[:-1] + positions)[positions < lists.sizes]] = True
        carts = baskets._replace(lists=lists.filter_entries(~is_hidden))
        return cls(carts, lists.filter_entries(is_hidden), np.ones_like(positions))

    @classmethod
    def from_next_baskets(
        cls, baskets: CustomerBaskets, basket_sizes: Int64Array, history: History
    ) -> Holdout:
        """Hide every item of each next basket, which leaves its cart empty.

        Of the baskets with the same non-empty range of `history` before them, the earliest is used.
        """
        ranges = history.find_earlier_baskets(baskets)
        time_order = np.argsort(baskets.days, kind="stable")
        eligible_rows = time_order[(ranges.has_history & (basket_sizes > 0))[time_order]]
        _, first_indices = np.unique(ranges.ends[eligible_rows], return_index=True)
        rows = eligible_rows[first_indices]
        baskets = baskets.take(rows)
        empty_carts = baskets._replace(lists=baskets.lists.truncate_rows(0))
        return cls(empty_carts, baskets.lists, basket_sizes[rows])

    def __len__(self) -> int:
        return len(self.hidden_counts)

    def find_hidden_indices(self, cart_indices: Int64Array, items: IntArray) -> Int64Array:
        """Return the index in `hidden_items.codes` of each (cart, item) pair, or -1 if not hidden."""
        query_keys = cart_indices << 32 | items
        indices = np.searchsorted(self._hidden_keys[:-1], query_keys)
        return np.where(self._hidden_keys[indices] == query_keys, indices, -1)

    def sum_by_cart(self, values: BoolArray | FloatArray) -> FloatArray:
        """Sum `values`, which has one element per hidden item, within each cart."""
        return np.bincount(self._hidden_keys[:-1] >> 32, values, len(self)).astype(np.float64)

    def rank_hidden_items(self, ranker: Ranker, n_runs: int = 1) -> tuple[Int64Array, int]:
        """Return each hidden item's rank (0 for a miss), and the number of distinct items suggested.

        `n_runs` is the number of such calls in the job, whose total cost decides whether to compile.
        """
        job_cost = n_runs * ranker.estimate_cost(self.carts)
        ranks = np.zeros(len(self.hidden_items.codes), np.int64)

        def rank_batch(rows: slice) -> Int64Array:
            """Fill `ranks` for the carts in `rows`, and return the distinct items suggested."""
            progress.report_progress("Scoring carts", rows.start / max(len(self), 1))
            suggestions = ranker.rank_items(self.carts.take(rows), job_cost)
            indices = self.find_hidden_indices(
                suggestions.cart_indices + rows.start, suggestions.items
            )
            ranks[indices[indices >= 0]] = suggestions.ranks[indices >= 0]
            return np.flatnonzero(np.bincount(suggestions.items))

        suggested = parallel.map_tasks(rank_batch, split_into_slices(len(self), _CARTS_PER_BATCH))
        return ranks, len(np.unique(np.concatenate(suggested)))

    @cached_property
    def _hidden_keys(self) -> Int64Array:
        """The sorted keys `cart << 32 | item` of the hidden items, followed by a sentinel."""
        keys = self.hidden_items.get_row_indices() << 32 | self.hidden_items.codes
        return np.append(keys, np.iinfo(np.int64).max)
