"""Render the report's template."""

import json
import re
from dataclasses import replace
from importlib.resources import files
from typing import Any

import polars as pl
from plotly.offline import get_plotlyjs

from basketry.core.summary import format_count, join_phrases
from basketry.core.units import substitute_unit
from basketry.output.chapters import Chapter, build_chapters
from basketry.output.document import MAX_REPORT_ROWS, ROW_NOUNS, Document, Subject
from basketry.output.figures.builder import build_figures
from basketry.output.formatting import (
    escape_control_characters,
    format_money,
    join_labels,
    round_money_columns,
)
from basketry.output.pages import render_template
from basketry.output.report.serialization import compress_to_base64, serialize_page_data
from basketry.output.report.strings import TITLES, build_glossary, format_caption
from basketry.output.report_data import ReportData
from basketry.output.sentences import Row, describe_rows, is_range_finding
from basketry.output.settings_table import format_settings

_FIRST_CHAPTER_FINDINGS, _LATER_CHAPTER_FINDINGS = 10, 5
_MAX_GROUP_COLUMNS = 4
_SCRIPT_MODULES = (
    "dom",
    "data",
    "formats",
    "view-state",
    "query",
    "download",
    "table",
    "list",
    "product",
    "figures",
    "main",
)
"""In dependency order. They are concatenated, so their top-level names must be unique."""
_COMPANION_COLUMNS = (
    "item",
    "companion",
    "count",
    "confidence",
    "baseline",
    "beyond_chance",
    "revenue",
    "extra_revenue",
)


def render_report(document: Document, data: ReportData) -> str:
    """Return the HTML of the report, with its rows, scripts and Plotly embedded."""
    rows, row_count, unit = (
        document.read_head(MAX_REPORT_ROWS),
        document.count_rows(),
        document.unit,
    )
    figures = {} if data.figure_data is None else build_figures(document, data.figure_data, rows)
    tables = {**_build_product_tables(data), "rows": _collapse_group_columns(rows)}
    chapters = [
        _format_chapter(
            document, chapter, _LATER_CHAPTER_FINDINGS if index else _FIRST_CHAPTER_FINDINGS
        )
        for index, chapter in enumerate(build_chapters(document, data.substitutes))
    ]
    return render_template(
        "report.html",
        title=TITLES[document.subject],
        subject=document.subject,
        source_name=escape_control_characters(document.source_name or ""),
        data_summary=_summarize_data(document, data),
        unit=unit,
        row_noun=ROW_NOUNS[document.subject],
        chapters=chapters,
        groups_without_differences=_list_groups_without_differences(document, rows),
        notes=list(map(escape_control_characters, document.notes)),
        summary_lines=[
            escape_control_characters(substitute_unit(line, unit))
            for line in document.summary_lines[1:]  # `data_summary` replaces the first
        ],
        settings=format_settings(document),
        embedded_row_count=len(rows),
        total_row_count=row_count,
        has_products="items" in tables,
        glossary=build_glossary(rows.columns, unit, document.subject),
        figure_captions={name: format_caption(name, unit) for name in figures},
        page_data=serialize_page_data(
            tables,
            unit,
            document.subject,
            totalRowCount=row_count,
            basketCount=document.settings and document.settings.n_baskets,
            figures={name: json.loads(figure.to_json()) for name, figure in figures.items()},
        ),
        plotly=compress_to_base64(get_plotlyjs()) if figures else "",
        script=_concatenate_scripts(),
    )


def _summarize_data(document: Document, data: ReportData) -> str:
    """Return the date range, the basket count and the item count, as far as each is known."""
    parts = []
    if data.time_range is not None:
        first, last = (f"{time.day} {time:%B %Y}" for time in data.time_range)
        parts.append(first if first == last else f"{first} to {last}")
    if document.settings:
        parts.append(format_count(document.settings.n_baskets, document.unit))
    if data.items is not None:
        parts.append(format_count(len(data.items), "word" if document.unit == "text" else "item"))
    return " · ".join(parts)


