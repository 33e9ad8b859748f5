"""Run a model and its baselines on the same holdout sets."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basketry.recommending.candidates import CandidateWeights
from basketry.recommending.history import CustomerBaskets
from basketry.recommending.holdout import Holdout
from basketry.recommending.ranker import Ranker
from basketry.runtime.array_types import BoolArray, Int64Array

_PERSONAL_FREQUENCY_WEIGHTS = CandidateWeights(purchase_count=1.0)


class HoldoutResult(NamedTuple):
    """The results of several rankers on one holdout. The dictionaries are keyed by ranker name."""

    holdout: Holdout
    ranks: dict[str, Int64Array]
    """The rank of each hidden item, or 0 for a miss."""
    coverage: dict[str, float]
    """The fraction of the catalogue that was suggested at least once."""
    is_repeat: BoolArray | None
    """Whether the customer had bought each hidden item before. None without a history."""


def evaluate_with_baselines(
    ranker: Ranker,
    baskets: CustomerBaskets,
    basket_sizes: Int64Array,
    seed: int,
    ignored_items: Int64Array,
) -> tuple[HoldoutResult, HoldoutResult | None]:
    """Return the results of the leave-one-out task and of the next-basket task.

    If `ranker` has a history, both use only the baskets whose customer has an earlier one in it.
    Otherwise the second is None. `basket_sizes` also counts items that are unknown to the model.
    `ignored_items` are removed from the baskets, and no baseline suggests them.
    """
    lists = baskets.lists.filter_items(~np.isin(np.arange(ranker.n_items), ignored_items))
    basket_sizes = basket_sizes - (baskets.lists.sizes - lists.sizes)
    baskets = baskets._replace(lists=lists)
    history = ranker.history
    popularity = Ranker.from_model(ranker.model.drop_rules(), ranker.options.n, ignored_items)
    if history is None:
        holdout = Holdout.from_random_items(baskets, basket_sizes, seed)
        return _run_rankers(holdout, ranker, {"popularity": popularity}), None
    own_items = replace(popularity, history=history, candidate_weights=_PERSONAL_FREQUENCY_WEIGHTS)
    baselines = {"own_items": own_items, "popularity": popularity}
    cart_baselines = {"cart_alone": replace(ranker, history=None, returns=None), **baselines}
    has_history = history.find_earlier_baskets(baskets).has_history
    cart_holdout = Holdout.from_random_items(baskets, basket_sizes * has_history, seed)
    next_basket_holdout = Holdout.from_next_baskets(baskets, basket_sizes, history)
    return (
        _run_rankers(cart_holdout, ranker, cart_baselines),
        _run_rankers(next_basket_holdout, ranker, baselines),
    )


def _run_rankers(holdout: Holdout, ranker: Ranker, baselines: dict[str, Ranker]) -> HoldoutResult:
    """Rank the hidden items with `ranker`, under the name "model", and with each of `baselines`."""
    ranks, coverage = {}, {}
    for name, named_ranker in {"model": ranker, **baselines}.items():
        ranks[name], n_suggested_items = holdout.rank_hidden_items(named_ranker)
        coverage[name] = n_suggested_items / max(ranker.n_items, 1)
    is_repeat = None
    if ranker.history is not None and len(holdout):
        hidden_baskets = holdout.carts._replace(lists=holdout.hidden_items)
        is_repeat = ranker.history.mask_repeat_purchases(hidden_baskets)
    return HoldoutResult(holdout, ranks, coverage, is_repeat)
