"""The bitset representation, for few or dense rows: a bit matrix, counted by AND and popcount.

A row takes one bit for each power of two in its weight, and all bits of a word have the same
power. From `aux_start`, `words` has each word's exponent, and then one column (a bitset of rows)
per item. All descendant frames share that matrix, and an item's slot is the index of its column.
From `words_start`, a frame has the bitset of the rows that contain its itemset.

This is the vertical layout of Eclat: Zaki, "Scalable Algorithms for Association Mining" (2000).
"""

from basketry.mining.growth.state import CLOSED, MAXIMAL, Frame, SearchParameters, SearchState
from basketry.mining.rows import HEADER, LENGTH, WEIGHT
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import (
    ONE,
    VECTOR_WORDS,
    Span,
    bit_length,
    count_weighted_intersection,
    popcount,
    span,
)

WEIGHT_BITS = 32
MAX_SCALAR_WORDS = 2
"""A longer bitset is padded to a multiple of `VECTOR_WORDS`."""


@inline_kernel
def plan_layout(state: SearchState, child: Frame) -> int:
    """Return the length in words of a bitset over the sparse rows of `child`.

    On exit, `sort_stack[power]` is the index of the first bit with weight `2**power`.
    """
    bits = span(state.sort_stack, 0)
    for power in range(WEIGHT_BITS):
        bits[power] = 0
    start = child.cells_start
    while start < child.cells_end:
        row = span(state.cells, start)
        for power in range(bit_length(row[WEIGHT])):
            bits[power] += row[WEIGHT] >> power & 1
        start += HEADER + row[LENGTH]
    n_words = 0
    for power in range(WEIGHT_BITS):
        n_power_words = (bits[power] + 63) >> 6
        bits[power] = n_words * 64
        n_words += n_power_words
    return max(n_words, 1) if n_words <= MAX_SCALAR_WORDS else n_words + -n_words % VECTOR_WORDS


@inline_kernel
def build_bitsets(state: SearchState, child: Frame, n_words: int) -> None:
    """Convert the sparse rows of `child` to bitsets. `plan_layout` must have run just before."""
    child.words_start += -child.words_start % VECTOR_WORDS  # aligns vectors to cache lines
    next_bit, powers = span(state.sort_stack, 0), span(state.words, child.words_start)
    columns = span(powers, n_words)
    for word in range((child.n_items + 1) * n_words):
        powers[word] = 0
    start = child.cells_start
    while start < child.cells_end:
        row = span(state.cells, start)
        for power in range(bit_length(row[WEIGHT])):
            if row[WEIGHT] >> power & 1:
                word, bit = next_bit[power] >> 6, ONE << (next_bit[power] & 63)
                next_bit[power] += 1
                powers[word] = power
                for i in range(row[LENGTH]):
                    columns[row[HEADER + i] * n_words + word] |= bit
        start += HEADER + row[LENGTH]
    child.length, child.cells_end, child.aux_start = n_words, child.cells_start, child.words_start
    child.words_start += (child.n_items + 1) * n_words
    child.words_end = child.words_start + n_words
    all_rows = span(state.words, child.words_start)
    for word in range(n_words):
        all_rows[word] = -1


@inline_kernel
def _count_intersection(rows: Span, column: Span, powers: Span, n_words: int) -> int:
    """Return the total weight of the rows that are in both `rows` and `column`."""
    if n_words > MAX_SCALAR_WORDS:
        return count_weighted_intersection(rows, column, powers, n_words)
    total = popcount(rows[0] & column[0]) << powers[0]
    return total + (popcount(rows[1] & column[1]) << powers[1]) if n_words == 2 else total  # type: ignore[no-any-return]


@inline_kernel
def _intersect_bitsets(rows: Span, column: Span, result: Span, n_words: int) -> None:
    for word in range(n_words):
        result[word] = rows[word] & column[word]


@inline_kernel
def _get_column(state: SearchState, frame: Frame, item: int) -> Span:
    """Return the bitset of the item at index `item` of `frame`."""
    slot = span(state.slots, frame.items_start)[item]
    return span(state.words, frame.aux_start + (slot + 1) * frame.length)


