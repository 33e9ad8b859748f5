"""Snapshots: a kernel's bytecode and every value that it reads, transitively.

The compiler receives the snapshot and never imports the kernel's module, so the machine code cannot
depend on a global that the snapshot's digest omits. The digest does not depend on file names, line
numbers, comments or docstrings.
"""

import builtins
import hashlib
import marshal
import re
from collections import namedtuple
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from opcode import opmap
from types import CellType, CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from basketry.runtime import primitives
from basketry.runtime.aot.errors import KernelCompileError
from basketry.runtime.kernel import KERNELS

_LITERAL_TYPES = (type(None), bool, int, float, complex, str, bytes)
_LIBRARY_PACKAGES = frozenset({"builtins", "math", "_operator", "numpy"})
"""Numba supplies its own implementations of their functions, so a name identifies each."""

_CACHE, _EXTENDED_ARG, _LOAD_ATTR, _LOAD_CONST, _LOAD_GLOBAL = (
    re.escape(bytes([opmap[name]]))
    for name in ("CACHE", "EXTENDED_ARG", "LOAD_ATTR", "LOAD_CONST", "LOAD_GLOBAL")
)
_CONSTANT_LOAD = re.compile(_LOAD_CONST)
_NAME_LOAD = re.compile(b"[%b%b]" % (_LOAD_GLOBAL, _LOAD_ATTR))
_DOTTED_GLOBAL_LOAD = re.compile(
    b"%b(?:[%b%b]*%b)*" % (_LOAD_GLOBAL, _CACHE, _EXTENDED_ARG, _LOAD_ATTR)
)

type Registrar = Callable[[FunctionType, bool], object]
"""Receives each restored kernel, and whether it is inlined."""


@dataclass(frozen=True, repr=False)
class Snapshot:
    """A picklable copy of a value. The base class holds a value that pickles as it is."""

    digest: str
    content: Any

    def __repr__(self) -> str:
        return self.digest

    def restore(self, register: Registrar) -> Any:
        """Return the value."""
        return self.content


class _TupleSnapshot(Snapshot):
    def restore(self, register: Registrar) -> Any:
        field_names, fields = self.content
        values = [field.restore(register) for field in fields]
        return get_tuple_class(field_names)(*values) if field_names else tuple(values)


class _TupleClassSnapshot(Snapshot):
    def restore(self, register: Registrar) -> Any:
        return get_tuple_class(self.content)


class _KernelContent(NamedTuple):
    marshalled_code: bytes
    is_inlined: bool
    global_values: dict[tuple[str, ...], Snapshot]
    """By dotted name: `("math", "log")` for `math.log`."""
    defaults: Snapshot
    closure_values: Snapshot


_restored_kernels: dict[str, FunctionType] = {}
"""By digest, so that Numba compiles a callee once for all its callers."""


class _KernelSnapshot(Snapshot):
    def restore(self, register: Registrar) -> Any:
        if self.digest not in _restored_kernels:
            content: _KernelContent = self.content
            root = ModuleType("kernels")
            for (*module_names, name), value in content.global_values.items():
                module = root
                for module_name in module_names:
                    module = vars(module).setdefault(module_name, ModuleType(module_name))
                setattr(module, name, value.restore(register))
            function = FunctionType(
                marshal.loads(content.marshalled_code),
                vars(root),
                argdefs=content.defaults.restore(register) or None,
                closure=tuple(map(CellType, content.closure_values.restore(register))),
            )
            register(function, content.is_inlined)
            _restored_kernels[self.digest] = function
        return _restored_kernels[self.digest]


@cache
def get_tuple_class(field_names: tuple[str, ...]) -> Any:
    """Return the one class that stands for all named tuples with `field_names`."""
    return namedtuple("Fields", field_names)


