"""String interning: assign an integer id to each distinct text of a column, from any thread."""

import threading
from collections import deque
from typing import NamedTuple

import numpy as np
import polars as pl

from basketry.core.arrays import compute_offsets, resize_array
from basketry.core.arrow import WORD_BYTES, PackedStrings
from basketry.reading.encoding.hashing import (
    SLOT_WORDS,
    copy_slots,
    get_probe_start,
    hash_text,
    intern_text,
)
from basketry.runtime import parallel, policy
from basketry.runtime.array_types import Int32Array, Int64Array
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import prefetch, span

_MIN_TEXTS_TO_SHARD = 1 << 13
_INITIAL_SLOT_COUNT = 1 << 10
_PREFETCH_DISTANCE = 12


class Interner:
    """A thread-safe string interner. The first batch selects the backend: Polars or the kernels."""

    def __init__(self) -> None:
        self._backend: _CategoricalBackend | _ShardedHashBackend | None = None
        self._n_shards = 1 << parallel.get_thread_count().bit_length()
        self._backend_lock = threading.Lock()

    def intern(self, texts: pl.Series | PackedStrings) -> Int32Array:
        """Return the id of each of `texts`. A null has the id of the empty text.

        Ids are non-negative, but need not be consecutive.
        """
        n_texts = len(texts.offsets) - 1 if isinstance(texts, PackedStrings) else len(texts)
        with self._backend_lock:
            if self._backend is None:
                # Only kernels produce `PackedStrings`, so the cost of loading them is already paid.
                uses_kernels = isinstance(texts, PackedStrings) or policy.should_compile(
                    policy.INTERNED_STRINGS, n_texts
                )
                n_shards = self._n_shards if n_texts >= _MIN_TEXTS_TO_SHARD else 1
                self._backend = (
                    _ShardedHashBackend(n_shards) if uses_kernels else _CategoricalBackend()
                )
        return self._backend.intern(texts)

    def get_texts(self, text_ids: Int64Array) -> pl.Series:
        """Return the text of each of `text_ids`, which `intern` has returned."""
        assert self._backend is not None
        return self._backend.get_texts(text_ids)


class _CategoricalBackend:
    """Interns with a private Polars categorical, which needs no kernel."""

    def __init__(self) -> None:
        # Polars frees the categories when no series refers to them.
        self._categorical = pl.Series(dtype=pl.Categorical(pl.Categories.random()))

    def intern(self, texts: pl.Series | PackedStrings) -> Int32Array:
        texts = texts.to_series() if isinstance(texts, PackedStrings) else texts.fill_null("")
        return texts.cast(self._categorical.dtype).to_physical().cast(pl.Int32).to_numpy()

    def get_texts(self, text_ids: Int64Array) -> pl.Series:
        return pl.Series(text_ids.astype(np.uint32)).cat.to(self._categorical.dtype).cast(pl.String)


class _ShardedHashBackend:
    """Interns with the kernels' hash table, sharded to reduce lock contention.

    A text's id is `index_in_shard * n_shards + shard_index`.
    """

    def __init__(self, n_shards: int) -> None:
        self._shards = [_TextShard(index) for index in range(n_shards)]

    def intern(self, texts: pl.Series | PackedStrings) -> Int32Array:
        texts = texts if isinstance(texts, PackedStrings) else PackedStrings.from_series(texts)
        n_texts, n_shards = len(texts.offsets) - 1, len(self._shards)
        digests, shard_offsets = np.empty(n_texts, np.int64), np.zeros(n_shards + 2, np.int64)
        order, text_ids = np.empty(n_texts, np.int32), np.empty(n_texts, np.int32)
        batch = _ShardedTexts(texts, n_shards.bit_length() - 1, digests, order, text_ids)
        policy.get_compiled(partition_texts)(batch, shard_offsets)
        pending, n_failed_attempts = deque(self._shards), 0
        while pending:
            shard = pending.popleft()
            # Block only after every pending shard was found locked.
            if not shard.lock.acquire(blocking=n_failed_attempts > len(pending)):
                pending.append(shard)
                n_failed_attempts += 1
                continue
            try:
                start, stop = shard_offsets[shard.index], shard_offsets[shard.index + 1]
                shard.intern(batch, int(start), int(stop))
            finally:
                shard.lock.release()
            n_failed_attempts = 0
        return text_ids

    def get_texts(self, text_ids: Int64Array) -> pl.Series:
        shard_texts = parallel.map_tasks(
            lambda shard: shard.stored.copy_head(shard.n_stored).to_series(), self._shards
        )
        starts = compute_offsets(np.array(list(map(len, shard_texts))))
        indices_in_shard, shard_indices = np.divmod(text_ids, len(shard_texts))
        return pl.concat(shard_texts, rechunk=True)[indices_in_shard + starts[shard_indices]]


