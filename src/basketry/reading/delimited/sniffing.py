"""Detect the dialect of delimited text from its first lines."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from basketry.core.normalization import SPACES
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.decoding import Utf8File
from basketry.reading.delimited.quoting import has_unbalanced_quotes
from basketry.reading.delimited.records import NO_SEPARATOR, CsvDialect, UnbalancedQuotesError
from basketry.reading.inference import cell_patterns
from basketry.reading.inference.header_position import MAX_TITLE_ROWS, count_named_columns
from basketry.reading.inference.sample import Row, drop_blanks, transpose_rows
from basketry.reading.options import ReadOptions

_SEPARATORS = ",;\t|"
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=(.)"?\s*')
"""Excel's optional first line, which declares the separator."""
_COMMENT_OR_BLANK_LINE = re.compile(r"(# \D.*)?\s*")
_LINE_OF_CODES = re.compile(r"[\d \t\r\n]+|\s*+(([^\W\d]{0,3}\d++|\w)(\s++|$))++")
_MAX_LINES_ABOVE_CODES = 4
_MIN_SUFFICIENT_ROWS = 21
"""With this many complete rows, a sample that ends inside quotes is assumed to be only truncated."""


class ParsedHead(NamedTuple):
    """The first records of a file in one dialect, with trimmed fields."""

    dialect: CsvDialect
    rows: list[Row]
    line_indices: list[int]
    """The first line of each row, and then the line after the last row."""

    def count_lines_before(self, row_index: int) -> int:
        """Return the number of lines above a row. Each row beyond `rows` counts as one line."""
        parsed_row_count = min(row_index, len(self.rows))
        return self.line_indices[parsed_row_count] + row_index - parsed_row_count


def sniff_head(file: Utf8File, options: ReadOptions, *, allows_quoting: bool) -> ParsedHead:
    """Parse `file.sample_lines` with `options.separator`, or else with the detected separator."""
    lines = list(file.sample_lines)

    def parse_with(separator: str) -> ParsedHead:
        return _parse_head(file, lines, CsvDialect(separator, allows_quoting))

    directive = _SEPARATOR_DIRECTIVE.fullmatch(lines[0]) if lines else None
    if directive:
        lines[0] = "\r\n"
    if separator := options.separator or (directive and directive[1]):
        return parse_with(separator)
    comments = takewhile(_COMMENT_OR_BLANK_LINE.fullmatch, lines)
    comment_count = len(list(comments)) if options.skip_rows is None else 0
    body = lines[comment_count:] or lines
    if _is_space_separated_codes(body, options) or _is_aligned_words(body, options):
        rows: list[Row] = [[line.strip()] if line.strip() else [] for line in lines[: -len(body)]]
        rows += map(str.split, body)
        return ParsedHead(CsvDialect(" ", allows_quoting), rows, list(range(len(lines) + 1)))
    heads = list(map(parse_with, _list_candidate_separators(body, options)))
    if options.layout == "text" and not options.has("text"):  # prose has commas of its own
        heads = [head for head in heads if _score_separator(head, options).is_rectangular]
    if not heads:
        has_spaces = file.suffix in (".dat", ".spmf") or _is_space_separated_table(lines, options)
        return parse_with(" " if has_spaces else NO_SEPARATOR)
    return heads[0] if len(heads) == 1 else _select_best_head(file, heads, options)


def _list_candidate_separators(lines: list[str], options: ReadOptions) -> list[str]:
    """Return the elements of `_SEPARATORS` that could separate the fields of `lines`."""
    lines = lines[options.skip_rows or 0 :]
    unsplit_rows = ([line.strip(' "\r\n')] for line in lines[:MAX_TITLE_ROWS])
    if len(options.get_column_names()) == 1 and any(
        count_named_columns(row, options) for row in unsplit_rows
    ):
        return []  # the header is exactly the one requested column
    text = "".join(lines)
    item_separator = None if options.has("item_list") else options.item_separator
    candidates = [
        separator for separator in _SEPARATORS if separator in text and separator != item_separator
    ]
    # A character that occurs only at the end of lines is padding, unless there is no other.
    inner_candidates = [
        separator
        for separator in candidates
        if any(separator in line.rstrip("\r\n " + separator) for line in lines)
    ]
    return inner_candidates or candidates


def _select_best_head(file: Utf8File, heads: list[ParsedHead], options: ReadOptions) -> ParsedHead:
    """Return the head with the best-scoring separator. Raise `InputError` on an unresolved tie."""
    scores = [_score_separator(head, options) for head in heads]
    best_score = max(scores)
    tied = [head for head, score in zip(heads, scores, strict=True) if score.is_near(best_score)]
    if len(tied) > 1 and best_score.is_rectangular:
        tied = [head for head in tied if not _is_comma_inside_numbers(head)] or tied
        # A character inside the labels does not split the header.
        tied = [head for head in tied if len(set(map(len, filter(any, head.rows)))) == 1] or tied
    if file.suffix == ".tsv":
        tied = [head for head in tied if head.dialect.separator == "\t"] or tied
    if len(tied) > 1:
        first, second = (head.dialect.separator for head in tied[:2])
        raise InputError(
            f"The field separator of {file.name} could be {first!r} or {second!r}. "
            "Specify it, as in ",
            Options(separator=first),
            ".",
            code=ErrorCode.AMBIGUOUS_SEPARATOR,
        )
    return tied[0]


