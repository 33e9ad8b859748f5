"""Serialize frames for the report's script, as compressed columnar JSON with items as indices."""

import base64
import gzip
import json
from typing import Any

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets
from basketry.core.arrow import find_codes, flatten_lists
from basketry.output.document import ITEM_COLUMNS, Subject
from basketry.output.formatting import (
    FloatKind,
    classify_float_column,
    describe_infinity,
    escape_control_characters,
    has_nested_lists,
    is_label_column,
    join_lists,
    to_escaped_strings,
)
from basketry.output.report.strings import format_heading

_DERIVED_MEASURES = ("support", "confidence", "lift")
"""data.js computes these from a rule's counts, so their values are not serialized."""
_SIGNIFICANT_DIGITS = 9
_INFINITY_SENTINEL = 1e308
"""Represents infinity, which JSON lacks. formats.js has the same constant."""


def compress_to_base64(text: str) -> str:
    """Compress `text` with gzip, reproducibly, and encode it as Base64."""
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


def serialize_page_data(
    tables: dict[str, pl.DataFrame], unit: str, subject: Subject | None = None, **properties: Any
) -> str:
    """Return the compressed JSON object that data.js loads, with `tables` and `properties` by name.

    Its `labels` lists each item once, in order of first occurrence in `tables`. `subject` is that of
    the table "rows".
    """
    label_columns = [
        _flatten_labels(column)
        for table in tables.values()
        for column in table
        if column.name in ITEM_COLUMNS
    ]
    labels = pl.concat(label_columns).unique(maintain_order=True)
    data = {
        "labels": to_escaped_strings(labels).to_list(),
        "unit": unit,
        **{
            name: _serialize_table(table, labels, unit, subject if name == "rows" else None)
            for name, table in tables.items()
        },
        **properties,
    }
    return compress_to_base64(json.dumps(data, separators=(",", ":"), allow_nan=False))


def _flatten_labels(column: pl.Series) -> pl.Series:
    while column.dtype == pl.List:
        column = flatten_lists(column)[1]
    return column


def _serialize_table(
    table: pl.DataFrame, labels: pl.Series, unit: str, subject: Subject | None
) -> dict[str, Any]:
    derived_names = _DERIVED_MEASURES if "consequent_count" in table else ()
    columns = [
        {
            "name": escape_control_characters(column.name),
            "heading": format_heading(column.name, unit, subject),
            **_serialize_values(column, labels, is_derived=column.name in derived_names),
        }
        for column in table
    ]
    return {"length": len(table), "columns": columns}


def _serialize_values(column: pl.Series, labels: pl.Series, *, is_derived: bool) -> dict[str, Any]:
    """Return the `kind` of `column` and, unless it `is_derived`, its `values`.

    For items, `values` is the concatenated indices into `labels`, and `sizes` has each row's length.
    For sequences, `startsEvent` is 1 at the first item of each event.
    """
    name = column.name
    if name in ITEM_COLUMNS and has_nested_lists(column):
        event_counts, events = flatten_lists(column)
        event_sizes, items = flatten_lists(events)
        item_offsets = compute_offsets(event_sizes)
        starts_event = np.zeros(len(items), np.int8)
        starts_event[item_offsets[:-1]] = 1
        return {
            "kind": "items",
            "sizes": np.diff(item_offsets[compute_offsets(event_counts)]).tolist(),
            "values": find_codes(items, labels).tolist(),
            "startsEvent": starts_event.tolist(),
        }
    if name in ITEM_COLUMNS:
        lists = column if column.dtype == pl.List else column.reshape((-1, 1)).arr.to_list()
        sizes, items = flatten_lists(lists)
        indices = find_codes(items, labels)
        return {"kind": "items", "sizes": sizes.tolist(), "values": indices.tolist()}
    if has_nested_lists(column):
        column = join_lists(column.cast(pl.List(pl.List(pl.String))), ", ")
    elif column.dtype == pl.List:
        column = column.cast(pl.List(pl.String)).list.join("; ")
    if column.dtype == pl.Boolean:
        column = column.replace_strict({True: "yes", False: "no"}, return_dtype=pl.String)
    if is_label_column(name) or not column.dtype.is_numeric():
        return {"kind": "text", "values": to_escaped_strings(column).to_list()}
    kind = "count" if column.dtype.is_integer() else classify_float_column(name)
    properties = {"kind": kind, "infinityText": describe_infinity(name)}
    if is_derived:
        return properties
    if column.dtype.is_float():
        if kind != FloatKind.MONEY:  # money is displayed with every integer digit
            column = column.round_sig_figs(_SIGNIFICANT_DIGITS)
        column = column.fill_nan(None).clip(-_INFINITY_SENTINEL, _INFINITY_SENTINEL)
    return {**properties, "values": column.to_list()}
