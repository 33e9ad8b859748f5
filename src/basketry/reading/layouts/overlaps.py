"""Find the orders that several files repeat, as exports of overlapping periods do."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from basketry.reading.encoding.encoder import decode_values
from basketry.reading.encoding.times import parse_times_leniently
from basketry.reading.layouts.gathering import factorize_keys
from basketry.reading.layouts.order_lines import OrderLines
from basketry.reading.layouts.table_reader import TableReader
from basketry.runtime.array_types import BoolArray, Int32Array

REPEATED_ORDERS = "repeats of an order in another file"
"""A key of `Summary.dropped`."""
MAX_ORDER_DURATION = timedelta(hours=12)
"""Lines with one number that are further apart belong to different orders."""


def mask_latest_copies(reader: TableReader, lines: OrderLines) -> list[BoolArray] | None:
    """Mask the lines to keep, by batch: of an order that several files repeat, those of the last file.

    Files overlap if most of the orders that they share have the same items in each. Otherwise they
    split orders between them, or number them separately, and None is returned.
    """
    if len(set(lines.file_indices)) < 2:
        return None
    key_columns = [lines.columns[name] for name in reader.resolve_columns("basket")]
    basket_indices, first_lines = factorize_keys(key_columns)
    is_shared = mask_multi_file_baskets(basket_indices, lines.file_indices, len(first_lines))
    if not is_shared.any():
        return None
    copies = _collect_copies(reader, lines, basket_indices, is_shared)
    # At the start or the end of a file an order may be truncated, so its longest copy is kept.
    is_at_boundary = pl.col("basket").is_in(_list_boundary_baskets(basket_indices, lines))
    copies = copies.sort(pl.col("line_count") * is_at_boundary, "file")
    pairs = copies.join(copies.unique("basket", keep="last"), "basket", suffix="_kept")
    pairs = pairs.filter(pl.col("file") != pl.col("file_kept"))
    repeats = pairs.filter(~_mask_other_orders(pairs))
    if 2 * (repeats["content"] == repeats["content_kept"]).sum() <= len(pairs):
        return None
    return [
        ~np.isin(baskets, repeats.filter(file=file_index)["basket"].to_numpy())
        for baskets, file_index in zip(basket_indices, lines.file_indices, strict=True)
    ]


def mask_multi_file_baskets(
    basket_indices: Sequence[Int32Array], file_indices: Sequence[int], basket_count: int
) -> BoolArray:
    """Mask the baskets that have lines in several files."""
    is_multi_file = np.zeros(basket_count, np.bool_)
    if len(set(file_indices)) > 1:
        last_files = np.full(basket_count, -1, np.int32)
        for baskets, file_index in zip(basket_indices, file_indices, strict=True):
            earlier = last_files.take(baskets)
            is_multi_file[baskets[(earlier >= 0) & (earlier != file_index)]] = True
            last_files[baskets] = file_index
    return is_multi_file


def _collect_copies(
    reader: TableReader, lines: OrderLines, basket_indices: list[Int32Array], is_shared: BoolArray
) -> pl.DataFrame:
    """Return the `line_count`, `content`, `store` and `time` of each shared `basket` in each `file`."""
    masks = [is_shared.take(baskets) for baskets in basket_indices]
    columns = lines.select(masks).columns
    (item_name,) = reader.resolve_columns("item")
    shared = {
        "basket": np.concatenate(basket_indices)[np.concatenate(masks)],
        "file": np.repeat(lines.file_indices, list(map(np.count_nonzero, masks))),
        "item": np.concatenate(columns[item_name].to_codes()),
    }
    values = {}
    for field, role in (("store", "control"), ("time", "time")):
        shared[field], values[field] = np.full(len(shared["item"]), -1), pl.Series(dtype=pl.String)
        for name in reader.resolve_columns(role)[:1]:
            shared[field] = np.concatenate(columns[name].to_codes())
            values[field] = columns[name].values
    copies = (
        pl.DataFrame(shared)
        .group_by("basket", "file")
        .agg(
            pl.col("store", "time").max(),
            line_count=pl.len(),
            content=(pl.col("item").hash() % (1 << 40)).sum(),
        )
    )
    return copies.with_columns(
        **{field: decode_values(values[field], copies[field].to_numpy()) for field in values}
    )


def _list_boundary_baskets(basket_indices: list[Int32Array], lines: OrderLines) -> list[int]:
    """Return the baskets of the first and of the last line of each file."""
    batches = [
        pair for pair in zip(lines.file_indices, basket_indices, strict=True) if len(pair[1])
    ]
    first = {file_index: int(baskets[0]) for file_index, baskets in reversed(batches)}
    last = {file_index: int(baskets[-1]) for file_index, baskets in batches}
    return [*first.values(), *last.values()]


def _mask_other_orders(pairs: pl.DataFrame) -> pl.Series:
    """Mask the `pairs` of copies whose store or time shows two orders with one number."""
    differs = (pairs["time"] != pairs["time_kept"]).fill_null(False)
    is_other_time = differs.clone()
    if differs.any():
        time, kept = (
            parse_times_leniently(pairs[name].filter(differs)) for name in ("time", "time_kept")
        )
        is_other_time.scatter(differs.arg_true(), (time - kept).abs() > MAX_ORDER_DURATION)
    return (is_other_time | (pairs["store"] != pairs["store_kept"])).fill_null(False)