def _is_comma_inside_numbers(head: ParsedHead) -> bool:
    """Return whether the separator is a comma that occurs only between digits.

    Only the second half of the rows is examined, which excludes titles and the header.
    """
    rows = head.rows[len(head.rows) // 2 :]
    neighbours = (left[-1:] + right[:1] for row in rows for left, right in pairwise(row))
    return head.dialect.separator == "," and all(re.fullmatch(r"\d\d", pair) for pair in neighbours)


def _is_space_separated_codes(lines: list[str], options: ReadOptions) -> bool:
    """Return whether `lines`, below any title, have only integers (FIMI) or codes such as `I1 I2`."""
    if not can_be_plain_lists(options):
        return False
    body = list(filter(str.strip, lines))
    is_codes = [bool(_LINE_OF_CODES.fullmatch(line)) for line in body[: _MAX_LINES_ABOVE_CODES + 1]]
    if any(is_codes):
        body = body[is_codes.index(True) :]
    text = "".join(map(str.strip, body))
    if " " not in text or "\t" in text:
        return False
    return text.replace(" ", "").isdecimal() or all(map(_LINE_OF_CODES.fullmatch, body))


def _is_aligned_words(lines: list[str], options: ReadOptions) -> bool:
    """Return whether `lines` are single words that are padded into columns.

    Labels of several words would have single spaces somewhere.
    """
    rows = list(filter(None, map(str.strip, lines)))
    text = "\n".join(rows)
    if not can_be_plain_lists(options) or set(text) & set(_SEPARATORS):
        return False
    is_padded = 2 * sum("  " in row for row in rows) > len(rows)
    has_single_space = re.search(r"\S \S", text)
    return is_padded and not has_single_space and not _is_space_separated_table(lines, options)


def can_be_plain_lists(options: ReadOptions) -> bool:
    """Return whether `options` permit rows that are only lists of items, with no named columns."""
    return options.layout in (None, "lists") and not options.get_column_names()


def _is_space_separated_table(lines: list[str], options: ReadOptions) -> bool:
    """Return whether `lines` have equal word counts, and some column has only numbers or dates."""
    rows = [line.split() for line in lines[options.skip_rows or 0 :] if line.strip()]
    is_rectangular = len(rows) > 2 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    allows_table = options.layout in (None, "long", "table", "onehot")
    return (
        allows_table
        and is_rectangular
        and any(map(cell_patterns.is_typed, transpose_rows(rows[1:])))
    )


def _has_single_quotes(lines: list[str], separator: str) -> bool:
    """Return whether most non-blank `lines` have a field in single quotes."""
    delimiters = re.escape(separator) + r"\r\n"
    field = re.compile(rf"(?<![^{delimiters}]) *'[^']*' *(?![^{delimiters}])")
    quoted_line_count = sum(1 for line in lines if "'" in line and field.search(line))
    return quoted_line_count > sum(1 for line in lines if line.strip()) / 2


def _parse_head(file: Utf8File, lines: list[str], dialect: CsvDialect) -> ParsedHead:
    """Parse `lines`, the sample of `file`. If their quotes are unbalanced, parse them as literals."""
    rows: list[Row] = []
    line_indices = [0]
    if dialect.has_quoting and _has_single_quotes(lines, dialect.separator):
        dialect = replace(dialect, has_single_quotes=True)
    try:
        for record, line_count in dialect.iter_records("".join(lines)):
            cells = [cell.strip(SPACES) for cell in record]
            rows.append(drop_blanks(cells) if dialect.separator == " " else cells)
            line_indices.append(line_count)
    except UnbalancedQuotesError as error:
        if not error.is_truncated or (
            len(rows) < _MIN_SUFFICIENT_ROWS and has_unbalanced_quotes(file, dialect)
        ):
            head = _parse_head(file, lines, CsvDialect(dialect.separator, has_quoting=False))
            # Where quoting is mandatory, loading the rows reports the error.
            return head if dialect.is_quoting_optional else head._replace(dialect=dialect)
    return ParsedHead(dialect, rows, line_indices)


class _SeparatorScore(NamedTuple):
    """The evidence for a separator. Scores compare lexicographically, and higher is better."""

    requested_column_count: int
    """The most columns named in the options that any of the first rows contains."""
    is_rectangular: bool
    has_intact_quotes: bool
    split_row_fraction: float
    """The fraction of rows with two or more non-blank fields."""

    def is_near(self, best: _SeparatorScore) -> bool:
        """Return whether it equals `best` but for a `split_row_fraction` of at least half."""
        return self[:3] == best[:3] and 2 * self.split_row_fraction >= best.split_row_fraction


def _score_separator(head: ParsedHead, options: ReadOptions) -> _SeparatorScore:
    rows = [row for row in head.rows if any(row)] or [[]]
    modal_width, modal_row_count = Counter(map(len, rows)).most_common(1)[0]
    is_uniform = modal_row_count >= 0.9 * len(rows) - (len(rows) > 4)
    split_row_fraction = sum(len(drop_blanks(row)) > 1 for row in rows) / len(rows)
    unopened_cells = (
        cell for row in rows for cell in row if cell.count('"') % 2 and cell.endswith('"')
    )
    return _SeparatorScore(
        requested_column_count=max(
            count_named_columns(row, options) for row in rows[:MAX_TITLE_ROWS]
        ),
        is_rectangular=modal_width > 1 and split_row_fraction > 0.5 and is_uniform,
        has_intact_quotes=all(cell[-2:-1].isdigit() for cell in unopened_cells),  # inches: 12"
        split_row_fraction=split_row_fraction,
    )
