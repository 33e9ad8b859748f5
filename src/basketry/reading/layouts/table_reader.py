"""Column lookup, encoding and batch iteration that all layouts share."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from basketry.core.basket_metadata import Roles
from basketry.core.catalogue import Catalogue
from basketry.core.column_format import ColumnFormat
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import to_column_key
from basketry.errors import ErrorCode, InputError, Message, Options
from basketry.reading.encoding.encoder import DictionaryEncoder, EncodedColumn, decode_values
from basketry.reading.encoding.numbers import NumberUnits, parse_numbers
from basketry.reading.encoding.spellings import MergedLabels, merge_spellings
from basketry.reading.encoding.time_encoder import TimeEncoder
from basketry.reading.inference.planning import Plan
from basketry.reading.layouts.builder import BasketsBuilder, combine_key_columns
from basketry.reading.layouts.row_sources import PositionalRowSource
from basketry.reading.options import (
    BASKET_LEVEL_OPTIONS,
    ITEM_LEVEL_OPTIONS,
    ROLES,
    ReadOptions,
    parse_amount_expression,
)
from basketry.reading.read_statistics import ReadStatistics
from basketry.reading.tables import RowBatch, Table, find_columns
from basketry.runtime.array_types import FloatArray, IntArray


class TableReader:
    """The state of one read of `table` according to `plan`, with an optional table of `products`."""

    def __init__(
        self, table: Table, plan: Plan, statistics: ReadStatistics, products: Table | None = None
    ) -> None:
        self.table, self.plan, self.statistics, self.products = table, plan, statistics, products
        self.options: ReadOptions = plan.options
        self.n_rows = 0
        """The number of rows that `map_batches` has passed on, without the dropped ones."""
        self.basket_columns: dict[str, EncodedColumn] = {}
        """The basket-level columns, such as key and customer, that `map_basket_rows` has encoded."""
        self.column_formats: defaultdict[str, ColumnFormat] = defaultdict(
            ColumnFormat, {name: fitted.copy() for name, fitted in plan.column_formats.items()}
        )
        """By column, the format that `plan` fixes, extended by what this read infers."""
        self.role_errors: dict[str, InputError] = {}
        """By role, the errors that were deferred."""
        for role, error in plan.role_errors.items():
            self._record_role_error(role, error)
        self.product_columns: set[str] = set()
        """The item-level columns to read from `products`, because `table` lacks them."""
        if products is not None:
            table_keys = set(map(to_column_key, table.columns))
            self.product_columns = {
                products.find_column(name)
                for name in self.options.get_column_names(*ITEM_LEVEL_OPTIONS)
                if to_column_key(name) not in table_keys
            }

    @property
    def normalizes_key_width(self) -> bool:
        """Whether order lines whose keys differ only in character width belong to one basket."""
        return (
            self.table.is_from_file and self.options.merge_labels and self.options.layout == "long"
        )

    def resolve_columns(self, *options: str) -> list[str]:
        """Return the exact names of the columns that the values of `options` refer to."""
        names = self.options.get_column_names(*options)
        if options == ("columns",):  # the only option that takes ranges
            return find_columns(self.table.name, self.table.columns, names)
        by_key = {to_column_key(name): name for name in self.product_columns}
        return [by_key.get(to_column_key(name)) or self.table.find_column(name) for name in names]

    def resolve_roles(self) -> Roles:
        """Return the column name, or the list of several, of each role that is in use."""
        columns_by_role = {
            role: self.resolve_columns(role)
            for role in ROLES
            if not (role == "item_list" and self.table.is_ragged)
        }
        if parse_amount_expression(self.options.amount) is not None:
            columns_by_role["amount"] = [str(self.options.amount)]
        return {
            role: names if len(names) > 1 else names[0]
            for role, names in columns_by_role.items()
            if names
        }

    def discard_inferred_column(self, role: str, name: str) -> bool:
        """Remove the column `name` from `role`, unless the user named it. Return whether it was removed."""
        if role not in self.plan.inferred or isinstance(getattr(self.options, role), Mapping):
            return False
        remaining = [column for column in self.resolve_columns(role) if column != name]
        changes: dict[str, Any] = {
            role: remaining if len(remaining) > 1 else next(iter(remaining), None)
        }
        self.options = replace(self.options, **changes)
        return True

    @contextmanager
    def defer_errors(self, role: str) -> Iterator[None]:
        """If `role` was inferred, record an `InputError` in place of raising it.

        It is raised only when the role is accessed, so a role that nobody asked for cannot fail a read.
        """
        try:
            yield
        except InputError as error:
            if role not in self.plan.inferred:
                raise
            self._record_role_error(role, error)

    def _record_role_error(self, role: str, error: InputError) -> None:
        noun = "time" if role == "time" else "revenue"
        self.statistics.warnings.append(Message(f"No {noun} was read. ", error.message))
        self.role_errors[role] = InputError(error.message, code=error.code)

    def resolve_item_columns(self) -> list[str]:
        """Return `columns`, by default all columns that have no role and are not ignored, and `target`."""
        selected = self.resolve_columns("columns")
        excluded = {*self.resolve_columns(*BASKET_LEVEL_OPTIONS), *self.plan.ignored_columns}
        remaining = [name for name in self.table.columns if name not in excluded]
        return list(dict.fromkeys([*(selected or remaining), *self.resolve_columns("target")]))

    def describe_column(self, column: str) -> str:
        """Return the subject of a message about `column`, such as 'The column "sku" of a.csv'."""
        return f'The column "{column}" of {self._get_table(column).name}'

    def _get_table(self, column: str) -> Table:
        return self.products if self.products and column in self.product_columns else self.table

    def parse_numbers(
        self, column: str, texts: pl.Series, units: NumberUnits = NumberUnits.SYMBOLS
    ) -> FloatArray:
        """Parse the distinct `texts` of `column`, and record its decimal mark."""
        column_format = self.column_formats[column]
        numbers, column_format["decimal"] = parse_numbers(
            texts,
            self.describe_column(column),
            column_format.get("decimal") or self.options.decimal,
            units,
            partial(self._get_table(column).load_numeric_cell_texts, column),
        )
        return numbers

    def create_encoder(self, column: str) -> DictionaryEncoder:
        """Return a new encoder that suits the roles of `column`."""
        normalizes_width = self.normalizes_key_width and column in self.resolve_columns("basket")
        is_time_only = (
            column in self.resolve_columns("time")
            and self.resolve_columns(*ROLES).count(column) == 1
        )
        encoder_class = (
            TimeEncoder if is_time_only and self.options.layout == "long" else DictionaryEncoder
        )
        return encoder_class(
            self.describe_column(column),
            normalizes_labels=self.table.is_from_file,
            normalizes_width=normalizes_width,
        )

    def merge_labels(self, column: EncodedColumn) -> MergedLabels:
        """Apply `merge_spellings` to a `column` that is not the item's, leaving `statistics` as is."""
        return merge_spellings(
            column.values,
            column.counts,
            self.options,
            ReadStatistics("", ""),
            from_file=self.table.is_from_file,
        )

    def map_batches[Result](
        self, columns: Sequence[str], function: Callable[[RowBatch], Result]
    ) -> list[Result]:
        """Apply `function` to each batch of `columns` in parallel, and record the row counts."""
        results, self.statistics.rows, dropped = self.table.map_batches(columns, function)
        self.statistics.dropped += dropped
        self.n_rows = self.statistics.rows - dropped.total()
        return results

    def map_basket_rows[Result](
        self, columns: Sequence[str], function: Callable[[RowBatch], Result]
    ) -> list[Result]:
        """Run `map_batches` for a layout with one basket per row, and also fill `basket_columns`."""
        encoders = {
            name: self.create_encoder(name) for name in self.resolve_columns(*BASKET_LEVEL_OPTIONS)
        }

        def process_batch(batch: RowBatch) -> tuple[Result, dict[str, IntArray]]:
            tokens = {
                name: encoder.tokenize(batch.columns[name]) for name, encoder in encoders.items()
            }
            return function(batch), tokens

        batches = self.map_batches([*columns, *encoders], process_batch)
        self.basket_columns = {
            name: encoder.finish([tokens[name] for _, tokens in batches])
            for name, encoder in encoders.items()
        }
        return [result for result, _ in batches]

    def create_builder(self, lists: ItemLists, catalogue: Catalogue) -> BasketsBuilder:
        """Combine `lists`, one per row, with the keys and groups in `basket_columns`."""
        key_columns = [
            self.basket_columns[name].decode().alias(name)
            for name in self.resolve_columns("basket")
        ]
        keys = combine_key_columns(key_columns) if key_columns else None
        groups = None
        if group_names := self.resolve_columns("group"):
            column = self.basket_columns[group_names[0]]
            labels, codes = self.merge_labels(column)
            groups = decode_values(labels, np.concatenate(column.to_codes(codes))).alias("group")
        if keys is not None and not self.plan.keys_may_repeat:
            self._require_unique_keys(keys.drop_nulls())
        row_source = PositionalRowSource(self.table, self.n_rows)
        return BasketsBuilder(lists, catalogue, keys, groups, row_source=row_source)

    def _require_unique_keys(self, keys: pl.Series) -> None:
        if len(duplicates := keys.filter(keys.is_duplicated())):
            raise InputError(
                f'{self.table.name} has the basket "{duplicates[0]}" on several rows, but ',
                Options(layout=self.options.layout),
                " requires one row per basket. For order lines, add ",
                Options(item=...),
                ".",
                code=ErrorCode.DUPLICATE_KEY,
            )
