"""Optimize LLVM IR for a target, and emit an object file that needs only the C library."""

import llvmlite.binding as llvm

from basketry.runtime.aot.abi import ENTRY_SYMBOL
from basketry.runtime.aot.errors import KernelCompileError
from basketry.runtime.aot.symbols import find_undefined_symbols
from basketry.runtime.aot.targets import Target

ALLOWED_SYMBOLS = frozenset({"bzero", "memcpy", "memmove", "memset", "exp", "floor", "log"})
"""The external symbols that a kernel may use. Each must resolve in a process without Numba.
LLVM calls `bzero` only on macOS."""
_LINKER_SYMBOLS = frozenset({".TOC."})  # on POWER


def emit_object_file(module_ir: str, entry_name: str, target: Target) -> bytes:
    """Compile `module_ir` for `target`, exporting only the function `entry_name`."""
    module, machine = llvm.parse_assembly(module_ir), target.create_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for index, value in enumerate([*module.functions, *module.global_variables]):
        if value.name == entry_name:
            value.name = ENTRY_SYMBOL
        elif not value.is_declaration:
            # Numba's names contain a counter, which depends on what it compiled before.
            value.name, value.linkage = f"local.{index}", "internal"
    _optimize_module(module, machine)
    object_file = bytes(machine.emit_object(module))
    if forbidden_symbols := find_undefined_symbols(object_file) - ALLOWED_SYMBOLS - _LINKER_SYMBOLS:
        raise KernelCompileError(
            f"it needs the external symbols {', '.join(sorted(forbidden_symbols))} on "
            f"{target.triple}. Avoid them, or add C library functions to ALLOWED_SYMBOLS."
        )
    return object_file


def _optimize_module(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    pass_builder = llvm.create_pass_builder(machine, options)
    pass_builder.getModulePassManager().run(module, pass_builder)
