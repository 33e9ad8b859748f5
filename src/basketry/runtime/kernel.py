"""Kernels: plain Python functions that are interpreted on small inputs, and compiled on large ones.

Importing a kernel does not import Numba. A kernel allocates nothing and raises nothing: its caller
owns the memory, and reads the outcome from what it returns.
"""

from collections.abc import Callable
from typing import Any

KERNELS: dict[Callable[..., Any], bool] = {}
"""Every kernel imported so far, and whether it is inlined into its callers."""


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Register `function` as a kernel, so that compiled code may call it."""
    KERNELS[function] = False
    return function


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Register `function` as a kernel that is always inlined, to avoid call overhead in hot loops."""
    KERNELS[function] = True
    return function
