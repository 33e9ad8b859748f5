"""`RuleQuery`: the constraints on the rules to generate."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from basketry.core.thresholds import is_ratio_at_least
from basketry.mining.query import UNLIMITED, Query
from basketry.rules.measures import RuleCounts
from basketry.runtime.array_types import BoolArray, Int64Array


@dataclass(frozen=True)
class RuleQuery:
    """The thresholds and the constraints on the sides that a rule must satisfy."""

    min_confidence: Fraction = Fraction(0)
    min_lift: Fraction = Fraction(0)
    max_consequent_size: int = UNLIMITED
    antecedent: tuple[int, ...] | None = None
    """The codes of the items that the antecedent may contain, or None for all."""
    consequent: tuple[int, ...] | None = None
    """The same for the consequent."""
    max_antecedent_size: int = UNLIMITED

    def is_confident(self, joint_counts: Int64Array, antecedent_counts: Int64Array) -> BoolArray:
        """Evaluate `joint_counts / antecedent_counts >= min_confidence` exactly."""
        return is_ratio_at_least(joint_counts, antecedent_counts, self.min_confidence)

    def has_lift(self, counts: RuleCounts) -> BoolArray:
        """Return a mask of the rules whose lift is at least `min_lift`, compared exactly."""
        return is_ratio_at_least(
            counts.joint * counts.total, counts.antecedent * counts.consequent, self.min_lift
        )

    def mask_allowed_items(self, n_items: int) -> tuple[BoolArray, BoolArray]:
        """Return masks of the items that are allowed in the antecedent, and in the consequent."""
        items = np.arange(n_items)
        antecedent_mask, consequent_mask = (
            np.ones(n_items, np.bool_) if side is None else np.isin(items, side)
            for side in (self.antecedent, self.consequent)
        )
        return antecedent_mask, consequent_mask

    def push_down(self, query: Query, n_items: int) -> Query:
        """Restrict the mining `query` to the itemsets that can give a rule that satisfies `self`."""
        antecedent_mask, consequent_mask = self.mask_allowed_items(n_items)
        unusable_items = np.flatnonzero(~antecedent_mask & ~consequent_mask).tolist()
        max_antecedent_size = min(
            self.max_antecedent_size, UNLIMITED if self.antecedent is None else len(self.antecedent)
        )
        return replace(
            query,
            excluding=(*query.excluding, *unusable_items),
            anchors=self.antecedent if self.consequent is None else self.consequent,
            max_size=min(query.max_size, max_antecedent_size + self.max_consequent_size),
        )
