"""Lower-bound search, for kernels that intersect sorted arrays."""

from basketry.runtime.kernel import inline_kernel
from basketry.runtime.primitives import Span

_INITIAL_STRIDE = 8


@inline_kernel
def find_lower_bound(values: Span, start: int, stop: int, target: int) -> int:
    """Return the first index in [`start`, `stop`) whose value is at least `target`, or else `stop`.

    `values` must be sorted. This is a galloping search, O(log distance), with branchless bisection.
    """
    length = _INITIAL_STRIDE
    while start + length < stop and values[start + length - 1] < target:
        start, length = start + length, 2 * length
    length = min(length, stop - start)
    while length:
        half_length = length >> 1
        start += (length - half_length) * int(values[start + half_length] < target)
        length = half_length
    return start
