"""Decide from the `status` columns which rows are not purchases."""

import re
from collections.abc import Mapping
from enum import IntEnum

import numpy as np
import polars as pl

from basketry.core.normalization import to_column_key
from basketry.reading.encoding.encoder import EncodedColumn
from basketry.reading.encoding.times import is_time_column
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.vocabulary import REVERSAL_CONCEPTS, TRUE_WORDS, UNKNOWN, parse_concepts
from basketry.runtime.array_types import BoolArray, ByteArray

_NEGATIVE_NUMBER = re.compile(r"'?\D{0,4}[-(\N{MINUS SIGN}]\D{0,4}[\d.,]*[1-9][\d., ]*\D{0,4}")
_CLAUSE_SEPARATOR = re.compile(r" [-\N{EN DASH}] |[:,#]")
_MAX_DISTINCT_WORDS = 5000
"""A column with more distinct values has dates or amounts, and is not searched for words."""


class LineKind(IntEnum):
    """Why a line is dropped. If several reasons apply, the highest counts."""

    PURCHASE = 0
    NO_QUANTITY = 1
    ZERO_QUANTITY = 2
    RETURN = 3
    """It reverses an earlier purchase, which stays in the baskets."""
    OTHER_EVENT = 4
    CANCELLED = 5
    """The purchase itself was called off or refunded, so there is nothing to net it against."""


DROP_REASONS = {
    LineKind.CANCELLED: "cancelled, void or refunded",
    LineKind.OTHER_EVENT: "events that are not purchases",
    LineKind.RETURN: "returns",
    LineKind.ZERO_QUANTITY: "zero quantities",
    LineKind.NO_QUANTITY: "lines with no quantity",
}
"""The key in `Summary.dropped` of each kind."""


def classify_rows(
    reader: TableReader, columns: Mapping[str, EncodedColumn]
) -> list[ByteArray] | None:
    """Return each row's `LineKind` by batch, or None if the status columns show only purchases."""
    kinds = None
    for name in reader.resolve_columns("status"):
        column = columns[name]
        texts = column.values.cast(pl.String)
        is_item = name in reader.resolve_columns("item")  # its words are names, and no status
        by_value = np.zeros(len(texts), np.uint8) if is_item else _classify_values(name, texts)
        by_value[_mask_listed_values(reader, name, texts)] = LineKind.CANCELLED
        if by_value.any():
            by_entry = np.append(by_value, np.uint8(LineKind.PURCHASE))[column.code_table]
            batches = [by_entry.take(entries) for entries in column.entries]
            kinds = batches if kinds is None else list(map(np.maximum, kinds, batches, strict=True))
        elif not parse_concepts(name) & {"status", "event", *REVERSAL_CONCEPTS}:
            reader.discard_inferred_column("status", name)
    return kinds


def _mask_listed_values(reader: TableReader, column: str, texts: pl.Series) -> BoolArray:
    """Mask the `texts` that a mapping in `status` lists for `column`. A leading "*" matches any text."""
    status = reader.options.status
    listed = [
        value
        for name, values in (status.items() if isinstance(status, Mapping) else ())
        if reader.table.find_column(name) == column
        for value in ([values] if isinstance(values, str) else values)
    ]
    if not listed:
        return np.zeros(len(texts), np.bool_)
    keys = set(map(to_column_key, listed))
    suffixes = tuple(value[1:].casefold() for value in listed if value.startswith("*"))
    return np.array(
        [to_column_key(t) in keys or t.casefold().endswith(suffixes) for t in texts], np.bool_
    )


def _classify_values(name: str, texts: pl.Series) -> ByteArray:
    """Return the `LineKind` of each of the distinct `texts` of the status column `name`."""
    name_concepts = parse_concepts(name)
    # A flag is named like "Void?" or "Cancelled at".
    if name_concepts & REVERSAL_CONCEPTS and not name_concepts & {"status", "type"}:
        is_set = texts.str.to_lowercase().is_in([*TRUE_WORDS, "1"]) | is_time_column(texts)
        kinds = np.where(is_set, LineKind.CANCELLED, LineKind.PURCHASE).astype(np.uint8)
    else:
        is_negative = [bool(_NEGATIVE_NUMBER.fullmatch(text)) for text in texts]
        kinds = np.array(is_negative, np.uint8) * np.uint8(LineKind.RETURN)
        if len(texts) <= _MAX_DISTINCT_WORDS:
            is_category = "type" in name_concepts and not name_concepts & {"status", "event"}
            kinds = np.maximum(kinds, _classify_words(texts.to_list(), is_category))
    return kinds


def _classify_words(texts: list[str], could_be_category: bool) -> ByteArray:
    """Return the `LineKind` that each of `texts` names.

    If the column `could_be_category`, a text with other words, such as "Return address labels", names none.
    """
    concepts = list(map(_parse_status, texts))
    has_purchase_events = any(each <= {"purchase", "order", "sale"} and each for each in concepts)
    kinds = np.zeros(len(texts), np.uint8)
    for index, each in enumerate(concepts):
        # The concept "id" includes the word "no", as in "no return".
        if each & {"qualifier", "id"} or (could_be_category and UNKNOWN in each):
            continue
        if each & {"cancelled", "refunded"}:
            kinds[index] = LineKind.CANCELLED
        elif "refund" in each:
            kinds[index] = LineKind.RETURN
        elif each & {"view", "session"} and has_purchase_events:
            kinds[index] = LineKind.OTHER_EVENT
    return kinds


def _parse_status(text: str) -> frozenset[str]:
    """Return the concepts of `text`, without a clause that gives a reason: "Cancelled - not paid"."""
    first, *others = map(parse_concepts, _CLAUSE_SEPARATOR.split(text))
    return first.union(*(c for c in others if c == {"qualifier"} or c & REVERSAL_CONCEPTS))