def compute_digest(*parts: object) -> str:
    """Return the SHA-256 of the `repr` of `parts`, which must be the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def capture_kernel(kernel: Callable[..., Any]) -> Snapshot:
    """Return a snapshot of `kernel`. Its callees must be marked `@kernel` or `@inline_kernel`."""
    return _Capturer().capture_kernel(kernel)


class _Capturer:
    def __init__(self) -> None:
        self._kernels: dict[Callable[..., Any], Snapshot | None] = {}
        """None while the kernel's callees are being captured."""

    def capture_kernel(self, kernel: Callable[..., Any]) -> Snapshot:
        if kernel not in self._kernels:
            self._kernels[kernel] = None
            self._kernels[kernel] = self._capture_function(kernel)
        if (snapshot := self._kernels[kernel]) is None:
            raise KernelCompileError(f"The kernel {kernel.__name__} is recursive. Use a loop.")
        return snapshot

    def _capture_function(self, kernel: Callable[..., Any]) -> Snapshot:
        code_digest, dotted_names = _scan_bytecode(kernel.__code__)
        global_values = {
            path: self._capture_value(value, kernel, ".".join(path))
            for path, value in _resolve_globals(kernel, dotted_names).items()
        }
        cell_values = tuple(cell.cell_contents for cell in kernel.__closure__ or ())
        content = _KernelContent(
            marshal.dumps(kernel.__code__),
            KERNELS.get(kernel, False),
            global_values,
            self._capture_value(kernel.__defaults__ or (), kernel, "a default argument"),
            self._capture_value(cell_values, kernel, "a closure variable"),
        )
        return _KernelSnapshot(compute_digest(code_digest, content[1:]), content)

    def _capture_value(self, value: Any, kernel: Callable[..., Any], name: str) -> Snapshot:
        if type(value) in _LITERAL_TYPES or isinstance(value, np.dtype):
            return Snapshot(repr(value), value)
        if isinstance(value, np.generic | np.ndarray):
            layout = type(value), value.dtype, value.shape, value.strides
            return Snapshot(compute_digest(layout, value.tobytes()), value)
        if isinstance(value, tuple):
            fields = [self._capture_value(field, kernel, name) for field in value]
            content = getattr(value, "_fields", ()), fields
            return _TupleSnapshot(repr(content), content)
        if isinstance(value, type) and (field_names := getattr(value, "_fields", None)):
            return _TupleClassSnapshot(f"class{field_names}", field_names)
        if isinstance(value, FunctionType) and value in KERNELS:
            return self.capture_kernel(value)
        if callable(value) and (module_name := getattr(value, "__module__", None)):
            package = module_name.partition(".")[0]
            if package in _LIBRARY_PACKAGES or module_name == primitives.__name__:
                return Snapshot(f"{package}.{value.__name__}", value)
        raise KernelCompileError(
            f"The kernel {kernel.__name__} reads {name}, of the unsupported type "
            f"{type(value).__name__}. Use a scalar, a tuple, an array, or a function marked @kernel."
        )


def _resolve_globals(
    kernel: Callable[..., Any], dotted_names: list[tuple[str, ...]]
) -> dict[tuple[str, ...], Any]:
    """Follow each dotted name through modules, up to the first value that is not a module."""
    values = {}
    for first_name, *attribute_names in dotted_names:
        path = [first_name]
        try:
            namespace = kernel.__globals__ if first_name in kernel.__globals__ else vars(builtins)
            value = namespace[first_name]
            if isinstance(value, LazyImportType):
                value = value.resolve()
            while isinstance(value, ModuleType) and attribute_names:
                path.append(attribute_names.pop(0))
                value = getattr(value, path[-1])
        except KeyError, AttributeError:
            raise KernelCompileError(
                f"The kernel {kernel.__name__} reads {'.'.join(path)}, which is not defined."
            ) from None
        values[tuple(path)] = value
    return values


@cache
def _scan_bytecode(code: CodeType) -> tuple[str, list[tuple[str, ...]]]:
    """Return a digest of `code`, and the dotted names of the globals that it loads.

    This matches opcodes by regular expression, because `dis` would add tens of milliseconds to a job.
    """
    opcodes, arguments = code.co_code[::2], code.co_code[1::2]

    def iterate_operands(pattern: re.Pattern[bytes], *span: int) -> Iterator[tuple[int, int]]:
        for match in pattern.finditer(opcodes, *span):
            first = match.start()
            while opcodes[first - 1] == opmap["EXTENDED_ARG"]:
                first -= 1
            yield match.start(), int.from_bytes(arguments[first : match.end()])

    dotted_names = [
        tuple(
            code.co_names[operand >> 1]  # the lowest bit is a flag
            for _, operand in iterate_operands(_NAME_LOAD, *match.span())
        )
        for match in _DOTTED_GLOBAL_LOAD.finditer(opcodes)
    ]
    # Constants are hashed by value, because `python -OO` drops the docstring and renumbers them.
    constants, normalized_arguments = [], bytearray(arguments)
    for index, operand in iterate_operands(_CONSTANT_LOAD):
        constant, normalized_arguments[index] = code.co_consts[operand], 0
        if isinstance(constant, CodeType):
            constant, nested_names = _scan_bytecode(constant)
            dotted_names += nested_names
        constants.append(constant)
    digest = compute_digest(
        opcodes.hex(),
        normalized_arguments.hex(),
        constants,
        code.co_names,
        code.co_varnames,
        code.co_argcount,
        code.co_exceptiontable,
    )
    return digest, list(dict.fromkeys(dotted_names))
