"""Read any source of sequences into `SequenceData`: baskets, event logs, lists and sequence files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets, mark_run_starts
from basketry.core.arrow import compute_dense_ranks
from basketry.core.basket_data import BasketData
from basketry.core.baskets import Baskets
from basketry.core.item_lists import ItemLists
from basketry.core.sequence_data import SequenceData
from basketry.core.settings import Note
from basketry.core.summary import format_count
from basketry.errors import ErrorCode, InputError, Message, OptionError, Options
from basketry.reading.decoding import Utf8File
from basketry.reading.files import File
from basketry.reading.formats.collections import collect_baskets
from basketry.reading.formats.detection import InputFormat, detect_format
from basketry.reading.formats.directories import resolve_files
from basketry.reading.formats.in_memory import materialize_data
from basketry.reading.formats.opening import has_named_columns, open_sources, sample_table
from basketry.reading.formats.sequence_files import (
    CollectedSequences,
    find_separator,
    open_sequence_file,
)
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions
from basketry.reading.reader import read_collections, read_source, suggest_read_baskets

_EVENT_LOG_PATTERNS = {
    "customer": r"(case|trace|sequence|session|patient)(id|key|conceptname)?",
    "item": r"(activity|event|action|page|item)(name|type)?|conceptname",
    "time": r"(event|start|complete|end|time)?(timestamp|time|date|datetime)|step|position",
}
"""The names of an event log's columns, in lower case and with letters only."""
_MINIMAL_LOG_PATTERNS = _EVENT_LOG_PATTERNS | {
    "customer": rf"{_EVENT_LOG_PATTERNS['customer']}|(customer|user)(id)?",
    "item": rf"{_EVENT_LOG_PATTERNS['item']}|product",
}
"""For a table of three columns, which has no basket key, quantity or status to infer."""
_SEPARATORS_BY_NAME = {"tab": "\t", "space": None, " ": None}


def as_sequences(source: Any) -> SequenceData:
    """Return `source` as sequences, reading it with no options if it is not yet read."""
    if isinstance(source, SequenceData):
        return source
    if isinstance(source, Baskets):
        return group_baskets(source._data)
    with suggest_read_baskets():
        return read_sequences(source, ReadOptions())


