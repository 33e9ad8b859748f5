"""An Excel workbook with sheets for the findings, every row and the settings."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl
import xlsxwriter

from basketry.errors import ErrorCode, Options, OutputError
from basketry.output.chapters import build_chapters
from basketry.output.document import Document
from basketry.output.formatting import (
    FloatKind,
    classify_float_column,
    escape_control_characters,
    format_special_value,
    is_label_column,
    join_lists,
    round_money_columns,
    to_escaped_strings,
    to_list_elements,
)
from basketry.output.report_data import ReportData
from basketry.output.row_selection import select_leading_rows
from basketry.output.sentences import describe_rows
from basketry.output.settings_table import format_settings
from basketry.runtime import progress

MAX_ROWS, MAX_CELL_CHARACTERS = 1_048_575, 32_767
"""Excel's limits. The row limit excludes the header."""
MAX_IN_MEMORY_ROWS = 200_000
"""A larger workbook uses temporary files, which a killed process would leave behind."""
_MAX_FINDINGS = 25
_NUMBER_FORMATS = {
    FloatKind.FRACTION: "0.00%",
    FloatKind.MONEY: "#,##0.00",
    FloatKind.P_VALUE: "0.0E+00",
    FloatKind.RATIO: "0.00",
}


def write_workbook(document: Document, report_data: ReportData, file: IO[bytes]) -> None:
    """Write `document` to `file` as .xlsx. Of `report_data`, it uses companions and substitutes."""
    if (row_count := document.count_rows()) > MAX_ROWS:
        raise OutputError(
            f"An .xlsx sheet is limited to {MAX_ROWS:,} rows, got {row_count:,}. "
            "Keep the first rows with ",
            Options(top=...),
            ", or write a .csv or .parquet file.",
            code=ErrorCode.TOO_MANY_RESULTS,
        )
    with ExitStack() as cleanup:
        storage_options: dict[str, Any] = {"in_memory": True}
        if row_count > MAX_IN_MEMORY_ROWS:
            directory = cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            storage_options = {"constant_memory": True, "tmpdir": directory}
        # A `ZipFile` that failed part way would write to `file` again when it is garbage collected.
        buffer = io.BytesIO()
        workbook = xlsxwriter.Workbook(buffer, {"use_zip64": True, **storage_options})
        _write_sheets(_SheetWriter(workbook), document, report_data)
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(buffer.getbuffer())


def _write_sheets(writer: _SheetWriter, document: Document, report_data: ReportData) -> None:
    subject = document.subject
    if subject != "suggestions":
        findings = describe_rows(document, select_leading_rows(document, _MAX_FINDINGS))
        lines = ["Findings", *map("".join, findings), "", *document.notes]
        writer.write_text_sheet("Findings", [(line,) for line in lines], column_widths=(130,))
    writer.write_table_sheet("Rules" if subject == "discoveries" else subject.title(), document)
    if document.is_retail_discovery:
        for title, rows in _iter_retail_tables(document, report_data):
            writer.write_table_sheet(title, Document.from_frame(subject, round_money_columns(rows)))
    settings = [
        ("Setting", "Value"),
        *format_settings(document),
        *(("read", line) for line in document.summary_lines),
    ]
    writer.write_text_sheet("Settings", settings, column_widths=(32, 110))


