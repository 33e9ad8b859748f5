"""Run one search on all threads: divide it into tasks, own their memory, and enforce the limit."""

import math
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from basketry.core.arrays import compute_offsets, split_by_weight
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.mining.query import Query, ResultLimitExceeded, compute_max_items
from basketry.runtime import parallel, policy, progress
from basketry.runtime.array_types import Int32Array
from basketry.runtime.memory import allocate_scratch
from basketry.sequences.database import SequenceDatabase
from basketry.sequences.scanning import list_item_occurrences
from basketry.sequences.state import (
    FINISHED,
    FRAME,
    NEEDS_MEMORY,
    REGISTERS,
    TALLY_SIZE,
    SearchParameters,
    Workspace,
)
from basketry.sequences.step import advance_search, compute_frame_bounds

_MIN_STEP_BUDGET, _MAX_STEP_BUDGET = 2000, 1 << 22
"""The steps of one kernel call. The maximum takes about 10 ms."""
_RECORD_CAPACITY = 1 << 15
_TASKS_PER_THREAD = 6
_MIN_PARALLEL_ENTRIES = 200


class _Task(NamedTuple):
    """The patterns that start with one of `roots`, and then with every `stripe_count`th extension."""

    roots: slice
    stripe: int
    stripe_count: int
    fraction: float
    """Its estimated fraction of the search."""


class ProjectedDatabase:
    """The entries of one query, and the occurrences of its patterns of one item: the roots."""

    def __init__(self, database: SequenceDatabase, query: Query) -> None:
        self.query, self.entries = query, database.build_entries(query)
        entries, item_count = self.entries, len(database.item_counts)
        has_single_items = (entries.event_ends[1:] != entries.event_ends[:-1]).all()
        is_simple = int(has_single_items and not database.has_gap)
        is_allowed = np.ones(item_count, np.bool_)
        is_allowed[list(query.excluding)] = False
        no_output = np.empty(0, np.int32)
        counts = self._list_occurrences(np.zeros(item_count, np.int32), no_output, 1)
        lengths = (
            counts if is_simple else self._list_occurrences(np.zeros_like(counts), no_output, 0)
        )
        is_root = is_allowed & (counts >= query.min_count)
        order = np.lexsort((-counts, ~is_root))
        offsets, starts = compute_offsets(lengths[order]), np.empty(item_count, np.int32)
        starts[order], roots = offsets[:-1], order[: is_root.sum()]
        occurrences = np.empty(offsets[-1], np.int32)
        self._list_occurrences(starts, occurrences, is_simple)
        self.root_counts = counts[roots]
        self.root_header = np.concatenate([2 * roots + 1, counts[roots], offsets[: len(roots) + 1]])
        self.parameters = SearchParameters(
            min_count=query.min_count,
            min_size=query.min_size,
            max_size=query.max_size,
            is_closed=int(query.kind == "closed"),
            is_simple=is_simple,
            writes_records=0,
            max_weight=1,
            max_sequence_length=int(np.diff(entries.sequence_starts).max(initial=0)),
            required_items=np.array(query.containing, np.int32),
            is_allowed=is_allowed,
            root_occurrences=occurrences,
        )

    def _list_occurrences(
        self, cursors: Int32Array, output: Int32Array, is_simple: int
    ) -> Int32Array:
        """Run `list_item_occurrences`, and return the advanced `cursors`."""
        run = policy.select_implementation(list_item_occurrences, len(self.entries.items))
        run(self.entries, cursors, np.full(len(cursors), -1, np.int32), output, is_simple)
        return cursors


