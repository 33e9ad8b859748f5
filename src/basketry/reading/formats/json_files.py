"""JSON and JSON Lines files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from basketry.core.arrays import split_into_slices
from basketry.core.arrow import is_utf8
from basketry.core.item_lists import ItemLists
from basketry.errors import ErrorCode, InputError
from basketry.reading.decoding import Utf8File
from basketry.reading.files import translate_read_errors
from basketry.reading.formats.collections import (
    CollectedBaskets,
    collect_baskets,
    is_table_required,
    open_collection,
)
from basketry.reading.formats.frames import open_frame
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions
from basketry.runtime import parallel

MAX_DEPTH = 32
CHUNK_BYTES = 1 << 21
_BRACES_TO_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'"[]{}'))
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE_SEQUENCE = re.compile(rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]))")
"""Matches an escaped backslash, a surrogate pair, or a lone surrogate (group 1)."""
_OBJECT_BOUNDARY = re.compile(rb"}\s*(,)\s*{")
_ARRAY_BOUNDARY = re.compile(rb"]\s*(,)\s*\[")


def open_json(
    file: Utf8File, options: ReadOptions, *, is_json_lines: bool
) -> OpenedTable | CollectedBaskets:
    """Open a sequence of arrays as baskets, and a sequence of objects as the rows of a table."""
    content = file.read().strip()
    if is_json_lines and b"\r" in content:  # a JSON string cannot contain a raw CR
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not is_utf8(np.frombuffer(content, np.uint8)):
        file.raise_decode_error()
    _check_nesting_depth(file.name, content)
    if options.layout != "text":
        content = _escape_lone_surrogates(content)
    with translate_read_errors(file.name):
        if is_json_lines and content.startswith(b"{"):
            frame = _parse_object_lines(content, options)
            return open_frame(file.name, frame, options, from_file=True)
        if not is_json_lines and re.match(rb"\[\s*{", content):
            return open_frame(file.name, _parse_object_array(content), options, from_file=True)
        is_nested_array = not is_json_lines and re.match(rb"\[\s*\[", content)
        is_basket_array = is_nested_array and not is_table_required(options)
        if is_basket_array and (baskets := _parse_basket_array(file.name, content)):
            return baskets
        text = content.decode()
    data = _parse_collection(file.name, text, is_json_lines=is_json_lines)
    return open_collection(file.name, data, options, from_file=True)


def _parse_collection(
    file_name: str, text: str, *, is_json_lines: bool
) -> list[Any] | dict[str, Any]:
    """Parse `text` with the `json` module. An envelope such as `{"orders": [...]}` is unwrapped."""
    try:
        if is_json_lines:
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file_name} is not valid JSON: {error}.", code=ErrorCode.MALFORMED_SOURCE
        ) from None
    if isinstance(data, dict) and len(data) == 1 and _is_list_of_collections(*data.values()):
        (data,) = data.values()
    if not isinstance(data, list | dict):
        raise InputError(
            f"{file_name} contains a single JSON value. Provide an array of baskets or of records.",
            code=ErrorCode.WRONG_CONTENT,
        )
    return data


def _is_list_of_collections(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list | dict)


def _check_nesting_depth(file_name: str, content: bytes) -> None:
    """Raise `InputError` on nesting beyond `MAX_DEPTH`, since parse time is superlinear in depth."""
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = content.translate(_BRACES_TO_BRACKETS, delete=_NON_STRUCTURAL_BYTES)
    if not structure:
        return
    symbols = np.frombuffer(structure, np.uint8)
    depth, is_in_string = 0, np.zeros(1, np.bool_)
    for chunk in split_into_slices(len(symbols), 1 << 20):
        is_quote = symbols[chunk] == ord('"')
        is_in_string = np.logical_xor.accumulate(is_quote) ^ is_in_string[-1]
        brackets = symbols[chunk][~is_in_string & ~is_quote]
        depths = depth + np.cumsum(np.append(0, np.where(brackets == ord("["), 1, -1)))
        depth = depths[-1]
        if depths.max() > MAX_DEPTH:
            raise InputError(
                f"{file_name} nests arrays or objects more than {MAX_DEPTH} levels deep. "
                "Provide an array of baskets, or flat records.",
                code=ErrorCode.INPUT_TOO_LARGE,
            )


def _escape_lone_surrogates(content: bytes) -> bytes:
    """Turn each escape of a lone surrogate into literal text. Polars would decode them all as NUL."""
    if not _SURROGATE_ESCAPE.search(content):
        return content
    return _ESCAPE_SEQUENCE.sub(lambda match: b"\\" + match[0] if match[1] else match[0], content)


def _parse_object_lines(content: bytes, options: ReadOptions) -> pl.DataFrame:
    """Parse JSON Lines of objects.

    Inferring the schema from every record is slow. The first 1,000 suffice if they have all the
    requested columns as strings or integers.
    """
    if options.layout in ("long", "text"):
        with suppress(pl.exceptions.PolarsError):  # a later record does not fit that schema
            frame = pl.read_ndjson(content, infer_schema_length=1000)
            if all(
                frame.schema.get(name) in (pl.String, pl.Int64)
                for name in options.get_column_names()
            ):
                return frame
    return pl.read_ndjson(content, infer_schema_length=None)


def _split_array(content: bytes, boundary: re.Pattern[bytes]) -> Iterator[bytes]:
    """Split a JSON array into arrays of about `CHUNK_BYTES`. Yield nothing if it is not that long.

    Group 1 of `boundary` is the comma between two elements. A false match, inside a string or an
    element, makes the preceding chunk invalid, so parsing it fails.
    """
    offsets = [0]
    while match := boundary.search(content, offsets[-1] + CHUNK_BYTES):
        offsets.append(match.start(1))
    if len(offsets) > 1 and content.endswith(b"]"):
        for start, stop in pairwise([*offsets, len(content) - 1]):
            yield b"[" + content[start + 1 : stop] + b"]"


def _parse_object_array(content: bytes) -> pl.DataFrame:
    """Parse an array of objects in chunks, because Polars needs over 10 times a document's size.

    If the type of a field differs between chunks, the whole array is parsed at once, because a cast
    would format the values differently.
    """
    parse_json = partial(pl.read_json, infer_schema_length=None)
    with suppress(pl.exceptions.PolarsError):
        frames = parallel.map_tasks(parse_json, _split_array(content, _OBJECT_BOUNDARY))
        typed_fields = {
            (name, dtype)
            for frame in frames
            for name, dtype in frame.schema.items()
            if dtype != pl.Null
        }
        if frames and len(typed_fields) == len(dict(typed_fields)):
            return pl.concat(frames, how="diagonal_relaxed")
    return parse_json(content)


def _parse_basket_array(file_name: str, content: bytes) -> CollectedBaskets | None:
    """Encode an array of baskets in chunks, so that few Python objects exist at once.

    Return None if the array is short, a chunk is invalid, or the chunks differ in label type.
    """
    try:
        chunks = [
            collect_baskets(file_name, json.loads(chunk.decode()), from_file=True)
            for chunk in _split_array(content, _ARRAY_BOUNDARY)
        ]
    except ValueError, RecursionError, InputError:
        return None
    if len({chunk.labels.dtype for chunk in chunks}) != 1:
        return None
    label_offsets = accumulate((len(chunk.labels) for chunk in chunks), initial=0)
    for chunk, offset in zip(chunks, label_offsets, strict=False):
        chunk.lists.codes[:] += offset
    lists = ItemLists.concatenate([chunk.lists for chunk in chunks])
    return chunks[0]._replace(lists=lists, labels=pl.concat([chunk.labels for chunk in chunks]))
