"""Tasks on several threads behave as they would on one."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import basketry as bk
from basketry.runtime import parallel

STREAMING_OPTIONS = {"min_count": 1, "max_results": None, "ordered": False}


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGINT")
def test_ctrl_c_stops_a_long_search_and_leaves_no_file(tmp_path):
    script = """
import sys, numpy as np, basketry as bk
baskets = bk.read_baskets(np.random.default_rng(0).random((100_000, 400)) < 0.5)
bk.count_itemsets(baskets, 0.3)
bk.count_itemsets(baskets, 0.2, max_size=2, containing=0)
print("searching", flush=True)
bk.frequent_itemsets(baskets, 0.075, max_results=None, ordered=False).write(sys.argv[1])
"""
    for name in ("out.csv", "out.parquet"):
        with subprocess.Popen(
            [sys.executable, "-c", script, tmp_path / name],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            process.stdout.readline()
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            try:
                assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
            finally:
                process.kill()
        assert list(tmp_path.iterdir()) == []


def test_results_keep_the_order_of_their_tasks():
    def compute_square_slowly(number):
        time.sleep(number % 3 / 1000)
        return number**2

    with parallel.limit_threads(4):
        assert parallel.map_tasks(compute_square_slowly, iter(range(50))) == [
            n**2 for n in range(50)
        ]


def test_the_error_of_the_first_task_is_raised_and_later_tasks_do_not_start():
    started_tasks = []

    def raise_error(number):
        started_tasks.append(number)
        time.sleep(0.05 if number == 0 else 0)
        raise ValueError(number)

    with parallel.limit_threads(3), pytest.raises(ValueError, match=r"^0$"):
        parallel.map_tasks(raise_error, range(100))
    assert len(started_tasks) <= 3


@pytest.mark.parametrize("mine", [bk.frequent_itemsets, bk.association_rules])
def test_a_streamed_result_respects_its_thread_limit(mine, monkeypatch):
    result = mine(
        np.random.default_rng(0).random((30_000, 16)) < 0.6,
        max_size=4,
        threads=1,
        **STREAMING_OPTIONS,
    )
    pool_sizes, acquire_pool = set(), parallel._acquire_pool
    monkeypatch.setattr(
        parallel, "_acquire_pool", lambda threads: pool_sizes.add(threads) or acquire_pool(threads)
    )
    with parallel.limit_threads(3):
        thread_counts = [parallel.get_thread_count() for _ in result]
        assert thread_counts == [3] * len(result) == [3] * len(result.to_polars())
        assert "count" in repr(result.head(3))
    assert pool_sizes <= {1}


def test_the_default_thread_count_is_the_polars_pool_size(python):
    """Polars reads a container's CPU quota, which a test cannot set."""
    script = "from basketry.runtime import parallel; print(parallel.get_thread_count())"
    assert python("-c", script, env={"POLARS_MAX_THREADS": "1"}).stdout == "1\n"
