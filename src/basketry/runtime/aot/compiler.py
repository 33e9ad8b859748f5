"""Compile kernels in a worker process.

Numba's configuration and registries are process-wide. In a process of its own, the compiler neither
reads nor changes the host's, and a fatal LLVM error cannot abort the host.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from basketry.errors import describe_exception
from basketry.runtime import parallel, progress
from basketry.runtime.aot import worker
from basketry.runtime.aot.abi import ObjectCode, Signature
from basketry.runtime.aot.errors import KernelCompileError, KernelEnvironmentError
from basketry.runtime.aot.snapshot import Snapshot
from basketry.runtime.aot.targets import Target

_WORKER_ENVIRONMENT = {
    "NUMBA_OPT": "0",  # `backend` optimizes, once for each target
    "NUMBA_CPU_NAME": "generic",  # this also disables every feature of the host's CPU
    "NUMBA_DISABLE_INTEL_SVML": "1",  # vectorized loops would call a library that the host has
    "PYTHONHASHSEED": "0",  # the order of Numba's IR follows that of sets of strings
}
_REINSTALL_ADVICE = "Install basketry with pip, which compiles the kernels into the package."

_worker_lock = threading.Lock()
_workers: dict[int, subprocess.Popen[bytes]] = {}
"""By the ID of the parent process, because a forked child must not share its parent's pipes."""


def compile_kernel(
    kernel_name: str, snapshot: Snapshot, signature: Signature, targets: Sequence[Target]
) -> ObjectCode:
    """Compile a kernel for each of `targets`. The object files need only the C library to run."""
    _print_compilation_notice()
    request = pickle.dumps((snapshot, signature, targets))
    with _worker_lock:
        process = _workers.get(os.getpid())
        if process is None or process.poll() is not None:
            _stop_worker()
            process = _workers[os.getpid()] = _start_worker()
        try:
            response = parallel.run_interruptibly(lambda: _send_request(process, request))
        except BaseException as error:
            _stop_worker()  # otherwise the next request would receive this one's response
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise KernelEnvironmentError(
                    f"The compiler process exited with status {process.returncode} while compiling "
                    f"the kernel {kernel_name}. {_REINSTALL_ADVICE}"
                ) from None
            raise
    if isinstance(response, str):
        raise KernelCompileError(f"Cannot compile the kernel {kernel_name}: {response}")
    return response


def _send_request(process: subprocess.Popen[bytes], request: bytes) -> ObjectCode | str:
    assert process.stdin and process.stdout
    process.stdin.write(request)
    process.stdin.flush()
    response: ObjectCode | str = pickle.load(process.stdout)
    return response


def _start_worker() -> subprocess.Popen[bytes]:
    if getattr(sys, "frozen", False) or not sys.executable:
        raise KernelEnvironmentError(
            "A kernel must be compiled, and this program has no Python interpreter to start. Bundle "
            "all files of an installed basketry package, including its source and data files."
        )
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")
    }
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | _WORKER_ENVIRONMENT,
            cwd=Path(sys.executable).parent,  # Numba reads .numba_config.yaml from this directory
            process_group=0,  # only the parent handles Ctrl-C
        )
    except OSError as error:
        raise KernelEnvironmentError(
            f"Cannot start the compiler process: {describe_exception(error)}. {_REINSTALL_ADVICE}"
        ) from None


@atexit.register
def _stop_worker() -> None:
    if process := _workers.pop(os.getpid(), None):
        with suppress(OSError), process:  # closes the pipes and waits
            process.kill()


@cache
def _print_compilation_notice() -> None:
    progress.print_notice(
        "Compiling kernels for this data. This takes seconds, and the result is cached."
    )
