"""The inputs of a mining engine: the database, the query, and the limits on the result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal

import numpy as np

from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.core.settings import ItemsetKind
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray

Algorithm = Literal["auto", "apriori", "growth"]
CandidateMethod = Literal["join", "extend"]
"""Apriori's method of candidate generation."""

UNLIMITED = 2**31 - 1

MAX_RESULTS = 50_000_000
"""The default of `max_results`."""
ITEMS_PER_RESULT = 12


def compute_max_items(max_results: float) -> float:
    """Return the limit on the total number of items in a result of at most `max_results` rows.

    Memory is proportional to items and not to rows, so long itemsets need this second limit.
    """
    return ITEMS_PER_RESULT * max(max_results, MAX_RESULTS)


class ResultLimitExceeded(Exception):
    """A search stopped because its result would exceed `max_results`.

    Attributes:
        is_item_limit: True if only the limit of `compute_max_items` was exceeded.
    """

    def __init__(self, *, is_item_limit: bool = False) -> None:
        self.is_item_limit = is_item_limit


class ExactRuleLimitExceeded(Exception):
    """The rules with confidence 1 alone exceed `Query.max_rules`, so no itemset was listed."""


@dataclass(frozen=True, eq=False)
class Database:
    """A transaction database: the baskets, and the count of each item code."""

    baskets: ItemLists
    item_counts: Int64Array

    @classmethod
    def from_lists(cls, baskets: ItemLists, n_items: int) -> Database:
        return cls(baskets, baskets.count_items(n_items))

    def mask_items(self, codes: tuple[int, ...]) -> BoolArray:
        """Return a mask over all items that is true at `codes`."""
        mask = np.zeros(len(self.item_counts), np.bool_)
        mask[list(codes)] = True
        return mask

    @cached_property
    def max_basket_size(self) -> int:
        return int(self.baskets.sizes.max(initial=0))


@dataclass(frozen=True)
class Query:
    """The itemsets to mine. `kind` is evaluated on the whole database, and the constraints then filter."""

    min_count: int = 1
    min_size: int = 1
    max_size: int = UNLIMITED
    kind: ItemsetKind = "all"
    containing: tuple[int, ...] = ()
    excluding: tuple[int, ...] = ()
    anchors: tuple[int, ...] | None = None
    """If given, each itemset contains at least one of these items."""
    category_pairs: tuple[tuple[int, int], ...] = field(default=(), repr=False)
    """(item, category) pairs. No reported itemset contains both members of a pair."""
    algorithm: Algorithm = "auto"
    candidates: CandidateMethod = "join"
    max_rules: float = np.inf
    """The limit on rules, if all rules of all itemsets will be generated. It lets a search fail early."""

    @property
    def needs_supersets(self) -> bool:
        """Whether `kind` depends on the counts of an itemset's supersets."""
        return self.kind in ("closed", "maximal")

    @property
    def is_downward_closed(self) -> bool:
        """Whether, with `min_size=1`, every non-empty subset of a mined itemset is mined too."""
        return self.kind == "all" and not self.containing and self.anchors is None

    def mask_matching(self, itemsets: ItemsetCounts, n_items: int) -> BoolArray:
        """Return a mask of the itemsets that meet the count, size and item constraints, ignoring `kind`."""
        sizes = itemsets.lists.sizes
        mask = (
            (itemsets.counts >= self.min_count)
            & (sizes >= self.min_size)
            & (sizes <= self.max_size)
        )
        return np.asarray(
            mask
            & self.mask_item_constraints(partial(itemsets.lists.count_matches, n_items=n_items))
        )

    def mask_item_constraints(
        self, count_matches: Callable[[tuple[int, ...]], IntArray]
    ) -> BoolArray:
        """Return a mask of the rows that meet `containing`, `excluding` and `anchors`.

        `count_matches(codes)` returns how many of `codes` each row contains. Without any item
        constraint, the mask is a scalar True.
        """
        mask = np.asarray(True)
        if self.containing:
            mask = mask & (count_matches(self.containing) == len(self.containing))
        if self.excluding:
            mask = mask & (count_matches(self.excluding) == 0)
        return mask if self.anchors is None else mask & (count_matches(self.anchors) > 0)
