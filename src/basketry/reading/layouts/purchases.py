"""Read order lines, and separate the purchases from the returns and from what never was a sale."""

import numpy as np

from basketry.reading.layouts.amounts import LineAmountReader, require_one_currency
from basketry.reading.layouts.order_lines import OrderLines, encode_order_lines
from basketry.reading.layouts.overlaps import REPEATED_ORDERS, mask_latest_copies
from basketry.reading.layouts.products import expand_to_lines, read_product_values
from basketry.reading.layouts.statuses import DROP_REASONS, LineKind, classify_rows
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import BASKET_LEVEL_OPTIONS


def read_purchases(reader: TableReader) -> tuple[OrderLines, OrderLines | None]:
    """Return the purchases that have a key and an item, and the returned lines if there are any.

    Every other line is counted in `reader.statistics`.
    """
    statistics, missing_values = reader.statistics, reader.options.missing_values
    (item_name,), key_names = reader.resolve_columns("item"), reader.resolve_columns("basket")
    amount_reader = LineAmountReader(reader)
    names = reader.resolve_columns(
        "item", *BASKET_LEVEL_OPTIONS, "label", "level", "category", "variants"
    )
    currency_names = (
        [reader.plan.currency_column] if amount_reader.role and reader.plan.currency_column else []
    )
    names = [
        name
        for name in dict.fromkeys([*names, *currency_names])
        if name not in reader.product_columns
    ]
    lines = encode_order_lines(reader, names, amount_reader)
    for name in reader.resolve_columns("label")[:1]:
        if name in lines.columns:
            statistics.merged["blank codes, replaced by the label"] += lines.fill_missing(
                item_name, name
            )
    if reader.products is not None:
        items = lines.columns[item_name]
        for name, values in read_product_values(reader, items.values).items():
            lines.columns[name] = expand_to_lines(items, values)
    if amount_reader.role:
        with reader.defer_errors(amount_reader.role):
            lines.amounts = amount_reader.compute_amounts(lines.columns)
    if reader.options.purchases_only:
        lines.add_kinds(classify_rows(reader, lines.columns))
        if lines.amounts and any((batch < 0).any() for batch in lines.amounts):
            lines.add_kinds([(batch < 0) * np.uint8(LineKind.RETURN) for batch in lines.amounts])

    for name in key_names:
        statistics.dropped["lines with no basket"] += lines.drop_missing(name, missing_values)
    if masks := mask_latest_copies(reader, lines):
        statistics.dropped[REPEATED_ORDERS] += lines.keep_lines(masks)
    returns = _drop_non_purchases(reader, lines)
    for role in ("item", "level"):
        for name in reader.resolve_columns(role):
            statistics.dropped[f"lines with no {role}"] += lines.drop_missing(name, missing_values)
    for name in currency_names:
        _check_currency_column(reader, lines, name, str(amount_reader.role))
    return lines, returns


def _drop_non_purchases(reader: TableReader, lines: OrderLines) -> OrderLines | None:
    """Drop and count the `lines` whose kind is not a purchase, and return the returns among them."""
    if lines.kinds is None:
        return None
    counts = np.sum(
        [np.bincount(kinds[kinds > 0], minlength=len(LineKind)) for kinds in lines.kinds], axis=0
    )
    reader.statistics.dropped.update(
        {reason: int(counts[kind]) for kind, reason in DROP_REASONS.items()}
    )
    returns = (
        lines.select([kinds == LineKind.RETURN for kinds in lines.kinds])
        if counts[LineKind.RETURN]
        else None
    )
    masks, lines.kinds = [kinds == LineKind.PURCHASE for kinds in lines.kinds], None
    lines.keep_lines(masks)
    return returns


def _check_currency_column(reader: TableReader, lines: OrderLines, name: str, role: str) -> None:
    """Discard the amounts of `lines` if the column `name` shows several currencies."""
    currencies, _ = reader.merge_labels(lines.columns[name])
    with reader.defer_errors(role):
        require_one_currency(reader, name, list(map(str, currencies.sort())))
    if role in reader.role_errors:
        lines.amounts = None
