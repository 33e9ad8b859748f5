"""How a source was read, so that a fitted transformer or model reads new data identically."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from basketry.core.column_format import ColumnFormat

type ColumnFormats = Mapping[str, ColumnFormat]


@dataclass(frozen=True)
class FittedReading:
    """The given and inferred reading options of one source. All values are JSON-serializable."""

    options: Mapping[str, Any] = field(default_factory=dict)
    """Options of `read_baskets`: the layout, the columns of each role, and how cells become items."""
    column_formats: ColumnFormats = field(default_factory=dict)
    """The inferred format of each column, such as its decimal mark or its list separator."""
