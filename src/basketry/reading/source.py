"""Read opened tables according to a plan, and build the final `BasketData`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from basketry.core.basket_data import BasketData
from basketry.core.normalization import to_column_key
from basketry.errors import quote_names
from basketry.reading.derived_columns import add_key_columns, fill_key_down, fill_order_fields
from basketry.reading.files import translate_read_errors
from basketry.reading.fitted import collect_resolved_options, record_fitted_reading
from basketry.reading.inference.planning import Plan
from basketry.reading.inference.roles import infer_roles
from basketry.reading.layouts.builder import BasketsBuilder
from basketry.reading.layouts.key_validation import KeyRestartError
from basketry.reading.layouts.lists import read_lists
from basketry.reading.layouts.long import read_long
from basketry.reading.layouts.metadata import add_basket_columns
from basketry.reading.layouts.onehot import read_onehot
from basketry.reading.layouts.products import find_name_column
from basketry.reading.layouts.table import read_table
from basketry.reading.layouts.table_reader import TableReader
from basketry.reading.layouts.text import read_text
from basketry.reading.options import ReadOptions
from basketry.reading.read_statistics import ReadStatistics
from basketry.reading.selection.row_filter import filter_rows
from basketry.reading.tables import Table

_READERS_BY_LAYOUT: dict[str | None, Callable[[TableReader], BasketsBuilder]] = {
    "lists": read_lists,
    "long": read_long,
    "onehot": read_onehot,
    "table": read_table,
    "text": read_text,
}


@dataclass(frozen=True)
class TableSource:
    """Opened `tables` that are read as one, with the table of `products` and all input `paths`."""

    tables: Sequence[Table]
    products: Table | None
    paths: tuple[Path, ...]

    def _concatenate_tables(self, plan: Plan) -> Table:
        return Table.concatenate(self.tables, plan.options.get_column_names())

    def infer_roles(self, plan: Plan) -> Plan:
        """Return `plan` with the open roles of order lines or of receipts inferred from the data."""
        options, table = plan.options, self._concatenate_tables(plan)
        if options.layout != "long" and (not options.has("item_list") or table.is_ragged):
            return plan
        with translate_read_errors(table.name):
            plan = infer_roles(table, plan)
        if self.products and plan.options.label is None and not options.has("level"):
            plan = replace(
                plan, options=replace(plan.options, label=find_name_column(self.products))
            )
        return plan

    def read(self, plan: Plan) -> BasketData:
        """Read the tables according to `plan`, and again if its key proves to restart."""
        try:
            return self._read_once(plan)
        except KeyRestartError as error:
            restart = f"{quote_names(plan.options.get_column_names('basket'))} restarts"
            options = replace(plan.options, basket=error.key)
            return self._read_once(
                replace(
                    plan,
                    options=options,
                    choices=[*plan.choices, restart],
                    inferred=plan.inferred - {"basket"},
                )
            )

    def _prepare_table(self, plan: Plan) -> Table:
        """Concatenate the tables, add their derived columns, and keep the rows that satisfy `only`."""
        table, options = self._concatenate_tables(plan), plan.options
        if options.layout == "long":
            key_names = options.get_column_names("basket")
            for name in plan.first_line_keys:
                table = fill_key_down(table, name)
            table = add_key_columns(table, key_names, [each.name for each in self.tables])
            tested = set(map(table.find_column, options.get_column_names("status")))
            condition = to_column_key("" if options.only is None else options.only)
            fields = [
                name
                for name in plan.sparse_columns
                if name in tested or to_column_key(name) in condition
            ]
            table = fill_order_fields(table, list(map(table.find_column, key_names)), fields)
        return filter_rows(table, options)

    def _read_once(self, plan: Plan) -> BasketData:
        with translate_read_errors(self.tables[0].name):
            table = self._prepare_table(plan)
        statistics = ReadStatistics(
            table.name,
            str(plan.options.layout),
            list(plan.choices),
            warnings=list(plan.warnings),
            files=self.paths,
        )
        reader = TableReader(table, plan, statistics, self.products)
        with translate_read_errors(table.name):
            builder = _READERS_BY_LAYOUT[plan.options.layout](reader)
            if reader.basket_columns:
                add_basket_columns(reader, builder)
        baskets = build_basket_data(builder, statistics, plan.options)
        has_named_keys = not plan.inferred & {"basket", "item"}
        is_money_implicit = has_named_keys and bool(plan.inferred & {"price", "amount"})
        summary = replace(
            baskets.summary,
            roles=reader.resolve_roles(),
            _has_default_revenue=baskets.metadata.amounts is not None and not is_money_implicit,
            preset=plan.preset_name,
        )
        return replace(
            baskets,
            summary=summary,
            fitted_reading=record_fitted_reading(reader),
            read_options=collect_resolved_options(reader),
        )


def build_basket_data(
    builder: BasketsBuilder, statistics: ReadStatistics, options: ReadOptions
) -> BasketData:
    """Drop the masked and oversized baskets of `builder`, and return the rest with their summary.

    A dropped basket's rows are counted in `statistics` under the first reason that applies.
    """
    if limit := options.max_basket_size:
        builder.drop_masks[f"in baskets of more than {limit:,} items"] = builder.lists.sizes > limit
    keep = np.ones(len(builder.lists), np.bool_)
    for reason, mask in builder.drop_masks.items():
        is_dropped = mask & keep
        row_counts = is_dropped if builder.row_counts is None else builder.row_counts[is_dropped]
        statistics.dropped[reason] += int(row_counts.sum())
        keep &= ~mask
    positions = None if keep.all() else np.flatnonzero(keep)
    builder = builder if positions is None else builder.take(positions)
    return BasketData(
        builder.lists,
        builder.catalogue,
        statistics.to_summary(builder.lists, len(builder.catalogue)),
        builder.keys,
        builder.groups,
        builder.targets,
        builder.numbers,
        builder.row_source,
        positions,
        builder.metadata,
        word_order=builder.word_order,
    )
