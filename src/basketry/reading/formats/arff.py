"""Dense and sparse ARFF files, with the semantics of Weka's loader.

Commas and white space both separate values, and `%` starts a comment. An attribute that a sparse row
omits has its first declared value, or 0. Values are used as declared, with no normalization.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from basketry.errors import ErrorCode, InputError
from basketry.reading.decoding import Utf8File
from basketry.reading.formats.collections import CollectedBaskets, collect_baskets
from basketry.reading.formats.frames import open_frame
from basketry.reading.inference.cell_patterns import is_flag
from basketry.reading.opened_table import OpenedTable
from basketry.reading.options import ReadOptions
from basketry.reading.vocabulary import FALSE_WORDS

MAX_CELLS = 200_000_000
"""The maximum of rows times attributes in a file that is read as a table."""
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}'"]|[^\0- ,{}%'"]+""")
_COMMA_ONLY_LINE = re.compile(r"""[^\0- {}%'"]*\s*""")
"""Matches a line whose only syntax is commas, which `str.split` can tokenize."""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC_TYPES = ("numeric", "real", "integer")

_DenseRow = list[str | None]
_SparseRow = dict[int, str | None]
"""In both kinds of row, the index is that of the attribute, and None is a missing value."""


class _ArffAttribute(NamedTuple):
    name: str
    is_numeric: bool
    declared_values: list[str] | None
    """The values of a nominal attribute, and None for any other type."""

    @property
    def is_boolean(self) -> bool:
        values = self.declared_values
        return values is not None and (all(map(is_flag, values)) or values == ["t"])

    @property
    def default(self) -> str | None:
        """The value in a sparse row that omits the attribute."""
        if self.is_numeric:
            return "0"
        return self.declared_values[0] if self.declared_values else None

    def to_item(self, value: str | None) -> str | None:
        """Return the item that `value` adds to the basket of a sparse row, if any.

        That is the name for a true or positive value, and `name=value` for any other type.
        """
        if value is None or not (self.is_boolean or self.is_numeric):
            return value and f"{self.name}={value}"
        is_present = value.lower() not in FALSE_WORDS and not re.fullmatch(r"-.*|[0.]*", value)
        return self.name if is_present else None


def open_arff(file: Utf8File, options: ReadOptions) -> OpenedTable | CollectedBaskets:
    """Open `file` as baskets if all its rows are sparse, and otherwise as a table."""
    lines = filter(None, map(_tokenize_line, file.iter_lines()))
    attributes = _parse_header(file.name, lines)
    rows = [_parse_row(file.name, tokens, len(attributes)) for tokens in lines]
    sparse_rows = [row for row in rows if isinstance(row, dict)]
    if rows and len(sparse_rows) == len(rows) and options.layout != "table":
        return collect_baskets(file.name, _iter_baskets(file.name, sparse_rows, attributes))
    frame = _build_frame(file.name, rows, attributes)
    is_onehot = all(attribute.is_boolean for attribute in attributes)
    layout = options.layout or ("onehot" if is_onehot else "table")
    table, plan = open_frame(
        file.name, frame, replace(options, layout=layout, decimal="."), from_file=False
    )
    nominal = frozenset(attribute.name for attribute in attributes if not attribute.is_numeric)
    return OpenedTable(replace(table, nominal_columns=nominal, declared_columns=nominal), plan)


def _build_frame(
    file_name: str, rows: list[_DenseRow | _SparseRow], attributes: list[_ArffAttribute]
) -> pl.DataFrame:
    """Return `rows` with one validated string column per attribute."""
    if len(rows) * len(attributes) > MAX_CELLS:
        raise InputError(
            f"{file_name} has {len(rows):,} rows of {len(attributes):,} attributes, which exceeds "
            f"the limit of {MAX_CELLS:,} cells for a table. Split the file.",
            code=ErrorCode.INPUT_TOO_LARGE,
        )
    defaults = [attribute.default for attribute in attributes]
    dense_rows = [
        row
        if isinstance(row, list)
        else [row.get(index, default) for index, default in enumerate(defaults)]
        for row in rows
    ]
    schema = {attribute.name: pl.String for attribute in attributes}
    frame = pl.DataFrame(dense_rows, schema=schema, orient="row")
    for attribute, column in zip(attributes, frame, strict=True):
        _require_declared_values(file_name, attribute, column.unique(maintain_order=True))
    return frame


