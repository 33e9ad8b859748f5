"""Parse thresholds as exact fractions, validate them, and compare them in integer arithmetic."""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import SupportsFloat

import numpy as np

from basketry.errors import ErrorCode, Message, OptionError, Options
from basketry.runtime.array_types import BoolArray, Int64Array

Number = float | Fraction | Decimal | str
"""A threshold. A string may be a decimal, a fraction such as "2/3", or a percentage."""
_INT64_MAX = np.iinfo(np.int64).max


def to_fraction(option: str, value: Number) -> Fraction:
    """Convert `value` to an exact fraction: 0.07 is 7/100, and `5 / 6` is 5/6. Errors name `option`.

    A float, or the string that a float prints as, gives the simplest fraction that rounds to it.
    """
    text = str(value).strip()
    try:
        if text.endswith("%"):
            return Fraction(text[:-1].strip()) / 100
        literal = Fraction(text)
    except ValueError, ZeroDivisionError:
        raise OptionError.from_invalid_value(option, value, "a number such as 0.05 or 5%") from None
    if isinstance(value, Fraction | Decimal) or literal.denominator == 1 or "/" in text:
        return literal
    rounded = value if isinstance(value, np.floating) else np.float64(text)
    return _to_simplest_fraction(rounded) if str(rounded) == text else literal


def _to_simplest_fraction(number: np.floating) -> Fraction:
    """Return the fraction with the smallest denominator that rounds to `number`."""
    predecessor, exact, successor = (
        Fraction(*np.nextafter(number, type(number)(direction)).as_integer_ratio())
        for direction in (-np.inf, number, np.inf)
    )
    return _find_simplest_fraction((predecessor + exact) / 2, (exact + successor) / 2)


def _find_simplest_fraction(low: Fraction, high: Fraction) -> Fraction:
    """Return the fraction with the smallest denominator in [`low`, `high`], by continued fractions."""
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    integer_part = math.floor(low)
    reciprocal = _find_simplest_fraction(1 / (high - integer_part), 1 / (low - integer_part))
    return integer_part + 1 / reciprocal


def validate_probability(option: str, value: Number) -> float:
    """Return `value` as a float, or raise an `OptionError` for `option` unless it is in (0, 1)."""
    if not 0 < (probability := to_fraction(option, value)) < 1:
        raise OptionError.from_invalid_value(option, value, "in (0, 1)", " A common value is 0.05.")
    return float(probability)


def validate_integer(option: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int of at least `minimum`, or raise an `OptionError` for `option`.

    A float with an integer value is accepted, and a bool is not.
    """
    is_integer = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, SupportsFloat) and is_integer and not isinstance(value, bool):
        number = int(value) if isinstance(value, Integral) else int(float(value))
        if number >= minimum:
            return number
    remedy = ""
    if option == "min_count" and isinstance(value, float) and 0 < value < 1:
        remedy = Message(" For a fraction of the baskets, use ", Options(min_support=value), ".")
    raise OptionError.from_invalid_value(option, value, f"an integer of at least {minimum}", remedy)


def resolve_min_count(
    min_support: Number | None, min_count: int | None, n_baskets: int
) -> int | None:
    """Return `min_count`, or `min_support` of `n_baskets` rounded up, or None if neither is given."""
    if min_support is None:
        return None if min_count is None else validate_integer("min_count", min_count)
    if min_count is not None:
        raise OptionError(
            "Pass ",
            Options(min_support=...),
            " (a fraction) or ",
            Options(min_count=...),
            " (a number of baskets), not both.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )
    support = to_fraction("min_support", min_support)
    if not 0 < support <= 1:
        remedy = Message(" For every itemset that occurs, use ", Options(min_count=1), ".")
        if support > 1:
            count = math.ceil(support)
            remedy = Message(f" For {count} baskets, use ", Options(min_count=count), ".")
        percentage_remedy = _format_percentage_remedy("min_support", support)
        raise OptionError.from_invalid_value(
            "min_support", min_support, "in (0, 1]", remedy, percentage_remedy
        )
    return max(math.ceil(support * n_baskets), 1)


def validate_min_confidence(min_confidence: Number) -> Fraction:
    """Return `min_confidence` as a fraction, or raise `OptionError` unless it is in [0, 1]."""
    confidence = to_fraction("min_confidence", min_confidence)
    if not 0 <= confidence <= 1:
        default_remedy = Message(" For no minimum, use ", Options(min_confidence=0), ".")
        remedy = _format_percentage_remedy("min_confidence", confidence) or default_remedy
        raise OptionError.from_invalid_value("min_confidence", min_confidence, "in [0, 1]", remedy)
    return confidence


def _format_percentage_remedy(option: str, value: Fraction) -> str:
    """Suggest `value / 100` if `value` is in (1, 100] and so may be a percentage. Else return ""."""
    if not 1 < value <= 100:
        return ""
    return Message(f" For {float(value):g}%, use ", Options(**{option: float(value / 100)}), ".")


def validate_min_lift(min_lift: Number | None) -> Fraction:
    """Return `min_lift` as a fraction, with 0 for None, or raise `OptionError` if it is negative."""
    lift = Fraction(0) if min_lift is None else to_fraction("min_lift", min_lift)
    if lift < 0:
        raise OptionError.from_invalid_value(
            "min_lift", min_lift, "at least 0", " A lift of 1 means no association."
        )
    return lift


def is_ratio_at_least(
    numerator: Int64Array, denominator: Int64Array, threshold: Fraction
) -> BoolArray:
    """Evaluate `numerator / denominator >= threshold` exactly, for non-negative int64 arrays."""
    return np.asarray(denominator <= compute_max_denominators(numerator, threshold))


def compute_max_denominators(numerators: Int64Array, threshold: Fraction) -> Int64Array:
    """Return `floor(numerators / threshold)` exactly, saturated at the maximum of int64.

    That is the largest denominator for which each ratio is at least `threshold`.
    """
    divisor, multiplier = threshold.as_integer_ratio()
    if not divisor:
        return np.full(len(numerators), _INT64_MAX)
    if max(int(numerators.max(initial=1)) * multiplier, divisor) <= _INT64_MAX:
        return np.asarray(numerators * multiplier // divisor)
    # Python's integers do not overflow but are slow, so divide each distinct value once.
    unique_values, inverse_indices = np.unique(numerators, return_inverse=True)
    quotients = [min(value * multiplier // divisor, _INT64_MAX) for value in unique_values.tolist()]
    return np.array(quotients, np.int64)[inverse_indices]
