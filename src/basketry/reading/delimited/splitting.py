"""The kernel that indexes the fields of a block of delimited text, 64 bytes at a time.

It extracts separator offsets from bit masks, as simdjson does (Langdale and Lemire, "Parsing Gigabytes
of JSON per Second", 2019). It accepts a subset of the grammar in `records`, and the `csv` module
parses any block that it rejects. It drops only empty lines, and lists other possible non-data rows.
"""

from typing import NamedTuple

import numpy as np

from basketry.core.arrow import WORD_BYTES
from basketry.core.normalization import SPACES
from basketry.reading.delimited.records import CsvDialect
from basketry.reading.encoding.hashing import hash_text
from basketry.reading.inference.sample import Row
from basketry.runtime import policy
from basketry.runtime.array_types import ByteArray, Int32Array, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import (
    ONE,
    Span,
    count_trailing_zeros,
    load_word,
    mask_equal_bytes,
    popcount,
    span,
)

PADDING = bytes(64)
"""Must follow the text, because the kernels load whole words and vectors."""

QUOTE, LINE_FEED, CARRIAGE_RETURN, SPACE = b'"\n\r '
REJECTED = -1
"""The row count that `index_fields` returns for a block that it does not accept."""
_OUTSIDE, _INSIDE, _ESCAPED, _INVALID = range(4)
"""The quoting states. `_ESCAPED` is between the two characters of a doubled quote."""


def _build_content_table(separator: str) -> ByteArray:
    """Return a flag for each little-endian pair of bytes: whether it surely starts field content.

    White space, quotes and `separator` are not content.
    """
    table = np.ones((256, 256), np.uint8)
    table[:, 0x80:0xC0] = False  # UTF-8 continuation bytes
    for first_byte, *other_bytes in map(str.encode, SPACES + separator + '"'):
        table[other_bytes[0] if other_bytes else slice(None), first_byte] = False
    return table.ravel()


class ScanParameters(NamedTuple):
    """A `CsvDialect` in types that kernels accept, and the filters that select suspect rows."""

    separator: int
    has_quoting: bool
    skips_spaces: bool
    max_fields: int
    """The last of this many fields extends to the end of its row."""
    content_table: ByteArray
    header_field: int = 0
    """The field by which a repeated header is detected. Not the first, which may have a BOM."""
    header_name_length: int = 0
    """The length in bytes of the header's name in that field, or 0 if there is no header."""
    header_name_hash: int = 0
    """The `hash_text` of up to `WORD_BYTES` leading bytes of that name."""

    @classmethod
    def from_dialect(
        cls, dialect: CsvDialect, header: Row, max_fields: int
    ) -> ScanParameters | None:
        """Return None for single quotes, or if no name in `header` has a unique serialization."""
        if dialect.has_single_quotes:
            return None
        parameters = cls(
            ord(dialect.separator),
            dialect.has_quoting,
            dialect.skips_spaces,
            max_fields,
            _build_content_table(dialect.separator),
        )
        for field, name in enumerate(header):
            if field and name and name.isprintable() and '"' not in name:
                encoded = name.encode()
                text = np.frombuffer(encoded + PADDING, np.uint8)
                name_hash = policy.get_interpreted(hash_text)(text, min(len(encoded), WORD_BYTES))
                return parameters._replace(
                    header_field=field,
                    header_name_length=len(encoded),
                    header_name_hash=int(name_hash),
                )
        return None if len(header) > 1 else parameters


class FieldIndex(NamedTuple):
    """The positions of the rows and fields of a block."""

    text: ByteArray
    ends: Int32Array
    """Field `f` of the block is `text[ends[f] + 1 : ends[f + 1]]`, and `ends[0]` is -1."""
    first_fields: Int32Array
    """The number `f` of the first field of each row."""
    widths: Int32Array
    """The number of fields in each row."""

    @property
    def row_count(self) -> int:
        return len(self.first_fields)

    def decode_rows(self, rows: IntArray) -> list[str]:
        """Return the unparsed text of each of `rows`."""
        first_fields, text = self.first_fields[rows], self.text.data
        starts = (self.ends[first_fields] + 1).tolist()
        stops = self.ends[first_fields + self.widths[rows]].tolist()
        return [str(text[start:stop], "utf-8") for start, stop in zip(starts, stops, strict=True)]

    def drop_rows(self, rows: IntArray) -> FieldIndex:
        if not len(rows):
            return self
        return self._replace(
            first_fields=np.delete(self.first_fields, rows), widths=np.delete(self.widths, rows)
        )


