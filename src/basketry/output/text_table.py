"""Fit a table to a terminal without truncating any cell.

Rich's `Table` shrinks every column when the sum is too wide, which truncates numbers and can reduce
a text column to zero width. Here text wraps, optional columns are hidden whole, and the remaining
columns are split into blocks that repeat the key columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from basketry.output.sections import Grid
from basketry.output.wrapping import IDENTIFIER_PART, measure_longest_token, wrap_text

_SEPARATOR = "  "
_MIN_TEXT_FRACTION, _MAX_WORD_FRACTION = 1 / 5, 1 / 4
"""Fractions of the terminal width: the narrowest wrapped column, and the longest unsplit word."""


@dataclass(frozen=True, eq=False)
class _TableColumn:
    header: str
    cells: Sequence[str]
    is_numeric: bool
    is_key: bool

    @property
    def content_width(self) -> int:
        """The width at which no cell wraps."""
        return max((cell_len(line) for cell in self.cells for line in cell.split("\n")), default=0)

    def compute_min_width(self, terminal_width: int) -> int:
        """Return the narrowest readable width. A numeric cell never wraps."""
        word_limit = max(int(terminal_width * _MAX_WORD_FRACTION), 12)
        header_width = min(measure_longest_token(self.header, IDENTIFIER_PART), word_limit)
        if self.is_numeric:
            return max(self.content_width, header_width)
        word_width = min(max(map(measure_longest_token, self.cells), default=0), word_limit)
        wrapped_width = min(self.content_width, int(terminal_width * _MIN_TEXT_FRACTION))
        return max(wrapped_width, word_width, header_width)


_Block = dict[_TableColumn, int]
"""Columns that are printed side by side, each with its width."""


@dataclass(frozen=True)
class TextTable:
    """A Rich renderable. The text of `grid` must hold no control character but a line feed."""

    grid: Grid
    optional_columns: Sequence[int] = ()
    """Indices of the columns that may be hidden, in descending order of priority."""
    hidden_columns_hint: str = ""
    """A sentence on how to get the hidden columns."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        grid, width = self.grid, options.max_width
        columns = [
            _TableColumn(
                header,
                [row[index] for row in grid.rows],
                index in grid.numeric_columns,
                index in grid.key_columns,
            )
            for index, header in enumerate(grid.header)
        ]
        blocks = _select_blocks(columns, [columns[i] for i in self.optional_columns], width)
        for index, block in enumerate(blocks):
            if index:
                yield Text()
            yield from _render_block(_expand_columns(block, width))
        if hidden := [c.header for c in columns if not any(c in block for block in blocks)]:
            notice = f"Columns hidden to fit the width: {', '.join(hidden)}."
            yield Text(f"{notice} {self.hidden_columns_hint}", style="dim")


def _select_blocks(
    columns: list[_TableColumn], optional: list[_TableColumn], width: int
) -> list[_Block]:
    """Keep the longest prefix of `optional` that adds no block to those of the required columns."""
    min_widths = {column: column.compute_min_width(width) for column in columns}
    layouts = [
        _split_into_blocks(
            {c: min_width for c, min_width in min_widths.items() if c not in optional[kept_count:]},
            width,
        )
        for kept_count in range(len(optional) + 1)
    ]
    return next(blocks for blocks in reversed(layouts) if len(blocks) <= len(layouts[0]))


def _split_into_blocks(columns: _Block, width: int) -> list[_Block]:
    """Split `columns` greedily. Each block has the key columns and, even if too wide, one more."""
    keys = {column: min_width for column, min_width in columns.items() if column.is_key}
    blocks = [dict(keys)]
    for column, min_width in columns.items():
        if column.is_key:
            continue
        if blocks[-1] != keys and _measure_block(blocks[-1] | {column: min_width}) > width:
            blocks.append(dict(keys))
        blocks[-1][column] = min_width
    return [{column: block[column] for column in columns if column in block} for block in blocks]


def _measure_block(block: _Block) -> int:
    return sum(block.values()) + len(_SEPARATOR) * (len(block) - 1)


def _expand_columns(block: _Block, width: int) -> _Block:
    """Give the spare width to wrapped cells, narrowest column first, and then to wrapped headers."""
    widths = dict(block)
    content_widths = {column: column.content_width for column in block}
    for _ in range(width - _measure_block(block)):
        if wrapped := [column for column in block if widths[column] < content_widths[column]]:
            widths[min(wrapped, key=widths.__getitem__)] += 1
    for column in block:
        if 0 < cell_len(column.header) - widths[column] <= width - _measure_block(widths):
            widths[column] = cell_len(column.header)
    return widths


def _render_block(block: _Block) -> Iterator[Text]:
    headers = [wrap_text(column.header, width, IDENTIFIER_PART) for column, width in block.items()]
    header_height = max(map(len, headers))
    bottom_aligned = [[""] * (header_height - len(lines)) + lines for lines in headers]
    lines = [(line, "bold") for line in _join_cells(block, bottom_aligned)]
    lines.append(("─" * _measure_block(block), ""))
    for row in zip(*(column.cells for column in block), strict=True):
        cells = list(map(wrap_text, row, block.values(), strict=True))
        lines += [(line, "") for line in _join_cells(block, cells)]
    return (Text(line, style, overflow="ignore", no_wrap=True) for line, style in lines)


def _join_cells(block: _Block, cells: list[list[str]]) -> Iterator[str]:
    """Yield the lines of one row, given the wrapped lines of each of its `cells`."""
    for texts in zip_longest(*cells, fillvalue=""):
        padded = []
        for text, (column, width) in zip(texts, block.items(), strict=True):
            padding = " " * (width - cell_len(text))
            padded.append(padding + text if column.is_numeric else text + padding)
        yield _SEPARATOR.join(padded).rstrip(" ")
