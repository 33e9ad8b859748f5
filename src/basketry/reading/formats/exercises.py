"""Baskets in the notation of textbook exercises, such as `T1: bread, milk` or `{A, B}`."""

import re
from collections.abc import Iterable
from itertools import takewhile

import polars as pl

from basketry.reading.decoding import Utf8File
from basketry.reading.encoding.list_cells import ListSyntax
from basketry.reading.formats.collections import CollectedBaskets, collect_baskets
from basketry.reading.inference import cell_patterns

_KEY = r"(?P<key>[^\W\d]*[ ]?\d+)"
_BRACKETED_LINE = re.compile(
    rf"(?:{_KEY}[:.)=\s]*)?(?:[{{\[]|\((?='))(?P<items>[^{{}}\[\]]*)[}}\])],?"
)
"""Matches `{a, b}`, `[a, b]` or `('a', 'b')`, after an optional key."""
_PUNCTUATED_KEY_LINE = re.compile(rf"{_KEY}(?:\s*:\s*|[.)]\s+)(?P<items>[^;|\t\"]*)")
"""Matches `T1: a, b` or `1. a b`."""
_BARE_KEY_LINE = re.compile(r"(?P<key>[^\W\d]+\d+) +(?P<items>[^\s,;|\"]+(?:, ?[^\s,;|\"]+)*)")
"""Matches `T1 a, b`."""


def open_exercise(file: Utf8File) -> CollectedBaskets | None:
    """Read the baskets of `file`. Return None unless all its lines have brackets or ascending keys."""
    if _match_lines(file.sample_lines) is None:
        return None
    if (matches := _match_lines(file.iter_lines())) is None:
        return None
    cells = pl.Series([f"[{' '.join(match['items'].split())}]" for match in matches])
    separator = "," if cells.str.contains(",").any() else " "
    rows = ListSyntax(separator, is_wrapped=True).split(cells).to_list()
    keys = [match["key"] for match in matches]
    baskets = collect_baskets(file.name, rows, from_file=True)
    return baskets._replace(keys=pl.Series(keys) if all(keys) else None)


def _match_lines(lines: Iterable[str]) -> list[re.Match[str]] | None:
    """Return a match for each non-blank line below any header, or None if no pattern fits them all."""
    rows = list(filter(None, map(str.strip, lines)))
    if rows and not re.search(r"\d", rows[0]) and cell_patterns.is_header_name(rows[0]):
        del rows[0]
    for pattern in (_BRACKETED_LINE, _PUNCTUATED_KEY_LINE, _BARE_KEY_LINE):
        matches = list(filter(None, takewhile(bool, map(pattern.fullmatch, rows))))
        is_complete = len(matches) == len(rows) > 1
        if is_complete and (pattern is _BRACKETED_LINE or _has_basket_keys(matches)):
            return matches
    return None


def _has_basket_keys(matches: list[re.Match[str]]) -> bool:
    """Return whether the `key` groups are not items: they ascend, and no first item has their prefix."""
    numbering = cell_patterns.parse_numbering([match["key"] for match in matches])
    if numbering is None:
        return False
    prefix, _ = numbering
    first_items = (re.split("[ ,]", match["items"])[0] for match in matches)
    return not prefix or prefix not in map(cell_patterns.get_number_prefix, first_items)
