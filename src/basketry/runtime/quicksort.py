"""Quicksort for kernels. It avoids branches on the keys, which the CPU cannot predict."""

from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import Span, sort_by_rank, span

STACK_SIZE = 130
"""The number of elements that `sort_distinct` needs in `stack`."""
_MAX_RANK_SORT_LENGTH = 48
"""Up to this many keys, `sort_by_rank` is faster than partitioning."""


@kernel
def sort_distinct(keys: Span, length: int, output: Span, stack: Span) -> None:
    """Write `keys[:length]`, which must be distinct, to `output` in ascending order.

    This permutes `keys`. `LANES` elements past the last key must be readable, as they are in an
    array from `allocate_scratch`. `stack` holds the (start, stop) of each unsorted range. Only the
    longer side of a partition is pushed, so `STACK_SIZE` elements always suffice.
    """
    start, stop, top = 0, length, 0
    while True:
        if stop - start > _MAX_RANK_SORT_LENGTH:
            pivot_index = start + _partition_keys(span(keys, start), stop - start)
            output[pivot_index] = keys[pivot_index]
            if pivot_index - start < stop - pivot_index:
                stack[top], stack[top + 1], stop = pivot_index + 1, stop, pivot_index
            else:
                stack[top], stack[top + 1], start = start, pivot_index, pivot_index + 1
            top += 2
            continue
        sort_by_rank(span(keys, start), stop - start, span(output, start))
        if top == 0:
            return
        top -= 2
        start, stop = stack[top], stack[top + 1]


@inline_kernel
def _partition_keys(keys: Span, length: int) -> int:
    """Partition `keys[:length]` around a median-of-three pivot, and return the pivot's index.

    This is a branchless Lomuto partition: `keys[:smaller_count]` are always below the pivot.
    """
    a, b, c = length // 4, length // 2, length - length // 4
    pivot = max(min(keys[a], keys[b]), min(max(keys[a], keys[b]), keys[c]))
    keys[a if keys[a] == pivot else b if keys[b] == pivot else c] = keys[length - 1]
    smaller_count = 0
    for i in range(length - 1):
        key = keys[i]
        keys[i] = keys[smaller_count]
        keys[smaller_count] = key
        smaller_count += key < pivot
    keys[length - 1] = keys[smaller_count]
    keys[smaller_count] = pivot
    return smaller_count
