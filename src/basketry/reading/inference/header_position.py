"""Find where the data starts in the first rows of a file or sheet: titles, then a header or none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import Path
from typing import NamedTuple

from basketry.core.normalization import to_column_key
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.inference import cell_patterns
from basketry.reading.inference.header import is_header
from basketry.reading.inference.sample import Row, drop_blanks
from basketry.reading.inference.subheader import count_subheaders
from basketry.reading.options import ReadOptions
from basketry.reading.vocabulary import UNKNOWN, parse_concepts

MAX_TITLE_ROWS = 30


class HeaderPosition(NamedTuple):
    start: int
    """The first row that is not a title or blank."""
    has_header: bool
    n_subheaders: int = 0

    @property
    def first_data_row(self) -> int:
        return self.start + self.has_header + self.n_subheaders


def count_named_columns(row: Row, options: ReadOptions) -> int:
    """Count the columns named in the options that a row has. Numbers are positions, not names."""
    names = [to_column_key(name) for name in options.get_column_names() if not name.isdecimal()]
    words = filterfalse(str.isdecimal, row)
    return sum(map(set(map(to_column_key, words)).__contains__, names)) if names else 0


def locate_header(source: str, rows: Sequence[Row], options: ReadOptions) -> HeaderPosition:
    """Return the position of the header, or of the first data row, among the trimmed `rows`."""
    skipped = options.skip_rows or 0
    starts = [index for index, row in enumerate(rows) if index >= skipped and any(row)]
    if not starts:
        return HeaderPosition(max(len(rows), skipped), has_header=False)
    if (
        options.layout != "onehot"
        and rows[starts[0]][0]
        and _is_all_numbers([rows[start] for start in starts])
    ):
        return HeaderPosition(starts[0], has_header=bool(options.header))
    if options.names is not None and options.header is None:
        is_named = list(map(to_column_key, rows[starts[0]])) == list(
            map(to_column_key, options.names)
        )
        options = replace(options, header=is_named)
    starts = starts[: MAX_TITLE_ROWS if options.skip_rows is None else 1]
    if options.header is not False:
        named = max(
            starts,
            key=lambda index: (
                count_named_columns(rows[index], options),
                len(drop_blanks(rows[index])),
            ),
        )
        if count_named_columns(rows[named], options):
            return _build_position(named, rows, options)
        if (start := _find_export_header(rows, starts)) is not None:
            return _build_position(start, rows, options)
    seen = Counter(chain.from_iterable({cell.lower() for cell in row} for row in rows))
    leading = starts[: _count_possible_titles([rows[start] for start in starts], seen) + 1]
    if options.header is not False:
        for start in leading:
            is_widest = all(
                len(drop_blanks(rows[index])) < len(drop_blanks(rows[start]))
                for index in leading
                if index < start
            )
            position = _build_position(start, rows, options)
            below = list(filter(any, rows[position.first_data_row :]))
            if start + 1 in leading and _is_group_header(rows[start:], options):
                continue
            if is_widest and is_header(rows[start], below, options):
                return position
    start = _find_first_basket(source, rows, leading, seen)
    return (
        _build_position(start, rows, options)
        if options.header
        else HeaderPosition(start, has_header=False)
    )


def _find_export_header(rows: Sequence[Row], starts: Sequence[int]) -> int | None:
    """Return the row of `starts` that names items and an order or a date, below only narrow rows.

    Reports put filters, totals and notices above their header, in any arrangement.
    """
    max_width = 0
    for start in starts:
        names = drop_blanks(rows[start])
        if len(names) >= max(2 * max_width, 5) and max_width:
            concepts = [parse_concepts(name) for name in names]
            is_named = sum(UNKNOWN not in each for each in concepts) >= 3
            has_roles = all(
                any(each & role for each in concepts)
                for role in ({"item", "sku"}, {"order", "date"})
            )
            if is_named and has_roles and not any(map(cell_patterns.is_number, names)):
                return start
        max_width = max(max_width, len(names))
    return None


def _is_group_header(rows: Sequence[Row], options: ReadOptions) -> bool:
    """Return whether `rows` start with merged cells, which leave blanks above the column names."""
    groups, names, *body = rows
    has_gaps = len(drop_blanks(groups[1:])) < len(names) - 1
    is_words = all(names) and not any(cell_patterns.is_typed([name]) for name in names)
    is_new = set(names).isdisjoint(chain.from_iterable(body))
    if not (has_gaps and is_words and is_new) or all(
        map(cell_patterns.is_header_name, drop_blanks(groups))
    ):
        return False
    return is_header(names, list(filter(any, body)), replace(options, layout=None))


def _build_position(start: int, rows: Sequence[Row], options: ReadOptions) -> HeaderPosition:
    return HeaderPosition(start, True, count_subheaders(rows[start], rows[start + 1 :], options))


def _is_all_numbers(rows: Sequence[Row]) -> bool:
    """Return whether `rows` are FIMI data. Numbers above only flags are a header of item codes."""
    below = set(chain.from_iterable(rows[1:])) - {""}
    return all(map(str.isdecimal, below.union(drop_blanks(rows[0])))) and not (
        below and below <= {"0", "1"}
    )


def _count_possible_titles(rows: Sequence[Row], seen: Counter[str]) -> int:
    """Count the leading rows of a few cells that occur nowhere else and are not all numbers."""
    for n_titles, cells in enumerate(map(drop_blanks, rows)):
        if (
            len(cells) > 3
            or not _has_unique_cells(cells, seen)
            or all(map(cell_patterns.is_number, cells))
        ):
            return n_titles
    return len(rows) - 1


def _has_unique_cells(row: Row, seen: Counter[str]) -> bool:
    return all(seen[cell.lower()] == 1 for cell in drop_blanks(row))


def _find_first_basket(
    source: str, rows: Sequence[Row], leading: list[int], seen: Counter[str]
) -> int:
    """Return the index of the first basket below any titles, in data with no header."""
    body = list(filter(any, rows[leading[-1] :]))
    for start in (
        reversed(leading[1:]) if len(body) > 2 or rows[leading[0]][0].startswith("# ") else ()
    ):
        if _is_title_block(
            [drop_blanks(rows[index]) for index in leading if index < start], rows[start - 1 :]
        ):
            return start
    first = drop_blanks(rows[leading[0]])
    unique_row_count = sum(_has_unique_cells(row, seen) for row in body)
    is_outlier = (
        len(leading) > 1
        and len(body) > 3
        and len(first) == 1
        and unique_row_count <= 0.02 * len(body)
    )
    if is_outlier and _can_be_title(first[0], source, body):
        raise InputError(
            f'{source} starts with "{first[0]}", which occurs nowhere else. If that is a '
            "title, add ",
            Options(skip_rows=leading[-1]),
            ". If it is data, add ",
            Options(skip_rows=0),
            ".",
            code=ErrorCode.AMBIGUOUS_HEADER,
        )
    return leading[0]


def _can_be_title(cell: str, source: str, body: Sequence[Row]) -> bool:
    """Return whether `cell` is a phrase, names the file or the data, or is uniquely capitalized."""
    if " " in cell or cell.endswith(":") or cell.lower() in cell_patterns.TITLE_WORDS:
        return True
    if not cell.isalpha() or len(cell) < 4:
        return False
    rows = list(map(drop_blanks, body))
    has_only_capital = not any(other[0].isupper() for row in rows for other in row)
    is_only_single = len(rows) >= 20 and min(map(len, rows)) > 1
    is_distinct = cell[0].isupper() and (has_only_capital or is_only_single)
    return is_distinct or to_column_key(cell) == to_column_key(Path(source).stem)


def _is_title_block(titles: Sequence[Row], below: Sequence[Row]) -> bool:
    """Return whether `titles` differ from the data. `below` starts with the row just above the data."""
    body = list(filter(any, below[1:]))
    if all(re.match(r"# \D", title[0]) for title in titles):
        return True
    if all(map(cell_patterns.is_typed, body)) and not cell_patterns.is_typed(titles[-1]):
        return True
    is_separated = not any(below[0]) and len(body) > 0.9 * len(below) - 2
    widths = {len(drop_blanks(row)) for row in body}
    is_over_table = len(widths) == 1 and min(widths) > 2 * max(map(len, titles))
    is_prose = " " in titles[0][0] or titles[0][0].startswith("#")
    return is_prose and (is_separated or is_over_table)
