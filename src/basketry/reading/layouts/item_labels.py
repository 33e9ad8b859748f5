"""Derive each item's label, variant group and categories from order lines or a product table."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core import normalization
from basketry.core.code_tables import count_codes
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.encoding.cells import MISSING
from basketry.reading.encoding.encoder import EncodedColumn, decode_values
from basketry.reading.layouts.table_reader import TableReader
from basketry.runtime import parallel
from basketry.runtime.array_types import Int32Array, Int64Array

_MAX_CONFLICT_FRACTION = 0.2
"""The largest fraction of lines whose category may differ from their item's most frequent one."""


class ItemDescriptions(NamedTuple):
    frame: pl.DataFrame
    """The `label`, `key` and `variant` of each item, and then of each category."""
    rows: Int64Array
    """The row in `frame` of each distinct value of the item column."""
    category_rows: list[Int64Array]
    """For each `category` column, the row in `frame` of each item's category, or -1."""


def describe_items(
    reader: TableReader,
    item_keys: pl.Series,
    item_indices: list[Int32Array],
    columns: dict[str, EncodedColumn],
) -> ItemDescriptions:
    """Give each of `item_keys` its most frequent value in the item-level `columns`.

    `item_indices` has each line's index in `item_keys`, by batch. Codes that differ only in case and
    have one label become one item.
    """
    kept = rows = np.arange(len(item_keys))

    def find_item_values(name: str, *, is_category: bool = False) -> tuple[pl.Series, Int64Array]:
        """Return the distinct values of the column `name`, and each kept item's index in them or -1."""
        values, indices = _find_most_frequent_values(
            reader, name, columns[name], item_indices, len(item_keys), is_category=is_category
        )
        return values, indices[kept]

    frame = pl.DataFrame({"label": item_keys, "key": item_keys})
    label_names = [] if reader.options.has("level") else reader.resolve_columns("label")
    if label_names or reader.options.has("category"):
        frame = frame.cast(pl.String)
    if label_names:
        parts = [decode_values(*find_item_values(name)).cast(pl.String) for name in label_names]
        names = pl.select(
            pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None)
        ).to_series()
        kept, rows = _merge_codes_by_case(reader, frame["key"], names, item_indices)
        label = pl.coalesce(names[kept], "key")
        needs_key = normalization.to_folded_label(label).is_duplicated() & (label != pl.col("key"))
        frame = frame[kept].with_columns(
            label=pl.when(needs_key).then(label + " (" + pl.col("key") + ")").otherwise(label)
        )
    for name in reader.resolve_columns("variants"):
        frame = frame.with_columns(variant=decode_values(*find_item_values(name)))
    category_rows = []
    for name in reader.resolve_columns("category"):
        values, indices = find_item_values(name, is_category=True)
        # Appending `MISSING` ensures that it is `used[0]`.
        used, ranks = np.unique(np.append(indices, MISSING), return_inverse=True)
        category_rows.append(np.where(indices == MISSING, MISSING, ranks[:-1] - 1 + frame.height))
        category = pl.lit(values[used[1:]].cast(pl.String))
        is_duplicate = category.is_in(frame["label"].implode())
        label = pl.when(is_duplicate).then(category + f" ({name})").otherwise(category)
        frame = pl.concat(
            [frame, pl.select(label=label, key=f"{name}=" + category)], how="diagonal"
        )
    return ItemDescriptions(frame, rows, category_rows)


def _merge_codes_by_case(
    reader: TableReader, codes: pl.Series, names: pl.Series, item_indices: list[Int32Array]
) -> tuple[Int64Array, Int64Array]:
    """Merge the `codes` that differ only in case and have equal `names`, under the most frequent one.

    Return the indices of the codes that remain, and each code's index among those.
    """
    indices = np.arange(len(codes))
    items = pl.DataFrame({"code": codes.str.to_lowercase(), "name": names})
    if (
        not (reader.table.is_from_file and reader.options.merge_labels)
        or items["code"].is_unique().all()
    ):
        return indices, indices
    items = items.with_columns(index=indices, count=count_codes(item_indices, len(codes)))
    leader = (
        pl.col("index")
        .sort_by("count", descending=True, maintain_order=True)
        .first()
        .over("code", "name")
    )
    leaders = items.select(
        pl.when(pl.col("name").is_null()).then("index").otherwise(leader)
    ).to_series()
    kept, rows = np.unique(leaders.to_numpy(), return_inverse=True)
    reader.statistics.merged["codes that differ only in case"] += len(codes) - len(kept)
    return kept, rows


def _find_most_frequent_values(
    reader: TableReader,
    name: str,
    column: EncodedColumn,
    item_indices: list[Int32Array],
    n_items: int,
    *,
    is_category: bool,
) -> tuple[pl.Series, Int64Array]:
    """Return the distinct values of `column`, and the index of each item's most frequent one or -1.

    With `is_category`, raise `InputError` if the item does not determine the value.
    """
    values, codes = reader.merge_labels(column)

    def count_pairs(batch: tuple[Int32Array, Int32Array]) -> pl.DataFrame:
        lines = pl.DataFrame({"item": batch[0], "value": batch[1]})
        return lines.filter(pl.col("value") != MISSING).group_by("item", "value").len()

    batches = zip(item_indices, column.to_codes(codes), strict=True)
    counts = pl.concat(parallel.map_tasks(count_pairs, batches))
    counts = counts.group_by("item", "value").agg(pl.col("len").cast(pl.Int64).sum())
    counts = counts.with_columns(name=values[counts["value"]])
    modes = counts.sort("len", "name", descending=[True, False]).unique("item", keep="first")
    n_agreeing, n_lines = int(modes["len"].sum()), int(counts["len"].sum())
    if is_category and n_agreeing < (1 - _MAX_CONFLICT_FRACTION) * n_lines:
        raise InputError(
            f"{reader.describe_column(name)} cannot be a category, because its value varies among "
            "the lines of one item. To add its values as items, use ",
            Options(attributes=name),
            ".",
            code=ErrorCode.INVALID_VALUE,
        )
    indices = np.full(n_items, MISSING)
    indices[modes["item"].to_numpy()] = modes["value"].to_numpy()
    return values, indices


def find_category_pairs(
    category_rows: list[Int64Array], codes: Int32Array
) -> tuple[tuple[int, int], ...]:
    """Return the (child, parent) item codes of the category hierarchy.

    An item is a child of its categories, and a category of any other that contains all its items.
    `category_rows` come from `describe_items`, and `codes` has the item code of each frame row.
    """
    pairs = {
        (item, row) for rows in category_rows for item, row in enumerate(rows.tolist()) if row >= 0
    }
    for child_rows, parent_rows in permutations(category_rows, 2):
        edges = np.unique(np.stack([child_rows, parent_rows], axis=1)[child_rows >= 0], axis=0)
        has_one_parent = np.bincount(edges[:, 0])[edges[:, 0]] == 1
        nested = edges[has_one_parent & (edges[:, 1] >= 0)].tolist()
        pairs |= {(child, parent) for child, parent in nested if (parent, child) not in pairs}
    return tuple(sorted((int(codes[child]), int(codes[parent])) for child, parent in pairs))
