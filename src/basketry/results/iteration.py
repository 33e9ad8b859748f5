"""Convert itemsets to Python objects for iteration."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.core.arrays import mark_run_starts
from basketry.core.catalogue import Label
from basketry.core.item_lists import ItemLists


def iter_frozensets(lists: ItemLists, labels: NDArray[Any]) -> Iterator[frozenset[Label]]:
    """Yield each row of `lists`, none of which may be empty, as a frozenset of its `labels`.

    Each run of rows of one size is split by `zip` over one iterator, so no loop runs in bytecode.
    """
    flat_labels = iter(labels.take(lists.codes).tolist())
    run_starts = np.flatnonzero(mark_run_starts(lists.sizes))
    row_sizes = lists.sizes[run_starts].tolist()
    run_lengths = np.diff(run_starts, append=len(lists)).tolist()
    runs = (
        islice(zip(*repeat(flat_labels, row_size), strict=False), run_length)
        for row_size, run_length in zip(row_sizes, run_lengths, strict=True)
    )
    return map(frozenset, chain.from_iterable(runs))
