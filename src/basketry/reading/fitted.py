"""Record how a table was read, and apply that record to another table."""

from dataclasses import fields, replace
from typing import Any

from basketry.core.fitted_reading import FittedReading
from basketry.core.normalization import to_column_key
from basketry.reading.inference.sample import HeadSample
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import INFERRED_ROLES, ReadOptions, list_referenced_columns

_ITEM_ROLES = ("item", "item_list", "text", "columns")
"""One of these names the columns that hold the items, in any layout."""
_OTHER_ROLES = ("basket", "label", "quantity", "customer", "time", "status", "attributes")
"""Another table may lack these."""
_CELL_OPTIONS = (
    "item_separator",
    "present",
    "missing",
    "merge_labels",
    "purchases_only",
    "decimal",
    "stop_words",
    "stem",
    "synonyms",
    "merge_hashtags",
)
"""These decide which items a cell gives."""


def record_fitted_reading(reader: TableReader) -> FittedReading:
    """Return the options and column formats with which `reader` has read its table."""
    options, roles = reader.options, reader.resolve_roles()
    if options.layout != "long":
        roles.pop("basket", None)  # `columns` already excludes the key from the items
    if options.layout == "text" and len(reader.table.columns) == 1:
        roles.pop("text")  # the texts may be a plain list
    if options.layout != "long" and not (options.has("item_list") or options.has("text")):
        roles["columns"] = reader.resolve_item_columns()
    recorded: dict[str, Any] = {"layout": options.layout}
    recorded |= {
        role: roles[role] for role in (*_ITEM_ROLES, "level", *_OTHER_ROLES) if role in roles
    }
    if reader.plan.options.has("status"):  # with its listed values, and columns that dropped no row
        recorded["status"] = reader.plan.options.status
    given_names = options.get_given_names()
    recorded |= {name: getattr(options, name) for name in _CELL_OPTIONS if name in given_names}
    return FittedReading(recorded, dict(reader.column_formats))


def collect_given_options(options: ReadOptions) -> dict[str, Any]:
    """Return the values of `options` that are not defaults, apart from the preset."""
    names = options.get_given_names() - {"preset"}
    return {
        field.name: getattr(options, field.name) for field in fields(options) if field.name in names
    }


def collect_resolved_options(reader: TableReader) -> dict[str, Any]:
    """Return options that repeat the read of `reader` on another file, with its roles fixed.

    They keep the columns that were blank or constant here, since the next file may fill them. An
    unused `status` stays open, so that a new status column is never ignored.
    """
    options, plan = collect_given_options(reader.plan.options), reader.plan
    if reader.options.layout == "long":
        unused_roles = {*INFERRED_ROLES, "label"} - {"status"} - options.keys()
        options |= dict.fromkeys(sorted(unused_roles), False)
    elif "basket" in plan.inferred and plan.keys_may_repeat and not plan.preset_name:
        del options["basket"]  # equal row numbers in two files are not a repeated receipt
    if reader.table.is_ragged:
        del options["item_list"]
        options |= {"columns": plan.ragged_columns} if plan.ragged_columns else {}
    for key in ("day_first", "decimal"):
        if len(values := {each.get(key) for each in reader.column_formats.values()} - {None}) == 1:
            options.setdefault(key, values.pop())
    return options


def get_item_columns(fitted: FittedReading) -> list[str]:
    """Return the names of the item columns of `fitted`, or [] if all are column numbers."""
    names = ReadOptions(**fitted.options).get_column_names(*_ITEM_ROLES)
    return [] if all(map(str.isdecimal, names)) else names


def apply_fitted_reading(
    fitted: FittedReading, options: ReadOptions, sample: HeadSample
) -> ReadOptions | None:
    """Fill the unset `options` from `fitted`, for the table whose first rows are `sample`.

    Roles whose columns the table lacks stay unset. Return None if `fitted` does not apply: the
    table has none of its item columns, or has another layout.
    """
    recorded, column_keys = ReadOptions(**fitted.options), set(map(to_column_key, sample.names))
    item_columns = [name for name in get_item_columns(fitted) if to_column_key(name) in column_keys]
    if not item_columns or options.layout not in (None, recorded.layout):
        return None
    has_basket_per_row = len(column_keys) == 1 or sample.list_columns
    if recorded.layout == "long" and has_basket_per_row:
        return None
    absent_roles = {
        role
        for role in _OTHER_ROLES
        for reference in recorded.get_column_names(role)
        if not column_keys.issuperset(map(to_column_key, list_referenced_columns(role, reference)))
    }
    values: dict[str, Any] = dict(fitted.options)
    if recorded.has("columns"):
        values["columns"] = item_columns
    names = values.keys() - absent_roles - options.get_given_names()
    return replace(options, **{name: values[name] for name in names})
