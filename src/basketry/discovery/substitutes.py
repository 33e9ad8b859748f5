"""Find substitutes: pairs of items that the same customers buy, but in different baskets.

Each customer's distinct items form one itemset, and pairs are tested on those as discovered rules are.
A significant pair is reported if it co-occurs in at most half as many real baskets as its customers'
purchase rates predict, if both items sell in the same weeks and stores, and if customers start with
either of them. One that only ever follows the other is its successor or its consequence.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
lazy from scipy.sparse import csr_array

from basketry.core.argsort import argsort_descending
from basketry.core.arrow import compute_dense_ranks
from basketry.core.basket_data import BasketData
from basketry.core.basket_metadata import BasketMetadata
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.discovery.pair_screening import select_candidate_pairs
from basketry.discovery.rule_tests import RuleTester
from basketry.mining.query import Database
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray
from basketry.statistics.confounders import Confounders
from basketry.statistics.size_strata import SizeStratification
from basketry.statistics.stratified_test import StratifiedTest

_MIN_CUSTOMERS = 5
_PAIR_BUDGET, _PAIR_BUDGET_PER_LINE = 100_000_000, 64
"""Rare items are dropped until the number of pairs to count is within the greater of these budgets."""
_MAX_COOCCURRENCE_RATIO = 0.5
_MIN_OVERLAP = 0.5
_MIN_ORDER_RATIO, _MIN_EXPECTED_STARTS = 1 / 3, 4
"""Each item must come first for this fraction of the customers that a random order gives, if those
are this many."""
_MAX_TESTED_PARTNERS = 50
"""The limit per item. It does not apply to items that the caller names."""
_MIN_HALF_DEVIANCE = 2.0


class SubstitutePairs(NamedTuple):
    pairs: pl.DataFrame
    """The public columns with item codes, by descending half deviance."""
    n_customers: int
    """The number of repeat customers."""
    min_customers: int
    """Only items with at least this many repeat customers were searched."""


def find_substitutes(
    baskets: BasketData, is_product: BoolArray, items: IntArray | None, alpha: float
) -> SubstitutePairs:
    """Return the substitutes of `items`, or of all items if it is None. `baskets` must have customers."""
    customers = _RepeatCustomers(baskets, is_product)
    stratified_test, min_customers = customers.stratified_test, customers.choose_min_customers()
    customer_counts = stratified_test.data.item_counts
    is_frequent = customer_counts >= min_customers
    candidates = select_candidate_pairs(
        stratified_test,
        np.flatnonzero(is_frequent) if items is None else items,
        is_frequent,
        min_count=_MIN_CUSTOMERS,
        min_half_deviance=_MIN_HALF_DEVIANCE,
        max_partners=_MAX_TESTED_PARTNERS if items is None else len(is_frequent),
    )
    sorted_pairs = np.sort([candidates.items, candidates.partners], axis=0).T
    pairs, _ = ItemLists.from_matrix(sorted_pairs).find_unique_rows()
    counts, expected_counts = customers.count_cooccurrences(pairs)
    rows = np.flatnonzero(counts <= _MAX_COOCCURRENCE_RATIO * expected_counts)
    metadata = baskets.metadata
    columns = [*([] if metadata.controls is None else metadata.controls)]
    if metadata.times is not None:
        columns.append(metadata.times.dt.truncate("1w"))
        rows = rows[customers.mask_either_order(pairs.take(rows))]
    for column in columns:
        strata = compute_dense_ranks(column) + 1
        rows = rows[_compute_overlaps(baskets, pairs.take(rows), strata) >= _MIN_OVERLAP]

    first, second = pairs.take(rows).codes.reshape(-1, 2).T
    is_first_rarer = customer_counts[first] <= customer_counts[second]
    rarer, more_frequent = np.where(is_first_rarer, [first, second], [second, first])
    tester, rules = RuleTester.from_rules(
        stratified_test, ItemLists.from_matrix(rarer[:, None]), more_frequent
    )
    n_possible_pairs = max(np.count_nonzero(is_frequent) ** 2 / 2, 1)
    results = tester.test_by_size(rules, {1: n_possible_pairs}, alpha)
    tester.test_by_confounders(rules, results, n_long_rules=0, alpha=alpha)

    is_swapped = np.zeros(len(rows), np.bool_) if items is None else ~np.isin(rarer, items)
    frame = pl.DataFrame(
        {
            "item": np.where(is_swapped, more_frequent, rarer),
            "substitute": np.where(is_swapped, rarer, more_frequent),
            "customers": rules.counts,
            "count": counts[rows],
            "expected_count": expected_counts[rows],
            "p_value": results.p_values,
        }
    )
    order = argsort_descending(results.half_deviances)
    n_customers = len(stratified_test.data.baskets)
    return SubstitutePairs(frame[order[results.is_significant[order]]], n_customers, min_customers)


def _compute_overlaps(baskets: BasketData, pairs: ItemLists, strata: Int64Array) -> FloatArray:
    """Return the sum of p * q / r over the baskets' `strata`, such as weeks, for each of `pairs`.

    p, q and r are the fractions of the first item's, the second item's and all sales in the stratum. The
    result is 1 if either item follows total sales, and 0 if the two never sell in the same stratum.
    """
    totals = np.bincount(strata, baskets.lists.sizes)
    items, inverse_indices = np.unique(pairs.codes, return_inverse=True)
    lists = baskets.lists.filter_items(np.isin(np.arange(len(baskets.catalogue)), items))
    cells = np.searchsorted(items, lists.codes), strata.repeat(lists.sizes)
    fractions = csr_array((1 / baskets.item_counts[lists.codes], cells), (len(items), len(totals)))
    joint_fractions = fractions[inverse_indices[::2]] * fractions[inverse_indices[1::2]]
    return np.asarray(joint_fractions @ (totals.sum() / totals.clip(min=1)))


class _RepeatCustomers:
    """The purchases of customers with several baskets. One basket cannot show that items are bought apart.

    In `stratified_test`, a "basket" is one customer's distinct products.
    """

    def __init__(self, baskets: BasketData, is_product: BoolArray) -> None:
        assert baskets.customers is not None
        is_repeat = baskets.customers.is_not_null() & baskets.customers.is_duplicated()
        rows = np.flatnonzero(is_repeat.to_numpy())
        if (times := baskets.times) is not None:
            rows = rows[times[rows].arg_sort().to_numpy()]
        customers = compute_dense_ranks(baskets.customers[rows])
        lists = baskets.lists.take(rows).filter_items(is_product)
        self._n_items, self._n_lines = len(is_product), len(lists.codes)
        self._basket_counts = np.bincount(customers)
        self._basket_index = InvertedIndex(lists, self._n_items)
        # A key is customer * n_items + item.
        self._purchase_keys, first_lines, self._purchase_counts = np.unique(
            customers.repeat(lists.sizes) * self._n_items + lists.codes,
            return_index=True,
            return_counts=True,
        )
        self._first_baskets = lists.get_row_indices()[first_lines]
        itemsets = ItemLists.from_pairs(
            *np.divmod(self._purchase_keys, self._n_items), len(self._basket_counts)
        )
        data = Database.from_lists(itemsets, self._n_items)
        if (controls := baskets.metadata.require_roles("control").controls) is not None:
            controls = _compute_customer_modes(controls[rows], customers)
        if times is not None:  # a customer's middle basket stands for their season and usual hour
            middle_indices = np.cumsum(self._basket_counts) - (self._basket_counts + 1) // 2
            times = times[rows[np.argsort(customers, kind="stable")[middle_indices]]]
        self.stratified_test = StratifiedTest(
            data,
            SizeStratification.build_for_rules(data, is_table=False),
            Confounders.from_metadata(
                BasketMetadata(times=times, controls=controls), len(itemsets)
            ),
        )

    def choose_min_customers(self) -> int:
        """Return a minimum number of customers per item that keeps the pairs to count within budget."""
        data, min_customers = self.stratified_test.data, _MIN_CUSTOMERS
        max_pairs = max(_PAIR_BUDGET, _PAIR_BUDGET_PER_LINE * self._n_lines)
        while (data.baskets.sum_by_item(data.item_counts >= min_customers) ** 2).sum() > max_pairs:
            min_customers += min_customers // 4
        return min_customers

    def count_cooccurrences(self, pairs: ItemLists) -> tuple[Int64Array, FloatArray]:
        """Return the observed and the expected number of real baskets that contain each of `pairs`.

        The expectation assumes that each customer buys the two items independently, at their own rates.
        """

        def compute_expected(rows: slice, customers: ItemLists) -> FloatArray:
            counts = self._purchase_counts[self._find_purchases(pairs[rows], customers)]
            return customers.sum_entries(counts.prod(axis=1) / self._basket_counts[customers.codes])

        observed = self._basket_index.map_baskets(lambda _, baskets: baskets.sizes, pairs)
        expected = self.stratified_test.inverted_index.map_baskets(compute_expected, pairs)
        return np.concatenate(observed), np.concatenate(expected)

    def mask_either_order(self, pairs: ItemLists) -> BoolArray:
        """Mask the `pairs` whose customers start with each item about as often as its share predicts."""

        def mask_chunk(rows: slice, customers: ItemLists) -> BoolArray:
            purchases = self._find_purchases(pairs[rows], customers)
            counts, starts = self._purchase_counts[purchases], self._first_baskets[purchases]
            is_plausible = np.ones(len(customers), np.bool_)
            for side in (0, 1):
                observed = customers.sum_entries(starts[:, side] <= starts[:, 1 - side])
                expected = customers.sum_entries(counts[:, side] / counts.sum(axis=1))
                is_plausible &= (expected < _MIN_EXPECTED_STARTS) | (
                    observed >= _MIN_ORDER_RATIO * expected
                )
            return is_plausible

        return np.concatenate(self.stratified_test.inverted_index.map_baskets(mask_chunk, pairs))

    def _find_purchases(self, pairs: ItemLists, customers: ItemLists) -> Int64Array:
        """Return two indices into `_purchase_keys` for each entry of `customers`, who bought `pairs`."""
        items = pairs.codes.reshape(-1, 2)[customers.get_row_indices()]
        return np.searchsorted(
            self._purchase_keys, customers.codes[:, None] * self._n_items + items
        )


def _compute_customer_modes(controls: pl.DataFrame, customers: Int64Array) -> pl.DataFrame:
    """Return a row for each customer with the mode of each column. A tie gives the lowest value."""
    key = "\0"  # a name that no control column has
    modes = controls.group_by(pl.Series(key, customers)).agg(pl.all().mode().sort().first())
    return modes.sort(key).drop(key)
