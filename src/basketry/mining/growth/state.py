"""The state of a search. It is all in arrays, so that a search can be paused, enlarged and split."""

from typing import Any, NamedTuple

import numpy as np

from basketry.runtime.array_types import Int32Array, Int64Array

ALL, GENERATORS, CLOSED, MAXIMAL = range(4)
"""The kinds of itemset. For `kind >= CLOSED`, the search also counts eliminated items."""

SPARSE, BITSETS, MASKS, TABLE = range(4)
"""The representations of a conditional database. Each has a module of that name."""

Frame = Any
"""A stack frame of the search, of dtype `FRAME`: the conditional database of one itemset."""
FRAME = np.dtype(
    [
        (name, np.int64)
        for name in (
            "representation",
            "count",  # the number of baskets that contain the itemset
            "n_perfect",  # the number of its perfect extensions
            "items_start",  # the offset of the frame's items in `codes`, `counts` and `slots`
            "n_candidates",  # the leading items are candidates, most frequent first
            "n_items",  # the items from `n_candidates` onward are eliminated items
            "cursor",  # the index of the current candidate
            "stride",  # the increment of `cursor`; other workers have the candidates in between
            "length",  # the number of rows, or of words in a bitset
            "cells_start",  # the offset of the frame's own data in `cells`
            "words_start",  # the same in `words`
            "aux_start",  # the offset in `words` of the bit matrix, mask weights or count table
            "subset_mask",  # for a table, the bits of the items added since it was built
            "cells_end",
            "words_end",
        )
    ]
)

Registers = Any
"""An array of one element of dtype `REGISTERS`: the mutable scalars of a search."""
REGISTERS = np.dtype(
    [
        ("depth", np.int64),  # the index of the current frame, or -1 when the search is done
        ("step_budget", np.int64),  # the search pauses when this falls to `pause_threshold`
        ("pause_threshold", np.int64),  # 0, unless another thread has requested a pause
        ("records_end", np.int64),  # the number of used cells in `records`
        ("n_shared", np.int64),  # the common prefix length of `base_items` and the last record
        ("itemset_bound", np.float64),  # an upper bound on the number of itemsets emitted
        ("item_bound", np.float64),  # an upper bound on the sum of their sizes
    ]
)

COUNT, N_BASE, N_PERFECT, N_SHARED, RECORD_HEADER = range(5)
"""Offsets in a record. Records are front-coded: after the header come the base items except the
first `N_SHARED`, which equal the previous record's, and then the perfect extensions. A record
represents the union of its base with each subset of its perfect extensions, all with one count."""


class SearchParameters(NamedTuple):
    """The constant inputs of a search."""

    kind: int
    min_count: int
    min_size: int
    max_size: int
    writes_records: bool
    """False if the itemsets are only counted."""
    is_streaming: bool
    """Whether to bound the number of itemsets per record and per call of the kernel."""


class SearchState(NamedTuple):
    """One worker's arrays. Frame `d` is the conditional database of `base_items[:d]`.

    `codes`, `counts`, `slots`, `cells` and `words` are arenas, in which each frame's data follows
    its parent's.
    """

    registers: Registers
    frames: Frame
    base_items: Int32Array
    perfect_items: Int32Array
    """A frame's perfect extensions are the first `n_perfect` of these."""
    codes: Int32Array
    counts: Int32Array
    slots: Int32Array
    """Each item's location in its frame's representation: an occurrence list, a column or a bit."""
    cells: Int32Array
    words: Int64Array
    joint_items: Int32Array
    """The output of `count_extensions`: ascending indices of the frame's items that are frequent
    together with the current candidate."""
    joint_counts: Int32Array
    """The count of each of `joint_items` together with that candidate."""
    histogram: Int32Array
    """One bin per item, all zero between steps. It is scanned 64 bins at a time, so has 64 extra."""
    sort_stack: Int64Array
    row_block: Int32Array
    """Scratch space of `index_rows`."""
    records: Int32Array
    record_counts: Int64Array
    """The number of records emitted, indexed by `[depth, n_perfect]`."""
