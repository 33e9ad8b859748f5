"""Dictionary-encode a column: assign consecutive codes to its distinct values, in parallel batches.

Hashing text dominates the time of a read. So a canonical integer (non-negative, with no sign or
leading zero) is its own token, and a batch with long runs of equal values is hashed once per run.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core import normalization
from basketry.core.arrow import PackedStrings, compute_dense_ranks, find_codes
from basketry.core.code_tables import count_codes, translate_codes
from basketry.errors import ErrorCode, InputError
from basketry.reading.encoding.cells import MISSING, BatchColumn, TokenizedCells
from basketry.reading.encoding.identifiers import to_identifiers
from basketry.reading.encoding.interning import Interner
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, Int32Array, Int64Array, IntArray

_SMALL_TABLE_SIZE = 1 << 18
_POWERS_OF_TEN = 10 ** np.arange(1, 19)


@dataclass(eq=False)
class EncodedColumn:
    """A dictionary-encoded column in batches. A code is an index in `values`, or `MISSING`."""

    entries: list[IntArray]
    """For each batch, each cell's index in `code_table`. A negative one counts from the end."""
    code_table: Int32Array
    """The code of each entry."""
    values: pl.Series
    has_missing: bool
    has_only_integers: bool
    """Whether all `values` are canonical integers. They are then in ascending order."""
    entry_counts: Int64Array | None = None
    """The number of cells with each entry, if already counted."""

    @cached_property
    def counts(self) -> Int64Array:
        """The number of cells with each of `values`."""
        entry_counts = self.entry_counts
        if entry_counts is None:
            entry_counts = count_codes(self.entries, len(self.code_table))
        counts = np.zeros(len(self.values) + 1, np.int64)
        np.add.at(counts, self.code_table, entry_counts)
        return counts[:-1]

    def to_codes(self, new_codes: Int32Array | None = None) -> list[Int32Array]:
        """Return the code of each cell by batch, translated through `new_codes` if given."""
        return parallel.map_tasks(
            partial(translate_codes, self.translate_code_table(new_codes)), self.entries
        )

    def translate_code_table(self, new_codes: Int32Array | None) -> Int32Array:
        """Return `code_table` with each code `c` replaced by `new_codes[c]`. `MISSING` is kept."""
        if new_codes is None:
            return self.code_table
        return np.append(new_codes, MISSING).astype(np.int32)[self.code_table]

    def with_values(self, values: pl.Series) -> EncodedColumn:
        """Replace `self.values` elementwise by `values`, and merge those that become equal."""
        if values.equals(self.values):
            return self
        distinct = values.unique(maintain_order=True)
        code_table = self.translate_code_table(find_codes(values, distinct))
        return replace(self, code_table=code_table, values=distinct)

    def decode(self) -> pl.Series:
        """Return the value of every cell, with null for a missing one."""
        return decode_values(self.values, np.concatenate(self.to_codes()))


def decode_values(values: pl.Series, codes: IntArray) -> pl.Series:
    """Return `values[codes]`, with null where a code is `MISSING`."""
    return values.extend_constant(None, 1).gather(pl.Series(codes))


