"""Arguments and results pass to and from machine code as they would in Python."""

import sys
from typing import NamedTuple

import numpy as np
import pytest

from basketry.runtime.aot import targets
from basketry.runtime.aot.loader import CompiledKernel

MINE_EVERY_KIND = """
import sys, numpy as np, basketry as bk
from basketry.runtime.aot import targets
targets.select_target_index = lambda: int(sys.argv[1])
rows = np.random.default_rng(0).random((3000, 90)) < np.linspace(0.02, 0.5, 90)
for kind in ("all", "closed", "maximal"):
    print(bk.frequent_itemsets(rows, 0.04, kind=kind, algorithm=sys.argv[2]).to_polars().write_json())
"""
RUN_WITHOUT_EXECUTABLE_MEMORY = """
import ctypes, sys
PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0))):
    sys.exit(77)
from basketry.__main__ import run
run()
"""


class Scale(NamedTuple):
    factor: float
    is_negated: bool
    bounds: tuple[int, int]


def scale_rows(values, scale, output):
    for row in range(scale.bounds[0], scale.bounds[1]):
        output[row] = values[row, 1] * scale.factor * (-1 if scale.is_negated else 1)
    return values.size, -scale.bounds[1]


def test_scalars_tuples_and_strided_arrays_are_passed_intact(empty_cache):
    compiled = CompiledKernel(scale_rows)
    for values in (np.arange(12).reshape(4, 3), np.arange(48).reshape(6, 8)[::-2, 1::3]):
        for scale in (Scale(0.5, True, (1, 3)), Scale(np.float32(3), np.False_, (np.int8(0), 2))):
            actual, expected = np.zeros((2, 4))
            assert compiled(values, scale, actual) == scale_rows(values, scale, expected)
            assert actual.tolist() == expected.tolist()


def test_named_tuples_that_differ_in_field_order_get_different_code(empty_cache):
    compiled = CompiledKernel(lambda bounds: bounds.stop - bounds.start)
    for field_names in (("start", "stop"), ("stop", "start")):
        bounds_class = NamedTuple("Bounds", [(name, int) for name in field_names])
        assert compiled(bounds_class(start=2, stop=7)) == 5


@pytest.mark.parametrize("index", range(targets.select_target_index(), len(targets.HOST_TARGETS)))
def test_every_target_that_this_cpu_supports_gives_the_same_itemsets(index, python):
    actual, expected = (
        python("-c", MINE_EVERY_KIND, index, algorithm, env={"BASKETRY_POLICY": mode})
        for algorithm, mode in (("growth", "compiled"), ("apriori", "auto"))
    )
    assert actual.returncode == 0, actual.stderr
    assert actual.stdout == expected.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="PR_SET_MDWE is specific to Linux")
def test_forbidden_executable_memory_gives_one_error_with_a_working_remedy(python, examples):
    command = "-c", RUN_WITHOUT_EXECUTABLE_MEMORY, "itemsets", examples / "textbook.csv"
    compiled = python(*command, env={"BASKETRY_POLICY": "compiled"})
    if compiled.returncode == 77:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    assert (compiled.returncode, compiled.stdout) == (2, "")
    assert compiled.stderr.count("executable memory") == 1
    assert "BASKETRY_POLICY=interpreted" in compiled.stderr
    interpreted = python(*command, env={"BASKETRY_POLICY": "interpreted"})
    assert interpreted.returncode == 0, interpreted.stderr
    assert interpreted.stdout == python("-m", "basketry", *command[2:]).stdout
