"""Line charts of the confidence of rules over time."""

from collections.abc import Sequence

import plotly.graph_objects as go
import polars as pl

from basketry.core.summary import format_count
from basketry.output.figures.style import (
    BLUE,
    BOTTOM_LEGEND,
    GREY,
    PERCENT_TICKS,
    build_figure,
    escape_markup,
)
from basketry.output.formatting import format_percent, join_labels
from basketry.output.report_data import RuleTimeSeries

_TRACES_PER_RULE = 2


def draw_time_series(rules: Sequence[RuleTimeSeries], unit: str, subtitle: str) -> go.Figure:
    """Draw a rule's confidence and the rate in the other baskets. A menu selects among `rules`."""
    traces, buttons = [], []
    trace_indices = range(_TRACES_PER_RULE * len(rules))
    for rule_index, rule in enumerate(rules):
        traces += _build_rule_traces(rule.periods, unit, is_visible=rule_index == 0)
        visibility = [index // _TRACES_PER_RULE == rule_index for index in trace_indices]
        label = f"{join_labels(rule.antecedent)} → {join_labels(rule.consequent)}"
        buttons.append(
            {
                "name": label,
                "label": escape_markup(label),
                "method": "restyle",
                "args": [{"visible": visibility}],
            }
        )
    return build_figure(
        "A finding over time",
        traces,
        360,
        subtitle,
        yaxis={
            "title": "share that have the second",
            "tickformat": PERCENT_TICKS,
            "rangemode": "tozero",
        },
        updatemenus=[{"buttons": buttons, "x": 0, "xanchor": "left", "y": 1}],
        showlegend=True,
        legend=BOTTOM_LEGEND,
    )


def _build_rule_traces(periods: pl.DataFrame, unit: str, *, is_visible: bool) -> list[go.Scatter]:
    """Return the lines of `confidence` and `other_rate`."""

    def build_line(column: str, name: str, colour: str, suffixes: Sequence[str]) -> go.Scatter:
        rates = periods[column].to_list()
        tooltips = [
            "" if rate is None else escape_markup(format_percent(rate)) + suffix
            for rate, suffix in zip(rates, suffixes, strict=True)
        ]
        return go.Scatter(
            x=periods["period"].to_list(),
            y=rates,
            name=name,
            mode="lines+markers",
            line_color=colour,
            text=tooltips,
            hovertemplate="%{x}: %{text}<extra></extra>",
            visible=is_visible,
        )

    sample_sizes = [f" of {format_count(count, unit)}" for count in periods["antecedent_count"]]
    return [
        build_line("confidence", f"{unit}s with the first", BLUE, sample_sizes),
        build_line("other_rate", f"other {unit}s", GREY, [""] * len(periods)),
    ]