def _format_chapter(document: Document, chapter: Chapter, max_findings: int) -> dict[str, Any]:
    """Return the template variables of `chapter`, with its first `max_findings` rows."""
    rows = chapter.rows.head(max_findings)
    descriptions = describe_rows(replace(document, subject=chapter.subject), rows)
    findings = [
        {
            "parts": parts,
            "examples": map(escape_control_characters, row.get("examples", ())),
            **(
                _format_headline(document, chapter.subject, row)
                if document.is_retail_discovery
                else {}
            ),
        }
        for parts, row in zip(descriptions, rows.rows(named=True), strict=True)
    ]
    return {
        "title": chapter.title,
        "advice": chapter.advice,
        "findings": findings,
        "omitted_count": len(chapter.rows) - len(rows) if document.subject == "discoveries" else 0,
    }


def _format_headline(document: Document, subject: Subject, row: Row) -> dict[str, Any]:
    """Return a `headline` that names the products, and `badges` for extra revenue and the trend."""
    if subject == "substitutes":
        return {"headline": f"{join_labels([row['item']])} or {join_labels([row['substitute']])}"}
    if is_range_finding(row):
        headline = escape_control_characters(row["range"])
    else:
        headline = f"{join_labels(row['antecedent'])} → {join_labels(row['consequent'])}"
    badges = []
    if (extra_revenue := row.get("extra_revenue", 0)) > 0:
        badges.append(f"{format_money(extra_revenue)} extra")
    if trend := row.get("trend"):
        badges += (
            [trend, "may be seasonal"]
            if row.get("may_be_seasonal", document.may_be_seasonal)
            else [trend]
        )
    return {"headline": headline, "badges": badges}


def _list_groups_without_differences(document: Document, rows: pl.DataFrame) -> str:
    """Name the groups that have no significant difference, or return "" if `rows` is incomplete."""
    if document.subject != "differences" or not (settings := document.settings):
        return ""
    if settings.where is not None or settings.top is not None or len(rows) < document.count_rows():
        return ""
    names = [
        escape_control_characters(name)
        for name in settings.groups or ()
        if name not in rows["group"]
    ]
    return join_phrases(names) if names else ""


def _build_product_tables(data: ReportData) -> dict[str, pl.DataFrame]:
    """Return the tables of the product section by name. data.js requires `items` to come first."""
    if data.items is None or (companions := data.companions) is None:
        return {}
    tables = {
        "items": data.items.with_columns(pl.col("code").cast(pl.String)),
        "companions": companions.select(name for name in _COMPANION_COLUMNS if name in companions),
    }
    if data.substitutes is not None:
        tables["substitutes"] = data.substitutes.drop("p_value")
    return {name: round_money_columns(table) for name, table in tables.items()}


def _collapse_group_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """For more than `_MAX_GROUP_COLUMNS` groups, keep only the count and rate of each row's group."""
    if sum(name.startswith("rate_") for name in rows.columns) <= _MAX_GROUP_COLUMNS:
        return rows
    records = rows.rows(named=True)
    counts = pl.Series([row[f"count_{row['group']}"] for row in records], dtype=pl.Int64)
    rates = pl.Series([row[f"rate_{row['group']}"] for row in records], dtype=pl.Float64)
    other_columns = rows.select(pl.exclude("items", "group", "^(count|rate)_.*$"))
    return rows.select("items", "group", count=counts, rate_there=rates).hstack(other_columns)


def _concatenate_scripts() -> str:
    """Join `_SCRIPT_MODULES` into one script, because a single-file page cannot import modules."""
    directory = files("basketry.output") / "templates" / "scripts"
    source = "\n".join((directory / f"{name}.js").read_text("utf-8") for name in _SCRIPT_MODULES)
    return re.sub(r"^import [^;]*;\n|^export ", "", source, flags=re.MULTILINE)
