"""Compute what an output format shows beside a result's rows, and nothing that it does not show."""

import polars as pl

from basketry.output.document import ITEM_COLUMNS, Document
from basketry.output.report_data import FigureData, ReportData
from basketry.results.context import ResultContext
lazy from basketry.output.row_selection import select_leading_rows, select_trending_rules
lazy from basketry.results.basket_analysis import BasketAnalysis

_MAX_LEADING_ROWS = 200
_MAX_HEAT_MAP_ITEMS = 10
_MAX_TIME_SERIES = 10
"""The limit applies separately to the rules with a trend and to the leading rules."""


def compute_figure_data(
    document: Document, context: ResultContext, top_items: pl.DataFrame | None
) -> FigureData:
    """Return the data for the figures alone, without searching for companions or substitutes."""
    leading_rows = select_leading_rows(document, _MAX_LEADING_ROWS)
    needs_analysis = len(leading_rows) > 0 and document.subject != "differences"
    if not needs_analysis or (analysis := _create_analysis(context)) is None:
        return FigureData(leading_rows, top_items)
    item_pairs = analysis.count_item_pairs(_list_distinct_items(leading_rows), _MAX_HEAT_MAP_ITEMS)
    if not document.has_rules:
        return FigureData(leading_rows, top_items, item_pairs)
    rules = pl.concat(
        candidates.head(_MAX_TIME_SERIES).select("antecedent", "consequent")
        for candidates in (select_trending_rules(document), leading_rows)
    )
    time_series = analysis.compute_time_series(rules.unique(maintain_order=True))
    return FigureData(leading_rows, top_items, item_pairs, time_series)


def compute_html_data(context: ResultContext, figure_data: FigureData) -> ReportData:
    """Return every field of `ReportData` that the baskets can provide."""
    if (analysis := _create_analysis(context)) is None:
        return ReportData(figure_data=figure_data)
    return ReportData(
        items=analysis.items,
        time_range=analysis.compute_time_range(),
        companions=analysis.find_companions(include_insignificant=True),
        substitutes=analysis.find_substitutes(),
        figure_data=figure_data,
    )


def compute_workbook_data(document: Document, context: ResultContext) -> ReportData:
    """Return the substitutes and the significant companions, if the workbook has sheets for them."""
    if not document.is_retail_discovery or (analysis := _create_analysis(context)) is None:
        return ReportData()
    return ReportData(
        companions=analysis.find_companions(include_insignificant=False),
        substitutes=analysis.find_substitutes(),
    )


def _create_analysis(context: ResultContext) -> BasketAnalysis | None:
    """Return an analysis of `context.baskets`, or None if there are none or a confounder is unparsable."""
    baskets = context.baskets
    if baskets is None or not len(baskets):
        return None
    if baskets.metadata.parse_errors.keys() & {"customer", "time", "control"}:
        return None
    return BasketAnalysis(baskets, context.settings)


def _list_distinct_items(rows: pl.DataFrame) -> pl.Series:
    """Return the labels in the item columns of `rows`, in order of first occurrence."""
    items = pl.concat_list(name for name in rows.columns if name in ITEM_COLUMNS)
    return rows.select(items.explode(empty_as_null=False)).to_series().unique(maintain_order=True)
