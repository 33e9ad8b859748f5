"""The columns `revenue` and `extra_revenue` of rules and itemsets."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import mark_run_starts
from basketry.core.arrow import build_list_column
from basketry.core.basket_data import BasketData
from basketry.core.entry_indices import find_entry_indices
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.errors import ErrorCode, OptionError, Options
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import FloatArray

REVENUE_COLUMNS = ("revenue", "extra_revenue")
_MIN_MEDIAN_SAMPLE_SIZE = 3
"""With fewer amounts, one outlier could determine the median."""


class _RevenueTotals(NamedTuple):
    """Each array has one value per itemset, computed over the baskets that contain the itemset."""

    revenue: FloatArray
    median_amounts: FloatArray
    """NaN if fewer than `_MIN_MEDIAN_SAMPLE_SIZE` baskets have a known amount."""


class RevenueCalculator:
    """Aggregates the amounts of order lines. A category's amount is the sum over its items."""

    def __init__(self, baskets: BasketData, inverted_index: InvertedIndex | None = None) -> None:
        if (amounts := baskets.metadata.require_roles("price", "amount").amounts) is None:
            raise OptionError(
                "Revenue requires order lines with a price or an amount. Read them with ",
                Options(price=...),
                " or ",
                Options(amount=...),
                ".",
                code=ErrorCode.MISSING_ROLE,
            )
        self._baskets, self._n_items = baskets, len(baskets.catalogue)
        self._inverted_index = inverted_index or InvertedIndex(baskets.lists, self._n_items)
        self._lists = ItemLists(*baskets.lists.to_kernel_arrays())
        self._amounts = (
            self._add_category_amounts(amounts) if baskets.catalogue.category_pairs else amounts
        )

    @classmethod
    def from_baskets(
        cls, baskets: BasketData, inverted_index: InvertedIndex | None = None
    ) -> RevenueCalculator | None:
        """Return a calculator, or None instead of raising if `baskets` have no readable amounts."""
        return None if baskets.metadata.amounts is None else cls(baskets, inverted_index)

    def compute_rule_revenue(self, rules: RuleTable) -> dict[str, FloatArray]:
        """Return `REVENUE_COLUMNS` for `rules`.

        `extra_revenue` is (count - expected count) times the consequent's median amount in the rule's
        baskets. The expected count comes from `adjusted_lift` if present, and else from independence.
        """
        revenue, median_amounts = self._compute_totals(
            rules.merge_sides(), rules.get_consequent_lists()
        )
        counts = rules.get_rule_counts()
        expected = counts.antecedent * (counts.consequent / max(counts.total, 1))
        if "adjusted_lift" in rules.extra_columns:
            lifts = rules.extra_columns["adjusted_lift"]
            np.divide(counts.joint, lifts, out=expected, where=lifts > 0)
        extra_revenue = (counts.joint - expected) * median_amounts
        return dict(zip(REVENUE_COLUMNS, (revenue, extra_revenue), strict=True))

    def compute_itemset_revenue(self, itemsets: ItemsetCounts) -> dict[str, FloatArray]:
        """Return `REVENUE_COLUMNS` for `itemsets`.

        `extra_revenue` is (count - count under independence) times the cheapest item's median amount.
        """
        lists, n_baskets = itemsets.lists, max(len(self._baskets), 1)
        revenue, median_amounts = self._compute_totals(lists, self._find_cheapest_items(lists))
        log_supports = np.log(self._baskets.item_counts[lists.codes] / n_baskets)
        expected = np.exp(lists.sum_entries(log_supports)) * n_baskets
        excess = np.where(lists.sizes > 1, itemsets.counts - expected, 0)
        return dict(zip(REVENUE_COLUMNS, (revenue, excess * median_amounts), strict=True))

    def _find_cheapest_items(self, itemsets: ItemLists) -> ItemLists:
        """Return, as singletons, each itemset's item with the lowest median amount over all baskets."""
        singletons = ItemLists.from_matrix(np.arange(self._n_items)[:, None])
        medians = self._compute_totals(singletons, singletons).median_amounts
        row_indices = itemsets.get_row_indices()
        order = np.lexsort((np.nan_to_num(medians, nan=np.inf)[itemsets.codes], row_indices))
        return ItemLists.from_matrix(itemsets.codes[order[mark_run_starts(row_indices)], None])

    def _compute_totals(self, itemsets: ItemLists, subsets: ItemLists) -> _RevenueTotals:
        """Return the total amount of each of `itemsets`, and the median amount of its row of `subsets`."""

        def aggregate_chunk(rows: slice, baskets: ItemLists) -> _RevenueTotals:
            revenue = baskets.sum_entries(np.nan_to_num(self._sum_amounts(baskets, itemsets[rows])))
            amounts = pl.Series(self._sum_amounts(baskets, subsets[rows]), nan_to_null=True)
            entries = ItemLists(baskets.offsets, np.arange(len(amounts)))
            samples = build_list_column(entries, amounts).list.drop_nulls()
            is_large_enough = samples.list.len().to_numpy() >= _MIN_MEDIAN_SAMPLE_SIZE
            return _RevenueTotals(revenue, np.where(is_large_enough, samples.list.median(), np.nan))

        parts = self._inverted_index.map_baskets(aggregate_chunk, itemsets)
        return _RevenueTotals._make(map(np.concatenate, zip(*parts, strict=True)))

    def _sum_amounts(self, baskets: ItemLists, itemsets: ItemLists) -> FloatArray:
        """Return the amount of itemset `i` in each basket of row `i` of `baskets`.

        Unknown amounts are skipped, and the sum is NaN if all are unknown.
        """
        sums, row_indices = np.full(len(baskets.codes), np.nan), baskets.get_row_indices()
        for position in range(itemsets.sizes.max(initial=0)):
            entries = np.flatnonzero(itemsets.sizes[row_indices] > position)
            items = itemsets.codes[itemsets.offsets[row_indices[entries]] + position]
            amounts = self._amounts[find_entry_indices(self._lists, baskets.codes[entries], items)]
            previous = sums[entries]
            sums[entries] = np.where(np.isnan(previous), amounts, previous + np.nan_to_num(amounts))
        return sums

    def _add_category_amounts(self, amounts: FloatArray) -> FloatArray:
        """Return a copy of `amounts` in which each category's entry is the sum over its items."""
        lists = self._baskets.lists
        items, categories = np.array(self._baskets.catalogue.category_pairs).T
        item_categories = ItemLists.from_pairs(items, categories, self._n_items)
        known_entries = np.flatnonzero(~np.isnan(amounts))
        entry_categories = item_categories.take(lists.codes[known_entries])
        sources = known_entries.repeat(entry_categories.sizes)
        targets = find_entry_indices(
            self._lists, lists.get_row_indices()[sources], entry_categories.codes
        )
        totals = amounts.copy()
        totals[targets] = np.bincount(targets, amounts[sources], len(amounts))[targets]
        return totals
