"""The tables of a worked Apriori solution, built from a trace of the engine's levels."""

import numpy as np

from basketry.mining.apriori.candidates import NOT_PRUNED
from basketry.mining.apriori.levels import CandidateBatch, LevelGenerator
from basketry.mining.query import CandidateMethod
from basketry.output.sections import Grid, Heading, Paragraph, Section
from basketry.runtime.array_types import Int64Array
from basketry.teaching.exercise import Exercise

_METHOD_DESCRIPTIONS = {
    "join": "Join: two itemsets of {previous} that differ only in their last item make a candidate.",
    "extend": "Extend: each itemset of {previous} with each later item of L1 makes a candidate.",
}


def trace_levels(exercise: Exercise, method: CandidateMethod) -> list[CandidateBatch]:
    """Run Apriori with the items in natural order, and return C_1, C_2, ... as item codes."""
    item_counts, trace = exercise.data.item_counts, list[CandidateBatch]()
    frequent_codes = np.flatnonzero(item_counts >= exercise.min_count)
    generator = LevelGenerator(
        exercise.data, frequent_codes, exercise.min_count, method, trace=trace
    )
    n_levels = len(list(generator.iter_levels()))
    n_items = len(item_counts)
    levels = [
        CandidateBatch(np.arange(n_items)[:, None], np.full(n_items, NOT_PRUNED), item_counts)
    ]
    for size in range(2, n_levels + 1):
        batches = (batch for batch in trace if batch.items.shape[1] == size)
        items, infrequent_subsets, counts = map(np.concatenate, zip(*batches, strict=True))
        levels.append(CandidateBatch(frequent_codes[items], infrequent_subsets, counts))
    return levels


def describe_levels(
    exercise: Exercise, levels: list[CandidateBatch], method: CandidateMethod
) -> list[Section]:
    """Return an introduction to the notation, and then the sections of each of `levels`."""
    sections: list[Section] = [
        Paragraph(
            "Apriori works in levels. Ck holds the candidates with k items, which are counted. Lk "
            "holds those of them that are frequent, and the next level's candidates are made from it."
        )
    ]
    for level in levels:
        size = level.items.shape[1]
        generation = _METHOD_DESCRIPTIONS[method].format(previous=f"L{size - 1}")
        sections += [
            Heading(f"Level {size}"),
            Paragraph("Every item is a candidate." if size == 1 else generation),
            *_describe_pruning(exercise, level),
            *_describe_counting(exercise, level),
        ]
    return sections


def get_infrequent_subset(items: Int64Array, column: int) -> Int64Array:
    """Return the candidate `items` without `column`, its entry in `CandidateBatch.infrequent_subsets`."""
    return np.delete(items, column)


def _describe_pruning(exercise: Exercise, level: CandidateBatch) -> list[Section]:
    """Return the table of pruned candidates with an infrequent subset of each, if there are any."""
    rows = [
        (
            exercise.format_itemset(items),
            exercise.format_itemset(get_infrequent_subset(items, column)),
        )
        for items, column in zip(level.items, level.infrequent_subsets, strict=True)
        if column != NOT_PRUNED
    ]
    if not rows:
        return []
    return [
        Paragraph(
            "Subset test: every subset of a frequent itemset is frequent. So a candidate with a "
            f"subset that is not in L{level.items.shape[1] - 1} is pruned without being counted."
        ),
        Grid(("Pruned", "Infrequent subset"), rows),
    ]


def _describe_counting(exercise: Exercise, level: CandidateBatch) -> list[Section]:
    """Return the table of the counted candidates C_k, and then L_k or the reason why Apriori stops."""
    size, min_count = level.items.shape[1], exercise.min_count
    is_counted = level.infrequent_subsets == NOT_PRUNED
    candidate_rows, frequent_rows = [], []
    for items, count in zip(level.items[is_counted], level.counts[is_counted], strict=True):
        row = exercise.format_itemset(items), str(count)
        if count >= min_count:
            candidate_rows.append((*row, "frequent"))
            frequent_rows.append(row)
        else:
            candidate_rows.append((*row, f"dropped: count below {min_count}"))
    sections: list[Section] = []
    if candidate_rows:
        sections.append(Grid((f"C{size}", "Count", "Outcome"), candidate_rows, (1,)))
    if frequent_rows:
        return [*sections, Grid((f"L{size}", "Count"), frequent_rows, (1,))]
    reason = "No candidate is frequent" if candidate_rows else f"C{size} has no candidate to count"
    return [*sections, Paragraph(f"{reason}, so L{size} is empty and Apriori stops.")]
