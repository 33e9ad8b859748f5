"""Concatenate the baskets of several groups under one catalogue."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from basketry.core.basket_data import BasketData
from basketry.core.basket_metadata import BasketMetadata
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import strip_zero_fraction
from basketry.reading.encoding.spellings import build_catalogue
from basketry.reading.reader import as_baskets


def concatenate_groups(groups: Mapping[Any, Any]) -> BasketData:
    """Read each source in `groups`, and concatenate the baskets with its key as their group.

    Items are matched as in `Rules.evaluate`. A numeric column uses the first group's bins.
    """
    parts = [as_baskets(source) for source in groups.values()]
    items = parts[0].catalogue.frame
    for part in parts[1:]:
        part_items = part.catalogue.frame
        is_new = Catalogue(items).find_codes(part_items["key"]) < 0
        is_binned = pl.col("low").is_not_null() & pl.col("column").is_in(items["column"].implode())
        items = pl.concat([items, part_items.filter(is_new, ~is_binned)], how="diagonal_relaxed")
    catalogue, _ = build_catalogue(items)
    category_pairs = {
        (int(codes[item]), int(codes[category]))
        for part in parts
        for codes in [catalogue.find_codes(part.catalogue.frame["key"])]
        for item, category in part.catalogue.category_pairs
    }
    catalogue = replace(catalogue, category_pairs=tuple(sorted(category_pairs)))
    lists = ItemLists.concatenate([part.recode_lists(catalogue) for part in parts])
    names = pl.Series("group", [str(name) for name in groups])
    summary = replace(
        parts[0].summary,
        source=f"{len(parts)} groups",
        rows=sum(part.summary.rows for part in parts),
        dropped=dict(sum((Counter(part.summary.dropped) for part in parts), Counter())),
        merged=dict(sum((Counter(part.summary.merged) for part in parts), Counter())),
        n_baskets=len(lists),
        n_items=len(catalogue),
        warnings=(),
        files=tuple(file for part in parts for file in part.summary.files),
    )
    return BasketData(
        lists,
        catalogue,
        summary,
        groups=names[np.repeat(np.arange(len(parts)), list(map(len, parts)))],
        metadata=_concatenate_metadata(parts),
    )


def _concatenate_metadata(parts: list[BasketData]) -> BasketMetadata:
    """Keep the roles that all `parts` have. Equal customer ids denote one customer across parts."""
    metadata = [part.metadata for part in parts]
    customers = _concatenate_series([entry.customers for entry in metadata])
    if customers is not None and customers.dtype == pl.String:
        customers = customers.to_frame().select(strip_zero_fraction(pl.first())).to_series()
    return BasketMetadata(
        customers=customers,
        times=_concatenate_series([entry.times for entry in metadata]),
        controls=_concatenate_common_columns([entry.controls for entry in metadata]),
        parse_errors={
            role: error for entry in metadata for role, error in entry.parse_errors.items()
        },
    )


def _concatenate_common_columns(frames: list[pl.DataFrame | None]) -> pl.DataFrame | None:
    """Stack the columns that all `frames` have. Return None if there is none, or a frame is None."""
    present = [frame for frame in frames if frame is not None]
    if len(present) < len(frames):
        return None
    names = [name for name in present[0].columns if all(name in frame for frame in present)]
    if not names:
        return None
    return pl.concat([frame.select(names) for frame in present], how="vertical_relaxed")


def _concatenate_series(parts: list[pl.Series | None]) -> pl.Series | None:
    """Concatenate `parts` in their common supertype, or return None if one is None."""
    frame = _concatenate_common_columns(
        [None if part is None else part.to_frame() for part in parts]
    )
    return None if frame is None else frame.to_series()
