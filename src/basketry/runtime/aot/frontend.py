"""Translate kernels to LLVM IR with Numba. Importing this module imports Numba."""

from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.extending import register_jitable

from basketry.runtime.aot import abi, intrinsics
from basketry.runtime.aot.errors import KernelCompileError
from basketry.runtime.aot.snapshot import Snapshot, get_tuple_class

# Without Numba's runtime (NRT) there is no reference counting and no allocation.
# Bounds-checked spans are slices, which need it.
_JIT_OPTIONS = {
    "_nrt": bool(numba.config.BOUNDSCHECK),
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_SCALAR_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}

intrinsics.register_primitives()


def create_dispatcher(snapshot: Snapshot, **options: bool) -> Any:
    """Return a Numba dispatcher for a kernel, which compiles just in time when it is called."""
    return numba.njit(nogil=True, **_JIT_OPTIONS, **options)(snapshot.restore(_register_callee))


def generate_ir(snapshot: Snapshot, signature: abi.Signature) -> tuple[str, str, abi.ResultShape]:
    """Return a kernel's LLVM module as text, the name of its entry point, and its result's shape."""
    argument_types = tuple(map(_to_numba_type, signature))
    kernel = create_dispatcher(snapshot, no_cpython_wrapper=True, forceinline=True)
    kernel.compile(argument_types)
    (inferred,) = kernel.overloads.values()
    if inferred.library.has_dynamic_globals:
        raise KernelCompileError(
            "it embeds the address of a large or non-contiguous global array. Pass it as an argument."
        )
    result_shape, result_type = _widen_return_type(inferred.signature.return_type)

    # The wrapper casts the result to int64. A tuple of arguments has the ABI of separate ones.
    wrapper = numba.njit(no_cpython_wrapper=True, **_JIT_OPTIONS)(lambda values: kernel(*values))
    wrapper.compile(result_type(types.Tuple(argument_types)))
    (compiled,) = wrapper.overloads.values()
    return compiled.library.get_llvm_str(), compiled.fndesc.mangled_name, result_shape


def _register_callee(function: FunctionType, is_inlined: bool) -> None:
    """Make `function` callable from compiled kernels."""
    register_jitable(forceinline=is_inlined, **_JIT_OPTIONS)(function)


def _widen_return_type(inferred_type: Any) -> tuple[abi.ResultShape, Any]:
    """Return the shape and the ABI type of a result that converts to int64 without loss."""
    if inferred_type == types.none:
        return None, types.none
    if _is_int64_compatible(inferred_type):
        return (), types.int64
    if (
        isinstance(inferred_type, types.BaseAnonymousTuple)
        and 0 < len(inferred_type) <= abi.MAX_RESULT_LENGTH
        and all(map(_is_int64_compatible, inferred_type))
    ):
        return (len(inferred_type),), types.UniTuple(types.int64, len(inferred_type))
    raise KernelCompileError(
        f"it returns {inferred_type}. Return None, an integer that fits int64, or a plain tuple of "
        f"up to {abi.MAX_RESULT_LENGTH} such integers. Write other results to an array argument."
    )


def _is_int64_compatible(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Integer) and types.unliteral(numba_type) != types.uint64


def _to_numba_type(argument_type: abi.ArgumentType) -> Any:
    if isinstance(argument_type, abi.ArrayType):
        dtype, dimension_count, is_contiguous = argument_type
        return types.Array(numba.from_dtype(dtype), dimension_count, "C" if is_contiguous else "A")
    if isinstance(argument_type, abi.TupleType):
        field_names, field_types = argument_type
        tuple_class = get_tuple_class(field_names) if field_names else tuple
        return types.BaseTuple.from_types(list(map(_to_numba_type, field_types)), tuple_class)
    if argument_type not in _SCALAR_TYPES:
        raise KernelCompileError(
            f"it has an argument of type {argument_type.__name__}. Pass arrays, bools, ints, floats "
            "or tuples of them."
        )
    return _SCALAR_TYPES[argument_type]
