"""The rules for the basket key and the item of order lines.

Each returns every candidate that has evidence. One candidate is the answer, and several are a question.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from basketry.reading.inference.column_profile import (
    MIN_EVIDENCE,
    ColumnProfile,
    Partition,
    select_by_name,
)
from basketry.reading.vocabulary import NamePattern

KEY_NAMES = (
    NamePattern("order", "id sale purchase customer store"),
    NamePattern("sale|purchase id"),
    NamePattern("session", "id user"),
)
_ITEM_CODE_NAMES = (
    NamePattern("sku", "item id line variant"),
    NamePattern("item id", "line variant order"),
)
_ITEM_NAME = NamePattern("item", "name description line order purchase sold")
_LABEL_NAMES = (_ITEM_NAME, NamePattern("description|name", "line sku"))
_DETAIL_CONCEPTS = {"quantity", "price", "amount", "store", "status", "type", "date", "time"}
_NON_KEY_CONCEPTS = _DETAIL_CONCEPTS | {"item", "sku", "country", "region"}
_NON_ITEM_CONCEPTS = _DETAIL_CONCEPTS | {
    "sale",
    "discount",
    "customer",
    "contact",
    "address",
    "line",
    "count",
}
_MAX_WORDS_PER_LABEL = 8


class KeyCandidate(NamedTuple):
    columns: Sequence[ColumnProfile]
    baskets: Partition
    """The partition by `columns`, and by the day too if the key restarts every day."""
    is_certain: bool = True
    """Whether it may be used without asking, if it is the only candidate."""

    @classmethod
    def from_columns(
        cls, columns: Sequence[ColumnProfile], time: ColumnProfile | None, is_certain: bool = True
    ) -> KeyCandidate:
        baskets = reduce(and_, columns, Partition(columns[0].codes))
        return cls(columns, baskets if time is None else baskets & time.days, is_certain)


class ItemCandidate(NamedTuple):
    item: ColumnProfile
    label: ColumnProfile | None = None


def find_key_candidates(
    columns: Sequence[ColumnProfile], times: Sequence[ColumnProfile], customer: ColumnProfile | None
) -> list[KeyCandidate]:
    """Return the keys that are named like an order, or else those that the rows show.

    `times` are the date column and any clock column. A key that never repeats numbers the lines.
    """
    date = times[0] if times else None
    ids = [
        column
        for column in columns
        if column.filled_fraction >= 0.9 and not (column.is_measure or column.is_time)
    ]
    repeating = [column for column in ids if len(column.repeats) and column.group_count > 1]
    # A column "order" may also be a rank, with a few small values.
    non_ranks = (column for column in repeating if not column.is_small_count)
    if named := select_by_name(non_ranks, *KEY_NAMES) or select_by_name(repeating, *KEY_NAMES):
        return _drop_equivalent_keys(
            [KeyCandidate.from_columns([column], date) for column in named]
        )
    line_ids = select_by_name(ids, *KEY_NAMES)
    unnamed = [c for c in repeating if c is not customer and not c.concepts & _NON_KEY_CONCEPTS]
    keys = [KeyCandidate.from_columns([column], date) for column in unnamed]
    if keys := _keep_finest_keys([key for key in keys if _is_order_like(key, date)]):
        return [key._replace(is_certain=not line_ids) for key in keys]
    keys = [key for key in _list_implicit_keys(times, customer) if _has_multiple_lines(key.baskets)]
    unique = [KeyCandidate.from_columns([column], None, is_certain=False) for column in line_ids]
    return [key._replace(is_certain=key.is_certain and not unique) for key in keys[:1]] + unique[:1]


def is_on_first_lines(key: ColumnProfile, columns: Sequence[ColumnProfile]) -> bool:
    """Return whether only the first line of each order has `key`, as with merged cells.

    Its values then never repeat, and it is often blank, or blank together with another order field.
    """
    is_blank = key.codes < 0
    if len(key.repeats) or is_blank[:1].all() or is_blank.sum() < max(3, 0.05 * len(is_blank)):
        return False
    others = (column for column in columns if column is not key)
    return key.filled_fraction < 2 / 3 or any(np.array_equal(c.codes < 0, is_blank) for c in others)


def _has_multiple_lines(baskets: Partition) -> bool:
    return len(baskets.repeats) >= 0.1 * len(baskets.codes) > 0


def _is_order_like(key: KeyCandidate, date: ColumnProfile | None) -> bool:
    """An order has few lines, and they are adjacent or have one date."""
    (column,), baskets = key.columns, key.baskets
    if not _has_multiple_lines(baskets) or len(baskets.codes) > 150 * baskets.group_count:
        return False
    if date is None:
        return baskets.is_in_runs
    return column.is_determining(date.days, 0.99) or (
        baskets.is_in_runs and baskets.is_determining(date)
    )


def _list_implicit_keys(
    times: Sequence[ColumnProfile], customer: ColumnProfile | None
) -> list[KeyCandidate]:
    """Without an order number, a basket is a customer's visit, a moment at the till, or a customer."""
    keys = []
    if customer and times:
        keys.append(KeyCandidate.from_columns([customer, *times], None))
    if times:
        moments = KeyCandidate.from_columns(times, None)
        if moments.baskets.group_count > 2 * times[0].days.group_count:
            keys.append(moments._replace(is_certain=moments.baskets.is_in_runs and not customer))
    if customer:
        keys.append(KeyCandidate.from_columns([customer], None, is_certain=not times))
    return keys


