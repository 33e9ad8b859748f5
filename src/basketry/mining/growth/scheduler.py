"""Run one search on all threads, by work sharing: a busy worker splits its work when another is idle."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

from basketry.mining.growth import step
from basketry.mining.growth.records import check_count_limit
from basketry.mining.growth.worker import SearchWorker
from basketry.mining.query import ResultLimitExceeded, compute_max_items
from basketry.runtime import parallel, policy, progress

SLICE_STEPS = 1 << 20
"""The step budget of a time slice, about 1 ms. Work is split, and stops are seen, between slices."""
_MAX_SLICE_MULTIPLIER = 16
"""In a long search, slices grow to this multiple of `SLICE_STEPS`, because each pause takes the GIL."""
_INTERPRETED_SLICE_STEPS = 2000


class SearchScheduler:
    """A pool of workers whose subtrees partition one search.

    `first_worker` starts with the whole search, and `create_worker` returns a new idle worker.
    """

    def __init__(
        self,
        first_worker: SearchWorker,
        create_worker: Callable[[], SearchWorker],
        max_results: float,
    ) -> None:
        self.workers = [first_worker]
        self._create_worker, self._max_results = create_worker, max_results
        self._idle_workers: list[SearchWorker] = []
        self._condition = threading.Condition()
        self._is_stopped = False
        self._n_slices = 0

    @property
    def is_done(self) -> bool:
        return all(worker.is_idle for worker in self.workers)

    @property
    def itemset_bound(self) -> float:
        """An upper bound on the number of itemsets found so far."""
        return float(sum(worker.registers["itemset_bound"] for worker in self.workers))

    def count_by_size(self) -> Counter[int]:
        """Return the number of itemsets of each size found so far."""
        size_counts: Counter[int] = Counter()
        for size, n_itemsets in self._iter_size_counts():
            size_counts[size] += n_itemsets
        return size_counts

    def _iter_size_counts(self) -> Iterator[tuple[int, int]]:
        return chain.from_iterable(worker.iter_size_counts() for worker in self.workers)

    def run(self, should_pause: Callable[[], bool] = lambda: False) -> None:
        """Search until done, or until `should_pause()` is true after a time slice. A later call resumes.

        Raises:
            ResultLimitExceeded: The itemsets exceed `max_results` or its limit on items.
        """
        if self._run_interpreted(should_pause):
            return
        while len(self.workers) < parallel.get_thread_count():
            self.workers.append(self._create_worker())
            self.workers[len(self.workers) // 2 - 1].split_work(self.workers[-1])
        self._idle_workers = [worker for worker in self.workers if worker.is_idle]
        self._is_stopped = False
        try:
            parallel.map_tasks(lambda worker: self._run_worker(worker, should_pause), self.workers)
        finally:
            self._stop_workers()
        self._check_limits()

    def _run_interpreted(self, should_pause: Callable[[], bool]) -> bool:
        """Search on this thread until the policy chooses to compile. Return True if done or paused."""
        worker = self.workers[0]
        search_kernel = policy.get_interpreted(step.advance_search)
        while not (
            worker.is_idle
            or policy.should_compile(
                policy.KERNEL_STEPS, _INTERPRETED_SLICE_STEPS, step.advance_search
            )
        ):
            worker.run(_INTERPRETED_SLICE_STEPS, search_kernel)
            self._check_limits()
            if should_pause():
                return True
        return self.is_done

    def _run_worker(self, worker: SearchWorker, should_pause: Callable[[], bool]) -> None:
        """Run time slices of `worker`. When this returns or raises, all other workers stop too."""
        try:
            while self._wait_for_work(worker):
                multiplier = min(1 + self._n_slices // 8, _MAX_SLICE_MULTIPLIER)
                worker.run(SLICE_STEPS * multiplier, policy.get_compiled(step.advance_search))
                self._check_limits()
                self._finish_slice(worker)
                if should_pause():
                    break
        finally:
            self._stop_workers()

    def _wait_for_work(self, worker: SearchWorker) -> bool:
        """Block while `worker` is idle. Return False if the search has stopped."""
        with self._condition:
            while worker in self._idle_workers and not self._is_stopped:
                self._condition.wait()
            return not self._is_stopped

    def _finish_slice(self, worker: SearchWorker) -> None:
        """Mark `worker` as idle, or split its work among the idle workers. Then report progress."""
        with self._condition:
            idle_workers = self._idle_workers
            if worker.is_idle:
                idle_workers.append(worker)
                for other_worker in self.workers:
                    other_worker.request_pause()
                self._is_stopped |= len(idle_workers) == len(self.workers)
            while idle_workers and not worker.is_idle and worker.split_work(idle_workers[-1]):
                idle_workers.pop()
            self._condition.notify_all()
            self._n_slices += 1
            if self._n_slices % 16 == 0:
                self._report_progress()

    def _report_progress(self) -> None:
        remaining = sum(worker.estimate_remaining_fraction() for worker in self.workers)
        stage = f"Searching: {self.itemset_bound:,.0f} itemsets"
        progress.report_progress(stage, max(1 - remaining, 0))

    def _stop_workers(self) -> None:
        with self._condition:
            self._is_stopped = True
            self._condition.notify_all()

    def _check_limits(self) -> None:
        """Raise if the itemsets so far exceed a limit. Count exactly only if an upper bound does."""
        max_results, max_items = self._max_results, compute_max_items(self._max_results)
        item_bound = sum(worker.registers["item_bound"] for worker in self.workers)
        if self.itemset_bound > max_results or item_bound > max_items:
            total_itemsets = total_items = 0
            for size, n_itemsets in self._iter_size_counts():
                total_itemsets += n_itemsets
                total_items += size * n_itemsets
                if total_itemsets > max_results or total_items > max_items:
                    raise ResultLimitExceeded(is_item_limit=total_itemsets <= max_results)
        elif self.itemset_bound >= 1 << 62:  # a record's term in the bound saturates here
            for worker in self.workers:
                check_count_limit(worker.iter_size_counts())
