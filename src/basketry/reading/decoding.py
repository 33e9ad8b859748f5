"""Text files: transcoding to UTF-8, iterating over lines, and locating invalid bytes."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from typing import IO, NoReturn, Self, cast

from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.files import File
from basketry.reading.inference.sample import SAMPLE_ROWS

MAX_RECORD_BYTES = 16 << 20
"""The maximum length of a line or a record."""
_SAMPLE_LENGTH = 1 << 16
_MIN_SAMPLE_LINES = 51
_INVALID_BYTE = re.compile("[\0\udc80-\udcff]")
"""Matches NUL, and the surrogates with which "surrogateescape" represents undecodable bytes."""


class Utf8File(File):
    """A file whose content is assumed to be UTF-8 text. It is validated as it is read."""

    @classmethod
    def from_file(cls, file: File, encoding: str) -> Self:
        """Return `file` as UTF-8. Any other `encoding` is transcoded in memory."""
        utf8_file = cls(**vars(file))
        try:
            if codecs.lookup(encoding).name == "utf-8":
                return utf8_file
            return utf8_file.replace_content(file.read().decode(encoding).encode())
        except UnicodeDecodeError as error:
            line_number = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
            byte = error.object[error.start]
            raise _build_decode_error(file.name, encoding, line_number, byte) from None
        except LookupError, UnicodeError:
            raise InputError(
                Options(encoding=encoding),
                ' is not a known text encoding. Try "cp1252" or "utf-16".',
                code=ErrorCode.INVALID_OPTION,
            ) from None

    def iter_lines(self) -> Iterator[str]:
        """Yield the lines with their terminators (CR, LF or CRLF).

        Raise `InputError` on a line that is not UTF-8, contains NUL, or is too long.
        """
        with self.open() as stream:
            text = io.TextIOWrapper(cast(IO[bytes], stream), "utf-8", "surrogateescape", newline="")
            lines = iter(partial(text.readline, MAX_RECORD_BYTES + 1), "")
            for line_number, line in enumerate(lines, start=1):
                if (not line.isascii() or "\0" in line) and (match := _INVALID_BYTE.search(line)):
                    raise _build_decode_error(self.name, "utf-8", line_number, ord(match[0]) & 0xFF)
                if len(line) > MAX_RECORD_BYTES:
                    raise InputError(
                        describe_record_limit(self.name), code=ErrorCode.INPUT_TOO_LARGE
                    )
                yield line

    @cached_property
    def sample_lines(self) -> tuple[str, ...]:
        """The first lines, from which the format and the dialect are detected.

        There are up to `SAMPLE_ROWS` of them, and fewer if they are long.
        """
        lines, length = [], 0
        for line in islice(self.iter_lines(), SAMPLE_ROWS):
            lines.append(line)
            length += len(line)
            has_enough_lines = len(lines) >= _MIN_SAMPLE_LINES
            if length > (_SAMPLE_LENGTH if has_enough_lines else MAX_RECORD_BYTES // 4):
                break
        return tuple(lines)

    def raise_decode_error(self) -> NoReturn:
        """Raise the error that locates the first invalid byte. The caller has seen that one exists."""
        deque(self.iter_lines(), maxlen=0)
        raise InputError(
            f"{self.name} changed while it was being read. Read it again.",
            code=ErrorCode.SOURCE_CHANGED,
        )


def describe_record_limit(file_name: str) -> str:
    """Return the error message for a record that exceeds `MAX_RECORD_BYTES`."""
    return (
        f"{file_name} has a row that exceeds the limit of {MAX_RECORD_BYTES >> 20} MiB. "
        "Write one basket or order line per row."
    )


def _build_decode_error(file_name: str, encoding: str, line_number: int, byte: int) -> InputError:
    return InputError(
        f"{file_name} is not {encoding} text: line {line_number:,} has the byte 0x{byte:02X}. "
        "If it is text, specify its encoding with ",
        Options(encoding=...),
        ". Excel saves CSV as cp1252 in Western Europe and America, and as cp1250, cp1251, gbk, "
        "cp932 or cp949 for Central European, Cyrillic, Chinese, Japanese or Korean text. "
        "Its Unicode text is utf-16. If it is not text, export the data as CSV.",
        code=ErrorCode.INVALID_ENCODING,
    )
