"""Array type aliases. The dtype determines overflow, and a kernel is compiled once per dtype."""

import numpy as np
from numpy.typing import NDArray

Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
ByteArray = NDArray[np.uint8]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.integer]
"""Integers of any width, such as item codes. Cast them to int64 before a product or a shift."""
