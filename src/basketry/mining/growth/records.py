"""Build records, and count the itemsets that they represent. `state` defines their layout."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from basketry.core.arrays import compute_offsets, concatenate_ranges, split_into_slices
from basketry.core.item_lists import ItemLists
from basketry.errors import Options, TooManyResults
from basketry.mining.growth.state import (
    ALL,
    COUNT,
    N_BASE,
    N_PERFECT,
    RECORD_HEADER,
    SearchParameters,
)
from basketry.runtime.array_types import Int32Array, Int64Array

MAX_DIGITS = 1000
"""At most `10**MAX_DIGITS` itemsets are counted. Sums of larger integers would take too long."""
_BATCH_RECORDS = 1 << 15


def iter_size_counts(
    parameters: SearchParameters, base_size: int, n_perfect: int, n_records: int
) -> Iterator[tuple[int, int]]:
    """Yield `(size, n_itemsets)` for each allowed size of the itemsets of `n_records` records.

    Each of those records has `base_size` base items and `n_perfect` perfect extensions.
    """
    if n_records == 0:
        return
    min_extensions = max(
        0 if parameters.kind == ALL else n_perfect, parameters.min_size - base_size
    )
    max_extensions = min(n_perfect, parameters.max_size - base_size)
    n_itemsets = n_records * math.comb(n_perfect, min_extensions)
    for n_extensions in range(min_extensions, max_extensions + 1):
        yield base_size + n_extensions, n_itemsets
        n_itemsets = n_itemsets * (n_perfect - n_extensions) // (n_extensions + 1)


def check_count_limit(size_counts: Iterable[tuple[int, int]]) -> None:
    """Raise `TooManyResults` if a `(size, n_itemsets)` pair has over `10**MAX_DIGITS` itemsets.

    Only the leading pairs are read, so the records with the most perfect extensions must come first.
    """
    limit = 10**MAX_DIGITS
    if any(n_itemsets > limit for _, n_itemsets in islice(size_counts, 4 * MAX_DIGITS)):
        raise TooManyResults(
            f"The number of itemsets exceeds 10^{MAX_DIGITS}, the limit for counting. Reduce it with ",
            Options(kind="closed"),
            " or ",
            Options(max_size=3),
            ".",
        )


def encode_records(
    bases: Int32Array, counts: Int64Array, perfect_extensions: ItemLists
) -> Iterator[Int32Array]:
    """Yield batches of records, with one record per row of the matrix `bases` and no front coding."""
    base_size = bases.shape[1]
    head_length = RECORD_HEADER + base_size
    for rows in split_into_slices(len(bases), _BATCH_RECORDS):
        extensions = perfect_extensions[rows]
        heads = np.zeros((len(extensions), head_length), np.int32)
        heads[:, COUNT], heads[:, N_BASE] = counts[rows], base_size
        heads[:, N_PERFECT], heads[:, RECORD_HEADER:] = extensions.sizes, bases[rows]
        starts = compute_offsets(head_length + extensions.sizes)
        is_extension = np.zeros(starts[-1], np.bool_)
        is_extension[concatenate_ranges(starts[:-1] + head_length, extensions.sizes)] = True
        batch = np.empty(len(is_extension), np.int32)
        batch[is_extension], batch[~is_extension] = extensions.codes, heads.ravel()
        yield batch
