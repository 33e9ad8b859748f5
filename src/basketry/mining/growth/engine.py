"""The entry point of pattern growth: rank the items, run the search, and list or count its itemsets."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from basketry.core.item_lists import ItemsetCounts
from basketry.mining.growth import state
from basketry.mining.growth.listing import MAX_LISTED_ITEMSETS, list_itemsets
from basketry.mining.growth.scheduler import SearchScheduler
from basketry.mining.growth.worker import SearchWorker
from basketry.mining.query import Database, ExactRuleLimitExceeded, Query
from basketry.mining.rows import build_rows
from basketry.runtime.array_types import Int64Array

_KINDS = {
    "all": state.ALL,
    "generators": state.GENERATORS,
    "closed": state.CLOSED,
    "maximal": state.MAXIMAL,
}

_MAX_UNCHECKED_BATCHES = 128
"""Beyond this number of record batches, a count-only search checks `max_results` to bound memory."""


class GrowthEngine:
    """One run of pattern growth. For `kind="generators"` it finds a superset of the generators.

    Without `writes_records`, only `count_by_size` is available. `iter_batches` needs `is_streaming`.
    """

    def __init__(
        self,
        data: Database,
        query: Query,
        max_results: float,
        *,
        writes_records: bool,
        is_streaming: bool = False,
    ) -> None:
        self._data, self._query, self._max_results = data, query, max_results
        ranked_codes, candidate_ranks = _rank_items(data, query)
        ranks = np.full(len(data.item_counts), -1)
        ranks[ranked_codes] = np.arange(len(ranked_codes))
        root = build_rows(data.baskets, ranks, skip_first_item=not query.needs_supersets)
        self._parameters = state.SearchParameters(
            _KINDS[query.kind],
            query.min_count,
            query.min_size,
            query.max_size,
            writes_records,
            is_streaming,
        )
        self._codes = np.sort(ranked_codes)
        self._max_count = int(data.item_counts[ranked_codes].max(initial=0))
        max_length = min(data.max_basket_size, len(ranked_codes))
        create_worker = partial(SearchWorker, root, self._parameters, max_length)
        # Records store indices into `self._codes`, which need fewer key bits than the codes do.
        code_indices = np.cumsum(ranks >= 0)[ranked_codes] - 1
        first_worker = create_worker()
        first_worker.push_root_frame(code_indices, data.item_counts[ranked_codes], candidate_ranks)
        self._scheduler = SearchScheduler(first_worker, create_worker, max_results)

    def count_by_size(self) -> Counter[int]:
        """Run the search, and return the number of itemsets of each size."""
        self._scheduler.run()
        return self._scheduler.count_by_size()

    def mine_itemsets(self) -> ItemsetCounts:
        """Run the search, and return the itemsets in result order."""
        scheduler, workers = self._scheduler, self._scheduler.workers
        scheduler.run(
            lambda: sum(len(worker.record_batches) for worker in workers) > _MAX_UNCHECKED_BATCHES
        )
        if not scheduler.is_done:
            check_result_limit(self._data, self._query, self._max_results)
            scheduler.run()
        if (
            scheduler.itemset_bound > MAX_LISTED_ITEMSETS
            and scheduler.count_by_size().total() > MAX_LISTED_ITEMSETS
        ):
            raise MemoryError
        if sum(worker.count_exact_rules() for worker in workers) > self._query.max_rules:
            raise ExactRuleLimitExceeded
        return self._collect_itemsets()

    def iter_batches(self, batch_size: int) -> Iterator[ItemsetCounts]:
        """Run the search, and yield about `batch_size` itemsets at a time, in no particular order."""
        scheduler = self._scheduler
        while not scheduler.is_done:
            target = scheduler.itemset_bound + batch_size
            scheduler.run(lambda: scheduler.itemset_bound >= target)  # noqa: B023
            yield self._collect_itemsets()

    def _collect_itemsets(self) -> ItemsetCounts:
        """Empty the `record_batches` of all workers, and return their itemsets sorted as in `ordering`."""
        record_batches = []
        for worker in self._scheduler.workers:
            worker.flush_records()
            record_batches += worker.record_batches
            worker.record_batches = []
        itemset_bound = self._scheduler.itemset_bound
        return list_itemsets(
            record_batches, self._parameters, self._codes, self._max_count, itemset_bound
        )


def check_result_limit(data: Database, query: Query, max_results: float) -> None:
    """Raise `ResultLimitExceeded` if `query` exceeds `max_results`, without storing any itemset."""
    if max_results < np.inf:
        GrowthEngine(data, query, max_results, writes_records=False).count_by_size()


def _rank_items(data: Database, query: Query) -> tuple[Int64Array, range]:
    """Return the frequent items' codes by rank, and the ranks whose subtrees must be searched.

    Items are ranked by tier, and then by descending count. An itemset is found in the subtree of its
    last item, so anchors (tier 1) follow the other items (tier 0), and only their subtrees are
    searched. Excluded items (tier 2) are kept only to test whether an itemset is closed or maximal.
    """
    is_excluded = data.mask_items(query.excluding)
    is_frequent = data.item_counts >= query.min_count
    codes = np.flatnonzero(is_frequent if query.needs_supersets else is_frequent & ~is_excluded)
    is_anchor = ~is_excluded if query.anchors is None else data.mask_items(query.anchors)
    tiers = np.where(is_excluded, 2, is_anchor)[codes]
    sort_keys = (tiers << 32) | ((1 << 31) - data.item_counts[codes])
    ranked_codes = codes[np.argsort(sort_keys, kind="stable")]
    return ranked_codes, range(np.count_nonzero(tiers == 0), np.count_nonzero(tiers < 2))
