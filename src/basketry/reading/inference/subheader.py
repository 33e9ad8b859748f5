"""Detect the rows that continue a header: units, or the text of a survey's questions."""

import re
from collections.abc import Sequence

from basketry.core.normalization import to_column_key
from basketry.reading.inference import cell_patterns
from basketry.reading.inference.sample import Row, drop_blanks, transpose_rows
from basketry.reading.options import ReadOptions

MAX_SUBHEADERS = 2
_MIN_DATA_ROWS = 3
_UNIT = re.compile(r"[^\d<>]{1,12}|[ck]?m[23]")
_REMARK = re.compile(r"[(\[{].*[)\]}]|.*\w ?[?:]|(\S+ ){4,}\S+", re.DOTALL)


def count_subheaders(header: Row, below: Sequence[Row], options: ReadOptions) -> int:
    """Count the rows directly below a header that describe its columns."""
    if options.skip_rows == 0 or (options.header and options.skip_rows):
        return 0
    for n_rows in range(MAX_SUBHEADERS, 0, -1):
        rows, body = below[:n_rows], list(filter(any, below[n_rows:]))
        if len(body) >= _MIN_DATA_ROWS and all(
            _is_subheader(r, header, body, options) for r in rows
        ):
            return n_rows
    return 0


def _is_subheader(row: Row, header: Row, body: Sequence[Row], options: ReadOptions) -> bool:
    """Return whether `row` has only units, or mostly remarks, above numeric columns of `body`."""
    if not 0 < len(drop_blanks(row)) <= len(drop_blanks(header)) or any(
        map(cell_patterns.is_number, row)
    ):
        return False
    columns = [
        (name, cell, cells) for name, cell, *cells in transpose_rows([header, row, *body]) if cell
    ]
    if any(
        cell in cells or cell.lower() in cell_patterns.ANSWER_WORDS for _, cell, cells in columns
    ):
        return False
    codes = set(map(to_column_key, options.get_column_names("basket", "item")))
    are_measures = [
        cell_patterns.is_typed(cells)
        and not cell_patterns.is_date(cell)
        and to_column_key(name) not in codes
        for name, cell, cells in columns
    ]
    are_remarks = [
        bool(_REMARK.fullmatch(cell)) or to_column_key(name) == to_column_key(cell)
        for name, cell, _ in columns
    ]
    if sum(are_measures) > 1 and sum(are_remarks) > len(columns) / 2:
        return True
    return any(are_measures) and all(
        cell[0] in "([" if is_remark else is_measure and bool(_UNIT.fullmatch(cell))
        for (_, cell, _), is_measure, is_remark in zip(
            columns, are_measures, are_remarks, strict=True
        )
    )
