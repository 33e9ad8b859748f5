"""Division that returns 0 where the denominator is not positive, as in an empty stratum."""

import numpy as np

from basketry.runtime.array_types import FloatArray
from basketry.runtime.kernel import inline_kernel


def divide_arrays(numerator: np.ndarray, denominator: np.ndarray) -> FloatArray:
    """Return `numerator / denominator` elementwise, with 0 where `denominator` is not positive."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))


@inline_kernel
def divide_scalars(numerator: float, denominator: float) -> float:
    """Return `numerator / denominator`, or 0 if `denominator` is not positive."""
    return numerator / denominator if denominator > 0 else 0.0