@kernel
def index_fields(
    index: FieldIndex, parameters: ScanParameters, suspect_rows: Int32Array
) -> tuple[int, int, int]:
    """Fill `index` from `index.text`, and `suspect_rows` with the possible non-data rows.

    Return the number of rows (or `REJECTED`), of empty lines, and of suspect rows.

    After each 64 bytes, `ends[:field_count]` has the offsets of all delimiters (separators and line
    ends) outside quotes, and `line_stops[:line_count]` has the field count at each line end. The
    unrolled loops write a few entries beyond those, so that they rarely branch.
    """
    text, ends, line_stops = span(index.text, 0), span(index.ends, 1), span(index.widths, 0)
    index.ends[0], field_count, line_count, state = -1, 0, 0, _OUTSIDE
    carry = ONE  # whether the byte before `start` is a delimiter
    for start in range(0, len(index.text) - 64, 64):
        quoted = 0 * ONE
        quotes = mask_equal_bytes(text, start, QUOTE) * parameters.has_quoting
        if quotes or state != _OUTSIDE:
            quoted, state = _mask_quoted_bytes(text, start, quotes, state, parameters.separator)
        if state == _INVALID:
            return REJECTED, 0, 0
        returns = mask_equal_bytes(text, start, CARRIAGE_RETURN)
        lone_returns = returns & ~mask_equal_bytes(text, start + 1, LINE_FEED)
        line_ends = (mask_equal_bytes(text, start, LINE_FEED) | lone_returns) & ~quoted
        delimiters = mask_equal_bytes(text, start, parameters.separator) & ~quoted | line_ends
        if parameters.separator == SPACE and parameters.skips_spaces:  # a run is one separator
            follows_delimiter, carry = delimiters << 1 | carry, delimiters >> 63 & 1
            delimiters = delimiters & ~follows_delimiter | line_ends
        cursor, line_count = line_count, line_count + popcount(line_ends)
        while True:
            for i in range(3):
                up_to_line_end = line_ends ^ line_ends - ONE
                line_stops[cursor + i] = field_count + popcount(delimiters & up_to_line_end)
                line_ends &= line_ends - ONE
            cursor += 3
            if not line_ends:
                break
        cursor, field_count = field_count, field_count + popcount(delimiters)
        while delimiters:
            for i in range(8):
                ends[cursor + i] = start + count_trailing_zeros(delimiters)
                delimiters &= delimiters - ONE
            cursor += 8
    if state != _OUTSIDE:
        return REJECTED, 0, 0
    return _index_rows(index, line_count, parameters, suspect_rows)


@inline_kernel
def _mask_quoted_bytes(
    text: Span, start: int, quotes: int, state: int, separator: int
) -> tuple[int, int]:
    """Return the mask of the 64 bytes from `start` that are in a quoted field, and the next state.

    `quotes` is the mask of the quote characters among them, and `state` the state before them.
    """
    quoted = -ONE * (state != _OUTSIDE)
    while quotes and state != _INVALID:
        offset, suffix_mask = start + count_trailing_zeros(quotes), quotes | -quotes
        quotes &= quotes - ONE
        if state == _ESCAPED:
            state = _INSIDE
        elif state == _OUTSIDE:
            if offset == 0 or _is_delimiter(text[offset - 1], separator):
                quoted, state = quoted ^ suffix_mask, _INSIDE
            elif text[offset - 1] == SPACE:
                state = _INVALID
        elif text[offset + 1] == QUOTE:
            state = _ESCAPED
        elif _is_delimiter(text[offset + 1], separator):
            quoted, state = quoted ^ suffix_mask, _OUTSIDE
        else:
            state = _INVALID
    return quoted, state


@inline_kernel
def _is_delimiter(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == LINE_FEED) | (byte == CARRIAGE_RETURN)


@inline_kernel
def _index_rows(
    index: FieldIndex, line_count: int, parameters: ScanParameters, suspect_rows: IntArray
) -> tuple[int, int, int]:
    """Fill `index.first_fields` and `index.widths` for the non-empty lines. Return as `index_fields`.

    On entry, `index.widths` holds the cumulative field count of each line.
    """
    text, widths = span(index.text, 0), span(index.widths, 0)
    first_fields = span(index.first_fields, 0)
    first_field = row_count = suspect_count = 0
    for line in range(line_count):
        ends, width = span(index.ends, first_field), widths[line] - first_field
        first_fields[row_count], widths[row_count] = first_field, min(width, parameters.max_fields)
        first_field += width
        start, stop = ends[0] + ONE, ends[width] + 0 * ONE
        if stop - start <= (text[start] == CARRIAGE_RETURN):
            continue
        name_ends = span(ends, min(parameters.header_field, width - 1))
        if not _has_content(text, start, stop, parameters) or (
            parameters.header_name_length
            and _can_be_header_name(text, name_ends[0] + 1, name_ends[1], parameters)
        ):
            span(suspect_rows, 0)[suspect_count] = row_count
            suspect_count += 1
        row_count += 1
        if width > parameters.max_fields:
            for field in range(parameters.max_fields - 1, width):
                first_byte = text[ends[field] + 1]
                if (parameters.has_quoting and first_byte == QUOTE) or (
                    parameters.skips_spaces and first_byte == SPACE
                ):
                    return REJECTED, 0, 0  # the csv module removes these characters
            ends[parameters.max_fields] = ends[width]
    return row_count, line_count - row_count, suspect_count


@inline_kernel
def _can_be_header_name(text: Span, start: int, stop: int, parameters: ScanParameters) -> bool:
    """Return whether `text[start:stop]`, trimmed, has the header name's length and leading bytes."""
    while start < stop and (text[start] <= SPACE or text[start] == QUOTE):
        start += 1
    while start < stop and (text[stop - 1] <= SPACE or text[stop - 1] == QUOTE):
        stop -= 1
    length = stop - start
    name_hash = hash_text(span(text, start), min(length, WORD_BYTES))
    return (name_hash == parameters.header_name_hash) & (length == parameters.header_name_length)


@inline_kernel
def _has_content(text: Span, start: int, stop: int, parameters: ScanParameters) -> bool:
    """Return whether `text[start:stop]` surely has more than white space, quotes and separators."""
    while start < stop and not span(parameters.content_table, 0)[load_word(text, start) & 0xFFFF]:
        start += 1
    return start < stop
