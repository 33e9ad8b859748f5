"""Render a list of sections for a terminal, as Markdown or as HTML."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text
lazy from jinja2 import Environment, PackageLoader

from basketry.output.formatting import escape_control_characters
from basketry.output.notebook import escape_html, render_html_table
from basketry.output.sections import Drawing, Grid, Heading, Paragraph, Section
from basketry.output.text_table import TextTable


def render_terminal(sections: Sequence[Section]) -> RenderableType:
    """Return a Rich renderable of `sections`, separated by blank lines."""
    parts: list[RenderableType] = []
    for section in map(_escape_section, sections):
        match section:
            case Heading(text):
                parts.append(Text(text, style="bold"))
            case Paragraph(text):
                parts.append(Text(text))
            case Grid():
                parts.append(TextTable(section))
            case Drawing(lines):
                parts.append(Text("\n".join(lines)))
        parts.append(Text())
    return Group(*parts[:-1])


def render_markdown(sections: Sequence[Section]) -> str:
    parts = []
    for section in map(_escape_section, sections):
        match section:
            case Heading(text):
                parts.append(f"## {_escape_markdown(text)}")
            case Paragraph(text):
                parts.append(_escape_markdown(text))
            case Grid():
                parts.append(_render_markdown_table(section))
            case Drawing(lines):  # no line starts with a label, so none can close the fence
                parts.append("\n".join(["```text", *lines, "```"]))
    return "\n\n".join(parts)


def render_html(sections: Sequence[Section]) -> str:
    """Render `sections` as an HTML fragment."""
    parts = []
    for section in map(_escape_section, sections):
        match section:
            case Heading(text):
                parts.append(f"<h3>{escape_html(text)}</h3>")
            case Paragraph(text):
                parts.append(f"<p>{escape_html(text)}</p>")
            case Grid():
                parts.append(render_html_table(section))
            case Drawing(lines):
                parts.append("<pre>" + escape_html("\n".join(lines)) + "</pre>")
    return "\n".join(parts)


def render_html_page(title: str, sections: Sequence[Section]) -> str:
    """Render `sections` as a complete HTML file."""
    return render_template("page.html", title=title, body=render_html(sections))


def render_template(template_name: str, **variables: object) -> str:
    """Render a Jinja template. Every variable is HTML-escaped unless the template marks it `safe`."""
    environment = Environment(
        loader=PackageLoader("basketry.output"), autoescape=True, trim_blocks=True
    )
    return environment.get_template(template_name).render(**variables)


def _escape_section(section: Section) -> Section:
    """Return a copy of `section` with the control characters of all its text escaped."""

    def escape_all(texts: Sequence[str]) -> list[str]:
        return list(map(escape_control_characters, texts))

    match section:
        case Heading(text) | Paragraph(text):
            return replace(section, text=escape_control_characters(text))
        case Grid(header, rows):
            return replace(section, header=escape_all(header), rows=list(map(escape_all, rows)))
        case Drawing(lines):
            return Drawing(escape_all(lines))


def _render_markdown_table(grid: Grid) -> str:
    delimiters = ("---:" if i in grid.numeric_columns else "---" for i in range(len(grid.header)))
    header, *rows = (
        f"| {' | '.join(map(_escape_markdown, cells))} |" for cells in (grid.header, *grid.rows)
    )
    return "\n".join([header, f"|{'|'.join(delimiters)}|", *rows])


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<|~$&#!])", r"\\\1", text)
