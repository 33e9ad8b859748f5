"""What a read has inferred from the cells of one column."""

from typing import TypedDict


class ColumnFormat(TypedDict, total=False):
    """The inferred format of a column. A key is absent until inferred. Later reads reuse its value.

    Model files store these keys and values as JSON, so the keys must keep their names.
    """

    decimal: str | None
    """The decimal mark, "." or ",". None if no cell has determined it."""
    day_first: bool | None
    """Whether dates have the day before the month. None if no cell has determined it."""
    list_syntax: tuple[str | None, bool]
    """Layout "lists": the fields of the column's `ListSyntax`. JSON returns them as a list."""
    has_quantity_suffixes: bool
    """Layout "lists": whether items end in a quantity, as "Scone x2" does."""
    is_numeric: bool
    """Layout "table": whether the values are numbers to bin, as opposed to categories."""
    choice_separator: str | None
    """Layout "table": the separator of a multiple-choice column, or None for any other column."""
    identifies_rows: bool
    """Layout "table": whether the column is a row id, and so gives no items."""
    receipt_syntax: str | None
    """The `ReceiptSyntax` of the cells, if they describe receipts."""
