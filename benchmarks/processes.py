"""Whole processes: start-up, first runs, limit errors, Ctrl-C, and the command against a pyfim script."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from unittest.mock import patch

from benchmarks.datasets import (
    SCRATCH_DIRECTORY,
    SHOP_PATHS,
    get_cached_file,
    is_available,
    load_dataset,
)
from benchmarks.measuring import (
    MarkdownTable,
    measure_in_subprocess,
    read_peak_megabytes,
    time_python_process,
)

PYFIM_SCRIPT = """
import csv, sys, fim
path, count, confidence, output_path = sys.argv[1:]
baskets = [line.split() for line in open(path)]
with open(output_path, "w", newline="") as file:
    if confidence == "None":
        results = fim.ALGORITHM(baskets, supp=-int(count), report="as")
        csv.writer(file).writerows((" ".join(items), n, support) for items, n, support in results)
    else:
        thresholds = -int(count), 100 * float(confidence)
        results = fim.ALGORITHM(baskets, "r", *thresholds, 2, report="abhscl", mode="o")
        csv.writer(file).writerows((" ".join(rule[1]), rule[0], *rule[2:]) for rule in results)
"""
LONG_SEARCH_SCRIPT = """
import numpy as np, basketry as bk
baskets = bk.read_baskets(np.random.default_rng(0).random((100_000, 400)) < 0.5)
bk.count_itemsets(baskets, 0.2)
print(flush=True)
bk.count_itemsets(baskets, 0.075)
"""


def _prepare_limit_error(name):
    """Prepare a search for "itemsets" or "rules" that raises `TooManyResults`."""
    import basketry as bk

    def run_oversized_search():
        try:
            if name == "itemsets":
                bk.frequent_itemsets([list(range(40))] * 5 + [[99]] * 95, 0.01)
            else:
                bk.association_rules([list(range(20))] * 5 + [[99]] * 95, 0.01)
        except bk.TooManyResults:
            return "raised"

    return run_oversized_search, str


def _prepare_memory_probe():
    """Prepare a search whose summary is the peak memory that it adds, in bytes per itemset."""
    import basketry as bk

    baskets = bk.read_baskets(load_dataset("chess").path)
    bk.frequent_itemsets(baskets, min_count=2400, algorithm="growth")
    initial_megabytes = read_peak_megabytes()

    def compute_bytes_per_itemset(itemsets):
        return (read_peak_megabytes() - initial_megabytes) * 2**20 / len(itemsets)

    return lambda: bk.frequent_itemsets(baskets, min_count=1279), compute_bytes_per_itemset


def _measure_interrupt_latency():
    """Return the seconds from SIGINT to the exit of a process that is in a long search."""
    with subprocess.Popen(
        [sys.executable, "-c", LONG_SEARCH_SCRIPT],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        process.stdout.readline()
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        start = time.perf_counter()
        process.wait()
        return time.perf_counter() - start


def _measure_cold_and_warm(measure):
    """Return `measure(run_count)` with an empty kernel cache, and then with the default one."""
    with (
        tempfile.TemporaryDirectory() as directory,
        patch.dict(os.environ, NUMBA_CACHE_DIR=directory),
    ):
        cold_result = measure(1)
    return cold_result, measure(3)


def _time_command(*arguments):
    """Return the seconds of a basketry command with an empty kernel cache, and with a warm one."""
    return _measure_cold_and_warm(
        lambda runs: time_python_process("-m", "basketry", *arguments, runs=runs)
    )


def benchmark_startup():
    """Small jobs, discovery and limit errors with an empty cache and a warm one; memory and Ctrl-C."""
    table = MarkdownTable("Whole processes", "Job", "Empty cache", "Warm cache")
    output_flags = "-o", SCRATCH_DIRECTORY / "out.csv"
    jobs = {"`basketry --help`": ["--help"], "`basketry rules --help`": ["rules", "--help"]}
    if is_available("Groceries"):
        groceries = load_dataset("Groceries").path
        jobs["Groceries, rules at 0.001"] = (
            "rules",
            groceries,
            "--min-support",
            0.001,
            *output_flags,
        )
        jobs["Groceries, discover"] = "discover", groceries, *output_flags
    jobs |= {
        f"{name}, discover": ("discover", path, *output_flags) for name, path in SHOP_PATHS.items()
    }
    for name, job in jobs.items():
        table.print_row(name, *(f"{seconds:.2f} s" for seconds in _time_command(*job)))
    for name in ("itemsets", "rules"):
        measurements = _measure_cold_and_warm(
            lambda _: measure_in_subprocess(_prepare_limit_error, name, min_runs=0)
        )
        table.print_row(f"Error for too many {name}", *measurements)
    latencies = _measure_cold_and_warm(lambda _: _measure_interrupt_latency())
    table.print_row("From Ctrl-C to exit", *(f"{seconds:.2f} s" for seconds in latencies))
    if is_available("chess"):
        added_bytes = measure_in_subprocess(_prepare_memory_probe, min_runs=0).summary
        table.print_row("chess 1279, peak memory added", "", f"{added_bytes:.0f} bytes per itemset")


def benchmark_file_to_file():
    """File to CSV file, as whole processes, against a pyfim script."""
    table = MarkdownTable(
        "File to file", "Case", "Empty cache", "Warm cache", "pyfim script", "Ratio"
    )
    cases = [
        ("BMS-WebView-1", 60, None),
        ("retail", 9, None),
        ("T10I4D100K", 10, None),
        ("mushroom", 813, None),
        ("retail", 9, 0.5),
        ("chess", 1598, None),
        ("quest-sparse", 20, 0.5),
        ("chess", 1279, None),
        ("chess", 1700, 0.9),
        ("retail", 3, None),
        ("10M-rows", 5000, None),
    ]
    for name, count, confidence in (case for case in cases if is_available(case[0])):
        path, output_path = load_dataset(name).path, SCRATCH_DIRECTORY / "out.csv"
        job = (
            ("itemsets",)
            if confidence is None
            else ("rules", "--min-confidence", confidence, "--max-consequent-size", 1)
        )
        cold_seconds, warm_seconds = _time_command(
            *job, path, "--min-count", count, "-o", output_path
        )
        n_rows = output_path.read_bytes().count(b"\n") - 1
        scripts = (
            get_cached_file(
                f"{algorithm}.py",
                lambda path: path.write_text(PYFIM_SCRIPT.replace("ALGORITHM", algorithm)),
            )
            for algorithm in ("eclat", "fpgrowth")
        )
        pyfim_seconds = min(
            time_python_process(script, path, count, confidence, output_path, runs=1)
            for script in scripts
        )
        omitted_row_count = name == "mushroom"  # pyfim omits the one item that is in every basket
        if output_path.read_bytes().count(b"\n") + omitted_row_count != n_rows:
            raise SystemExit(f"{name}: the files differ in length.")
        table.print_row(
            f"{name} {count}, {n_rows:,} {job[0]}",
            *(f"{seconds:.2f} s" for seconds in (cold_seconds, warm_seconds, pyfim_seconds)),
            table.record_speedup(pyfim_seconds, warm_seconds),
        )
    table.print_speedup_summary()