class DictionaryEncoder:
    """Dictionary-encodes one column: tokenize each batch on any thread, then call `finish` once.

    A token `t >= 0` is that canonical integer, `MISSING` is a blank cell, and `t <= -2` is the
    interned text with id `-2 - t`.

    `column_description` is the subject of error messages, such as 'The column "sku" of a.csv'.
    With `normalizes_labels`, texts are trimmed and NFC-normalized, and numbers and text may mix. With
    `normalizes_width`, full-width characters are also converted to their ASCII forms.
    """

    def __init__(
        self, column_description: str, *, normalizes_labels: bool, normalizes_width: bool = False
    ) -> None:
        self._column_description = column_description
        self._normalizes_labels, self._normalizes_width = normalizes_labels, normalizes_width
        self._interner = Interner()
        self._cell_types: set[str] = set()

    def tokenize(self, column: BatchColumn) -> IntArray:
        """Return the token of each cell of one batch."""
        if isinstance(column, TokenizedCells):
            self._cell_types.add("text")
            if len(column.packed.offsets) == 1:
                return column.tokens
            return column.map_tokens(self._tokenize_texts(column.packed), MISSING)
        values = to_identifiers(column, self._column_description)
        if values.null_count() < len(values):
            self._cell_types.add("numbers" if column.dtype.is_numeric() else "text")
        if (tokens := _tokenize_integers(values)) is not None:
            return tokens
        texts = values.cast(pl.String)
        head = texts.head(256)
        has_long_runs = len(texts) > 256 and head.ne_missing(head.shift()).sum() < 64
        if has_long_runs:
            run_starts = np.append(0, texts[1:].ne_missing(texts[:-1]).arg_true().to_numpy() + 1)
            run_lengths = np.diff(run_starts, append=len(texts))
            return np.repeat(self._tokenize_texts(texts.gather(run_starts)), run_lengths)
        return self._tokenize_texts(texts)

    def finish(self, batches: Sequence[IntArray]) -> EncodedColumn:
        """Assign codes to the tokens of all `batches`: integers in ascending order, then texts."""
        if len(self._cell_types) > 1 and not self._normalizes_labels:
            raise InputError(
                f"{self._column_description} mixes numbers and text. Convert it to one type.",
                code=ErrorCode.MIXED_TYPES,
            )
        distinct = _find_distinct_tokens(list(batches))
        tokens = distinct.tokens
        text_tokens, texts = self._normalize_texts(MISSING - 1 - tokens[tokens < MISSING])
        tokens[tokens < MISSING] = text_tokens
        is_integer = tokens >= 0
        integers = tokens[is_integer]
        codes = np.where(tokens == MISSING, MISSING, MISSING - 1 - tokens)
        ranks = np.arange(len(integers))
        if np.any(text_tokens >= 0):  # a normalized text may equal another integer
            integers, ranks = np.unique(integers, return_inverse=True)
        codes[tokens < MISSING] += len(integers)
        codes[is_integer] = ranks
        code_table = np.full(distinct.table_size, MISSING, np.int32)
        code_table[distinct.table_indices] = codes
        return EncodedColumn(
            distinct.entries,
            code_table,
            self._concatenate_values(pl.Series(integers), texts),
            has_missing=MISSING in codes,
            has_only_integers=not len(texts),
            entry_counts=distinct.entry_counts,
        )

    def encode(self, values: pl.Series) -> EncodedColumn:
        """Encode a column that consists of the single batch `values`."""
        return self.finish([self.tokenize(values)])

    def _concatenate_values(self, integers: pl.Series, texts: pl.Series) -> pl.Series:
        """Return `integers`, then `texts`: as Int64 if the column is numeric and all fit, else text."""
        is_numeric = self._cell_types == {"numbers"}
        if is_numeric and not (parsed := texts.cast(pl.Int64, strict=False)).null_count():
            return integers.append(parsed).rechunk()
        values = integers.cast(pl.String).append(texts).rechunk()
        has_fractions = is_numeric and texts.str.contains("[.e]").any()
        return values.str.replace(r"^(-?\d+)$", "${1}.0") if has_fractions else values

    def _tokenize_texts(self, texts: pl.Series | PackedStrings) -> Int32Array:
        return np.asarray(MISSING - 1 - self._interner.intern(texts))

    def _normalize_texts(self, text_ids: Int64Array) -> tuple[Int64Array, pl.Series]:
        """Normalize the interned texts `text_ids`, and return their new tokens and the distinct texts.

        A text may become a canonical integer or blank. Any other has the token `-2 - i`, where `i`
        is its index in the returned texts.
        """
        if not len(text_ids):
            return text_ids, pl.Series(dtype=pl.String)
        raw = self._interner.get_texts(text_ids)
        normalized = normalization.normalize_label_series(raw) if self._normalizes_labels else raw
        if self._normalizes_width and normalized is not raw:  # unchanged texts are all ASCII
            normalized = normalization.normalize_width_series(normalized)
        tokens = _to_filled_array(normalized.cast(pl.Int64, strict=False)).copy()
        n_digits = np.searchsorted(_POWERS_OF_TEN, tokens, side="right") + 1
        lengths = normalized.str.len_bytes().to_numpy()
        is_text = ((tokens < 0) | (n_digits != lengths) | (lengths > 18)) & (lengths > 0)
        texts = normalized if is_text.all() else normalized.filter(is_text)
        ranks = np.arange(len(texts))
        if normalized is not raw:  # normalization may have created duplicates
            ranks = compute_dense_ranks(texts)
            texts = texts.unique().sort()
        tokens[is_text] = MISSING - 1 - ranks
        return tokens, texts


