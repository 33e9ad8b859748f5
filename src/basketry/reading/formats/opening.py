"""Dispatch each source to the module for its format."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from basketry.core.normalization import to_column_key
from basketry.errors import ErrorCode, InputError
from basketry.reading.decoding import Utf8File
from basketry.reading.delimited.opening import open_delimited
from basketry.reading.delimited.sniffing import can_be_plain_lists
from basketry.reading.files import File
from basketry.reading.formats import (
    arff,
    exercises,
    frames,
    json_files,
    markdown,
    orange,
    spmf,
    workbooks,
)
from basketry.reading.formats.collections import CollectedBaskets
from basketry.reading.formats.detection import InputFormat, detect_format
from basketry.reading.formats.in_memory import open_data
from basketry.reading.inference.sample import HeadSample
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import BASKET_LEVEL_OPTIONS, FILE_OPTIONS, ReadOptions


def open_sources(
    files: Sequence[File], data: Any, options: ReadOptions
) -> list[OpenedTable | CollectedBaskets]:
    """Open each of `files`, or the in-memory `data` if there are none."""
    if not files:
        return [open_data(data, options)]
    return [source for file in files for source in _open_file(file, options)]


def _open_file(file: File, options: ReadOptions) -> Iterator[OpenedTable | CollectedBaskets]:
    """Open `file`, and add its partition columns to each of its tables."""
    partition = dict(file.partition)
    partition_keys = set(map(to_column_key, partition))
    # The file itself lacks the columns of these options, so inference must not see them.
    deferred_options = {
        option: getattr(options, option)
        for option in BASKET_LEVEL_OPTIONS
        if partition_keys & set(map(to_column_key, options.get_column_names(option)))
    }
    unset_options: dict[str, Any] = dict.fromkeys(deferred_options)
    opened = _open_by_format(file, replace(options, **unset_options))
    for source in opened if isinstance(opened, list) else [opened]:
        if not partition or isinstance(source, CollectedBaskets):
            yield source
            continue
        plan = replace(source.plan, options=replace(source.plan.options, **deferred_options))
        if plan.options.layout != "table":
            plan = replace(plan, ignored_columns=[*plan.ignored_columns, *partition])
        yield OpenedTable(source.table.with_constant_columns(partition), plan)


def _open_by_format(
    file: File, options: ReadOptions
) -> OpenedTable | CollectedBaskets | list[OpenedTable]:
    match input_format := detect_format(file):
        case InputFormat.PARQUET:
            return frames.open_parquet(file, options)
        case InputFormat.ARROW_FILE:
            return frames.open_arrow(file, options, is_stream=False)
        case InputFormat.ARROW_STREAM:
            return frames.open_arrow(file, options, is_stream=True)
        case InputFormat.WORKBOOK | InputFormat.ZIP:  # `resolve_files` has expanded the archives
            return workbooks.open_workbook(file, options)
        case InputFormat.SQLITE | InputFormat.DUCKDB:
            raise InputError(
                f"{file.name} is a {input_format.value} database. Query it and pass the result to "
                "read_baskets, or export the table as CSV.",
                code=ErrorCode.UNSUPPORTED_SOURCE,
            )
    text_file = markdown.strip_code_fences(Utf8File.from_file(file, options.encoding))
    match input_format:
        case InputFormat.JSON:
            return json_files.open_json(text_file, options, is_json_lines=False)
        case InputFormat.JSON_LINES:
            return json_files.open_json(text_file, options, is_json_lines=True)
        case InputFormat.ARFF:
            return arff.open_arff(text_file, options)
    return _open_by_content(text_file, options)


def _open_by_content(file: Utf8File, options: ReadOptions) -> OpenedTable | CollectedBaskets:
    """Open `file` in the text format that its first lines indicate, by default as delimited text."""
    if markdown.is_markdown_table(file):
        return markdown.open_markdown_table(file, options)
    if can_be_plain_lists(options) and options.names is None:
        if spmf.is_spmf(file):
            return spmf.open_spmf(file)
        if orange.is_orange(file):
            return orange.open_orange(file)
        if options.separator is None and (baskets := exercises.open_exercise(file)):
            return baskets
    return open_delimited(file, options)


def sample_table(
    files: Sequence[File], data: Any, options: ReadOptions, expected_column: str
) -> HeadSample | None:
    """Return the first rows of the first of `files`, or else of `data`, if it has named columns.

    `expected_column` is a column name that helps to locate the header.
    """
    if not files:
        if not has_named_columns(data):
            return None
        data = data[:1] if isinstance(data, list) else data.head(1)
    file_options = {name: getattr(options, name) for name in FILE_OPTIONS}
    # With `item` and no `basket`, the plan is incomplete and therefore retains its sample.
    probe_options = ReadOptions(preset=False, item=expected_column, **file_options)
    with suppress(InputError):  # reading reports it, unless it is due to `expected_column`
        opened = open_sources(files[:1], data, probe_options)[0]
        if isinstance(opened, OpenedTable) and opened.plan.ambiguity is not None:
            return opened.plan.ambiguity.sample
    return None


def has_named_columns(data: Any) -> bool:
    """Return whether `data` is a frame or a list of dicts, as opposed to baskets, texts or a matrix."""
    is_records = isinstance(data, list) and bool(data) and isinstance(data[0], dict)
    return is_records or isinstance(data, pl.LazyFrame) or hasattr(data, "columns")
