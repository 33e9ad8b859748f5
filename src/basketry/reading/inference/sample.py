"""The first rows of a source, as trimmed text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

from basketry.reading.inference import cell_patterns

Row = Sequence[str]
SAMPLE_ROWS = 300


def drop_blanks(row: Row) -> list[str]:
    return list(filter(None, row))


def transpose_rows(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*rows, fillvalue=""))


@dataclass(frozen=True)
class HeadSample:
    """Data rows under their column names."""

    source: str
    names: Sequence[str]
    rows: Sequence[Row]
    has_header: bool
    list_columns: Sequence[str] = ()
    """The columns whose type says that they hold lists."""

    @cached_property
    def columns(self) -> dict[str, Row]:
        cells = [column[1:] for column in transpose_rows([self.names, *self.rows])]
        return dict(zip(self.names, cells, strict=False))

    @cached_property
    def is_rectangular(self) -> bool:
        """Whether nearly all rows fill the same number of cells, more than one."""
        widths = Counter(len(drop_blanks(row)) for row in self.rows)
        return any(width > 1 and n >= 0.9 * len(self.rows) for width, n in widths.items())

    def drop_columns(self, names: Sequence[str]) -> HeadSample:
        if not names:
            return self
        dropped_indices = set(map(self.names.index, names))
        rows = [
            [cell for index, cell in enumerate(row) if index not in dropped_indices]
            for row in self.rows
        ]
        return replace(self, names=[name for name in self.names if name not in names], rows=rows)

    def find_named_columns(self, words: set[str]) -> list[str]:
        return [
            name
            for name in self.names
            if self.has_header and cell_patterns.split_name(name) & words
        ]
