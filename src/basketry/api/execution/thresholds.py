"""Choice of `min_count` from the data: as a default, and as the remedy for too many results."""

import math
from dataclasses import replace

from basketry.api.execution.request import SearchRequest
from basketry.core.units import UnitNoun
from basketry.errors import Options
from basketry.mining.query import UNLIMITED, Database, Query
from basketry.mining.threshold_search import find_lowest_count
from basketry.output.formatting import format_percent

DEFAULT_MAX_PATTERNS = 10_000
REMEDY_TOLERANCE = 0.15
"""The relative distance from the lowest feasible count at which the search for a remedy stops."""


def apply_default_threshold(
    request: SearchRequest,
    database: Database,
    max_itemsets: int = DEFAULT_MAX_PATTERNS,
    floor: int = 2,
) -> SearchRequest:
    """Return `request` with a threshold chosen from the data and a note, unless it has a threshold.

    The count is about the lowest, from `floor` up, that gives at most `max_itemsets` itemsets of two
    or more items.
    """
    if request.has_threshold:
        return request
    query = request.query
    min_size = min(max(query.min_size, 2), query.max_size)
    counting_query = replace(_to_counting_query(query), min_size=min_size)
    min_count = find_lowest_count(database, counting_query, max_itemsets, floor)
    return record_default_threshold(request, min_count)


def record_default_threshold(request: SearchRequest, min_count: int) -> SearchRequest:
    """Return `request` with the chosen threshold `min_count`, and a note that states it."""
    support = format_percent(min_count / max(request.settings.n_baskets, 1))
    return request.with_min_count(min_count, is_chosen=True).with_note(
        "chosen",
        "No threshold was given, so ",
        Options(min_count=min_count),
        f" was chosen ({support} of ",
        UnitNoun.PLURAL,
        ").",
    )


def apply_default_rule_threshold(request: SearchRequest, database: Database) -> SearchRequest:
    """Apply `apply_default_threshold` with a floor that suits rules.

    At very low counts the highest lifts are noise, so the floor grows as the square root of the
    basket count. It is at most a tenth of the count of any item that the query requires.
    """
    if request.has_threshold:
        return request
    required_codes = [*request.query.containing, *(request.query.anchors or ())]
    rarest_count = database.item_counts[required_codes].min(initial=UNLIMITED)
    floor = min(math.sqrt(len(database.baskets)) / 4, rarest_count / 10)
    return apply_default_threshold(request, database, floor=max(math.ceil(floor), 2)).with_note(
        "chosen",
        "These rules were not tested for significance. `discover` finds the significant ones.",
    )


def find_feasible_count(database: Database, query: Query, max_results: float) -> int:
    """Return a count above `query.min_count` that gives at most `max_results` itemsets."""
    return find_lowest_count(
        database,
        _to_counting_query(query),
        int(max_results),
        query.min_count + 1,
        tolerance=REMEDY_TOLERANCE,
    )


def format_support(count: int, database: Database) -> str:
    """Format `count` as a percentage of the baskets of `database`."""
    return format_percent(count / max(len(database.baskets), 1))


def _to_counting_query(query: Query) -> Query:
    """Return a query with about as many results, which can be counted without enumerating them."""
    return replace(query, kind="closed" if query.needs_supersets else "all", category_pairs=())
