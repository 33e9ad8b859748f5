"""Compile an SQL condition to a Polars expression in which every comparison has a checked type.

The logic is two-valued, unlike SQL's. A missing cell equals nothing, so `status <> 'void'` keeps it.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, ClassVar

import polars as pl
import sqlglot
from sqlglot import exp
from sqlglot.dialects.postgres import Postgres
from sqlglot.parsers.postgres import PostgresParser

from basketry.core.normalization import normalize_labels, normalize_width
from basketry.errors import ErrorCode, InputError, OptionError, Options
from basketry.reading.encoding.times import is_time_column, split_timestamps
from basketry.reading.selection.operands import ConditionOperands, OperandValues, ValueType

type ComparisonOperator = Callable[[pl.Expr, Any], pl.Expr]

_OPERATORS: dict[type[exp.Expr], ComparisonOperator] = {
    exp.EQ: operator.eq,
    exp.NullSafeEQ: operator.eq,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}
_SWAPPED_OPERATORS: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
}
_ERROR_CODES = {
    ValueType.NUMBER: ErrorCode.INVALID_NUMBER,
    ValueType.TIME: ErrorCode.INVALID_TIME,
    ValueType.CLOCK: ErrorCode.INVALID_TIME,
}
_UNQUOTED_DATE = re.compile(r"\d{4}( [-/] \d\d?){2}|(\d\d? [-/] ){2}\d{4}|\d\d?( - \d\d){2}")


class _ConditionDialect(Postgres):
    """PostgreSQL's syntax, as in Polars. Function calls stay as written, since Polars runs them."""

    class Tokenizer(Postgres.Tokenizer):
        IDENTIFIERS: ClassVar = ['"', "`"]

    class Parser(PostgresParser):
        FUNCTIONS: ClassVar[dict[str, Any]] = {}


def compile_sql(condition: str, operands: ConditionOperands) -> pl.Expr:
    """Return `condition` as an expression over `operands`, and over plain columns inside functions."""
    try:
        tree = sqlglot.parse_one(condition, dialect=_ConditionDialect)
    except sqlglot.errors.SqlglotError:
        raise build_condition_error(f"is not valid SQL: {condition}") from None
    for node in tree.find_all(exp.Sub, exp.Div):
        if _UNQUOTED_DATE.fullmatch(text := node.sql()):
            date = text.replace(" ", "")
            raise OptionError(
                Options(only=...),
                f" has {date}, which SQL evaluates as arithmetic. Write '{date}'.",
                code=ErrorCode.INVALID_CONDITION,
            )
    return _ConditionCompiler(operands).compile(tree)


def build_condition_error(reason: str) -> OptionError:
    """Return an error about `only` that gives `reason` and an example of a valid condition."""
    return OptionError(
        Options(only=...),
        f""" {reason.rstrip(".")}. A valid condition is: Country = 'France' and "Unit Price" > 0""",
        code=ErrorCode.INVALID_CONDITION,
    )


