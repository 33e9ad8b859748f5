"""Find the columns that hold no items: ids, row numbers, remarks and counts of items."""

from collections.abc import Sequence
from itertools import chain

from basketry.reading.inference import cell_patterns
from basketry.reading.inference.sample import HeadSample, Row, drop_blanks
from basketry.reading.options import NULL_WORDS, ReadOptions
from basketry.reading.tables import find_column


def find_non_item_columns(sample: HeadSample, options: ReadOptions) -> tuple[list[str], list[str]]:
    """Return the columns that identify a row, and the others that hold no items."""
    ids, others = [], []
    targets = [
        find_column(sample.source, sample.names, name)
        for name in options.get_column_names("target")
    ]
    for name in list(sample.names) if sample.has_header else _list_outer_columns(sample.names):
        if name in (*targets, *sample.list_columns) or len(sample.names) == 1:
            continue
        if options.layout != "table" and _is_item_count(sample, name):
            others.append(name)
        elif _is_row_id(sample, name, options):
            ids.append(name)
        elif (options.layout == "onehot" and _is_named_id(sample, name)) or (
            options.layout in (None, "onehot") and _is_annotation_of_flags(sample, name)
        ):
            others.append(name)
        else:
            continue
        sample = sample.drop_columns([name])
    return ids, others


def _list_outer_columns(names: Sequence[str]) -> list[str]:
    """Return the columns that could be ids or counts in a file with no header: the outer ones."""
    return [*names[:-1][:3], *names[-1:]]


def _is_item_count(sample: HeadSample, name: str) -> bool:
    """Return whether `name` is the first or last column, and counts the items of each row."""
    index, cells = 0 if name == sample.names[0] else len(sample.names) - 1, sample.columns[name]
    if name != sample.names[index] or len(cells) < 3 or all(map(cell_patterns.is_flag, set(cells))):
        return False

    def is_count_of_row(row: Row, count: str) -> bool:
        rest = drop_blanks([*row[:index], *row[index + 1 :]])
        return count in (
            str(len(rest)),
            str(sum(cell.lower() not in ("0", "false") for cell in rest)),
        )

    return (sample.has_header or len(set(cells)) > 1) and all(
        map(is_count_of_row, sample.rows, cells, strict=True)
    )


def _is_annotation_of_flags(sample: HeadSample, name: str) -> bool:
    """Return whether the column `name` has names, remarks or dates, while most others have flags."""
    cells = set(sample.columns[name]) - {""}
    is_note = cell_patterns.split_name(name) & cell_patterns.NOTE_WORDS or all(
        map(cell_patterns.is_date, cells)
    )
    if not (sample.has_header and cells and is_note) or any(map(cell_patterns.is_flag, cells)):
        return False
    if cell_patterns.split_name(name) & cell_patterns.ITEM_WORDS:
        return False
    flags = [
        c for c in sample.columns.values() if any(c) and all(map(cell_patterns.is_flag, set(c)))
    ]
    return len(flags) >= max(len(sample.names) - 3, 3)


def _is_named_id(sample: HeadSample, name: str) -> bool:
    is_named = (
        cell_patterns.is_id_name(name)
        and not cell_patterns.split_name(name) & cell_patterns.ITEM_WORDS
    )
    return (
        sample.has_header
        and is_named
        and not all(map(cell_patterns.is_flag, set(sample.columns[name])))
    )


def _is_row_id(sample: HeadSample, name: str, options: ReadOptions) -> bool:
    cells = sample.columns[name]
    if not cells or len(set(cells) - {""}) < len(cells):
        return False
    if _is_named_id(sample, name) or name == "unnamed":
        return True
    if name != sample.names[0] or len(cells) < 3:
        return False
    others = drop_blanks(list(chain.from_iterable(sample.drop_columns([name]).rows)))
    if sample.has_header and all(map(cell_patterns.is_flag, set(others))):
        return True
    if options.layout == "onehot":
        return "0" not in cells[1:]
    could_measure = cell_patterns.is_typed(cells) and (sample.has_header or sample.is_rectangular)
    if numbering := cell_patterns.parse_numbering(cells):
        prefix, numbers = numbering
        has_own_prefix = prefix not in set(map(cell_patterns.get_number_prefix, set(others)))
        is_row_number = cell_patterns.is_consecutive(cells) and (
            numbers[0] <= 1 or not could_measure
        )
        return (
            (has_own_prefix or len(cells) > 7)
            if is_row_number
            else has_own_prefix and not could_measure
        )
    others_recur = len(set(others)) < len(others) / 2
    return len(cells) >= 20 and others_recur and set(cells).isdisjoint(others) and not could_measure


def find_padding_value(sample: HeadSample) -> str | None:
    """Return the value that only ever ends a row, and fills it to the full width."""
    if not all(0 < len(row) == len(sample.names) and all(row) for row in sample.rows):
        return None
    for value in dict.fromkeys(row[-1] for row in sample.rows):
        tails = [row[row.index(value) :] for row in sample.rows if value in row]
        is_evident = max(map(len, tails)) > 1 or value in NULL_WORDS
        if is_evident and all(
            set(tail) == {value} and len(tail) < len(sample.names) for tail in tails
        ):
            return value
    return None
