"""The `TooManyResults` error of a search, with its cause and remedies."""

import numpy as np

from basketry.api.execution.thresholds import format_support
from basketry.errors import Message, Options, TooManyResults
from basketry.mining.query import Database, ResultLimitExceeded

MAX_RESULTS_REMEDY = Message(". ", Options(max_results=...), " raises the limit")
"""The last part of a list of remedies."""

# The largest basket is reported as the cause if it has this many frequent items, and more than this
# multiple of the median.
_MIN_OUTLIER_SIZE = 16
_OUTLIER_RATIO = 3


def describe_excess(noun: str, max_results: float, error: ResultLimitExceeded | None = None) -> str:
    """Return a phrase for the exceeded limit, such as "more than 1,000 rules". `noun` is plural."""
    if error and error.is_item_limit:
        return f"{noun} whose total item count would not fit in memory"
    return f"more than {int(max_results):,} {noun}"


def build_limit_error(
    excess: str,
    min_count: int,
    feasible_count: int,
    database: Database | None,
    remedies: str,
    *,
    max_count: float = np.inf,
) -> TooManyResults:
    """Build the error for a search at `min_count` that exceeded its result limit.

    Args:
        excess: The phrase from `describe_excess`.
        min_count: The threshold of the search.
        feasible_count: A threshold at which the result is within the limit.
        database: The baskets, if available, in which to look for an outlier as the cause.
        remedies: A phrase that lists other options that reduce the result.
        max_count: The highest attainable count, if there is no `database`.
    """
    cause = support = ""
    if database is not None:
        support = f" ({format_support(feasible_count, database)} of baskets)"
        if cause := _describe_outlier_basket(database, min_count):
            remedies = Message(
                remedies, ". ", Options(max_basket_size=...), " excludes large baskets"
            )
    is_attainable = feasible_count <= (max_count if database is None else len(database.baskets))
    threshold_remedy = Message("Use ", Options(min_count=feasible_count), f"{support}, or reduce")
    return TooManyResults(
        f"At a minimum count of {min_count:,} there are {excess}.{cause} ",
        threshold_remedy if is_attainable else "Reduce",
        " the result with ",
        remedies,
        ".",
        min_count=feasible_count,
    )


def _describe_outlier_basket(database: Database, min_count: int) -> str:
    """Return a sentence on the basket with the most frequent items if it is an outlier, else ""."""
    sizes = database.baskets.sum_by_item(database.item_counts >= min_count)
    max_size = int(sizes.max(initial=0))
    if max_size < _MIN_OUTLIER_SIZE or max_size <= _OUTLIER_RATIO * np.median(sizes):
        return ""
    return (
        f" The largest basket (number {int(sizes.argmax()) + 1:,}) has {max_size:,} frequent items, "
        "and every subset of the items that large baskets have in common is frequent."
    )