class _ConditionCompiler:
    """Translates an SQLGlot syntax tree, and registers the columns that it compares in `operands`."""

    def __init__(self, operands: ConditionOperands) -> None:
        self._operands = operands

    def compile(self, node: exp.Expr) -> pl.Expr:
        """Return a boolean expression that is never null."""
        if node.args.get("negate"):
            positive = node.copy()
            positive.set("negate", None)
            return ~self.compile(positive)
        left, right = node.this, node.args.get("expression")
        match node:
            case exp.Paren():
                return self.compile(left)
            case exp.And():
                return pl.all_horizontal(map(self.compile, node.flatten()))
            case exp.Or():
                return pl.any_horizontal(map(self.compile, node.flatten()))
            case exp.Not():
                return ~self.compile(left)
            case exp.NEQ() | exp.NullSafeNEQ():
                return ~self.compile(exp.EQ(this=left, expression=right))
            case exp.Between():
                low = self.compile(exp.GTE(this=left, expression=node.args["low"]))
                return low & self.compile(exp.LTE(this=left, expression=node.args["high"]))
            case exp.Column():
                return self.compile(exp.EQ(this=node.copy(), expression=exp.true()))
            case exp.Is() if isinstance(right, exp.Boolean):
                return self.compile(exp.EQ(this=left, expression=right))
        return self._compile_predicate(node).fill_null(False)

    def _compile_predicate(self, node: exp.Expr) -> pl.Expr:
        """Compile a leaf of the boolean tree. Forms that are not handled here are left to Polars."""
        left, right = (_remove_parentheses(node.args.get(key)) for key in ("this", "expression"))
        compare = _OPERATORS.get(type(node))
        if compare and _is_literal(left) and isinstance(right, exp.Column):
            return self.compile(
                _SWAPPED_OPERATORS.get(type(node), exp.EQ)(this=right, expression=left)
            )
        if isinstance(left, exp.Column):
            if isinstance(node, exp.Is) and isinstance(right, exp.Null):
                return self._compile_is_null(left.name)
            if isinstance(node, exp.Like) and right.is_string:
                return self._compile_like(left.name, right.name)
            if (
                isinstance(node, exp.In)
                and node.expressions
                and all(map(_is_literal, node.expressions))
            ):
                groups = groupby(sorted(node.expressions, key=_has_clock), _has_clock)
                return pl.any_horizontal(
                    self._compile_literal_comparison(left.name, operator.eq, list(group))
                    for _, group in groups
                )
            if compare and right and _is_literal(right):
                return self._compile_literal_comparison(left.name, compare, [right])
            if compare and isinstance(right, exp.Column):
                return self._compile_column_comparison(left.name, compare, right.name)
        if compare and right and right.is_number:  # Polars' SQL lets text fail this silently
            return compare(
                _compile_with_polars(left), (int if right.is_int else float)(right.to_py())
            )
        return _compile_with_polars(node)

    def _compile_is_null(self, name: str) -> pl.Expr:
        column = self._operands.load_values(name)
        values = column.cells if column.cells.dtype.is_nested() else column.texts
        return self._operands.add(name, values).is_null()

    def _compile_like(self, name: str, pattern: str) -> pl.Expr:
        """Evaluate LIKE on the distinct cells. Where labels are merged, it ignores case and spacing."""
        column = self._operands.load_values(name)
        texts = column.texts.to_frame("text")
        if column.folds_labels:
            texts = texts.select(
                normalize_width(normalize_labels(pl.first())).str.replace_all(r"\s+", " ")
            )
        like = exp.ILike if column.folds_labels else exp.Like
        node = like(this=exp.column("text"), expression=exp.Literal.string(pattern))
        return self._operands.add(name, texts.select(_compile_with_polars(node)).to_series())

    def _compile_column_comparison(
        self, left: str, compare: ComparisonOperator, right: str
    ) -> pl.Expr:
        """Compare two columns of one type. If either has only dates, times compare by day."""
        columns = {name: self._operands.load_values(name) for name in (left, right)}
        value_type, other_type = columns[left].value_type, columns[right].value_type
        if value_type != other_type:
            raise OptionError(
                Options(only=...),
                f' compares "{left}", a {value_type}, with "{right}", a {other_type}. '
                "Compare columns of the same type.",
                code=ErrorCode.INVALID_CONDITION,
            )
        for column in columns.values():
            _require_valid_cells(column, value_type)
        sides = {name: column.parse(value_type) for name, column in columns.items()}
        if value_type == ValueType.TIME and any(
            times.equals(times.dt.truncate("1d")) for times in sides.values()
        ):
            sides = {name: times.dt.truncate("1d") for name, times in sides.items()}
        return compare(
            self._operands.add(left, sides[left]), self._operands.add(right, sides[right])
        )

    def _compile_literal_comparison(
        self, name: str, compare: ComparisonOperator, nodes: Sequence[exp.Expr]
    ) -> pl.Expr:
        """Compare a column with one literal, or test whether it equals any of several."""
        column, is_equality = self._operands.load_values(name), compare is operator.eq
        literals = replace(
            column,
            cells=pl.Series(list(map(_get_literal_text, nodes)), dtype=pl.String),
            description="The condition",
            options=replace(column.options, missing=None, decimal="."),
            load_typed_texts=None,
        )
        if not column.texts.count():
            return pl.lit(literals.texts.has_nulls() and is_equality)
        value_type = _choose_comparison_type(column, literals, nodes[0], is_equality)
        if value_type == ValueType.TIME:
            options = replace(literals.options, day_first=column.times.day_first)
            literals = replace(literals, options=options)
        if len(invalid := literals.find_invalid(value_type)):
            raise OptionError(
                Options(only=...),
                f' compares "{name}" with {invalid[0]!r}, which is not a {value_type}.',
                code=ErrorCode.INVALID_CONDITION,
            )
        if not column.parse(value_type).count():
            raise build_condition_error(
                f'compares "{name}", which has "{column.texts.drop_nulls()[0]}", with a {value_type}'
            )
        if not is_equality:
            _require_valid_cells(column, value_type)
        values, constants = _parse_comparable(column, literals, value_type)
        operand = self._operands.add(name, values)
        if not is_equality:
            return compare(operand, pl.lit(constants[0], constants.dtype))
        is_listed = operand.is_in(
            pl.lit(constants.drop_nulls().to_list(), pl.List(constants.dtype))
        )
        return is_listed | self._compile_is_null(name) if constants.has_nulls() else is_listed


