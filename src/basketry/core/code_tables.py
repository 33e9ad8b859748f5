"""Table look-ups and histograms by narrow integer codes. A negative code indexes from the end.

NumPy first casts the codes to int64, so the kernels take less than half its time.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.runtime import parallel, policy
from basketry.runtime.array_types import Int64Array, IntArray
from basketry.runtime.kernel import kernel
from basketry.runtime.memory import allocate_scratch

CODE_TYPES = (np.uint16, np.int32)
"""The dtypes of codes that the kernels are compiled for."""
ENTRY_TYPES = (np.int32, np.int64, np.complex128)
"""The dtypes of tables that the kernels are compiled for. complex128 holds an Arrow string view."""


def _should_use_kernel(codes: IntArray, *tables: NDArray[Any]) -> bool:
    """Return whether the arrays match a compiled signature, and the policy chooses to compile."""
    return (
        codes.dtype in CODE_TYPES
        and all(table.dtype in ENTRY_TYPES and table.dtype == tables[0].dtype for table in tables)
        and all(array.flags.c_contiguous for array in (codes, *tables))
        and policy.should_compile(policy.CODES, len(codes))
    )


def translate_codes(
    table: NDArray[Any], codes: IntArray, out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Return `table[codes]`, written to `out` if that is given."""
    out = np.empty(len(codes), table.dtype) if out is None else out
    if _should_use_kernel(codes, table, out):
        policy.get_compiled(look_up_codes)(table, codes, out)
    else:
        out[:] = table.take(codes)
    return out


def count_codes(batches: Sequence[IntArray], length: int) -> Int64Array:
    """Return the histogram, with `length` bins, of the codes in one or more `batches`."""

    def count_batches(thread_batches: Sequence[IntArray]) -> Int64Array:
        counts = allocate_scratch(length, np.int64, 0)
        for codes in thread_batches:
            if _should_use_kernel(codes):
                policy.get_compiled(increment_counts)(codes, counts)
            else:
                np.add.at(counts, codes, 1)
        return counts

    task_count = min(parallel.get_thread_count(), len(batches))
    tasks = [batches[i::task_count] for i in range(task_count)]
    return reduce(np.add, parallel.map_tasks(count_batches, tasks))


@kernel
def look_up_codes(table: NDArray[Any], codes: IntArray, out: NDArray[Any]) -> None:
    """Write `table[codes]` to `out`."""
    for i in range(len(codes)):
        out[i] = table[codes[i]]


@kernel
def increment_counts(codes: IntArray, counts: Int64Array) -> None:
    """Add the histogram of `codes` to `counts`."""
    for code in codes:
        counts[code] += 1
