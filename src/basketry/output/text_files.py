"""Encoders for CSV, JSON, JSON Lines and plain text. Each yields its bytes one page at a time."""

import json
from collections.abc import Callable, Iterator

import polars as pl

from basketry.output.document import Document, Subject
from basketry.output.formatting import (
    CONTROL_CHARACTER,
    describe_infinity,
    escape_control_characters,
    format_float_column,
    has_nested_lists,
    join_lists,
    to_escaped_strings,
    to_json_literals,
    to_list_elements,
)
from basketry.output.line_assembly import LineField, assemble_lines

_FORMULA_START = r"^(\s*[=+\-@])"


def iter_csv_bytes(document: Document) -> Iterator[bytes]:
    """Yield the header and the rows. A list is a JSON array or, in plain CSV, comma-joined text.

    Fields are quoted here rather than by Polars, so that the quotes in a label are doubled once per
    label and not once per occurrence.
    """

    def encode_labels(labels: pl.Series) -> pl.Series:
        if document.is_plain_csv:
            return to_list_elements(labels)
        return _escape_quotes(to_json_literals(labels))

    def encode_page(frame: pl.DataFrame) -> tuple[list[str], bytes]:
        prefixes = [""] * frame.width
        if document.is_plain_csv:
            joined = frame.with_columns(
                join_lists(column, ", ") for column in frame.select(pl.selectors.list())
            )
            return frame.columns, _encode_rows(joined, prefixes, _format_plain_csv_fields)
        return frame.columns, _encode_rows(frame, prefixes, _format_csv_fields, list_quote='"')

    for page_index, (names, rows) in enumerate(document.map_pages(encode_page, encode_labels)):
        if page_index == 0:
            header = pl.DataFrame(schema=names).rename(escape_control_characters).write_csv()
            yield header.encode("utf-8-sig" if document.is_plain_csv else "utf-8")
        yield rows


def _encode_rows(
    frame: pl.DataFrame,
    prefixes: list[str],
    format_scalars: Callable[[pl.Series], pl.Series],
    *,
    list_quote: str = "",
    terminator: str = "\n",
) -> bytes:
    """Encode each row as comma-separated values, each preceded by its column's entry in `prefixes`.

    A list, whose elements must already be encoded, is enclosed in brackets and then in `list_quote`.
    """
    fields: list[LineField] = []
    previous_suffix = ""
    for column_prefix, column in zip(prefixes, frame, strict=True):
        prefix = previous_suffix + ("," if fields else "") + column_prefix
        if column.dtype == pl.List:
            fields.append(
                LineField.from_lists(f"{prefix}{list_quote}[", _encode_inner_lists(column))
            )
            previous_suffix = f"]{list_quote}"
        else:
            fields.append(LineField.from_scalars(prefix, column, format_scalars))
            previous_suffix = ""
    return assemble_lines(fields, previous_suffix + terminator)


def _encode_inner_lists(column: pl.Series) -> pl.Series:
    """Replace each inner list of encoded elements, if `column` has those, by its JSON array."""
    if not has_nested_lists(column):
        return column
    return column.list.eval("[" + pl.element().list.join(",") + "]")


def _format_csv_fields(column: pl.Series) -> pl.Series:
    """Format `column`, quoting each string that is empty or contains a comma or a quote."""
    if column.dtype.is_numeric():
        return column.cast(pl.String).fill_null("")
    strings = _escape_for_spreadsheet(column)
    quoted = '"' + _escape_quotes(strings) + '"'
    return quoted.zip_with(strings.str.contains('[,"]|^$'), strings)


def _format_plain_csv_fields(column: pl.Series) -> pl.Series:
    """Like `_format_csv_fields`, but with text for infinity and for a p-value of 0."""
    if column.dtype.is_float():
        return format_float_column(column).fill_null("")
    return _format_csv_fields(column)


def _escape_for_spreadsheet(column: pl.Series) -> pl.Series:
    """Escape control characters, and put an apostrophe before text that would run as a formula."""
    return to_escaped_strings(column).str.replace(_FORMULA_START, "'$1")


def _escape_quotes(strings: pl.Series) -> pl.Series:
    return strings.str.replace_all('"', '""', literal=True)


