"""Precomputed values that reports, workbooks and figures show beside a result's rows.

`results/report_data.py` computes them. Items are given as labels.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import polars as pl


class RuleTimeSeries(NamedTuple):
    """One rule's confidence over time."""

    antecedent: list[object]
    consequent: list[object]
    periods: pl.DataFrame
    """One row per `period`, ascending, with `antecedent_count`, `confidence` (null if that count is
    too small) and `other_rate`: the consequent's support in the baskets without the antecedent."""


@dataclass(frozen=True, eq=False)
class FigureData:
    """The input of the figures. A figure whose field is None or empty is omitted."""

    leading_rows: pl.DataFrame
    """The first rows of `select_leading_rows`, which choose the items and rules below."""
    top_items: pl.DataFrame | None = None
    """The most frequent items, in descending order: `item` and `count`."""
    item_pairs: pl.DataFrame | None = None
    """The cells of the heat map: `item`, `companion`, `count` and `expected_count`."""
    time_series: tuple[RuleTimeSeries, ...] = ()


@dataclass(frozen=True, eq=False)
class ReportData:
    """A field is None if the output format does not show it, or the baskets cannot provide it."""

    items: pl.DataFrame | None = None
    """Every item that occurs and is not excluded: `item`, `code` and `count`."""
    time_range: tuple[datetime, datetime] | None = None
    """The times of the first and the last basket."""
    companions: pl.DataFrame | None = None
    """The companions of every item, with the columns of `bk.companions`."""
    substitutes: pl.DataFrame | None = None
    """All pairs of substitutes, with the columns of `bk.substitutes`."""
    figure_data: FigureData | None = None
