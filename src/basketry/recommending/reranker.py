"""The second ranking stage: a conditional logit model over the candidates of each cart."""

from typing import NamedTuple

import numpy as np

from basketry.recommending.features import (
    CANDIDATE_SCORE,
    LOG_OFFSETS,
    N_FEATURES,
    FeatureMatrix,
    Float32Array,
    compute_log_features,
)
from basketry.runtime.array_types import Int64Array

MASKED_LOGIT = np.float32(-1e30)
"""The logit of a padding entry. Its softmax is 0, and unlike -inf it never gives NaN."""
_MAX_Z_SCORE = 4
_SCALE_OFFSET = 0.01
"""Added to each standard deviation, so that a constant feature can be standardized."""


class Reranker(NamedTuple):
    """A learned correction to the base logits, quadratic in the standardized log features."""

    means: Float32Array
    scales: Float32Array
    """Like `means`, of shape (N_FEATURES, 1)."""
    weights: Float32Array
    """Shape (N_FEATURES + 1, N_FEATURES): a lower triangle for products, then the linear weights."""

    @classmethod
    def create_untrained(cls, features: FeatureMatrix) -> Reranker:
        """Return a reranker with zero weights, and the means and scales of the log of `features`."""
        log_features = compute_log_features(features)
        return cls(
            means=log_features.mean(axis=1, keepdims=True),
            scales=log_features.std(axis=1, keepdims=True) + _SCALE_OFFSET,
            weights=np.zeros((N_FEATURES + 1, N_FEATURES), np.float32),
        )

    def compute_z_scores(self, features: FeatureMatrix) -> FeatureMatrix:
        """Standardize the log of `features`, and clip outliers to `_MAX_Z_SCORE` in magnitude."""
        z_scores = compute_log_features(features)
        z_scores -= self.means
        z_scores /= self.scales
        return z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE, out=z_scores)

    def compute_logits(self, features: FeatureMatrix, n_candidates: int) -> Float32Array:
        """Return the logit of each column of `features`, which has `n_candidates` columns per cart."""

        def split_by_cart(matrix: FeatureMatrix) -> Float32Array:
            return matrix.reshape(N_FEATURES, -1, n_candidates).swapaxes(0, 1)

        z_scores = self.compute_z_scores(features)
        coefficients = np.empty_like(z_scores)
        # A matrix product per cart is too small for BLAS to start threads of its own.
        np.matmul(self.weights[:-1], split_by_cart(z_scores), out=split_by_cart(coefficients))
        coefficients += self.weights[-1][:, None]
        corrections: Float32Array = np.einsum("ij,ij->j", coefficients, z_scores)
        return compute_base_logits(features) + corrections


def compute_base_logits(features: FeatureMatrix) -> Float32Array:
    """Return the logits without a reranker: the logarithm of each candidate generation score."""
    logits: Float32Array = np.log(features[CANDIDATE_SCORE] + LOG_OFFSETS[CANDIDATE_SCORE])
    return logits


def compute_softmax(logits: Float32Array, row_lengths: Int64Array) -> Float32Array:
    """Return the row-wise softmax of `logits`. Entries from `row_lengths[row]` onward are masked."""
    logits = np.where(np.arange(logits.shape[1]) < row_lengths[:, None], logits, MASKED_LOGIT)
    probabilities: Float32Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities
