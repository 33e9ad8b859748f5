"""The mask representation, for at most 64 items in many rows: a bit mask and a weight per row.

In `words`, a frame's masks start at `words_start` and their weights at `aux_start`. An item's slot
is the index of its bit. Equal rows are merged.
"""

from basketry.mining.growth.state import Frame, SearchParameters, SearchState
from basketry.mining.rows import HEADER, LENGTH, WEIGHT
from basketry.runtime.kernel import inline_kernel
from basketry.runtime.primitives import FIBONACCI_MULTIPLIER, ONE, bit_length, span

WORDS_PER_ROW = 8
"""Capacity reserved per row: its mask, its weight, and entries of a hash table or a count table."""


@inline_kernel
def build_masks(state: SearchState, child: Frame) -> None:
    """Convert the sparse rows of `child` to masks, and release their cells."""
    child.aux_start = child.words_start + child.length
    masks, weights = span(state.words, child.words_start), span(state.words, child.aux_start)
    row = span(state.cells, child.cells_start)
    for r in range(child.length):
        mask = 0 * ONE
        for i in range(row[LENGTH]):
            mask |= ONE << row[HEADER + i]
        masks[r], weights[r] = mask, row[WEIGHT]
        row = span(row, HEADER + row[LENGTH])
    child.cells_end, child.words_end = child.cells_start, child.aux_start + child.length


@inline_kernel
def count_extensions(
    state: SearchState, parameters: SearchParameters, frame: Frame, child: Frame
) -> int:
    """Copy the rows of the current candidate to `child`, and count the earlier items in them.

    Return the number of frequent items written to `joint_items` and `joint_counts`.
    """
    bits = span(state.slots, frame.items_start)
    child.aux_start = child.words_start + frame.length
    source_masks, source_weights = (
        span(state.words, frame.words_start),
        span(state.words, frame.aux_start),
    )
    masks, weights = span(state.words, child.words_start), span(state.words, child.aux_start)
    n_rows, bit = 0, bits[frame.cursor]
    for r in range(frame.length):
        mask = source_masks[r]
        masks[n_rows], weights[n_rows] = mask, source_weights[r]
        n_rows += mask >> bit & 1
    child.length, child.words_end = n_rows, child.aux_start + n_rows
    joint_items, joint_counts = span(state.joint_items, 0), span(state.joint_counts, 0)
    n_found = 0
    for item in range(frame.cursor):
        count, item_mask = 0, ONE << bits[item]
        for r in range(n_rows):
            count += weights[r] * (masks[r] & item_mask != 0)
        joint_items[n_found], joint_counts[n_found] = item, count
        n_found += count >= parameters.min_count
    return n_found


@inline_kernel
def merge_equal_rows(state: SearchState, child: Frame) -> None:
    """Restrict the masks of `child` to its items, and sum the weights of equal masks in place.

    Rows with fewer than two items are dropped. The hash table is neither cleared nor probed: a
    stale entry fails the comparison, and equal rows that are not merged cost only time.
    """
    masks, weights = span(state.words, child.words_start), span(state.words, child.aux_start)
    hash_table, hash_bits = span(state.words, child.words_end), bit_length(child.length) + 1
    items_mask = 0 * ONE
    for item in range(child.n_items):
        items_mask |= ONE << span(state.slots, child.items_start)[item]
    n_rows = 0
    for r in range(child.length):
        mask, weight = masks[r] & items_mask, weights[r]
        if mask & mask - 1 == 0:
            continue
        slot = (mask * FIBONACCI_MULTIPLIER >> 64 - hash_bits) & (ONE << hash_bits) - 1
        masks[n_rows], weights[n_rows] = mask, 0
        earlier_row = min(hash_table[slot] & 0x7FFFFFFF, n_rows)
        target = earlier_row if masks[earlier_row] == mask else n_rows
        weights[target] += weight
        hash_table[slot] = target
        n_rows += target == n_rows
    child.length = n_rows
