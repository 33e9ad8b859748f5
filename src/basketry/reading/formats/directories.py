"""Resolve a source to files: paths, directories, globs and zip archives, with Hive partitions."""

import glob
import os
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

import polars as pl

from basketry.core.normalization import argsort_natural
from basketry.errors import ErrorCode, InputError, quote_names
from basketry.reading.files import File, check_in_memory_size
from basketry.reading.formats.detection import InputFormat, detect_format
from basketry.reading.options import ReadOptions
from basketry.runtime.paths import expand_home

_NULL_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WORKBOOK_MANIFESTS = {PurePath("[Content_Types].xml"), PurePath("META-INF/manifest.xml")}
"""A zip archive with one of these members is a workbook."""
_NON_DATA_SUFFIXES = (".md", ".crc", ".pdf", ".html")


def resolve_files(source: Any, options: ReadOptions) -> list[File]:
    """Return the files of a path, a list of paths or a stream, and none for in-memory data."""
    if isinstance(source, str | os.PathLike):
        return _list_files(source if isinstance(source, str) else Path(source))
    if hasattr(source, "read") and hasattr(source, "readline"):
        return _expand_archive(File.from_stream(source, "the stream"))
    if isinstance(source, list) and source and isinstance(source[0], File):
        return source  # already resolved, because a stream can be read only once
    if isinstance(source, list | tuple) and _is_path_list(source, options):
        return [file for path in source for file in _list_files(path)]
    return []


def _is_path_list(values: Sequence[Any], options: ReadOptions) -> bool:
    """Return whether `values` are paths, as opposed to texts or baskets."""
    if not values or not all(isinstance(value, str | os.PathLike) for value in values):
        return False
    if isinstance(values[0], os.PathLike):
        return True
    if options.layout == "text" and not options.get_column_names():
        # A text of one word can equal a file name by accident.
        return all(Path(value).suffix and os.path.isfile(value) for value in values)  # noqa: PTH113
    path = expand_home(values[0])
    return values[0] == "-" or os.path.exists(path) or bool(_expand_glob(path))  # noqa: PTH110 (never raises)


def _list_files(location: str | Path) -> list[File]:
    """Return the file at `location`, or the data files of a directory or glob, in natural order."""
    path = expand_home(location)
    is_directory = os.path.isdir(path)  # noqa: PTH112 (never raises)
    matches = [path] if is_directory else _expand_glob(path)
    if location == "-" or not matches:
        return _expand_archive(File.from_path(location))
    root = path if is_directory else next(p for p in path.parents if not glob.has_magic(str(p)))
    entries = (
        entry for match in matches for entry in (match.rglob("*") if match.is_dir() else [match])
    )
    relative_paths = {entry.relative_to(root) for entry in entries if entry.is_file()}
    files = [
        replace(file, partition=_parse_partition(relative_path) + file.partition)
        for relative_path in _select_data_files(relative_paths)
        for file in _expand_archive(File.from_path(root / relative_path))
    ]
    suffixes = sorted({file.suffix for file in files})
    if not files or (is_directory and len(suffixes) > 1):
        example = path / f"*{suffixes[0] if suffixes else '.csv'}"
        remedy = f'Specify the files to read, as in "{example}".'
        raise _build_suffix_error(str(location), suffixes, remedy)
    return files


def _expand_archive(file: File) -> list[File]:
    """Return the data files in a zip archive, in natural order, and `[file]` for any other file."""
    if file.suffix not in (".zip", "") or detect_format(file) != InputFormat.ZIP:
        return [file]
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        members = {
            PurePath(info.filename): info for info in archive.infolist() if not info.is_dir()
        }
        if members.keys() & _WORKBOOK_MANIFESTS:
            return [file]
        check_in_memory_size(file.name, sum(info.file_size for info in members.values()))
        files = []
        for path in _select_data_files(members):
            name = f"{path} in {file.name}"
            try:
                member = File.from_zip_member(archive, members[path].filename, name, file.path)
            except RuntimeError as error:  # encrypted, or compressed by an unknown method
                raise InputError(
                    f"Cannot read {file.name}: {error}. Extract it first.",
                    code=ErrorCode.UNREADABLE_SOURCE,
                ) from None
            files.append(replace(member, partition=_parse_partition(path)))
    if len(suffixes := sorted({member.suffix for member in files})) != 1:
        raise _build_suffix_error(file.name, suffixes, "Extract it, and specify the files to read.")
    return files


def _build_suffix_error(source_name: str, suffixes: Sequence[str], remedy: str) -> InputError:
    """Return the error for a directory or an archive whose data files have no or several `suffixes`."""
    if not suffixes:
        return InputError(f"{source_name} has no data files. {remedy}", code=ErrorCode.EMPTY_SOURCE)
    return InputError(
        f"{source_name} has files with different extensions: {quote_names(suffixes)}. {remedy}",
        code=ErrorCode.INCONSISTENT_SOURCES,
    )


def _expand_glob(pattern: Path) -> list[Path]:
    """Return the matches of `pattern`. An existing path, such as `a [1].csv`, is not a pattern."""
    if os.path.lexists(pattern) or not glob.has_magic(str(pattern)):
        return []
    return list(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _select_data_files(paths: Iterable[PurePath]) -> list[PurePath]:
    """Return the data files among relative `paths`, in natural order.

    Spark and Hive name their marker files with a leading underscore. Such a file is data only if
    other files have its extension, or if it has one and there are no other files.
    """
    candidates = [path for path in paths if not _is_ignored(path)]
    suffixes = {path.suffix for path in candidates if not path.name.startswith("_")}
    data_paths = [
        path
        for path in candidates
        if not path.name.startswith("_")
        or (path.suffix and (path.suffix in suffixes or not suffixes))
    ]
    sort_keys = pl.Series([ascii(str(path)) for path in data_paths], dtype=pl.String)
    return [data_paths[index] for index in argsort_natural(sort_keys)]


def _is_ignored(path: PurePath) -> bool:
    """Return whether `path` is hidden, an Excel lock file, a document, or in a log like `_delta_log`."""
    is_hidden = any(part.startswith((".", "~$")) for part in path.parts)
    is_in_log = any(part.startswith("_") and "=" not in part for part in path.parent.parts)
    return is_hidden or is_in_log or path.suffix.lower() in _NON_DATA_SUFFIXES


def _parse_partition(path: PurePath) -> tuple[tuple[str, str | None], ...]:
    """Return a (column, value) pair for each directory of `path` that is named `column=value`."""
    directories = (directory.partition("=") for directory in path.parent.parts)
    return tuple(
        (unquote(column), None if value == _NULL_PARTITION_VALUE else unquote(value))
        for column, equals_sign, value in directories
        if column and equals_sign
    )
