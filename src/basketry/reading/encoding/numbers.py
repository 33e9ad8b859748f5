"""Parse numbers and money in any common locale. A text that matches only in part is invalid."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.normalization import normalize_width_series
from basketry.errors import ErrorCode, InputError, Options
from basketry.runtime.array_types import BoolArray, FloatArray

_CURRENCY_CODES = (
    "AED ARS AUD BDT BGN BHD BRL BYN CAD CHF CLP CNY COP CRC CZK DKK DOP DZD EGP EUR GBP GHS GTQ HKD "
    "HRK HUF IDR ILS INR ISK JOD JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NPR NZD OMR PEN PHP PKR "
    "PLN QAR RMB RON RSD RUB SAR SEK SGD THB TND TRY TWD TZS UAH UGX USD UYU VND XAF XOF ZAR"
)
_CURRENCY_ABBREVIATIONS = (
    "Rp Rs RM SFr Fr Kr kr KSh Ksh zł Kč Ft TL lei kn đ 円 元 원 บาท "
    "\u0440\u0443\u0431 \u0433\u0440\u043d \u043b\u0432"
)
_CURRENCY_SYMBOL = r"[\p{Sc}--¢]"
"""The cent sign changes the scale, so it is not a unit that can be removed."""
_CURRENCY = "|".join(
    [
        *_CURRENCY_CODES.split(),
        *(rf"{name}\.?" for name in _CURRENCY_ABBREVIATIONS.split()),
        rf"(?:[A-Z]{{1,3}}[$¥]|{_CURRENCY_SYMBOL})",
        "R|S/",
    ]
)
_INTEGER_CURRENCY = "[¥￥].*,|[円₩원₫đ]|Rp|JPY|KRW|IDR|VND"
"""Currencies that never have three decimals. The yuan may, but only after a point."""
_COUNTING_UNIT = r"(?i: (?:pcs|pc|pieces?|units?|each|ea|stk|st|uds?|un|kg|lbs?)\b\.?)|[个個件]"
"""Units that a price is per. Grams are not among them, because such a price is per kilogram."""
_DIRECTION_MARKS = "[\u200e\u200f\u061c]"
_MINUS_SIGNS = "[\N{MINUS SIGN}\N{EN DASH}]"


class NumberUnits(Enum):
    """The units that may precede or follow a number, as a regular expression."""

    SYMBOLS = f"{_CURRENCY_SYMBOL}|%"
    """For columns that may hold labels, where a code such as "RM12" must stay text."""
    CURRENCIES = _CURRENCY
    QUANTITIES = _COUNTING_UNIT
    ALL = f"{_CURRENCY}|%|{_COUNTING_UNIT}"


type TypedTextsLoader = Callable[[], pl.Series]
"""Returns the text forms of a workbook column's numeric cells. Their decimal mark is always a point."""


class ParsedNumbers(NamedTuple):
    values: FloatArray
    """NaN where a text is not a number."""
    decimal: str | None
    """The decimal mark of the column, or None if neither its texts nor the caller gave one."""


def parse_numbers(
    texts: pl.Series,
    column_description: str,
    decimal: str | None,
    units: NumberUnits = NumberUnits.SYMBOLS,
    load_typed_texts: TypedTextsLoader | None = None,
) -> ParsedNumbers:
    """Parse the distinct `texts` of a column. `column_description` starts any error message.

    A text such as "1,234" is valid with either decimal mark, so the other texts determine the mark.
    If they use both marks or neither, `decimal` applies, and `InputError` is raised if it is None.
    """
    if texts.dtype.is_numeric():
        return ParsedNumbers(texts.cast(pl.Float64).to_numpy(writable=True), decimal)
    if not (integers := texts.cast(pl.Int64, strict=False)).null_count():
        return ParsedNumbers(integers.to_numpy().astype(np.float64), decimal)
    if not texts.str.contains(r"\pN|-").any():
        return ParsedNumbers(np.full(len(texts), np.nan), decimal)
    signed_digits = _remove_units(texts, units)
    with_point, with_comma = (_parse_digits(signed_digits, *marks) for marks in (".,", ",."))
    if load_typed_texts is not None and _is_ambiguous(with_point, with_comma).any():
        is_typed = texts.is_in(load_typed_texts().implode()).to_numpy()
        with_comma[is_typed] = with_point[is_typed]
    evident_marks = [
        mark
        for mark, with_mark, other in ((".", with_point, with_comma), (",", with_comma, with_point))
        if (np.isnan(other) & ~np.isnan(with_mark)).any()
    ]
    decimal = evident_marks[0] if len(evident_marks) == 1 else decimal
    decimal = decimal or _infer_decimal_from_currency(
        texts.filter(_is_ambiguous(with_point, with_comma))
    )
    if decimal is None and len(ambiguous := texts.filter(_is_ambiguous(with_point, with_comma))):
        raise InputError(
            f'{column_description} has "{ambiguous.sort()[0]}", whose separator may be a decimal '
            "mark or a thousands separator. Set the decimal mark with ",
            Options(decimal="."),
            " or ",
            Options(decimal=","),
            ".",
            code=ErrorCode.AMBIGUOUS_DECIMAL,
        )
    preferred, other = (with_comma, with_point) if decimal == "," else (with_point, with_comma)
    return ParsedNumbers(np.where(np.isnan(preferred), other, preferred), decimal)


