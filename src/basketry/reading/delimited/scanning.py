"""The compiled parser of delimited text: index the fields of a block, and encode a column of them."""

import threading
from typing import NamedTuple

import numpy as np

from basketry.core.arrow import PackedStrings
from basketry.reading.delimited.records import CsvDialect
from basketry.reading.delimited.splitting import (
    QUOTE,
    REJECTED,
    SPACE,
    FieldIndex,
    ScanParameters,
    index_fields,
)
from basketry.reading.encoding.cells import MISSING, TokenizedCells
from basketry.reading.encoding.hashing import (
    BATCH_SLOT_COUNT,
    SLOT_WORDS,
    BatchTextTable,
    intern_batch_text,
)
from basketry.reading.inference.sample import Row
from basketry.runtime import policy
from basketry.runtime.array_types import ByteArray, Int32Array, Int64Array
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.memory import allocate_scratch
from basketry.runtime.primitives import ONE, Span, load_word, span

_BROADCAST = 0x0101010101010101
"""Multiplying a byte by this repeats it in all 8 bytes of a word."""


class ScannedBlock(NamedTuple):
    """The result of `BlockScanner.scan`. Its arrays are valid until the thread's next scan."""

    field_index: FieldIndex
    empty_line_count: int
    suspect_rows: Int32Array
    """The indices of the rows that may be blank or repeat the header."""


