"""The reranker's features, as row indices of a `FeatureMatrix`. Saved models depend on their order."""

import numpy as np
from numpy.typing import NDArray

from basketry.recommending.sales import N_SALES_FEATURES

Float32Array = NDArray[np.float32]
FeatureMatrix = Float32Array
"""Shape (N_FEATURES, n_carts * n_candidates). The candidates of one cart are adjacent columns."""

PURCHASE_COUNT = 0
"""The number of the customer's earlier baskets that contain the item."""
SHORT_TERM_WEIGHT = 1
"""The sum of `short-term decay / size` over those baskets, relative to the total decay of all."""
LONG_TERM_WEIGHT = 2
"""The sum of `long-term decay / sqrt(size)` over those baskets, relative to the total decay of all."""
SIMILARITY_WEIGHT = 3
"""The sum over those baskets of the long-term decay times the squared cosine similarity to the cart."""
DAYS_SINCE_PURCHASE = 4
RULE_SCORE = 5
"""The item's score from the rules that match the cart, divided by the cart size."""
N_ACCUMULATORS = 6
"""Candidate generation accumulates the features above for each item."""

IS_REPEAT = 6
CANDIDATE_SCORE = 7
"""The item's score in candidate generation, divided by the cart size."""
CART_SIZE = 8
BASKET_COUNT = 9
"""The number of the customer's earlier baskets."""
MEAN_BASKET_SIZE = 10
"""Their mean size, weighted by the long-term decay."""
FIRST_SALES_FEATURE = 11
"""The columns of `SalesStatistics.features` start here."""
N_FEATURES = FIRST_SALES_FEATURE + N_SALES_FEATURES

LOG_OFFSETS = np.array(
    [0.5, 3e-4, 1e-3, 0.01, 10, 3e-4, 1, 1e-7, 1, 1, 1, *[1e-5] * N_SALES_FEATURES], np.float32
)[:, None]
"""Added to each feature before its logarithm. Values far below the offset are equivalent to 0."""


def compute_log_features(features: FeatureMatrix) -> FeatureMatrix:
    """Return `log(features + LOG_OFFSETS)` as a new array."""
    shifted = features + LOG_OFFSETS
    return np.log(shifted, out=shifted)
