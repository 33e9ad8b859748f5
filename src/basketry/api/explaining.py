"""`explain`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl

from basketry.api.execution.context import build_context
from basketry.api.execution.mining import to_database
from basketry.api.execution.request import AlgorithmName, SearchRequest, resolve_algorithm
from basketry.api.execution.thresholds import apply_default_threshold
from basketry.api.rules import association_rules
from basketry.core.basket_data import BasketData
from basketry.core.baskets import Baskets
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.core.thresholds import Number, to_fraction
from basketry.errors import ErrorCode, InputError, require_choice
from basketry.mining.apriori.candidates import NOT_PRUNED
from basketry.mining.apriori.levels import CandidateBatch
from basketry.mining.ordering import sort_itemsets
from basketry.mining.query import CandidateMethod, Database, Query, ResultLimitExceeded
from basketry.mining.search import count_by_size
from basketry.output.sections import Paragraph
from basketry.reading.reader import as_baskets
from basketry.results.explanation import Explanation
from basketry.results.itemsets import Itemsets
from basketry.teaching import apriori
from basketry.teaching.condensing import explain_condensed
from basketry.teaching.exercise import (
    Exercise,
    describe_conclusion,
    describe_exercise,
    enumerate_rules,
)
from basketry.teaching.fptree import FpGrowthSolution

# Above these limits the tables are too long to read.
MAX_BASKETS, MAX_ITEMS, MAX_ITEMSETS, MAX_RULES = 100, 60, 200, 1000
_DEFAULT_MAX_ITEMSETS = 15


def explain(
    baskets: Baskets | Any,
    min_support: Number | None = None,
    min_confidence: Number = 0.5,
    *,
    min_count: int | None = None,
    kind: Literal["all", "closed", "maximal"] = "all",
    algorithm: AlgorithmName = "apriori",
    candidates: CandidateMethod | None = None,
) -> Explanation:
    """Solve a small exercise step by step, and show every intermediate table.

    Args:
        baskets: `Baskets`, or any source that `read_baskets` reads without options.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_confidence: The minimum fraction of the antecedent's baskets that contain the consequent.
        min_count: The minimum number of baskets. Give this or `min_support`. With neither, a
            threshold is chosen from the data.
        kind: With "closed" or "maximal", also derive those itemsets and return them as the answer.
        algorithm: "apriori" for the candidates of each level, or "growth" (also "fpgrowth") for the FP-tree.
        candidates: Apriori's candidate generation, "extend" (the default here) or "join".

    Returns:
        The worked solution, to print or to write.

    Raises:
        InputError: The baskets cannot be read, or the solution would be too long to read.
        OptionError: An option is out of range.

    Example:
        >>> solution = bk.explain("examples/textbook.csv", min_support=0.5, min_confidence=0.8)
        >>> len(solution.itemsets), len(solution.rules)
        (9, 5)
    """
    require_choice("kind", kind, ("all", "closed", "maximal"))
    data = as_baskets(baskets)
    request = SearchRequest.from_options(data.catalogue, len(data), min_support, min_count)
    request = request.with_algorithm("all", algorithm, candidates).with_rule_options(min_confidence)
    database = to_database(data)
    _check_input_size(database)
    request = replace(request, query=replace(request.query, algorithm="auto", category_pairs=()))
    request = apply_default_threshold(request, database, _DEFAULT_MAX_ITEMSETS)
    _check_solution_size(database, request.query.min_count)
    exercise = Exercise(
        database,
        [str(label) for label in data.items],
        [str(key + 1 if data.keys is None else key) for key in data.ids],
        request.query.min_count,
        None if min_support is None else to_fraction("min_support", min_support),
        request.rule_query.min_confidence,
    )

    if resolve_algorithm(algorithm) == "growth":
        lesson = FpGrowthSolution(exercise)
        steps = lesson.build_sections()
        frequent = _to_itemset_counts(
            [pair for pairs in lesson.itemsets_by_item.values() for pair in pairs]
        )
        candidate_frame = None
    else:
        levels = apriori.trace_levels(exercise, candidates or "extend")
        steps = apriori.describe_levels(exercise, levels, candidates or "extend")
        frequent = _collect_frequent_itemsets(levels, exercise.min_count)
        candidate_frame = _build_candidate_frame(data, levels, exercise.min_count)

    context = replace(build_context(data, request, None, None), default_consequents=None)
    all_itemsets = Itemsets(frequent, context)
    if kind == "all":
        answer, noun = all_itemsets, "frequent itemset"
    else:
        condensing_steps, is_kept = explain_condensed(exercise, frequent, kind)
        steps = [*steps, *condensing_steps]
        condensed_context = replace(context, settings=replace(context.settings, kind=kind))
        answer, noun = Itemsets(frequent.filter(is_kept), condensed_context), f"{kind} itemset"
    sections = [
        *(Paragraph(note.text) for note in context.notes),
        *describe_exercise(exercise),
        *steps,
        *describe_conclusion(
            exercise, answer._itemset_counts, noun, enumerate_rules(exercise, frequent)
        ),
    ]
    rules = association_rules(all_itemsets, min_confidence=min_confidence)
    return Explanation(sections, answer, rules, candidate_frame)


def _check_input_size(database: Database) -> None:
    """Raise `InputError` above `MAX_BASKETS` baskets or `MAX_ITEMS` items."""
    n_baskets, n_items = len(database.baskets), len(database.item_counts)
    if n_baskets > MAX_BASKETS or n_items > MAX_ITEMS:
        raise _build_size_error(
            f"{n_baskets:,} baskets and {n_items:,} items",
            f"Use at most {MAX_BASKETS} baskets and {MAX_ITEMS} items",
        )


def _check_solution_size(database: Database, min_count: int) -> None:
    """Raise `InputError` above `MAX_ITEMSETS` frequent itemsets or `MAX_RULES` candidate rules."""
    remedy = "Raise the threshold"
    try:
        size_counts = count_by_size(database, Query(min_count, algorithm="apriori"), MAX_ITEMSETS)
    except ResultLimitExceeded:
        raise _build_size_error(f"more than {MAX_ITEMSETS} frequent itemsets", remedy) from None
    rule_count = sum(count * (2**size - 2) for size, count in size_counts.items())
    if rule_count > MAX_RULES:
        raise _build_size_error(f"{rule_count:,} candidate rules", remedy)


def _build_size_error(excess: str, remedy: str) -> InputError:
    return InputError(
        f"A worked solution with {excess} would be too long to read. {remedy}. For the rules "
        "without the steps, use association_rules (basketry rules).",
        code=ErrorCode.INPUT_TOO_LARGE,
    )


def _to_itemset_counts(pairs: Sequence[tuple[Collection[int], int]]) -> ItemsetCounts:
    """Convert (item codes, count) pairs to `ItemsetCounts` in result order."""
    sizes = np.array([len(items) for items, _ in pairs], np.int64)
    codes = np.array([code for items, _ in pairs for code in sorted(items)], np.int32)
    counts = np.array([count for _, count in pairs], np.int64)
    return sort_itemsets(ItemsetCounts(ItemLists.from_sizes(sizes, codes), counts))


def _collect_frequent_itemsets(levels: list[CandidateBatch], min_count: int) -> ItemsetCounts:
    return _to_itemset_counts(
        [
            (items, count)
            for level in levels
            for items, count in zip(level.items, level.counts, strict=True)
            if count >= min_count
        ]
    )


def _build_candidate_frame(
    data: BasketData, levels: list[CandidateBatch], min_count: int
) -> pl.DataFrame:
    """Return a row per Apriori candidate. A pruned one has `rare_subset` instead of `count`."""
    labels = np.array(data.items, object)
    rows = []
    for level in levels:
        for codes, subset_index, count in zip(*level, strict=True):
            if subset_index == NOT_PRUNED:
                reported_count, subset = int(count), None
            else:
                subset_codes = apriori.get_infrequent_subset(codes, subset_index)
                reported_count, subset = None, labels[subset_codes].tolist()
            is_frequent = bool(count >= min_count)
            rows.append((labels[codes].tolist(), len(codes), reported_count, is_frequent, subset))
    itemset_dtype = pl.List(data.catalogue.labels.dtype)
    schema = {
        "items": itemset_dtype,
        "size": pl.Int64(),
        "count": pl.Int64(),
        "frequent": pl.Boolean(),
        "rare_subset": itemset_dtype,
    }
    return pl.DataFrame(rows, schema, orient="row")
