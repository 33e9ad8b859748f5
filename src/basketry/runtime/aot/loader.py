"""Load and call compiled kernels. This imports LLVM's linker, and never Numba."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from basketry.runtime.aot import abi, kernel_cache, targets
from basketry.runtime.aot.errors import KernelEnvironmentError
from basketry.runtime.aot.snapshot import capture_kernel
lazy from basketry.runtime.aot import compiler

type _EntryPoint = tuple[Callable[..., int], abi.ResultShape]

_load_lock = threading.Lock()
_engines: list[llvm.ExecutionEngine] = []
"""Each engine owns the memory of one kernel's machine code."""


class CompiledKernel:
    """A kernel as machine code, which is loaded for each signature and runs without the GIL."""

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self._kernel = kernel
        self._entry_points: dict[abi.Signature, _EntryPoint] = {}

    def __call__(self, *arguments: Any) -> Any:
        scalars: list[Any] = []
        signature = abi.flatten_arguments(arguments, scalars)
        function, shape = self._entry_points.get(signature) or self._load_entry_point(signature)
        result = abi.ResultBuffer()
        if function(result, ctypes.byref(ctypes.c_void_p()), *scalars) not in abi.SUCCESS_STATUSES:
            raise AssertionError(f"The kernel {self._kernel.__name__} raised an exception.")
        return abi.read_result(result, shape)

    def _load_entry_point(self, signature: abi.Signature) -> _EntryPoint:
        with _load_lock:
            if signature not in self._entry_points:
                require_executable_memory()
                result_shape, object_files = self._get_object_code(signature)
                address = _link_object_file(object_files[targets.select_target_index()])
                function = abi.create_foreign_function(address, signature)
                self._entry_points[signature] = function, result_shape
            return self._entry_points[signature]

    def _get_object_code(self, signature: abi.Signature) -> abi.ObjectCode:
        """Return the cached object code for `signature`. On a miss, compile and cache it."""
        request = (
            self._kernel.__name__,
            capture_kernel(self._kernel),
            signature,
            targets.HOST_TARGETS,
        )
        file_name = kernel_cache.build_file_name(*request)
        object_code = kernel_cache.read_object_code(file_name)
        if object_code is None:
            object_code = compiler.compile_kernel(*request)
            kernel_cache.write_object_code(file_name, object_code)
        return object_code


def require_executable_memory() -> None:
    """Check in advance, because LLVM's linker ignores the failure and the kernel then segfaults."""
    try:
        llvm.check_jit_execution()
    except OSError:
        raise KernelEnvironmentError(
            "This process may not allocate executable memory, which compiled kernels need. Lift the "
            "restriction, such as systemd's MemoryDenyWriteExecute or SELinux's deny_execmem."
        ) from None


def _link_object_file(object_file: bytes) -> int:
    """Map `object_file` into executable memory, and return the address of its entry point."""
    machine = targets.HOST_TARGETS[targets.select_target_index()].create_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    _engines.append(engine)
    return int(engine.get_function_address(abi.ENTRY_SYMBOL))
