"""The worked derivation of closed or maximal itemsets from the frequent itemsets."""

from typing import Literal

import numpy as np

from basketry.core.item_lists import ItemsetCounts
from basketry.mining.ordering import argsort_by_size_and_items
from basketry.output.sections import Grid, Heading, Paragraph, Section
from basketry.runtime.array_types import BoolArray
from basketry.teaching.exercise import Exercise

_DEFINITIONS = {
    "closed": "A frequent itemset is closed when no superset has the same count.",
    "maximal": "A frequent itemset is maximal when no superset is frequent.",
}


def explain_condensed(
    exercise: Exercise, frequent: ItemsetCounts, kind: Literal["closed", "maximal"]
) -> tuple[list[Section], BoolArray]:
    """Return the sections that test each of `frequent` for `kind`, and a mask of those that pass.

    An itemset that fails is shown with the smallest superset that disqualifies it.
    """
    order = argsort_by_size_and_items(frequent.lists)
    counts = {
        frozenset(frequent.lists.get_row(index).tolist()): frequent.counts[index] for index in order
    }
    rows, is_kept = [], np.zeros(len(frequent), np.bool_)
    for index, (items, count) in zip(order, counts.items(), strict=True):
        disqualifying_supersets = (
            superset
            for superset in counts
            if superset > items and (kind == "maximal" or counts[superset] == count)
        )
        if superset := next(disqualifying_supersets, None):
            outcome = f"not {kind}"
            reason = f"{exercise.format_itemset(sorted(superset))}, count {counts[superset]}"
        else:
            is_kept[index], outcome, reason = True, kind, ""
        rows.append((exercise.format_itemset(sorted(items)), str(count), outcome, reason))
    sections: list[Section] = [
        Heading(f"{kind.title()} itemsets"),
        Paragraph(f"{_DEFINITIONS[kind]} It is enough to look at those with one more item."),
    ]
    if rows:
        sections.append(Grid(("Itemset", "Count", "Outcome", "Ruled out by"), rows, (1,)))
    return sections, is_kept
