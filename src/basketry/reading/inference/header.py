"""Distinguish a header from a first row of data."""

from collections.abc import Sequence
from itertools import chain

from basketry.reading.inference import cell_patterns
from basketry.reading.inference.sample import Row, drop_blanks, transpose_rows
from basketry.reading.options import ReadOptions


def is_header(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    body, names = [other for other in below if other != row], drop_blanks(row)
    columns = [(name, cells) for name, *cells in transpose_rows([row, *body]) if name or any(cells)]
    if _is_numbered(row, body) or _has_header_words(names, body):
        return True
    if len(names) < len(columns) - 1 or len(set(names)) < 0.7 * len(names):
        return False
    if _is_header_of_flags(columns):
        return True
    n_new = sum(name.lower() not in map(str.lower, cells) for name, cells in columns if name)
    n_words = sum(not cell_patterns.is_typed([name]) for name in names)
    if min(n_new, n_words) < 0.8 * len(names):
        return False
    if options.layout in ("table", "onehot"):
        return True
    is_over_numbers = (
        name and cell_patterns.is_typed(cells) and not cell_patterns.is_typed([name])
        for name, cells in columns
    )
    return any(is_over_numbers) or _is_header_of_attributes(names, body)


def _is_numbered(row: Row, body: Sequence[Row]) -> bool:
    """Return whether `row` is like `V1, V2, V3` or `id, Item 1, Item 2`, and the items in `body` are not."""
    names, prefixes = (
        drop_blanks(row),
        set(map(cell_patterns.get_number_prefix, set(chain.from_iterable(body)))),
    )
    is_numbered = any(
        len(names) - lead > 1 and cell_patterns.is_consecutive(names[lead:]) for lead in range(3)
    )
    is_wide = all(len(drop_blanks(other)) <= len(row) for other in body)
    return (
        bool(body)
        and is_numbered
        and is_wide
        and cell_patterns.get_number_prefix(names[-1]) not in prefixes
    )


def _has_header_words(names: Row, body: Sequence[Row]) -> bool:
    """Return True for `names` such as `TID, Items`, and False for `item1` above `item2`."""
    vocabulary = set(chain.from_iterable(body))
    prefixes = set(map(cell_patterns.get_number_prefix, vocabulary)) - {None}
    header_words = [
        n
        for n in names
        if cell_patterns.is_header_name(n) and cell_patterns.get_number_prefix(n) not in prefixes
    ]
    return len(header_words) >= len(names) / 2 and vocabulary.isdisjoint(names)


def _is_header_of_flags(columns: Sequence[tuple[str, Row]]) -> bool:
    names = [
        name
        for name, cells in columns
        if any(cells) and all(map(cell_patterns.is_flag, set(cells)))
    ]
    return len(names) >= max(len(columns) - 2, 1) and not all(map(cell_patterns.is_flag, names))


def _is_header_of_attributes(names: Row, body: Sequence[Row]) -> bool:
    """Return whether `body` is rectangular and repeats values, which a ragged file of baskets is not."""
    is_rectangular = sum(len(drop_blanks(row)) >= 0.8 * len(names) for row in body) >= 0.9 * len(
        body
    )
    has_repeats = any(len(set(cells)) <= len(cells) / 3 for cells in transpose_rows(body))
    vocabulary = set(map(str.lower, chain.from_iterable(body)))
    return (
        len(names) > 1
        and is_rectangular
        and has_repeats
        and vocabulary.isdisjoint(map(str.lower, names))
    )
