"""A scatter plot of rules by support and confidence."""

import plotly.graph_objects as go
import polars as pl

from basketry.core.summary import format_count
from basketry.output.figures.style import DARK_BLUE, PERCENT_TICKS, build_figure, wrap_tooltip
from basketry.output.formatting import format_cell, join_labels
from basketry.output.sentences import Row

MAX_POINTS = 5000
_GRID_RESOLUTIONS = (1024, 512, 256, 128, 96, 64)
"""Bins per axis, finest first. The last has fewer than `MAX_POINTS` cells."""


def draw_scatter(rules: pl.DataFrame, unit: str, subtitle: str) -> go.Figure:
    """Draw `rules`, which have a positive `count` and their index in the result as `row_index`.

    A marker is the rule with the highest lift in its bin, and higher lifts are drawn on top.
    """
    bins = _assign_bins(rules)
    marked_rules = (
        rules.with_columns(bin=bins)
        .sort("lift", descending=True, maintain_order=True)
        .with_columns(other_rule_count=pl.len().over("bin") - 1)
        .filter(pl.col("bin").is_first_distinct())
        .reverse()
    )
    if len(marked_rules) < len(rules):
        dot_count = format_count(len(marked_rules), "dot")
        subtitle += f" Those at or near one position share a dot: {dot_count} in all."
    marker = {
        "color": marked_rules["lift"].to_list(),
        "colorscale": [[0, "#9cc0e4"], [1, DARK_BLUE]],
        "colorbar": {"title": "lift", "thickness": 10, "outlinewidth": 0},
        "size": 6 if len(marked_rules) > 500 else 9,
        "opacity": 0.85,
    }
    points = go.Scatter(
        x=marked_rules["support"].to_list(),
        y=marked_rules["confidence"].to_list(),
        mode="markers",
        marker=marker,
        customdata=marked_rules["row_index"].to_list(),
        hovertext=[_format_tooltip(rule, unit) for rule in marked_rules.iter_rows(named=True)],
        hoverinfo="text",
    )
    return build_figure(
        "How common, and how reliable",
        [points],
        420,
        subtitle,
        xaxis={
            "title": f"share of {unit}s with the whole rule",
            "type": "log",
            "tickformat": PERCENT_TICKS,
            "dtick": "D2",
            "tickangle": -45,
        },
        yaxis={"title": "confidence", "tickformat": PERCENT_TICKS},
    )


def _format_tooltip(rule: Row, unit: str) -> str:
    lines = [
        wrap_tooltip(join_labels(rule["antecedent"])),
        f"→ {wrap_tooltip(join_labels(rule['consequent']))}",
        f"{format_count(rule['count'], unit)}, lift {format_cell('lift', rule['lift'])}",
    ]
    if rule["other_rule_count"]:
        lines.append(f"{format_count(rule['other_rule_count'], 'other rule')} here")
    return "<br>".join(lines)


def _assign_bins(rules: pl.DataFrame) -> pl.Series:
    """Return each rule's exact position, or its cell in the finest grid within `MAX_POINTS`."""
    bins = rules.select(pl.struct("count", "antecedent_count")).to_series()
    axes = (pl.col("support").log(), pl.col("confidence"))
    normalized = [((axis - axis.min()) / (axis.max() - axis.min())).fill_nan(0) for axis in axes]
    for resolution in _GRID_RESOLUTIONS:
        if bins.n_unique() <= MAX_POINTS:
            break
        bins = rules.select(
            pl.struct((axis * resolution).floor() for axis in normalized)
        ).to_series()
    return bins