def read_sequences(source: Any, options: ReadOptions) -> SequenceData:
    """Read a table of order lines or events, lists of sequences, or files with one a line."""
    files = resolve_files(source, options)
    data = None if files else materialize_data(source)
    if files and all(_is_sequence_file(file, options) for file in files):
        parts = [_open_file(file, options) for file in files]
    elif isinstance(data, list | dict) and not has_named_columns(data):
        parts = [_collect_sequences(data)]
    else:
        options = _add_event_log_roles(files, data, options)
        return group_baskets(read_source(files or data, options))
    paths = tuple(file.path for file in files if file.path)
    events = read_collections([part.events for part in parts], options, paths)
    offsets = compute_offsets(np.concatenate([part.lengths for part in parts]))
    if len(events) != offsets[-1]:
        raise OptionError(
            Options(max_basket_size=options.max_basket_size),
            " does not apply to a file with one sequence a line. Omit it.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )
    text = (
        f"Read {format_count(len(offsets) - 1, 'sequence')} with "
        f"{format_count(len(events), 'event')} from {events.summary.source}."
    )
    events = replace(events, summary=replace(events.summary, layout="sequences"))
    return SequenceData(events.lists, offsets, events, notes=(Note("chosen", text),))


def _is_sequence_file(file: File, options: ReadOptions) -> bool:
    """Return whether `file` is text whose lines are lists of items, as opposed to a table."""
    if detect_format(file) != InputFormat.TEXT or options.get_column_names() or options.names:
        return False
    if options.layout is not None or options.header or options.skip_rows or options.preset:
        return options.layout == "lists" and not (options.header or options.skip_rows)
    if (
        options.header is False
        or _get_separator(Utf8File.from_file(file, options.encoding), options) is None
    ):
        return True
    if _add_event_log_roles([file], None, options) is not options:
        return False
    opened = open_sources([file], None, options)[0]
    if not isinstance(opened, OpenedTable):
        return False
    plan = opened.plan.options
    return opened.table.is_ragged and plan.layout == "lists" and not plan.has("basket")


def _get_separator(file: Utf8File, options: ReadOptions) -> str | None:
    if options.separator is None:
        return find_separator(file)
    return _SEPARATORS_BY_NAME.get(options.separator, options.separator)


def _open_file(file: File, options: ReadOptions) -> CollectedSequences:
    text_file = Utf8File.from_file(file, options.encoding)
    return open_sequence_file(text_file, _get_separator(text_file, options))


def _collect_sequences(data: list[Any] | dict[Any, Any]) -> CollectedSequences:
    """Encode a list or a dict of sequences, whose events are items or collections of items."""
    name = "the list"
    sequences = [_to_events(row) for row in (data.values() if isinstance(data, dict) else data)]
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    if set(map(type, chain.from_iterable(sequences))) <= {str, int}:
        collected = collect_baskets(name, sequences)
        events = ItemLists.from_matrix(collected.lists.codes[:, None])
        return CollectedSequences(collected._replace(lists=events), lengths)
    baskets = [
        event if isinstance(event, Iterable) and not isinstance(event, str | bytes) else (event,)
        for event in chain.from_iterable(sequences)
    ]
    return CollectedSequences(collect_baskets(name, baskets), lengths)


def _to_events(row: Any) -> Sequence[Any]:
    if isinstance(row, list | tuple):
        return row
    if isinstance(row, str | bytes | Mapping | set | frozenset) or not isinstance(row, Iterable):
        raise InputError(
            f"The list has {row!r:.60} where a sequence is expected. Pass a list of sequences, each "
            'a list of events in order: [["tea", ["jam", "scones"]], ["tea", "jam"]].',
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    return list(row)


def _add_event_log_roles(files: list[File], data: Any, options: ReadOptions) -> ReadOptions:
    """Return `options` for an event log, whose case and time are the basket key, or else unchanged."""
    if options.has("basket") or options.preset or options.layout not in (None, "long"):
        return options
    roles = {role: options.get_column_names(role) for role in _EVENT_LOG_PATTERNS}
    is_named = all(roles.values())
    if not is_named and (sample := sample_table(files, data, options, "activity")):
        patterns = _MINIMAL_LOG_PATTERNS if len(sample.names) == len(roles) else _EVENT_LOG_PATTERNS
        for role, pattern in patterns.items():
            matches = [
                name
                for name in sample.names
                if re.fullmatch(pattern, re.sub("[^a-z]", "", name.lower()))
            ]
            roles[role] = roles[role] or (matches if len(matches) == 1 else [])
    if not all(roles.values()):
        return options
    (customer,), (item,), time = roles.values()
    return replace(
        options, basket=[customer, *time], customer=customer, item=item, time=time, preset=False
    )


def group_baskets(baskets: BasketData) -> SequenceData:
    """Make a sequence of each customer's baskets. Those with the same time are one event."""
    customers, times = _get_customers_and_times(baskets)
    is_anonymous = customers.is_null().to_numpy()
    lacks_time = times.is_null().to_numpy() & ~is_anonymous
    rows = np.flatnonzero(~is_anonymous & ~lacks_time)
    if not len(rows):
        raise InputError(
            f"No basket of {baskets.summary.source} has both a customer and a time. Check the columns of ",
            Options(customer=...),
            " and ",
            Options(time=...),
            ".",
            code=ErrorCode.INSUFFICIENT_DATA,
        )
    owners, moments = compute_dense_ranks(customers[rows]), times[rows].to_physical().to_numpy()
    order = np.lexsort((moments, owners))
    owners, moments = owners[order], moments[order]
    starts_sequence = mark_run_starts(owners)
    starts_event = starts_sequence | mark_run_starts(moments)
    lists = baskets.lists.take(rows[order])
    events = ItemLists(lists.offsets[np.append(starts_event, True)], lists.codes).sort_unique()
    offsets = np.flatnonzero(np.append(starts_sequence[starts_event], True))
    left_out = {"anonymous basket": is_anonymous.sum(), "undated basket": lacks_time.sum()}
    texts = [
        f"Each of {format_count(len(offsets) - 1, 'customer')} is a sequence, with "
        f"{format_count(len(events), 'event')} in all.",
        *(
            f"Left out {format_count(int(count), noun)}."
            for noun, count in left_out.items()
            if count
        ),
    ]
    event_times = moments[starts_event] if times.dtype.is_temporal() else None
    return SequenceData(
        events, offsets, baskets, event_times, tuple(Note("chosen", text) for text in texts)
    )


def _get_customers_and_times(baskets: BasketData) -> tuple[pl.Series, pl.Series]:
    """Return the customers, and the times or step numbers. Raise an error that names what is missing."""
    metadata = baskets.metadata.require_roles("customer", "time")
    customers, times = (
        metadata.customers,
        metadata.times if metadata.steps is None else metadata.steps,
    )
    if customers is None or times is None:
        missing = {
            role: ...
            for role, values in {"customer": customers, "time": times}.items()
            if values is None
        }
        raise OptionError(
            f"Sequences need to know whose each basket is, and its order, but "
            f"{baskets.summary.source} has no {' and no '.join(missing)} column. "
            "Name the columns with ",
            Options(**missing),
            Message(". The time may be dates or step numbers." if times is None else "."),
            code=ErrorCode.MISSING_ROLE,
        )
    if baskets.catalogue.category_pairs:
        raise OptionError(
            "Sequences cannot mix items and their categories. Replace ",
            Options(category=...),
            " with ",
            Options(level=...),
            " to mine the categories alone.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )
    # Local times repeat an hour when daylight saving ends, so they may not give the order.
    utc_times = metadata.utc_times
    has_utc_times = utc_times is not None and utc_times.null_count() == times.null_count()
    return customers, utc_times if has_utc_times and utc_times is not None else times
