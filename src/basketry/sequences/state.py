"""The state of a search. It is all in arrays, so that a search can be paused and enlarged."""

from typing import Any, NamedTuple

import numpy as np

from basketry.runtime.array_types import BoolArray, Int32Array, Int64Array

Frame = Any
"""A stack frame, of dtype `FRAME`: the frequent extensions of one pattern, called its candidates.

From `start`, `cells` has the candidates' tokens, their counts, and the offsets of their lists of
occurrences. A frame with masks also has a private copy of its rows; see `masks`.
"""
FRAME = np.dtype(
    [
        *(
            (name, np.int64)
            for name in (
                "candidate_count",
                "cursor",  # the index of the next candidate
                "stop",
                "stride",  # the increment of `cursor`; other tasks have the candidates in between
                "has_masks",
                "start",
                "occurrences_start",
                "rows_start",
                "cells_end",
                "masks_start",
                "masks_end",
                "base",  # with masks, the depth of the frame that has the rows; see `links`
                "table_state",
                "table_start",
                "cell_masks_start",
                "hash",  # of the pattern and the seed, when sampling
            )
        ),
        ("weight", np.float64),  # the inverse of the probability that sampling reaches the pattern
    ]
)

Registers = Any
"""An array of one element of dtype `REGISTERS`: the mutable scalars of a search."""
REGISTERS = np.dtype(
    [
        ("depth", np.int64),  # the index of the current frame
        ("stripe", np.int64),  # the first `cursor` of the frames at depth 1
        ("stripe_count", np.int64),  # their `stride`
        ("steps", np.int64),
        ("stamp", np.int64),  # the last value written to `Workspace.stamps`
        ("record_count", np.int64),
        ("token_count", np.int64),
        ("pattern_count", np.float64),  # weighted, when sampling
    ]
)

FINISHED, PAUSED, NEEDS_MEMORY = range(3)
"""The outcomes of `advance_search`."""

COUNT, TOTAL, LAST_SEQUENCE, CURSOR, TALLY_SIZE = range(5)
"""The fields of a token in `Workspace.tallies`. All are 0 between patterns."""


class SearchParameters(NamedTuple):
    min_count: int
    min_size: int
    max_size: int
    is_closed: int
    is_simple: int
    """Whether events have one item and there is no gap, so a sequence's first occurrence suffices."""
    writes_records: int
    max_weight: int
    """Above 1, the search samples the patterns, each with a probability of at least its inverse."""
    max_sequence_length: int
    """In entries."""
    required_items: Int32Array
    is_allowed: BoolArray
    root_occurrences: Int32Array
    """The occurrence lists of the frame at depth 0, which all threads share."""


class Workspace(NamedTuple):
    """The memory of one thread."""

    registers: Registers
    frames: Frame
    pattern: Int32Array
    cells: Int32Array
    masks: Int64Array
    tallies: Int32Array
    tokens: Int32Array
    """The tokens that a scan found, or the candidates that a mask count found frequent."""
    counts: Int32Array
    """The count of each of the frequent `tokens`."""
    indices: Int32Array
    """A table from the items of a frame's rows to the candidates of its child."""
    stamps: Int64Array
    """For each item, the last step of a closure check that saw it."""
    record_tokens: Int32Array
    record_sizes: Int32Array
    record_counts: Int32Array
