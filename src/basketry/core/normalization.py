"""Normalization, comparison keys and natural sort order of labels and column names."""

import re
import unicodedata

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets, split_into_chunks
from basketry.core.arrow import PackedStrings
from basketry.runtime import parallel
from basketry.runtime.array_types import IntArray

_ZERO_WIDTH_SPACES = "\u200b\ufeff"
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + _ZERO_WIDTH_SPACES
SPACES += "".join(map(chr, range(0x2000, 0x200B)))
"""Unicode whitespace and two zero-width characters. A cell with only these is blank."""
_WIDTH_VARIANT_PATTERN = "[\uff01-\uffee]"
"""Unicode's block of half-width and full-width forms."""
_WIDTH_REPLACEMENTS = {
    character: unicodedata.normalize("NFKC", character)
    for character in map(chr, range(0xFF01, 0xFFEF))
}
_WIDTH_TRANSLATION = str.maketrans(_WIDTH_REPLACEMENTS)
_IGNORED_IN_COLUMN_KEY = re.compile(rf"[\s_{_ZERO_WIDTH_SPACES}]+")
_MAX_PADDED_DIGITS = 24
"""Natural order compares numbers of up to this many digits by value."""


def strip_cells(cells: pl.Series) -> pl.Series:
    """Strip `SPACES` from both ends of `cells`, and replace blank cells with null."""
    cells = cells.str.strip_chars(SPACES)
    return cells.set(cells == "", None)


def normalize_labels(labels: pl.Expr) -> pl.Expr:
    """Strip `SPACES` from both ends of `labels`, and apply Unicode NFC normalization."""
    return labels.str.strip_chars(SPACES).str.normalize("NFC")


def normalize_label_series(labels: pl.Series) -> pl.Series:
    """Apply `normalize_labels` to a series. Unpadded printable ASCII returns `labels` itself."""

    def can_change(rows: slice) -> bool:
        chunk = labels[rows].str
        return (chunk.contains("[^ -~]") | chunk.starts_with(" ") | chunk.ends_with(" ")).any()

    if not any(parallel.map_tasks(can_change, split_into_chunks(len(labels)))):
        return labels
    return labels.to_frame("label").select(normalize_labels(pl.col("label"))).to_series()


def normalize_case(labels: pl.Expr) -> pl.Expr:
    """Case-fold `labels`: lowercase them, and replace the sharp s and the final sigma."""
    return labels.str.to_lowercase().str.replace_many(
        ["ß", "\N{GREEK SMALL LETTER FINAL SIGMA}"], ["ss", "\N{GREEK SMALL LETTER SIGMA}"]
    )


def to_folded_label(labels: pl.Expr) -> pl.Expr:
    """Normalize the case, whitespace and width of `labels`, and drop a period after the last word."""
    return _to_folded_words(normalize_width(normalize_labels(labels)))


def _to_folded_words(labels: pl.Expr) -> pl.Expr:
    """Like `to_folded_label`, for `labels` that are already stripped and width-normalized."""
    folded = normalize_case(labels).str.replace_all(r"\s+", " ")
    return pl.when(folded.str.contains(r"\pL\.$")).then(folded.str.head(-1)).otherwise(folded)


def normalize_width(labels: pl.Expr) -> pl.Expr:
    """Replace the full-width and half-width forms of East Asian input with their NFKC forms."""
    affected = pl.when(labels.str.contains(_WIDTH_VARIANT_PATTERN)).then(labels)
    return pl.coalesce(affected.str.replace_many(_WIDTH_REPLACEMENTS).str.normalize("NFC"), labels)


def normalize_width_series(labels: pl.Series) -> pl.Series:
    """Apply `normalize_width` to a series. If it has no such forms, return `labels` itself."""
    if not labels.str.contains(_WIDTH_VARIANT_PATTERN).any():
        return labels
    return labels.to_frame("label").select(normalize_width(pl.col("label"))).to_series()


def to_label_key(labels: pl.Expr) -> pl.Expr:
    """Return a key that is equal for labels of the same item.

    The key is `to_folded_label`, except that a label with a digit, such as an SKU, is not folded.
    """
    return _select_label_key(normalize_width(normalize_labels(labels)), to_folded_label(labels))


def _select_label_key(normalized: pl.Expr, folded: pl.Expr) -> pl.Expr:
    """Return `normalized` for a label with a digit, and `folded` for any other."""
    return pl.when(normalized.str.contains(r"\d")).then(normalized).otherwise(folded)


def compute_label_keys(labels: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return `to_folded_label` and `to_label_key` of `labels`, computing their common steps once.

    `normalize_labels` must already have been applied.
    """
    label, folded = pl.col("label"), pl.col("folded")
    frame = normalize_width_series(labels).to_frame("label").lazy()
    frame = frame.with_columns(folded=_to_folded_words(label))
    keys = frame.select(folded, _select_label_key(label, folded)).collect()
    return keys.to_series(0), keys.to_series(1)


def strip_zero_fraction(labels: pl.Expr) -> pl.Expr:
    """Replace "17850.0" with "17850". Integer IDs are saved as floats when their column has blanks."""
    return labels.str.replace(r"(^|=)(-?\d+)\.0+$", "${1}${2}")


def to_coarse_key(label: str) -> str:
    """Return the case-folded letters and digits of `label`, without accents.

    Labels with different coarse keys also differ under `to_folded_label`.
    """
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", label.casefold())))


def to_column_key(name: object) -> str:
    """Return a key for the column `name` that ignores case, width, whitespace and underscores."""
    normalized = unicodedata.normalize("NFC", str(name).translate(_WIDTH_TRANSLATION))
    return _IGNORED_IN_COLUMN_KEY.sub("", normalized).casefold()


def argsort_natural(labels: pl.Series) -> IntArray:
    """Return the indices that sort `labels` in natural order: ignoring case, and 2 before 10."""
    if labels.dtype != pl.String:
        return labels.arg_sort().to_numpy()
    keys = pl.DataFrame({"key": _pad_numbers(labels.str.to_lowercase()), "label": labels})
    return keys.select(pl.arg_sort_by("key", "label")).to_series().to_numpy()


def _pad_numbers(labels: pl.Series) -> pl.Series:
    """Zero-pad every run of digits to one width, after a NUL byte that sorts it before letters."""
    offsets, content = PackedStrings.from_series(labels)
    is_digit = content[: offsets[-1] + 1] - np.uint8(ord("0")) < 10
    is_digit[-1] = False
    continues_run = np.zeros_like(is_digit)
    continues_run[1:] = is_digit[1:] & is_digit[:-1]
    continues_run[offsets] = False
    run_starts = np.flatnonzero(is_digit & ~continues_run)
    run_lengths = np.flatnonzero(is_digit[:-1] & ~continues_run[1:]) + 1 - run_starts
    width = min(int(run_lengths.max(initial=0)), _MAX_PADDED_DIGITS)
    padding_sizes = width + 1 - np.minimum(run_lengths, _MAX_PADDED_DIGITS)
    shifts = compute_offsets(padding_sizes)
    padded = np.insert(content, run_starts.repeat(padding_sizes), ord("0"))
    padded[run_starts + shifts[:-1]] = 0
    return PackedStrings(offsets + shifts[run_starts.searchsorted(offsets)], padded).to_series()
