"""The compiler's output does not depend on the host, and compiling leaves the host unchanged."""

import os
import pickle
import sys

import numpy as np
import pytest

from basketry.runtime import parallel
from basketry.runtime.aot import compiler
from basketry.runtime.aot.abi import flatten_arguments
from basketry.runtime.aot.backend import ALLOWED_SYMBOLS
from basketry.runtime.aot.errors import KernelEnvironmentError
from basketry.runtime.aot.loader import CompiledKernel
from basketry.runtime.aot.snapshot import capture_kernel
from basketry.runtime.aot.symbols import find_undefined_symbols
from basketry.runtime.aot.targets import list_targets

ARM_LINUX = "aarch64-unknown-linux-gnu"
# As `sitecustomize`, this makes LLVM report an Arm host in the compiler process.
SIMULATE_ARM_HOST = """
import llvmlite.binding as llvm
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
llvm.get_process_triple = llvm.targets.get_default_triple = lambda: "aarch64-unknown-linux-gnu"
llvm.get_host_cpu_name = lambda: "{cpu_name}"
llvm.get_host_cpu_features = lambda: llvm.FeatureMap(neon=True, sve={has_sve})
"""
LIST_COMPILE_REQUESTS = """
import pathlib, pickle, sys, basketry
from basketry.runtime.aot import kernel_cache
requests, build_file_name = [], kernel_cache.build_file_name
kernel_cache.build_file_name = lambda *request: requests.append(request) or build_file_name(*request)
basketry.warm_up()
assert len(requests) == len(kernel_cache.USED_FILES)
pathlib.Path(sys.argv[1]).write_bytes(pickle.dumps(requests))
"""
COMPILE_BESIDE_NUMBA = """
import os, sys, numpy as np, polars, numba
from basketry.runtime.aot.loader import CompiledKernel

def sum_values(values):
    total = 0
    for index in range(len(values)):
        total += values[index]
    return total

def get_host_state():
    return dict(os.environ), dict(vars(numba.config)), os.getcwd()

state_before = get_host_state()
assert CompiledKernel(sum_values)(np.arange(100)) == 4950
assert get_host_state() == state_before
"""


@pytest.fixture
def restart_compiler(tmp_path_factory, monkeypatch):
    """Return a function that makes the next compiler process run the given code at start-up."""

    def restart_with(startup_code=""):
        compiler._stop_worker()
        directory = tmp_path_factory.mktemp("site")
        (directory / "sitecustomize.py").write_text(startup_code)
        monkeypatch.syspath_prepend(directory)

    yield restart_with
    compiler._stop_worker()


@pytest.mark.skipif(os.name == "nt", reason="llvmlite emits only ELF for MCJIT on Windows")
def test_every_shipped_kernel_cross_compiles_on_an_sve_host(
    restart_compiler, python, tmp_path, monkeypatch
):
    process = python("-c", LIST_COMPILE_REQUESTS, tmp_path / "requests")
    assert process.returncode == 0, process.stderr
    restart_compiler(SIMULATE_ARM_HOST.format(cpu_name="neoverse-v1", has_sve=True))
    monkeypatch.setenv("NUMBA_CPU_NAME", "neoverse-v1")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "+sve")
    triples = ARM_LINUX, "arm64-apple-darwin25.1.0", "x86_64-pc-windows-msvc-elf"
    symbols_by_target = {target: set() for triple in triples for target in list_targets(triple)}
    for *request, _ in pickle.loads((tmp_path / "requests").read_bytes()):
        object_files = compiler.compile_kernel(*request, list(symbols_by_target)).object_files
        for symbols, object_file in zip(symbols_by_target.values(), object_files, strict=True):
            symbols |= find_undefined_symbols(object_file)
    for target, symbols in symbols_by_target.items():
        assert {"log"} <= symbols <= ALLOWED_SYMBOLS, target


def double_values(values):
    for index in range(len(values)):
        values[index] *= 2


def test_the_object_code_does_not_depend_on_the_hosts_cpu(restart_compiler):
    def compile_on(cpu_name, has_sve):
        restart_compiler(SIMULATE_ARM_HOST.format(cpu_name=cpu_name, has_sve=has_sve))
        signature = flatten_arguments([np.zeros(1, np.int32)], [])
        snapshot = capture_kernel(double_values)
        return compiler.compile_kernel("double", snapshot, signature, list_targets(ARM_LINUX))

    assert compile_on("neoverse-v1", has_sve=True) == compile_on("cortex-a53", has_sve=False)


def test_the_hosts_numba_configuration_is_neither_used_nor_changed(python, tmp_path):
    def compile_with(directory, **environment):
        environment["NUMBA_CACHE_DIR"] = str(directory / "cache")
        process = python("-c", COMPILE_BESIDE_NUMBA, env=environment, cwd=directory)
        assert process.returncode == 0, process.stderr
        return {path.name: path.read_bytes() for path in (directory / "cache").iterdir()}

    (configured := tmp_path / "configured").mkdir()
    (configured / ".numba_config.yaml").write_text("boundscheck: 1\n")
    actual = compile_with(configured, NUMBA_DISABLE_JIT="1", NUMBA_OPT="1", NUMBA_DEBUGINFO="1")
    assert len(actual) == 1
    assert actual == compile_with(tmp_path)


def test_an_interrupted_request_does_not_affect_the_next(empty_cache, monkeypatch):
    def raise_interrupt(future):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(parallel, "_wait_for_result", raise_interrupt)
        CompiledKernel(lambda: 1)()
    assert CompiledKernel(lambda: 2)() == 2


def test_a_compiler_process_that_exits_gives_an_error(restart_compiler, empty_cache):
    restart_compiler("import os; os._exit(3)")
    with pytest.raises(KernelEnvironmentError, match="status 3"):
        CompiledKernel(lambda: 1)()


@pytest.mark.parametrize(("name", "value"), [("frozen", True), ("executable", "/missing/python")])
def test_a_program_without_an_interpreter_gives_an_error(
    name, value, restart_compiler, empty_cache, monkeypatch
):
    restart_compiler()
    monkeypatch.setattr(sys, name, value, raising=False)
    with pytest.raises(KernelEnvironmentError):
        CompiledKernel(lambda: 1)()