class SequenceSearch:
    """One run of a search, which raises `ResultLimitExceeded` above `max_results` patterns."""

    def __init__(
        self,
        database: ProjectedDatabase,
        max_results: float,
        *,
        writes_records: bool = False,
        max_weight: int = 1,
        seed: int = 0,
        check_steps: Callable[[int], None] | None = None,
    ) -> None:
        """`check_steps` receives the total steps after each kernel call, and may raise to stop."""
        self._database, self._max_results, self._seed = database, max_results, seed
        self._parameters = database.parameters._replace(
            writes_records=int(writes_records), max_weight=max_weight
        )
        self._check_steps, self._lock = check_steps, threading.Lock()
        self._idle_workspaces: list[Workspace] = []
        self.is_cancelled, self._step_count, self._token_count, self._fraction = False, 0, 0, 0.0
        self.batches: list[ItemsetCounts] = []
        """The patterns, as lists of tokens, in no particular order."""
        self.pattern_count = 0.0

    def run_tasks(self) -> None:
        try:
            parallel.map_tasks(self._run_task, list(self._iter_tasks()))
        finally:
            self.is_cancelled = True
            self._idle_workspaces.clear()

    def _iter_tasks(self) -> Iterator[_Task]:
        """Yield tasks of similar estimated cost. A frequent root is divided into stripes."""
        costs = self._database.root_counts.astype(np.float64) ** 2
        if not len(costs):
            return
        costs /= costs.sum()
        thread_count = parallel.get_thread_count()
        is_small = len(self._database.entries.items) < _MIN_PARALLEL_ENTRIES
        task_count = 1 if is_small else _TASKS_PER_THREAD * thread_count
        for roots in split_by_weight(np.append(0, costs.cumsum()), 1 / task_count):
            cost = float(costs[roots].sum())
            stripe_count = max(math.floor(cost * task_count), 1) if thread_count > 1 else 1
            for stripe in range(stripe_count):
                yield _Task(roots, stripe, stripe_count, cost / stripe_count)

    def _run_task(self, task: _Task) -> None:
        with self._lock:
            workspace = (
                self._idle_workspaces.pop() if self._idle_workspaces else self._create_workspace()
            )
        entries, root, registers = (
            self._database.entries,
            workspace.frames[0],
            workspace.registers[0],
        )
        root["cursor"], root["stop"] = task.roots.start, task.roots.stop
        registers["stripe"], registers["stripe_count"] = task.stripe, task.stripe_count
        try:
            while not self.is_cancelled:
                step_count = self._step_count + len(entries.items)
                advance = policy.select_implementation(advance_search, step_count)
                budget = min(max(step_count, _MIN_STEP_BUDGET), _MAX_STEP_BUDGET)
                outcome = advance(entries, self._parameters, workspace, budget)
                self._collect_records(workspace, task.fraction if outcome == FINISHED else 0)
                if outcome == FINISHED:
                    self._idle_workspaces.append(workspace)
                    return
                if outcome == NEEDS_MEMORY:
                    workspace = self._enlarge_workspace(workspace)
        except BaseException:
            self.is_cancelled = True
            raise

    def _collect_records(self, workspace: Workspace, finished_fraction: float) -> None:
        """Move the records and counters out of `workspace`, check the limits, and report progress."""
        registers = workspace.registers[0]
        record_count, token_count = int(registers["record_count"]), int(registers["token_count"])
        if record_count:
            tokens = workspace.record_tokens[:token_count].copy()
            lists = ItemLists.from_sizes(workspace.record_sizes[:record_count], tokens)
            self.batches.append(
                ItemsetCounts(lists, workspace.record_counts[:record_count].astype(np.int64))
            )
        with self._lock:
            self.pattern_count += float(registers["pattern_count"])
            self._step_count += int(registers["steps"])
            self._token_count += token_count
            self._fraction += finished_fraction
        for name in ("record_count", "token_count", "pattern_count", "steps"):
            registers[name] = 0
        if self.pattern_count > self._max_results:
            raise ResultLimitExceeded
        if self._token_count > compute_max_items(self._max_results):
            raise ResultLimitExceeded(is_item_limit=True)
        if self._parameters.writes_records:
            progress.report_progress(f"Found {self.pattern_count:,.0f} sequences", self._fraction)
        if self._check_steps:
            self._check_steps(self._step_count)

    def _create_workspace(self) -> Workspace:
        header, parameters = self._database.root_header, self._parameters
        item_count, max_depth = len(parameters.is_allowed), parameters.max_sequence_length + 2
        frames = np.zeros(max_depth, FRAME)
        root = frames[0]
        root["candidate_count"], root["cells_end"] = len(self._database.root_counts), len(header)
        root["stride"], root["weight"], root["hash"] = 1, 1.0, self._seed << 32
        token_capacity = 2 * item_count + 64
        return Workspace(
            registers=allocate_scratch(REGISTERS.itemsize, np.uint8, 0).view(REGISTERS),
            frames=frames,
            pattern=allocate_scratch(max_depth, np.int32),
            cells=header.astype(np.int32),
            masks=np.empty(0, np.int64),
            tallies=allocate_scratch(TALLY_SIZE * token_capacity, np.int32, 0),
            tokens=allocate_scratch(token_capacity, np.int32),
            counts=allocate_scratch(token_capacity, np.int32),
            indices=allocate_scratch(token_capacity, np.int32),
            stamps=allocate_scratch(item_count, np.int64, 0),
            record_tokens=np.empty(8 * _RECORD_CAPACITY + max_depth, np.int32),
            record_sizes=np.empty(_RECORD_CAPACITY, np.int32),
            record_counts=np.empty(_RECORD_CAPACITY, np.int32),
        )

    def _enlarge_workspace(self, workspace: Workspace) -> Workspace:
        """Reserve the worst case of the next frame. Pages that stay unwritten take no memory."""
        parameters, depth = self._parameters, int(workspace.registers[0]["depth"])
        free_cells, free_masks = compute_frame_bounds(
            len(self._database.entries.items),
            len(parameters.is_allowed),
            parameters.is_closed * parameters.max_sequence_length,
            depth,
        )
        cells_end, masks_end = (
            workspace.frames[depth][name] for name in ("cells_end", "masks_end")
        )
        cells = np.empty(2 * (cells_end + free_cells), np.int32)
        masks = np.empty(2 * (masks_end + free_masks) * parameters.is_simple, np.int64)
        cells[:cells_end], masks[:masks_end] = (
            workspace.cells[:cells_end],
            workspace.masks[:masks_end],
        )
        return workspace._replace(cells=cells, masks=masks)
