"""Choose the figures that apply to a result, and the rows that each one shows."""

from functools import partial

import plotly.graph_objects as go
import polars as pl

from basketry.output.document import ITEM_COLUMNS, MAX_REPORT_ROWS, Document
from basketry.output.figures.bars import draw_count_bars, draw_difference_bars, format_row_labels
from basketry.output.figures.heat_map import draw_heat_map
from basketry.output.figures.network import draw_network
from basketry.output.figures.scatter import draw_scatter
from basketry.output.figures.style import count_fitting_rows
from basketry.output.figures.time_series import draw_time_series
from basketry.output.formatting import escape_control_characters, format_cell
from basketry.output.report_data import FigureData
from basketry.output.sentences import describe_row_count

MAX_BARS = 15
_MAX_PAIRS_PER_FAMILY = 3
"""Enough to show the structure of a family without hiding the other families."""


def build_figures(
    document: Document, data: FigureData, rows: pl.DataFrame | None = None
) -> dict[str, go.Figure]:
    """Return the figures by name. An empty result has only its top items.

    `rows` are the first rows of `document`, which the scatter's markers refer to by index. A caller
    that displays them too must pass them, because a streamed result changes its order on each read.
    """
    if rows is None:
        rows = document.read_head(MAX_REPORT_ROWS)
    unit, leading_rows = document.unit, data.leading_rows
    figures = _build_row_figures(document, rows, leading_rows) if len(leading_rows) else {}
    if data.top_items is not None and len(items := data.top_items.filter(pl.col("count") > 0)):
        figures["top_items"] = _draw_top_items(items, unit, is_evaluation="first_count" in rows)
    if data.item_pairs is not None and len(data.item_pairs):
        figures["heat_map"] = draw_heat_map(data.item_pairs, unit)
    if data.time_series and len(data.time_series[0].periods) > 1:
        subtitle = describe_row_count(document, len(data.time_series), "one at a time")
        figures["course"] = draw_time_series(data.time_series, unit, subtitle)
    return figures


def _build_row_figures(
    document: Document, rows: pl.DataFrame, leading_rows: pl.DataFrame
) -> dict[str, go.Figure]:
    """Return the figures that need only the result's own rows."""
    if document.subject == "differences":
        return {"differences": _draw_leading_differences(document, leading_rows)}
    if document.subject == "sequences":
        labels = [format_cell("sequence", events) for events in leading_rows["sequence"].to_list()]
        return {"sequences": _draw_leading_counts(document, leading_rows, labels)}
    if not (document.has_rules or document.subject == "itemsets"):
        return {}
    figures = {}
    if len(pairs := _select_pairs(rows)):
        format_subtitle = partial(describe_row_count, document, selection="the leading pairs")
        figures["network"] = draw_network(
            pairs, document.unit, format_subtitle, is_directed=document.has_rules
        )
    if document.has_rules:
        figures["scatter"] = _draw_occurring_rules(document, rows)
    else:
        figures["itemsets"] = _draw_leading_counts(
            document, leading_rows, format_row_labels(leading_rows)
        )
    return figures


def _count_bars(labels: list[str]) -> int:
    """Return how many of the first `labels` to draw: those that fit a page, up to `MAX_BARS`."""
    return count_fitting_rows(labels[:MAX_BARS])


def _draw_leading_differences(document: Document, leading_rows: pl.DataFrame) -> go.Figure:
    """Draw as many of the round-robin `leading_rows` as fit, in the result's order."""
    rows = leading_rows.head(_count_bars(format_row_labels(leading_rows))).sort("row_index")
    subtitle = describe_row_count(document, len(rows), "from each group in turn")
    return draw_difference_bars(rows, document.unit, subtitle)


def _draw_leading_counts(
    document: Document, leading_rows: pl.DataFrame, labels: list[str]
) -> go.Figure:
    bar_count = _count_bars(labels)
    selection = "the first with two or more items" if leading_rows["size"][0] > 1 else "the first"
    return draw_count_bars(
        f"The leading {document.subject}",
        labels[:bar_count],
        leading_rows["count"].head(bar_count),
        document.unit,
        describe_row_count(document, bar_count, selection),
    )


def _draw_top_items(items: pl.DataFrame, unit: str, *, is_evaluation: bool) -> go.Figure:
    """Draw the counts of `items`. `is_evaluation` notes that only the first data's items are included."""
    labels = [escape_control_characters(str(item)) for item in items["item"]]
    bar_count = _count_bars(labels)
    subtitle = f"The top {bar_count} in all {unit}s"
    subtitle += ", among the items of the first data." if is_evaluation else "."
    return draw_count_bars(
        "The commonest items", labels[:bar_count], items["count"].head(bar_count), unit, subtitle
    )


def _draw_occurring_rules(document: Document, rows: pl.DataFrame) -> go.Figure:
    """Draw the scatter plot without the rules of count 0, which a logarithmic axis cannot show."""
    rules = rows.with_row_index("row_index").filter(pl.col("count") > 0)
    criteria = {
        f"the first {len(rows):,}": len(rows) < document.count_rows(),
        "without those that never occur": len(rules) < len(rows),
    }
    selection = ", ".join(text for text, applies in criteria.items() if applies)
    return draw_scatter(rules, document.unit, describe_row_count(document, len(rules), selection))


def _select_pairs(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the first row of each two-item set that occurs, with its items as the column `pair`.

    Lifts below 1 are dropped, and the pairs of one family are made adjacent.
    """
    items = pl.concat_list(name for name in rows.columns if name in ITEM_COLUMNS)
    pairs = (
        rows.with_columns(pair=items)
        .filter(pl.col("pair").list.len() == 2, pl.col("count") > 0)
        .filter(pl.col("pair").list.sort().is_first_distinct())
    )
    if "lift" in pairs:
        pairs = pairs.filter(pl.col("lift") >= 1)
    if "family" not in pairs:
        return pairs
    return (
        pairs.filter(pl.int_range(pl.len()).over("family") < _MAX_PAIRS_PER_FAMILY)
        .with_row_index("row_index")
        .sort(pl.col("row_index").min().over("family"), maintain_order=True)
    )
