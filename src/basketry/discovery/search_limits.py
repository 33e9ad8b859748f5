"""Choose the minimum count and maximum size of a search, and count its hypotheses."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basketry.mining.query import Database, Query, ResultLimitExceeded
from basketry.mining.search import count_by_size
from basketry.mining.threshold_search import find_lowest_count
from basketry.rules.query import RuleQuery

_FALLBACK_COUNT_THRESHOLD = 64
"""`fallback_size` is considered only if `max_size` needs a minimum count above this."""
_FALLBACK_COUNT_RATIO = 1.5
"""It is then used if it divides the minimum count by more than this."""
_MAX_COUNTED_ANTECEDENTS = 100_000_000


class SearchLimits(NamedTuple):
    """The defaults of a search for which the user gives no minimum count or no maximum size."""

    target_itemsets: int
    """The minimum count is chosen to give about this many itemsets."""
    max_size: int
    fallback_size: int
    """A lower maximum size, for data in which `max_size` would force a high minimum count."""

    @property
    def max_itemsets(self) -> int:
        """The limit on the number of itemsets under a threshold that the user gave."""
        return 25 * self.target_itemsets


RULE_SEARCH_LIMITS = SearchLimits(target_itemsets=200_000, max_size=4, fallback_size=3)
GROUP_SEARCH_LIMITS = SearchLimits(target_itemsets=100_000, max_size=3, fallback_size=2)


def resolve_query(
    data: Database, query: Query, limits: SearchLimits, *, has_count: bool, has_size: bool
) -> Query:
    """Return `query` with `min_size=1`, and with `min_count` and `max_size` chosen from `limits`.

    `has_count` and `has_size` say that the user gave `min_count` or `max_size`, which then stays.
    """
    required_size = max(query.min_size, len(query.containing))
    sizes = (query.max_size,) * 2 if has_size else (limits.max_size, limits.fallback_size)
    preferred, fallback = (
        replace(query, min_size=1, max_size=min(query.max_size, max(size, required_size)))
        for size in sizes
    )
    if has_count:
        return preferred
    lower_bound = min(max(len(data.baskets) // 1000, 3), 10)

    def find_min_count(candidate: Query) -> int:
        candidate = replace(candidate, category_pairs=())
        return find_lowest_count(data, candidate, limits.target_itemsets, lower_bound)

    min_count = find_min_count(preferred)
    if min_count > _FALLBACK_COUNT_THRESHOLD:
        fallback_count = find_min_count(fallback)
        if min_count > _FALLBACK_COUNT_RATIO * fallback_count:
            return replace(fallback, min_count=fallback_count)
    return replace(preferred, min_count=min_count)


def count_possible_rules(data: Database, query: Query, rule_query: RuleQuery) -> dict[int, float]:
    """Return, by antecedent size, the number of frequent antecedents times that of frequent consequents."""
    is_antecedent, is_consequent = rule_query.mask_allowed_items(len(data.item_counts))
    is_usable = (data.item_counts >= query.min_count) & ~data.mask_items(query.excluding)
    excluding = tuple(np.flatnonzero(~(is_antecedent & is_usable)).tolist())
    antecedent_query = Query(
        query.min_count, max_size=max(query.max_size - 1, 1), excluding=excluding
    )
    n_consequents = int(np.count_nonzero(is_consequent & is_usable))
    try:
        n_antecedents: Mapping[int, int] = count_by_size(
            data, antecedent_query, _MAX_COUNTED_ANTECEDENTS
        )
    except ResultLimitExceeded:
        # Constraints can keep the search small without reducing this count, so use an upper bound.
        n_items = len(data.item_counts) - len(excluding)
        n_antecedents = {
            size: math.comb(n_items, size)
            for size in range(1, min(query.max_size, data.max_basket_size + 1))
        }
    return {size: float(min(n * n_consequents, 10**300)) for size, n in n_antecedents.items()}
