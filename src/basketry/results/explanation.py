"""The result class of `explain`."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from basketry.output.sections import Section
from basketry.results.itemsets import Itemsets
from basketry.results.page import PageResult
from basketry.results.rules import Rules


@dataclass(frozen=True, repr=False)
class Explanation(PageResult):
    """Every step of an exercise, from `explain`. Print it, or show it in a notebook.

    Attributes:
        itemsets: The frequent itemsets, or the closed or maximal ones if those were requested.
        rules: The selected rules.
        candidates: Apriori's candidates as a frame of `items`, `size`, `count` (null if pruned),
            `frequent` and `rare_subset`. None for the FP-tree.

    Example:
        >>> solution = bk.explain("examples/textbook.csv", min_support=0.5, min_confidence=0.8)
        >>> solution.candidates.filter(size=1)["count"].to_list()
        [4, 5, 4, 4, 2]
    """

    _title = "A worked solution"

    _steps: list[Section]
    itemsets: Itemsets
    rules: Rules
    candidates: pl.DataFrame | None

    def _build_sections(self) -> list[Section]:
        return self._steps

    def _get_input_paths(self) -> tuple[Path, ...]:
        return self.itemsets._context.input_paths
