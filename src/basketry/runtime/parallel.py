"""Thread pools and the thread limit. NumPy, Polars and compiled kernels all release the GIL."""

import math
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from itertools import chain, islice
from typing import Any

import polars as pl

from basketry.runtime import blas

_MIN_CHUNK_SIZE = 1 << 15
_POLL_INTERVAL_SECONDS = 0.05

_thread_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_idle_pools: defaultdict[int, list[ThreadPoolExecutor]] = defaultdict(list)
"""By thread count."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_pools.clear)


def get_thread_count() -> int:
    """Return the current thread limit, or else the number of cores that this process may use.

    That number comes from Polars, which respects the affinity mask and a container's CPU quota.
    """
    return _thread_limit.get() or pl.thread_pool_size()


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """Limit the block to `threads` threads, and BLAS to one. None keeps the current limit."""
    token = _thread_limit.set(threads or _thread_limit.get())
    try:
        with blas.limit_to_one_thread():
            yield
    finally:
        _thread_limit.reset(token)


def iterate_in_context[Value](context: Context, values: Iterator[Value]) -> Iterator[Value]:
    """Advance `values` in `context`, so with its thread limit and progress bar, from any caller."""
    while next_values := context.run(_take_next_value, values):
        yield next_values.pop()


def _take_next_value[Value](values: Iterator[Value]) -> list[Value]:
    """Return the next of `values` in a list, which is empty if the iterator is exhausted."""
    with blas.limit_to_one_thread():
        return list(islice(values, 1))


def iterate_with_thread_limit[Value](
    threads: int | None, values: Iterator[Value]
) -> Iterator[Value]:
    """Apply the limit `threads` while `values` advances, and not to the code that consumes it."""
    with limit_threads(threads):
        return iterate_in_context(copy_context(), values)


def choose_chunk_size(total_size: float, max_chunk_size: int) -> int:
    """Return a chunk size, up to about `max_chunk_size`, that divides `total_size` evenly by thread.

    A thread reacquires the GIL after each array operation, so chunks below `_MIN_CHUNK_SIZE` do
    not scale. The result is smaller than that only if `max_chunk_size` is.
    """
    thread_count = get_thread_count()
    chunk_count = math.ceil(total_size / (max_chunk_size * thread_count)) * thread_count
    return max(int(total_size / max(chunk_count, 1)) + 1, min(max_chunk_size, _MIN_CHUNK_SIZE))


def map_tasks[Task, Value](function: Callable[[Task], Value], tasks: Iterable[Task]) -> list[Value]:
    """Return `list(map(function, tasks))`, computed on all threads, including the calling one.

    Each thread advances `tasks` when it is idle, so data that a generator produces for a task is
    still in that thread's CPU cache.
    """
    thread_count = get_thread_count()
    if isinstance(tasks, Sized):
        thread_count = min(thread_count, len(tasks))
    if thread_count < 2:
        return list(map(function, tasks))
    queue = _TaskQueue(function, tasks)
    with _acquire_pool(get_thread_count()) as pool:
        workers = [
            pool.submit(copy_context().run, queue.run_tasks) for _ in range(thread_count - 1)
        ]
        try:
            queue.run_tasks()
            for worker in workers:
                if not worker.cancel():
                    _wait_for_result(worker)
        finally:
            queue.is_open = False
    return queue.get_results()


class _TaskQueue[Task, Value]:
    """A task iterator that several threads consume, with the results in task order."""

    def __init__(self, function: Callable[[Task], Value], tasks: Iterable[Task]) -> None:
        self._function, self._iterator_lock = function, threading.Lock()
        self._tasks = iterate_in_context(copy_context(), iter(tasks))
        self._results: list[Any] = []
        self._errors: dict[int, Exception] = {}
        self.is_open = True

    def run_tasks(self) -> None:
        """Run tasks on this thread until none is left or the queue closes, as it does on an error."""
        with limit_threads(1):
            while self.is_open:
                try:
                    with self._iterator_lock:
                        task_index = len(self._results)
                        next_tasks = list(islice(self._tasks, 1))
                        self._results += [None] * len(next_tasks)
                    if not next_tasks:
                        return
                    self._results[task_index] = self._function(next_tasks.pop())
                except Exception as error:
                    self._errors[task_index], self.is_open = error, False

    def get_results(self) -> list[Value]:
        """Return the results, or raise the error of the lowest task index, as a serial run would."""
        if self._errors:
            raise self._errors[min(self._errors)]
        return self._results


def stream_tasks[Task, Value](
    function: Callable[[Task], Value], tasks: Iterable[Task]
) -> Iterator[Value]:
    """Yield `function(task)` for each of `tasks` in order, computing two tasks per thread ahead."""
    thread_count = get_thread_count()
    remaining_tasks = iter(tasks)
    first_tasks = list(islice(remaining_tasks, 2))
    if thread_count == 1 or len(first_tasks) < 2:
        yield from map(function, chain(first_tasks, remaining_tasks))
        return
    with _acquire_pool(thread_count) as pool:
        futures: deque[Future[Value]] = deque()
        for task in chain(first_tasks, remaining_tasks):
            futures.append(pool.submit(copy_context().run, _run_single_threaded, function, task))
            if len(futures) > 2 * thread_count:
                yield _wait_for_result(futures.popleft())
        while futures:
            yield _wait_for_result(futures.popleft())


def run_interruptibly[Value](function: Callable[[], Value]) -> Value:
    """Run the long native call `function` on a worker thread, so that this one can handle Ctrl-C.

    Only BLAS libraries that are already loaded are limited to one thread. SciPy loads its own on
    import, so import it before this call, and not lazily within `function`.
    """
    with _acquire_pool(1) as pool:
        future = pool.submit(copy_context().run, blas.limit_to_one_thread()(function))
        return _wait_for_result(future)


def _wait_for_result[Value](future: Future[Value]) -> Value:
    """Poll `future`. Polars' SIGINT handler restarts a blocking wait, which would hide Ctrl-C."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=_POLL_INTERVAL_SECONDS)
    return future.result()


def _run_single_threaded[Task, Value](function: Callable[[Task], Value], task: Task) -> Value:
    with limit_threads(1):
        return function(task)


@contextmanager
def _acquire_pool(thread_count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool for exclusive use. Pools are reused, so that threads keep their allocator caches."""
    idle_pools = _idle_pools[thread_count]
    try:
        pool = idle_pools.pop()
    except IndexError:
        pool = ThreadPoolExecutor(thread_count, thread_name_prefix="basketry")
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    idle_pools.append(pool)
