"""Kernels that expand records into itemset keys: two passes size the buckets, and one fills them.

A bucket contains the itemsets of one count and one size. Its index is
`bucket_offsets[count] + size`.

A record is an itemset (its base) with its perfect extensions, in the layout of `state`. A key is an
itemset packed into integers by `packing`.
"""

from typing import NamedTuple

from basketry.mining.growth.packing import KeyLayout, insert_item, pack_key
from basketry.mining.growth.state import (
    CLOSED,
    COUNT,
    N_BASE,
    N_PERFECT,
    N_SHARED,
    RECORD_HEADER,
    SearchParameters,
)
from basketry.runtime.array_types import Int32Array, Int64Array
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import ONE, Span, prefetch, span
from basketry.runtime.quicksort import sort_distinct

_PREFETCH_DISTANCE = 12


class ExpansionState(NamedTuple):
    """One thread's arrays for `expand_records`. All threads share `bucket_offsets` and `keys`."""

    bucket_offsets: Int64Array
    cursors: Int64Array
    """For each bucket, the offset in `keys` of this thread's next key."""
    keys: Int64Array
    prefix_keys: Int64Array
    """The key of each prefix of the latest base, by length, with a stride of the maximum key width.
    Closed and maximal itemsets share no prefixes, and need only one key."""
    undersized_keys: Int64Array
    """A double buffer for the intermediate keys of itemsets below `min_size`."""
    subset_ends: Int64Array
    items: Int32Array
    sort_stack: Int64Array


@inline_kernel
def _get_record_length(record: Span) -> int:
    """Return the number of cells in `record`, including its header."""
    return RECORD_HEADER + record[N_BASE] - record[N_SHARED] + record[N_PERFECT]  # type: ignore[no-any-return]


@kernel
def find_max_sizes(
    records: Int32Array, parameters: SearchParameters, max_sizes: Int32Array
) -> None:
    """Raise `max_sizes[count]` to the size of the largest itemset of `records` with that count."""
    start = 0
    while start < len(records):
        record = span(records, start)
        size, max_size = record[N_BASE] + record[N_PERFECT], span(max_sizes, record[COUNT])
        max_size[0] = max(max_size[0], min(size, parameters.max_size))
        start += _get_record_length(record)


@kernel
def count_bucket_rows(
    records: Int32Array,
    parameters: SearchParameters,
    bucket_offsets: Int64Array,
    bucket_rows: Int64Array,
) -> None:
    """Add to `bucket_rows` the number of itemsets that `records` contribute to each bucket."""
    start = 0
    while start < len(records):
        record = span(records, start)
        n_base, n_perfect = record[N_BASE], record[N_PERFECT]
        rows_by_extensions = span(bucket_rows, span(bucket_offsets, 0)[record[COUNT]] + n_base)
        min_extensions, n_subsets = max(parameters.min_size - n_base, 0), 1.0
        # comb(n, k) = comb(n, n - k), and the shorter product cannot overflow.
        for i in range(min(min_extensions, n_perfect - min_extensions)):
            n_subsets *= (n_perfect - i) / (i + 1)
        for n_extensions in range(min_extensions, min(n_perfect, parameters.max_size - n_base) + 1):
            rows_by_extensions[n_extensions] += int(n_subsets + 0.5)
            n_subsets *= (n_perfect - n_extensions) / (n_extensions + 1)
        start += _get_record_length(record)