def _to_filled_array(integers: pl.Series) -> Int64Array:
    """Return `integers` as an array with `MISSING` for null. It is a view if there is no null."""
    return (integers.fill_null(MISSING) if integers.null_count() else integers).to_numpy()


def _tokenize_integers(values: pl.Series) -> IntArray | None:
    """Return the tokens of `values` if each is blank or a canonical integer below 10**18, else None."""
    if values.dtype == pl.String and not all(text.isdecimal() for text in values.head(16) if text):
        return None
    integers = values.cast(pl.Int64, strict=False)
    tokens = _to_filled_array(integers)
    max_token = int(tokens.max(initial=0))
    if max_token >= 10**18 or np.count_nonzero(tokens < 0) != integers.null_count():
        return None
    tokens = tokens.astype(np.int32) if max_token < 1 << 31 else tokens
    if values.dtype != pl.String:
        return tokens if integers.null_count() == values.null_count() else None
    # Any other form of an integer, such as 007, is longer than the canonical one.
    powers = [0, *(10**k for k in range(1, len(str(max_token))))]
    n_digits = sum(np.count_nonzero(tokens >= power) for power in powers)
    return tokens if values.str.len_bytes().sum() == n_digits else None


class _DistinctTokens(NamedTuple):
    """The distinct `tokens` of a column in ascending order, and the layout of its code table."""

    entries: list[IntArray]
    tokens: Int64Array
    table_indices: IntArray
    """The entry that stands for each of `tokens`."""
    table_size: int
    entry_counts: Int64Array | None = None


def _mask_used_tokens(batches: list[IntArray], table_size: int) -> BoolArray:
    """Mask the tokens that occur in `batches`. The data race is benign: all threads write True."""
    is_used = np.zeros(table_size, np.bool_)
    parallel.map_tasks(lambda tokens: is_used.__setitem__(tokens, True), batches)
    return is_used


def _find_distinct_tokens(batches: list[IntArray]) -> _DistinctTokens:
    """Find the distinct tokens of `batches`, and give each cell an index in a code table.

    Dense tokens are their own indices, with negative ones counting from the end of the table.
    Sparse tokens are replaced by their ranks.
    """
    bounds = parallel.map_tasks(
        lambda batch: (int(batch.min(initial=MISSING)), int(batch.max(initial=0))), batches
    )
    min_token, max_token = min(low for low, _ in bounds), max(high for _, high in bounds)
    if max_token < 4 * sum(map(len, batches)) + _SMALL_TABLE_SIZE:
        table_size = max_token + 1 - min_token
        counts = count_codes(batches, table_size) if table_size < _SMALL_TABLE_SIZE else None
        is_used = _mask_used_tokens(batches, table_size) if counts is None else counts > 0
        tokens = np.flatnonzero(np.roll(is_used, -min_token)) + min_token
        return _DistinctTokens(batches, tokens, tokens.copy(), table_size, counts)
    all_tokens = pl.concat([pl.Series(batch).cast(pl.Int64) for batch in batches])
    distinct = all_tokens.unique().sort()
    ranks = np.arange(len(distinct), dtype=np.int32)
    all_entries = all_tokens.replace_strict(distinct, pl.Series(ranks)).to_numpy(writable=True)
    entries = np.split(all_entries, np.cumsum([len(batch) for batch in batches])[:-1])
    return _DistinctTokens(entries, distinct.to_numpy(writable=True), ranks, len(ranks) + 1)