class _ShardedTexts(NamedTuple):
    """A batch of `texts` for `2 ** shard_bits` shards. Each array has one element per text."""

    texts: PackedStrings
    shard_bits: int
    digests: Int64Array
    order: Int32Array
    """The indices of the texts, grouped by shard."""
    text_ids: Int32Array


class _TextShard:
    """The texts whose digests have `index` as their top bits. The load factor is at most 1/2."""

    def __init__(self, index: int) -> None:
        self.index, self.lock, self.n_stored = index, threading.Lock(), 0
        self._slots = np.zeros(SLOT_WORDS * _INITIAL_SLOT_COUNT, np.int64)
        self.stored = PackedStrings(
            np.zeros(_INITIAL_SLOT_COUNT // 2 + 1, np.int64),
            np.empty(WORD_BYTES * _INITIAL_SLOT_COUNT, np.uint8),
        )

    def intern(self, batch: _ShardedTexts, start: int, stop: int) -> None:
        """Write the ids of the texts `batch.order[start:stop]`. The caller holds `lock`."""
        intern_texts = policy.get_compiled(intern_shard_texts)
        while start < stop:
            start, self.n_stored = intern_texts(
                batch, start, stop, self.index, self._slots, self.stored, self.n_stored
            )
            if start < stop:
                self._grow()

    def _grow(self) -> None:
        """Enlarge whichever is full: the byte buffer, or the slots and the offsets."""
        offsets, content = self.stored
        if self.n_stored + 1 < len(offsets):
            self.stored = PackedStrings(offsets, resize_array(content, 4 * len(content)))
            return
        new_slots = np.zeros((4 if self.n_stored < 1 << 15 else 2) * len(self._slots), np.int64)
        policy.get_compiled(copy_slots)(self._slots, new_slots)
        self._slots = new_slots
        capacity = len(new_slots) // (2 * SLOT_WORDS)
        self.stored = PackedStrings(resize_array(offsets, capacity + 1), content)


@inline_kernel
def _get_shard_index(digest: int, batch: _ShardedTexts) -> int:
    return (digest >> 32 & 0xFFFFFFFF) >> 32 - batch.shard_bits


@kernel
def partition_texts(batch: _ShardedTexts, shard_offsets: Int64Array) -> None:
    """Fill `batch.digests`, and counting-sort the texts by shard into `batch.order`.

    `shard_offsets` has `n_shards + 2` zeros on entry. On return, shard `s` has the texts
    `batch.order[shard_offsets[s]:shard_offsets[s + 1]]`.
    """
    offsets, digests = span(batch.texts.offsets, 0), span(batch.digests, 0)
    for i in range(len(batch.digests)):
        digests[i] = hash_text(span(batch.texts.content, offsets[i]), offsets[i + 1] - offsets[i])
        span(shard_offsets, 2)[_get_shard_index(digests[i], batch)] += 1
    for shard in range(1 << batch.shard_bits):
        shard_offsets[shard + 2] += shard_offsets[shard + 1]
    for i in range(len(batch.digests)):
        cursor = span(shard_offsets, 1 + _get_shard_index(digests[i], batch))
        span(batch.order, 0)[cursor[0]] = i
        cursor[0] += 1


@kernel
def intern_shard_texts(
    batch: _ShardedTexts,
    start: int,
    stop: int,
    shard_index: int,
    slots: Int64Array,
    stored: PackedStrings,
    n_stored: int,
) -> tuple[int, int]:
    """Intern the texts `batch.order[start:stop]` in one shard, and write their `batch.text_ids`.

    Return the position at which to resume, below `stop` if `stored` is full, and the new `n_stored`.
    """
    offsets, digests = span(batch.texts.offsets, 0), span(batch.digests, 0)
    order = span(batch.order, 0)
    for position in range(start, stop):
        upcoming = order[min(position + _PREFETCH_DISTANCE, stop - 1)]
        prefetch(batch.texts.content, offsets[upcoming])
        prefetch(slots, get_probe_start(slots, digests[upcoming] << batch.shard_bits))
        i = order[position]
        text, length = span(batch.texts.content, offsets[i]), offsets[i + 1] - offsets[i]
        n_bytes = span(stored.offsets, 0)[n_stored] + length + WORD_BYTES
        if n_stored + 1 == len(stored.offsets) or n_bytes > len(stored.content):
            return position, n_stored
        local_id = intern_text(
            text, length, digests[i] << batch.shard_bits, slots, stored, n_stored
        )
        span(batch.text_ids, 0)[i] = (local_id - 1 << batch.shard_bits) + shard_index
        n_stored = max(n_stored, local_id)
    return stop, n_stored
