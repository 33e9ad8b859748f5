"""Fit a reranker by maximizing the likelihood of the hidden items among each cart's candidates."""

import numpy as np

from basketry.recommending.features import N_FEATURES, FeatureMatrix, Float32Array
from basketry.recommending.holdout import Holdout
from basketry.recommending.ranker import Ranker
from basketry.recommending.reranker import (
    MASKED_LOGIT,
    Reranker,
    compute_base_logits,
    compute_softmax,
)
from basketry.runtime import parallel
from basketry.runtime.array_types import FloatArray, Int64Array

MIN_TRAINING_CARTS = 300
_LINEAR_REGULARIZATION = 30
_PRODUCT_REGULARIZATION = 200
_MAX_ITERATIONS = 20
_LOSS_TOLERANCE = 0.5
_MIN_STEP = 1e-6


def fit_reranker(ranker: Ranker, holdout: Holdout) -> Reranker | None:
    """Fit a reranker on the candidates that `ranker`, which needs a history, generates for `holdout`.

    Return None if fewer than `MIN_TRAINING_CARTS` carts have a hidden item among their candidates.
    """
    assert ranker.history is not None
    if len(holdout) < MIN_TRAINING_CARTS:
        return None
    carts = holdout.carts
    candidates, candidate_features = ranker.generate_candidates(
        carts.lists, ranker.history.find_earlier_baskets(carts), ranker.estimate_cost(carts)
    )
    items = candidates.items.reshape(len(holdout), -1)
    is_candidate = np.arange(items.shape[1]) < candidates.sizes[:, None]
    is_hidden = holdout.find_hidden_indices(np.arange(len(holdout))[:, None], items) >= 0
    is_hit = is_candidate & is_hidden
    rows = np.flatnonzero(is_hit.any(axis=1))
    if len(rows) < MIN_TRAINING_CARTS:
        return None

    features_by_cart = candidate_features.values.reshape(N_FEATURES, *items.shape)
    features = features_by_cart[:, rows].reshape(N_FEATURES, -1)
    is_candidate = is_candidate[rows]
    targets = is_hit[rows] / holdout.hidden_counts[rows, None]
    base_logits = compute_base_logits(features).reshape(targets.shape)
    reranker = Reranker.create_untrained(features[:, is_candidate.ravel()])
    left, right = np.tril_indices(N_FEATURES + 1, m=N_FEATURES)
    reranker.weights[left, right] = fit_conditional_logit(
        terms=_build_polynomial_terms(reranker.compute_z_scores(features), left, right),
        base_logits=np.where(is_candidate, base_logits, MASKED_LOGIT),
        targets=targets * len(rows) / targets.sum(),
        regularization=np.where(
            left == N_FEATURES, _LINEAR_REGULARIZATION, _PRODUCT_REGULARIZATION
        ),
    )
    return reranker


def _build_polynomial_terms(
    z_scores: FeatureMatrix, left: Int64Array, right: Int64Array
) -> Float32Array:
    """Return the rows `z_scores[left] * z_scores[right]`, where index `N_FEATURES` is a row of ones."""
    factors = np.vstack([z_scores, np.ones_like(z_scores[0])])
    terms = np.empty((len(left), factors.shape[1]), np.float32)
    parallel.map_tasks(
        lambda term: np.multiply(factors[left[term]], factors[right[term]], out=terms[term]),
        range(len(left)),
    )
    return terms


def fit_conditional_logit(
    terms: Float32Array, base_logits: Float32Array, targets: FloatArray, regularization: FloatArray
) -> FloatArray:
    """Fit an L2-regularized conditional logit model, by Newton's method with step halving.

    See McFadden, "Conditional Logit Analysis of Qualitative Choice Behavior" (1974).

    Args:
        terms: The transposed design matrix, of shape (n_terms, n_carts * n_candidates).
        base_logits: Fixed offsets, of shape (n_carts, n_candidates). Padding has `MASKED_LOGIT`.
        targets: The weight of each candidate in the cross-entropy loss, of the same shape.
        regularization: The L2 coefficient of each term.

    Returns:
        The weight of each term.
    """
    cart_weights = targets.sum(axis=1, keepdims=True)
    row_lengths = np.full(len(base_logits), base_logits.shape[1])
    terms_by_cart = terms.reshape(-1, *base_logits.shape)

    def compute_loss(weights: FloatArray) -> tuple[float, Float32Array]:
        """Return the regularized loss at `weights`, and the probability of each candidate."""
        logits = base_logits + (weights.astype(np.float32) @ terms).reshape(base_logits.shape)
        probabilities = compute_softmax(logits, row_lengths)
        log_likelihood = (targets * np.log(probabilities + 1e-30)).sum()
        return float(regularization @ weights**2 / 2 - log_likelihood), probabilities

    def compute_newton_step(weights: FloatArray, probabilities: Float32Array) -> FloatArray:
        expected = cart_weights * probabilities
        residuals = (targets - expected).ravel().astype(np.float32)
        negative_gradient = terms @ residuals - regularization * weights
        centered = terms_by_cart - np.einsum("tcp,cp->tc", terms_by_cart, probabilities)[:, :, None]
        centered *= np.sqrt(expected).astype(np.float32)
        centered = centered.reshape(terms.shape)
        hessian = centered @ centered.T + np.diag(regularization)
        return np.linalg.solve(hessian, negative_gradient)

    weights = np.zeros(len(terms))
    loss, probabilities = compute_loss(weights)
    for _ in range(_MAX_ITERATIONS):
        previous_loss, step = loss, compute_newton_step(weights, probabilities)
        loss, probabilities = compute_loss(weights + step)
        while loss > previous_loss and np.abs(step).max() > _MIN_STEP:
            step /= 2
            loss, probabilities = compute_loss(weights + step)
        weights = weights + step
        if previous_loss - loss < _LOSS_TOLERANCE:
            break
    return weights
