"""When kernels are recompiled, and where their object code is stored."""

import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import basketry as bk
from basketry.runtime import primitives
from basketry.runtime.aot import backend, compiler, kernel_cache
from basketry.runtime.aot.loader import CompiledKernel
from basketry.runtime.aot.snapshot import capture_kernel
from basketry.runtime.aot.targets import list_targets
from basketry.runtime.quicksort import sort_distinct

RUN_KERNEL = """
import sys, numpy as np
from basketry.runtime import policy, progress
with progress.show_progress(True):
    assert policy.get_compiled(lambda values: values[3])(np.arange(5, dtype=sys.argv[1])) == 3
"""
PRINT_FILE_NAME = """
from basketry.mining.growth.step import advance_search
from basketry.runtime.aot import kernel_cache, snapshot, targets
kernel = snapshot.capture_kernel(advance_search)
print(kernel_cache.build_file_name("advance_search", kernel, (), targets.HOST_TARGETS))
"""


def increment_value(value):
    return value + 1


def test_a_kernel_is_compiled_once_and_again_if_its_file_is_corrupt(empty_cache, monkeypatch):
    requests, compile_kernel = [], compiler.compile_kernel
    monkeypatch.setattr(
        compiler,
        "compile_kernel",
        lambda *request: requests.append(request) or compile_kernel(*request),
    )

    def is_compiled_on_load():
        requests.clear()
        assert CompiledKernel(increment_value)(4) == 5
        return bool(requests)

    assert [is_compiled_on_load(), is_compiled_on_load()] == [True, False]
    (path,) = empty_cache.iterdir()
    intact = path.read_bytes()
    zeroed = intact[:100] + bytes(512) + intact[612:]
    for content in (b"", intact[:-1], zeroed, intact[:-9] + bytes([intact[-9] ^ 1]) + intact[-8:]):
        path.write_bytes(content)
        assert is_compiled_on_load()
    assert not is_compiled_on_load()


def test_concurrent_processes_store_each_signature_in_its_own_file(python, empty_cache):
    with ThreadPoolExecutor() as pool:
        for is_first_run in (True, False):
            runs = pool.map(lambda dtype: python("-c", RUN_KERNEL, dtype), ("int32", "int64"))
            outcomes = [(run.returncode, "Compiling" in run.stderr) for run in runs]
            assert outcomes == [(0, is_first_run)] * 2
    assert len(list(empty_cache.iterdir())) == 2


def test_kernels_run_without_a_writable_cache_directory(write_file, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(write_file("") / "below a file"))
    assert CompiledKernel(increment_value)(4) == 5


def test_the_file_name_depends_on_the_platform_and_not_on_the_os_release():
    def build_name(triple):
        snapshot = capture_kernel(sort_distinct)
        return kernel_cache.build_file_name("sort", snapshot, (), list_targets(triple))

    assert build_name("arm64-apple-darwin25.1.0") == build_name("arm64-apple-darwin25.2.0")
    assert build_name("x86_64-unknown-freebsd14.3") == build_name("x86_64-unknown-freebsd15.0")
    triples = "arm64-apple-darwin25.1.0", "x86_64-apple-darwin25.1.0", "aarch64-unknown-linux-gnu"
    assert len(set(map(build_name, triples))) == 3


def test_the_file_name_is_the_same_in_every_process(python):
    names = [
        python("-B", *flags, "-c", PRINT_FILE_NAME, env={"PYTHONHASHSEED": seed}).stdout
        for flags, seed in (((), "1"), ((), "2"), (("-OO",), "3"))
    ]
    assert names[0].startswith("advance_search-")
    assert names == [names[0]] * 3


def write_zipped_package(path, edited_module=None):
    root = Path(bk.__file__).parents[1]
    with zipfile.ZipFile(path, "w") as archive:
        for source in root.glob("basketry/**/*.py"):
            suffix = b"# edited" * bool(edited_module and source.samefile(edited_module.__file__))
            archive.writestr(source.relative_to(root).as_posix(), source.read_bytes() + suffix)
    return {"PYTHONPATH": str(path)}


@pytest.mark.parametrize(
    ("edited_module", "is_invalidated"), [(backend, True), (primitives, True), (bk, False)]
)
def test_an_edit_to_the_compiler_changes_the_file_name(
    edited_module, is_invalidated, python, tmp_path
):
    environment = write_zipped_package(tmp_path / "package.zip", edited_module)
    original, edited = (python("-c", PRINT_FILE_NAME, env=env).stdout for env in ({}, environment))
    assert edited.startswith("advance_search-")
    assert (edited != original) == is_invalidated


def test_a_zipped_package_compiles_kernels_and_loads_its_own(python, empty_cache, tmp_path):
    environment = write_zipped_package(tmp_path / "package.zip")
    first_run = python("-c", RUN_KERNEL, "int64", env=environment)
    assert (first_run.returncode, "Compiling" in first_run.stderr) == (0, True)
    (path,) = empty_cache.iterdir()
    with zipfile.ZipFile(tmp_path / "package.zip", "a") as archive:
        archive.write(path, f"basketry/{kernel_cache.PACKAGE_DIRECTORY_NAME}/{path.name}")
    path.unlink()
    second_run = python("-c", RUN_KERNEL, "int64", env=environment)
    assert (second_run.returncode, second_run.stderr) == (0, "")