def _drop_equivalent_keys(keys: Sequence[KeyCandidate]) -> list[KeyCandidate]:
    """Keep the first of the `keys` that give the same baskets."""
    return [
        key
        for index, key in enumerate(keys)
        if not any(is_one_to_one(key.baskets, other.baskets, 0.995) for other in keys[:index])
    ]


def _keep_finest_keys(keys: Sequence[KeyCandidate]) -> list[KeyCandidate]:
    """Drop each of `keys` that only groups the baskets of another, as a shift groups orders."""
    keys = _drop_equivalent_keys(sorted(keys, key=lambda key: -key.columns[0].group_count))
    return [
        key
        for key in keys
        if not any(
            other is not key and other.baskets.is_determining(key.baskets, 0.99) for other in keys
        )
    ]


def is_one_to_one(first: Partition, second: Partition, min_fraction: float = 0.85) -> bool:
    return first.is_determining(second, min_fraction) and second.is_determining(first, min_fraction)


def find_item_candidates(
    columns: Sequence[ColumnProfile], baskets: Partition
) -> tuple[list[ItemCandidate], bool]:
    """Return the columns that can be the item of `baskets`, and whether their names say so.

    An item varies within a basket and recurs in others. A column that another candidate determines,
    such as a category, is no candidate itself, and a name becomes the label of its code.
    """
    varying = [column for column in columns if _can_be_item(column, baskets)]
    named = (
        [column for column in varying if column.is_named(*_ITEM_CODE_NAMES, _ITEM_NAME)]
        # Most orders may have one product, in several variants.
        or [c for c in columns if c.is_named(_ITEM_NAME) and c.is_words and len(c.repeats)]
        or select_by_name(varying, *_LABEL_NAMES)
    )
    item_like = [column for column in varying if _is_item_like(column, baskets)]
    # A name alone may be the label of a code whose column has another name.
    codes = [c for c in item_like if not c.is_words and any(is_one_to_one(c, n) for n in named)]
    candidates = [*named, *(codes if all(c.is_words for c in named) else [])] or item_like
    candidates.sort(key=lambda c: (c.is_words, not c.is_named(*_ITEM_CODE_NAMES), -c.group_count))
    items: list[ColumnProfile] = []
    for column in candidates:
        if not any(item.is_determining(column, 0.85) for item in items):
            items = [item for item in items if not _is_coarser(item, column)] + [column]
    return [ItemCandidate(item, find_label(item, varying)) for item in items], bool(named)


def _is_item_like(column: ColumnProfile, baskets: Partition) -> bool:
    """Return whether a `column` with another name is not a count or prose, and seldom repeats in a basket."""
    return not (
        column.concepts & _NON_ITEM_CONCEPTS
        or (column.is_small_count and not column.concepts > {"id"})
        or column.texts.str.count_matches(" ").sum() > _MAX_WORDS_PER_LABEL * column.group_count
        or (baskets & column).group_count < 0.6 * column.filled_fraction * len(column.codes)
    )


def _is_coarser(column: ColumnProfile, other: ColumnProfile) -> bool:
    return other.is_determining(column, 0.98) and not column.is_determining(other, 0.85)


def _can_be_item(column: ColumnProfile, baskets: Partition) -> bool:
    is_tiny = len(column.codes) <= 30
    return (
        column.filled_fraction >= 0.5
        and (
            len(column.repeats) > 0 or is_tiny or (column.is_words and column.is_named(_ITEM_NAME))
        )
        and baskets.is_varying(column)
        and not (column.is_time or _is_line_number(column, baskets))
        and not (column.is_measure and not column.is_named(*_ITEM_CODE_NAMES))
    )


def _is_line_number(column: ColumnProfile, baskets: Partition) -> bool:
    """Return whether `column` numbers each basket's lines: 1 is then in nearly every basket."""
    if column.numbers is None or baskets.group_count < MIN_EVIDENCE:
        return False
    with_first = np.unique(baskets.codes[column.numbers == np.nanmin(column.numbers)])
    return len(with_first) >= 0.9 * baskets.group_count


def find_label(item: ColumnProfile, columns: Sequence[ColumnProfile]) -> ColumnProfile | None:
    """Return the column of names for the codes in `item`: one that `item` determines."""
    if item.is_words and not item.is_named(*_ITEM_CODE_NAMES):
        return None
    names = [c for c in columns if c is not item and c.is_words and item.is_determining(c, 0.85)]
    # "Line item" is a name, but "Product line" is a category.
    names = [c for c in names if c.concepts != {"item", "line"} or is_one_to_one(item, c)]
    by_values = (
        c for c in names if is_one_to_one(item, c) and not c.texts.str.contains("://").any()
    )
    return next(iter(select_by_name(names, *_LABEL_NAMES)), None) or next(by_values, None)
