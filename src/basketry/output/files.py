"""Write a document in the format that the extension of its path selects."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from basketry.errors import ErrorCode, OptionError, Options, OutputError, quote_names
from basketry.output import paper, text_files
from basketry.output.document import Document
from basketry.output.formatting import round_money_columns
from basketry.output.intervals import add_interval_columns
from basketry.output.report_data import ReportData
from basketry.output.stored import write_stored_file
from basketry.runtime.atomic_files import open_atomic
from basketry.runtime.paths import expand_home
lazy from basketry.output.report.page import render_report
lazy from basketry.output.workbook import write_workbook

_TEXT_ENCODERS: dict[str, Callable[[Document], Iterator[bytes]]] = {
    ".csv": text_files.iter_csv_bytes,
    ".json": text_files.iter_json_bytes,
    ".jsonl": text_files.iter_jsonl_bytes,
    ".txt": text_files.iter_txt_bytes,
    ".md": paper.iter_markdown_bytes,
    ".tex": paper.iter_latex_bytes,
}
_SUFFIXES = (*_TEXT_ENCODERS, ".parquet", ".xlsx", ".html")
_EMPTY_REPORT_DATA = ReportData()


def validate_output_path(path: Path) -> str:
    """Return the lower-case extension of `path`, after checking it and the parent directory."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise OutputError(
            f"The extension of {path} is not a known format. Use one of {quote_names(_SUFFIXES)}.",
            code=ErrorCode.UNSUPPORTED_FORMAT,
        )
    if not os.path.isdir(expand_home(path).parent):  # noqa: PTH112 (never raises)
        raise OutputError(f"Cannot write {path}: the directory {path.parent} does not exist.")
    return suffix


def apply_format_options(
    document: Document, suffix: str, *, plain: bool, intervals: bool
) -> Document:
    """Return `document` with money rounded, and with `plain` and `intervals` applied for `suffix`."""
    if plain and suffix != ".csv":
        raise OptionError(
            Options(plain=True),
            f" requires a .csv file, got {suffix}.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )
    if intervals:
        if suffix not in (".csv", ".md", ".tex"):
            raise OptionError(
                Options(intervals=True),
                f" requires a .csv, .md or .tex file, got {suffix}.",
                code=ErrorCode.CONFLICTING_OPTIONS,
            )
        if document.settings is None:
            raise OptionError(
                Options(intervals=True),
                f" does not apply to {document.subject}. Remove the option.",
                code=ErrorCode.CONFLICTING_OPTIONS,
            )
        document = document.with_page_transform(
            partial(add_interval_columns, settings=document.settings)
        )
    if suffix != ".parquet":  # `write_stored_file` rounds, and also keeps the exact values
        document = document.with_page_transform(round_money_columns)
    return replace(document, is_plain_csv=plain)


def write_document(
    document: Document,
    path: Path,
    inputs: Iterable[Path],
    metadata: Mapping[str, Any],
    report_data: ReportData = _EMPTY_REPORT_DATA,
) -> None:
    """Write `document` atomically to `path`, which must not be one of `inputs`.

    Only a .parquet file stores the metadata, and only .xlsx and .html files use `report_data`.
    """
    suffix = validate_output_path(path)
    with open_atomic(path, inputs, needs_seek=suffix == ".parquet") as file:
        if suffix == ".parquet":
            write_stored_file(file, document.map_pages(lambda frame: frame), metadata)
        elif suffix == ".xlsx":
            write_workbook(document, report_data, file)
        elif suffix == ".html":
            file.write(render_report(document, report_data).encode())
        else:
            file.writelines(_TEXT_ENCODERS[suffix](document))