def iter_jsonl_bytes(document: Document, terminator: str = "\n") -> Iterator[bytes]:
    """Yield one JSON object per row, each followed by `terminator`."""

    def encode_page(frame: pl.DataFrame) -> bytes:
        first_key, *keys = (f"{json.dumps(name, ensure_ascii=False)}:" for name in frame.columns)
        prefixes = ["{" + first_key, *keys]
        return _encode_rows(frame, prefixes, _format_json_values, terminator="}" + terminator)

    return document.map_pages(encode_page, _format_json_values)


def _format_json_values(values: pl.Series) -> pl.Series:
    """Encode each of `values` as strict JSON, in which infinity and NaN are null."""
    if values.dtype.is_integer() or (values.dtype.is_float() and values.is_finite().all()):
        return values.cast(pl.String).fill_null("null")
    objects = values.to_frame("").to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"":').str.strip_suffix("}")


def iter_json_bytes(document: Document) -> Iterator[bytes]:
    """Yield a JSON array with one object per line."""
    is_empty = True
    for objects in filter(None, iter_jsonl_bytes(document, ",\n")):
        yield (b"[\n" if is_empty else b",\n") + objects.removesuffix(b",\n")
        is_empty = False
    yield b"[]\n" if is_empty else b"\n]\n"


def iter_txt_bytes(document: Document) -> Iterator[bytes]:
    """Yield one line per row. A label in a list that is not one plain token is a JSON string."""

    def encode_labels(labels: pl.Series) -> pl.Series:
        strings = labels.cast(pl.String)
        needs_quotes = strings.str.contains(f'{CONTROL_CHARACTER}|[\\s"]|^->$')
        return to_json_literals(strings).zip_with(needs_quotes, strings)

    def encode_page(frame: pl.DataFrame) -> bytes:
        lines = frame.select(_build_txt_expression(document.subject, frame)).to_series()
        field = LineField.from_scalars("", lines, lambda strings: strings.fill_null(""))
        return assemble_lines([field], "\n")

    return document.map_pages(encode_page, encode_labels)


def _build_txt_expression(subject: Subject, frame: pl.DataFrame) -> pl.Expr:
    """Return the expression that formats each row of `frame` as a line of a .txt file."""

    def join_list(name: str) -> pl.Expr:
        return pl.col(name).list.join(" ")

    def escape_column(name: str) -> pl.Expr:
        column = frame[name]
        return pl.lit(column if column.dtype.is_numeric() else _escape_for_spreadsheet(column))

    def format_rule(left: pl.Expr, right: pl.Expr) -> pl.Expr:
        measures = "count", pl.col("confidence").round(4), pl.col("lift").round(4)
        return pl.format("{} -> {} ({}, confidence {}, lift {})", left, right, *measures)

    match subject:
        case "itemsets":
            line = pl.format("{} ({})", join_list("items"), "count")
        case "sequences":
            line = pl.format("{} ({})", pl.lit(join_lists(frame["sequence"], " ")), "count")
        case "rules" | "discoveries":
            line = format_rule(join_list("antecedent"), join_list("consequent"))
        case "companions":
            item = escape_column("item")
            if "group" in frame:
                item = pl.format("{} in {}", item, escape_column("group"))
            line = format_rule(item, escape_column("companion"))
        case "substitutes":
            items = escape_column("item"), escape_column("substitute")
            line = pl.format("{} or {} ({} customers)", *items, "customers")
        case "followups":
            line = pl.format(
                "{} -> {} ({} customers, confidence {}, adjusted lift {}, median {} days)",
                join_list("antecedent"),
                join_list("consequent"),
                "count",
                pl.col("confidence").round(4),
                pl.col("adjusted_lift").round(4),
                "median_days",
            )
        case "differences":
            effect = (
                pl.when(pl.col("effect").is_finite())
                .then(pl.format("{} times as common", pl.col("effect").round(2)))
                .otherwise(pl.lit(describe_infinity("effect")))
            )
            line = pl.format("{} ({}: {})", join_list("items"), escape_column("group"), effect)
        case "suggestions":
            recipient = escape_column(frame.columns[0])  # `cart` or `customer`
            line = pl.format(
                "{} {}. {} ({})", recipient, "rank", escape_column("item"), join_list("because")
            )
    return pl.format("{} {}", line, join_list("examples")) if "examples" in frame else line
