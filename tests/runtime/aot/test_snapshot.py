"""A snapshot's digest covers everything that a kernel reads, and nothing else."""

import importlib
import math
import sys
from typing import NamedTuple

import numpy as np
import pytest

from basketry.runtime.aot.errors import KernelCompileError
from basketry.runtime.aot.loader import CompiledKernel
from basketry.runtime.aot.snapshot import capture_kernel
from basketry.runtime.kernel import inline_kernel, kernel

PRELUDE = "import numpy as np\nfrom basketry.runtime.kernel import inline_kernel, kernel\n"


class Bounds(NamedTuple):
    start: int
    stop: int


BOUNDS, WEIGHTS, LARGE_TABLE = Bounds(1, 3), np.array([5, 6, 7]), np.zeros(1 << 18, np.int64)
SETTINGS = {"size": 1}


@pytest.fixture
def import_kernel(tmp_path, monkeypatch):
    """Write the package `sample`, import it afresh, and return `sample.entry.compute`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "sample").mkdir()

    def unload_package():
        for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
            del sys.modules[name]

    def write_and_import(**sources):
        unload_package()
        for name, source in {"__init__": "", **sources}.items():
            (tmp_path / "sample" / f"{name}.py").write_text(PRELUDE + source)
        importlib.invalidate_caches()
        return importlib.import_module("sample.entry").compute

    yield write_and_import
    unload_package()


@pytest.mark.parametrize(
    ("statement", "expression"),
    [
        ("from sample.derived import SIZE", "SIZE"),
        ("from .derived import SIZE as LENGTH", "LENGTH"),
        ("from sample.derived import (\n    get_size,  # (a comment)\n    SIZE,\n)", "SIZE"),
        ("lazy from sample.derived import SIZE", "SIZE"),
        ("lazy from sample.derived import get_size", "get_size()"),
        ("lazy from sample import derived", "derived.get_size()"),
        ("import sample.derived", "sample.derived.SIZE"),
        ("lazy import sample.derived as module", "module.BASE * 2"),
    ],
)
def test_an_edit_to_a_constant_two_imports_away_recompiles(
    statement, expression, import_kernel, empty_cache
):
    for base in (3, 4):
        compute = import_kernel(
            constants=f"BASE = {base}",
            derived="lazy from sample.constants import BASE\nSIZE = 2 * BASE\n"
            "@kernel\ndef get_size(): return 2 * BASE",
            entry=f"{statement}\n@kernel\ndef compute(): return {expression}",
        )
        assert CompiledKernel(compute)() == 2 * base


@pytest.mark.parametrize(
    ("template", "before", "after"),
    [
        ("def compute(a, b): return a {} b", "+", "-"),
        ("def compute({}): return a - b", "a, b", "b, a"),
        ("def compute(a): return a + {}", "1000", "1001"),
        ("def compute(a): return a.{}", "start", "stop"),
        ("def compute(a={}): return a", "1", "2"),
        ("X = {}\ndef compute(): return X", "1", "1.0"),
        ("X = {}\ndef compute(): return X", "np.int32(1)", "np.uint32(1)"),
        ("X = np.arange(5000)\nX[2500] = {}\ndef compute(i): return X[i]", "0", "1"),
        ("X = (1, ({}, 3))\ndef compute(): return X[1][0]", "1", "2"),
        ("X = {}\ndef compute(): return (lambda: X)()", "1", "2"),
        ("compute = (lambda x: lambda: x)({})", "1", "2"),
        ("from math import {} as f\ndef compute(a): return int(f(a))", "exp", "log"),
        ("@{}\ndef f(): return 1\ndef compute(): return f()", "kernel", "inline_kernel"),
    ],
)
def test_a_semantic_edit_changes_the_digest(template, before, after, import_kernel):
    first, repeated, edited = (
        capture_kernel(import_kernel(entry=template.format(text))).digest
        for text in (before, before, after)
    )
    assert first == repeated != edited


def test_comments_docstrings_and_unread_globals_leave_the_digest_unchanged(import_kernel):
    sources = (
        "size = 1\ndef compute(a):\n return a.size + 1000",
        "size = 2\n\n\ndef compute(a: int) -> int:\n 'Docstring.'\n return a.size + 1000  # comment",
    )
    first, second = (capture_kernel(import_kernel(entry=source)).digest for source in sources)
    assert first == second


def test_operands_above_one_byte_are_decoded(import_kernel):
    terms = " + ".join(f"constants.C{index} * {1000 + index}" for index in range(300))
    compute = import_kernel(
        constants="\n".join(f"C{index} = {index}" for index in range(300)),
        entry=f"from sample import constants\nLAST = 1\ndef compute(): return {terms} + LAST",
    )
    restored = capture_kernel(compute).restore(lambda *_: None)
    assert restored() == sum(index * (1000 + index) for index in range(300)) + 1


def test_arrays_named_tuples_closures_and_defaults_are_compiled(empty_cache):
    offset = 100

    @inline_kernel
    def sum_weights(bounds, factor=2):
        return factor * (WEIGHTS[bounds.start] + WEIGHTS[bounds.stop - 1])

    def compute_sums(stop):
        return sum_weights(BOUNDS) + offset, sum_weights(Bounds(0, stop), 1) + int(math.pi)

    assert CompiledKernel(compute_sums)(2) == (126, 14)


def run_without_decorator():
    return 1


@kernel
def count_down(value):
    return count_down(value - 1) if value else 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: run_without_decorator(), "run_without_decorator"),
        (lambda: SETTINGS["size"], "SETTINGS"),
        (lambda: math.missing, "math.missing"),
        (lambda: count_down(3), "recursive"),
        (lambda: LARGE_TABLE[5], "address"),
    ],
)
def test_an_unsupported_global_is_a_compile_error(function, message, empty_cache):
    with pytest.raises(KernelCompileError, match=message):
        CompiledKernel(function)()
