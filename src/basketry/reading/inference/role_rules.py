"""The rules for the roles beside the key and the item. A role with no evidence is left off."""

from collections.abc import Sequence

import numpy as np

from basketry.errors import ErrorCode, InputError, Message, Options, quote_names
from basketry.reading.inference.column_profile import (
    MIN_EVIDENCE,
    ColumnProfile,
    Partition,
    compute_fraction,
    select_by_name,
)
from basketry.reading.inference.key_rules import KeyCandidate, is_one_to_one
from basketry.reading.vocabulary import UNKNOWN, NamePattern, parse_concepts
from basketry.runtime.array_types import FloatArray

type Profiles = Sequence[ColumnProfile]

_QUANTITY_NAMES = (
    NamePattern("quantity", "item line order sale sold purchase"),
    NamePattern("count"),
)
_TIME_NAMES = (
    NamePattern("date|time order|sale|purchase|sold", "created"),
    NamePattern("created", "date time order"),
    NamePattern("date|time", "event"),
)
_CUSTOMER_NAMES = (
    NamePattern("customer id", "contact"),
    NamePattern("user id"),
    NamePattern("customer", "contact"),
    NamePattern("customer name"),
)
_CONTROL_NAMES = tuple(NamePattern(c, "id name sale") for c in ("store", "country", "region"))
_CHANNEL_NAME = NamePattern("channel", "id name sale order")
_STATUS_NAMES = (
    NamePattern("status|state", "order payment line item sale refund"),
    NamePattern("type|event", "order sale line name"),
    NamePattern("cancelled|refunded|refund", "order line item date"),
)
_AMOUNT_NAMES = (
    NamePattern("net amount|sale", "line item price"),
    NamePattern("amount|sale", "line item price order purchase"),
    NamePattern("subtotal|gross", "amount sale line item"),
)
_PRICE_NAMES = (
    NamePattern("price net|sale|sold", "unit item line"),
    NamePattern("price", "unit item line order"),
)
MONEY_CONCEPTS = {"price", "amount", "sale", "subtotal"}


def build_role_error(role: str, first: ColumnProfile, second: ColumnProfile) -> InputError:
    """Return the question for two columns that both have evidence for `role`, and disagree."""
    return InputError(
        f"The columns {quote_names([first.name, second.name])} disagree, and either may be the "
        f"{role}. Name one, as in ",
        Options(**{role: first.name}),
        ".",
        code=ErrorCode.AMBIGUOUS_COLUMNS,
    )


def _require_agreement(role: str, candidates: Profiles) -> ColumnProfile | None:
    """Return the first of the numeric `candidates`, and raise if another has other numbers."""
    for other in candidates[1:]:
        if not np.allclose(candidates[0].numbers, other.numbers, atol=0.011, equal_nan=True):  # type: ignore[arg-type]
            raise build_role_error(role, candidates[0], other)
    return candidates[0] if candidates else None


def find_quantity(columns: Profiles) -> ColumnProfile | None:
    """A quantity drops lines, so it needs both the exact name and mostly positive numbers."""
    candidates = [
        column
        for column in select_by_name(columns, *_QUANTITY_NAMES)
        if column.numbers is not None and compute_fraction(column.numbers > 0) > 0.5
    ]
    return _require_agreement("quantity", candidates)


def find_time(columns: Profiles) -> list[ColumnProfile]:
    """Return the order's date column, and a clock column if that has no time of day.

    A date with another name counts only if it is the only one, and `is_order_time` must confirm it.
    """
    filled = [column for column in columns if column.filled_fraction >= 0.25]
    named = [c for c in filled if c.is_named(*_TIME_NAMES) and c.seconds is not None]
    dates = select_by_name(named, *_TIME_NAMES)
    if not dates:
        unnamed = [c for c in filled if c.concepts == {UNKNOWN} and c.seconds is not None]
        dates = [c for c in unnamed if len(unnamed) == 1 and c.group_count > 1]
    if not dates:
        return []
    date = max(dates, key=lambda column: column.group_count)
    for other in dates:
        both = (date.codes >= 0) & (other.codes >= 0)
        if compute_fraction(date.days.codes == other.days.codes, both) < 0.9:
            raise build_role_error("time", date, other)
    clocks = [
        c
        for c in filled
        if c.concepts <= {"time", "order", "sale", "purchase", "created"} and c.is_clock
    ]
    return [date, *clocks[:1]] if date.group_count == date.days.group_count else [date]


