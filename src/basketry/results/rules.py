"""The result classes for association rules."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrays import split_into_slices
from basketry.core.arrow import BATCH_ROWS, build_list_column, build_series
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Items
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.errors import ErrorCode, Message, OptionError, Options, quote_names
from basketry.mining.counting import create_support_counter
from basketry.mining.query import Database
from basketry.output.document import LabelTransform, LazyPage, Subject, get_same_labels
from basketry.output.formatting import round_money_columns
from basketry.products.classification import ItemClassification
from basketry.products.revenue import REVENUE_COLUMNS, RevenueCalculator
from basketry.reading.reader import as_baskets
from basketry.results.context import ResultContext
from basketry.results.result import (
    PageBuilder,
    Result,
    find_frequent_items,
    find_used_items,
    with_thread_limit,
)
from basketry.rules.conditions import argsort_by_column
from basketry.rules.measures import OPTIONAL_MEASURES, STANDARD_MEASURES, compute_measure
from basketry.rules.redundancy import mask_redundant
from basketry.rules.table import RuleTable
from basketry.runtime import parallel
from basketry.runtime.array_types import Int64Array, IntArray
lazy from basketry.discovery.rule_tests import RuleTester
lazy from basketry.results.missing_rules import MissingRuleExplainer
lazy from basketry.statistics.stratified_test import StratifiedTest


class Rules(Result):
    """Rules with their counts and measures. `association_rules` and `discover_rules` return them.

    `len()` is their number, and iteration gives each one's columns as a dict.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> rules = bk.association_rules(baskets, min_count=2)
        >>> [(rule["antecedent"], rule["count"]) for rule in rules]
        [(['tea'], 2), (['jam'], 2)]
    """

    _sortable_measures = (*STANDARD_MEASURES, *OPTIONAL_MEASURES)

    def __init__(self, table: RuleTable, context: ResultContext) -> None:
        super().__init__(context)
        self._stored_table: Final = table

    @property
    def _table(self) -> RuleTable:
        """The rules as arrays of item codes."""
        return self._stored_table

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        frames = parallel.iterate_with_thread_limit(
            self._context.threads, (page(get_same_labels) for page in self._iter_pages())
        )
        return chain.from_iterable(frame.iter_rows(named=True) for frame in frames)

    @with_thread_limit
    def filter(
        self,
        predicate: pl.Expr | str | None = None,
        *,
        containing: Items | None = None,
        excluding: Items | None = None,
        antecedent: Items | None = None,
        consequent: Items | None = None,
    ) -> Rules:
        """Keep the rules that meet a condition and item constraints.

        Args:
            predicate: A Polars expression or an SQL condition. It may name any measure.
            containing: An item or items that a rule must all contain.
            excluding: An item or items that a rule must not contain.
            antecedent: The only items allowed in the antecedent.
            consequent: The only items allowed in the consequent.

        Returns:
            The matching rules, in the same order.

        Raises:
            OptionError: `predicate` is invalid for the columns, or an item is not in the data.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> rules = bk.association_rules(baskets, min_count=2)
            >>> len(rules.filter("confidence > 0.9")), len(rules.filter(antecedent="tea"))
            (1, 1)
        """
        rules = super().filter(predicate, containing=containing, excluding=excluding)
        table, mask = rules._table, np.ones(len(rules), np.bool_)
        for option, items, side_indices in (
            ("antecedent", antecedent, table.antecedents),
            ("consequent", consequent, table.consequents),
        ):
            if items is not None:
                codes = self._context.catalogue.resolve_items(option, items)
                is_subset = self._count_matches_by_side(codes) == table.sides.lists.sizes
                mask &= is_subset[side_indices]
        return rules._take_rows(np.flatnonzero(mask), rules._context)

    @with_thread_limit
    def non_redundant(self) -> Rules:
        """Drop each rule for which a more general rule of this result is at least as confident.

        Returns:
            The remaining rules, in the same order.

        Example:
            >>> rules = bk.association_rules([["a", "b", "c"]] * 2, consequent="c")
            >>> len(rules), len(rules.non_redundant())
            (3, 2)
        """
        redundant = mask_redundant(self._table.compact())
        note = f"Removed as redundant: {np.count_nonzero(redundant):,}."
        return self._take_rows(np.flatnonzero(~redundant), self._context.with_note("changed", note))

    @with_thread_limit
    def evaluate(self, baskets: Baskets | Any) -> Rules:
        """Count the same rules on other baskets, such as later ones.

        Args:
            baskets: `Baskets`, or anything that `read_baskets` reads without options.

        Returns:
            The same rules in the same order, with the counts and measures of those baskets. The
            original values follow, as `first_count`, `first_confidence` and so on.

        Raises:
            InputError: The baskets cannot be read, or share no item with the rules.

        Example:
            >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
            >>> rules = bk.association_rules(baskets, min_count=2)
            >>> rules.evaluate([["tea", "jam"], ["jam"]]).to_polars()["confidence"].to_list()
            [1.0, 0.5]
        """
        baskets = as_baskets(baskets, self._context.fitted_reading)
        table, catalogue = self._table.compact(), self._context.catalogue
        recoded = baskets.recode(catalogue)
        database = Database(recoded.lists, recoded.item_counts)
        counter = create_support_counter(database, table.sides.lists)
        sides = ItemsetCounts(table.sides.lists, counter.count_totals(table.sides.lists))
        counts = counter.count_totals(table.merge_sides())
        recounted = RuleTable(sides, table.antecedents, table.consequents, counts, len(baskets))
        if "adjusted_lift" in table.extra_columns:
            is_non_product = ItemClassification(baskets).is_non_product
            tester, tested_rules = RuleTester.from_rules(
                StratifiedTest.from_baskets(baskets, catalogue, is_non_product),
                table.get_antecedent_lists(),
                table.get_consequent_lists().codes,
            )
            recounted = _add_columns(recounted, tester.add_test_columns(tested_rules).extra_columns)
        if "revenue" in table.extra_columns:
            calculator = RevenueCalculator.from_baskets(recoded)
            if calculator is not None:
                recounted = _add_columns(recounted, calculator.compute_rule_revenue(recounted))
        first_columns = _compute_first_columns(table)
        settings = replace(
            self._context.settings,
            n_baskets=len(baskets),
            sort_by=self._resolve_sort_key(first_columns),
        )
        note = (
            f"Counted again on {baskets.summary.source}; the thresholds are those of the first "
            "data."
        )
        context = replace(
            self._context.with_note("changed", note).with_inputs_from(baskets),
            settings=settings,
            summary_lines=baskets.summary._format_lines(),
            item_counts=database.item_counts,
            search=None,
            baskets=recoded,
        )
        return Rules(_add_columns(recounted, first_columns), context)

    def _resolve_sort_key(self, first_columns: Container[str]) -> str | None:
        """Return the column of `first_columns` that the rows are sorted by after `evaluate`, if any."""
        sort_key = self._context.settings.sort_by
        if "first_count" not in self._table.extra_columns:
            sort_key = f"first_{sort_key}"
        return sort_key if sort_key is not None and sort_key in first_columns else None

    @with_thread_limit
    def why_not(self, antecedent: Items, consequent: Items) -> str:
        """Explain why a rule is not among those that `discover_rules` found.

        Args:
            antecedent: The item or items of the rule's antecedent.
            consequent: The one item of its consequent.

        Returns:
            Sentences with the rule's counts and the first reason that excludes it.

        Raises:
            OptionError: An item is not in the data, or these rules were mined, loaded or
                evaluated, and so lack the search of `discover_rules`.

        Example:
            >>> rules = bk.discover_rules("examples/orders.csv")
            >>> "come from 1 customer" in rules.why_not("sardines", "crackers")
            True
        """
        catalogue = self._context.catalogue
        if (search := self._context.search) is None:
            raise OptionError(
                "why_not requires a result of discover_rules that was not loaded or evaluated. "
                "Call discover_rules on the baskets, and call why_not on its result.",
                code=ErrorCode.INSUFFICIENT_DATA,
            )
        antecedent_codes = catalogue.resolve_items("antecedent", antecedent)
        consequent_codes = catalogue.resolve_items("consequent", consequent)
        if (
            not antecedent_codes
            or len(consequent_codes) != 1
            or consequent_codes[0] in antecedent_codes
        ):
            raise OptionError(
                f"Invalid rule {antecedent!r} -> {consequent!r}. Give exactly one item as the "
                "consequent, and at least one other item as the antecedent."
            )
        explainer = MissingRuleExplainer(search, catalogue, antecedent_codes, consequent_codes[0])
        is_excluded = self._context.mask_excluded_non_products()
        if excluded := [
            code for code in (*antecedent_codes, *consequent_codes) if is_excluded[code]
        ]:
            predicate = "is not a product" if len(excluded) == 1 else "are not products"
            return Message(
                explainer._describe_counts(),
                f" The rule was not searched, because {quote_names(catalogue.labels[excluded])} "
                f"{predicate}. ",
                Options(include_non_products=True),
                " includes such lines.",
            )
        return explainer.explain(self._table)

    @property
    def _subject(self) -> Subject:
        return "discoveries" if "family" in self._table.extra_columns else "rules"

    def _with_revenue_if_requested(self, names: Iterable[str]) -> Rules:
        table = self._table
        if (calculator := self._create_revenue_calculator(names, table.extra_columns)) is None:
            return self
        return Rules(_add_columns(table, calculator.compute_rule_revenue(table)), self._context)

    def _argsort_rows(self, by: str, descending: bool | None) -> Int64Array:
        """Break ties in the `revenue` of discoveries, as between mirror images, by `extra_revenue`."""
        if by != "revenue" or self._subject != "discoveries":
            return super()._argsort_rows(by, descending)
        order = super()._argsort_rows("extra_revenue", None)
        revenue = round_money_columns(self._build_columns([by]))
        return order[argsort_by_column(revenue[order], by, descending)]

    def _select_top_rows(self, top: int) -> Int64Array | slice:
        """Of discoveries, select only the first rule of each family, so that no finding repeats."""
        if self._subject != "discoveries":
            return super()._select_top_rows(top)
        _, first_rows = np.unique(self._table.extra_columns["family"], return_index=True)
        return np.sort(first_rows)[:top]

    def _take_rows(self, rows: Int64Array | slice, context: ResultContext) -> Rules:
        return Rules(self._table.take(rows), context)

    def _build_columns(self, names: list[str]) -> pl.DataFrame:
        """Compute only the columns `names`, unless one of them needs the item columns."""
        computable = STANDARD_MEASURES | OPTIONAL_MEASURES | self._table.extra_columns
        computed_names = [name for name in names if name in computable]
        frame = pl.DataFrame(
            [build_series(name, self._table.compute_column(name)) for name in computed_names]
        )
        return frame if names and computed_names == names else self.to_polars().with_columns(frame)

    def _count_matches_by_side(self, codes: tuple[int, ...]) -> Int64Array:
        """Return how many of the items `codes` each itemset of `RuleTable.sides` contains."""
        return self._table.sides.lists.count_matches(codes, len(self._context.catalogue))

    def _count_matching_items(self, codes: tuple[int, ...]) -> Int64Array:
        matches = self._count_matches_by_side(codes)
        return np.asarray(matches[self._table.antecedents] + matches[self._table.consequents])

    def _create_page_builder(self) -> PageBuilder:
        return lambda rows, transform: self._build_frame(self._table.take(rows), transform)

    def _build_frame(self, table: RuleTable, transform_labels: LabelTransform) -> pl.DataFrame:
        """Return the frame of the rules in `table`, without `examples`."""

        def build_side_columns(name: str, side_indices: IntArray) -> dict[str, pl.Series]:
            return self._build_item_columns(
                name,
                lambda labels: build_list_column(
                    table.sides.lists, transform_labels(labels), side_indices
                ),
            )

        counts = table.get_rule_counts()
        measures = [*STANDARD_MEASURES, *(self._context.settings.measures or ())]
        return pl.DataFrame(
            {
                **build_side_columns("antecedent", table.antecedents),
                **build_side_columns("consequent", table.consequents),
                **{name: compute_measure(name, counts) for name in measures},
                **{
                    name: build_series(name, values) for name, values in table.extra_columns.items()
                },
            }
        )

    def _get_row_items(self) -> ItemLists:
        return self._table.merge_sides()

    def _get_used_items(self) -> Int64Array:
        return find_used_items(self._table.compact().sides.lists, self._context.catalogue)


class StreamedRules(Rules):
    """Rules in no particular order, which are generated again in batches on every read."""

    def __init__(
        self, generate_batches: Callable[[], Iterator[RuleTable]], context: ResultContext
    ) -> None:
        Result.__init__(self, context)
        self._generate_batches: Final = generate_batches

    def _iter_batches(self) -> Iterator[RuleTable]:
        return parallel.iterate_with_thread_limit(self._context.threads, self._generate_batches())

    @cached_property
    def _length(self) -> int:
        """The number of rules, which takes generating every batch on first use."""
        return sum(map(len, self._iter_batches()))

    @cached_property
    def _table(self) -> RuleTable:
        """Every batch, materialized on first use."""
        return RuleTable.concatenate(list(self._iter_batches()))

    def __len__(self) -> int:
        return self._length

    @property
    def _subject(self) -> Subject:
        return "rules"

    def _iter_pages(self) -> Iterator[LazyPage]:
        if self._examples is not None:  # they are in the order of the materialized rows
            return super()._iter_pages()
        tables = (
            batch.take(rows)
            for batch in self._iter_batches()
            for rows in split_into_slices(len(batch), BATCH_ROWS)
        )
        return (partial(self._build_frame, table) for table in tables)

    def _get_used_items(self) -> Int64Array:
        return find_frequent_items(self._context)


def _add_columns(table: RuleTable, columns: Mapping[str, NDArray[Any]]) -> RuleTable:
    """Return a copy of `table` with `columns` added to its `extra_columns`."""
    return replace(table, extra_columns={**table.extra_columns, **columns})


def _compute_first_columns(table: RuleTable) -> dict[str, NDArray[Any]]:
    """Return the `first_<name>` columns of `evaluate`. Those of an earlier evaluation are kept."""
    extra_columns = table.extra_columns
    optional_names = (name for name in ("adjusted_lift", *REVENUE_COLUMNS) if name in extra_columns)
    return {
        f"first_{name}": extra_columns.get(f"first_{name}", table.compute_column(name))
        for name in ("count", "support", "confidence", "lift", *optional_names)
    }
