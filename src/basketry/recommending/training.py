"""Train a model, with a temporal validation split for its hyperparameters and rerankers."""

from dataclasses import replace

import numpy as np

from basketry.recommending.history import CustomerBaskets, History
from basketry.recommending.holdout import Holdout
from basketry.recommending.model import RuleModel
from basketry.recommending.ranker import Ranker
from basketry.recommending.reranker import Reranker
from basketry.recommending.reranker_training import fit_reranker
from basketry.recommending.rule_weights import (
    HYPERPARAMETER_GRID,
    CooccurrenceCounts,
    Hyperparameters,
)
from basketry.recommending.sales import SalesStatistics
from basketry.runtime import progress
from basketry.runtime.array_types import BoolArray, Int64Array

VALIDATION_FRACTION = 0.2
MIN_VALIDATION_BASKETS = 100
MAX_TUNING_CARTS = 4000
MAX_RERANKER_CARTS = 6000
_MAX_RERANKER_REPEATS = 3
"""How many times one basket may train the cart reranker, each with a new draw of the hidden item."""
_VALIDATION_TOP_N = 10


def train_model(
    baskets: CustomerBaskets, item_counts: Int64Array
) -> tuple[RuleModel, Hyperparameters]:
    """Return a model of all `baskets`, and the hyperparameters that it was fitted with.

    The hyperparameters and rerankers are learned on the latest `VALIDATION_FRACTION` of the baskets,
    with rules fitted on the earlier ones. With too few validation baskets, the default
    hyperparameters are used, and there are no rerankers.
    """
    baskets, n_baskets, n_items = baskets.sort_by_time(), len(baskets.lists), len(item_counts)
    n_training = n_baskets - int(VALIDATION_FRACTION * n_baskets)
    training = baskets.take(slice(0, n_training))
    validation = baskets.take(slice(n_training, n_baskets))
    hyperparameters, cart_reranker, next_basket_reranker = HYPERPARAMETER_GRID[0], None, None
    if np.count_nonzero(validation.lists.sizes > 1) >= MIN_VALIDATION_BASKETS:
        tuning_model, hyperparameters = _select_hyperparameters(training, validation, n_items)
        cart_reranker, next_basket_reranker = _fit_rerankers(
            tuning_model, History(baskets, n_items), validation
        )
        del tuning_model  # it takes as much memory as the final model
    model = CooccurrenceCounts(baskets.lists, item_counts).fit_model(
        hyperparameters, SalesStatistics.from_baskets(baskets, n_items)
    )
    model = replace(model, cart_reranker=cart_reranker, next_basket_reranker=next_basket_reranker)
    return model, hyperparameters


def _select_hyperparameters(
    training: CustomerBaskets, validation: CustomerBaskets, n_items: int
) -> tuple[RuleModel, Hyperparameters]:
    """Fit each grid point on `training`, and return the one with the best DCG on `validation`."""
    counts = CooccurrenceCounts(training.lists, training.lists.count_items(n_items))
    sales = SalesStatistics.from_baskets(training, n_items)
    holdout = _sample_holdout(validation, validation.lists.sizes > 1, MAX_TUNING_CARTS)
    grid_size = len(HYPERPARAMETER_GRID)

    def evaluate_grid_point(index: int) -> tuple[float, RuleModel, Hyperparameters]:
        progress.report_progress("Tuning hyperparameters", index / grid_size)
        model = counts.fit_model(HYPERPARAMETER_GRID[index], sales)
        ranks, _ = holdout.rank_hidden_items(_create_validation_ranker(model), grid_size)
        discounted_gain = (1 / np.log2(ranks[ranks > 0] + 1)).sum()
        return discounted_gain, model, HYPERPARAMETER_GRID[index]

    results = map(evaluate_grid_point, range(grid_size))
    _, model, hyperparameters = max(results, key=lambda result: result[0])
    return model, hyperparameters


def _fit_rerankers(
    model: RuleModel, history: History, validation: CustomerBaskets
) -> tuple[Reranker | None, Reranker | None]:
    """Fit the cart reranker and the next-basket reranker. Both need a `history` with times.

    Each `validation` basket is a training example, with all of its customer's earlier baskets.
    """
    if not history.has_times:
        return None, None
    progress.report_progress("Fitting rerankers", 0)
    has_history = history.find_earlier_baskets(validation).has_history
    is_cart_example = has_history & (validation.lists.sizes > 1)
    cart_holdout = _sample_holdout(
        validation, is_cart_example, MAX_RERANKER_CARTS, _MAX_RERANKER_REPEATS
    )
    sample = validation.take(_sample_rows(has_history, MAX_RERANKER_CARTS))
    next_basket_holdout = Holdout.from_next_baskets(sample, sample.lists.sizes, history)
    ranker = replace(_create_validation_ranker(model), history=history)
    return fit_reranker(ranker, cart_holdout), fit_reranker(ranker, next_basket_holdout)


def _create_validation_ranker(model: RuleModel) -> Ranker:
    return Ranker.from_model(model, _VALIDATION_TOP_N, model.sales.stopped_items)


def _sample_holdout(
    baskets: CustomerBaskets, is_eligible: BoolArray, max_carts: int, max_repeats: int = 1
) -> Holdout:
    """Return a leave-one-out holdout of up to `max_carts` carts, drawn from the eligible baskets."""
    sample = baskets.take(_sample_rows(is_eligible, max_carts, max_repeats))
    return Holdout.from_random_items(sample, sample.lists.sizes, seed=0)


def _sample_rows(is_eligible: BoolArray, max_rows: int, max_repeats: int = 1) -> Int64Array:
    """Return up to `max_rows` eligible rows, by cycling a fixed shuffle at most `max_repeats` times."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_eligible))
    return np.tile(rows[:max_rows], max_repeats)[:max_rows]
