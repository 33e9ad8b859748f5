"""Escape labels and format numbers for display."""

import json
import math
import re
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Any

import polars as pl

from basketry.output.document import ITEM_COLUMNS

CONTROL_CHARACTER = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
"""Matches a C0 or C1 control, a line or paragraph separator, or a bidirectional control."""

_P_VALUE_COLUMNS = ("p_value", "fisher_p")
_FRACTION_PREFIXES = (
    "support",
    "confidence",
    "baseline",
    "rate_",
    "expected_rate",
    "hit_rate",
    "coverage",
)
EVENT_SEPARATOR = " -> "
_LIST_SEPARATORS = {"examples": "\n", "because": "; "}


class FloatKind(StrEnum):
    """What a float column measures, which determines its format. The report's script uses the values."""

    FRACTION = auto()
    MONEY = auto()
    P_VALUE = auto()
    RATIO = auto()


def classify_float_column(column_name: str) -> FloatKind:
    if column_name in _P_VALUE_COLUMNS:
        return FloatKind.P_VALUE
    if column_name.removeprefix("first_").startswith(_FRACTION_PREFIXES):
        return FloatKind.FRACTION
    return FloatKind.MONEY if column_name.endswith("revenue") else FloatKind.RATIO


def is_label_column(column_name: str) -> bool:
    """Return whether the column holds identifiers, which are never formatted as numbers."""
    return column_name.removesuffix("_code") in ("cart", "customer", *ITEM_COLUMNS)


def escape_control_characters(text: str) -> str:
    r"""Replace each `CONTROL_CHARACTER` in `text` with its `\uXXXX` escape."""
    return re.sub(CONTROL_CHARACTER, lambda match: f"\\u{ord(match[0]):04x}", text)


def to_escaped_strings(values: pl.Series) -> pl.Series:
    """Cast `values` to strings with control characters escaped. A struct becomes JSON, and null ""."""
    strings = values.struct.json_encode() if values.dtype == pl.Struct else values.cast(pl.String)
    strings = strings.fill_null("")
    indices = strings.str.contains(CONTROL_CHARACTER).arg_true()
    if not len(indices):
        return strings
    return strings.clone().scatter(indices, list(map(escape_control_characters, strings[indices])))


def to_json_literals(labels: pl.Series) -> pl.Series:
    """Encode each of `labels` as a JSON string or number, with control characters escaped."""
    if labels.dtype != pl.String:
        return labels.cast(pl.String)
    literals = '"' + labels + '"'
    indices = labels.str.contains(f'{CONTROL_CHARACTER}|["\\\\]').arg_true()
    escaped = [
        escape_control_characters(json.dumps(label, ensure_ascii=False))
        for label in labels[indices]
    ]
    return literals.scatter(indices, escaped) if escaped else literals


def to_list_elements(labels: pl.Series) -> pl.Series:
    """Escape and quote each of `labels` as `join_labels` does."""
    return pl.Series([join_labels([label]) for label in labels], dtype=pl.String)


def join_labels(labels: Iterable[object]) -> str:
    """Escape `labels` and join them with commas. A label that contains a comma is quoted."""
    return ", ".join(
        escape_control_characters(f'"{text}"' if "," in text else text) for text in map(str, labels)
    )


def has_nested_lists(column: pl.Series) -> bool:
    """Return whether each row of `column` is a list of lists, as a sequence of events is."""
    return isinstance(column.dtype, pl.List) and column.dtype.inner == pl.List


def join_lists(column: pl.Series, separator: str) -> pl.Series:
    """Join each list of strings by `separator`, and nested lists then by `EVENT_SEPARATOR`."""
    if has_nested_lists(column):
        return column.list.eval(pl.element().list.join(separator)).list.join(EVENT_SEPARATOR)
    return column.list.join(separator)


def format_percent(fraction: float) -> str:
    """Format `fraction` with two or three significant digits, never rounding it to 0% or 100%."""
    if 0.9995 <= fraction < 1:
        return ">99.9%"
    decimals = 1 - math.floor(math.log10(fraction * 100)) if 0 < fraction < 0.01 else 1
    return f"{fraction:.{decimals}%}".replace(".0%", "%")


def format_money(amount: float) -> str:
    """Format `amount` in whole currency units, or with two decimals if its magnitude is below 10."""
    return f"{amount:,.0f}" if abs(amount) >= 10 else f"{amount:.2f}"


def list_money_columns(frame: pl.DataFrame) -> list[str]:
    """Return the names of the columns of `frame` that are amounts of money."""
    return [
        name
        for name, dtype in frame.schema.items()
        if dtype.is_float() and classify_float_column(name) == FloatKind.MONEY
    ]


def round_money_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Round each column of money in `frame` to cents, without a negative zero."""
    names = list_money_columns(frame)
    return frame.with_columns(pl.col(names).round(2).replace(-0.0, 0.0)) if names else frame


def describe_infinity(column_name: str) -> str:
    """Return the text that is displayed for an infinite value in the column."""
    return "only here" if column_name == "effect" else "no limit"


def format_special_value(column_name: str, value: float) -> str | None:
    """Return the text for infinity, NaN or a p-value that underflowed to 0, and otherwise None."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else describe_infinity(column_name)
    return "<1e-300" if value == 0 and column_name in _P_VALUE_COLUMNS else None


def format_float_column(column: pl.Series) -> pl.Series:
    """Cast `column` to strings at full precision, using `format_special_value` where it applies."""
    strings = column.cast(pl.String)
    indices = (~column.is_finite() | (column == 0)).arg_true()
    if not len(indices):
        return strings
    texts = (format_special_value(column.name, value) for value in column[indices])
    return strings.scatter(indices, ["0.0" if text is None else text for text in texts])


def format_cell(column_name: str, value: Any) -> str:
    """Escape or round one `value` of the column for display."""
    if value is None:
        return ""
    if isinstance(value, list):
        if value and isinstance(value[0], list):
            return EVENT_SEPARATOR.join(map(join_labels, value))
        if (separator := _LIST_SEPARATORS.get(column_name)) is None:
            return join_labels(value)
        return separator.join(escape_control_characters(str(element)) for element in value)
    if isinstance(value, str | dict | bool) or is_label_column(column_name):
        return escape_control_characters(str(value))
    if isinstance(value, int):
        return f"{value:,}"
    if (text := format_special_value(column_name, value)) is not None:
        return text
    match classify_float_column(column_name):
        case FloatKind.FRACTION:
            return format_percent(value)
        case FloatKind.MONEY:
            return format_money(value)
        case FloatKind.P_VALUE:
            return f"{value:.2g}"
        case FloatKind.RATIO:
            return f"{value:,.2f}" if abs(value) >= 1 else f"{value:.3g}"


def format_rows(frame: pl.DataFrame) -> list[list[str]]:
    """Apply `format_cell` to every value of `frame`."""
    return [
        [format_cell(name, value) for name, value in row.items()]
        for row in frame.iter_rows(named=True)
    ]
