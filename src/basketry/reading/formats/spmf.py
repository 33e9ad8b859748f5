"""SPMF transaction files: FIMI rows of item numbers, with comments and `@ITEM=number=label` lines."""

import re

import polars as pl

from basketry.errors import ErrorCode, InputError
from basketry.reading.decoding import Utf8File
from basketry.reading.formats.collections import CollectedBaskets, collect_baskets

METADATA_PREFIXES = ("@", "#", "%")
_LABEL_PREFIX = "@ITEM="
_NUMERIC_ROW = re.compile(r"[-\d\s:]+")


def is_spmf(file: Utf8File) -> bool:
    """Return whether `file` has SPMF metadata, sequences or utilities, which plain FIMI lacks."""
    lines = list(filter(str.strip, file.sample_lines))
    if any(line.startswith(("@CONVERTED_FROM", _LABEL_PREFIX)) for line in lines):
        return True
    rows = [line for line in lines if not line.startswith(METADATA_PREFIXES)]
    has_spmf_syntax = len(rows) < len(lines) or all(
        row.split()[-1] == "-2" or row.count(":") == 2 for row in rows
    )
    return bool(rows) and has_spmf_syntax and all(map(_NUMERIC_ROW.fullmatch, rows))


def parse_labels(lines: list[str]) -> dict[str, str]:
    """Return the label of each item number that one of `lines` defines."""
    definitions = (
        line.removeprefix(_LABEL_PREFIX).partition("=")
        for line in lines
        if line.startswith(_LABEL_PREFIX)
    )
    return {number: label for number, _, label in definitions}


def open_spmf(file: Utf8File) -> CollectedBaskets:
    """Read the baskets, with item numbers replaced by their labels. Reject sequences and utilities."""
    lines = [line.strip() for line in file.iter_lines()]
    labels_by_number = parse_labels(lines)
    rows = (line.split() for line in lines if line and not line.startswith(METADATA_PREFIXES))
    baskets = collect_baskets(file.name, rows, from_file=True)
    if len(invalid := baskets.labels.filter(~baskets.labels.str.contains("^[0-9]+$"))):
        raise InputError(
            f'{file.name} has "{invalid[0]}" where an item number is expected. SPMF files of '
            "sequences or utilities are not supported as baskets. Use a file of plain transactions, "
            "or pass a file of sequences to mine_sequences or `basketry sequences`.",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    return baskets._replace(labels=baskets.labels.replace(labels_by_number).cast(pl.String))
