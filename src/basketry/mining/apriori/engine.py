"""The entry point of Apriori: generate the levels, filter them, and list or count their itemsets."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, pairwise

import numpy as np

from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.apriori.candidates import FrequentLevel
from basketry.mining.apriori.levels import LevelGenerator
from basketry.mining.growth.engine import check_result_limit
from basketry.mining.growth.listing import MAX_LISTED_ITEMSETS, list_itemsets
from basketry.mining.growth.records import check_count_limit, encode_records, iter_size_counts
from basketry.mining.growth.state import ALL, SearchParameters
from basketry.mining.query import Database, Query, ResultLimitExceeded, compute_max_items
from basketry.runtime.array_types import BoolArray, Int32Array, Int64Array


class AprioriEngine:
    """One run of Apriori. For `kind="generators"` it finds all frequent itemsets."""

    def __init__(self, data: Database, query: Query, max_results: float) -> None:
        self._data, self._query, self._max_results = data, query, max_results
        self._parameters = SearchParameters(
            ALL,
            query.min_count,
            query.min_size,
            query.max_size,
            writes_records=True,
            is_streaming=False,
        )
        is_frequent = data.item_counts >= query.min_count
        self._is_excluded = data.mask_items(query.excluding)
        self._codes = np.flatnonzero(is_frequent & (query.needs_supersets | ~self._is_excluded))
        self._size_counts = Counter[int]()

    def count_by_size(self) -> Counter[int]:
        """Run the search, and return the number of itemsets of each size."""
        for _ in self._iter_level_records():
            pass
        return self._size_counts

    def mine_itemsets(self) -> ItemsetCounts:
        """Run the search, and return the itemsets in result order."""
        record_batches = list(chain.from_iterable(self._iter_level_records()))
        max_count, n_itemsets = (
            int(self._data.item_counts.max(initial=0)),
            self._size_counts.total(),
        )
        if n_itemsets > MAX_LISTED_ITEMSETS:
            raise MemoryError
        return list_itemsets(record_batches, self._parameters, self._codes, max_count, n_itemsets)

    def _iter_level_records(self) -> Iterator[Iterator[Int32Array]]:
        """For each level, update `_size_counts` and yield a lazy iterator of its record batches."""
        query = self._query
        generator = LevelGenerator(
            self._data,
            self._codes,
            query.min_count,
            query.candidates,
            prunes_perfect_extensions=not query.needs_supersets and query.anchors is None,
            on_large_level=cache(self._check_limit_by_growth),
        )
        code_indices = np.searchsorted(self._codes, generator.codes).astype(np.int32)
        levels = islice(generator.iter_levels(), query.max_size + query.needs_supersets)
        for level, next_level in pairwise(chain(levels, [None])):
            assert level is not None
            if not len(level) or level.size > query.max_size:
                return
            extensions = _get_perfect_extensions(level, next_level)
            keep = self._mask_matching(level, next_level, generator.codes)
            keep &= level.size + extensions.sizes >= query.min_size
            extensions = extensions.filter(keep)
            self._update_size_counts(level.size, extensions)
            yield encode_records(
                code_indices[level.items[keep]],
                level.counts[keep],
                ItemLists(extensions.offsets, code_indices[extensions.codes]),
            )

    def _mask_matching(
        self, level: FrequentLevel, next_level: FrequentLevel | None, codes: Int64Array
    ) -> BoolArray:
        """Return a mask of the itemsets of `level` that meet `kind`, `excluding` and `anchors`.

        The items of the levels are indices into `codes`.
        """
        query, keep = self._query, np.ones(len(level), np.bool_)
        if next_level is not None and query.kind == "maximal":
            keep[next_level.subsets] = False
        elif next_level is not None and query.kind == "closed":
            has_equal_count = level.counts[next_level.subsets] == next_level.counts[:, None]
            keep[next_level.subsets[has_equal_count]] = False
        if query.excluding:
            keep &= ~self._is_excluded[codes][level.items].any(axis=1)
        if query.anchors is not None:
            keep &= self._data.mask_items(query.anchors)[codes][level.items].any(axis=1)
        return keep

    def _update_size_counts(self, base_size: int, perfect_extensions: ItemLists) -> None:
        """Count the itemsets of one level's records, and raise if the totals exceed a limit."""
        parameters, size_counts = self._parameters, self._size_counts
        if self._max_results == np.inf:
            max_perfect = int(perfect_extensions.sizes.max(initial=0))
            check_count_limit(iter_size_counts(parameters, base_size, max_perfect, 1))
        for n_perfect, n_records in enumerate(np.bincount(perfect_extensions.sizes).tolist()):
            for size, n_itemsets in iter_size_counts(parameters, base_size, n_perfect, n_records):
                size_counts[size] += n_itemsets
        if size_counts.total() > self._max_results:
            raise ResultLimitExceeded
        total_items = sum(size * n_itemsets for size, n_itemsets in size_counts.items())
        if total_items > compute_max_items(self._max_results):
            raise ResultLimitExceeded(is_item_limit=True)

    def _check_limit_by_growth(self) -> None:
        """Fail early if the frequent itemsets exceed `max_results`.

        Counting them by pattern growth is much faster than building their levels.
        """
        query = self._query
        all_frequent = Query(query.min_count, max_size=query.max_size, excluding=query.excluding)
        check_result_limit(self._data, all_frequent, self._max_results)


def _get_perfect_extensions(level: FrequentLevel, next_level: FrequentLevel | None) -> ItemLists:
    """Return the perfect extensions of each itemset of `level`. The last level has none."""
    if next_level is None:
        return ItemLists.from_matrix(level.items[:, :0])
    return next_level.parent_extensions
