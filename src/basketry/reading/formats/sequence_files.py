"""Text files with one sequence a line: plain items, or SPMF's format with -1 after each event."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError
from basketry.reading.decoding import Utf8File
from basketry.reading.encoding.interning import Interner
from basketry.reading.formats import spmf
from basketry.reading.formats.collections import CollectedBaskets
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import Int64Array, IntArray

_BLOCK_BYTES = 1 << 20
_SEPARATORS = "\t,;|"
_INTEGER = "^(0|[1-9][0-9]{0,17})$"
_EVENT_END, _SEQUENCE_END = "-1", "-2"


class CollectedSequences(NamedTuple):
    events: CollectedBaskets
    lengths: Int64Array
    """The number of events of each sequence."""


def is_spmf_sequences(file: Utf8File) -> bool:
    """Return whether the first line of data ends with SPMF's marker of a sequence or an event."""
    rows = (
        line.split() for line in file.sample_lines if not line.startswith(spmf.METADATA_PREFIXES)
    )
    return (
        next(filter(None, rows), [""])[-1] in (_EVENT_END, _SEQUENCE_END)
        and find_separator(file) is None
    )


def find_separator(file: Utf8File) -> str | None:
    """Return the separator that the first lines use most, or None if they have only spaces."""
    text = "".join(
        line for line in file.sample_lines if not line.startswith(spmf.METADATA_PREFIXES)
    )
    separator = max(_SEPARATORS, key=text.count)
    return separator if separator in text else None


def open_sequence_file(file: Utf8File, separator: str | None) -> CollectedSequences:
    """Read a sequence from each line that is not blank. A `separator` of None is a space."""
    is_spmf = is_spmf_sequences(file)
    has_metadata = is_spmf or spmf.is_spmf(file)
    interner = Interner()

    def tokenize_block(text: str) -> tuple[Int64Array, IntArray, list[str]]:
        """Return the token count of each line of data, the tokens' ids, and the metadata lines."""
        lines = pl.Series(text.replace("\r", "\n").split("\n")).str.strip_chars()
        is_metadata = lines.str.head(1).is_in(spmf.METADATA_PREFIXES if has_metadata else [])
        rows = lines.filter(~is_metadata & (lines != ""))
        cells = rows.str.split(separator or " ")
        sizes, tokens = cells.list.len().to_numpy(), cells.explode(empty_as_null=False)
        if separator:
            tokens = tokens.str.strip_chars()
            if (is_quoted := tokens.str.starts_with('"')).any():
                tokens = _strip_quotes(file.name, tokens, is_quoted)
        lists = ItemLists.from_sizes(sizes, interner.intern(tokens))
        lists = lists.filter_entries((tokens != "").to_numpy())
        return lists.sizes, lists.codes, lines.filter(is_metadata).to_list()

    blocks = parallel.map_tasks(tokenize_block, _iter_blocks(file))
    if not any(len(ids) for _, ids, _ in blocks):
        raise InputError(
            f"{file.name} has no sequences. Write one sequence a line.", code=ErrorCode.EMPTY_SOURCE
        )
    metadata = [line for *_, lines in blocks for line in lines]
    rows = ItemLists.from_sizes(
        *(np.concatenate([block[index] for block in blocks]) for index in (0, 1))
    )
    del blocks
    is_used = np.zeros(int(rows.codes.max()) + 1, np.bool_)
    is_used[rows.codes] = True
    labels = interner.get_texts(np.flatnonzero(is_used))
    rows = ItemLists(rows.offsets, (np.cumsum(is_used, dtype=np.int32) - 1)[rows.codes])
    if is_spmf:
        events, lengths, labels = _split_spmf_events(file.name, rows, labels)
    else:
        events, lengths = ItemLists.from_matrix(rows.codes[:, None]), rows.sizes
    labels = labels.replace(spmf.parse_labels(metadata)).cast(pl.String)
    if labels.str.contains(_INTEGER).all():
        labels = labels.cast(pl.Int64)
    return CollectedSequences(CollectedBaskets(file.name, events, labels, from_file=True), lengths)


def _iter_blocks(file: Utf8File) -> Iterator[str]:
    """Yield the text of `file` in blocks of whole lines."""
    with file.open() as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline():
            progress.report_progress(f"Reading {file.name}")
            try:
                text = block.decode()
            except UnicodeDecodeError:
                file.raise_decode_error()
            if "\0" in text:
                file.raise_decode_error()
            yield text


def _strip_quotes(file_name: str, tokens: pl.Series, is_quoted: pl.Series) -> pl.Series:
    """Remove the quotes around tokens. Raise `InputError` if a separator splits a quoted token."""
    if len(unclosed := tokens.filter(is_quoted & ~tokens.str.contains('^".*"$'))):
        raise InputError(
            f"{file_name} has the unclosed quote {unclosed[0]!r:.60}, and an item of a sequence file "
            "cannot contain the separator. Separate the items with tabs, or pass lists.",
            code=ErrorCode.MALFORMED_SOURCE,
        )
    unquoted = tokens.str.replace('^"(.*)"$', "$1").str.replace_all('""', '"', literal=True)
    return unquoted.zip_with(is_quoted, tokens)


def _split_spmf_events(
    file_name: str, rows: ItemLists, tokens: pl.Series
) -> tuple[ItemLists, Int64Array, pl.Series]:
    """Return the events of `rows`, the event count of each row, and `tokens` without the markers."""
    is_marker = tokens.is_in([_EVENT_END, _SEQUENCE_END]).to_numpy()
    labels = tokens.filter(~is_marker)
    if len(invalid := labels.filter(labels.str.contains(r"^<\d+>$|\[\d+\]$|^SUtility:|^-\d+$"))):
        raise InputError(
            f'{file_name} has "{invalid[0]}" where an item is expected. SPMF files with timestamps '
            "or utilities are not supported. Use plain sequences, or a table with a time column.",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    is_sequence_end = (tokens == _SEQUENCE_END).to_numpy()[rows.codes]
    is_sequence_end[rows.offsets[1:] - 1] = False
    if is_sequence_end.any():
        raise InputError(
            f"{file_name} has {_SEQUENCE_END} before the end of a line. Write one sequence a line.",
            code=ErrorCode.MALFORMED_SOURCE,
        )
    is_item = ~is_marker[rows.codes]
    starts_event = np.roll(~is_item, 1)
    starts_event[rows.offsets[:-1]] = True
    starts_event &= is_item
    codes = (np.cumsum(~is_marker, dtype=np.int32) - 1)[rows.codes[is_item]]
    events = ItemLists(np.flatnonzero(np.append(starts_event[is_item], True)), codes)
    return events, np.diff(compute_offsets(starts_event)[rows.offsets]), labels