def _tokenize_line(line: str) -> list[str]:
    """Split `line` into words, braces and strings with their quotes, and drop its comment."""
    if _COMMA_ONLY_LINE.fullmatch(line):
        return list(filter(None, line.rstrip().split(",")))
    return list(takewhile(lambda token: token[0] != "%", _TOKEN.findall(line)))


def _unquote_token(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _parse_header(file_name: str, lines: Iterator[list[str]]) -> list[_ArffAttribute]:
    """Consume the tokenized `lines` up to and including `@data`, and return the attributes."""
    attributes: dict[str, _ArffAttribute] = {}
    for keyword, *arguments in lines:
        if keyword.lower() == "@data" and attributes:
            return list(attributes.values())
        if keyword.lower() != "@attribute":
            continue
        if len(arguments) < 2 or (name := _unquote_token(arguments[0])) in attributes:
            break
        type_tokens = arguments[1:]
        type_name = type_tokens[0].lower()
        is_nominal = (type_name, type_tokens[-1]) == ("{", "}")
        if not is_nominal and type_name not in (*_NUMERIC_TYPES, "string", "date"):
            raise InputError(
                f'{file_name} declares "{name}" with the unsupported type '
                f"{' '.join(type_tokens)[:60]}. Use numeric, string, date or a list of values in "
                "braces.",
                code=ErrorCode.UNSUPPORTED_SOURCE,
            )
        values = list(map(_unquote_token, type_tokens[1:-1])) if is_nominal else None
        attributes[name] = _ArffAttribute(name, type_name in _NUMERIC_TYPES, values)
    raise InputError(
        f"{file_name} is not valid ARFF: it needs distinct @attribute lines, followed by @data.",
        code=ErrorCode.MALFORMED_SOURCE,
    )


def _parse_row(file_name: str, tokens: list[str], attribute_count: int) -> _DenseRow | _SparseRow:
    """Return the values of a data line. An instance weight other than `{1}` is an error."""

    def build_error(problem: str, code: ErrorCode = ErrorCode.MALFORMED_SOURCE) -> InputError:
        return InputError(f"{file_name} {problem}, in the row: {' '.join(tokens)[:100]}", code=code)

    if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
        if not re.fullmatch(r"1(\.0*)?", tokens[-2]):
            raise build_error(
                "has an instance weight, but every basket counts once. Repeat or drop weighted rows",
                ErrorCode.UNSUPPORTED_SOURCE,
            )
        tokens = tokens[:-3]
    is_sparse = (tokens[0], tokens[-1]) == ("{", "}")
    fields = tokens[1:-1] if is_sparse else tokens
    if not {"{", "}", "'", '"'}.isdisjoint(fields):
        raise build_error("has an unclosed brace or quote")
    values = [None if field == "?" else _unquote_token(field) for field in fields]
    if not is_sparse:
        if len(values) != attribute_count:
            raise build_error(
                f"declares {attribute_count} attributes, but has {len(values)} values"
            )
        return values
    indices = [int(field[:18]) for field in fields[::2] if field.isdecimal()]
    if 2 * len(set(indices)) != len(fields) or max(indices, default=0) >= attribute_count:
        raise build_error(
            f"must have distinct indices below {attribute_count}, each with a value, as in "
            "{0 x, 3 y}"
        )
    return dict(zip(indices, values[1::2], strict=True))


def _require_declared_values(
    file_name: str, attribute: _ArffAttribute, values: Iterable[str | None]
) -> None:
    """Raise `InputError` if `attribute` is nominal and does not declare one of `values`."""
    if attribute.declared_values is None:
        return
    valid_values = {None, *attribute.declared_values}
    for value in values:
        if value not in valid_values:
            raise InputError(
                f'{file_name} has the undeclared value "{value}" for the attribute '
                f'"{attribute.name}". Add it to the @attribute line, or write ? for a missing value.',
                code=ErrorCode.INVALID_VALUE,
            )


def _iter_baskets(
    file_name: str, rows: list[_SparseRow], attributes: list[_ArffAttribute]
) -> Iterator[list[str]]:
    """Yield the items of each sparse row, including those of the defaults of omitted attributes."""
    item_defaults = {
        index: attribute.default
        for index, attribute in enumerate(attributes)
        if attribute.to_item(attribute.default)
    }
    items_by_cell: dict[tuple[int, str | None], str | None] = {}
    for row in rows:
        cells = (item_defaults | row).items()
        for index, value in (cell for cell in cells if cell not in items_by_cell):
            _require_declared_values(file_name, attributes[index], [value])
            items_by_cell[index, value] = attributes[index].to_item(value)
        yield list(filter(None, map(items_by_cell.__getitem__, cells)))
