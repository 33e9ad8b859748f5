"""The conditions under which a sample is read in a layout that the user did not specify."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

from basketry.reading.encoding.list_cells import has_recombining_items, infer_item_separator
from basketry.reading.encoding.receipt_cells import infer_receipt_syntax
from basketry.reading.inference import cell_patterns
from basketry.reading.inference.sample import HeadSample, Row, drop_blanks
from basketry.reading.options import Layout
from basketry.reading.vocabulary import parse_concepts

MAX_CATEGORIES = 50


def infer_layout(sample: HeadSample, *, has_key: bool) -> Layout | None:
    """Return the layout with one basket per row that fits. With `has_key`, only "onehot" is considered."""
    if is_onehot(sample):
        return "onehot"
    return (
        None if has_key else "lists" if is_lists(sample) else "table" if is_table(sample) else None
    )


def find_list_column(sample: HeadSample, *, has_separator: bool) -> str | None:
    """Return the one column whose cells each contain a whole basket, if there is one."""
    if len(sample.list_columns) == 1:
        return sample.list_columns[0]
    used = {name: drop_blanks(cells) for name, cells in sample.columns.items() if any(cells)}
    if len(used) > 1 and not sample.has_header:
        return None
    if len(receipts := [name for name, cells in used.items() if infer_receipt_syntax(cells)]) == 1:
        return receipts[0]
    joined = [name for name, cells in used.items() if _is_joined(cells, is_alone=len(used) == 1)]
    if len(used) == 1:
        return (
            next(iter(used))
            if has_separator or (joined and (sample.has_header or len(sample.rows) > 1))
            else None
        )
    named = [name for name in joined if parse_concepts(name) & {"item", "sku"}]
    return (
        named[0]
        if len(named) == 1 and not _has_several_rows_per_key(next(iter(used.values())))
        else None
    )


def _has_several_rows_per_key(keys: Row) -> bool:
    """Return whether `keys` are those of order lines. A few repeats are only split bills."""
    return _is_in_runs(keys) and len(set(keys)) < 0.95 * len(keys)


def _is_joined(cells: Row, *, is_alone: bool) -> bool:
    is_prose = "".join(cells).count(" ") > 4 * (len(cells) + "".join(cells).count(","))
    separator = infer_item_separator(cells)
    return (
        separator is not None
        and not is_prose
        and (is_alone or has_recombining_items(cells, separator))
    )


def find_count_columns(sample: HeadSample, missing: list[str]) -> Sequence[str]:
    """Return the run of columns from the first to the last that has flags, or counts with zeros."""

    def is_counted(cells: set[str]) -> bool:
        is_flags = all(cell_patterns.is_flag(cell, accepts_words=True) for cell in cells)
        return is_flags or (
            not cells.isdisjoint(["", "0", "0.0", *missing]) and cell_patterns.is_typed(list(cells))
        )

    indices = [
        index for index, cells in enumerate(sample.columns.values()) if is_counted(set(cells))
    ]
    if len(indices) < 2 or len(sample.rows) < 3:
        return ()
    outside = (*sample.names[: indices[0]], *sample.names[indices[-1] + 1 :])
    are_numbers = all(cell[-1:].isdecimal() for name in outside for cell in sample.columns[name])
    return sample.names[indices[0] : indices[-1] + 1] if are_numbers or not missing else ()


def has_keys_in_runs(sample: HeadSample) -> bool:
    """Return whether space-separated numbers are order lines, and not baskets of item numbers."""
    if not (
        len(sample.names) <= 6
        and sample.is_rectangular
        and _is_in_runs(keys := sample.columns[sample.names[0]])
    ):
        return False
    return (
        len(set(keys)) >= 20
        or not has_items_in_several_columns(sample)
        or any(len(set(row)) < len(row) for row in sample.rows)
    )


def is_onehot(sample: HeadSample) -> bool:
    """Return whether all cells are flags, or counts that are mostly zero.

    A few invalid words in a column are ignored here, so that the reader reports them.
    """
    cells = Counter(chain.from_iterable(sample.rows))
    for column in sample.columns.values():
        words = [
            cell
            for cell in set(column)
            if not (cell_patterns.is_flag(cell) or cell_patterns.is_number(cell))
        ]
        invalid_counts = Counter({word: column.count(word) for word in words[:3]})
        if 0 < len(words) < 3 and invalid_counts.total() <= len(drop_blanks(column)) / 10:
            cells -= invalid_counts
    if (
        not sample.has_header
        or not any(cells)
        or any(map(cell_patterns.is_header_name, sample.names[:2]))
    ):
        return False
    are_counts = all(cell.removesuffix(".0").isdecimal() for cell in drop_blanks(list(cells)))
    all_have_zeros = all({"0", "0.0"} & set(column) for column in sample.columns.values())
    is_mostly_zero = cells["0"] + cells["0.0"] >= cells.total() / 2
    return all(map(cell_patterns.is_flag, cells)) or (
        are_counts and all_have_zeros and is_mostly_zero
    )


def is_lists(sample: HeadSample) -> bool:
    """Return whether the cells are items whose column has no meaning."""
    names = [name for name, cells in sample.columns.items() if any(cells)]
    if len(names) <= 1:
        cells = drop_blanks(list(chain.from_iterable(sample.rows)))
        n_spaces = "".join(cells).count(" ")
        could_be_joined = n_spaces > (0 if sample.has_header else len(cells) / 2)
        return not could_be_joined and not sample.find_named_columns(cell_patterns.TEXT_WORDS)
    if sample.has_header and (
        len(stems := set(map(cell_patterns.get_number_prefix, names[1:]))) > 1 or None in stems
    ):
        return False
    if (
        sample.find_named_columns(cell_patterns.ITEM_WORDS) == names
        or len(set(map(tuple, sample.rows))) == 1
    ):
        return True
    first, rows = sample.columns[names[0]], list(map(drop_blanks, sample.rows))
    if _has_fixed_fields(sample, first) or _can_start_with_header(sample):
        return False
    if not sample.is_rectangular:
        is_packed = all(
            all(row[: len(cells)]) for row, cells in zip(sample.rows, rows, strict=True)
        )
        return is_packed or has_items_in_several_columns(sample)
    has_repeats = sum(len(set(row)) < len(row) for row in rows) > 0.1 * len(rows)
    is_keyed = cell_patterns.is_typed(first) and _is_in_runs(first)
    is_few_baskets = len(set(map(tuple, rows))) <= 3 and len(set(map(len, rows))) > 1
    return is_few_baskets or (
        has_items_in_several_columns(sample) and not has_repeats and not is_keyed
    )


def _can_start_with_header(sample: HeadSample) -> bool:
    """Return whether all rows have the width of a complete first row whose cells never recur."""
    first, *rest = sample.rows
    is_disjoint = set(first).isdisjoint(chain.from_iterable(rest)) and all(first)
    return (
        not sample.has_header
        and is_disjoint
        and len(rest) > 1
        and set(map(len, rest)) == {len(first)}
    )


def _has_fixed_fields(sample: HeadSample, first: Row) -> bool:
    """Return whether a column is typed while others are not, or the cells of `first` start with an id."""
    typed = [
        cell_patterns.is_typed(c)
        for c in sample.columns.values()
        if len(drop_blanks(c)) > len(c) / 2
    ]
    is_mixed = (
        any(typed)
        and not all(typed)
        and (cell_patterns.is_typed(first) or not has_items_in_several_columns(sample))
    )
    prefixes = [cell.partition(" ")[0].rstrip(":.)") for cell in first if " " in cell]
    has_id_prefix = (
        len(prefixes) == len(first) and cell_patterns.parse_numbering(prefixes) is not None
    )
    return (len(first) > 3 and is_mixed) or (len(first) > 2 and has_id_prefix)


def has_items_in_several_columns(sample: HeadSample) -> bool:
    """Return whether a fifth or more of the cells have a value that also occurs in another column."""
    column_indices: defaultdict[str, set[int]] = defaultdict(set)
    for index, cell in chain.from_iterable(map(enumerate, sample.rows)):
        column_indices[cell].add(index)
    cells = drop_blanks(list(chain.from_iterable(sample.rows)))
    return sum(len(column_indices[cell]) > 1 for cell in cells) >= 0.2 * len(cells)


def _is_in_runs(cells: Row) -> bool:
    """Return whether equal `cells` are adjacent, in several short runs, as the keys of order lines are."""
    n_runs = 1 + sum(a != b for a, b in pairwise(cells))
    return n_runs == len(set(cells)) and max(len(cells) / 100, 1) < n_runs < len(cells)


def is_table(sample: HeadSample) -> bool:
    """Return whether every column is an attribute, and none could be a key or an item."""
    if (
        not sample.has_header
        or len(sample.names) < 3
        or len(sample.rows) < 10
        or sample.find_named_columns(cell_patterns.ROLE_WORDS)
    ):
        return False
    columns = list(sample.columns.values())
    is_survey = all(
        cell_patterns.is_flag(cell, accepts_words=True)
        for column in columns
        for cell in set(column)
    )
    could_be_key = (
        cell_patterns.is_typed(columns[0])
        or len(set(columns[0])) > 12
        or any(map(_is_in_runs, columns))
    )
    max_values = min(MAX_CATEGORIES, len(sample.rows) / 2)
    are_attributes = all(
        len(set(column)) <= max_values or cell_patterns.is_typed(column) for column in columns
    )
    return are_attributes and not could_be_key and not is_survey
