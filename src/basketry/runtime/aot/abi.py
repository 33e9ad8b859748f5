"""The calling convention of compiled kernels, which is Numba's private one.

A kernel takes a pointer to its result, a pointer for an exception, and then its arguments flattened
to scalars. It returns a status code.
"""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

ENTRY_SYMBOL = "kernel"
"""The only symbol that a kernel's object file exports."""
SUCCESS_STATUSES = (0, -2)
"""The status codes for a returned value and for a returned None."""
MAX_RESULT_LENGTH = 8
ResultBuffer = ctypes.c_int64 * MAX_RESULT_LENGTH


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    dimension_count: int
    is_contiguous: bool


class TupleType(NamedTuple):
    field_names: tuple[str, ...]
    """Empty for a plain tuple."""
    field_types: Signature


type ArgumentType = ArrayType | TupleType | type[bool | int | float]
type Signature = tuple[ArgumentType, ...]
"""Every property of the arguments that the machine code depends on."""
type ResultShape = tuple[()] | tuple[int] | None
"""None for no result, `()` for an integer, and `(length,)` for a tuple of integers."""


class ObjectCode(NamedTuple):
    """A kernel compiled for one signature."""

    result_shape: ResultShape
    object_files: list[bytes]
    """One for each requested target, in the same order."""


_SCALAR_C_TYPES: dict[ArgumentType, Any] = {
    bool: ctypes.c_bool,
    int: ctypes.c_int64,
    float: ctypes.c_double,
}
_ARRAY_HEADER_LENGTH = 5


def flatten_arguments(arguments: Iterable[Any], scalars: list[Any]) -> Signature:
    """Append the flattened `arguments` to `scalars`, and return their signature.

    An array becomes two null owner pointers, its size, item size, data pointer, shape and strides.
    """
    argument_types: list[ArgumentType] = []
    for value in arguments:
        if isinstance(value, np.ndarray):
            scalars += 0, 0, value.size, value.itemsize, value.ctypes.data
            scalars += value.shape + value.strides
            argument_types.append(ArrayType(value.dtype, value.ndim, value.flags.c_contiguous))
        elif isinstance(value, tuple):
            field_names = getattr(value, "_fields", ())
            argument_types.append(TupleType(field_names, flatten_arguments(value, scalars)))
        else:
            scalars.append(value.item() if isinstance(value, np.generic) else value)
            argument_types.append(type(scalars[-1]))
    return tuple(argument_types)


def create_foreign_function(address: int, signature: Signature) -> Callable[..., int]:
    """Return a `ctypes` function for the kernel at `address`. Calling it releases the GIL."""
    c_types = ctypes.c_void_p, ctypes.c_void_p, *_iterate_c_types(signature)
    return ctypes.CFUNCTYPE(ctypes.c_int, *c_types)(address)


def read_result(buffer: ctypes.Array[ctypes.c_int64], shape: ResultShape) -> Any:
    """Convert the contents of a `ResultBuffer` to the kernel's return value."""
    if shape is None:
        return None
    return tuple(buffer[: shape[0]]) if shape else buffer[0]


def _iterate_c_types(signature: Signature) -> Iterator[Any]:
    """Yield the C type of each scalar that `flatten_arguments` appends."""
    for argument_type in signature:
        if isinstance(argument_type, ArrayType):
            scalar_count = _ARRAY_HEADER_LENGTH + 2 * argument_type.dimension_count
            yield from [ctypes.c_ssize_t] * scalar_count
        elif isinstance(argument_type, TupleType):
            yield from _iterate_c_types(argument_type.field_types)
        else:
            yield _SCALAR_C_TYPES[argument_type]
