"""Tables of rounded values for a paper, in Markdown and LaTeX."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from basketry.core.arrays import split_into_slices
from basketry.errors import ErrorCode, Options, OutputError
from basketry.output.document import IMPLIED_COLUMNS, Document
from basketry.output.formatting import escape_control_characters, format_cell, is_label_column
from basketry.output.methods import describe_methods
from basketry.output.sections import Grid, Paragraph, Section
lazy from basketry.output.pages import render_markdown

_MAX_ROWS = 10_000
_ROWS_PER_PAGE = 35
_OMITTED_COLUMNS = (*IMPLIED_COLUMNS, "family")
_LATEX_COMMANDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    '"': "textquotedbl",
    "`": "textasciigrave",
}
_LATEX_SPECIAL = r"""[^A-Za-z0-9 .,()'-]|(?P<ligature>[,'-])(?=(?P=ligature))"""
"""A character that may need escaping, or one that would form a ligature with the next."""
_PREAMBLE = r"""% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,graphicx}.
% A character that the font lacks is printed as its code point.
\providecommand{\anychar}[2]{\ifdefined\Umathcode\iffontchar\font"#2 #1\else{[}U+#2]\fi
  \else\ifcsname u8:\detokenize{#1}\endcsname#1\else{[}U+#2]\fi\fi}
"""
_TABLE_WIDTH = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
"""The smaller of the table's natural width and the line width."""


def iter_markdown_bytes(document: Document) -> Iterator[bytes]:
    """Yield the table, and then the methods paragraph."""
    sections: list[Section] = [_build_grid(document)]
    if methods := describe_methods(document):
        sections.append(Paragraph(methods))
    yield f"{render_markdown(sections)}\n".encode()


def iter_latex_bytes(document: Document) -> Iterator[bytes]:
    """Yield the preamble, one `tabular` for every `_ROWS_PER_PAGE` rows, and the methods paragraph."""
    grid = _build_grid(document)
    alignments = "".join("r" if i in grid.numeric_columns else "l" for i in range(len(grid.header)))
    formatters = [_format_latex_number if side == "r" else _escape_latex for side in alignments]
    rows = [
        " & ".join(formatter(cell) for formatter, cell in zip(formatters, row, strict=True))
        for row in grid.rows
    ]
    yield _PREAMBLE.encode()
    for page_rows in split_into_slices(len(rows), _ROWS_PER_PAGE):
        lines = [
            "",
            rf"\noindent\resizebox{{{_TABLE_WIDTH}}}{{!}}{{%",
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            " & ".join(map(_escape_latex, grid.header)) + r" \\",
            r"\midrule",
            *(row + r" \\" for row in rows[page_rows]),
            r"\bottomrule",
            r"\end{tabular}}",
        ]
        yield "".join(f"{line}\n" for line in lines).encode()
    if methods := describe_methods(document):
        paragraph = _escape_latex(methods)
        yield f"\n\\medskip{{\\raggedright\\footnotesize {paragraph}\\par}}\n".encode()


def _build_grid(document: Document) -> Grid:
    """Format every row. Interval bounds go in the cell of their estimate, and null columns are dropped."""
    if (row_count := document.count_rows()) > _MAX_ROWS:
        raise OutputError(
            f"A .md or .tex table is limited to {_MAX_ROWS:,} rows, got {row_count:,}. "
            "Keep the first rows with ",
            Options(top=...),
            ", or write a .csv file.",
            code=ErrorCode.TOO_MANY_RESULTS,
        )
    frame = document.read_all()
    estimates = {n for n in frame.columns if f"{n}_low" in frame and f"{n}_high" in frame}
    bounds = {f"{name}_{bound}" for name in estimates for bound in ("low", "high")}
    omitted = {*_OMITTED_COLUMNS, *bounds}
    names = [c.name for c in frame if c.name not in omitted and not _is_all_null(c)]
    header = [name.replace("_", " ") + (" [95% CI]" if name in estimates else "") for name in names]
    rows = [
        [_format_table_cell(name, row, has_interval=name in estimates) for name in names]
        for row in frame.iter_rows(named=True)
    ]
    numeric_columns = [
        index
        for index, name in enumerate(names)
        if frame[name].dtype.is_numeric() and not is_label_column(name)
    ]
    return Grid(header, rows, numeric_columns)


def _is_all_null(column: pl.Series) -> bool:
    return column.null_count() == len(column) > 0


def _format_table_cell(name: str, row: dict[str, Any], *, has_interval: bool) -> str:
    """Format `row[name]` on one line, followed by "[low, high]" if `has_interval`."""
    text = format_cell(name, row[name]).replace("\n", " / ")
    if not (has_interval and text):
        return text
    low, high = (format_cell(name, row[f"{name}_{bound}"]) for bound in ("low", "high"))
    return f"{text} [{low}, {high}]"


def _escape_latex(text: str) -> str:
    return re.sub(_LATEX_SPECIAL, _escape_latex_character, escape_control_characters(text))


def _escape_latex_character(match: re.Match[str]) -> str:
    character = match[0]
    if character in _LATEX_COMMANDS:
        return rf"\{_LATEX_COMMANDS[character]}{{}}"
    if character in "#$%&_{}":
        return rf"\{character}"
    if match["ligature"]:
        return f"{character}{{}}"
    if character in "[*":  # after a line break, LaTeX would read it as an option of that command
        return f"{{{character}}}"
    if character.isascii():
        return character
    return rf"\anychar{{{character}}}{{{ord(character):04X}}}"


def _format_latex_number(text: str) -> str:
    """Escape `text`, and typeset scientific notation such as 2.3e-21 as a power of ten."""
    return re.sub(r"([\d.]+)e\+?(-?)0*(\d+)", r"$\1\\times10^{\2\3}$", _escape_latex(text))
