"""A heat map of observed against expected counts, for all pairs of a few items or categories."""

import math

import plotly.graph_objects as go
import polars as pl

from basketry.core.summary import format_count
from basketry.output.figures.style import (
    BLUE,
    ORANGE,
    build_figure,
    build_label_axis,
    compute_figure_height,
    wrap_tooltip,
)
from basketry.output.formatting import escape_control_characters

_PSEUDOCOUNT = 3
"""Added to the observed and the expected count, so that a few baskets get no strong colour."""
_MAX_LOG2_RATIO = 3
"""The colour scale saturates at plus and minus this value."""


def draw_heat_map(pairs: pl.DataFrame, unit: str) -> go.Figure:
    """Colour each of `pairs` by the smoothed log ratio of its `count` to its `expected_count`.

    The columns are labelled with row numbers, because rotated labels do not fit a phone.
    """
    items = pairs["item"].unique(maintain_order=True).to_list()
    labels = [
        f"{number}. {escape_control_characters(str(item))}" for number, item in enumerate(items, 1)
    ]
    log_ratios: list[list[float | None]] = [[None] * len(items) for _ in items]
    tooltips = [[""] * len(items) for _ in items]
    cells = pairs.select("item", "companion", "count", "expected_count").rows()
    for item, companion, count, expected_count in cells:
        row, column = items.index(item), items.index(companion)
        ratio = (count + _PSEUDOCOUNT) / (expected_count + _PSEUDOCOUNT)
        log_ratios[row][column] = math.log2(ratio)
        tooltips[row][column] = (
            f"{wrap_tooltip(labels[row])}<br>{wrap_tooltip(labels[column])}<br>"
            f"{format_count(count, unit)}, where similar {unit}s would give {expected_count:,.1f}"
        )
    trace = go.Heatmap(
        z=log_ratios,
        hovertext=tooltips,
        hoverinfo="text",
        hoverongaps=False,
        xgap=1,
        ygap=1,
        zmin=-_MAX_LOG2_RATIO,
        zmax=_MAX_LOG2_RATIO,
        colorscale=[[0, ORANGE], [0.5, "#f6f7f9"], [1, BLUE]],
        colorbar={
            "thickness": 10,
            "outlinewidth": 0,
            "tickvals": [-_MAX_LOG2_RATIO, 0, _MAX_LOG2_RATIO],
            "ticktext": ["⅛", "1", "8"],
        },
    )
    return build_figure(
        "Together, or apart",
        [trace],
        compute_figure_height(labels),
        f"Pairs among {len(items)} leading items or categories, in all {unit}s.",
        yaxis=build_label_axis(labels),
        xaxis={
            "tickvals": list(range(len(items))),
            "ticktext": list(range(1, len(items) + 1)),
            "tickangle": 0,
            "tickfont": {"size": 10},
            "showgrid": False,
        },
    )