@kernel
def expand_records(
    records: Int32Array, parameters: SearchParameters, layout: KeyLayout, state: ExpansionState
) -> None:
    """Write the key of each itemset of `records` at its bucket's cursor, and advance that cursor.

    The cursor is prefetched `_PREFETCH_DISTANCE` records ahead, and the keys that it points to are
    prefetched four records later.
    """
    start = ahead_start = 0
    recent_buckets = 0 * ONE, 0 * ONE, 0 * ONE, 0 * ONE
    while start < len(records):
        for _ in range(1 if start else _PREFETCH_DISTANCE):
            if ahead_start < len(records):
                ahead_record = span(records, ahead_start)
                bucket = span(state.bucket_offsets, 0)[ahead_record[COUNT]] + ahead_record[N_BASE]
                prefetch(state.cursors, bucket)
                prefetch(state.keys, span(state.cursors, 0)[recent_buckets[0]])
                recent_buckets = (recent_buckets[1], recent_buckets[2], recent_buckets[3], bucket)
                ahead_start = ahead_start + _get_record_length(ahead_record)
        record = span(records, start)
        n_base = record[N_BASE]
        key = _build_base_key(record, parameters, layout, state)
        cursors = span(state.cursors, span(state.bucket_offsets, 0)[record[COUNT]] + n_base)
        if n_base >= parameters.min_size:
            target, width = span(state.keys, cursors[0]), span(layout.key_widths, 0)[n_base]
            cursors[0] += width
            target[0] = key[0]
            for w in range(1, width):
                target[w] = key[w]
        if record[N_PERFECT]:
            _expand_perfect_extensions(record, key, cursors, parameters, layout, state)
        start += _get_record_length(record)


@inline_kernel
def _build_base_key(
    record: Span, parameters: SearchParameters, layout: KeyLayout, state: ExpansionState
) -> Span:
    """Return the packed key of the itemset of `record` without its perfect extensions (its base).

    Invariant: `prefix_keys` has the keys of the `record[N_SHARED]` prefixes that the record shares
    with its predecessor, so only the other items are inserted.
    """
    n_base, n_shared, new_items = record[N_BASE], record[N_SHARED], span(record, RECORD_HEADER)
    if parameters.kind >= CLOSED:
        sort_distinct(new_items, n_base, span(state.items, 0), span(state.sort_stack, 0))
        pack_key(span(state.items, 0), n_base, span(state.prefix_keys, 0), layout)
        return span(state.prefix_keys, 0)
    max_width = layout.key_widths[-1]
    for size in range(n_shared, n_base):
        prefix = span(state.prefix_keys, size * max_width)
        insert_item(prefix, 1, size, new_items[size - n_shared], span(prefix, max_width), layout)
    return span(state.prefix_keys, n_base * max_width)


@inline_kernel
def _expand_perfect_extensions(
    record: Span,
    previous_keys: Span,
    cursors: Span,
    parameters: SearchParameters,
    layout: KeyLayout,
    state: ExpansionState,
) -> None:
    """Write the key of the base plus each non-empty subset of the perfect extensions of `record`.

    On entry, `previous_keys` is the key of the base. Each size is built from the previous size.
    Invariant: subsets are ordered by their last extension, so extension `e` can follow exactly the
    first `ends[e]` keys of the previous size.
    """
    n_base, n_perfect, ends = record[N_BASE], record[N_PERFECT], span(state.subset_ends, 0)
    perfect = span(record, _get_record_length(record) - n_perfect)
    for n_extensions in range(1, min(n_perfect, parameters.max_size - n_base) + 1):
        size = n_base + n_extensions
        width, n_missing = span(layout.key_widths, 0)[size], max(parameters.min_size - size, 0)
        if n_missing:
            new_keys = span(
                state.undersized_keys, (n_extensions & 1) * (len(state.undersized_keys) >> 1)
            )
        else:
            new_keys = span(state.keys, cursors[n_extensions])
        n_new_keys = 0
        for e in range(n_extensions - 1, n_perfect - n_missing):
            n_keys = ends[e] if n_extensions > 1 else 1
            insert_item(
                previous_keys,
                n_keys,
                size - 1,
                perfect[e],
                span(new_keys, n_new_keys * width),
                layout,
            )
            ends[e] = n_new_keys
            n_new_keys += n_keys
        ends[n_perfect - n_missing] = n_new_keys
        cursors[n_extensions] += n_new_keys * width
        previous_keys = new_keys
