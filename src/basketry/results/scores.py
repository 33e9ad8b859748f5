"""One ranker's accuracy metrics on a holdout, with 95% confidence intervals."""

from dataclasses import dataclass

import numpy as np

from basketry.output.intervals import Z_95, IntervalBounds, compute_wilson_interval
from basketry.recommending.evaluation import HoldoutResult
from basketry.runtime.array_types import FloatArray

Interval = tuple[float, float]


@dataclass(frozen=True)
class Scores:
    """The metrics of the leave-one-out task, in which one item of each basket is hidden.

    With a history, `repeats` and `new_items` are the hit rates of the hidden items that the customer
    had, and had not, bought before.
    """

    hit_rate: float
    hit_rate_interval: Interval
    mean_reciprocal_rank: float
    mean_reciprocal_rank_interval: Interval
    coverage: float
    repeats: float | None = None
    new_items: float | None = None


@dataclass(frozen=True)
class Recall:
    """The metrics of the next-basket task, in which whole baskets are hidden.

    `recall` is the mean fraction of a basket that was suggested. `repeats` and `new_items` are the
    recall of the items that the customer had, and had not, bought before.
    """

    recall: float
    recall_interval: Interval
    coverage: float
    repeats: float | None
    new_items: float | None


def compute_leave_one_out_metrics(result: HoldoutResult, ranker_name: str) -> Scores:
    ranks = result.ranks[ranker_name]
    reciprocal_ranks = result.holdout.sum_by_cart((ranks > 0) / np.maximum(ranks, 1))
    hit_rate = float(compute_recall_by_cart(result, ranker_name).mean())
    return Scores(
        hit_rate,
        _clip_to_unit_interval(compute_wilson_interval(hit_rate, len(reciprocal_ranks))),
        float(reciprocal_ranks.mean()),
        _clip_to_unit_interval(compute_mean_interval(reciprocal_ranks)),
        result.coverage[ranker_name],
        *_compute_repeat_and_new_recall(result, ranker_name),
    )


def compute_next_basket_metrics(result: HoldoutResult, ranker_name: str) -> Recall:
    recalls = compute_recall_by_cart(result, ranker_name)
    return Recall(
        float(recalls.mean()),
        _clip_to_unit_interval(compute_mean_interval(recalls)),
        result.coverage[ranker_name],
        *_compute_repeat_and_new_recall(result, ranker_name),
    )


def compute_recall_by_cart(result: HoldoutResult, ranker_name: str) -> FloatArray:
    """Return the fraction of each cart's hidden items that the ranker suggested."""
    return result.holdout.sum_by_cart(result.ranks[ranker_name] > 0) / result.holdout.hidden_counts


def compute_mean_interval(values: FloatArray) -> Interval:
    """Return the 95% normal confidence interval of the mean of `values`, which lie in [-1, 1].

    The standard deviation includes a pseudo-observation at each extreme, so that a small or constant
    sample does not give a narrow interval.
    """
    padded = np.append(values, [min(values.min(), 0), 1])
    margin = Z_95 * float(padded.std(ddof=1)) / len(values) ** 0.5
    return float(values.mean()) - margin, float(values.mean()) + margin


def _compute_repeat_and_new_recall(
    result: HoldoutResult, ranker_name: str
) -> tuple[float | None, float | None]:
    """Return the recall of repeat items and of new items, with a total weight of 1 per cart.

    A recall is None if there is no history, or no hidden item of that kind.
    """
    if result.is_repeat is None:
        return None, None
    holdout, is_hit = result.holdout, result.ranks[ranker_name] > 0
    repeat_weight = (holdout.sum_by_cart(result.is_repeat) / holdout.hidden_counts).sum()
    repeat_hits = (holdout.sum_by_cart(result.is_repeat & is_hit) / holdout.hidden_counts).sum()
    new_weight = len(holdout) - repeat_weight
    new_hits = compute_recall_by_cart(result, ranker_name).sum() - repeat_hits
    return (
        float(repeat_hits / repeat_weight) if repeat_weight else None,
        float(new_hits / new_weight) if new_weight else None,
    )


def _clip_to_unit_interval(bounds: Interval | IntervalBounds) -> Interval:
    return max(float(bounds[0]), 0), min(float(bounds[1]), 1)
