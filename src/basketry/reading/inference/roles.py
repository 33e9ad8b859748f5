"""Apply the rules to a sample from the whole input, and fill in the roles that the options leave open."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from basketry.core.summary import format_count
from basketry.errors import InputError, Message, Options
from basketry.reading.inference import role_rules
from basketry.reading.inference.column_profile import MIN_EVIDENCE, ColumnProfile, select_by_name
from basketry.reading.inference.key_rules import (
    KEY_NAMES,
    ItemCandidate,
    KeyCandidate,
    find_item_candidates,
    find_key_candidates,
    find_label,
    is_on_first_lines,
)
from basketry.reading.inference.planning import LayoutAmbiguity, Plan
from basketry.reading.options import (
    ITEM_LEVEL_OPTIONS,
    escape_amount_column,
    list_referenced_columns,
)
from basketry.reading.tables import Table
from basketry.reading.vocabulary import parse_concepts

MAX_COLUMNS = 250
"""A wider table is no export of orders, so only its named columns are profiled."""
_MAX_SUGGESTIONS = 4
_MAX_COLUMNS_FOR_UNNAMED_ITEM = 15
"""Among more columns, one is likely to resemble an item by chance."""


def infer_roles(table: Table, plan: Plan) -> Plan:
    """Return `plan` with the open roles of `table` filled in. Raise if the key or the item is uncertain."""
    try:
        sample = table.read_sample()
    except InputError:  # free text may contain the separator, which only `text` allows
        if plan.ambiguity and "text" in (question := plan.ambiguity.build_error()).options:
            raise question from None
        raise
    return _RoleInference(table, plan, sample).complete_plan()


def _to_option_value(names: list[str]) -> Any:
    return names if len(names) > 1 else names[0]


class _RoleInference:
    """The columns of one sample, and the roles that have been assigned to them so far."""

    def __init__(self, table: Table, plan: Plan, sample: pl.DataFrame) -> None:
        self._table, self._plan, self._options = table, plan, plan.options
        self._named = set(map(table.find_column, self._options.get_column_names()))
        self._columns = {
            cells.name: ColumnProfile(cells, self._options.missing_values)
            for cells in sample
            if not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration))
            and (sample.width <= MAX_COLUMNS or cells.name in self._named)
        }
        keys = self._get_given("basket") or select_by_name(self._columns.values(), *KEY_NAMES)
        columns = list(self._columns.values()) if self._options.layout == "long" else []
        self._first_line_keys = [k.name for k in keys if columns and is_on_first_lines(k, columns)]
        for name in self._first_line_keys:
            cells = sample[name].set(pl.Series(self._columns[name].codes < 0), None)
            self._columns[name] = ColumnProfile(cells.forward_fill(), [])
        self._roles: dict[str, list[str]] = {}
        self._errors: dict[str, InputError] = {}
        self._warnings: list[str] = []

    def complete_plan(self) -> Plan:
        times = self._resolve("time", role_rules.find_time)
        customers = self._resolve("customer", lambda columns: [role_rules.find_customer(columns)])
        self._resolve("status", role_rules.find_status_columns)
        key = item = None
        if self._options.layout == "long":
            quantities = self._resolve(
                "quantity", lambda columns: [role_rules.find_quantity(columns)]
            )
            key, item = self._resolve_key_and_item(times, next(iter(customers), None))
            owners = [item, *customers] if item else customers
            if (
                key
                and "time" in self._roles
                and not role_rules.is_order_time(times[0], key, owners)
            ):
                del self._roles["time"]
            if key and item and not (self._options.has("price") or self._options.has("amount")):
                numeric = (column for column in quantities if column.numbers is not None)
                self._infer_money(key, item, next(numeric, None))
        self._resolve("control", lambda columns: role_rules.find_controls(columns, key, item))
        currencies = (
            name for name in self._columns if parse_concepts(name) - {"id"} == {"currency"}
        )
        roles = {role: _to_option_value(names) for role, names in self._roles.items()}
        if "amount" in roles:
            roles["amount"] = escape_amount_column(roles["amount"])
        return replace(
            self._plan,
            options=replace(self._options, **roles),
            ambiguity=None,
            role_errors=self._errors,
            warnings=self._warnings,
            first_line_keys=self._first_line_keys,
            currency_column=next(currencies, None),
            sparse_columns=[name for name, c in self._columns.items() if c.filled_fraction < 1],
        )

    def _get_given(self, role: str) -> list[ColumnProfile]:
        """Return the stored columns that the option `role` names, or computes its value from."""
        references = self._options.get_column_names(role)
        names = (name for each in references for name in list_referenced_columns(role, each))
        found = (self._table.find_column(name) for name in names if self._table.has_column(name))
        return [self._columns[name] for name in found if name in self._columns]

    def _list_free_columns(self, shared_roles: Sequence[str] = ()) -> list[ColumnProfile]:
        """Return the columns that have no role yet, or only one of `shared_roles`."""
        taken = self._named | {c.name for role in ITEM_LEVEL_OPTIONS for c in self._get_given(role)}
        for role in self._roles.keys() - shared_roles:
            taken.update(self._roles[role])
        taken -= {column.name for role in shared_roles for column in self._get_given(role)}
        return [column for name, column in self._columns.items() if name not in taken]

    def _assign(self, role: str, columns: Sequence[ColumnProfile]) -> None:
        if columns and getattr(self._options, role) is None:
            self._roles[role] = [column.name for column in columns]

    def _resolve(
        self, role: str, rule: Callable[[Sequence[ColumnProfile]], Sequence[ColumnProfile | None]]
    ) -> list[ColumnProfile]:
        """Return the columns that are given for `role`, or else assign those that `rule` finds.

        A disagreement about the time is raised only when the time is needed.
        """
        if getattr(self._options, role) is not None:
            return self._get_given(role)
        try:
            columns = list(
                filter(None, rule(self._list_free_columns(["basket", "group", "amount"])))
            )
        except InputError as error:
            if role != "time":
                raise
            self._errors[role], columns = error, []
        self._assign(role, columns)
        return columns

    def _resolve_key_and_item(
        self, times: Sequence[ColumnProfile], customer: ColumnProfile | None
    ) -> tuple[KeyCandidate | None, ColumnProfile | None]:
        """Return the one key and item that have evidence, or raise the question that lists several."""
        times = times if times and times[0].seconds is not None else []
        given_key, given_item = self._get_given("basket"), self._get_given("item")
        keys = (
            [KeyCandidate.from_columns(given_key, next(iter(times), None))]
            if given_key
            else find_key_candidates(self._list_free_columns(), times, customer)
        )
        if (ambiguity := self._plan.ambiguity) is None:
            return keys[0] if given_key else None, next(iter(given_item), None)
        readings: list[tuple[KeyCandidate, ItemCandidate]] = []
        is_named = bool(given_item)
        for key in keys:
            free = [column for column in self._list_free_columns() if column not in key.columns]
            items = [ItemCandidate(item, find_label(item, free)) for item in given_item]
            items, is_named = (items, True) if items else find_item_candidates(free, key.baskets)
            readings += [(key, item) for item in items]
        if len(readings) != 1 or not self._is_certain(*readings[0], is_named):
            raise self._build_question(ambiguity, readings, is_named)
        key, (item, label) = readings[0]
        self._assign("basket", key.columns)
        self._assign("item", [item])
        self._assign("label", [label] if label else [])
        return key, item

    def _is_certain(self, key: KeyCandidate, candidate: ItemCandidate, is_item_named: bool) -> bool:
        """An item with no such name needs rows that show order lines, and not a table of attributes."""
        item = candidate.item
        if is_item_named and item.is_in_runs and not len(key.baskets.repeats):
            return len(item.codes) > 1000  # sorted by item, so a sample shows no key twice
        is_numbered = key.columns[0].texts.str.contains(r"\d").all()
        has_key_evidence = is_numbered or len(key.baskets.repeats) >= MIN_EVIDENCE
        is_order_export = "order" in key.columns[0].concepts or (
            has_key_evidence and ("time" in self._roles or len(self._columns) <= 3)
        )
        has_variety = item.group_count > 3 or len(item.codes) <= 100
        is_order_export &= len(self._columns) <= _MAX_COLUMNS_FOR_UNNAMED_ITEM
        return key.is_certain and (is_item_named or (is_order_export and has_variety))

    def _build_question(
        self,
        ambiguity: LayoutAmbiguity,
        readings: Sequence[tuple[KeyCandidate, ItemCandidate]],
        is_item_named: bool,
    ) -> InputError:
        """Return the error that offers each of `readings`, with its size in the sample."""
        suggestions = []
        for key, (item, label) in readings[:_MAX_SUGGESTIONS]:
            roles = {"basket": _to_option_value([c.name for c in key.columns]), "item": item.name}
            suggestions.append(
                Message(
                    f"order lines, as {format_count(key.baskets.group_count, 'basket')} of "
                    f"{format_count(item.group_count, 'item')} in {len(item.codes):,} rows: ",
                    Options(**roles | ({"label": label.name} if label else {})),
                )
            )
        is_likely = any(
            np.mean(key.baskets.codes[1:] == key.baskets.codes[:-1]) >= 0.25
            or (
                is_item_named
                and (len(key.baskets.repeats) or item.group_count < len(item.codes) / 2)
            )
            for key, (item, _) in readings
        )
        return ambiguity.build_error(suggestions, are_likely=is_likely)

    def _infer_money(
        self, key: KeyCandidate, item: ColumnProfile, quantity: ColumnProfile | None
    ) -> None:
        if self._options.price is False and self._options.amount is False:
            return
        named = [c for c in self._list_free_columns() if c.concepts & role_rules.MONEY_CONCEPTS]
        totals = [c for c in named if role_rules.is_order_total(c, key.baskets, item)]
        columns = [column for column in self._list_free_columns() if column not in totals]
        try:
            money = role_rules.find_money(columns, item, quantity)
        except InputError as error:
            self._errors["amount"] = error
            return
        money = money or role_rules.find_product_of_columns(columns, item)
        for role, column in money.items():
            self._assign(role, [column])
        self._warnings += role_rules.describe_unused_money(columns, money, quantity)
        if totals and not (money or self._warnings):
            self._warnings.append(
                f'No revenue was read: "{totals[0].name}" has one value per order, and none per line.'
            )
