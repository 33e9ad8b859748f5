"""Horizontal bar charts."""

from collections.abc import Iterable, Sequence
from typing import Any

import plotly.graph_objects as go
import polars as pl

from basketry.core.summary import format_count
from basketry.output.figures.style import (
    BLUE,
    BOTTOM_LEGEND,
    GREY,
    PERCENT_TICKS,
    build_figure,
    build_label_axis,
    compute_figure_height,
    wrap_tooltip,
)
from basketry.output.formatting import escape_control_characters, format_percent, join_labels


def format_row_labels(frame: pl.DataFrame) -> list[str]:
    """Return the axis label of each itemset or difference in `frame`."""
    return [
        (f"{escape_control_characters(row['group'])}: " if "group" in row else "")
        + join_labels(row["items"])
        for row in frame.iter_rows(named=True)
    ]


def draw_count_bars(
    title: str, labels: Sequence[str], counts: pl.Series, unit: str, subtitle: str
) -> go.Figure:
    """Draw one bar for each of `labels`, as long as its number of baskets in `counts`."""
    value_texts = (format_count(count, unit) for count in counts)
    return build_figure(
        title,
        [_build_bar_trace(labels, counts, value_texts, marker_color=BLUE)],
        compute_figure_height(labels),
        subtitle,
        yaxis=build_label_axis(labels),
        xaxis={"title": f"{unit}s", "fixedrange": True, "nticks": 4},
    )


def draw_difference_bars(differences: pl.DataFrame, unit: str, subtitle: str) -> go.Figure:
    """Draw two bars for each of `differences`: the rate in its group, and its `expected_rate`."""
    rows, labels = differences.rows(named=True), format_row_labels(differences)
    series = {
        "in the group": ([row[f"rate_{row['group']}"] for row in rows], BLUE),
        "elsewhere, size for size": ([row["expected_rate"] for row in rows], GREY),
    }
    traces = [
        _build_bar_trace(labels, rates, map(format_percent, rates), name=name, marker_color=colour)
        for name, (rates, colour) in series.items()
    ]
    return build_figure(
        "The leading differences",
        traces,
        compute_figure_height(labels) + 60,
        subtitle,
        yaxis=build_label_axis(labels),
        xaxis={"title": f"share of {unit}s", "tickformat": PERCENT_TICKS, "fixedrange": True},
        showlegend=True,
        legend=BOTTOM_LEGEND,
    )


def _build_bar_trace(
    labels: Sequence[str], values: Iterable[float], value_texts: Iterable[str], **style: Any
) -> go.Bar:
    tooltips = [
        f"{wrap_tooltip(label)}<br>{text}" for label, text in zip(labels, value_texts, strict=True)
    ]
    return go.Bar(
        x=list(values),
        y=list(range(len(labels))),
        orientation="h",
        hovertext=tooltips,
        hoverinfo="text",
        **style,
    )
