"""Excel and OpenDocument workbooks."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import polars as pl
lazy import fastexcel

from basketry.core.normalization import strip_cells, to_column_key
from basketry.errors import ErrorCode, InputError, Options, quote_names
from basketry.reading import grids
from basketry.reading.encoding.identifiers import build_rounded_id_error
from basketry.reading.files import File, translate_read_errors
from basketry.reading.formats.workbook_validation import validate_workbook
from basketry.reading.inference.header_position import (
    MAX_TITLE_ROWS,
    count_named_columns,
    locate_header,
)
from basketry.reading.inference.planning import infer_plan
from basketry.reading.inference.sample import SAMPLE_ROWS, Row
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions, list_referenced_columns
from basketry.reading.tables import Table, find_columns
from basketry.reading.vocabulary import REVERSAL_CONCEPTS, parse_concepts


def open_workbook(file: File, options: ReadOptions) -> list[OpenedTable]:
    """Open the one sheet of `file` that has data, or several that have the same header."""
    sheets = _select_sheets(file, options)
    return [_open_sheet(file, name, cells, options) for name, cells in sheets.items()]


def _open_sheet(
    file: File, sheet_name: str, cells: pl.DataFrame, options: ReadOptions
) -> OpenedTable:
    """Infer the header and the layout of the text `cells` of one sheet."""
    rows = _get_sample_rows(cells)
    header_position = locate_header(file.name, rows, options)
    sample = grids.build_sample(file.name, rows, header_position, options.names)
    plan = infer_plan(sample, options)
    choices = [
        f"sheet {quote_names([sheet_name])}",
        grids.describe_header(header_position),
        *plan.choices,
    ]
    plan = replace(plan, choices=choices)

    names = [*sample.names, *map(str, range(len(sample.names) + 1, cells.width + 1))]
    parser_names = dict(zip(names, cells.columns, strict=True))
    typed_sheet = _TypedSheet(file, sheet_name, cells, parser_names)
    if plan.options.layout in ("long", "lists", "onehot"):
        references = plan.options.get_column_names("basket", "item", "item_list", "columns")
        references = [
            name for each in references for name in list_referenced_columns("basket", each)
        ]
        can_any_hold_ids = plan.is_ragged or plan.ambiguity is not None
        for name in names if can_any_hold_ids else find_columns(file.name, names, references):
            typed_sheet.reject_rounded_ids(name)
    elif plan.options.layout == "table":
        cells = typed_sheet.restore_precision()

    body = cells[header_position.first_data_row :].rename(
        dict(zip(cells.columns, names, strict=True))
    )
    dropped = grids.count_leading_rows(rows, header_position)
    body = _drop_non_data_rows(body, grids.get_header(rows, header_position), dropped)
    table = Table.from_frame(file.name, body, from_file=True)
    table = replace(table, dropped=dropped, load_numeric_cell_texts=typed_sheet.load_numeric_texts)
    return OpenedTable(table, plan)


@dataclass(frozen=True, eq=False)
class _TypedSheet:
    """The types and exact values of the cells in `texts`. Each needs another parse, so it is lazy."""

    file: File
    sheet_name: str
    texts: pl.DataFrame
    parser_names: dict[str, str]
    """Maps the name of a column in the header to its name in `texts`."""

    def _load_as(self, dtype: Literal["boolean", "float"]) -> pl.DataFrame:
        workbook = fastexcel.read_excel(self.file.read())
        return pl.DataFrame(
            workbook.load_sheet(self.sheet_name, header_row=None, skip_rows=0, dtypes=dtype)
        )

    @cached_property
    def _booleans(self) -> pl.DataFrame:
        """The sheet as booleans, which are null for text cells and not for numeric cells."""
        return self._load_as("boolean")

    def load_numeric_texts(self, column: str) -> pl.Series:
        """Return the texts of the numeric cells of `column`."""
        if (parser_name := self.parser_names.get(column)) is None:
            return pl.Series(dtype=pl.String)
        return self.texts[parser_name].filter(self._booleans[parser_name].is_not_null())

    def reject_rounded_ids(self, column: str) -> None:
        """Raise `InputError` if `column` has a numeric cell of 2^53 or more, which a float rounds."""
        is_large = pl.first().cast(pl.Float64, strict=False).abs() >= 2**53
        if self.texts.select(self.parser_names[column]).filter(is_large).is_empty():
            return
        if len(rounded := self.load_numeric_texts(column).to_frame().filter(is_large)):
            raise build_rounded_id_error(
                f'The column "{column}" of {self.file.name}', rounded[0, 0]
            )

    def restore_precision(self) -> pl.DataFrame:
        """Return `texts` with Excel's 15 significant digits where the parser kept 9 decimals."""
        numbers = self._load_as("float")

        def restore_column(texts: pl.Series) -> pl.Series:
            exact = numbers[texts.name].round_sig_figs(15)
            is_rounded = (texts.cast(pl.Float64, strict=False) - exact).abs() > 1e-14 * exact.abs()
            return exact.cast(pl.String).zip_with(is_rounded.fill_null(False), texts)

        return pl.DataFrame(list(map(restore_column, self.texts)))


