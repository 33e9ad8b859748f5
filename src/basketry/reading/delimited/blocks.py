"""Read delimited text in blocks of complete records, which can be parsed independently."""

import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from basketry.errors import ErrorCode, InputError
from basketry.reading.decoding import MAX_RECORD_BYTES, Utf8File, describe_record_limit
from basketry.reading.delimited.records import CsvDialect, Records, UnbalancedQuotesError
from basketry.reading.delimited.splitting import PADDING
from basketry.runtime import parallel
from basketry.runtime.array_types import ByteArray

_WINDOW_BYTES, _MAX_GZIP_SAMPLED_BYTES = 48 << 10, 32 << 20
BLOCK_BYTES = 1 << 22


class QuotingError(InputError):
    """A file has, or may have, a quoted field that is not closed correctly."""

    code = ErrorCode.MALFORMED_SOURCE


class RecordBlock(NamedTuple):
    """Consecutive complete records of a file, not yet decoded."""

    text: ByteArray
    """The records, of which the last ends in a line feed, followed by `PADDING`."""
    dialect: CsvDialect
    can_contain_quotes: bool
    """If False, `text` has no `"`."""


def iter_blocks(
    file: Utf8File,
    dialect: CsvDialect,
    skip_lines: int,
    resolve_dialect: Callable[[], CsvDialect] | None = None,
) -> Iterator[RecordBlock]:
    """Yield at least one block of the text after the first `skip_lines` lines.

    From the first block with a quote onward, the result of `resolve_dialect` replaces `dialect`.
    The two may differ only in their quoting, which has no effect on the earlier blocks.
    """
    bytes_per_task = file.estimated_size // (2 * parallel.get_thread_count()) + 1
    block_size = min(max(bytes_per_task, BLOCK_BYTES // 16), BLOCK_BYTES)
    skipped_bytes = sum(len(line.encode()) for line in islice(file.iter_lines(), skip_lines))
    with file.open() as stream:
        stream.seek(skipped_bytes, io.SEEK_CUR)
        remainder, is_last = bytearray(), False
        while not is_last:
            # The buffer doubles while it holds no complete record.
            capacity = min(len(remainder) + max(block_size, len(remainder)), MAX_RECORD_BYTES + 1)
            buffer = bytearray(capacity + 1 + len(PADDING))
            buffer[: len(remainder)] = remainder
            length = len(remainder) + stream.readinto(memoryview(buffer)[len(remainder) : capacity])
            is_last = length < capacity
            has_quotes = b'"' in buffer
            if has_quotes and resolve_dialect:
                dialect = resolve_dialect()
            end = length if is_last else dialect.find_last_record_end(buffer, length)
            remainder = buffer[end:length]
            if len(remainder) > MAX_RECORD_BYTES:
                raise QuotingError(
                    f"{describe_record_limit(file.name)} Check also for an unclosed quote.",
                    code=ErrorCode.INPUT_TOO_LARGE,
                )
            if end or is_last:
                yield RecordBlock(_pad_text(buffer, end), dialect, has_quotes)


def iter_window_blocks(
    file: Utf8File, dialect: CsvDialect, skip_lines: int, window_count: int
) -> Iterator[RecordBlock]:
    """Yield `window_count` small, evenly spaced blocks, or all blocks of a small file.

    A gzip file cannot seek, so its windows lie in the first `_MAX_GZIP_SAMPLED_BYTES`.
    """
    size = min(
        file.estimated_size, _MAX_GZIP_SAMPLED_BYTES if file.is_gzipped else file.estimated_size
    )
    window_bytes = max(_WINDOW_BYTES, sum(map(len, file.sample_lines[: skip_lines + 51])))
    if size <= 2 * window_count * window_bytes:
        yield from iter_blocks(file, dialect, skip_lines)
        return
    first_offset = sum(len(line.encode()) for line in islice(file.iter_lines(), skip_lines))
    with file.open() as stream:
        first_offset += stream.tell()
        for offset in (
            np.linspace(first_offset, size - window_bytes, window_count).astype(int).tolist()
        ):
            stream.seek(offset)
            if offset > first_offset:
                stream.readline(MAX_RECORD_BYTES)
            buffer = bytearray(stream.read(window_bytes))
            end = dialect.find_last_record_end(buffer, len(buffer)) if buffer else 0
            buffer += bytes(1 + len(PADDING))
            yield RecordBlock(_pad_text(buffer, end), dialect, b'"' in buffer)


def _pad_text(buffer: bytearray, length: int) -> ByteArray:
    """Append a missing line feed and `PADDING` to `buffer[:length]` in place, and return a view."""
    suffix = (b"\n" if length and buffer[length - 1] != ord("\n") else b"") + PADDING
    buffer[length : length + len(suffix)] = suffix
    return np.frombuffer(buffer, np.uint8, length + len(suffix))


def parse_block(file: Utf8File, block: RecordBlock) -> Records:
    """Parse a `block` of `file` with the `csv` module."""
    try:
        return block.dialect.parse(block.text[: -len(PADDING)].tobytes().decode())
    except UnicodeDecodeError:
        file.raise_decode_error()
    except UnbalancedQuotesError as error:
        raise QuotingError(
            f"{file.name} has a field that starts with a quote and does not end with one, in the "
            f"row: {error.line.strip()[:100]}\n"
            "Enclose the whole field in quotes, and double the quotes inside it."
        ) from None
