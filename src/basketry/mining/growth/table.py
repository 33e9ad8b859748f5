"""The table representation, for very few items: the count of every subset, indexed by bit mask.

The table starts at `aux_start` in `words`, and all descendant frames share it. An item's slot is
the value of its bit.
"""

from basketry.mining.growth.state import Frame, SearchParameters, SearchState
from basketry.runtime.kernel import inline_kernel
from basketry.runtime.primitives import span

MAX_ITEMS = 20
MAX_ENTRIES_PER_ROW = 4


@inline_kernel
def is_small_enough(child: Frame) -> bool:
    """Return whether a table over the items of `child` is small enough to replace its masks."""
    return child.n_items <= MAX_ITEMS and 1 << child.n_items <= MAX_ENTRIES_PER_ROW * child.length  # type: ignore[no-any-return]


@inline_kernel
def build_table(state: SearchState, child: Frame) -> None:
    """Convert the masks of `child` to a table, by a sum over supersets (the fast zeta transform).

    After the pass for item `i`, entry `s` is the weight of the rows that contain `s` and equal it
    on all later items.
    """
    masks, weights = span(state.words, child.words_start), span(state.words, child.aux_start)
    slots, subsets = span(state.slots, child.items_start), span(state.words, child.words_end)
    n_rows, n_entries = child.length, 1 << child.n_items
    for r in range(n_rows):
        subsets[r] = 0
    for item in range(child.n_items):
        bit = slots[item]
        for r in range(n_rows):
            subsets[r] |= (masks[r] >> bit & 1) << item
        slots[item] = 1 << item
    child.aux_start, child.subset_mask = child.words_end + n_rows, 0
    child.words_end = child.aux_start + n_entries
    table = span(state.words, child.aux_start)
    for subset in range(n_entries):
        table[subset] = 0
    for r in range(n_rows):
        table[subsets[r]] += weights[r]
    for block in range(0, n_entries, 4):  # items 0 and 1 are unrolled: their loops are too short
        entries = span(table, block)
        entries[2] += entries[3]
        entries[0] += entries[1] + entries[2]
        entries[1] += entries[3]
    for item in range(2, child.n_items):
        item_bit = 1 << item
        for block in range(0, n_entries, 2 * item_bit):
            without_item, with_item = span(table, block), span(table, block + item_bit)
            for subset in range(item_bit):
                without_item[subset] += with_item[subset]


@inline_kernel
def count_extensions(
    state: SearchState, parameters: SearchParameters, frame: Frame, child: Frame
) -> int:
    """Look up the joint count of the current candidate with each earlier item.

    Return the number of frequent items written to `joint_items` and `joint_counts`.
    """
    slots, table = span(state.slots, frame.items_start), span(state.words, frame.aux_start)
    joint_items, joint_counts = span(state.joint_items, 0), span(state.joint_counts, 0)
    subset = frame.subset_mask | slots[frame.cursor]
    child.subset_mask = subset
    n_found = 0
    for item in range(frame.cursor):
        count = table[subset | slots[item]]
        joint_items[n_found], joint_counts[n_found] = item, count
        n_found += count >= parameters.min_count
    return n_found
