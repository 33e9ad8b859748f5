"""Untyped grids of text cells (delimited files and worksheets): column names and non-data rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

import polars as pl

from basketry.core.normalization import SPACES
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.inference.header_position import HeaderPosition
from basketry.reading.inference.sample import HeadSample, Row, drop_blanks

# Keys of `Summary.dropped`.
BLANK_ROWS = "blank rows"
REPEATED_HEADERS = "repeated headers"
TOTALS_ROWS = "rows of totals"
_TITLE_ROWS = "title rows"
_SUBHEADER_ROWS = "rows of units or notes below the header"

_TOTALS_LABEL = re.compile(r"\s*(grand total|totals?|sum)[\s:]*", re.IGNORECASE)


def get_header(rows: Sequence[Row], header_position: HeaderPosition) -> Row:
    """Return the header row, or an empty row if `header_position` has none."""
    return rows[header_position.start] if header_position.has_header else []


def build_sample(
    source_name: str, rows: Sequence[Row], header_position: HeaderPosition, names: Row | None
) -> HeadSample:
    """Return the data rows among `rows`, with `names` or else the header as their column names."""
    header = get_header(rows, header_position)
    data_rows = [
        row for row in rows[header_position.first_data_row :] if any(row) and row != header
    ]
    width = max(map(len, [header, *data_rows]))
    if names is None:
        column_names = _build_column_names(header, width, has_header=header_position.has_header)
        return HeadSample(source_name, column_names, data_rows, header_position.has_header)
    min_width = max((len(drop_blanks(row)) for row in data_rows), default=0)
    if not min_width <= len(names) <= max(width, 1):
        raise InputError(
            Options(names=...),
            f" has {len(names)} names, but {source_name} has {width} columns. "
            "Pass one name per column.",
            code=ErrorCode.INVALID_OPTION,
        )
    return HeadSample(source_name, names, data_rows, has_header=True)


def _build_column_names(header: Row, width: int, *, has_header: bool) -> list[str]:
    """Return `width` column names. A missing or repeated name gets the 1-based column number."""
    names: list[str] = []
    seen: set[str] = set()
    for number, cell in zip_longest(range(1, width + 1), header):
        name = cell or ("unnamed" if has_header and number == 1 else str(number))
        names.append(f"{name} ({number})" if name in seen else name)
        seen.add(name)
    return names


def count_leading_rows(rows: Sequence[Row], header_position: HeaderPosition) -> Counter[str]:
    """Count the dropped rows above the data, by reason.

    Every reason gets a key, even with a count of 0, which fixes their order in the summary.
    """
    title_count = sum(map(any, rows[: header_position.start]))
    return Counter(
        {
            _TITLE_ROWS: title_count,
            BLANK_ROWS: header_position.start - title_count,
            _SUBHEADER_ROWS: header_position.n_subheaders,
            REPEATED_HEADERS: 0,
            TOTALS_ROWS: 0,
        }
    )


def describe_header(header_position: HeaderPosition) -> str:
    """Return the entry of `Summary.choices` that says whether a header was found."""
    return "a header" if header_position.has_header else "no header"


def find_drop_reason(record: Row, header: Row) -> str | None:
    """Return `BLANK_ROWS` or `REPEATED_HEADERS` for such a `record`, and None for a data row."""
    if not "".join(record).strip(SPACES):
        return BLANK_ROWS
    if len(record) == len(header) > 1 and header[1] in record[1]:
        cells = [record[0].lstrip("\ufeff"), *record[1:]]  # concatenated files keep their BOMs
        if [cell.strip(" \t") for cell in cells] == list(header):
            return REPEATED_HEADERS
    return None


def is_totals_label(cell: str | None) -> bool:
    """Return whether `cell` is a word such as "Total" or "Sum"."""
    return bool(_TOTALS_LABEL.fullmatch((cell or "").strip(SPACES)))


def has_totals_row(first_column: pl.Series) -> bool:
    """Return whether `first_column` ends in a totals label that occurs nowhere else in it."""
    last_cell = first_column[-1] if len(first_column) else None
    return is_totals_label(last_cell) and (first_column == last_cell).sum() == 1
