"""Dictionary-encode the strings in Python lists with the kernels' hash table."""

from typing import Any

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets, split_by_weight
from basketry.core.arrow import PackedStrings
from basketry.core.code_tables import translate_codes
from basketry.reading.encoding.hashing import (
    BATCH_SLOT_COUNT,
    SLOT_WORDS,
    BatchTextTable,
    intern_batch_text,
)
from basketry.reading.encoding.interning import Interner
from basketry.runtime import parallel, policy
from basketry.runtime.array_types import ByteArray, Int32Array, Int64Array
from basketry.runtime.kernel import kernel
from basketry.runtime.primitives import count_trailing_zeros, mask_equal_bytes, span

_BATCH_ITEMS = 1 << 17
_BLOCK_BYTES = 64
"""The number of bytes that one call of `mask_equal_bytes` compares."""
_PADDING = "\0" + " " * _BLOCK_BYTES


class _UnjoinableItemError(Exception):
    """An item is not a string, or contains a NUL."""


def intern_listed_texts(rows: list[Any], sizes: Int64Array) -> tuple[Int32Array, pl.Series] | None:
    """Return the code of each item of `rows`, and the distinct texts that the codes index.

    `sizes` are the lengths of the `rows`. Joining the items with NUL terminators is the fastest
    way to get their bytes. Return None if there is no item, or one is not a string or has a NUL.
    """
    interner, offsets = Interner(), compute_offsets(sizes)
    codes = np.empty(offsets[-1], np.int32)

    def intern_batch(batch: slice) -> tuple[Int32Array, Int32Array]:
        """Return a view of `codes` with batch-local indices, and the global id of each index."""
        try:
            text = "\0".join(map("\0".join, filter(None, rows[batch]))) + _PADDING
        except TypeError:
            raise _UnjoinableItemError from None
        content = np.frombuffer(text.encode(), np.uint8)
        batch_codes = codes[offsets[batch.start] : offsets[batch.stop]]
        stored = PackedStrings(
            np.zeros(len(batch_codes) + 1, np.int64), np.empty(len(content), np.uint8)
        )
        texts = BatchTextTable(np.empty(SLOT_WORDS * BATCH_SLOT_COUNT, np.int64), stored)
        n_items, n_texts = policy.get_compiled(intern_terminated_texts)(content, batch_codes, texts)
        if n_items > len(batch_codes):
            raise _UnjoinableItemError
        return batch_codes, interner.intern(stored.copy_head(n_texts))

    batches = [
        batch
        for batch in split_by_weight(offsets, _BATCH_ITEMS)
        if offsets[batch.start] < offsets[batch.stop]
    ]
    try:
        interned = parallel.map_tasks(intern_batch, batches)
    except _UnjoinableItemError:
        return None
    if not interned:
        return None
    is_used = np.bincount(np.concatenate([text_ids for _, text_ids in interned])) > 0
    code_by_id = (np.cumsum(is_used) - 1).astype(np.int32)

    def recode_in_place(batch: tuple[Int32Array, Int32Array]) -> None:
        batch_codes, text_ids = batch
        translate_codes(code_by_id[text_ids], batch_codes, batch_codes)

    parallel.map_tasks(recode_in_place, interned)
    return codes, interner.get_texts(np.flatnonzero(is_used))


@kernel
def intern_terminated_texts(
    content: ByteArray, indices: Int32Array, texts: BatchTextTable
) -> tuple[int, int]:
    """Write to `indices` the index in `texts` of each NUL-terminated item of the padded `content`.

    Return the item count, capped at `len(indices) + 1`, and the number of stored texts.
    """
    start = n_items = n_texts = 0
    for block_start in range(0, len(content) - _BLOCK_BYTES, _BLOCK_BYTES):
        nul_mask = mask_equal_bytes(content, block_start, 0)
        while nul_mask:
            if n_items == len(indices):
                return n_items + 1, n_texts
            stop, nul_mask = block_start + count_trailing_zeros(nul_mask), nul_mask & nul_mask - 1
            text_id = intern_batch_text(span(content, start), stop - start, n_texts, texts)
            span(indices, 0)[n_items] = text_id - 1
            start, n_items, n_texts = stop + 1, n_items + 1, max(n_texts, text_id)
    return n_items, n_texts
