"""Revenue columns for mined itemsets and rules."""

from dataclasses import replace

from basketry.products.classification import ItemClassification
from basketry.products.notes import describe_charges
from basketry.products.revenue import REVENUE_COLUMNS
from basketry.results.result import Result

MAX_DEFAULT_REVENUE_ROWS = 25_000
"""A larger result gets revenue columns only on request, because each row must look up its baskets."""


def add_revenue_columns[MinedResult: Result](result: MinedResult) -> MinedResult:
    """Return `result` with revenue columns, and a note on any non-product items that it contains."""
    result = result._with_revenue_if_requested(REVENUE_COLUMNS)
    context = result._context
    assert context.baskets is not None
    notes = describe_charges(ItemClassification(context.baskets), result._get_used_items())
    return result._with_context(replace(context, notes=(*context.notes, *notes)))


def add_default_revenue_columns[MinedResult: Result](result: MinedResult) -> MinedResult:
    """Apply `add_revenue_columns` if the baskets were read with amounts and `result` is small."""
    data = result._context.baskets
    if data is None or not data.summary._has_default_revenue:
        return result
    if len(result) > MAX_DEFAULT_REVENUE_ROWS:
        text = (
            f"Revenue is omitted from results of over {MAX_DEFAULT_REVENUE_ROWS:,} rows. "
            "Sort or filter by it to add it."
        )
        return result._with_context(result._context.with_note("chosen", text))
    return add_revenue_columns(result)
