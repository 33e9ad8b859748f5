"""Support counting for given itemsets, in total or per stratum of consecutive baskets."""

import threading
from functools import cached_property
from itertools import pairwise

import numpy as np

from basketry.core.argsort import find_unique_rows
from basketry.core.item_lists import ItemLists
from basketry.mining.projection import accumulate_counts
from basketry.mining.query import Database
from basketry.mining.rows import RowDatabase, build_rows
from basketry.runtime.array_types import Int32Array, Int64Array, IntArray

_rows_lock = threading.Lock()
"""Prevents several threads from building a counter's rows at once."""


class SupportCounter:
    """Counts the baskets that contain itemsets over the items `codes`.

    Stratum `i` is the baskets `stratum_bounds[i]:stratum_bounds[i + 1]`, and the strata cover all
    baskets. By default there is one. To get the baskets themselves, use `core.inverted_index`.

    Attributes:
        codes: The items, by ascending count.
        item_indices: The index in `codes` of each item code, or -1.
    """

    def __init__(
        self, data: Database, codes: Int64Array, stratum_bounds: Int64Array | None = None
    ) -> None:
        self._data = data
        self._stratum_bounds = (
            np.array([0, len(data.baskets)]) if stratum_bounds is None else stratum_bounds
        )
        self._n_strata = len(self._stratum_bounds) - 1
        self.codes = codes[np.argsort(data.item_counts[codes], kind="stable")]
        self.item_indices = np.full(len(data.item_counts), -1, np.int32)
        self.item_indices[self.codes] = np.arange(len(codes))

    def count(self, itemsets: ItemLists) -> Int32Array:
        """Return the counts of `itemsets`, with shape `(n_itemsets, n_strata)`."""
        counts = np.empty((len(itemsets), self._n_strata), np.int32)
        for rows, matrix in itemsets.group_by_size():
            if matrix.shape[1] == 0:
                counts[rows] = np.diff(self._stratum_bounds)
            elif matrix.shape[1] == 1:
                counts[rows] = self._item_counts[self.item_indices[matrix[:, 0]]]
            else:
                unique_rows, inverse_indices = find_unique_rows(
                    np.sort(self.item_indices[matrix], axis=1)
                )
                counts[rows] = np.take(self.count_sorted(unique_rows), inverse_indices, axis=0)
        return counts

    def count_totals(self, itemsets: ItemLists) -> Int64Array:
        """Return the count of each of `itemsets`, summed over the strata."""
        return np.asarray(self.count(itemsets).sum(axis=1, dtype=np.int64))

    def count_sorted(self, itemsets: IntArray) -> IntArray:
        """Return the counts of a lexicographically sorted matrix, with shape `(n_itemsets, n_strata)`.

        Each row of `itemsets` has two or more ascending indices into `codes`.
        """
        counts = np.zeros((len(itemsets), self._n_strata), np.int32)
        ranks = (len(self.codes) - 1 - itemsets).astype(np.int32, copy=False)
        with _rows_lock:
            rows = self._rows
        accumulate_counts(rows, self._data.baskets, self._stratum_bounds, ranks, counts)
        return counts

    @cached_property
    def _item_counts(self) -> Int64Array:
        """The count of each of `codes`, with shape `(len(codes), n_strata)`."""
        if self._n_strata == 1:
            return self._data.item_counts[self.codes, None]
        strata = (self._data.baskets[start:stop] for start, stop in pairwise(self._stratum_bounds))
        n_items = len(self.item_indices)
        return np.stack([stratum.count_items(n_items)[self.codes] for stratum in strata], axis=1)

    @cached_property
    def _rows(self) -> RowDatabase:
        """The baskets as rows, in which rank 0 is the most frequent item."""
        ranks = np.where(self.item_indices < 0, -1, len(self.codes) - 1 - self.item_indices)
        return build_rows(self._data.baskets, ranks, self._stratum_bounds)


def create_support_counter(
    data: Database, itemsets: ItemLists, stratum_bounds: Int64Array | None = None
) -> SupportCounter:
    """Return a counter over the items of `itemsets`, so that it can also count all their subsets."""
    return SupportCounter(
        data, np.flatnonzero(itemsets.count_items(len(data.item_counts))), stratum_bounds
    )
