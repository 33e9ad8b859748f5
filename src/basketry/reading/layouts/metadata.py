"""Read `BasketMetadata`: each basket's customer, time and controls, and each item's amount."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from basketry.core.basket_metadata import BasketMetadata
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import strip_zero_fraction
from basketry.core.summary import format_count
from basketry.errors import ErrorCode, InputError, Message, Options
from basketry.reading.encoding.cells import MISSING
from basketry.reading.encoding.encoder import EncodedColumn, decode_values
from basketry.reading.encoding.times import (
    parse_step_numbers,
    parse_times,
    parse_times_of_day,
    parse_times_or_null,
)
from basketry.reading.layouts.attributes import AttributeItems, add_attributes
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.gathering import iter_entry_indices
from basketry.reading.layouts.order_lines import OrderLines
from basketry.reading.layouts.overlaps import REPEATED_ORDERS
from basketry.reading.layouts.statuses import DROP_REASONS, classify_rows
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.options import NULL_WORDS
from basketry.reading.vocabulary import parse_concepts
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, FloatArray, Int32Array, IntArray

PLACEHOLDER_CUSTOMERS = "placeholder customers, read as anonymous"
"""A key of `Summary.merged`."""
_PLACEHOLDER_RANKS = 20
"""Only so many of the most frequent customers are examined."""
_MIN_BASKETS_PER_CONTROL_VALUE = 3
_CASE_COLUMN = re.compile("case|trace|sequence", re.IGNORECASE)
"""The name of an event log's column of cases, in which 0 is an ordinary identifier."""


def _is_placeholder(customer: str, *, is_frequent: bool) -> bool:
    """A word such as "Guest" always is one. A number such as 0 or 9999 is if it `is_frequent`."""
    concepts = parse_concepts(customer)
    if "anonymous" in concepts and concepts <= {"anonymous", "customer", "user", "sale"}:
        return True
    return (
        concepts == {"id", "customer"}  # "No customer"
        or customer in NULL_WORDS
        or (is_frequent and bool(re.fullmatch(r"\D*(0+|-1|9{3,})(\.0)?|\W+", customer)))
    )


