"""Run a query: push its constraints down, run an engine, and post-filter the result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from basketry.core.item_lists import ItemsetCounts
from basketry.mining.constraints import ReducedProblem, push_down_constraints
from basketry.mining.growth.engine import GrowthEngine
from basketry.mining.postfilter import apply_postfilter, has_postfilter
from basketry.mining.query import UNLIMITED, Database, Query, ResultLimitExceeded
lazy from basketry.mining.apriori.engine import AprioriEngine

STREAM_BATCH_SIZE = 1 << 20
MIN_UNFILTERED_LIMIT = 2_000_000
"""The limit on itemsets before post-filtering is at least this, however low `max_results` is."""


def mine_itemsets(data: Database, query: Query, max_results: float = np.inf) -> ItemsetCounts:
    """Return the itemsets in result order, or raise `ResultLimitExceeded` above `max_results`."""
    problem = _reduce_problem(data, query)
    engine_limit = max(max_results, MIN_UNFILTERED_LIMIT) if has_postfilter(query) else max_results
    itemsets = _create_engine(problem, engine_limit, writes_records=True).mine_itemsets()
    itemsets = apply_postfilter(data, query, problem.restore_items(itemsets))
    if len(itemsets) > max_results:
        raise ResultLimitExceeded
    return itemsets


def count_by_size(data: Database, query: Query, max_results: float = np.inf) -> Counter[int]:
    """Return the number of itemsets of each size, or raise `ResultLimitExceeded` above `max_results`.

    The itemsets are materialized only if `query` has a post-filter.
    """
    if has_postfilter(query) and max_results < np.inf:
        return Counter(mine_itemsets(data, query, max_results).lists.sizes.tolist())
    if has_postfilter(query):
        batches = stream_itemsets(data, query)
        return sum((Counter(batch.lists.sizes.tolist()) for batch in batches), Counter())
    problem = _reduce_problem(data, query)
    size_counts = _create_engine(problem, max_results, writes_records=False).count_by_size()
    n_removed = len(problem.removed_items)
    return Counter(
        {size + n_removed: n_itemsets for size, n_itemsets in sorted(size_counts.items())}
    )


def stream_itemsets(data: Database, query: Query) -> Iterator[ItemsetCounts]:
    """Yield the itemsets in batches, in no particular order. Apriori yields them all in one batch."""
    problem = _reduce_problem(data, query)
    if query.algorithm == "apriori":
        batches = iter([AprioriEngine(problem.data, problem.query, np.inf).mine_itemsets()])
    else:
        engine = GrowthEngine(
            problem.data, problem.query, np.inf, writes_records=True, is_streaming=True
        )
        batches = engine.iter_batches(STREAM_BATCH_SIZE)
    for batch in batches:
        yield apply_postfilter(data, query, problem.restore_items(batch))


def _reduce_problem(data: Database, query: Query) -> ReducedProblem:
    """Return the problem for an engine, without the constraints that the post-filter must apply."""
    if query.category_pairs and query.needs_supersets:
        # The post-filter removes categories from these itemsets, which changes their sizes and items.
        categories = {category for _, category in query.category_pairs}
        excluding = tuple(set(query.excluding) - categories)
        query = replace(query, min_size=1, max_size=UNLIMITED, excluding=excluding)
    return push_down_constraints(data, query)


def _create_engine(
    problem: ReducedProblem, max_results: float, *, writes_records: bool
) -> GrowthEngine | AprioriEngine:
    """Return the engine of the query's `algorithm`. Without `writes_records`, it may only count."""
    if problem.query.algorithm == "apriori":
        return AprioriEngine(problem.data, problem.query, max_results)
    return GrowthEngine(problem.data, problem.query, max_results, writes_records=writes_records)
