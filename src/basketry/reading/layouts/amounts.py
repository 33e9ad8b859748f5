"""The monetary amount of each order line: its `amount`, or its `price` times its quantity."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.errors import ErrorCode, InputError, Options, describe_exception, quote_names
from basketry.reading.encoding.encoder import EncodedColumn
from basketry.reading.encoding.number_encoder import NumberEncoder
from basketry.reading.encoding.numbers import NumberUnits, find_currencies
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import parse_amount_expression
from basketry.reading.tables import RowBatch
from basketry.runtime import parallel
from basketry.runtime.array_types import FloatArray, Int32Array

_MIN_COMPARED_LINES = 10
_ORDER_TOTAL_SAMPLE_LINES = 5000


class LineAmountReader:
    """Encodes the columns that a line's amount is computed from, and computes it."""

    def __init__(self, reader: TableReader) -> None:
        self._reader = reader
        self.role = next(filter(reader.options.has, ("price", "amount")), None)
        """The role that gives the amounts, or None if the read has no amounts."""
        self._operands = reader.resolve_columns("price", "amount")
        if self.role == "price":
            self._operands += reader.resolve_columns("quantity")
        self.encoders = {
            name: self._create_encoder(name)
            for name in self._operands
            if name not in reader.product_columns
        }
        """By column, for the operands that have a value per line."""
        self.batches: list[dict[str, NDArray[Any]]] = []
        """The results of `encode`, which the caller appends."""

    def _create_encoder(self, name: str) -> NumberEncoder:
        reader = self._reader
        parse = partial(self._parse_operand, name)
        return NumberEncoder(reader.describe_column(name), reader.options.missing_values, parse)

    def _parse_operand(self, name: str, texts: pl.Series) -> FloatArray:
        if name in self._reader.resolve_columns("quantity"):
            return self._reader.parse_numbers(name, texts, NumberUnits.QUANTITIES)
        require_one_currency(self._reader, name, find_currencies(texts))
        return self._reader.parse_numbers(name, texts, NumberUnits.CURRENCIES)

    def encode(self, batch: RowBatch) -> dict[str, NDArray[Any]]:
        return {
            name: encoder.encode(batch.columns[name]) for name, encoder in self.encoders.items()
        }

    def compute_amounts(self, product_columns: dict[str, EncodedColumn]) -> list[FloatArray]:
        """Return each line's amount or NaN, by batch. This empties `batches`."""
        operands = {}
        for name in self._operands:
            if name in self.encoders:
                operands[name] = self.encoders[name].finish(
                    [batch.pop(name) for batch in self.batches]
                )
            else:
                encoder, column = self._create_encoder(name), product_columns[name]
                (prices,) = encoder.finish([encoder.encode(column.values)])
                by_entry = np.append(prices, np.nan)[column.code_table]
                operands[name] = [by_entry.take(entries) for entries in column.entries]
        return parallel.map_tasks(
            self._combine_operands, list(zip(*operands.values(), strict=True))
        )

    def _combine_operands(self, operands: tuple[FloatArray, ...]) -> FloatArray:
        if (expression := parse_amount_expression(self._reader.options.amount)) is None:
            # A return may have a negative price and a negative quantity at once.
            return operands[0] if len(operands) == 1 else _multiply_signed(*operands)
        names = dict.fromkeys(expression.meta.root_names())
        frame = pl.DataFrame(dict(zip(names, operands, strict=True)), nan_to_null=True)
        try:
            return frame.select(expression.cast(pl.Float64)).to_series().to_numpy()
        except pl.exceptions.PolarsError as error:
            raise InputError(
                Options(amount=...),
                f" cannot be computed: {describe_exception(error)}.",
                code=ErrorCode.INVALID_VALUE,
            ) from None


def _multiply_signed(prices: FloatArray, quantities: FloatArray) -> FloatArray:
    amounts = prices * quantities
    negative = np.flatnonzero(prices < 0)
    amounts[negative] = -np.abs(amounts[negative])
    return amounts


def require_one_currency(reader: TableReader, column: str, currencies: list[str]) -> None:
    if len(currencies) > 1:
        raise InputError(
            f"{reader.describe_column(column)} has the currencies {quote_names(currencies, 4)}, which "
            "cannot be added up. Keep one with ",
            Options(only=...),
            ", or convert them.",
            code=ErrorCode.MIXED_CURRENCIES,
        )


def reject_order_totals(
    reader: TableReader,
    basket_indices: list[Int32Array],
    item_indices: list[Int32Array],
    amounts: list[FloatArray],
    basket_count: int,
) -> None:
    """Raise if the `amounts` of the lines repeat the total of their basket, and so cannot be summed.

    The sample has all lines of the first baskets, in whichever batches they are.
    """
    last_basket = basket_count * _ORDER_TOTAL_SAMPLE_LINES // max(sum(map(len, amounts)), 1)
    rows = [np.flatnonzero(baskets <= last_basket) for baskets in basket_indices]
    columns: dict[str, list[Any]] = {
        "basket": basket_indices,
        "item": item_indices,
        "amount": amounts,
    }
    sample = {
        name: np.concatenate(list(map(np.take, batches, rows, strict=True)))
        for name, batches in columns.items()
    }
    pairs = pl.DataFrame(sample, nan_to_null=True).drop_nulls().unique(["basket", "item"])

    def measure_constant_fraction(group: str) -> float:
        """Return the fraction of the lines in a `group` of several whose amounts are all equal."""
        shared = pairs.filter(pl.len().over(group) > 1)
        is_constant = shared.select(pl.col("amount").n_unique().over(group) == 1).to_numpy()
        return float(is_constant.mean()) if len(shared) >= _MIN_COMPARED_LINES else 0

    if measure_constant_fraction("basket") > 0.95 > 2 * measure_constant_fraction("item"):
        raise InputError(
            f"{reader.describe_column(reader.resolve_columns('amount')[0])} has the same value on "
            "all lines of an order, so it is the order's total. Name the column of line totals with ",
            Options(amount=...),
            ", or that of unit prices with ",
            Options(price=...),
            ".",
            code=ErrorCode.INVALID_VALUE,
        )
