"""`RuleTable`: association rules in columnar form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.core.argsort import argsort_descending_chunked
from basketry.core.arrays import (
    compute_offsets,
    concatenate_parallel,
    split_into_chunks,
    take_columns,
)
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.rules.measures import SMALLER_IS_BETTER, RuleCounts, compute_measure
from basketry.runtime import parallel
from basketry.runtime.array_types import Int64Array, IntArray


@dataclass(frozen=True, eq=False)
class RuleTable:
    """Rules as parallel arrays.

    `antecedents` and `consequents` are indices in `sides`. `counts` is the number of baskets that
    contain both sides.
    """

    sides: ItemsetCounts
    antecedents: IntArray
    consequents: IntArray
    counts: Int64Array
    n_baskets: int
    extra_columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Columns that cannot be computed from `RuleCounts`, such as revenue."""

    @classmethod
    def from_sides(
        cls,
        antecedents: ItemsetCounts,
        consequents: ItemsetCounts,
        counts: Int64Array,
        n_baskets: int,
    ) -> RuleTable:
        """Build the rules `antecedents[i]` -> `consequents[i]`, with the joint `counts[i]`."""
        rows = np.arange(len(counts))
        sides = ItemsetCounts.concatenate([antecedents, consequents])
        return cls(sides, rows, rows + len(rows), counts, n_baskets)

    @classmethod
    def concatenate(cls, parts: Sequence[RuleTable]) -> RuleTable:
        """Concatenate one or more tables that were counted on the same baskets."""
        sides, shifts = parts[0].sides, [0] * len(parts)
        if any(part.sides is not sides for part in parts):
            parts = [part.compact() for part in parts]
            sides = ItemsetCounts.concatenate([part.sides for part in parts])
            shifts = compute_offsets(np.array([len(part.sides) for part in parts]))[:-1].tolist()

        def concatenate_indices(columns: list[IntArray]) -> IntArray:
            pairs = zip(columns, shifts, strict=True)
            return concatenate_parallel(
                [column + shift if shift else column for column, shift in pairs]
            )

        return cls(
            sides,
            concatenate_indices([part.antecedents for part in parts]),
            concatenate_indices([part.consequents for part in parts]),
            concatenate_parallel([part.counts for part in parts]),
            parts[0].n_baskets,
            {
                name: concatenate_parallel([part.extra_columns[name] for part in parts])
                for name in parts[0].extra_columns
            },
        )

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: Int64Array | slice) -> RuleTable:
        columns = [self.antecedents, self.consequents, self.counts, *self.extra_columns.values()]
        antecedents, consequents, counts, *extra_values = (
            [column[rows] for column in columns]
            if isinstance(rows, slice)
            else take_columns(columns, rows)
        )
        extra_columns = dict(zip(self.extra_columns, extra_values, strict=True))
        return RuleTable(
            self.sides, antecedents, consequents, counts, self.n_baskets, extra_columns
        )

    def compact(self) -> RuleTable:
        """Drop the sides that no rule uses."""
        is_used = np.zeros(len(self.sides), np.bool_)
        is_used[self.antecedents] = is_used[self.consequents] = True
        new_indices = np.cumsum(is_used) - 1
        return replace(
            self,
            sides=self.sides.filter(is_used),
            antecedents=new_indices[self.antecedents],
            consequents=new_indices[self.consequents],
        )

    def get_antecedent_lists(self) -> ItemLists:
        return self.sides.lists.take(self.antecedents)

    def get_consequent_lists(self) -> ItemLists:
        return self.sides.lists.take(self.consequents)

    def merge_sides(self) -> ItemLists:
        """Return the union of each rule's antecedent and consequent."""
        return self.get_antecedent_lists().merge_rows(self.get_consequent_lists())

    def get_rule_counts(self) -> RuleCounts:
        side_counts = self.sides.counts
        return RuleCounts(
            self.counts,
            np.take(side_counts, self.antecedents),
            np.take(side_counts, self.consequents),
            self.n_baskets,
        )

    def compute_column(self, name: str) -> NDArray[Any]:
        """Return the measure or the extra column `name`, computed on all threads."""
        compute_chunk = partial(self._compute_column_chunk, name)
        return concatenate_parallel(parallel.map_tasks(compute_chunk, split_into_chunks(len(self))))

    def _compute_column_chunk(self, name: str, rows: slice) -> NDArray[Any]:
        chunk = self.take(rows)
        if name in chunk.extra_columns:
            return chunk.extra_columns[name]
        return compute_measure(name, chunk.get_rule_counts())

    def sort_by(self, name: str) -> RuleTable:
        """Return the rules stably sorted by the column `name`, best first."""

        def compute_keys(rows: slice) -> NDArray[Any]:
            values = self._compute_column_chunk(name, rows)
            return -values if name in SMALLER_IS_BETTER else values

        return self.take(argsort_descending_chunked(compute_keys, len(self)))
