"""Markdown, as copied from a chat or a web page: pipe tables, and data in a fenced code block."""

import re
from dataclasses import replace

from basketry.reading import grids
from basketry.reading.decoding import Utf8File
from basketry.reading.delimited.opening import open_delimited
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions

_DETECTION_BYTES = 1 << 12
_CODE_FENCE = re.compile(rb"^ *```+ *\w*\s*?$", re.MULTILINE)
_DELIMITER_ROW = re.compile(rb"^ *\|?( *:?-{3,}:? *\|)+( *:?-{3,}:?)? *\r?\n", re.MULTILINE)
"""Matches the row below the header of a table, such as `| --- | ---: |`."""
_OUTER_PIPE = re.compile(rb"^ *\||\| *(?=\r?$)", re.MULTILINE)


def strip_code_fences(file: Utf8File) -> Utf8File:
    """Return `file` with blank lines in place of its code fences, if it starts with one."""
    if not file.read_prefix(_DETECTION_BYTES).lstrip().startswith(b"```"):
        return file
    return file.replace_content(_CODE_FENCE.sub(b"", file.read()))


def is_markdown_table(file: Utf8File) -> bool:
    return bool(_DELIMITER_ROW.search(file.read_prefix(_DETECTION_BYTES)))


def open_markdown_table(file: Utf8File, options: ReadOptions) -> OpenedTable:
    """Open a pipe table. Its titles, header and cells follow the rules of delimited text.

    The delimiter row is counted as a blank row.
    """
    content = _DELIMITER_ROW.sub(b"", _CODE_FENCE.sub(b"", file.read()))
    table, plan = open_delimited(
        file.replace_content(_OUTER_PIPE.sub(b"", content)),
        replace(options, separator=options.separator or "|"),
    )
    dropped = table.dropped.copy()
    dropped[grids.BLANK_ROWS] += 1
    return OpenedTable(replace(table, dropped=dropped), plan)
