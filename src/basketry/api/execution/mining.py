"""Itemset mining under a result limit."""

from basketry.api.execution.limit_errors import (
    MAX_RESULTS_REMEDY,
    build_limit_error,
    describe_excess,
)
from basketry.api.execution.thresholds import find_feasible_count
from basketry.core.basket_data import BasketData
from basketry.core.item_lists import ItemsetCounts
from basketry.errors import Message, Options
from basketry.mining.query import Database, Query, ResultLimitExceeded
from basketry.mining.search import mine_itemsets
from basketry.mining.threshold_search import mine_top_itemsets


def to_database(data: BasketData) -> Database:
    return Database(data.lists, data.item_counts)


def mine_within_limit(
    database: Database,
    query: Query,
    max_results: float,
    top: int | None = None,
    remedies: str | None = None,
) -> ItemsetCounts:
    """Return the itemsets of `query`, or the first `top` of them.

    Raises:
        TooManyResults: There are more than `max_results`. `remedies` replaces the options that the
            message suggests.
    """
    try:
        if top is None:
            return mine_itemsets(database, query, max_results)
        return mine_top_itemsets(database, query, top, max_results)
    except ResultLimitExceeded as error:
        excess = describe_excess("itemsets", max_results, error)
    # Outside the handler, because the traceback keeps the memory of the failed search alive.
    feasible_count = find_feasible_count(database, query, max_results)
    if remedies is None:
        closed_remedy = "" if query.needs_supersets else Message(Options(kind="closed"), " or ")
        remedies = Message(closed_remedy, Options(max_size=3), MAX_RESULTS_REMEDY)
    raise build_limit_error(excess, query.min_count, feasible_count, database, remedies)
