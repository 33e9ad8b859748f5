"""The result of opening a source that has named columns."""

from typing import NamedTuple

from basketry.reading.inference.planning import Plan
from basketry.reading.tables import Table


class OpenedTable(NamedTuple):
    """A table, and the plan for reading it that was inferred from its first rows."""

    table: Table
    plan: Plan
