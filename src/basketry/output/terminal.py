"""A preview of a result's first rows, for a terminal or a `repr`."""

import io
import sys

import polars as pl
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from basketry.output.document import IMPLIED_COLUMNS, Document
from basketry.output.formatting import escape_control_characters, format_rows, is_label_column
from basketry.output.row_selection import (
    RowGroup,
    group_leading_differences,
    select_leading_rows,
    split_phrases,
)
from basketry.output.sections import Grid
from basketry.output.sentences import (
    describe_insignificant_companions,
    describe_row_count,
    describe_rows,
    format_companions_heading,
)
from basketry.output.text_table import TextTable

DEFAULT_WIDTH = 110
"""The line width of text that does not go to a terminal."""
_SENTENCE_SUBJECTS = ("discoveries", "differences", "substitutes", "followups")
_REQUIRED_COLUMNS = ("count", "score", "because", "examples")
_PRIMARY_COLUMNS = ("confidence", "baseline", "lift", "first_confidence", "first_lift", "rank")
_SECONDARY_COLUMNS = ("first_count", "support", "extra_revenue", "adjusted_lift", "revenue")
"""Both in descending order of priority. The measures that the user requested rank between them."""


def render_preview(document: Document, max_rows: int, hidden_columns_hint: str) -> RenderableType:
    """Render about `max_rows` rows, followed by a caption with the total row count.

    Tested findings and the companions of named items are sentences. Other results are a table, with
    `hidden_columns_hint` under it if some columns do not fit.
    """
    parts: list[RenderableType] = []
    has_named_items = document.settings is not None and document.settings.of is not None
    if document.subject in _SENTENCE_SUBJECTS or has_named_items:
        row_groups = _select_row_groups(document, max_rows)
        for heading, rows, footer in row_groups:
            if heading:
                parts.append(Text(heading, style="bold"))
            if len(rows):
                parts.append(_build_numbered_list(document, rows))
            if footer:
                parts.append(Text(footer))
        if document.subject == "companions":  # the footers list the other rows
            shown_count = document.count_rows()
        else:
            shown_count = sum(len(group.rows) for group in row_groups)
    else:
        table = _build_table(document, max_rows, hidden_columns_hint)
        parts, shown_count = [table], len(table.grid.rows)
    selection = "one for each finding" if document.subject == "discoveries" else ""
    caption = Text(describe_row_count(document, shown_count, selection), style="dim")
    return Group(*(parts if document.count_rows() else []), caption)


def _select_row_groups(document: Document, max_rows: int) -> list[RowGroup]:
    """Select the rows that get a sentence. Companions are not limited to `max_rows`."""
    match document.subject:
        case "companions":
            return _group_companions(document)
        case "differences":
            return group_leading_differences(document, max_rows)
        case "discoveries":
            return _group_discoveries(document, max_rows)
        case _:
            return [RowGroup("", select_leading_rows(document, max_rows))]


def _group_companions(document: Document) -> list[RowGroup]:
    """Return one group per item and basket group, with its insignificant companions in the footer."""
    frame, unit = document.read_all(), document.unit
    key_columns = ["item", "group"] if "group" in frame else ["item"]
    return [
        RowGroup(
            format_companions_heading(rows.row(0, named=True), unit),
            rows.filter("beyond_chance"),
            describe_insignificant_companions(rows.filter(~pl.col("beyond_chance")), unit),
        )
        for rows in frame.partition_by(key_columns)
    ]


def _group_discoveries(document: Document, max_rows: int) -> list[RowGroup]:
    """Return the first `max_rows` findings, a few product ranges if none is one, and then phrases."""
    rules, phrases = split_phrases(select_leading_rows(document, document.count_rows()))
    first_rules, extra_row_count = rules.head(max_rows), max(max_rows // 4, 1)
    row_groups = [RowGroup("", first_rules)]
    if max_rows and "range" in rules and first_rules["range"].is_null().all():
        ranges = rules.drop_nulls("range").head(extra_row_count)
        if len(ranges):
            row_groups.append(RowGroup("Ranges", ranges))
    if max_rows and len(phrases):
        phrase_count = max(max_rows - len(first_rules), extra_row_count)
        row_groups.append(RowGroup("Phrases", phrases.head(phrase_count)))
    return row_groups


def _build_table(document: Document, row_count: int, hidden_columns_hint: str) -> TextTable:
    """Tabulate the first `row_count` rows. Labels, the count and the sort key are never hidden."""
    settings = document.settings
    sort_key, measures = (settings.sort_by, settings.measures or ()) if settings else (None, ())
    frame = document.read_head(row_count).drop(set(IMPLIED_COLUMNS) - {sort_key}, strict=False)
    names = frame.columns
    labels = [name for name in names if is_label_column(name) or name == "group"]
    required = {*labels, *_REQUIRED_COLUMNS, sort_key}
    by_priority = dict.fromkeys([*_PRIMARY_COLUMNS, *measures, *_SECONDARY_COLUMNS, *names])
    grid = Grid(
        list(map(escape_control_characters, names)),
        format_rows(frame),
        numeric_columns=[index for index, dtype in enumerate(frame.dtypes) if dtype.is_numeric()],
        key_columns=[names.index(name) for name in labels if not name.endswith("_code")],
    )
    optional = [names.index(name) for name in by_priority if name in names and name not in required]
    return TextTable(grid, optional, hidden_columns_hint)


def _build_numbered_list(document: Document, rows: pl.DataFrame) -> Table:
    """Number the description of each of `rows`, and quote its `examples` under it."""
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    descriptions = zip(describe_rows(document, rows), rows.iter_rows(named=True), strict=True)
    for number, (parts, row) in enumerate(descriptions, 1):
        examples = [f"\n  > {escape_control_characters(text)}" for text in row.get("examples", ())]
        table.add_row(f"{number}.", Text("".join(parts + examples)))
    return table


def get_display_width() -> int:
    """Return the terminal's width if standard output is one, and otherwise `DEFAULT_WIDTH`."""
    is_terminal = hasattr(sys.stdout, "isatty") and sys.stdout.isatty()
    return Console().width if is_terminal else DEFAULT_WIDTH


def render_text(renderable: RenderableType, width: int | None = None) -> str:
    """Render without styles. `width` defaults to `get_display_width()`."""
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=width or get_display_width(), color_system=None, force_jupyter=False
    )
    console.print(renderable, crop=False)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
