"""Pseudo-projection: find a pattern's extensions by scanning the entries after its occurrences.

This handles events of several items, and gaps. An extension either joins the event of an occurrence,
or starts an event in its window. Overlapping windows are scanned once.
"""

from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import Span, prefetch, span
from basketry.sequences.database import Entries
from basketry.sequences.state import (
    COUNT,
    CURSOR,
    LAST_SEQUENCE,
    TALLY_SIZE,
    TOTAL,
    Frame,
    Workspace,
)

_PREFETCH_DISTANCE = 8


@inline_kernel
def _prefetch_entry(entries: Entries, entry: int) -> None:
    prefetch(entries.items, entry)
    prefetch(entries.event_ends, entry)
    prefetch(entries.window_ends, entry)
    prefetch(entries.sequences, entry)


@kernel
def tally_extensions(entries: Entries, workspace: Workspace, occurrences: Span, length: int) -> int:
    """Fill the tallies, list their tokens in `workspace.tokens`, and return the number of those."""
    items, tallies = span(entries.items, 0), span(workspace.tallies, 0)
    tokens, token_count, scanned_end, steps = span(workspace.tokens, 0), 0, 0, 0
    for index in range(length):
        entry = occurrences[index]
        _prefetch_entry(entries, occurrences[min(index + _PREFETCH_DISTANCE, length - 1)])
        event_end, window_end = (
            span(entries.event_ends, 0)[entry],
            span(entries.window_ends, 0)[entry],
        )
        mark, window_start = span(entries.sequences, 0)[entry] + 1, max(event_end, scanned_end)
        for other in range(entry + 1, event_end):
            token_count += _tally_token(tallies, 2 * items[other], mark, span(tokens, token_count))
        for other in range(window_start, window_end):
            token_count += _tally_token(
                tallies, 2 * items[other] + 1, mark, span(tokens, token_count)
            )
        steps += 4 + int(event_end - entry) + int(window_end - window_start)
        scanned_end = window_end
    workspace.registers[0]["steps"] += steps
    return token_count


@inline_kernel
def _tally_token(tallies: Span, token: int, mark: int, output: Span) -> int:
    """Count one entry of the sequence `mark - 1`. Return 1 if `token`, written to `output`, is new."""
    tally = span(tallies, TALLY_SIZE * token)
    total = tally[TOTAL]
    output[0] = token
    tally[TOTAL] = total + 1
    tally[COUNT] += tally[LAST_SEQUENCE] != mark
    tally[LAST_SEQUENCE] = mark
    return int(total == 0)


@kernel
def deliver_occurrences(
    entries: Entries,
    workspace: Workspace,
    frame: Frame,
    occurrences: Span,
    length: int,
    is_simple: int,
) -> None:
    """Write the occurrence list of each candidate of `frame`, whose offsets must be set."""
    items, tallies = span(entries.items, 0), span(workspace.tallies, 0)
    candidate_count, tokens = frame["candidate_count"], span(workspace.cells, frame["start"])
    output = span(workspace.cells, frame["occurrences_start"])
    for candidate in range(candidate_count):
        tallies[TALLY_SIZE * tokens[candidate] + CURSOR] = (
            tokens[2 * candidate_count + candidate] + 1
        )
    scanned_end = 0
    for index in range(length):
        entry = occurrences[index]
        _prefetch_entry(entries, occurrences[min(index + _PREFETCH_DISTANCE, length - 1)])
        event_end, window_end = (
            span(entries.event_ends, 0)[entry],
            span(entries.window_ends, 0)[entry],
        )
        mark = -1 - index
        for other in range(entry + 1, event_end):
            _deliver_entry(span(tallies, TALLY_SIZE * 2 * items[other]), other, mark, 0, output)
        for other in range(max(event_end, scanned_end), window_end):
            tally = span(tallies, TALLY_SIZE * (2 * items[other] + 1))
            _deliver_entry(tally, other, mark, is_simple, output)
        scanned_end = window_end


@inline_kernel
def _deliver_entry(tally: Span, entry: int, mark: int, is_first_only: int, output: Span) -> None:
    """Append `entry` to its token's list. `CURSOR` is 1-based, and 0 for a token with no list."""
    cursor = tally[CURSOR]
    if cursor and not (is_first_only and tally[LAST_SEQUENCE] == mark):
        output[cursor - 1] = entry
        tally[CURSOR] = cursor + 1
        tally[LAST_SEQUENCE] = mark


@kernel
def list_item_occurrences(
    entries: Entries, cursors: Span, last_sequences: Span, output: Span, is_simple: int
) -> None:
    """Write each entry to `output[cursors[item]]`, if `output` is not empty, and advance that cursor.

    With `is_simple`, only an item's first entry in a sequence counts. `last_sequences` starts as -1.
    """
    for entry in range(len(entries.items)):
        item, sequence = span(entries.items, 0)[entry], span(entries.sequences, 0)[entry]
        if not is_simple or span(last_sequences, 0)[item] != sequence:
            span(last_sequences, 0)[item] = sequence
            if len(output):
                span(output, 0)[span(cursors, 0)[item]] = entry
            span(cursors, 0)[item] += 1