def is_order_time(date: ColumnProfile, key: KeyCandidate, owners: Profiles) -> bool:
    """Return whether `date` is so named, or else is constant in a basket and for none of `owners`.

    An expiry date belongs to the item, and a birthday to the customer.
    """
    if date.is_named(*_TIME_NAMES) or date in key.columns:
        return True
    orders = KeyCandidate.from_columns(key.columns, None).baskets
    for owner in owners:
        is_other_order = orders.codes[owner.repeats] != orders.codes[owner.predecessors]
        is_same_date = date.codes[owner.repeats] == date.codes[owner.predecessors]
        if compute_fraction(is_same_date, is_other_order) > 0.9:
            return False
    return orders.is_determining(date.days) or key.baskets.is_in_runs


def find_customer(columns: Profiles) -> ColumnProfile | None:
    """Return the best-named customer column. One with two or three values is a kind of customer.

    A column that is blank in the sample counts if there is no other: later rows may fill it.
    """
    candidates = [
        column
        for column in columns
        if column.group_count > 3
        or len(column.codes) <= 30
        or column.filled_fraction < 1
        or "id" in column.concepts
    ]
    emails = [
        c for c in candidates if c.concepts == {"contact"} and c.texts.str.contains("@").any()
    ]
    named = select_by_name((c for c in candidates if c.group_count), *_CUSTOMER_NAMES)
    return next(iter(named or emails or select_by_name(candidates, *_CUSTOMER_NAMES)), None)


def find_controls(
    columns: Profiles, key: KeyCandidate | None, item: ColumnProfile | None
) -> list[ColumnProfile]:
    """Return the store, or else the country or the region, and the sales channel.

    One that varies within baskets and has one value for each item is the product's, as a shelf is.
    """
    candidates = [
        column
        for column in columns
        if column.is_named(*_CONTROL_NAMES, _CHANNEL_NAME)
        and not (
            key
            and item
            and not key.baskets.is_determining(column)
            and (item & column).group_count < 1.2 * item.group_count
        )
    ]
    varying = [column for column in candidates if column.group_count > 1]
    locations = select_by_name(varying, *_CONTROL_NAMES) or select_by_name(
        candidates, *_CONTROL_NAMES
    )
    return locations[:1] + select_by_name(candidates, _CHANNEL_NAME)[:1]


def find_status_columns(columns: Profiles) -> list[ColumnProfile]:
    """Return the columns named like a status. Only the words in them decide which lines are dropped."""
    return [
        c
        for c in columns
        if c.is_named(*_STATUS_NAMES) and (c.numbers is None or c.group_count <= 2)
    ]


def find_money(
    columns: Profiles, item: ColumnProfile, quantity: ColumnProfile | None
) -> dict[str, ColumnProfile]:
    """Return the column of `amount` or else of `price`, by role. Raise if the candidates disagree."""
    numeric = [
        column
        for column in columns
        if column.concepts & MONEY_CONCEPTS
        and column.filled_fraction >= 0.8
        and column.numbers is not None
        and compute_fraction(column.numbers > 0) > 0.5
    ]
    amount = _require_agreement("amount", select_by_name(numeric, *_AMOUNT_NAMES))
    prices = select_by_name(numeric, *_PRICE_NAMES)
    units = np.ones(len(item.codes)) if quantity is None else np.abs(quantity.numbers)  # type: ignore[arg-type]
    if amount and prices and not any(_is_line_total(amount, p, units, quantity) for p in prices):
        raise build_role_error("amount", amount, prices[0])
    if (money := amount or _require_agreement("price", prices)) is None:
        return {}
    is_per_unit = _is_per_unit(money, item, units)
    is_price = amount is None if is_per_unit is None else is_per_unit
    return {"price" if is_price else "amount": money}


