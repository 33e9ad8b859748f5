"""Scratch memory for kernels."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from basketry.runtime.primitives import LANES

_CACHE_LINE_BYTES = 64
_VECTOR_PADDING_BYTES = 8 * LANES


def allocate_scratch(length: int, dtype: DTypeLike, fill: int | None = None) -> NDArray[Any]:
    """Return an array that is aligned and padded to whole cache lines, to prevent false sharing.

    A vector load of `LANES` elements may start at any index. Without `fill`, it is uninitialized.
    """
    byte_count = length * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + _VECTOR_PADDING_BYTES + 2 * _CACHE_LINE_BYTES, np.uint8)
    start = -buffer.__array_interface__["data"][0] % _CACHE_LINE_BYTES
    array = buffer[start : start + byte_count].view(dtype)
    if fill is not None:
        array.fill(fill)
    return array