@inline_kernel
def count_extensions(
    state: SearchState, parameters: SearchParameters, frame: Frame, child: Frame
) -> int:
    """Store the rows of the current candidate in `child`, and count the other items in those rows.

    Return the number of entries written to `joint_items` and `joint_counts`.
    """
    n_words, powers = frame.length, span(state.words, frame.aux_start)
    rows = span(state.words, child.words_start)
    joint_items, joint_counts = span(state.joint_items, 0), span(state.joint_counts, 0)
    _intersect_bitsets(
        span(state.words, frame.words_start), _get_column(state, frame, frame.cursor), rows, n_words
    )
    child.words_end = child.words_start + n_words
    slots = span(state.slots, frame.items_start)
    n_found = _count_columns(
        rows, powers, n_words, slots, frame.cursor, parameters.min_count, joint_items, joint_counts
    )
    if parameters.kind >= CLOSED:
        if parameters.kind == MAXIMAL and n_found:
            _apply_lookahead(state, parameters, frame, child, n_found)
        n_found = _count_eliminated(state, parameters, frame, child, n_found)
    return n_found


@kernel
def _count_columns(
    rows: Span,
    powers: Span,
    n_words: int,
    slots: Span,
    n_items: int,
    min_count: int,
    joint_items: Span,
    joint_counts: Span,
) -> int:
    """Count the first `n_items` columns within `rows`. Write the frequent ones, and return their number."""
    n_found, columns = 0, span(powers, n_words)
    for item in range(n_items):
        count = _count_intersection(rows, span(columns, slots[item] * n_words), powers, n_words)
        joint_items[n_found], joint_counts[n_found] = item, count
        n_found += count >= min_count
    return n_found


@inline_kernel
def _apply_lookahead(
    state: SearchState, parameters: SearchParameters, frame: Frame, child: Frame, n_found: int
) -> None:
    """If the union of `joint_items[:n_found]` is frequent, make them all perfect extensions.

    No smaller itemset in the subtree can then be maximal. This is the look-ahead of Bayardo,
    "Efficiently Mining Long Patterns from Databases" (SIGMOD 1998).
    """
    n_words, powers = frame.length, span(state.words, frame.aux_start)
    rows, intersection = span(state.words, child.words_start), span(state.words, child.words_end)
    source, count = rows, 0
    for i in range(n_found - 1, -1, -1):
        column = _get_column(state, frame, span(state.joint_items, 0)[i])
        count = _count_intersection(source, column, powers, n_words)
        if count < parameters.min_count:
            return
        _intersect_bitsets(source, column, intersection, n_words)
        source = intersection
    _intersect_bitsets(rows, intersection, rows, n_words)
    child.count = count
    for i in range(n_found):
        span(state.joint_counts, 0)[i] = count


@inline_kernel
def _count_eliminated(
    state: SearchState, parameters: SearchParameters, frame: Frame, child: Frame, n_found: int
) -> int:
    """Append the frequent eliminated items to `joint_items`, and return the new `n_found`.

    Stop at the first item that proves that the subtree of `child` has no closed or maximal itemset.
    """
    n_words, powers = frame.length, span(state.words, frame.aux_start)
    rows = span(state.words, child.words_start)
    joint_items, joint_counts = span(state.joint_items, 0), span(state.joint_counts, 0)
    is_leaf = True
    for i in range(n_found):
        is_leaf &= joint_counts[i] == child.count
    required_count = child.count if is_leaf and parameters.kind == CLOSED else parameters.min_count
    for item in range(frame.cursor + 1, frame.n_items):
        column = _get_column(state, frame, item)
        if required_count == child.count and not _is_superset(column, rows, n_words):
            continue
        count = _count_intersection(rows, column, powers, n_words)
        joint_items[n_found], joint_counts[n_found] = item, count
        n_found += count >= required_count
        if count >= (required_count if is_leaf else child.count):
            break
    return n_found


@inline_kernel
def _is_superset(column: Span, rows: Span, n_words: int) -> bool:
    """Return whether every bit of `rows` is set in `column`."""
    word = 0
    while word < n_words and not rows[word] & ~column[word]:
        word += 1
    return word == n_words
