"""The CLI's entry point: `basketry`, or `python -m basketry`.

Only this module changes process-wide state. A library call leaves its host's unchanged.
"""

import gc
import mmap
import os
import signal
import sys
from contextlib import suppress
from itertools import pairwise, takewhile


class _SignalInterrupt(KeyboardInterrupt):
    """A termination signal, whose number is `args[0]`. Unwinding removes temporary output files."""


def _raise_signal_interrupt(signal_number: int, _: object) -> None:
    raise _SignalInterrupt(signal_number)


def _install_signal_handlers() -> None:
    """Handle SIGTERM and SIGHUP like Ctrl-C, unless the parent process has them ignored."""
    for name in ("SIGTERM", "SIGHUP"):
        signal_number = getattr(signal, name, None)
        if signal_number and signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, _raise_signal_interrupt)


def _find_thread_limit(arguments: list[str]) -> int | None:
    """Return the value of `--threads`, if it is a positive integer. The parser reports other values."""
    options = takewhile(lambda argument: argument != "--", arguments)
    for argument, next_argument in pairwise([*options, ""]):
        flag, equals_sign, value = argument.partition("=")
        if flag == "--threads":
            return _parse_thread_count(value if equals_sign else next_argument)
    return None


def _parse_thread_count(text: str) -> int | None:
    """Return `text` as a positive integer, or None if it is not one."""
    try:
        return max(int(text), 0) or None
    except ValueError:
        return None


def _configure_thread_pools() -> None:
    """Size the thread pools that Polars and OpenBLAS create when they are imported."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # `runtime.blas` would leave further threads idle
    if limit := _find_thread_limit(sys.argv[1:]):
        pool_size = _parse_thread_count(os.environ.get("POLARS_MAX_THREADS", ""))
        if limit < (pool_size or os.process_cpu_count() or 1):
            os.environ["POLARS_MAX_THREADS"] = str(limit)


def _skip_polars_cpu_check_if_forbidden() -> None:
    """Polars' CPU check needs executable memory, and its import raises where that is forbidden."""
    if sys.platform == "linux":
        try:
            mmap.mmap(-1, 1, mmap.MAP_PRIVATE, mmap.PROT_WRITE | mmap.PROT_EXEC).close()
        except PermissionError:
            os.environ["POLARS_SKIP_CPU_CHECK"] = "1"


def run() -> None:
    """Configure the process, run the command in `sys.argv`, and exit with its status."""
    _skip_polars_cpu_check_if_forbidden()
    _configure_thread_pools()
    # Imports allocate many objects. At the default threshold, GC takes a fifth of a small job.
    gc.set_threshold(300_000)
    _install_signal_handlers()
    try:
        from basketry.cli import main

        exit_status = main()
    except KeyboardInterrupt as error:
        signal_number = error.args[0] if isinstance(error, _SignalInterrupt) else signal.SIGINT
        os._exit(128 + signal_number)  # `sys.exit` would wait for a thread that is compiling
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # otherwise Python retries the flush to a broken pipe at exit
            stream.close()
    gc.freeze()
    sys.exit(exit_status)


if __name__ == "__main__":
    run()
