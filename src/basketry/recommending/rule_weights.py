"""Compute the weights of item-to-item rules from co-occurrence counts.

The regression is EASE: Steck, "Embarrassingly Shallow Autoencoders for Sparse Data" (WWW 2019).
"""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import compute_offsets, concatenate_ranges, split_by_weight
from basketry.core.item_lists import ItemLists
from basketry.recommending.features import Float32Array
from basketry.recommending.model import RuleModel
from basketry.recommending.sales import SalesStatistics
from basketry.runtime import parallel, progress
from basketry.runtime.array_types import FloatArray, Int64Array, IntArray

MAX_DENSE_ITEMS = 3000
"""This many of the most frequent items form the dense Gram matrix of the regression."""
MAX_RULES_PER_ITEM = 100
"""The limit applies separately to the rules from the regression and to those from pair counts."""
MAX_BASKET_SIZE = 15_000
"""Counting the pairs of one basket of this size takes several seconds."""
_CONFIDENCE_SHRINKAGE = 5
_MIN_SPARSE_SCALE = 0.01
_PAIRS_PER_BATCH = 1 << 21
_COUNT_KEY_BITS = 19


class Hyperparameters(NamedTuple):
    """How pair counts become rule weights. Exactly one field is set."""

    regularization: float | None = None
    """The weights come from ridge regression with this L2 coefficient."""
    confidence_exponent: int | None = None
    """The weights are shrunk confidences, raised to this power."""


HYPERPARAMETER_GRID = (
    Hyperparameters(regularization=20),
    Hyperparameters(regularization=100),
    Hyperparameters(regularization=500),
    Hyperparameters(confidence_exponent=3),
)
"""The first is the default, for data with too few validation baskets."""


class _WeightedPairs(NamedTuple):
    """Ordered pairs of items, given as popularity ranks. A weight is a pair count or a rule weight."""

    antecedents: Int64Array
    consequents: IntArray
    weights: FloatArray

    @classmethod
    def concatenate(cls, parts: list[_WeightedPairs]) -> _WeightedPairs:
        empty = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def take(self, rows: Int64Array) -> _WeightedPairs:
        return _WeightedPairs._make(column[rows] for column in self)


class CooccurrenceCounts:
    """Weighted pair counts: all pairs of the `MAX_DENSE_ITEMS` items, and every item's top pairs.

    A basket's weight is proportional to `1 / sqrt(size)`, so that a few very large baskets do not
    dominate. Private arrays are indexed by popularity rank, not by item code.
    """

    def __init__(self, baskets: ItemLists, item_counts: Int64Array) -> None:
        n_items = len(item_counts)
        self._item_counts, self._codes_by_rank = item_counts, argsort_descending(item_counts)
        singleton_counts = baskets.filter(baskets.sizes == 1).count_items(n_items)
        baskets = baskets.filter(baskets.sizes > 1)
        ranks = np.argsort(self._codes_by_rank).astype(np.int32)[baskets.codes]
        basket_weights = baskets.sizes**-0.5
        mean_weight = basket_weights.mean() if len(basket_weights) else 1
        entry_weights = np.repeat((basket_weights / mean_weight).astype(np.float32), baskets.sizes)
        self._singleton_counts = singleton_counts[self._codes_by_rank] / mean_weight
        self._weighted_counts = np.bincount(ranks, entry_weights, n_items)
        self._gram = np.zeros((min(MAX_DENSE_ITEMS, n_items),) * 2, np.float32)

        offsets = baskets.offsets.astype(np.int32 if len(ranks) < 1 << 31 else np.int64)
        shape = len(baskets), n_items
        basket_by_item = csr_array((np.ones(len(ranks), np.float32), ranks, offsets), shape)
        item_by_basket = csr_array((entry_weights, ranks, offsets), shape).T.tocsr()
        cumulative_pairs = compute_offsets(
            np.bincount(ranks, np.repeat(baskets.sizes, baskets.sizes), n_items).astype(np.int64)
        )

        def count_pairs(rows: slice) -> _WeightedPairs:
            """Fill `rows` of the Gram matrix, and return the top pairs of those items."""
            fraction = cumulative_pairs[rows.start] / max(cumulative_pairs[-1], 1)
            progress.report_progress("Counting pairs", fraction)
            block = item_by_basket[rows] @ basket_by_item
            gram_rows = self._gram[rows]
            gram_rows[:] = block[: len(gram_rows), : len(self._gram)].toarray()
            return _select_top_pairs(block, rows.start)

        batches = split_by_weight(cumulative_pairs, _PAIRS_PER_BATCH)
        self._top_pairs = _WeightedPairs.concatenate(parallel.map_tasks(count_pairs, batches))

    def fit_model(self, hyperparameters: Hyperparameters, sales: SalesStatistics) -> RuleModel:
        """Return an additive model with one item in each antecedent, and without rerankers."""
        if hyperparameters.regularization is None:
            rules = self._compute_confidence_rules(hyperparameters.confidence_exponent or 1)
        else:
            # An item that is often bought alone predicts other items less, so it is shrunk more.
            regularization = hyperparameters.regularization + self._singleton_counts
            rules = self._compute_regression_rules(regularization)
        antecedents = self._codes_by_rank[rules.antecedents, None].astype(np.int32)
        return RuleModel(
            ItemLists.from_matrix(antecedents),
            self._codes_by_rank[rules.consequents],
            rules.weights,
            self._item_counts,
            is_additive=True,
            sales=sales,
        )

    def _compute_confidence_rules(self, exponent: int) -> _WeightedPairs:
        """Weight each top pair by its shrunk confidence to the power `exponent`."""
        pairs = self._top_pairs
        denominators = self._weighted_counts[pairs.antecedents] + _CONFIDENCE_SHRINKAGE
        return pairs._replace(weights=(pairs.weights / denominators) ** exponent)

    def _compute_regression_rules(self, regularization: FloatArray) -> _WeightedPairs:
        """Weight the pairs of dense items by EASE, with one L2 coefficient per item.

        Any other top pair gets its univariate ridge coefficient, scaled by the ratio of EASE weights
        to univariate coefficients among the dense top pairs.
        """
        n_dense, pairs = len(self._gram), self._top_pairs
        weights = _compute_ease_weights(self._gram, regularization[:n_dense])
        univariate = pairs.weights / (self._weighted_counts + regularization)[pairs.antecedents]
        is_dense = (pairs.antecedents < n_dense) & (pairs.consequents < n_dense)
        scale = 1.0
        if is_dense.any():
            multivariate = weights[pairs.antecedents[is_dense], pairs.consequents[is_dense]]
            ratio = multivariate.sum(dtype=np.float64) / univariate[is_dense].sum()
            scale = max(ratio, _MIN_SPARSE_SCALE)
        sparse_rules = pairs._replace(weights=scale * univariate).take(np.flatnonzero(~is_dense))
        return _WeightedPairs.concatenate([self._select_dense_rules(weights), sparse_rules])

    def _select_dense_rules(self, weights: Float32Array) -> _WeightedPairs:
        """Keep the `MAX_RULES_PER_ITEM` entries of largest magnitude in each row of `weights`."""
        n_kept = min(MAX_RULES_PER_ITEM, len(weights))
        top_columns = (
            np.argpartition(np.abs(weights), -n_kept, axis=1)[:, -n_kept:]
            if n_kept
            else np.empty((0, 0), np.int64)
        )
        rows = np.repeat(np.arange(len(weights)), n_kept)
        columns = np.sort(top_columns, axis=1).ravel()
        rules = _WeightedPairs(rows, columns, weights[rows, columns].astype(np.float64))
        # A positive weight between items that never co-occur would give an unexplainable suggestion.
        is_kept = (rules.weights < 0) | ((rules.weights > 0) & (self._gram[rows, columns] > 0))
        return rules.take(np.flatnonzero(is_kept))


