"""Contrasts: the hypotheses that the second round of tests is about."""

from typing import NamedTuple

import numpy as np

from basketry.core.argsort import argsort_rows
from basketry.core.item_lists import ItemLists
from basketry.runtime.array_types import FloatArray, Int64Array, IntArray


class Contrasts(NamedTuple):
    """One-sided hypotheses: among the baskets that contain a base, an exposure raises an outcome's rate."""

    bases: ItemLists
    """The itemset that each contrast conditions on. An empty one selects all baskets."""
    exposures: ItemLists
    """The itemset that makes a basket exposed. It is a superset of the base."""
    outcomes: IntArray
    """Item codes."""

    @classmethod
    def concatenate(cls, first: Contrasts, second: Contrasts) -> Contrasts:
        bases = ItemLists.concatenate([first.bases, second.bases])
        exposures = ItemLists.concatenate([first.exposures, second.exposures])
        return cls(bases, exposures, np.append(first.outcomes, second.outcomes))

    def take(self, rows: IntArray) -> Contrasts:
        return Contrasts(self.bases.take(rows), self.exposures.take(rows), self.outcomes[rows])

    def get_tested_items(self) -> ItemLists:
        """Return the items of each exposure that are not in its base."""
        exposures, bases = self.exposures, self.bases
        is_in_base = np.isin(
            exposures.get_row_indices() << 32 | exposures.codes,
            bases.get_row_indices() << 32 | bases.codes,
        )
        return exposures.filter_entries(~is_in_base)

    def deduplicate(self) -> tuple[Contrasts, Int64Array]:
        """Return the unique contrasts, grouped by base, and each original contrast's index among them."""
        keys = np.column_stack(
            [self.bases.factorize_rows(), self.outcomes, self.exposures.factorize_rows()]
        )
        order = argsort_rows(keys)
        is_first = np.ones(len(keys), np.bool_)
        is_first[1:] = np.diff(keys[order], axis=0).any(axis=1)
        inverse_indices = np.empty(len(keys), np.int64)
        inverse_indices[order] = np.cumsum(is_first) - 1
        return self.take(order[is_first]), inverse_indices


class ContrastBatch(NamedTuple):
    """Contrasts, each linked to the pattern that must pass it."""

    contrasts: Contrasts
    pattern_indices: Int64Array
    """Rows of `SignificanceResults`."""
    items: IntArray
    """The item that each contrast is about, which is recorded if it fails."""
    correction_multipliers: FloatArray
    """Multiplier in (0, 1] on the Bonferroni factor of each contrast."""
