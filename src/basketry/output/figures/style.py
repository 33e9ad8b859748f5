"""The colours, layout and text escaping that all figures use."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from basketry.output.wrapping import wrap_text

BLUE, DARK_BLUE, GREY, ORANGE = "#2563a8", "#0b2a4d", "#a9b4c0", "#c2571a"
PERCENT_TICKS = ".6~%"
"""A d3 format that keeps a tick's decimals, so that 0.5% is not labelled 1%."""
BOTTOM_LEGEND = {"orientation": "h", "x": 0, "xref": "container", "y": 0, "yref": "container"}
_LABEL_WIDTH, _TOOLTIP_WIDTH, _SUBTITLE_WIDTH = 24, 40, 54
"""In terminal cells. All fit a phone."""
_LINE_HEIGHT, _MAX_ROWS_HEIGHT = 16, 720
"""In pixels. A figure whose rows are within the maximum fits a printed page."""


def escape_markup(text: str) -> str:
    """Escape the tags that Plotly would interpret, and the dollar signs that start a formula."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def wrap_tooltip(text: str) -> str:
    """Escape `text` and break it into lines of the width of a tooltip."""
    return _wrap_markup(text, _TOOLTIP_WIDTH)


def _wrap_markup(text: str, width: int) -> str:
    """Wrap plain `text` to `width`, and return it as escaped Plotly markup."""
    return "<br>".join(map(escape_markup, wrap_text(text, width)))


def build_figure(
    title: str, traces: Sequence[Any], height: int, subtitle: str, **layout: Any
) -> go.Figure:
    """Build a figure with the common layout, overridden by `layout`.

    `height` is in pixels and excludes `subtitle`, which states the rows or items that `traces` cover.
    """
    subtitle_height = _LINE_HEIGHT * len(wrap_text(subtitle, _SUBTITLE_WIDTH))
    height += subtitle_height
    figure = go.Figure(traces)
    figure.update_layout(
        title={
            "text": title,
            "subtitle": {
                "text": _wrap_markup(subtitle, _SUBTITLE_WIDTH),
                "font": {"size": 12, "color": "#566573"},
            },
            "x": 0,
            "xref": "container",
            "y": 1 - 24 / height,
            "yanchor": "bottom",
            "font": {"size": 16},
            "pad": {"l": 4},
        },
        template="none",
        height=height,
        margin={"l": 8, "r": 16, "t": 44 + subtitle_height, "b": 48},
        font={"family": "system-ui, sans-serif", "size": 12},
        hoverlabel={"align": "left"},
        xaxis={"automargin": True, "zeroline": False, "fixedrange": True},
        yaxis={"automargin": True, "zeroline": False, "fixedrange": True},
        showlegend=False,
        dragmode=False,  # a swipe must scroll the page
    )
    return figure.update_layout(**layout)


def build_label_axis(labels: Sequence[str]) -> dict[str, Any]:
    """Return a y axis with `labels[0]` at the top. It is numeric, so that equal labels stay apart."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [_wrap_markup(label, _LABEL_WIDTH) for label in labels],
        "range": [len(labels) - 0.4, -0.6],
        "showgrid": False,
        "fixedrange": True,
        "ticklabelstandoff": 6,
    }


def compute_figure_height(labels: Sequence[str]) -> int:
    """Return the height in pixels of a figure with one row for each of `labels`."""
    return 110 + _measure_rows_height(labels)


def count_fitting_rows(labels: Sequence[str]) -> int:
    """Return how many of the first `labels` fit a printed page without truncation, and at least 1."""
    counts = range(len(labels), 1, -1)
    return next((n for n in counts if _measure_rows_height(labels[:n]) <= _MAX_ROWS_HEIGHT), 1)


def _measure_rows_height(labels: Sequence[str]) -> int:
    """Return the total height in pixels of a row per label, each as tall as the tallest."""
    line_count = max(len(wrap_text(label, _LABEL_WIDTH)) for label in labels)
    return len(labels) * max(_LINE_HEIGHT * line_count + 2, 24)
