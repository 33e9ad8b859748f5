"""Columns that are computed from others: parts of a key, and an order's fields on all its lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import polars as pl

from basketry.core.normalization import strip_cells
from basketry.reading.encoding.cells import to_series
from basketry.reading.encoding.times import is_time_column, parse_times_leniently, split_timestamps
from basketry.reading.options import DAY_COLUMN, FILE_COLUMN
from basketry.reading.tables import BatchLoader, RowBatch, Table

_MIN_ORDERS_WITH_FIELD = 3


def format_day_column(time_column: str) -> str:
    """Return the name by which `basket` refers to the calendar day of `time_column`."""
    return f"day({time_column})"


def add_key_columns(table: Table, key_names: Sequence[str], file_names: Sequence[str]) -> Table:
    """Return `table` with those of `key_names` that are `FILE_COLUMN` or match `DAY_COLUMN`."""
    for name in (name for name in key_names if not table.has_column(name)):
        if name == FILE_COLUMN:
            table = table.with_computed_column(name, [], partial(_repeat_file_name, file_names))
        elif match := DAY_COLUMN.fullmatch(name):
            source = table.find_column(match[1])
            table = table.with_computed_column(name, [source], partial(_extract_days, source))
    return table


def _repeat_file_name(file_names: Sequence[str], batch: RowBatch) -> pl.Series:
    name = file_names[batch.file_index]
    name += f" ({batch.file_index + 1})" * (file_names.count(name) > 1)
    return pl.repeat(name, batch.row_count, eager=True)


def _extract_days(name: str, batch: RowBatch) -> pl.Series:
    """Return the date of each time as text. One that was text keeps its spelling, so needs no order."""
    times = to_series(batch.columns[name])
    distinct = times.drop_nulls().unique()
    if times.dtype == pl.String and distinct.cast(pl.Float64, strict=False).has_nulls():
        days = split_timestamps(distinct)["date"]
    else:
        days = parse_times_leniently(distinct).dt.strftime("%F")
    return times.replace_strict(distinct, days, default=None, return_dtype=pl.String)


def fill_key_down(table: Table, name: str) -> Table:
    """Give each line whose key column `name` is blank the key of the nearest line above that has one."""
    batches, _, _ = table.map_batches([name], lambda batch: to_series(batch.columns[name]))
    keys = pl.concat([batch.to_frame() for batch in batches], how="vertical_relaxed").to_series()
    keys = (strip_cells(keys) if keys.dtype == pl.String else keys).forward_fill()
    offsets = list(accumulate(map(len, batches), initial=0))

    def load_filled(load_batch: BatchLoader, index: int) -> RowBatch:
        batch = load_batch()
        return batch._replace(
            columns={**batch.columns, name: keys[offsets[index] : offsets[index + 1]]}
        )

    def iter_loaders(columns: Sequence[str]) -> Iterator[BatchLoader]:
        for index, load_batch in enumerate(table.iter_loaders(columns)):
            yield partial(load_filled, load_batch, index) if name in columns else load_batch

    return replace(table, iter_loaders=iter_loaders)


def fill_order_fields(table: Table, key_names: Sequence[str], names: Sequence[str]) -> Table:
    """Copy each of the columns `names` to all lines of its order, if it is filled only once an order.

    A column that marks single lines is filled on few orders, and on any of their lines. An order that
    several files repeat gets its value from the last of them.
    """
    if not names:
        return table
    aliases = {name: str(index) for index, name in enumerate(names)}

    def select_cells(batch: RowBatch) -> pl.DataFrame:
        cells = [to_series(batch.columns[name]).alias(alias) for name, alias in aliases.items()]
        lines = pl.DataFrame([_join_keys(key_names, batch).alias("key"), *cells])
        return lines.with_columns(file=batch.file_index)

    batches, _, _ = table.map_batches([*key_names, *names], select_cells)
    lines = pl.concat(batches, how="vertical_relaxed").drop_nulls("key")
    order = pl.struct("key", "file") if lines["file"].n_unique() > 1 else pl.col("key")
    lines = lines.with_columns(
        is_first=order.is_first_distinct(), has_siblings=order.is_duplicated()
    )
    is_filled = {
        alias: pl.col(alias).cast(pl.String).fill_null("") != "" for alias in aliases.values()
    }
    filled_once = {
        alias: filled
        for alias, mask in is_filled.items()
        if len(filled := lines.filter(mask)) and filled.select(order.is_unique().all()).item()
    }
    order_count = lines["key"].n_unique()
    on_most_orders = [a for a, filled in filled_once.items() if 2 * len(filled) >= order_count]
    for name, alias in aliases.items():
        if alias not in filled_once:
            continue
        filled = filled_once[alias]
        # Sorting moves an order's first line, but a field that most orders have still marks it.
        markers = [pl.col("is_first"), *(is_filled[each] for each in on_most_orders)]
        is_on_first_lines = any(filled.select(marker.all()).item() for marker in markers) and (
            filled["has_siblings"].sum() >= _MIN_ORDERS_WITH_FIELD
            or is_time_column(filled[alias].cast(pl.String))
        )
        if alias in on_most_orders or is_on_first_lines:
            values = filled.unique("key", keep="last").sort("key")
            look_up = partial(_look_up_by_key, key_names, values["key"], values[alias])
            table = table.with_computed_column(name, key_names, look_up)
    return table


def _join_keys(key_names: Sequence[str], batch: RowBatch) -> pl.Series:
    keys = pl.DataFrame(
        [to_series(batch.columns[name], name).cast(pl.String) for name in key_names]
    )
    return keys.select(pl.concat_str(pl.all(), separator="\0")).to_series()


def _look_up_by_key(
    key_names: Sequence[str], sorted_keys: pl.Series, values: pl.Series, batch: RowBatch
) -> pl.Series:
    keys = _join_keys(key_names, batch)
    indices = sorted_keys.search_sorted(keys).clip(upper_bound=len(sorted_keys) - 1)
    return values.gather(indices.set(~sorted_keys.gather(indices).eq_missing(keys), None))
