"""Select the most promising pairs of each item for testing.

Pairs are counted for a chunk of items at a time, so memory is not quadratic in the number of items.
"""

from typing import NamedTuple

import numpy as np

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import (
    THREAD_CHUNK_SIZE,
    compute_offsets,
    rank_within_runs,
    split_by_weight,
)
from basketry.core.item_lists import ItemLists
from basketry.mining.pairs import find_frequent_keys
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray
from basketry.statistics.cmh import compute_half_deviance
from basketry.statistics.safe_division import divide_arrays
from basketry.statistics.stratified_test import StratifiedTest


class CandidatePairs(NamedTuple):
    """Ordered pairs of item codes, with their scores."""

    items: IntArray
    partners: IntArray
    half_deviances: FloatArray
    """Of each pair's count, against the count that is expected from the sizes of the item's baskets."""

    def take(self, rows: IntArray | BoolArray) -> CandidatePairs:
        return CandidatePairs(self.items[rows], self.partners[rows], self.half_deviances[rows])


def select_candidate_pairs(
    stratified_test: StratifiedTest,
    items: IntArray,
    is_partner: BoolArray,
    *,
    min_count: int,
    min_half_deviance: float,
    max_partners: int,
) -> CandidatePairs:
    """Return up to `max_partners` pairs for each of `items`, by item and then by descending score.

    `items` must ascend. `is_partner` masks the items that may be the second of a pair.
    """
    data, stratification = stratified_test.data, stratified_test.size_stratification
    partners = np.flatnonzero(is_partner & (data.item_counts >= min_count))
    item_to_partner = np.full(len(data.item_counts), -1, np.int32)
    item_to_partner[partners] = np.arange(len(partners))
    partner_lists, inverted_index = (
        data.baskets.recode(item_to_partner),
        stratified_test.inverted_index,
    )

    strata = stratification.find_strata(stratification.sizes)
    n_strata = len(stratification.edges) + 1
    shifted_sizes = (stratification.sizes - stratification.excludes_tested_items).clip(min=0)
    shifted_strata = stratification.find_strata(shifted_sizes)
    partner_counts = _build_contingency_table(
        partner_lists.codes, strata.repeat(partner_lists.sizes), len(partners), n_strata
    )
    stratum_sizes = np.bincount(strata, minlength=n_strata)
    partner_rates = divide_arrays(partner_counts, stratum_sizes).astype(np.float32)

    def select_in_chunk(rows: slice) -> CandidatePairs:
        progress.report_progress("Counting pairs", rows.start / max(len(items), 1))
        chunk = items[rows]
        baskets = inverted_index.find_baskets(ItemLists.from_matrix(chunk[:, None]))
        item_indices, partner_indices, counts = _count_pairs(
            baskets, partner_lists, len(partners), min_count
        )
        item_counts = _build_contingency_table(
            baskets.get_row_indices(), shifted_strata[baskets.codes], len(chunk), n_strata
        ).astype(np.float32)
        expected = np.einsum("ij,ij->i", item_counts[item_indices], partner_rates[partner_indices])
        scores = compute_half_deviance(counts.astype(np.float64), expected.astype(np.float64))
        pairs = CandidatePairs(chunk[item_indices], partners[partner_indices], scores)
        pairs = pairs.take((scores > min_half_deviance) & (pairs.items != pairs.partners))
        pairs = pairs.take(argsort_descending(pairs.half_deviances))
        pairs = pairs.take(np.argsort(pairs.items, kind="stable"))
        return pairs.take(rank_within_runs(pairs.items) < max_partners)

    costs = np.bincount(
        data.baskets.codes, partner_lists.sizes.repeat(data.baskets.sizes), len(data.item_counts)
    )
    cost_offsets = compute_offsets(costs[items].astype(np.int64) + 1)
    chunks = split_by_weight(cost_offsets, 2 * THREAD_CHUNK_SIZE) or [slice(0, 0)]
    parts = parallel.map_tasks(select_in_chunk, chunks)
    return CandidatePairs._make(map(np.concatenate, zip(*parts, strict=True)))


def _count_pairs(
    baskets: ItemLists, partner_lists: ItemLists, n_partners: int, min_count: int
) -> tuple[IntArray, IntArray, Int64Array]:
    """Count the partners in each row of `baskets`, which lists the baskets that contain one item.

    Return the row index, the partner index and the count of each pair that reaches `min_count`.
    """
    cooccurring, n_keys = partner_lists.take(baskets.codes), len(baskets) * n_partners
    key_type = np.int32 if n_keys < 1 << 31 else np.int64
    key_offsets: IntArray = (baskets.get_row_indices() * n_partners).astype(key_type)
    keys, counts = find_frequent_keys(
        key_offsets.repeat(cooccurring.sizes) + cooccurring.codes, n_keys, min_count
    )
    return *np.divmod(keys, max(n_partners, 1)), counts


def _build_contingency_table(
    rows: IntArray, columns: IntArray, n_rows: int, n_columns: int
) -> Int64Array:
    """Return the counts of the pairs `(rows[i], columns[i])`, with shape (n_rows, n_columns)."""
    counts = np.bincount(rows.astype(np.int64) * n_columns + columns, minlength=n_rows * n_columns)
    return counts.reshape(n_rows, n_columns)