class BlockScanner(threading.local):
    """Runs the kernels on blocks. Each thread reuses its buffers, because page faults are slow."""

    def __init__(self, parameters: ScanParameters) -> None:
        self._parameters, self._capacity = parameters, 0

    @classmethod
    def from_dialect(cls, dialect: CsvDialect, header: Row, max_fields: int) -> BlockScanner | None:
        """Return a scanner, or None if the kernels do not support `dialect` or `header`."""
        parameters = ScanParameters.from_dialect(dialect, header, max_fields)
        return None if parameters is None else cls(parameters)

    def scan(self, text: ByteArray) -> ScannedBlock | None:
        """Index the fields of the `text` of a `RecordBlock`. Return None if the kernel rejects it."""
        if len(text) > self._capacity:
            self._allocate_buffers(len(text) + len(text) // 8)
        index = FieldIndex(text, self._ends, self._first_fields, self._widths)
        row_count, empty_line_count, suspect_count = policy.get_compiled(index_fields)(
            index, self._parameters, self._suspect_rows
        )
        if row_count == REJECTED:
            return None
        index = index._replace(
            first_fields=self._first_fields[:row_count], widths=self._widths[:row_count]
        )
        return ScannedBlock(index, empty_line_count, self._suspect_rows[:suspect_count])

    def _allocate_buffers(self, capacity: int) -> None:
        """Allocate for the worst case in `capacity` bytes of text. Only written pages use memory."""
        self._capacity = capacity
        self._ends, self._first_fields, self._widths = (
            allocate_scratch(capacity, np.int32) for _ in range(3)
        )
        self._suspect_rows = np.empty(capacity, np.int32)
        self._hash_slots = np.empty(SLOT_WORDS * BATCH_SLOT_COUNT, np.int64)
        self._strings = PackedStrings(np.empty(capacity, np.int64), np.empty(capacity, np.uint8))
        self._strings.offsets[0] = 0

    def encode(self, index: FieldIndex, field: int, *, is_list: bool = False) -> TokenizedCells:
        """Encode `field` of each row, or with `is_list` all its non-blank fields from `field` on."""
        max_tokens = int(index.widths.sum()) if is_list else index.row_count
        tokens = allocate_scratch(max_tokens + 1, np.int32)
        sizes = np.empty(index.row_count, np.int64)
        slot_count = min(4 << max_tokens.bit_length(), BATCH_SLOT_COUNT)
        interned = BatchTextTable(self._hash_slots[: SLOT_WORDS * slot_count], self._strings)
        token_count, string_count = policy.get_compiled(encode_fields)(
            index, field, is_list, self._parameters, tokens, sizes, interned
        )
        strings = self._strings.copy_head(string_count)
        return TokenizedCells(tokens[:token_count], strings, sizes if is_list else None)


@kernel
def encode_fields(
    index: FieldIndex,
    first_field: int,
    is_list: bool,
    parameters: ScanParameters,
    tokens: Int32Array,
    sizes: Int64Array,
    interned: BatchTextTable,
) -> tuple[int, int]:
    """Write the `TokenizedCells` tokens of trimmed fields. Return the numbers of tokens and interned strings.

    With `is_list`, a row has `sizes[row]` tokens, one for each non-blank field from `first_field`
    on. Otherwise it has exactly one token, which is `MISSING` if that field is blank or absent.
    """
    text, output = span(index.text, 0), span(tokens, 0)
    token_count = string_count = 0
    for row in range(len(index.first_fields)):
        ends, width = span(index.ends, span(index.first_fields, 0)[row]), span(index.widths, 0)[row]
        row_start, output[token_count] = token_count, MISSING
        for field in range(first_field, width if is_list else min(first_field + 1, width)):
            start, stop = ends[field] + ONE, ends[field + 1] + 0 * ONE
            token = _parse_small_integer(text, start, stop - start)
            if token < 0:
                token = _encode_text_field(text, start, stop, string_count, parameters, interned)
                string_count = max(string_count, MISSING - token)
                if token == MISSING:
                    continue
            output[token_count] = token
            token_count += 1
        span(sizes, 0)[row] = token_count - row_start
        token_count = token_count if is_list else row + 1
    if parameters.has_quoting:
        _unquote_strings(interned.stored, string_count)
    return token_count, string_count


@inline_kernel
def _encode_text_field(
    text: Span,
    start: int,
    stop: int,
    string_count: int,
    parameters: ScanParameters,
    interned: BatchTextTable,
) -> int:
    """Trim `text[start:stop]`, and return its token. `interned` has `string_count` strings so far."""
    while start < stop and _is_ascii_space(text[stop - 1]):
        stop -= 1
    if start == stop:
        return MISSING
    while _is_ascii_space(text[start]):
        if text[start + 1] == QUOTE and text[start] != parameters.separator:
            break  # this quote is a literal, so `_unquote_strings` must not see it first
        start += 1
    value = _parse_small_integer(text, start, stop - start)
    if value >= 0:
        return value
    return MISSING - intern_batch_text(span(text, start), stop - start, string_count, interned)


@inline_kernel
def _is_ascii_space(byte: int) -> bool:
    return byte <= SPACE and (byte == SPACE or 9 <= byte <= 13)


@inline_kernel
def _parse_small_integer(text: Span, start: int, length: int) -> int:
    """Return the value of 1 to 8 digits with no leading zero, and -1 for any other text.

    The digits are validated and combined in one word (SWAR): first in pairs, then fours, then eight.
    """
    digits = (load_word(text, start) ^ 0x30 * _BROADCAST) << (64 - 8 * length & 63)
    are_digits = (digits | digits + 6 * _BROADCAST) & ~(0x0F * _BROADCAST) == 0
    if (not are_digits) | (length - 1 & ~7 != 0) | ((text[start] == 0x30) & (length > 1)):
        return -1
    digits = digits * (1 + (10 << 8)) >> 8 & 0x00FF00FF00FF00FF
    digits = digits * (1 + (100 << 16)) >> 16 & 0x0000FFFF0000FFFF
    return digits * (1 + (10_000 << 32)) >> 32 & 0xFFFFFFFF


@inline_kernel
def _unquote_strings(strings: PackedStrings, string_count: int) -> None:
    """Remove enclosing quotes and undo doubled ones in the first `string_count` strings, in place.

    The strings are compacted, so `write_offset` never exceeds `read_offset`.
    """
    content, offsets = span(strings.content, 0), span(strings.offsets, 0)
    start, write_offset = 0, 0
    for number in range(1, string_count + 1):
        stop = offsets[number]
        is_quoted = content[start] == QUOTE and stop - start > 1 and content[stop - 1] == QUOTE
        read_offset = start + is_quoted
        if read_offset == write_offset:
            read_offset = write_offset = stop
        while read_offset < stop - is_quoted:
            content[write_offset] = content[read_offset]
            read_offset += 1 + (is_quoted and content[read_offset] == QUOTE)
            write_offset += 1
        start, offsets[number] = stop, write_offset
