"""Inputs that could take unbounded time or memory. Each must end quickly, with a result or an error."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets import get_cached_file, is_available, load_dataset
from benchmarks.measuring import MarkdownTable

MAX_ADDRESS_SPACE = 4 << 30
FAULTS_DIRECTORY = Path(__file__).parents[1] / "tests/fixtures/faults"


def _get_basket_file(name, rows):
    """Return a cached file with one line of space-separated items per row."""
    lines = (f"{' '.join(map(str, row))}\n" for row in rows)
    return get_cached_file(name, lambda path: path.write_text("".join(lines)))


def _write_wide_table(path):
    rng, words = np.random.default_rng(0), pl.Series(["red", "green", "blue", "grey"])
    columns = (
        rng.integers(30, size=500) if index % 2 else words[rng.integers(4, size=500)]
        for index in range(2000)
    )
    pl.DataFrame({f"c{index}": column for index, column in enumerate(columns)}).write_csv(path)


def _iter_jobs():
    """Yield (title, job), where a job is a list of command arguments or the text of a library call."""
    long_baskets = _get_basket_file("two-long-baskets.dat", [range(40)] * 2)
    long_line = get_cached_file(
        "long-line.csv", lambda path: path.write_bytes(b"tea,jam,1," * 50_000_000)
    )
    closed = ["rules", long_baskets, "--kind", "closed"]
    yield "Two baskets of 40 items, closed rules", closed
    yield "The same, top 5", [*closed, "--top", "5"]
    if is_available("chess"):
        padded = ([*row, *range(100, 400)] for row in load_dataset("chess").read_lists())
        options = ["--kind", "closed", "--min-count", "900"]
        yield (
            "chess and 300 items in every basket, closed at 900",
            ["itemsets", _get_basket_file("padded.dat", padded), *options],
        )
    for name in ("far_cell.xlsx", "far_cell2.xlsx"):
        yield name, ["itemsets", FAULTS_DIRECTORY / name, "--basket", "order", "--item", "item"]
    yield "One line of 500 MB", ["itemsets", long_line]
    yield (
        "JSON nested 500 deep",
        ["itemsets", FAULTS_DIRECTORY / "deep500.jsonl", "--basket", "o", "--item", "i"],
    )
    huge = _get_basket_file("huge.dat", [range(100_000), [1, 2]])
    yield (
        "Fitting a basket of 100,000 items",
        ["recommender", "fit", huge, "-o", huge.with_suffix(".parquet")],
    )
    yield "Counting 2^2000 itemsets", "count_itemsets([list(range(2000))] * 2, min_count=1)"
    wide_table = get_cached_file("wide.csv", _write_wide_table)
    yield (
        "A table of 2,000 columns and 500 rows",
        f"read_baskets({str(wide_table)!r}, layout='table')",
    )


def _run_job(job):
    """Run `job` under `MAX_ADDRESS_SPACE`, and return its exit status, seconds and peak megabytes."""
    is_call = isinstance(job, str)
    arguments = ["-c", f"import basketry; basketry.{job}"] if is_call else ["-m", "basketry", *job]
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_AS, (MAX_ADDRESS_SPACE, MAX_ADDRESS_SPACE)
        ),
    )
    _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss / 1024


def benchmark_worst_cases():
    """Worst-case inputs, as whole processes with 4 GiB of address space."""
    table = MarkdownTable(
        "Under a limit of 4 GiB", "Input", "Outcome", "First run", "Second run", "Peak memory"
    )
    for name, job in _iter_jobs():
        (_, first_seconds, _), (status, seconds, megabytes) = _run_job(job), _run_job(job)
        outcome = {0: "a result", 2: "an input error"}.get(status, f"failed with {status}")
        table.print_row(
            name, outcome, f"{first_seconds:.1f} s", f"{seconds:.1f} s", f"{megabytes:,.0f} MB"
        )
