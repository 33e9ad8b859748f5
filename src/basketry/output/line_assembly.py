"""Concatenate string columns into lines of bytes, several times as fast as Polars does for lists."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets, mark_run_starts
from basketry.core.arrow import VIEW_BYTES, flatten_lists, get_string_buffers
from basketry.runtime import policy
from basketry.runtime.array_types import ByteArray, Int32Array, Int64Array
from basketry.runtime.kernel import kernel
from basketry.runtime.primitives import copy_bytes, span

# An Arrow string view is four int32 values: length, prefix, buffer index and offset. A string of up
# to `_INLINE_BYTES` is stored in the last three instead.
_INTS_PER_VIEW = 4
_LENGTH, _BUFFER_INDEX, _OFFSET = 0, 2, 3
_INLINE_BYTES = 12
_COMMA = ord(",")


class LineField(NamedTuple):
    """One column's bytes in each line: `prefix`, then strings `starts[row]:stops[row]` and commas."""

    prefix: ByteArray
    starts: Int64Array
    stops: Int64Array
    views: Int32Array
    view_bytes: ByteArray
    """The same memory as `views`."""
    data: ByteArray
    """Arrow's data buffers, concatenated."""
    buffer_offsets: Int64Array
    """The offset of each data buffer in `data`."""

    @classmethod
    def from_strings(
        cls, prefix: str, strings: pl.Series, starts: Int64Array, stops: Int64Array
    ) -> LineField:
        """Build a field whose line `row` has `strings[starts[row]:stops[row]]`."""
        views, buffers = get_string_buffers(strings)
        return cls(
            np.frombuffer(prefix.encode(), np.uint8),
            starts,
            stops,
            views.view(np.int32),
            views,
            np.concatenate([np.empty(0, np.uint8), *buffers]),
            compute_offsets(np.array(list(map(len, buffers)), np.int64)),
        )

    @classmethod
    def from_lists(cls, prefix: str, lists: pl.Series) -> LineField:
        """Build a field with one list of strings per line."""
        sizes, strings = flatten_lists(lists)
        offsets = compute_offsets(sizes)
        return cls.from_strings(prefix, strings, offsets[:-1], offsets[1:])

    @classmethod
    def from_scalars(
        cls, prefix: str, values: pl.Series, format_values: Callable[[pl.Series], pl.Series]
    ) -> LineField:
        """Build a field with one value per line, formatting each run of equal numbers only once.

        `format_values` must return strings without nulls.
        """
        is_run_start = np.ones(len(values), np.bool_)
        if values.dtype in (pl.Int64, pl.Float64) and not values.null_count():
            is_run_start = mark_run_starts(values.to_numpy().view(np.int64))
        stops = np.cumsum(is_run_start)
        strings = format_values(values.filter(is_run_start))
        return cls.from_strings(prefix, strings, stops - 1, stops)


def assemble_lines(fields: Sequence[LineField], terminator: str) -> bytes:
    """Return one line per row: its `fields` in order, followed by `terminator`."""
    zeros = np.zeros(len(fields[0].starts), np.int64)
    fields = [*fields, LineField.from_strings(terminator, pl.Series(dtype=pl.String), zeros, zeros)]
    step_count = sum(len(field.starts) + len(field.views) for field in fields)
    add_lengths = policy.select_implementation(add_field_lengths, step_count)
    write = policy.select_implementation(write_field, step_count)
    line_lengths = zeros.copy()
    for field in fields:
        add_lengths(field, line_lengths)
    line_offsets = compute_offsets(line_lengths)
    cursors, output = line_offsets[:-1].copy(), np.empty(line_offsets[-1], np.uint8)
    for field in fields:
        write(field, cursors, line_offsets[1:], output)
    return output.tobytes()


@kernel
def add_field_lengths(field: LineField, line_lengths: Int64Array) -> None:
    """Add to `line_lengths[row]` the number of bytes that `field` takes in that line."""
    views = span(field.views, 0)
    for row in range(len(line_lengths)):
        start, stop = field.starts[row], field.stops[row]
        length = len(field.prefix) + max(stop - start - 1, 0)
        for entry in range(start, stop):
            length += views[_INTS_PER_VIEW * entry + _LENGTH]
        line_lengths[row] += length


@kernel
def write_field(
    field: LineField, cursors: Int64Array, line_ends: Int64Array, output: ByteArray
) -> None:
    """Write `field` to `output` at each `cursors[row]`, and advance that cursor.

    Invariant: a line is final before its cursor. An inline string is copied at a fixed width, so it
    may leave garbage between the cursor and `line_ends[row]`, which later fields overwrite.
    """
    for row in range(len(cursors)):
        cursor, start, line_end = cursors[row], field.starts[row], line_ends[row]
        for index in range(len(field.prefix)):
            span(output, cursor)[index] = field.prefix[index]
        cursor += len(field.prefix)
        for entry in range(start, field.stops[row]):
            span(output, cursor)[0] = _COMMA  # branchless: the first entry overwrites its comma
            cursor += entry > start
            view = span(field.views, _INTS_PER_VIEW * entry)
            inline = span(field.view_bytes, VIEW_BYTES * (entry + 1) - _INLINE_BYTES)
            length = view[_LENGTH]
            if length > _INLINE_BYTES:
                source = span(field.data, field.buffer_offsets[view[_BUFFER_INDEX]] + view[_OFFSET])
                copy_bytes(source, span(output, cursor), length)
            elif cursor + _INLINE_BYTES <= line_end:
                copy_bytes(inline, span(output, cursor), _INLINE_BYTES)
            else:
                copy_bytes(inline, span(output, cursor), length)
            cursor += length
        cursors[row] = cursor
