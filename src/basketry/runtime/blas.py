"""Keep BLAS single-threaded during a basketry call, and restore the host's thread counts afterwards.

Any of basketry's threads may call BLAS, so a BLAS thread pool would multiply the thread limit.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_OPENMP_VARIABLE = "KMP_DUPLICATE_LIB_OK"
_is_set_by_host = _OPENMP_VARIABLE in os.environ

import threadpoolctl  # noqa: E402 (importing it sets that variable)

if not _is_set_by_host:
    os.environ.pop(_OPENMP_VARIABLE, None)


class _Limiter:
    """A reference-counted limit on the libraries whose setting is thread-local, or on the others."""

    def __init__(self, *, is_thread_local: bool) -> None:
        self._is_thread_local = is_thread_local
        self.reference_count = 0
        self._controller: threadpoolctl.ThreadpoolController | None = None
        self._original_counts: list[tuple[threadpoolctl.LibController, int]] = []

    def limit_libraries(self, controller: threadpoolctl.ThreadpoolController) -> None:
        """Limit every library of `controller`. It is a new object after any import."""
        if controller is self._controller:
            return
        self._controller = controller
        for library in controller.lib_controllers:
            if library.user_api == "blas" and _is_thread_local(library) == self._is_thread_local:
                original_count = library.num_threads or 1
                if original_count > 1:
                    self._set_thread_count(library, 1)
                    if library.num_threads == 1:  # not if another thread has a threadpoolctl limit
                        self._original_counts.append((library, original_count))

    def release(self) -> None:
        """Drop one reference. The last restores each count that the host has not changed since."""
        self.reference_count -= 1
        if self.reference_count == 0:
            while self._original_counts:
                library, original_count = self._original_counts.pop()
                if library.num_threads == 1:
                    self._set_thread_count(library, original_count)
            self._controller = None

    def _set_thread_count(self, library: threadpoolctl.LibController, thread_count: int) -> None:
        # The thread that sets OpenBLAS's count locks out all others until it leaves a `limit` block.
        # This block is on an empty selection, so leaving it changes no count.
        with self._controller.select().limit():  # type: ignore[union-attr]
            library.set_num_threads(thread_count)


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.limiter = _Limiter(is_thread_local=True)


_lock = threading.RLock()
"""Reentrant, because the garbage collector may close a generator that holds the limit."""
_process_limiter = _Limiter(is_thread_local=False)
_thread_state = _ThreadState()


def _is_thread_local(library: threadpoolctl.LibController) -> bool:
    """Return whether setting the thread count of `library` affects only the calling thread."""
    threading_layer = getattr(library, "threading_layer", None)
    return bool(
        library.internal_api == "mkl"
        or (library.internal_api == "openblas" and threading_layer == "openmp")
    )


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Limit every BLAS library that is loaded on entry. Blocks may nest, and overlap across threads."""
    limiters = _process_limiter, _thread_state.limiter
    with _lock:
        for limiter in limiters:
            limiter.reference_count += 1
    try:
        controller = threadpoolctl.get_cached_controller()
        with _lock:
            for limiter in limiters:
                limiter.limit_libraries(controller)
        yield
    finally:
        with _lock:
            for limiter in limiters:
                limiter.release()