def is_order_total(column: ColumnProfile, baskets: Partition, item: ColumnProfile) -> bool:
    """Return whether `column` repeats one sum on all lines of a basket, whatever their items."""
    return not baskets.is_varying(column) and not item.is_determining(column)


def _is_line_total(
    amount: ColumnProfile, price: ColumnProfile, units: FloatArray, quantity: ColumnProfile | None
) -> bool:
    """Return whether `amount` is `units` times `price`, apart from discounts and taxes."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.abs(amount.numbers / price.numbers / units)  # type: ignore[operator]
    if quantity is None and amount.is_small_count and not amount.is_measure:
        return False  # "amount" may mean the quantity
    is_plausible = (ratios > 0.3) & (ratios < (np.inf if quantity is None else 1.35))
    return compute_fraction(is_plausible, np.isfinite(ratios), default=1) >= 0.8


def _is_per_unit(money: ColumnProfile, item: ColumnProfile, units: FloatArray) -> bool | None:
    """Compare lines of one item with different `units`: a unit price stays, and an amount scales.

    Return None if those lines are too few, or show neither.
    """
    assert money.numbers is not None
    differs = units[item.repeats] != units[item.predecessors]
    with np.errstate(divide="ignore", invalid="ignore"):
        as_price, as_amount = (
            compute_fraction(
                np.isclose(values[item.repeats], values[item.predecessors], rtol=0.2), differs
            )
            for values in (money.numbers, money.numbers / units)
        )
    is_clear = differs.sum() >= MIN_EVIDENCE and abs(as_price - as_amount) > 0.4
    return as_price > as_amount if is_clear else None


def find_product_of_columns(columns: Profiles, item: ColumnProfile) -> dict[str, ColumnProfile]:
    """Find `amount` by arithmetic alone: the one column that is a count times a price of the item."""
    numeric = [column for column in columns if column.numbers is not None][:12]
    counts = [c for c in numeric if c.is_small_count and not c.is_measure and c.group_count > 1]
    prices = [c for c in numeric if c.is_measure and item.is_determining(c)]
    totals = {
        total.name: total
        for total in numeric
        for count in counts
        for price in prices
        if total.concepts == {UNKNOWN}
        and not is_one_to_one(total, price, 1)
        and np.allclose(total.numbers, count.numbers * price.numbers, atol=0.011)  # type: ignore[operator, arg-type]
    }
    return {"amount": totals.popitem()[1]} if len(totals) == 1 else {}


def describe_unused_money(
    columns: Profiles, money: dict[str, ColumnProfile], quantity: ColumnProfile | None
) -> list[str]:
    """Return a warning if `columns` seem to have money, or a discount, that the roles `money` omit."""
    unused = [
        c.name
        for c in columns
        if c.concepts & ({"discount"} if money else MONEY_CONCEPTS)
        and c.numbers is not None
        and np.nanmax(np.abs(c.numbers)) > 0
    ]
    if not unused or "amount" in money or (money and money["price"].concepts & {"net", "sale"}):
        return []
    names = quote_names(unused, 4)
    if not money:
        is_price = "price" in parse_concepts(unused[0])
        role, meaning = ("price", "unit price") if is_price else ("amount", "total")
        problem = f"No revenue was read from {names}. If that is the {meaning} of each line, set "
        return [Message(problem, Options(**{role: unused[0]}), ".")]
    product = " * ".join(f'"{column.name}"' for column in (quantity, money["price"]) if column)
    problem = f"Revenue is before the discounts in {names}. If those are amounts per line, set "
    return [Message(problem, Options(amount=f'{product} - "{unused[0]}"'), ".")]
