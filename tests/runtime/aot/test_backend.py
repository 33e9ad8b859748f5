"""Object files use only external symbols that resolve without Numba."""

import math
import sys

import pytest

from basketry.runtime.aot.backend import ALLOWED_SYMBOLS
from basketry.runtime.aot.errors import KernelCompileError
from basketry.runtime.aot.loader import CompiledKernel

PRINT_UNRESOLVED_SYMBOLS = """
import ctypes, sys, llvmlite.binding as llvm
from basketry.runtime.aot.targets import HOST_TARGETS
for symbol in sys.argv[1:]:
    module = llvm.parse_assembly(f"declare void @{symbol}()\\n@address = global ptr @{symbol}")
    engine = llvm.create_mcjit_compiler(module, HOST_TARGETS[-1].create_machine())
    engine.finalize_object()
    if not ctypes.c_void_p.from_address(engine.get_global_value_address("address")).value:
        print(symbol)
"""


def test_a_call_into_numbas_helper_library_is_a_compile_error(empty_cache):
    with pytest.raises(KernelCompileError, match="numba_gamma"):
        CompiledKernel(lambda value: int(math.gamma(value)))(5.0)
    assert not empty_cache.exists()


def test_every_allowed_symbol_resolves_in_a_process_without_numba(python):
    symbols = ALLOWED_SYMBOLS if sys.platform == "darwin" else ALLOWED_SYMBOLS - {"bzero"}
    process = python("-c", PRINT_UNRESOLVED_SYMBOLS, *symbols, "numba_gamma")
    assert process.stdout.split() == ["numba_gamma"], process.stderr