def _drop_non_data_rows(body: pl.DataFrame, header: Row, dropped: Counter[str]) -> pl.DataFrame:
    """Return `body` without blank rows, repeated headers and a totals row. Count them in `dropped`."""
    is_suspect = pl.all_horizontal(pl.all().is_null())
    if len(header) > 1:
        is_suspect |= pl.nth(1).fill_null("") == header[1]
    suspect_rows = body.select(is_suspect).to_series().arg_true()
    reasons = [
        grids.find_drop_reason(row, header) for row in body[suspect_rows].fill_null("").iter_rows()
    ]
    dropped.update(filter(None, reasons))
    dropped_rows = suspect_rows.filter(pl.Series(list(map(bool, reasons)), dtype=pl.Boolean))
    body = body.filter(~pl.int_range(pl.len()).is_in(dropped_rows.implode()))
    dropped[grids.TOTALS_ROWS] = int(bool(header) and grids.has_totals_row(body.to_series()))
    return body.head(body.height - dropped[grids.TOTALS_ROWS])


def _get_sample_rows(cells: pl.DataFrame) -> list[Row]:
    return list(cells.head(SAMPLE_ROWS).fill_null("").rows())


def _select_sheets(file: File, options: ReadOptions) -> dict[str, pl.DataFrame]:
    """Return the non-empty columns of each sheet to read, by sheet name.

    That is `options.sheet`, or else the sheets that have the most requested columns. Several must
    have one header, and none of them may be named like a list of returns.
    """
    sheets = _load_sheets(file, options.sheet)
    match_counts = {
        name: max(
            count_named_columns(row, options) for row in _get_sample_rows(cells)[:MAX_TITLE_ROWS]
        )
        for name, cells in sheets.items()
    }
    candidates = [name for name in sheets if match_counts[name] == max(match_counts.values())]
    # A sheet of notes has one column.
    candidates = [name for name in candidates if sheets[name].width > 1] or candidates
    selected = {name: _drop_empty_columns(sheets[name]) for name in candidates}
    if len(selected) == 1:
        return selected
    headers = {name: _find_header(file, cells, options) for name, cells in selected.items()}
    distinct_headers = {frozenset(map(to_column_key, header)) for header in headers.values()}
    are_sales = not any(parse_concepts(name) & REVERSAL_CONCEPTS for name in selected)
    if len(distinct_headers) == 1 and all(headers.values()) and are_sales:
        return selected

    def rank_sheet(name: str) -> tuple[bool, bool, int]:
        concepts = frozenset().union(*map(parse_concepts, headers[name]))
        has_lines = "order" in concepts and bool(concepts & {"item", "sku"})
        return has_lines, not parse_concepts(name) & REVERSAL_CONCEPTS, selected[name].height

    raise InputError(
        f"{file.name} has data in the sheets {quote_names(selected)}. Specify one, as in ",
        Options(sheet=max(selected, key=rank_sheet)),
        ".",
        code=ErrorCode.AMBIGUOUS_SHEET,
    )


def _drop_empty_columns(cells: pl.DataFrame) -> pl.DataFrame:
    return cells[[column.name for column in cells if column.count()] or cells.columns]


def _find_header(file: File, cells: pl.DataFrame, options: ReadOptions) -> Row:
    """Return the header of the sheet `cells`, or an empty row if it has no evident one."""
    rows = _get_sample_rows(cells)
    with suppress(InputError):
        return grids.get_header(rows, locate_header(file.name, rows, options))
    return []


def _load_sheets(file: File, requested_sheet: str | int | None) -> dict[str, pl.DataFrame]:
    """Return the text cells of `requested_sheet`, or of every non-empty sheet, by sheet name."""
    try:
        workbook = fastexcel.read_excel(file.read())  # for a path, it would trust the extension
        names = workbook.sheet_names
        if requested_sheet is not None:
            names = [_find_sheet(file.name, names, str(requested_sheet))]
        with translate_read_errors(file.name):
            validate_workbook(file.name, file.to_path_or_bytes(), names)
        sheets = {
            name: workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in names
        }
        frames = {name: _to_text_frame(sheet) for name, sheet in sheets.items() if sheet.height}
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"Cannot read {file.name} as a workbook: {str(error).splitlines()[0]}.",
            code=ErrorCode.UNREADABLE_SOURCE,
        ) from None
    if not frames:
        raise InputError(
            f"{file.name} has no cells in {quote_names(names)}.", code=ErrorCode.EMPTY_SOURCE
        )
    return frames


def _to_text_frame(sheet: Any) -> pl.DataFrame:
    """Return the cells of a fastexcel `sheet` as trimmed strings, with null for a blank cell."""
    return pl.DataFrame([strip_cells(column.cast(pl.String)) for column in pl.DataFrame(sheet)])


def _find_sheet(file_name: str, sheet_names: list[str], requested: str) -> str:
    """Return the sheet that `requested` identifies, by name or else by 1-based number."""
    for name in sheet_names:
        if to_column_key(name) == to_column_key(requested):
            return name
    if requested.isdecimal() and 1 <= int(requested) <= len(sheet_names):
        return sheet_names[int(requested) - 1]
    raise InputError(
        f'{file_name} has no sheet "{requested}". Its sheets are {quote_names(sheet_names)}.',
        code=ErrorCode.UNKNOWN_SHEET,
    )
