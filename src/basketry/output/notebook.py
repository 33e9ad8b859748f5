"""HTML fragments for a notebook."""

import html
from collections.abc import Sequence

from basketry.output.document import Document
from basketry.output.formatting import format_rows
from basketry.output.sections import Grid
from basketry.output.sentences import describe_row_count


def render_html_preview(document: Document, row_count: int) -> str:
    """Render the first `row_count` rows as a table, followed by the total count and the notes."""
    frame = document.read_head(row_count)
    numeric_columns = [index for index, dtype in enumerate(frame.dtypes) if dtype.is_numeric()]
    table = render_html_table(Grid(frame.columns, format_rows(frame), numeric_columns))
    paragraphs = [describe_row_count(document, len(frame)), *document.notes]
    return table + "".join(f"<p>{escape_html(text)}</p>" for text in paragraphs)


def render_html_table(grid: Grid) -> str:
    alignments = ["right" if i in grid.numeric_columns else "left" for i in range(len(grid.header))]

    def render_row(tag: str, cells: Sequence[str]) -> str:
        elements = (
            f'<{tag} style="text-align:{alignment}">{escape_html(text)}</{tag}>'
            for text, alignment in zip(cells, alignments, strict=True)
        )
        return f"<tr>{''.join(elements)}</tr>"

    body = "".join(render_row("td", row) for row in grid.rows)
    return f"<table><thead>{render_row('th', grid.header)}</thead><tbody>{body}</tbody></table>"


def escape_html(text: str) -> str:
    """Escape markup, line feeds, and the dollar signs that would start a formula in a notebook."""
    return html.escape(text).replace("$", "<span>$</span>").replace("\n", "<br>")