def _compute_ease_weights(gram: Float32Array, regularization: FloatArray) -> Float32Array:
    """Return the coefficient of each item (row) in the ridge regression of each other item (column)."""
    # Imported here because `run_interruptibly` limits the threads only of a BLAS that is already loaded.
    from scipy.linalg import inv

    regularized = gram.copy()
    # In float32, a coefficient that is negligible beside the counts leaves the matrix singular.
    regularized.flat[:: len(gram) + 1] += np.maximum(regularization, 1e-4 * gram.max(initial=0))
    weights: Float32Array = parallel.run_interruptibly(
        lambda: inv(regularized, overwrite_a=True, check_finite=False, assume_a="pos")
    )
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    return weights


def _select_top_pairs(block: Any, first_rank: int) -> _WeightedPairs:
    """Keep the `MAX_RULES_PER_ITEM` largest off-diagonal counts in each row of `block`.

    `block` is a CSR matrix of float32 pair counts, whose first row is the item of rank `first_rank`.
    """
    row_lengths = np.diff(block.indptr)
    rows = np.repeat(np.arange(block.shape[0]), row_lengths)
    counts = np.where(block.indices == rows + first_rank, np.float32(0), block.data)
    # One sort orders the entries by row, descending count and position in the row. Positive floats
    # order as their bit patterns do, and the leading 19 of those 31 bits are precise enough.
    count_keys = (1 << _COUNT_KEY_BITS) - 1 - (counts.view(np.int32) >> (31 - _COUNT_KEY_BITS))
    position_bits = int(row_lengths.max(initial=0)).bit_length()
    keys = (rows << _COUNT_KEY_BITS | count_keys) << position_bits
    keys |= np.arange(len(rows)) - block.indptr[rows]
    keys.sort()
    top_keys = keys[
        concatenate_ranges(block.indptr[:-1], np.minimum(row_lengths, MAX_RULES_PER_ITEM))
    ]
    top_rows = top_keys >> (_COUNT_KEY_BITS + position_bits)
    entries = block.indptr[top_rows] + (top_keys & ((1 << position_bits) - 1))
    entries = entries[counts[entries] > 0]
    return _WeightedPairs(
        rows[entries] + first_rank, block.indices[entries], counts[entries].astype(np.float64)
    )
