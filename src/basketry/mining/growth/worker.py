"""The Python side of one thread's search: it calls the kernel, grows its buffers and splits its work."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from basketry.mining.growth import step
from basketry.mining.growth.records import iter_size_counts
from basketry.mining.growth.state import (
    FRAME,
    RECORD_HEADER,
    REGISTERS,
    SPARSE,
    SearchParameters,
    SearchState,
)
from basketry.mining.rows import BLOCK_ROWS, RowDatabase
from basketry.runtime.array_types import Int32Array, Int64Array
from basketry.runtime.memory import allocate_scratch
from basketry.runtime.quicksort import STACK_SIZE

INITIAL_FRAMES = 24
INITIAL_ARENA_LENGTH = 1 << 18
BATCH_CELLS = 1 << 20
"""The approximate length of a batch of records."""

type SearchKernel = Callable[[RowDatabase, SearchParameters, SearchState], int]


def _grow_array(array: Any, length: int, n_used: int) -> Any:
    """Return a new array of `length` elements, of the same class, that starts with `array[:n_used]`."""
    new_array = allocate_scratch(length, array.dtype).view(type(array))
    new_array[:n_used] = array[:n_used]
    return new_array


class SearchWorker:
    """A resumable search, which is initially idle. It owns its `state`, and shares the `root` rows.

    `max_length` is an upper bound on the number of items in a row.
    """

    def __init__(self, root: RowDatabase, parameters: SearchParameters, max_length: int) -> None:
        self.root, self.parameters = root, parameters
        self.record_batches: list[Int32Array] = []
        n_items, n_sizes = len(root.starts), max_length + 1
        record_counts = allocate_scratch(INITIAL_FRAMES * n_sizes, np.int64, 0)
        self.state = SearchState(
            registers=allocate_scratch(1, REGISTERS, 0).view(np.recarray),
            frames=allocate_scratch(INITIAL_FRAMES, FRAME, 0).view(np.recarray),
            base_items=allocate_scratch(n_sizes, np.int32),
            perfect_items=allocate_scratch(n_sizes, np.int32),
            codes=allocate_scratch(4 * n_items, np.int32),
            counts=allocate_scratch(4 * n_items, np.int32),
            slots=allocate_scratch(4 * n_items, np.int32),
            cells=np.empty(INITIAL_ARENA_LENGTH, np.int32),
            words=allocate_scratch(INITIAL_ARENA_LENGTH, np.int64),
            joint_items=allocate_scratch(n_items, np.int32),
            joint_counts=allocate_scratch(n_items, np.int32),
            histogram=allocate_scratch(n_items + 64, np.int32, 0),
            sort_stack=allocate_scratch(STACK_SIZE, np.int64),
            row_block=allocate_scratch(BLOCK_ROWS, np.int32),
            records=allocate_scratch(BATCH_CELLS + RECORD_HEADER + n_sizes, np.int32),
            record_counts=record_counts.reshape(INITIAL_FRAMES, -1),
        )
        self.registers = self.state.registers.view(np.ndarray)[0]
        self.registers["depth"] = -1

    @property
    def is_idle(self) -> bool:
        return bool(self.registers["depth"] < 0)

    @property
    def frames(self) -> Any:
        """The frames on the stack, root first."""
        return self.state.frames.view(np.ndarray)[: self.registers["depth"] + 1]

    def push_root_frame(
        self, codes: Int64Array, counts: Int64Array, candidate_ranks: range
    ) -> None:
        """Start a search of the subtrees of `candidate_ranks`. Later ranks are eliminated items.

        `codes` and `counts` are indexed by rank.
        """
        self.state.codes[: len(codes)] = codes
        self.state.counts[: len(codes)] = counts
        self.state.slots[: len(codes) + 1] = self.root.starts
        self.registers["depth"] = 0
        frame = self.frames[0]
        frame["representation"], frame["n_items"] = SPARSE, len(codes)
        frame["cursor"], frame["stride"] = candidate_ranks.start, candidate_ranks.step
        frame["n_candidates"] = candidate_ranks.stop

    def run(self, step_budget: int, search_kernel: SearchKernel) -> None:
        """Search for about `step_budget` steps. `search_kernel` may be interpreted or compiled."""
        self.registers["step_budget"], self.registers["pause_threshold"] = step_budget, 0
        while (status := search_kernel(self.root, self.parameters, self.state)) > step.DONE:
            if status == step.RECORDS_FULL:
                self.flush_records()
            elif status == step.FRAMES_FULL:
                self._reserve_frames(2 * len(self.state.frames))
            else:
                self._copy_arenas(self, 3 * len(self.state.words))

    def request_pause(self) -> None:
        """Make the current `run` return early. Another thread calls this; a lost request is harmless."""
        self.registers["pause_threshold"] = np.iinfo(np.int64).max

    def flush_records(self) -> None:
        """Move the buffered records to `record_batches`."""
        if records_end := self.registers["records_end"]:
            self.record_batches.append(self.state.records[:records_end])
            self.state = self.state._replace(
                records=allocate_scratch(len(self.state.records), np.int32)
            )
            self.registers["records_end"] = self.registers["n_shared"] = 0

    def split_work(self, recipient: SearchWorker) -> bool:
        """Give the idle `recipient` every second candidate of the shallowest unfinished frame.

        Return False if there is no candidate to give.
        """
        frames = self.frames
        strides = frames["stride"]
        n_remaining = (frames["n_candidates"] - frames["cursor"] + strides - 1) // strides
        n_remaining[-1:] -= 1  # this worker keeps at least one candidate
        if not (n_remaining > 0).any():
            return False
        depth = int(np.argmax(n_remaining > 0))
        recipient._reserve_frames(len(self.state.frames))
        recipient.state.frames[: depth + 1] = self.state.frames[: depth + 1]
        recipient.registers["depth"], recipient.registers["n_shared"] = depth, 0
        recipient._copy_arenas(self, len(self.state.words))
        recipient.state.base_items[:] = self.state.base_items
        recipient.state.perfect_items[:] = self.state.perfect_items
        recipient_frames, frame = recipient.frames, frames[depth]
        recipient_frames["cursor"][:depth] = recipient_frames["n_candidates"][:depth]
        frame["cursor"] += frame["stride"]
        frame["stride"] = recipient_frames["stride"][depth] = 2 * frame["stride"]
        return True

    def estimate_remaining_fraction(self) -> float:
        """Estimate this worker's remaining work, as a fraction of the whole search tree."""
        fraction, subtree_weight = 0.0, 1.0
        for frame in self.frames[:3]:
            subtree_weight /= max(frame["n_candidates"], 1)
            n_remaining = len(range(frame["cursor"], frame["n_candidates"], frame["stride"]))
            fraction += subtree_weight * n_remaining
        return fraction

    def iter_size_counts(self) -> Iterator[tuple[int, int]]:
        """Yield `(size, n_itemsets)` for the records so far, by descending `n_perfect`. Sizes repeat."""
        record_counts = self.state.record_counts.T.copy()
        for n_perfect, depth in np.argwhere(record_counts)[::-1].tolist():
            n_records = int(record_counts[n_perfect, depth])
            yield from iter_size_counts(self.parameters, depth, n_perfect, n_records)

    def count_exact_rules(self) -> float:
        """Return a lower bound on the number of rules with confidence 1 in the records so far.

        Each of a record's `n` perfect extensions joins the base in the antecedent, is in the
        consequent, or is unused. That gives `3**n - 2**n` rules with a non-empty consequent.
        """
        n_records = self.state.record_counts.sum(axis=0)
        n_perfect = np.arange(len(n_records)).clip(max=100)
        return float(n_records @ (3.0**n_perfect - 2.0**n_perfect))

    def _reserve_frames(self, capacity: int) -> None:
        """Grow the stack, and `record_counts` with it, to at least `capacity` frames."""
        frames, record_counts = self.state.frames, self.state.record_counts
        if capacity > len(frames):
            self.state = self.state._replace(
                frames=_grow_array(frames, capacity, len(frames)),
                record_counts=np.pad(record_counts, ((0, capacity - len(frames)), (0, 0))),
            )

    def _copy_arenas(self, source: SearchWorker, length: int) -> None:
        """Replace the arenas with copies of the parts of `source`'s that this worker's frames use.

        The new `cells` and `words` have `length` elements.
        """
        top_frame, arenas = self.frames[-1], source.state
        items_end = top_frame["items_start"] + top_frame["n_items"] + 1
        item_capacity = max(len(arenas.codes), 2 * (items_end + len(arenas.histogram)))
        self.state = self.state._replace(
            codes=_grow_array(arenas.codes, item_capacity, items_end),
            counts=_grow_array(arenas.counts, item_capacity, items_end),
            slots=_grow_array(arenas.slots, item_capacity, items_end),
            cells=_grow_array(arenas.cells, length, top_frame["cells_end"]),
            words=_grow_array(arenas.words, length, top_frame["words_end"]),
        )
