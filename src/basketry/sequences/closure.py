"""Closure checks on the data alone, as in BIDE (Wang and Han, 2004), with no store of results.

An *insertion* is an item and a slot of a pattern: slot `2 * j` is a new event before its event `j`,
and slot `2 * j + 1` is within that event. A pattern is closed if no insertion matches in all of its
sequences. If one matches at all of its occurrences, the same holds for every descendant, so the
search skips them.
"""

from basketry.runtime.kernel import kernel
from basketry.runtime.primitives import Span, span
from basketry.sequences.database import Entries
from basketry.sequences.state import Workspace

CELLS_PER_ENTRY_AND_TOKEN = 8
"""A check needs this many scratch cells, times the sequence length plus 2, times the size plus 2."""
_REACHABLE, _MATCHING = 1, 2
"""Flags of an event of the data for the event `j` of the pattern: it may follow a match of the
events before `j`, and it has the items of `j`."""


@kernel
def has_common_insertion(
    entries: Entries,
    workspace: Workspace,
    size: int,
    occurrences: Span,
    length: int,
    scratch: Span,
    max_sequence_length: int,
    is_per_occurrence: int,
) -> bool:
    """Return whether one insertion into `workspace.pattern[:size]` matches in each of its sequences.

    With `is_per_occurrence`, it must end at each occurrence, and must precede the last token.
    """
    pattern, width = span(workspace.pattern, 0), max_sequence_length + 1
    bounds, events = scratch, span(scratch, size + 1)
    continues, flags = span(events, width), span(events, 2 * width)
    insertions = span(flags, (size + 1) * width)
    pattern_length = 0
    for index in range(size):
        bounds[pattern_length] = index
        pattern_length += int(pattern[index] & 1)
    bounds[pattern_length] = size
    insertion_count, last_sequence, event_count = -1, -1, 0
    for index in range(length):
        entry = occurrences[index]
        sequence = entries.sequences[entry]
        if sequence != last_sequence:
            last_sequence = sequence
            event_count = _flag_events(
                entries, sequence, pattern, bounds, pattern_length, events, flags
            )
        elif not is_per_occurrence:
            continue
        for event in range(event_count):
            continues[event] = not is_per_occurrence or events[event] <= entry < events[event + 1]
        insertion_count = _intersect_insertions(
            entries,
            workspace,
            bounds,
            pattern_length,
            events,
            event_count,
            flags,
            continues,
            insertions,
            insertion_count,
            is_per_occurrence,
        )
        workspace.registers[0]["steps"] += 4 * pattern_length * (events[event_count] - events[0])
        if insertion_count == 0:
            return False
    return True


@kernel
def _flag_events(
    entries: Entries,
    sequence: int,
    pattern: Span,
    bounds: Span,
    pattern_length: int,
    events: Span,
    flags: Span,
) -> int:
    """Write the first entry of each event of `sequence`, and a row of flags for each pattern event.

    Return the number of events. The last row, for an appended event, has only `_REACHABLE`.
    """
    items, event_count = span(entries.items, 0), 0
    events[0] = entries.sequence_starts[sequence]
    while events[event_count] < entries.sequence_starts[sequence + 1]:
        events[event_count + 1] = span(entries.event_ends, 0)[events[event_count]]
        flags[event_count] = _REACHABLE
        event_count += 1
    for pattern_event in range(pattern_length):
        row, window_end, stop = (
            span(flags, pattern_event * event_count),
            0,
            bounds[pattern_event + 1],
        )
        for event in range(event_count):
            row[event_count + event] = events[event] < window_end
            cursor = bounds[pattern_event]
            for entry in range(events[event], events[event + 1]):
                if items[entry] == pattern[cursor] >> 1:
                    cursor += 1
                    if cursor == stop:
                        break
            if cursor == stop:
                if row[event]:
                    window_end = span(entries.window_ends, 0)[events[event]]
                row[event] |= _MATCHING
    return event_count


@kernel
def _intersect_insertions(
    entries: Entries,
    workspace: Workspace,
    bounds: Span,
    pattern_length: int,
    events: Span,
    event_count: int,
    flags: Span,
    continues: Span,
    insertions: Span,
    insertion_count: int,
    is_per_occurrence: int,
) -> int:
    """Keep the (slot, item) pairs of `insertions` that match in one sequence, and return their count.

    An `insertion_count` of -1 stands for all pairs. Slots are visited from the last, and `continues`
    says whether the rest of the pattern can follow each event.
    """
    items, stamps = span(entries.items, 0), span(workspace.stamps, 0)
    pattern, registers = span(workspace.pattern, 0), workspace.registers[0]
    kept_count = cursor = 0
    for slot in range(2 * pattern_length - is_per_occurrence, -1, -1):
        row, is_within = span(flags, (slot >> 1) * event_count), slot & 1
        if insertion_count < 0 or insertions[2 * cursor] == slot:
            registers["stamp"] += 1
            stamp, required_flags = registers["stamp"], _REACHABLE | _MATCHING * is_within
            if is_within:
                for index in range(bounds[slot >> 1], bounds[(slot >> 1) + 1]):
                    stamps[pattern[index] >> 1] = stamp
            max_item = len(workspace.stamps)
            if is_per_occurrence and slot == 2 * pattern_length - 1:
                max_item = pattern[bounds[pattern_length] - 1] >> 1
            for event in range(event_count):
                if continues[event] and row[event] & required_flags == required_flags:
                    for entry in range(events[event], events[event + 1]):
                        item = items[entry]
                        if insertion_count < 0 and stamps[item] != stamp and item < max_item:
                            insertions[2 * kept_count], insertions[2 * kept_count + 1] = slot, item
                            kept_count += 1
                        stamps[item] = stamp
            while cursor < insertion_count and insertions[2 * cursor] == slot:
                item = insertions[2 * cursor + 1]
                insertions[2 * kept_count], insertions[2 * kept_count + 1] = slot, item
                kept_count += int(stamps[item] == stamp)
                cursor += 1
            if cursor == insertion_count:
                break
        if is_within:
            next_match = events[event_count]
            for event in range(event_count - 1, -1, -1):
                is_match = continues[event] and row[event] & _MATCHING
                continues[event] = next_match < span(entries.window_ends, 0)[events[event]]
                if is_match:
                    next_match = events[event]
    return kept_count
