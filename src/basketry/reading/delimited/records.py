"""The grammar of delimited text, and its reference parser.

A record ends at CR, LF or CRLF outside quotes. A quote opens a field only at the start of the field,
after any spaces, and is doubled inside it. Only spaces may follow the closing quote. Python's strict
`csv` reader is the reference parser, and the kernels accept only text on which they agree with it.
"""

import importlib.util
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

NO_SEPARATOR = "\x1f"
"""The separator of a file with one column: a control character that data does not contain."""
_OPTIONALLY_QUOTED_SEPARATORS = "\t| " + NO_SEPARATOR

_ODD_QUOTE_RUN = re.compile(rb'"(?<!"")(?:"")*+(?!")')
_INITIAL_LOOKBACK_BYTES = 1 << 10
Records = list[list[str]]


class UnbalancedQuotesError(Exception):
    """A field starts with a quote and does not end with one."""

    def __init__(self, line: str, is_truncated: bool) -> None:
        self.line = line
        """The first line of the record."""
        self.is_truncated = is_truncated
        """Whether the error is on the last line, so that more text could still close the field."""


@cache
def _load_csv_module() -> Any:
    """Load a private instance of `_csv`, because its field size limit is global to the module."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


@dataclass(frozen=True)
class CsvDialect:
    """The separator and the quoting rules of delimited text."""

    separator: str
    has_quoting: bool = True
    """Whether `"` encloses fields. Otherwise it is an ordinary character."""
    skips_spaces: bool = True
    """Whether spaces after a separator are skipped. They must be kept if fields are rejoined."""
    has_single_quotes: bool = False
    """Whether a single-line field may also be enclosed in `'`, as Python and SQL print strings."""

    @property
    def is_quoting_optional(self) -> bool:
        """Whether files with this separator are commonly written without any quoting."""
        return self.separator in _OPTIONALLY_QUOTED_SEPARATORS

    def iter_records(self, text: str) -> Iterator[tuple[list[str], int]]:
        """Yield each record of `text`, and the number of lines up to the end of that record."""
        if self.has_single_quotes:
            text = self._quoted_field_pattern.sub(_to_double_quotes, text)
        if self.has_quoting and '" ' in text and self.separator != " ":
            text = self._padded_field_pattern.sub(r"\1", text)
        csv, lines = _load_csv_module(), io.StringIO(text, newline="").readlines()
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE,
            skipinitialspace=self.skips_spaces,
            strict=True,
        )
        line_count = 0
        try:
            for record in reader:
                line_count = reader.line_num
                yield record, line_count
        except csv.Error:
            raise UnbalancedQuotesError(lines[line_count], reader.line_num == len(lines)) from None

    def parse(self, text: str) -> Records:
        return [record for record, _ in self.iter_records(text)]

    @cached_property
    def _padded_field_pattern(self) -> re.Pattern[str]:
        """Matches a quoted field (group 1) and its trailing spaces, which `csv` rejects.

        It also matches a field without such spaces, so that a search never starts inside one.
        """
        delimiters, indent = re.escape(self.separator) + r"\r\n", " *" * self.skips_spaces
        return re.compile(
            f'(?<![^{delimiters}])({indent}"(?:[^"]++|"")*+")(?: +(?![^{delimiters}]))?'
        )

    @cached_property
    def _quoted_field_pattern(self) -> re.Pattern[str]:
        """Matches a field in either kind of quotes. Group 1 is the content of single quotes."""
        delimiters = re.escape(self.separator) + r"\r\n"
        double_quoted, single_quoted = '"(?:[^"]|"")*+"', r"'((?:[^'\\\r\n]|\\.|'')*)'"
        return re.compile(
            f"(?<![^{delimiters}]) *(?:{double_quoted}|{single_quoted} *(?![^{delimiters}]))"
        )

    def find_last_record_end(self, text: bytearray, length: int) -> int:
        """Return the offset after the last complete record in `text[:length]`, or 0 if there is none.

        `text` must start at a record boundary. Only a suffix is examined, which grows geometrically
        until it determines the quoting state at some line end.
        """
        length -= text[length - 1] == ord("\r")  # its line feed may follow
        last_quote = text.rfind(b'"', 0, length) if self.has_quoting else -1
        if last_quote < 0:
            return _find_last_line_end(text, 0, length)
        lookback = _INITIAL_LOOKBACK_BYTES
        while not (end := self._find_certain_end(text, max(last_quote - lookback, 0), length)):
            if lookback >= last_quote:
                return 0
            lookback *= 8
        return end

    def _find_certain_end(self, text: bytearray, start: int, stop: int) -> int:
        """Return the last line end in `text[start:stop]` that is provably outside quotes, or 0.

        An even run of quotes keeps the quoting state. An odd run at a possible field start toggles
        it. After any other odd run the state is "outside", whatever it was before.
        """
        is_state_known, is_inside, end = start == 0, False, 0
        for run in _ODD_QUOTE_RUN.finditer(text, start, stop):
            if is_state_known and not is_inside:
                end = _find_last_line_end(text, start, run.start()) or end
            if self._can_start_field(text, run.start()):
                is_inside = not is_inside
            else:
                is_state_known, is_inside = True, False
            start = run.end()
        if is_state_known and not is_inside:
            end = _find_last_line_end(text, start, stop) or end
        return end

    def _can_start_field(self, text: bytearray, offset: int) -> bool:
        """Return whether `offset` follows a separator or a line end, ignoring skipped spaces."""
        if self.skips_spaces and self.separator != " ":
            while offset and text[offset - 1] == ord(" "):
                offset -= 1
        return offset == 0 or chr(text[offset - 1]) in self.separator + "\r\n"


def _to_double_quotes(field: re.Match[str]) -> str:
    """Return a match of `CsvDialect._quoted_field_pattern` as a double-quoted field."""
    if field[1] is None:
        return field[0]
    content = re.sub(r"\\(['\\])|'(')", r"\1\2", field[1])
    return '"' + content.replace('"', '""') + '"'


def _find_last_line_end(text: bytearray, start: int, stop: int) -> int:
    """Return the offset after the last CR or LF in `text[start:stop]`, or 0 if there is none."""
    line_feed = text.rfind(b"\n", start, stop)
    return max(line_feed, text.rfind(b"\r", max(line_feed, start), stop)) + 1
