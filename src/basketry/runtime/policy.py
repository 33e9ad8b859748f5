"""The policy that chooses between interpreted and compiled execution.

Loading LLVM's linker for the first kernel takes about 50 ms, so small jobs are interpreted. Both
implementations give the same result.

Each choice is logged to `basketry.policy` at the level DEBUG. `BASKETRY_POLICY=interpreted` or
`compiled` forces every choice of a process, so that a run does not depend on what ran before it.
"""

import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple, cast, get_args

import numpy as np

from basketry.errors import require_choice
lazy from basketry.runtime.aot import frontend, loader, snapshot

Mode = Literal["auto", "interpreted", "compiled"]
_logger = logging.getLogger("basketry.policy")
_IS_BOUNDS_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"


class CompileThresholds(NamedTuple):
    """The job sizes, in `unit`, from which one kind of job uses its compiled implementation."""

    unit: str
    cold: float
    """Before any kernel is loaded: the size that takes as long as loading the first kernel."""
    warm: float
    """After a kernel is loaded. Before that, jobs of at least this size accumulate toward `cold`."""


KERNEL_STEPS = CompileThresholds("steps of a kernel's inner loop", 20_000, 500)
TEXT_BYTES = CompileThresholds("bytes of delimited text", 1 << 18, 1 << 16)
INTERNED_STRINGS = CompileThresholds("strings to intern", 100_000, 1 << 13)
LISTED_ITEMS = CompileThresholds("items in Python lists", 500_000, 50_000)
ORDER_LINES = CompileThresholds("order lines to group", 1 << 20, 1 << 17)
CODES = CompileThresholds("codes to look up or count", math.inf, 1 << 14)
RULES_APPLIED = CompileThresholds("rules to apply to carts", 500_000, 10_000)


@dataclass
class _PolicyState:
    """A mode, and the history that its choices depend on."""

    mode: Mode = "auto"
    loaded_kernels: set[Callable[..., Any]] = field(default_factory=set)
    interpretation_cost: float = 0.0
    """The estimated time spent interpreting, as a fraction of the time to load the first kernel."""

    def __post_init__(self) -> None:
        require_choice("BASKETRY_POLICY", self.mode, get_args(Mode))

    def should_compile(
        self, thresholds: CompileThresholds, job_size: float, kernel: Callable[..., Any] | None
    ) -> bool:
        """Choose for one job. Until a kernel is loaded, this also updates `interpretation_cost`."""
        if self.mode != "auto":
            return self.mode == "compiled"
        if self.loaded_kernels:
            return kernel in self.loaded_kernels or job_size >= thresholds.warm
        if job_size < thresholds.warm:
            return False
        self.interpretation_cost += job_size / thresholds.cold
        return self.interpretation_cost >= 1


_process_state = _PolicyState(cast(Mode, os.environ.get("BASKETRY_POLICY") or "auto"))
_state = ContextVar("policy", default=_process_state)


@contextmanager
def set_mode(mode: Mode) -> Iterator[None]:
    """Within the block, choose as a new process with `BASKETRY_POLICY` set to `mode` would."""
    token = _state.set(_PolicyState(mode))
    try:
        yield
    finally:
        _state.reset(token)


def should_compile(
    thresholds: CompileThresholds, job_size: float, kernel: Callable[..., Any] | None = None
) -> bool:
    """Return whether to run a job compiled. `job_size` is in `thresholds.unit`.

    In the mode "auto", a `kernel` that is already loaded is used at any size.
    """
    is_compiled = _state.get().should_compile(thresholds, job_size, kernel)
    choice = "compiled" if is_compiled else "interpreted"
    _logger.debug("%s for %.0f %s", choice, job_size, thresholds.unit)
    return is_compiled


def select_implementation[Function: Callable[..., Any]](
    kernel: Function, step_count: float
) -> Function:
    """Return `kernel` compiled or interpreted, for a job of about `step_count` inner-loop steps."""
    if should_compile(KERNEL_STEPS, step_count, kernel):
        return get_compiled(kernel)
    return get_interpreted(kernel)


def get_interpreted[Function: Callable[..., Any]](kernel: Function) -> Function:
    """Return `kernel` as plain Python, in which integers overflow silently as in compiled code."""
    return np.errstate(over="ignore")(kernel)


def get_compiled[Function: Callable[..., Any]](kernel: Function) -> Function:
    """Return `kernel` as machine code, and record it as loaded."""
    _state.get().loaded_kernels.add(kernel)
    return cast(Function, _create_compiled_kernel(kernel))


@cache
def _create_compiled_kernel(kernel: Callable[..., Any]) -> Any:
    if _IS_BOUNDS_CHECKED:  # the checks need Numba's runtime, so Numba compiles in this process
        return frontend.create_dispatcher(snapshot.capture_kernel(kernel))
    return loader.CompiledKernel(kernel)
