"""Rank items for a batch of carts: allocate buffers, run the kernels and apply the reranker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from basketry.core.arrays import concatenate_ranges, rank_within_runs, split_into_slices
from basketry.core.item_lists import ItemLists
from basketry.recommending import candidates, scoring
from basketry.recommending.candidates import (
    CART_WEIGHTS,
    MAX_HISTORY_LINES,
    NEXT_BASKET_WEIGHTS,
    CandidateFeatures,
    CandidateInputs,
    CandidateScratch,
    CandidateWeights,
)
from basketry.recommending.features import (
    DAYS_SINCE_PURCHASE,
    N_ACCUMULATORS,
    N_FEATURES,
    PURCHASE_COUNT,
    Float32Array,
)
from basketry.recommending.history import CustomerBaskets, History, HistoryRanges
from basketry.recommending.model import RuleModel
from basketry.recommending.reranker import compute_base_logits, compute_softmax
from basketry.recommending.returns import ReturnIndex
from basketry.recommending.scoring import MAX_REASONS, RankingOptions, ScoringScratch, TopItems
from basketry.runtime import policy
from basketry.runtime.array_types import FloatArray, Int32Array, Int64Array, IntArray

MIN_CANDIDATES = 40
_CANDIDATES_PER_BATCH = 1 << 15
_COST_PER_CART, _COST_PER_HISTORY_LINE, _COST_PER_CANDIDATE = 10, 4, 20
"""In units of one rule application."""
_COST_SAMPLE_SIZE = 1000


class Suggestions(NamedTuple):
    """One row per suggestion, sorted by cart and rank. A fallback item has no reasons."""

    cart_indices: Int64Array
    ranks: Int64Array
    """Starting at 1 in each cart."""
    items: Int32Array
    scores: FloatArray
    reason_nodes: Int32Array
    """Shape (n_rows, MAX_REASONS): nodes of the model's `AntecedentTree`, padded with 0."""
    purchase_counts: Int64Array
    """The customer's earlier purchases of the item. A negated count is a lower bound."""
    days_since_purchase: Int64Array

    @classmethod
    def merge(cls, parts: Sequence[Suggestions]) -> Suggestions:
        """Concatenate `parts`, which have no cart in common, and sort the rows by cart."""
        suggestions = cls._make(map(np.concatenate, zip(*parts, strict=True)))
        return suggestions.take(np.argsort(suggestions.cart_indices, kind="stable"))

    def take(self, rows: IntArray) -> Suggestions:
        return Suggestions._make(column.take(rows, axis=0) for column in self)


