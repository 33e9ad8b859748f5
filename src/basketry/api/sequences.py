"""`mine_sequences`."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal

from basketry.api.execution.context import build_context
from basketry.api.execution.job import run_job
from basketry.api.execution.limit_errors import (
    MAX_RESULTS_REMEDY,
    build_limit_error,
    describe_excess,
)
from basketry.api.execution.request import SearchRequest, resolve_max_results
from basketry.api.execution.thresholds import (
    DEFAULT_MAX_PATTERNS,
    REMEDY_TOLERANCE,
    record_default_threshold,
)
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Items
from basketry.core.durations import parse_duration
from basketry.core.item_lists import ItemsetCounts
from basketry.core.sequence_data import SequenceData
from basketry.core.thresholds import Number, validate_integer
from basketry.errors import ErrorCode, Message, OptionError, Options, require_choice
from basketry.mining.query import MAX_RESULTS, ResultLimitExceeded
from basketry.reading.sequences import as_sequences
from basketry.results.sequences import Sequences
from basketry.sequences import search
from basketry.sequences.database import SequenceDatabase


def mine_sequences(
    data: Baskets | Any,
    min_support: Number | None = None,
    *,
    min_count: int | None = None,
    max_gap: int | str | timedelta | None = None,
    top: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    kind: Literal["all", "closed"] = "all",
    containing: Items | None = None,
    excluding: Items | None = None,
    max_results: int | None = MAX_RESULTS,
    threads: int | None = None,
    progress: bool | None = None,
) -> Sequences:
    """Find the ordered patterns that many sequences contain, such as customers' purchases.

    Args:
        data: `Baskets` with customers and times, order lines or an event log, a file with one
            sequence a line, or a list of sequences. In a list, an event is an item or a list of them.
        min_support: The minimum fraction of sequences, in (0, 1], such as 0.01, "1%" or "2/3".
        min_count: The minimum number of sequences. Give this or `min_support`. With neither, a
            threshold is chosen from the data.
        max_gap: The most time between consecutive matched events, such as "30d" or a `timedelta`.
            An integer counts events, and 1 means adjacent.
        top: The number of most frequent patterns to keep. It needs no threshold.
        min_size: The minimum number of items in a pattern, over all its events.
        max_size: The maximum number of items in a pattern.
        kind: "all" or "closed". It is evaluated on all the data, before the size and item
            constraints.
        containing: An item or items, all of which each result must contain.
        excluding: An item or items, none of which a result may contain.
        max_results: The row count above which to raise `TooManyResults`. None is no limit.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The patterns with their counts, most frequent first.

    Raises:
        InputError: The data cannot be read.
        OptionError: An option is invalid, or the data has no customers or no order.
        TooManyResults: The result would exceed `max_results`.

    Example:
        >>> visits = [["tent", ["stove", "gas"]], ["tent", "map", ["stove", "gas"]], ["gas", "tent"]]
        >>> bk.mine_sequences(visits, min_count=2, kind="closed", min_size=2).to_polars().rows()
        [([['tent'], ['gas', 'stove']], 3, 2, 0.6666666666666666)]
    """
    with run_job(threads, progress):
        require_choice("kind", kind, ("all", "closed"))
        result_limit, gap = resolve_max_results(max_results), _parse_max_gap(max_gap)
        sequences = as_sequences(data)
        request = (
            SearchRequest.from_options(
                sequences.baskets.catalogue,
                len(sequences),
                min_support,
                min_count,
                top=top,
                min_size=min_size,
                max_size=max_size,
                containing=containing,
                excluding=excluding,
            )
            .with_algorithm(kind, "auto", None)
            .with_notes(sequences.notes)
        )
        _require_times(sequences, gap, max_gap)
        database = SequenceDatabase.from_data(sequences, gap)
        if top is None and not request.has_threshold:
            request = _apply_default_threshold(request, database)
        patterns = _mine_within_limit(database, request, result_limit)
        if not request.has_threshold:  # report the threshold that `top` implies
            request = request.with_min_count(
                int(patterns.counts.min(initial=max(len(sequences), 1)))
            )
        context = build_context(sequences.baskets, request, threads, progress, database.item_counts)
        gap_setting = (
            gap if gap is None or isinstance(gap, int) else str(max_gap).removesuffix(", 0:00:00")
        )
        settings = replace(context.settings, unit="sequence", max_gap=gap_setting)
        summary_lines = context.summary_lines if sequences.summary.layout != "sequences" else ()
        return Sequences(
            patterns, replace(context, settings=settings, baskets=None, summary_lines=summary_lines)
        )


def _parse_max_gap(max_gap: object) -> int | timedelta | None:
    """Return a number of events or a duration. Text of digits, as from the command, counts events."""
    if isinstance(max_gap, str) and max_gap.strip().isdecimal():
        max_gap = int(max_gap)
    if isinstance(max_gap, str | timedelta):
        return parse_duration("max_gap", max_gap)
    return None if max_gap is None else validate_integer("max_gap", max_gap)


def _require_times(sequences: SequenceData, gap: int | timedelta | None, max_gap: object) -> None:
    if isinstance(gap, timedelta) and sequences.times is None:
        raise OptionError(
            Options(max_gap=max_gap),
            f" is a duration, but {sequences.summary.source} has only an order of events. Count "
            "events, as in ",
            Options(max_gap=1),
            ", or read a table with dates in ",
            Options(time=...),
            ".",
            code=ErrorCode.MISSING_ROLE,
        )


def _apply_default_threshold(request: SearchRequest, database: SequenceDatabase) -> SearchRequest:
    """Choose about the lowest count that gives `DEFAULT_MAX_PATTERNS` of two or more items."""
    query = request.query
    query = replace(query, min_size=min(max(query.min_size, 2), query.max_size))
    min_count = search.find_lowest_count(database, query, DEFAULT_MAX_PATTERNS, 2, 0.05)
    return record_default_threshold(request, min_count)


def _mine_within_limit(
    database: SequenceDatabase, request: SearchRequest, max_results: float
) -> ItemsetCounts:
    """Return the patterns of `request`, or raise `TooManyResults` with a threshold that fits."""
    query, top = request.query, request.settings.top
    try:
        if top is None:
            return search.mine_patterns(database, query, max_results)
        return search.mine_top_patterns(database, query, top, max_results)
    except ResultLimitExceeded as error:
        excess = describe_excess("sequences", min(max_results, 1 << 62), error)
        if isinstance(error, search.EstimatedLimitExceeded):
            excess += ", by an estimate from samples of the search"
    # Outside the handler, because the traceback keeps the memory of the failed search alive.
    feasible_count = search.find_lowest_count(
        database,
        query,
        int(max_results),
        query.min_count + 1,
        REMEDY_TOLERANCE,
        allows_estimates=True,
    )
    closed_remedy = "" if query.needs_supersets else Message(Options(kind="closed"), ", ")
    remedies = Message(
        closed_remedy, Options(max_gap=...), " or ", Options(max_size=3), MAX_RESULTS_REMEDY
    )
    raise build_limit_error(
        excess, query.min_count, feasible_count, None, remedies, max_count=len(database)
    )