class MetadataBuilder:
    """Reduces per-line columns to the per-basket values in `metadata`.

    `basket_indices` has each line's basket, in the same batches as the columns.
    """

    def __init__(
        self, reader: TableReader, basket_indices: list[Int32Array], n_baskets: int
    ) -> None:
        self._reader, self._basket_indices, self._n_baskets = reader, basket_indices, n_baskets
        self.metadata = BasketMetadata(parse_errors=reader.role_errors)
        self.has_conflict = np.zeros(n_baskets, np.bool_)
        """Masks the baskets whose lines differ in their customer, a control or their time."""

    def add_roles(self, columns: dict[str, EncodedColumn]) -> None:
        """Add the customers, controls and times, from whichever of `columns` have those roles.

        An inferred role that proves to be blank, or a constant control, is discarded.
        """
        reader = self._reader
        for name in reader.resolve_columns("customer"):
            customers = self._read_labels(name, _merge_float_spellings(columns[name]))
            if not _CASE_COLUMN.match(name):
                customers = self._anonymize_placeholders(customers)
            if customers.count() or not reader.discard_inferred_column("customer", name):
                self.metadata = replace(self.metadata, customers=customers.alias("customer"))
        controls = [
            self._read_labels(name, columns[name]) for name in reader.resolve_columns("control")
        ]
        max_values = max(self._n_baskets / _MIN_BASKETS_PER_CONTROL_VALUE, 3)
        controls = [
            control
            for control in controls
            if 1 < control.n_unique() <= max_values
            or not reader.discard_inferred_column("control", control.name)
        ]
        if controls:
            self.metadata = replace(self.metadata, controls=pl.DataFrame(controls))
        if names := reader.resolve_columns("time"):
            with reader.defer_errors("time"):
                self._add_times(names, columns)

    def _anonymize_placeholders(self, customers: pl.Series) -> pl.Series:
        """Replace by null the values, such as "Guest" or "0", that a till enters for any stranger."""
        counts = (
            customers.drop_nulls().value_counts(sort=True, name="\0count").head(_PLACEHOLDER_RANKS)
        )
        if not len(counts):
            return customers
        values, typical_count = counts.to_series(), counts.to_series(1)[len(counts) // 2]
        is_placeholder = [
            _is_placeholder(str(value), is_frequent=count >= 3 * typical_count)
            for value, count in counts.rows()
        ]
        is_anonymous = customers.is_in(values.filter(is_placeholder).implode()).fill_null(False)
        self._reader.statistics.merged[PLACEHOLDER_CUSTOMERS] += int(is_anonymous.sum())
        return customers.set(is_anonymous, None)

    def add_amounts(
        self,
        lists: ItemLists,
        item_indices: list[Int32Array],
        codes: Int32Array,
        amounts: list[FloatArray],
    ) -> None:
        """Sum the `amounts` of the lines for each entry of `lists`. An entry with none gets NaN.

        A line's item has the code `codes[item_index]`.
        """
        totals, has_amount = np.zeros(len(lists.codes)), np.zeros(len(lists.codes), np.bool_)
        entry_batches = iter_entry_indices(lists, self._basket_indices, item_indices, codes)
        for entry_indices, values in zip(entry_batches, amounts, strict=True):
            present = ~is_nan if (is_nan := np.isnan(values)).any() else slice(None)
            np.add.at(totals, entry_indices[present], values[present])
            has_amount[entry_indices[present]] = True
        totals[~has_amount] = np.nan
        self.metadata = replace(self.metadata, amounts=totals)

    def add_returns(self, lines: OrderLines, item_name: str, item_key_by_value: pl.Series) -> None:
        """Keep the returned `lines` whose item, in the column `item_name`, is also among the purchases.

        `item_key_by_value` has the catalogue's key for each value of that column, or null. A line's
        customer is null if it is anonymous or has no purchase.
        """
        reader, items = self._reader, lines.columns[item_name]
        columns = {"item": decode_values(item_key_by_value, np.concatenate(items.to_codes()))}
        for name in reader.resolve_columns("customer"):
            columns["customer"] = self._match_customers(lines.columns[name])
        if self.metadata.times is not None:
            date_name, *clock_names = reader.resolve_columns("time")
            day_first = bool(reader.column_formats[date_name].get("day_first"))
            dates = lines.columns[date_name].decode()
            columns["time"] = parse_times_or_null(dates, date_name, day_first).local
            for name in clock_names:
                clocks = parse_times_of_day(lines.columns[name].decode())
                columns["time"] = _combine_date_and_clock(columns["time"], clocks)
        if lines.amounts:
            columns["amount"] = pl.Series(np.abs(np.concatenate(lines.amounts)), nan_to_null=True)
        self.metadata = replace(self.metadata, returns=pl.DataFrame(columns).drop_nulls("item"))

    def _match_customers(self, column: EncodedColumn) -> pl.Series:
        """Return each cell of `column` as `metadata.customers` spells it, or null if that lacks it."""
        assert self.metadata.customers is not None
        known = self.metadata.customers.drop_nulls().unique()
        distinct_codes, indices = np.unique(np.concatenate(column.to_codes()), return_inverse=True)
        names = decode_values(column.values, distinct_codes)
        codes = Catalogue.from_frame(known.to_frame("label")).find_codes(names)
        return decode_values(known, codes[indices])

    def _find_first_codes(self, line_codes: Sequence[IntArray]) -> Int32Array:
        """Return each basket's first non-missing code in the batches `line_codes`, or `MISSING`."""
        first_codes = np.full(self._n_baskets, MISSING, np.int32)
        # Lines are written in reverse order, so that a basket's first line is written last.
        for baskets, codes in zip(self._basket_indices[::-1], line_codes[::-1], strict=True):
            present = (
                slice(None, None, -1)
                if codes.min(initial=0) >= 0
                else np.flatnonzero(codes >= 0)[::-1]
            )
            first_codes[baskets[present]] = codes[present]
        return first_codes

    def _read_labels(self, name: str, column: EncodedColumn) -> pl.Series:
        """Return each basket's value of the customer or control `column`: the first if its lines differ."""
        labels, label_indices = self._reader.merge_labels(column)
        line_codes = column.to_codes(label_indices)
        first_codes = self._find_first_codes(line_codes)

        if n_conflicts := self._record_conflicts(first_codes, line_codes):
            self._reader.statistics.warnings.append(
                Message(
                    f'In {format_count(n_conflicts, "basket")}, the lines differ in "{name}", and '
                    "the first value is used. If those are separate orders, add that column to ",
                    Options(basket=...),
                    ".",
                )
            )
        return decode_values(labels, first_codes).alias(name)

    def _record_conflicts(
        self, first_codes: IntArray, line_codes: Sequence[IntArray], values: IntArray | None = None
    ) -> int:
        """Add to `has_conflict` the baskets with a line that differs from the first, and count them.

        If codes may differ for equal values, `values` has the value of each code.
        """
        first_values = first_codes if values is None else values.take(first_codes)

        def find_conflicts(batch: int) -> Int32Array:
            baskets, codes = self._basket_indices[batch], line_codes[batch]
            is_different = first_values.take(baskets) != (
                codes if values is None else values.take(codes)
            )
            return baskets.compress(is_different & (codes != MISSING))

        has_conflict = np.zeros(self._n_baskets, np.bool_)
        for baskets in parallel.map_tasks(find_conflicts, range(len(line_codes))):
            has_conflict[baskets] = True
        self.has_conflict |= has_conflict
        return int(np.count_nonzero(has_conflict))

    def _add_times(self, names: list[str], columns: dict[str, EncodedColumn]) -> None:
        """Parse the times from `names`: a timestamp column, or a date and a time-of-day column."""
        reader, (date_name, *clock_names) = self._reader, names
        column_format, day_first = reader.column_formats[date_name], reader.options.day_first
        first_times = self._read_first_times(columns[date_name])
        may_be_steps = not clock_names and "time" not in reader.plan.inferred
        if may_be_steps and (steps := parse_step_numbers(first_times)) is not None:
            self.metadata = replace(self.metadata, steps=steps.alias("step"))
            return
        local, utc, column_format["day_first"] = parse_times(
            first_times,
            reader.describe_column(date_name),
            column_format.get("day_first") if day_first is None else day_first,
        )
        for name in clock_names:
            values = self._read_first_times(columns[name])
            distinct = values.unique().drop_nulls().sort()
            clocks = parse_times_of_day(distinct)
            if len(invalid := distinct.filter(clocks.is_null())):
                raise InputError(
                    f'{reader.describe_column(name)} has "{invalid[0]}", which is not a time of '
                    "day. Export the column in a format such as 14:30.",
                    code=ErrorCode.INVALID_TIME,
                )
            since_midnight = values.replace_strict(distinct, clocks, default=None)
            local, utc = _combine_date_and_clock(local, since_midnight), None
        self.metadata = replace(self.metadata, times=local.alias("time"), utc_times=utc)

    def _read_first_times(self, column: EncodedColumn) -> pl.Series:
        """Return each basket's first non-missing value in a time `column`, unparsed."""
        line_codes: Sequence[IntArray] = column.entries  # a `TimeEncoder` makes them the codes
        if not column.values.dtype.is_temporal():
            null_markers = [*self._reader.options.missing_values, *NULL_WORDS]
            is_missing = column.values.cast(pl.String).is_in(null_markers).to_numpy()
            codes = np.where(is_missing, MISSING, np.arange(len(is_missing)))
            line_codes = column.to_codes(codes.astype(np.int32))
        first_codes = self._find_first_codes(line_codes)
        has_moments = column.values.dtype.is_temporal() and len(column.values)
        moments = column.values.to_physical().fill_null(0).to_numpy() if has_moments else None
        self._record_conflicts(first_codes, line_codes, moments)
        return decode_values(column.values, first_codes)


def _combine_date_and_clock(dates: pl.Series, since_midnight: pl.Series) -> pl.Series:
    return dates.dt.truncate("1d") + since_midnight.fill_null(timedelta())


def _merge_float_spellings(ids: EncodedColumn) -> EncodedColumn:
    """Replace "17850.0" by "17850" if `ids` has both, as files from different exporters may."""
    if ids.values.dtype != pl.String:
        return ids
    integers = ids.values.to_frame().select(strip_zero_fraction(pl.first())).to_series()
    return ids.with_values(integers.zip_with(integers.is_duplicated(), ids.values))


def add_basket_columns(reader: TableReader, builder: BasketsBuilder) -> None:
    """Add the metadata and attributes in `reader.basket_columns` to `builder`, a basket per row."""
    columns, n_rows = reader.basket_columns, reader.n_rows
    rows = np.arange(n_rows, dtype=np.int32)
    batch_sizes = [len(batch) for batch in next(iter(columns.values())).entries]
    metadata_builder = MetadataBuilder(reader, np.split(rows, np.cumsum(batch_sizes)[:-1]), n_rows)
    metadata_builder.add_roles(columns)
    builder.metadata = metadata_builder.metadata
    if reader.options.purchases_only and (kinds := classify_rows(reader, columns)):
        builder.drop_masks |= {
            reason: np.concatenate(kinds) == kind for kind, reason in DROP_REASONS.items()
        }
    if reader.plan.preset_name and builder.keys is not None:
        builder.drop_masks[REPEATED_ORDERS] = _mask_repeated_receipts(builder)
    attributes = [
        AttributeItems.from_column(reader, name, columns[name], rows, n_rows)
        for name in reader.resolve_columns("attributes")
    ]
    add_attributes(builder, attributes)


def _mask_repeated_receipts(builder: BasketsBuilder) -> BoolArray:
    """Mask each basket that a later one repeats with the same key, items and status."""
    receipts = pl.DataFrame(
        {"key": builder.keys, "items": builder.lists.factorize_rows(), **builder.drop_masks}
    )
    return (~receipts.to_struct().is_last_distinct() & receipts["key"].is_not_null()).to_numpy()
