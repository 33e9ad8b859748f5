"""Measurement of time and peak memory, and Markdown tables of the results."""

import math
import multiprocessing
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

TIME_BUDGET_SECONDS = 2.5
MAX_RUNS = 15
_FIRST_RUN_FINISHED = "first run finished"


@dataclass(frozen=True)
class Measurement:
    seconds: float = math.inf
    megabytes: float = math.nan
    summary: object = None
    """A picklable summary of the job's result."""
    failure: str = ""

    def __str__(self):
        return self.failure or f"{self.seconds:.3f} s, {self.megabytes:,.0f} MB"


def read_peak_megabytes():
    """Return this process's peak resident memory. It needs Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def measure_best_time(job, budget_seconds=TIME_BUDGET_SECONDS, min_runs=2):
    """Return the shortest time of `job()` in seconds, and its last result.

    After `min_runs`, it repeats until `budget_seconds` have passed or `MAX_RUNS` is reached.
    """
    times, result, deadline = [], None, time.perf_counter() + budget_seconds
    while len(times) < min_runs or (time.perf_counter() < deadline and len(times) < MAX_RUNS):
        result = None  # freeing the last result is not part of the next run
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def _run_child(connection, prepare, arguments, min_runs):
    """Send `_FIRST_RUN_FINISHED` and then the `Measurement`, or a failure at any point."""
    try:
        job, summarize = prepare(*arguments)
        start = time.perf_counter()
        result = job()
        seconds, megabytes = time.perf_counter() - start, read_peak_megabytes()
        connection.send(_FIRST_RUN_FINISHED)
        if min_runs:
            del result
            seconds, result = measure_best_time(job, min_runs=min_runs)
        connection.send(Measurement(seconds, megabytes, summarize(result)))
    except Exception as error:
        connection.send(Measurement(failure=f"{type(error).__name__}: {error}"[:60]))


def measure_in_subprocess(prepare, *arguments, timeout=600, min_runs=2):
    """Measure a job in a new process, so that it shares no memory or cache with other jobs.

    `prepare(*arguments)` returns the job and a function that summarizes its result. The first run
    gives the peak memory, and must end within `timeout` seconds. The best of at least `min_runs`
    later runs gives the time. With `min_runs=0`, the first run does.
    """
    context = multiprocessing.get_context("spawn")
    parent_connection, child_connection = context.Pipe()
    process = context.Process(
        target=_run_child, args=(child_connection, prepare, arguments, min_runs)
    )
    process.start()
    child_connection.close()
    try:
        if not parent_connection.poll(timeout):
            return Measurement(failure=f"over {timeout} s")
        message = parent_connection.recv()
        return parent_connection.recv() if message == _FIRST_RUN_FINISHED else message
    except EOFError:
        return Measurement(failure="crashed")
    finally:
        process.kill()
        process.join()


def time_python_process(*arguments, runs=3):
    """Return the best wall time of `python ARGUMENTS...` in seconds, including start-up."""
    command = [sys.executable, *map(str, arguments)]
    seconds, _ = measure_best_time(
        lambda: subprocess.run(command, check=True, capture_output=True), 0, runs
    )
    return seconds


class MarkdownTable:
    """A table that is printed row by row. Its title and header are printed on construction."""

    def __init__(self, title, *columns):
        self.speedups = []
        print(f"\n### {title}\n")
        self.print_row(*columns)
        self.print_row(*["---"] * len(columns))

    def print_row(self, *cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def record_speedup(self, baseline_seconds, seconds):
        """Record the ratio for `print_speedup_summary`, and return it as a cell such as "2.5x"."""
        self.speedups.append(baseline_seconds / seconds)
        return f"{self.speedups[-1]:.1f}x"

    def print_speedup_summary(self):
        if self.speedups:
            mean = math.prod(self.speedups) ** (1 / len(self.speedups))
            print(f"\nGeometric mean {mean:.1f}x, minimum {min(self.speedups):.1f}x.")