def _choose_comparison_type(
    column: OperandValues, literals: OperandValues, node: exp.Expr, is_equality: bool
) -> ValueType:
    """Choose the type of a comparison. `node` is the first of the `literals`."""
    if isinstance(node, exp.Boolean) or column.cells.dtype == pl.Boolean:
        return ValueType.BOOLEAN
    if node.is_number:
        return ValueType.NUMBER
    texts = literals.texts.drop_nulls()
    are_dates = is_time_column(texts) and not texts.str.contains(r"^\d+$").all()
    if column.value_type == ValueType.NUMBER and are_dates:  # such as spreadsheet day numbers
        return ValueType.TIME
    if column.value_type == ValueType.NUMBER and column.cells.dtype == pl.String and is_equality:
        return ValueType.NUMBER if _is_quoted_amount(column, literals) else ValueType.LABEL
    if column.value_type == ValueType.LABEL and not is_equality:
        return ValueType.TIME if are_dates else literals.value_type
    return column.value_type


def _is_quoted_amount(column: OperandValues, literals: OperandValues) -> bool:
    """Return whether the quoted `literals` are amounts to compare by value, as '9.5' with "9,50 €".

    Otherwise they are codes, for which '007' differs from '7' and '1.10' from '1.1'.
    """
    labels = column.parse(ValueType.LABEL)
    return (
        literals.texts.str.contains(r"^-?\d+(\.\d+)?$").all()
        and not literals.parse(ValueType.LABEL).is_in(labels.implode()).any()
        and not column.parse(ValueType.NUMBER).dtype.is_integer()
    )


def _parse_comparable(
    column: OperandValues, literals: OperandValues, value_type: ValueType
) -> tuple[pl.Series, pl.Series]:
    """Parse both sides to one dtype. Dates with no time of day compare whole days."""
    values, constants = column.parse(value_type), literals.parse(value_type)
    if value_type == ValueType.NUMBER and values.dtype != constants.dtype:
        return values.cast(pl.Float64), constants.cast(pl.Float64)
    if value_type == ValueType.TIME:
        if column.times.utc is not None and literals.times.utc is not None:
            return column.times.utc, literals.times.utc
        if not split_timestamps(literals.texts)["clock"].count():
            return values.dt.truncate("1d"), constants
    return values, constants


def _require_valid_cells(column: OperandValues, value_type: ValueType) -> None:
    """Raise `InputError` if `column` has a cell that is neither missing nor of `value_type`."""
    if len(invalid := column.find_invalid(value_type)):
        raise InputError(
            f'{column.description} has "{invalid[0]}", so ',
            Options(only=...),
            f" cannot compare it as a {value_type}. If it marks a missing value, add ",
            Options(missing=invalid[0]),
            ".",
            code=_ERROR_CODES.get(value_type, ErrorCode.INVALID_VALUE),
        )


def _is_literal(node: exp.Expr) -> bool:
    """Return whether `node` is a literal, including a typed one such as DATE '2024-01-31'."""
    node = node.this if isinstance(node, exp.Cast) else node
    return node.is_string or node.is_number or isinstance(node, exp.Boolean)


def _get_literal_text(node: exp.Expr) -> str:
    """Return the unquoted text of a literal. A TIMESTAMP without a time of day gets midnight."""
    if isinstance(node, exp.Cast):
        is_midnight = node.to.is_type("timestamp") and ":" not in node.name
        return _get_literal_text(node.this) + " 00:00" * is_midnight
    return node.name if node.is_string else node.sql()


def _has_clock(literal: exp.Expr) -> bool:
    return ":" in _get_literal_text(literal)


def _remove_parentheses(node: Any) -> Any:
    return node.unnest() if isinstance(node, exp.Paren) else node


def _compile_with_polars(node: exp.Expr) -> pl.Expr:
    return pl.sql_expr(node.sql(dialect=_ConditionDialect))
