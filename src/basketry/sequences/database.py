"""Sequences as the flat arrays that a search reads."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from basketry.core.arrays import compute_offsets
from basketry.core.sequence_data import SequenceData
from basketry.errors import ErrorCode, InputError
from basketry.mining.query import UNLIMITED, Query
from basketry.runtime import policy
from basketry.runtime.array_types import BoolArray, Int32Array, Int64Array
from basketry.runtime.kernel import kernel
from basketry.runtime.primitives import span

_MAX_ENTRIES = UNLIMITED // 3
"""A frame indexes up to two occurrences for each entry with int32 values."""


class Entries(NamedTuple):
    """The entries that can be part of a result, by sequence, event and item code."""

    items: Int32Array
    event_ends: Int32Array
    """The index past the last entry of each entry's event."""
    window_ends: Int32Array
    """The index past the last entry that may follow each entry in a match. It never decreases."""
    sequences: Int32Array
    sequence_starts: Int32Array
    """The index of the first entry of each sequence, and then the number of entries."""


class EventArrays(NamedTuple):
    """The arrays of a `SequenceData`, and the gap constraint."""

    sequence_offsets: Int64Array
    event_offsets: Int64Array
    codes: Int32Array
    times: Int64Array
    """Empty unless `max_gap` is in microseconds."""
    max_gap: int


@dataclass(frozen=True, eq=False)
class SequenceDatabase:
    """The input of a search, and the number of sequences that contain each item."""

    arrays: EventArrays
    item_counts: Int64Array
    has_gap: bool

    @classmethod
    def from_data(cls, data: SequenceData, max_gap: int | timedelta | None) -> Self:
        """An integer `max_gap` counts events. A `timedelta` requires `data.times`."""
        if len(data.events.codes) > _MAX_ENTRIES:
            raise InputError(
                f"{data.summary.source} has {len(data.events.codes):,} items in its events, and the "
                f"limit is {_MAX_ENTRIES:,}. Mine a sample of the sequences.",
                code=ErrorCode.INPUT_TOO_LARGE,
            )
        times, gap = np.empty(0, np.int64), max_gap or UNLIMITED
        if isinstance(gap, timedelta):
            assert data.times is not None
            times, gap = data.times, gap // timedelta(microseconds=1)
        arrays = EventArrays(
            data.offsets, *data.events.to_kernel_arrays(), times, min(gap, 1 << 62)
        )
        item_counts = np.zeros(len(data.baskets.catalogue), np.int64)
        count = policy.select_implementation(count_item_sequences, len(arrays.codes))
        count(arrays, np.full(len(item_counts), -1, np.int32), item_counts)
        return cls(arrays, item_counts, max_gap is not None)

    def __len__(self) -> int:
        return len(self.arrays.sequence_offsets) - 1

    @cached_property
    def entry_offsets(self) -> Int64Array:
        """The index in `arrays.codes` at which each sequence starts."""
        return self.arrays.event_offsets[self.arrays.sequence_offsets]

    def build_entries(self, query: Query) -> Entries:
        """Drop the infrequent items, and the sequences that lack an item of `query.containing`."""
        arrays, is_kept = self.arrays, self.item_counts >= query.min_count
        if query.kind != "closed":  # closure is evaluated on all items
            is_kept[list(query.excluding)] = False
        is_selected = np.ones(len(self), np.bool_)
        for code in query.containing:
            is_selected &= np.diff(compute_offsets(arrays.codes == code)[self.entry_offsets]) > 0
        columns = [np.empty(len(arrays.codes) + 1, np.int32) for _ in range(4)]
        entries = Entries(*columns, np.zeros(len(self) + 1, np.int32))  # type: ignore[call-arg]
        event_starts = np.empty(np.diff(arrays.sequence_offsets).max(initial=0) + 1, np.int32)
        write = policy.select_implementation(write_entries, len(arrays.codes))
        write(arrays, is_kept, is_selected, event_starts, entries)
        length = entries.sequence_starts[-1]
        return Entries(*(column[:length] for column in columns), entries.sequence_starts)  # type: ignore[call-arg]


@kernel
def count_item_sequences(
    arrays: EventArrays, last_sequences: Int32Array, counts: Int64Array
) -> None:
    """Add to `counts` the number of sequences with each item. `last_sequences` starts as all -1."""
    offsets, codes = span(arrays.event_offsets, 0), span(arrays.codes, 0)
    for sequence in range(len(arrays.sequence_offsets) - 1):
        bounds = span(arrays.sequence_offsets, sequence)
        for entry in range(offsets[bounds[0]], offsets[bounds[1]]):
            span(counts, 0)[codes[entry]] += span(last_sequences, 0)[codes[entry]] != sequence
            span(last_sequences, 0)[codes[entry]] = sequence


@kernel
def write_entries(
    arrays: EventArrays,
    is_kept: BoolArray,
    is_selected: BoolArray,
    event_starts: Int32Array,
    entries: Entries,
) -> None:
    """Fill `entries` with the kept items of the selected sequences. `event_starts` is scratch."""
    codes, starts, length = span(arrays.codes, 0), span(event_starts, 0), 0
    for sequence in range(len(is_selected)):
        first_event = arrays.sequence_offsets[sequence]
        event_count = (arrays.sequence_offsets[sequence + 1] - first_event) * is_selected[sequence]
        offsets = span(arrays.event_offsets, first_event)
        for event in range(event_count):
            starts[event] = length
            for entry in range(offsets[event], offsets[event + 1]):
                span(entries.items, 0)[length] = codes[entry]
                length += int(span(is_kept, 0)[codes[entry]])
        starts[event_count] = length
        entries.sequence_starts[sequence + 1] = length
        window_stop = 0
        for event in range(event_count):
            if len(arrays.times):
                times = span(arrays.times, first_event)
                while (
                    window_stop < event_count
                    and times[window_stop] - times[event] <= arrays.max_gap
                ):
                    window_stop += 1
            else:
                window_stop = min(event + 1 + arrays.max_gap, event_count)
            for entry in range(starts[event], starts[event + 1]):
                span(entries.event_ends, 0)[entry] = starts[event + 1]
                span(entries.window_ends, 0)[entry] = starts[window_stop]
                span(entries.sequences, 0)[entry] = sequence