@dataclass(frozen=True)
class Ranker:
    """A model with the options of one request."""

    model: RuleModel
    options: RankingOptions
    best_sellers: Int32Array
    """The eligible items, by descending recent sales."""
    history: History | None = None
    candidate_weights: CandidateWeights | None = None
    """If set, these replace the default candidate weights, and no reranker is applied."""
    returns: ReturnIndex | None = None
    """If set, no item is suggested to a customer who has returned it in full."""

    @classmethod
    def from_model(cls, model: RuleModel, n: int, excluded_items: IntArray) -> Ranker:
        """Return a ranker that suggests `n` items per cart, and never one of `excluded_items`."""
        by_popularity, by_sales = model.items_by_popularity, model.items_by_recent_sales
        popularity_ranks = np.empty(len(by_popularity), np.int32)
        popularity_ranks[by_popularity] = np.arange(len(by_popularity), dtype=np.int32)
        popularity_ranks[excluded_items] = -1
        is_eligible = (popularity_ranks >= 0) & (model.item_counts > 0)
        fallback_items = by_popularity[is_eligible[by_popularity]]
        options = RankingOptions(n, model.is_additive, popularity_ranks, fallback_items)
        return cls(model, options, by_sales[is_eligible[by_sales]]).with_top_n(n)

    @property
    def n_items(self) -> int:
        return len(self.options.popularity_ranks)

    @property
    def _n_candidates(self) -> int:
        """The number of candidates per cart that the reranker scores."""
        return max(MIN_CANDIDATES, 2 * self.options.n)

    def with_top_n(self, n: int) -> Ranker:
        """Return a copy that suggests `n` items per cart, with `n` clamped to [1, `n_items`]."""
        return replace(self, options=self.options._replace(n=max(min(n, self.n_items), 1)))

    def estimate_cost(self, carts: CustomerBaskets) -> float:
        """Estimate the cost of ranking `carts`, in rule applications."""
        tree, lists = self.model.tree, carts.lists
        n_root_children = max(tree.child_offsets[1] - 1, 1)
        cost = len(lists.codes) * len(tree.weights) / n_root_children + _COST_PER_CART * len(lists)
        if self.history is not None:
            stride = len(lists) // _COST_SAMPLE_SIZE + 1
            # The lookup reads only customers and times, so `lists` is not sampled.
            sample = CustomerBaskets(lists, carts.customers[::stride], carts.days[::stride])
            ranges, offsets = self.history.find_earlier_baskets(sample), self.history.arrays.offsets
            line_counts = offsets[ranges.ends] - offsets[ranges.starts]
            cost += stride * (
                _COST_PER_HISTORY_LINE * np.minimum(line_counts, MAX_HISTORY_LINES).sum()
                + _COST_PER_CANDIDATE * np.count_nonzero(line_counts) * self._n_candidates
            )
        return float(cost)

    def rank_items(self, carts: CustomerBaskets, job_cost: float) -> Suggestions:
        """Return the top items for each of `carts`.

        `job_cost` is the estimated cost of the whole job that this batch belongs to. It decides
        between the interpreted and the compiled kernels.
        """
        if self.returns is None:
            return self._rank_all_items(carts, job_cost)
        # A cart that is left with fewer than `n` items is ranked again, to twice the depth.
        n, ranker, rows = self.options.n, self, np.arange(len(carts.lists))
        parts: list[Suggestions] = []
        while True:
            part = ranker._rank_all_items(carts.take(rows), job_cost)
            cart_indices = rows[part.cart_indices]
            is_returned = self.returns.mask_returned(
                carts.customers[cart_indices], part.items, carts.days[cart_indices]
            )
            if not parts and not is_returned.any():
                return part
            depth = ranker.options.n
            returned_counts = np.bincount(part.cart_indices[is_returned], minlength=len(rows))
            is_short = (depth - returned_counts < n) & (depth < self.n_items)
            kept = np.flatnonzero(~is_returned & ~is_short[part.cart_indices])
            ranks = rank_within_runs(cart_indices[kept]) + 1
            part = part.take(kept)._replace(cart_indices=cart_indices[kept], ranks=ranks)
            parts.append(part.take(np.flatnonzero(ranks <= n)))
            if not is_short.any():
                return Suggestions.merge(parts)
            ranker, rows = ranker.with_top_n(2 * depth), rows[is_short]

    def _rank_all_items(self, carts: CustomerBaskets, job_cost: float) -> Suggestions:
        """Like `rank_items`, but ignore `returns`."""
        if self.history is None:
            return self._rank_by_rules(carts.lists, job_cost)
        ranges = self.history.find_earlier_baskets(carts)
        # Each group is ranked differently: 0 has no history, 1 is empty carts and 2 is the others.
        groups = ranges.has_history * (1 + (carts.lists.sizes > 0))
        if len(groups) <= 1:
            if groups.any():
                return self._rank_with_history(carts.lists, ranges, job_cost)
            return self._rank_by_rules(carts.lists, job_cost)
        # In customer order, a history is still in the CPU cache for the customer's next cart.
        customer_order = np.argsort(ranges.ends)
        batch_size = _CANDIDATES_PER_BATCH // self._n_candidates + 1
        parts = []
        for group in np.unique(groups):
            group_rows = customer_order[groups[customer_order] == group]
            for batch in split_into_slices(len(group_rows), batch_size):
                rows = group_rows[batch]
                lists = carts.lists.take(rows)
                if group:
                    part = self._rank_with_history(lists, ranges.take(rows), job_cost)
                else:
                    part = self._rank_by_rules(lists, job_cost)
                parts.append(part._replace(cart_indices=rows[part.cart_indices]))
        return Suggestions.merge(parts)

    def generate_candidates(
        self, carts: ItemLists, ranges: HistoryRanges, job_cost: float
    ) -> tuple[TopItems, CandidateFeatures]:
        """Return the candidates of each cart, and their features.

        Every cart must have a history in `ranges`, and either all carts or none must be empty.
        """
        assert self.history is not None
        n_items, n_candidates = self.n_items, self._n_candidates
        default_weights = CART_WEIGHTS if len(carts.codes) else NEXT_BASKET_WEIGHTS
        inputs = CandidateInputs(
            self.history.arrays,
            self.candidate_weights or default_weights,
            self.model.sales.features.ravel(),
            self.best_sellers[:n_candidates],
        )
        scratch = CandidateScratch(
            tracked_items=np.empty(n_items + 1, np.int32),
            accumulator_offsets=np.zeros(n_items, np.int32),
            accumulators=np.empty((n_items + 1) * N_ACCUMULATORS),
            totals=np.empty(N_ACCUMULATORS),
            touched_scores=np.empty(n_items),
        )
        features = CandidateFeatures(
            values=np.zeros(N_FEATURES * len(carts) * n_candidates, np.float32),
            skipped_basket_counts=np.empty(len(carts), np.int64),
        )
        top = self._run_kernel(
            candidates.generate_candidates,
            carts,
            n_candidates,
            job_cost,
            inputs,
            ranges,
            scratch,
            features,
        )
        return top, features

    def _rank_by_rules(self, carts: ItemLists, job_cost: float) -> Suggestions:
        """Rank by rule score alone. A fallback item has a score of 0."""
        n = self.options.n
        top = self._run_kernel(scoring.rank_by_rules, carts, n, job_cost)
        slots = concatenate_ranges(np.arange(len(carts)) * n, top.sizes)
        zeros = np.zeros_like(slots)
        return Suggestions(
            cart_indices=slots // n,
            ranks=slots % n + 1,
            items=top.items[slots],
            scores=top.scores[slots],
            reason_nodes=top.reason_nodes.reshape(-1, MAX_REASONS).take(slots, axis=0),
            purchase_counts=zeros,
            days_since_purchase=zeros,
        )

    def _rank_with_history(
        self, carts: ItemLists, ranges: HistoryRanges, job_cost: float
    ) -> Suggestions:
        """Generate candidates and rerank them. The scores are a softmax over a cart's candidates."""
        model, n_candidates = self.model, self._n_candidates
        top, candidate_features = self.generate_candidates(carts, ranges, job_cost)
        features = candidate_features.values.reshape(N_FEATURES, -1)
        reranker = model.cart_reranker if len(carts.codes) else model.next_basket_reranker
        if reranker is None or self.candidate_weights is not None:
            logits = compute_base_logits(features)
        else:
            logits = reranker.compute_logits(features, n_candidates)
        probabilities = compute_softmax(logits.reshape(-1, n_candidates), top.sizes)
        rows, positions = np.nonzero(np.arange(self.options.n) < top.sizes[:, None])
        slots = rows * n_candidates + _argsort_rows_descending(probabilities)[rows, positions]
        purchase_counts = features[PURCHASE_COUNT][slots].astype(np.int64)
        is_truncated = candidate_features.skipped_basket_counts[rows] > 0
        return Suggestions(
            cart_indices=rows,
            ranks=positions + 1,
            items=top.items[slots],
            scores=probabilities.ravel()[slots].astype(np.float64),
            reason_nodes=top.reason_nodes.reshape(-1, MAX_REASONS).take(slots, axis=0),
            purchase_counts=np.where(is_truncated, -purchase_counts, purchase_counts),
            days_since_purchase=features[DAYS_SINCE_PURCHASE][slots].astype(np.int64),
        )

    def _run_kernel(
        self,
        kernel: Callable[..., None],
        carts: ItemLists,
        n: int,
        job_cost: float,
        *extra_arguments: Any,
    ) -> TopItems:
        """Allocate the buffers that both kernels need, and select `n` items per cart with `kernel`."""
        tree, n_items, n_slots = self.model.tree, self.n_items, len(carts) * n
        scratch = ScoringScratch(
            scores=np.zeros(n_items),
            flags=np.zeros(n_items, np.int8),
            output_ranks=np.zeros(n_items, np.int32),
            touched_items=np.empty(n_items + 1, np.int32),
            matched_nodes=np.empty(len(tree.items), np.int32),
            cart_positions=np.empty(len(tree.items), np.int32),
            reason_weights=np.empty(n * MAX_REASONS),
        )
        out = TopItems(
            sizes=np.empty(len(carts), np.int64),
            items=np.zeros(n_slots, np.int32),
            scores=np.zeros(n_slots),
            reason_nodes=np.zeros(n_slots * MAX_REASONS, np.int32),
        )
        options = self.options._replace(n=n)
        arguments = *carts.to_kernel_arrays(), tree, options, scratch, out, *extra_arguments
        if policy.should_compile(policy.RULES_APPLIED, job_cost, kernel):
            policy.get_compiled(kernel)(*arguments)
        else:
            kernel(*map(_to_memoryviews, arguments))
        return out


def _argsort_rows_descending(values: Float32Array) -> Int64Array:
    """Return the stable descending argsort of each row of `values`, which must be non-negative."""
    # Non-negative floats order as their bit patterns do, so value and column fit one integer key.
    keys = np.arange(values.shape[1]) - (values.view(np.int32).astype(np.int64) << 32)
    keys.sort(axis=1)
    return keys & 0xFFFFFFFF


def _to_memoryviews(value: Any) -> Any:
    """Replace arrays, also in named tuples, by memoryviews, which Python indexes several times faster."""
    if isinstance(value, tuple):
        return type(value)(*map(_to_memoryviews, value))
    return memoryview(value) if isinstance(value, np.ndarray) else value
