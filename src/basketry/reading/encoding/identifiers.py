"""Convert cells of any dtype to integers or text, so that distinct values stay distinct.

The text form of a value does not depend on the other values in its batch.
"""

import polars as pl

from basketry.errors import ErrorCode, InputError

SIGNIFICAND_BITS: dict[type, int] = {pl.Float16: 11, pl.Float32: 24, pl.Float64: 53}
"""Significand precision: a float represents every integer below `2 ** bits` exactly."""


def to_identifiers(cells: pl.Series, column_description: str) -> pl.Series:
    """Return `cells` as integers, or as text in which an integral value has no decimal point."""
    dtype = cells.dtype
    if dtype.is_nested() or dtype == pl.Object:
        raise InputError(
            f"{column_description} has the type {dtype}. Convert it to text or numbers.",
            code=ErrorCode.INVALID_VALUE,
        )
    if dtype.is_integer():
        return cells
    if dtype.is_float():
        return _convert_floats(cells, column_description)
    if dtype == pl.Time:
        return cells.dt.to_string("%T%.f")
    if dtype == pl.Duration:
        return cells.dt.to_string("polars")
    if dtype == pl.Binary:
        distinct = cells.unique().drop_nulls()
        texts = pl.Series(list(map(_decode_bytes, distinct)), dtype=pl.String)
        return cells.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
    texts = cells.cast(pl.String)
    return texts.str.replace(r"\.0*$|(\.\d*[1-9])0+$", "$1") if dtype.is_decimal() else texts


def _convert_floats(cells: pl.Series, column_description: str) -> pl.Series:
    """Return integers if all `cells` are integral, else text. Raise if one may have been rounded."""
    numbers = cells.cast(pl.Float64).fill_nan(None)
    if len(rounded := numbers.filter(numbers.abs() >= 2 ** SIGNIFICAND_BITS[type(cells.dtype)])):
        raise build_rounded_id_error(column_description, rounded[0])
    is_integer, integers = numbers == numbers.round(), numbers.cast(pl.Int64)
    if is_integer.all():
        return integers
    return integers.cast(pl.String).zip_with(is_integer, numbers.cast(pl.String))


def _decode_bytes(content: bytes) -> str:
    """Decode `content` as UTF-8, or return it in hexadecimal if it is binary, such as a UUID."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.hex()


def build_rounded_id_error(column_description: str, example: object) -> InputError:
    """Return the error for ids that were stored as floats beyond their exact integer range."""
    return InputError(
        f"{column_description} has {example} as a floating-point number, which cannot represent "
        "ids of that size exactly. Load or export the column again as text or as integers.",
        code=ErrorCode.ROUNDED_IDS,
    )
