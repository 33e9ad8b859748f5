"""An arc diagram of items. Each edge is one row of the result, with its own count."""

import math
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import plotly.graph_objects as go
import polars as pl

from basketry.core.summary import format_count
from basketry.output.figures.style import (
    BLUE,
    DARK_BLUE,
    build_figure,
    build_label_axis,
    compute_figure_height,
    count_fitting_rows,
    wrap_tooltip,
)
from basketry.output.formatting import escape_control_characters

_MAX_NODES = _MAX_EDGES = 20
"""More would not fit a printed page."""
_ARC_SEGMENTS = 24


class _NetworkEdge(NamedTuple):
    source: str
    target: str
    basket_count: int
    tooltip: str


def draw_network(
    pairs: pl.DataFrame, unit: str, format_subtitle: Callable[[int], str], *, is_directed: bool
) -> go.Figure:
    """Draw the first of `pairs`, which has the columns `pair` and `count`, as arcs.

    The nodes form one column, so no label can overlap another at any width. `format_subtitle`
    receives the number of edges that are drawn.
    """
    edges = _select_edges(pairs, unit, " → " if is_directed else " and ")
    labels = _order_nodes(edges)
    max_count = max(1, *(edge.basket_count for edge in edges))
    arcs = [_build_arc(edge, labels, max_count, is_directed=is_directed) for edge in edges]
    nodes = go.Scatter(
        x=[0] * len(labels),
        y=list(range(len(labels))),
        mode="markers",
        marker={"size": 10, "color": DARK_BLUE},
        hovertext=list(map(wrap_tooltip, labels)),
        hoverinfo="text",
    )
    max_x = max(max(arc.x) for arc in arcs)
    return build_figure(
        "What goes with what",
        [*arcs, nodes],
        compute_figure_height(labels),
        format_subtitle(len(edges)),
        yaxis=build_label_axis(labels),
        xaxis={
            "visible": False,
            "fixedrange": True,
            "range": [-0.05 * max_x, 1.1 * max(max_x, 2.5)],
        },
    )


def _select_edges(pairs: pl.DataFrame, unit: str, separator: str) -> list[_NetworkEdge]:
    """Return the longest prefix of `pairs` whose nodes fit a printed page, and at least one edge."""
    edges: dict[frozenset[str], _NetworkEdge] = {}
    for pair, count in pairs.select("pair", "count").iter_rows():
        source, target = labels = [escape_control_characters(str(item)) for item in pair]
        nodes = list(frozenset(labels).union(*edges))
        is_too_tall = count_fitting_rows(nodes[:_MAX_NODES]) < len(nodes)
        if edges and (is_too_tall or len(edges) >= _MAX_EDGES):
            break
        tooltip = f"{wrap_tooltip(separator.join(labels))}<br>{format_count(count, unit)}"
        edges.setdefault(frozenset(labels), _NetworkEdge(source, target, count, tooltip))
    return list(edges.values())


def _order_nodes(edges: list[_NetworkEdge]) -> list[str]:
    """Return the nodes with each connected component contiguous, in the order of its first edge."""
    components: list[list[str]] = []
    for edge in edges:
        incident = [nodes for nodes in components if edge.source in nodes or edge.target in nodes]
        index = components.index(incident[0]) if incident else len(components)
        merged = list(dict.fromkeys([*chain(*incident), edge.source, edge.target]))
        components = [nodes for nodes in components if nodes not in incident]
        components.insert(index, merged)
    return list(chain(*components))


def _build_arc(
    edge: _NetworkEdge, labels: list[str], max_count: int, *, is_directed: bool
) -> go.Scatter:
    """Return a half ellipse between the two nodes of `edge`. Its line width grows with the count."""
    start, end = labels.index(edge.source), labels.index(edge.target)
    angles = [math.pi * step / _ARC_SEGMENTS for step in range(_ARC_SEGMENTS + 1)]
    arrowhead = {
        "symbol": "arrow",
        "angleref": "previous",
        "standoff": 5,
        "size": [*[0] * _ARC_SEGMENTS, 11 if is_directed else 0],
        "color": BLUE,
        "opacity": 1,
    }
    return go.Scatter(
        x=[abs(end - start) ** 0.5 * math.sin(angle) for angle in angles],
        y=[start + (end - start) * (1 - math.cos(angle)) / 2 for angle in angles],
        mode="lines+markers",
        line={"width": 1 + 3 * edge.basket_count / max_count, "color": BLUE, "backoff": 0},
        marker=arrowhead,
        opacity=0.65,
        hovertext=edge.tooltip,
        hoverinfo="text",
    )