def _iter_retail_tables(
    document: Document, report_data: ReportData
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield a sheet title and rows for each chapter of the report, and for the companions."""
    for chapter in build_chapters(document, report_data.substitutes):
        yield chapter.title, chapter.rows.drop("family_item_count", strict=False)
    if (companions := report_data.companions) is not None and len(companions):
        yield "Companions", companions.drop("beyond_chance")


class _SheetWriter:
    """Adds sheets to an XlsxWriter workbook. Text is always written as a string, never as a formula."""

    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._header_format = workbook.add_format(
            {"bold": True, "bg_color": "#E8EEF4", "bottom": 1}
        )
        self._wrapped_format = workbook.add_format({"text_wrap": True, "valign": "top"})

    def write_text_sheet(
        self, title: str, rows: Sequence[Sequence[str]], column_widths: Sequence[int]
    ) -> None:
        """Add a sheet of wrapped text. The first of `rows` is its header."""
        sheet = self._workbook.add_worksheet(title)
        for column_index, width in enumerate(column_widths):
            sheet.set_column(column_index, column_index, width)
        for row_index, cells in enumerate(rows):
            cell_format = self._wrapped_format if row_index else self._header_format
            for column_index, cell in enumerate(cells):
                text = _validate_cell_length(escape_control_characters(cell))
                sheet.write_string(row_index, column_index, text, cell_format)

    def write_table_sheet(self, title: str, document: Document) -> None:
        """Add a sheet with every row of `document`, under a frozen header with filters."""
        sheet, row_index = self._workbook.add_worksheet(title), 1
        for frame in document.map_pages(_to_cell_values, to_list_elements):
            if row_index == 1:
                self._write_header(sheet, frame)
            names = frame.columns
            progress.report_progress(
                "Writing the workbook", row_index / max(document.count_rows(), 1)
            )
            for values in frame.iter_rows():
                _write_row(sheet, row_index, names, values)
                row_index += 1
        sheet.autofilter(0, 0, row_index - 1, frame.width - 1)

    def _write_header(self, sheet: Any, first_page: pl.DataFrame) -> None:
        """Write the column names, and set each column's width and number format."""
        for index, column in enumerate(first_page):
            cell_format = self._workbook.add_format({"num_format": _get_number_format(column)})
            sheet.set_column(index, index, _compute_column_width(column), cell_format)
            name = _validate_cell_length(escape_control_characters(column.name))
            sheet.write_string(0, index, name, self._header_format)
        sheet.freeze_panes(1, 0)


def _write_row(sheet: Any, row_index: int, names: Sequence[str], values: Sequence[Any]) -> None:
    """Write the `values` of the columns `names`. A null, NaN or empty string leaves its cell blank."""
    for column_index, (name, value) in enumerate(zip(names, values, strict=True)):
        if value is None:
            continue
        text = value if isinstance(value, str) else format_special_value(name, value)
        if text is None:
            sheet.write_number(row_index, column_index, value)
        elif text:
            sheet.write_string(row_index, column_index, _validate_cell_length(text))


def _compute_column_width(column: pl.Series) -> int:
    """Return a width in characters that fits the header and, up to 70, 95% of the strings."""
    width = len(column.name) + 4
    if column.dtype == pl.String:
        width = min(max(width, int(column.str.len_chars().quantile(0.95) or 0) + 2), 70)
    return max(width, 10)


def _get_number_format(column: pl.Series) -> str:
    """Return the Excel format code for `column`, such as "#,##0"."""
    if column.dtype == pl.String:
        return "@"
    if column.dtype.is_integer():
        return "#,##0"
    if column.name == "leverage":
        return "0.00000"
    return _NUMBER_FORMATS[classify_float_column(column.name)]


def _to_cell_values(frame: pl.DataFrame) -> pl.DataFrame:
    """Join lists, and cast labels to strings, because a spreadsheet rounds a long numeric code."""

    def convert_column(column: pl.Series) -> pl.Series:
        if column.dtype == pl.List:
            return join_lists(column, ", ")
        is_text = is_label_column(column.name) or not column.dtype.is_numeric()
        return to_escaped_strings(column) if is_text else column

    return pl.DataFrame([convert_column(column) for column in frame])


def _validate_cell_length(text: str) -> str:
    """Return `text`, or raise `OutputError` if it does not fit in a cell."""
    if len(text) > MAX_CELL_CHARACTERS:
        raise OutputError(
            f"An .xlsx cell is limited to {MAX_CELL_CHARACTERS:,} characters, got {len(text):,}. "
            "Write a .csv file.",
            code=ErrorCode.UNSUPPORTED_FORMAT,
        )
    return text