def find_currencies(texts: pl.Series) -> list[str]:
    """Return the currency symbols in `texts`, or their currency codes if those are more."""
    patterns = rf"[A-Z]*{_CURRENCY_SYMBOL}", _CURRENCY_CODES.replace(" ", "|")
    found = (
        texts.cast(pl.String).str.extract(f"({each})").drop_nulls().unique().sort()
        for each in patterns
    )
    return max(found, key=len).to_list()


def _infer_decimal_from_currency(ambiguous: pl.Series) -> str | None:
    """Return the decimal mark that the currency of the `ambiguous` texts implies, or None.

    In "Rp25.000" the point must group digits, which makes the comma the decimal mark.
    """
    if len(ambiguous) and ambiguous.str.contains(_INTEGER_CURRENCY).all():
        for grouping, decimal in ((".", ","), (",", ".")):
            if ambiguous.str.contains(grouping, literal=True).all():
                return decimal
    return None


def _is_ambiguous(with_point: FloatArray, with_comma: FloatArray) -> BoolArray:
    """Mask the texts that are valid with both decimal marks and have two different values."""
    return np.abs(with_point - with_comma) > 0


def _remove_units(texts: pl.Series, units: NumberUnits) -> pl.Series:
    """Return each text as an optional "-" and its digits, or null if anything else would be left.

    A number has at most one unit and one sign. The sign is a leading or trailing minus, or the
    parentheses of accounting formats.
    """
    unit = f"(?:{units.value})"
    text = (
        pl.first()
        .str.replace_all(_DIRECTION_MARKS, "")
        .str.replace_all(r"\s+", " ")
        .str.strip_chars()
        .str.replace_all(_MINUS_SIGNS, "-")
        .str.replace(rf"^({unit} ?)-$", "${1}0")  # the accounting format's zero: "$ -"
        .str.replace(rf"({_CURRENCY_SYMBOL}.*\d\)?) (?:{_CURRENCY_CODES.replace(' ', '|')})$", "$1")
        .str.replace(rf"^- ?({unit})$", "0${1}")
        .str.replace(r"(\d)[.,]--?(\D*)$", "${1}${2}")  # no cents: "12,-"
        .str.replace(rf"^([-(]?[\d ]*\d)({_CURRENCY_SYMBOL})(\d\d)(\)?)$", "${1}.${3}${2}${4}")
    )
    affix = rf"(?:[-+() ]|{unit})*"
    digits = r"[.,]?\d(?:[\d.,' \u2019]*\d)?[.,]?(?:[eE][+-]?\d+)?"
    parts = (
        normalize_width_series(texts)
        .to_frame()
        .select(
            text.str.extract_groups(rf"^(?<prefix>{affix})(?<digits>{digits})(?<suffix>{affix})$")
        )
        .to_series()
        .struct.unnest()
    )
    affixes = pl.format("{}0{}", "prefix", "suffix")
    signs = affixes.str.replace(unit, "").str.replace_all(" ", "", literal=True)
    return parts.select(
        pl.when(signs.is_in(["0", "+0"]))
        .then("digits")
        .when(signs.is_in(["-0", "0-", "(0)"]))
        .then("-" + pl.col("digits"))
    ).to_series()


def _parse_digits(texts: pl.Series, decimal: str, grouping: str) -> FloatArray:
    """Parse signed digits with the given `decimal` and `grouping` marks. Invalid `texts` are NaN.

    Groups have three digits, or two as in the Indian numbering system.
    """
    separator = rf"[\{grouping}' \u2019]"
    integer = rf"[0-9]*|[1-9][0-9]{{0,2}}({separator}[0-9]{{2,3}})*{separator}[0-9]{{3}}"
    is_valid = texts.str.contains(rf"^-?({integer})(\{decimal}[0-9]*)?([eE][+-]?[0-9]+)?$")
    plain = texts.str.replace_all(separator, "").str.replace(decimal, ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).to_numpy()
    return np.where(is_valid.fill_null(False).to_numpy() & np.isfinite(values), values, np.nan)
