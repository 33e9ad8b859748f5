"""BLAS runs on one thread during a call, and the host's thread counts are restored."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import threadpoolctl

import basketry as bk
from basketry.api.execution.job import run_job
from basketry.runtime import parallel

HOST_THREAD_COUNT = 3
FIT_WITH_LAZY_SCIPY = """
import sys, threading, threadpoolctl, basketry as bk

def get_counts():
    return {library["num_threads"] for library in threadpoolctl.threadpool_info()}

def record_counts(frame, event, _):
    if event == "call" and frame.f_code.co_name == "inv":
        counts_in_inverse.update(get_counts())

counts_in_inverse = set()
threading.setprofile(record_counts)
baskets = bk.read_baskets(sys.argv[1], basket="order", item="product")
counts_before = get_counts()
assert "scipy.linalg" not in sys.modules
bk.Recommender.fit(baskets, threads=1)
print(counts_in_inverse, get_counts() == counts_before)
"""


def get_blas_thread_counts(_=None):
    libraries = threadpoolctl.threadpool_info()
    return {library["num_threads"] for library in libraries if library["user_api"] == "blas"}


def set_blas_thread_count(thread_count):
    threadpoolctl.threadpool_limits(thread_count, user_api="blas")
    threadpoolctl.OpenBLASController.clear_controlling_thread()


@pytest.fixture
def host_setting():
    libraries = threadpoolctl.threadpool_info()
    if {library.get("threading_layer") for library in libraries} - {None} != {"pthreads"}:
        pytest.skip("this BLAS has no process-wide thread count")
    set_blas_thread_count(HOST_THREAD_COUNT)
    yield
    threadpoolctl.threadpool_limits(libraries)
    threadpoolctl.OpenBLASController.clear_controlling_thread()


@pytest.mark.parametrize("threads", [None, 1, 2])
def test_the_caller_and_its_workers_use_one_blas_thread(threads, host_setting):
    with run_job(threads, False):
        assert get_blas_thread_counts() == {1}
        assert parallel.map_tasks(get_blas_thread_counts, range(4)) == [{1}] * 4
        assert get_blas_thread_counts() == {1}
    assert get_blas_thread_counts() == {HOST_THREAD_COUNT}


def test_the_thread_count_is_restored_after_an_error(host_setting):
    with pytest.raises(bk.OptionError):
        bk.frequent_itemsets([["tea"]], top=0, threads=1)
    assert get_blas_thread_counts() == {HOST_THREAD_COUNT}


def test_a_streamed_result_limits_blas_only_while_it_produces_a_value(host_setting):
    counts = parallel.iterate_with_thread_limit(1, map(get_blas_thread_counts, range(2)))
    assert [(inside, get_blas_thread_counts()) for inside in counts] == [
        ({1}, {HOST_THREAD_COUNT})
    ] * 2


def test_the_last_of_two_overlapping_calls_restores_the_thread_count(host_setting):
    first_call, second_call = run_job(1, False), run_job(2, False)
    with ThreadPoolExecutor(1) as other_thread:
        with first_call:
            other_thread.submit(second_call.__enter__).result()
        assert get_blas_thread_counts() == {1}
        other_thread.submit(second_call.__exit__, None, None, None).result()
        assert get_blas_thread_counts() == {HOST_THREAD_COUNT}
        set_blas_thread_count(2)  # threadpoolctl ignores this if the other thread has kept control
        assert get_blas_thread_counts() == {2}


def test_a_host_limit_that_ends_during_a_call_is_not_reinstated(host_setting):
    call = run_job(1, False)
    with ThreadPoolExecutor(1) as other_thread:
        with threadpoolctl.threadpool_limits(2, user_api="blas"):
            other_thread.submit(call.__enter__).result()
        other_thread.submit(call.__exit__, None, None, None).result()
    assert get_blas_thread_counts() == {HOST_THREAD_COUNT}


class ThreadLocalLibrary(threading.local):
    """Behaves as threadpoolctl's controller of MKL does."""

    user_api, internal_api, num_threads = "blas", "mkl", HOST_THREAD_COUNT

    def set_num_threads(self, thread_count):
        self.num_threads = thread_count


def test_a_thread_local_setting_is_limited_and_restored_on_each_thread(monkeypatch):
    library, barrier = ThreadLocalLibrary(), threading.Barrier(2, timeout=60)
    select = threadpoolctl.ThreadpoolController().select
    controller = SimpleNamespace(lib_controllers=[library], select=select)
    monkeypatch.setattr(threadpoolctl, "get_cached_controller", lambda: controller)

    def get_count_on_both_threads(_):
        barrier.wait()
        return library.num_threads

    with run_job(2, False):
        assert parallel.map_tasks(get_count_on_both_threads, range(2)) == [1, 1]
    assert library.num_threads == HOST_THREAD_COUNT


def test_a_blas_that_is_loaded_during_a_call_is_limited_and_restored(python, examples):
    process = python(
        "-c", FIT_WITH_LAZY_SCIPY, examples / "orders.csv", env={"OPENBLAS_NUM_THREADS": "2"}
    )
    assert process.stdout == "{1} True\n", process.stderr


def test_importing_threadpoolctl_leaves_the_environment_unchanged(python):
    script = """
import os, numpy, polars
os.environ.pop("KMP_DUPLICATE_LIB_OK", None)
environment = dict(os.environ)
import basketry
basketry.frequent_itemsets([["tea"]], threads=1)
print(os.environ.items() ^ environment.items())
"""
    assert python("-c", script).stdout == "set()\n"
