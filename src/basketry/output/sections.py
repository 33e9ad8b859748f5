"""The elements of a page of text, such as a worked solution, a profile or an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Grid:
    """A table whose cells are already formatted."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric_columns: Sequence[int] = ()
    """Indices of the right-aligned columns."""
    key_columns: Sequence[int] = (0,)
    """Indices of the columns that identify a row. A table that is split to fit repeats them."""


@dataclass(frozen=True)
class Drawing:
    """Preformatted text, such as a tree."""

    lines: Sequence[str]


Section = Heading | Paragraph | Grid | Drawing
