"""Check on the whole input that a basket is one order: it has one store, one customer and one day."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from basketry.core.summary import format_count
from basketry.errors import ErrorCode, InputError, Message, Options, quote_names
from basketry.reading.derived_columns import format_day_column
from basketry.reading.encoding.encoder import EncodedColumn, decode_values
from basketry.reading.encoding.times import parse_times_leniently
from basketry.reading.layouts.overlaps import (
    MAX_ORDER_DURATION,
    REPEATED_ORDERS,
    mask_multi_file_baskets,
)
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import FILE_COLUMN
from basketry.runtime.array_types import BoolArray, Int32Array

_MIN_CONFLICT_COUNT, _MIN_CONFLICT_FRACTION = 3, 0.01
"""Fewer baskets with a conflict are typing errors, and not a key that restarts."""
_MAX_EXAMINED_BASKETS = 20_000


class KeyRestartError(Exception):
    """The inferred key merges different orders, and `key` tells them apart. The read starts again."""

    def __init__(self, key: list[str]) -> None:
        self.key = key


def validate_key(
    reader: TableReader,
    columns: Mapping[str, EncodedColumn],
    basket_indices: Sequence[Int32Array],
    file_indices: Sequence[int],
    is_suspect: BoolArray,
) -> None:
    """Extend or refuse an inferred key that merges orders. Warn about a named one.

    `is_suspect` masks the baskets whose lines differ in their customer, control or time.
    """
    is_suspect = is_suspect | mask_multi_file_baskets(basket_indices, file_indices, len(is_suspect))
    min_count = max(_MIN_CONFLICT_COUNT, _MIN_CONFLICT_FRACTION * len(is_suspect))
    if len(suspects := np.flatnonzero(is_suspect)) < min_count:
        return
    step = len(suspects) // _MAX_EXAMINED_BASKETS + 1
    is_examined = np.zeros(len(is_suspect), np.bool_)
    is_examined[suspects[::step]] = True
    lines = _collect_lines(reader, columns, basket_indices, file_indices, is_examined)
    conflicts = _find_conflicts(lines, [])
    if (conflict_count := step * len(conflicts)) < min_count:
        return

    key, extensions = reader.resolve_columns("basket"), _list_extensions(reader, lines)
    resolving = (
        names for names, by in extensions if step * len(_find_conflicts(lines, by)) < min_count
    )
    extension = next(resolving, None)
    # Adjacent lines with different dates may as well be one order that was delivered in parts.
    is_evident = extension is not None and not conflicts["is_doubtful"].mean() > 0.9  # type: ignore[operator]
    if extension is not None and is_evident and "basket" in reader.plan.inferred:
        raise KeyRestartError([*key, *extension])
    customers = [name for name in reader.resolve_columns("customer") if name not in key]
    problem = Message(
        f"In {format_count(conflict_count, 'basket')} of {reader.table.name}, lines with one "
        f"{quote_names(key)} differ in their day, store, customer or file. If the numbers restart, set ",
        Options(basket=[*key, *(extension or customers or [FILE_COLUMN])]),
        ".",
    )
    if "basket" in reader.plan.inferred:
        remedy = Message(
            " If those lines are one order, set ",
            Options(basket=key if len(key) > 1 else key[0]),
            ".",
        )
        raise InputError(problem, remedy, code=ErrorCode.AMBIGUOUS_COLUMNS)
    reader.statistics.warnings.append(problem)


def _collect_lines(
    reader: TableReader,
    columns: Mapping[str, EncodedColumn],
    basket_indices: Sequence[Int32Array],
    file_indices: Sequence[int],
    is_examined: BoolArray,
) -> pl.DataFrame:
    """Return the `basket`, `row`, `file`, `store`, `customer` and `time` of the examined baskets' lines."""
    masks = [is_examined.take(baskets) for baskets in basket_indices]
    rows = np.flatnonzero(np.concatenate(masks))
    lines = {
        "basket": pl.Series(np.concatenate(basket_indices)[rows]),
        "row": pl.Series(rows),
        "file": pl.Series(np.repeat(file_indices, list(map(len, masks)))[rows]),
    }
    for field, role in (("store", "control"), ("customer", "customer"), ("time", "time")):
        lines[field] = pl.repeat(None, len(rows), dtype=pl.Datetime, eager=True)
        for name in reader.resolve_columns(role)[:1]:
            column = columns[name]
            entries = np.concatenate(
                [batch[mask] for batch, mask in zip(column.entries, masks, strict=True)]
            )
            values = decode_values(column.values, column.code_table[entries])
            lines[field] = parse_times_leniently(values) if role == "time" else values
    return pl.DataFrame(lines).with_columns(day=pl.col("time").dt.date())


def _find_conflicts(lines: pl.DataFrame, extension: Sequence[str]) -> pl.DataFrame:
    """Return a row for each group of `lines`, by basket and `extension`, that seems to be several orders."""

    def count_values(field: str) -> pl.Expr:
        return pl.col(field).drop_nulls().n_unique()

    time, row = pl.col("time"), pl.col("row")
    is_one_customer = (count_values("customer") == 1) & (pl.col("customer").null_count() == 0)
    is_one_moment = (count_values("time") == 1) & (time != time.dt.truncate("1d")).any()
    has_other_times = (time.max() - time.min() > MAX_ORDER_DURATION).fill_null(False)
    has_other_stores, has_other_files = count_values("store") > 1, count_values("file") > 1
    groups = lines.group_by("basket", *extension).agg(
        is_conflict=(count_values("customer") > 1)
        | (
            ~is_one_customer
            & ~is_one_moment
            & (has_other_stores | has_other_times | has_other_files)
        ),
        is_doubtful=(count_values("customer") < 2)
        & ~has_other_stores
        & pl.when(has_other_files)
        .then(count_values("time") < 2)
        .otherwise(row.max() - row.min() < pl.len()),
    )
    return groups.filter("is_conflict")


def _list_extensions(reader: TableReader, lines: pl.DataFrame) -> list[tuple[list[str], list[str]]]:
    """Return the ways to extend the key, the simplest first: as columns, and as fields of `lines`."""
    columns = {
        "store": reader.resolve_columns("control")[:1],
        "day": list(map(format_day_column, reader.resolve_columns("time")[:1])),
    }
    # With the file in the key, an order that files repeat would count once for each of them.
    has_repeats = reader.statistics.dropped[REPEATED_ORDERS] > 0
    columns["file"] = [FILE_COLUMN] if lines["file"].n_unique() > 1 and not has_repeats else []
    combinations = (["store"], ["file"], ["day"], ["store", "day"], ["file", "day"])
    return [
        ([name for field in fields for name in columns[field]], fields)
        for fields in combinations
        if all(columns[field] for field in fields)
    ]
