"""Null data sets: order lines with every item association removed by constrained swap randomization."""

import numpy as np
import polars as pl

import basketry as bk

NULL_MODELS = {
    "season, by month": (["basket"], ["month"]),
    "season, by week": (["basket"], ["week"]),
    "store": (["basket"], ["store"]),
    "habits": (["buyer"], []),
    "all three": (["buyer", "store", "month"], ["store", "month"]),
}
"""For each null model, the key columns of a unit and of a stratum.

A unit is a set of lines whose distinct items are swapped as a whole. Only units in the same stratum
exchange items.
"""


def to_order_lines(baskets):
    """Return a row per item of each basket, with its customer, time and first control as `store`."""
    frame = baskets.to_polars().select(
        basket=pl.int_range(pl.len()),
        item="items",
        customer=baskets.customers,
        time=baskets.times,
        store=baskets.controls.to_series(),
    )
    return frame.explode("item").with_columns(pl.col("item").rank("dense").cast(pl.Int64))


def read_order_lines(lines, **options):
    """Read a frame with the columns of `to_order_lines` as `Baskets`."""
    roles = {"customer": "customer", "time": "time", "control": "store", "price": False}
    return bk.read_baskets(lines, basket="basket", item="item", **roles | options)


def build_buyer_key():
    """Return an expression that identifies the customer. A basket with none is its own customer."""
    return pl.struct("customer", pl.when(pl.col("customer").is_null()).then("basket"))


def iter_null_lines(lines, null_model, seed=0, burn_in_rounds=40, rounds=10):
    """Yield an endless Markov chain of randomized copies of `lines`, under a value of `NULL_MODELS`.

    All lines of one item in one unit get the same new item, so repeat purchases are preserved. The
    first copy follows `burn_in_rounds` of swaps, and each later one a further `rounds`.
    """
    keys = lines.with_columns(
        buyer=build_buyer_key(),
        month=pl.col("time").dt.truncate("1mo"),
        week=pl.col("time").dt.truncate("1w"),
    )
    line_units, line_strata = (_encode_key(keys, columns) for columns in null_model)
    n_items = lines["item"].max() + 1
    entry_keys, first_indices, inverse_indices = np.unique(
        line_units * n_items + lines["item"].to_numpy(), return_index=True, return_inverse=True
    )
    units, items = np.divmod(entry_keys, n_items)
    unit_offsets, strata = units * n_items, line_strata[first_indices]
    rng = np.random.default_rng(seed)
    for _ in range(burn_in_rounds - rounds):
        _swap_items(unit_offsets, items, strata, rng)
    while True:
        for _ in range(rounds):
            _swap_items(unit_offsets, items, strata, rng)
        yield lines.with_columns(item=items[inverse_indices])


def _encode_key(frame, columns):
    """Return an integer per row that identifies its values in `columns`, or zeros if there are none."""
    if not columns:
        return np.zeros(len(frame), np.int64)
    return frame.select(pl.struct(columns).rank("dense")).to_series().to_numpy().astype(np.int64)


def _swap_items(unit_offsets, items, strata, rng):
    """Pair the entries of each stratum at random, and swap their `items` in place.

    `unit_offsets + items` identifies an entry. A swap that would duplicate one is rejected.
    """
    entry_count = len(items)
    index_bits = entry_count.bit_length()
    # One sort of packed (stratum, random number, index) keys shuffles within every stratum.
    shuffle_keys = strata << 20 | rng.integers(1 << 20, size=entry_count)
    order = np.sort(shuffle_keys << index_bits | np.arange(entry_count)) & ((1 << index_bits) - 1)
    pairs = order[: entry_count // 2 * 2].reshape(-1, 2)
    pairs = pairs[strata[pairs[:, 0]] == strata[pairs[:, 1]]]
    proposed_keys = (unit_offsets[pairs] + items[pairs[:, ::-1]]).ravel()
    is_unique = pl.Series(np.append(proposed_keys, unit_offsets + items)).is_unique().to_numpy()
    pairs = pairs[is_unique[: len(proposed_keys)].reshape(-1, 2).all(axis=1)]
    items[pairs] = items[pairs[:, ::-1]]
