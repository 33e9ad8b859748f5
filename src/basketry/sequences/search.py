"""Mine, count and estimate the patterns of a query, and choose thresholds from those numbers."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import cache

from basketry.core.item_lists import ItemsetCounts
from basketry.mining.ordering import sort_itemsets
from basketry.mining.query import Query, ResultLimitExceeded
from basketry.mining.threshold_search import append_tied_itemsets, bisect_min_count
from basketry.runtime import progress
from basketry.sequences.database import SequenceDatabase
from basketry.sequences.engine import ProjectedDatabase, SequenceSearch

STEPS_BEFORE_ESTIMATE = 1 << 27
"""A search that is still running after this many steps, about half a second, estimates its size."""
_SAMPLE_SIZE = 1000
"""About this many patterns are visited to estimate whether there are more than the limit."""
_MIN_ESTIMATED_LIMIT = 20 * _SAMPLE_SIZE
_REFUSAL_SAMPLE_COUNT = 4
_ESTIMATE_MARGIN = 2
_POLL_INTERVAL_SECONDS = 0.05


class EstimatedLimitExceeded(ResultLimitExceeded):
    """Every one of several independent samples estimated over twice `max_results` patterns."""


def mine_patterns(database: SequenceDatabase, query: Query, max_results: float) -> ItemsetCounts:
    """Return the patterns in result order, or raise `ResultLimitExceeded` above `max_results`."""
    search = _run_search(ProjectedDatabase(database, query), max_results, writes_records=True)
    patterns = ItemsetCounts.concatenate(search.batches)
    search.batches.clear()
    progress.report_progress("Sorting")
    return sort_itemsets(patterns)


def _run_search(
    database: ProjectedDatabase, max_results: float, *, writes_records: bool
) -> SequenceSearch:
    """Run an exact search. A long one stops early if it is estimated to be far above the limit."""
    estimate_lock, may_continue = threading.Lock(), threading.Event()
    may_continue.set()

    def check_estimate(step_count: int) -> None:
        while not (may_continue.wait(_POLL_INTERVAL_SECONDS) or search.is_cancelled):
            pass
        is_due = (
            step_count >= STEPS_BEFORE_ESTIMATE and _MIN_ESTIMATED_LIMIT <= max_results < 1 << 62
        )
        # The lock is never released, so that only one thread estimates, once.
        if is_due and estimate_lock.acquire(blocking=False):
            for seed in range(_REFUSAL_SAMPLE_COUNT):
                if _is_estimate_within(database, _ESTIMATE_MARGIN * max_results, seed, search):
                    may_continue.set()
                    return
                may_continue.clear()  # a refusal is likely, so other threads stop filling memory
            raise EstimatedLimitExceeded

    search = SequenceSearch(
        database, max_results, writes_records=writes_records, check_steps=check_estimate
    )
    search.run_tasks()
    return search


def _is_estimate_within(
    database: ProjectedDatabase, limit: float, seed: int, parent: SequenceSearch | None = None
) -> bool:
    """Return whether one sample estimates at most `limit` patterns. It ends if `parent` does."""

    def check_parent(_step_count: int) -> None:
        if parent and parent.is_cancelled:
            sample.is_cancelled = True

    max_weight = int(limit // _SAMPLE_SIZE)
    sample = SequenceSearch(
        database, limit, max_weight=max_weight, seed=seed, check_steps=check_parent
    )
    try:
        sample.run_tasks()
    except ResultLimitExceeded:
        return False
    return True


def find_lowest_count(
    database: SequenceDatabase,
    query: Query,
    max_patterns: int,
    lower_bound: int,
    tolerance: float,
    *,
    allows_estimates: bool = False,
) -> int:
    """Return about the lowest `min_count` from `lower_bound` up with at most `max_patterns`.

    With `allows_estimates`, a large limit is tested by sampling, with a margin.
    """

    @cache
    def is_within_limit(min_count: int) -> bool:
        progress.report_progress(f"Trying a count of {min_count:,}")
        projected = ProjectedDatabase(database, replace(query, min_count=min_count))
        if allows_estimates and max_patterns >= _MIN_ESTIMATED_LIMIT:
            return _is_estimate_within(projected, max_patterns / (2 * _ESTIMATE_MARGIN), 0)
        try:
            SequenceSearch(projected, max_patterns).run_tasks()
        except ResultLimitExceeded:
            return False
        return True

    upper_bound = int(database.item_counts.max(initial=0)) + 1
    if allows_estimates:  # a sample above the limit ends early, so ascend to a closer bound
        count = 4 * lower_bound
        while count < upper_bound and not is_within_limit(count):
            lower_bound, count = count + 1, 4 * count
        upper_bound = min(count, upper_bound)
    return bisect_min_count(is_within_limit, lower_bound, upper_bound, tolerance)


def mine_top_patterns(
    database: SequenceDatabase, query: Query, k: int, max_results: float
) -> ItemsetCounts:
    """Return the first `k` patterns in result order."""
    if k > max_results:
        return mine_patterns(database, query, max_results)
    min_count = max(
        find_lowest_count(database, query, k - 1, query.min_count, 0) - 1, query.min_count
    )
    query = replace(query, min_count=min_count)
    with suppress(ResultLimitExceeded):
        return mine_patterns(database, query, 4 * k + 2000)[:k]
    patterns = mine_patterns(database, replace(query, min_count=min_count + 1), float("inf"))
    max_size = int((database.entry_offsets[1:] - database.entry_offsets[:-1]).max())
    return append_tied_itemsets(
        patterns, lambda each: mine_patterns(database, each, max_results), query, k, max_size
    )
