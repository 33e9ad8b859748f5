"""Detect the format of a file from its signature (magic bytes) and its extension."""

import re
from enum import Enum

from basketry.reading.files import File


class InputFormat(Enum):
    """A format of input files. The value is its name in messages."""

    PARQUET = "Parquet"
    ARROW_FILE = "Arrow IPC file"
    ARROW_STREAM = "Arrow IPC stream"
    ZIP = "zip"
    """An archive of data files, or a zipped workbook such as `.xlsx`."""
    WORKBOOK = "workbook"
    SQLITE = "SQLite"
    DUCKDB = "DuckDB"
    JSON = "JSON"
    JSON_LINES = "JSON Lines"
    ARFF = "ARFF"
    TEXT = "text"
    """Delimited text, or a text format that only its content identifies."""


_SIGNATURE_BYTES = 16
_FORMATS_BY_SIGNATURE = {
    rb"PK\x03\x04": InputFormat.ZIP,
    rb"\xd0\xcf\x11\xe0": InputFormat.WORKBOOK,
    rb"PAR1\x15": InputFormat.PARQUET,
    rb"ARROW1\0": InputFormat.ARROW_FILE,
    rb"\xff\xff\xff\xff": InputFormat.ARROW_STREAM,
    rb"SQLite format 3\0": InputFormat.SQLITE,
    rb"(?s).{8}DUCK..\0\0": InputFormat.DUCKDB,
}
"""The keys are regular expressions for the first bytes."""
_FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".pq"), InputFormat.PARQUET),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), InputFormat.ARROW_FILE),
    ".arrows": InputFormat.ARROW_STREAM,
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), InputFormat.WORKBOOK),
    ".sqlite": InputFormat.SQLITE,
    ".duckdb": InputFormat.DUCKDB,
    ".json": InputFormat.JSON,
    **dict.fromkeys((".jsonl", ".ndjson"), InputFormat.JSON_LINES),
    ".arff": InputFormat.ARFF,
}
"""Omits ".xls", because shop systems export delimited text with that extension."""


def detect_format(file: File) -> InputFormat:
    """Return the format of `file`. A signature takes precedence over the extension."""
    prefix = file.read_prefix(_SIGNATURE_BYTES)
    for signature, input_format in _FORMATS_BY_SIGNATURE.items():
        if re.match(signature, prefix):
            return input_format
    return _FORMATS_BY_SUFFIX.get(file.suffix, InputFormat.TEXT)
