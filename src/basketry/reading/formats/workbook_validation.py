"""Validate a zipped workbook before it is parsed. The parser checks neither checksums nor sizes."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from basketry.errors import ErrorCode, InputError
from basketry.reading.files import check_in_memory_size

MAX_EMPTY_CELLS = 20_000_000
"""The parser stores a sheet as a dense rectangle. A larger one needs a byte of content per cell."""
_CHUNK_BYTES = 1 << 24
_CHUNK_OVERLAP_BYTES = 256
_NON_EMPTY_CELL_TEMPLATE = rb' r="(%s)(\d+)"[^<>]*+(?<!/)>\s*<(?!/)'
_NON_EMPTY_CELL = re.compile(_NON_EMPTY_CELL_TEMPLATE % b"[A-Z]+")
_NON_EMPTY_CELL_AFTER_COLUMN_Z = re.compile(_NON_EMPTY_CELL_TEMPLATE % b"[A-Z]{2,3}")
_XLSB_DIMENSIONS = re.compile(rb"\x94\x01\x10.{4}(.{4}).{4}(.{4})", re.DOTALL)
"""Matches the record of an `.xlsb` sheet that has the 0-based indices of its last row and column."""


def validate_workbook(file_name: str, content: Path | bytes, sheet_names: list[str]) -> None:
    """Raise `InputError` if a workbook is corrupt, or one of `sheet_names` is huge and nearly empty."""
    source = content if isinstance(content, Path) else io.BytesIO(content)
    if not zipfile.is_zipfile(source):
        return
    try:
        with zipfile.ZipFile(source) as archive:
            check_in_memory_size(file_name, sum(member.file_size for member in archive.infolist()))
            unused_members = _find_unused_sheet_members(archive, sheet_names)
            for member in archive.infolist():
                row_count, column_count = _measure_sheet(archive, member)
                is_too_sparse = row_count * column_count > max(MAX_EMPTY_CELLS, member.file_size)
                if is_too_sparse and PurePosixPath(member.filename).name not in unused_members:
                    raise InputError(
                        f"{file_name} has a sheet of {row_count:,} rows and {column_count:,} columns "
                        "that is almost empty. Delete any stray cell far from the data "
                        "(Ctrl+End finds it), or save the sheet as CSV.",
                        code=ErrorCode.INPUT_TOO_LARGE,
                    )
    except (zipfile.BadZipFile, ElementTree.ParseError, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"{file_name} is damaged: {error}. Save or download it again.",
            code=ErrorCode.DAMAGED_FILE,
        ) from None


def _find_unused_sheet_members(archive: zipfile.ZipFile, sheet_names: list[str]) -> set[str]:
    """Return the base names of the members that store sheets other than `sheet_names`."""
    manifests = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(manifests) <= set(archive.namelist()):
        return set()
    workbook, relationships = (ElementTree.fromstring(archive.read(name)) for name in manifests)
    unused_ids = {
        value
        for sheet in workbook.iterfind("{*}sheets/*")
        if sheet.get("name") not in sheet_names
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    return {
        PurePosixPath(relationship.get("Target", "")).name
        for relationship in relationships
        if relationship.get("Id") in unused_ids
    }


def _measure_sheet(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[int, int]:
    """Return the numbers of rows and columns up to the last non-empty cell of `member`.

    A member that is not a sheet has 0 rows. It is still read to its end, which verifies its CRC.
    """
    row_count, column_count = 0, 1  # up to column Z, a sheet of any height fits in memory
    for index, chunk in enumerate(_iter_overlapping_chunks(archive, member)):
        if "worksheets/" not in member.filename:
            continue
        if member.filename.endswith(".bin"):
            if index == 0 and (match := _XLSB_DIMENSIONS.search(chunk)):
                last_row, last_column = struct.unpack("<II", match[1] + match[2])
                row_count, column_count = last_row + 1, last_column + 1
            continue
        column_names = {column for column, _ in _NON_EMPTY_CELL_AFTER_COLUMN_Z.findall(chunk)}
        column_count = max([column_count, *map(_to_column_number, column_names)])
        last_cells = _NON_EMPTY_CELL.findall(chunk[-4096:]) or _NON_EMPTY_CELL.findall(chunk)
        row_count = max([row_count, *(int(row) for _, row in last_cells)])
    return row_count, column_count


def _iter_overlapping_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield the content of `member` in chunks that overlap, so that each XML tag is intact in one."""
    with archive.open(member) as stream:
        overlap = b""
        while chunk := stream.read(_CHUNK_BYTES):
            yield overlap + chunk
            overlap = chunk[-_CHUNK_OVERLAP_BYTES:]


def _to_column_number(letters: bytes) -> int:
    """Convert a spreadsheet column name to its 1-based number: A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
