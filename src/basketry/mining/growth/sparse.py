"""The sparse representation, for many items in short rows: rows, and occurrence lists by item.

The layout is that of `mining.rows`, with the rows in `cells` and the occurrences in `words`. An
item's slot is the offset of its occurrence list.

Counting through these lists is the occurrence deliver of Uno, Kiyomi and Arimura, "LCM ver. 2"
(FIMI 2004).
"""

from basketry.mining.growth.state import CLOSED, Frame, SearchParameters, SearchState
from basketry.mining.rows import (
    HEADER,
    LENGTH,
    WEIGHT,
    get_item_position,
    get_row_start,
    index_rows,
)
from basketry.runtime.kernel import inline_kernel
from basketry.runtime.primitives import (
    ONE,
    Span,
    count_trailing_zeros,
    mask_at_least,
    prefetch,
    span,
)
from basketry.runtime.quicksort import sort_distinct

_PREFETCH_DISTANCE = 16
_SCANNED_BINS_PER_CELL = 16
"""The number of histogram bins that are scanned in the time that tracking one cell's item takes."""


@inline_kernel
def _count_relevant_items(row: Span, occurrence: int, parameters: SearchParameters) -> int:
    """Return how many leading items of `row` to count: all, or only those before `occurrence`."""
    return row[LENGTH] if parameters.kind >= CLOSED else get_item_position(occurrence)


@inline_kernel
def _prefetch_row(cells: Span, occurrence: int) -> None:
    prefetch(cells, get_row_start(occurrence))
    prefetch(cells, get_row_start(occurrence) + HEADER + get_item_position(occurrence))


@inline_kernel
def count_extensions(
    cells: Span,
    occurrences: Span,
    n_rows: int,
    parameters: SearchParameters,
    state: SearchState,
    frame: Frame,
) -> tuple[int, int]:
    """Count the items in the rows of `occurrences[:n_rows]`, into `joint_items` and `joint_counts`.

    Return the number of frequent items and the number of cells read. Where the rows have few cells,
    tracking the items seen is faster than scanning the whole histogram afterwards.
    """
    if n_rows == 0:
        return 0, 0
    histogram, seen = span(state.histogram, 0), span(state.joint_counts, 0)
    n_possible = frame.n_items if parameters.kind >= CLOSED else frame.cursor
    middle_occurrence = occurrences[n_rows >> 1]
    n_cells = (
        ONE
        * n_rows
        * _count_relevant_items(
            span(cells, get_row_start(middle_occurrence)), middle_occurrence, parameters
        )
    )
    tracks_seen = _SCANNED_BINS_PER_CELL * n_cells < n_possible
    n_seen = n_read = 0
    for r in range(min(_PREFETCH_DISTANCE, n_rows)):
        _prefetch_row(cells, occurrences[r])
    for r in range(n_rows):
        _prefetch_row(cells, occurrences[min(r + _PREFETCH_DISTANCE, n_rows - 1)])
        row = span(cells, get_row_start(occurrences[r]))
        weight, n_relevant, items = (
            row[WEIGHT],
            _count_relevant_items(row, occurrences[r], parameters),
            span(row, HEADER),
        )
        if tracks_seen:
            for i in range(n_relevant):
                seen[n_seen] = item = items[i]
                n_seen += histogram[item] == 0
                histogram[item] += weight
        else:
            for i in range(n_relevant):
                histogram[items[i]] += weight
        n_read += HEADER + n_relevant
    if tracks_seen:
        return _collect_seen(state, n_seen, parameters.min_count), n_read
    return _scan_histogram(state, n_possible, parameters.min_count), n_read


@inline_kernel
def _collect_seen(state: SearchState, n_seen: int, min_count: int) -> int:
    """Move the frequent items out of the histogram, clear it, and return their number.

    On entry, `joint_counts[:n_seen]` lists the items whose bins are not zero.
    """
    histogram, seen, joint_items = (
        span(state.histogram, 0),
        span(state.joint_counts, 0),
        span(state.joint_items, 0),
    )
    n_found = 0
    for i in range(n_seen):
        seen[n_found] = item = seen[i]
        is_frequent = histogram[item] >= min_count
        histogram[item] *= is_frequent
        n_found += is_frequent
    sort_distinct(seen, n_found, joint_items, span(state.sort_stack, 0))
    for i in range(n_found):
        seen[i] = histogram[joint_items[i]]
        histogram[joint_items[i]] = 0
    return n_found


@inline_kernel
def _scan_histogram(state: SearchState, n_items: int, min_count: int) -> int:
    """Move the frequent items out of `histogram[:n_items]`, clear it, and return their number."""
    joint_items, joint_counts = span(state.joint_items, 0), span(state.joint_counts, 0)
    n_found = 0
    for block_start in range(0, n_items, 64):
        histogram = span(state.histogram, block_start)
        frequent_mask = mask_at_least(histogram, 0, min_count)
        while frequent_mask:
            i = count_trailing_zeros(frequent_mask)
            joint_items[n_found], joint_counts[n_found] = block_start + i, histogram[i]
            n_found, frequent_mask = n_found + 1, frequent_mask & frequent_mask - 1
        for i in range(64):
            histogram[i] = 0
    return n_found


@inline_kernel
def copy_rows(
    cells: Span,
    occurrences: Span,
    n_rows: int,
    parameters: SearchParameters,
    state: SearchState,
    child: Frame,
) -> int:
    """Project the rows of `occurrences[:n_rows]` onto the items of `child`, and append them to `cells`.

    Return the total number of item pairs in those rows. On entry, the slots of `child` are its
    items' indices in the parent; on exit they are 0, 1, 2 and so on. A row with fewer than two
    items is omitted, because the counts of single items are already known.
    """
    new_indices, slots = span(state.histogram, 0), span(state.slots, child.items_start)
    for item in range(child.n_items):
        new_indices[slots[item]] = item + 1
    cells_end, n_kept, n_pairs = child.cells_start, 0, 0
    for r in range(n_rows):
        row, child_row = span(cells, get_row_start(occurrences[r])), span(state.cells, cells_end)
        length = 0
        for i in range(_count_relevant_items(row, occurrences[r], parameters)):
            new_index = new_indices[row[HEADER + i]]
            child_row[HEADER + length] = new_index - 1
            length += new_index > 0
        child_row[WEIGHT], child_row[LENGTH] = row[WEIGHT], length
        cells_end += (HEADER + length) * (length > 1)
        n_kept += length > 1
        n_pairs += length * (length - 1) // 2
    for item in range(child.n_items):
        new_indices[slots[item]] = 0
        slots[item] = item
    child.length, child.cells_end = n_kept, cells_end
    return n_pairs


@inline_kernel
def build_occurrences(state: SearchState, child: Frame, skip_first_item: bool) -> None:
    """Build the occurrence lists of the rows of `child`, and store their offsets in its slots."""
    slots, cursors = span(state.slots, child.items_start), span(state.joint_counts, 0)
    cells, n_cells = span(state.cells, child.cells_start), child.cells_end - child.cells_start
    for item in range(child.n_items):
        cursors[item] = 0
    start = 0
    while start < n_cells:
        for i in range(1 if skip_first_item else 0, cells[start + LENGTH]):
            cursors[cells[start + HEADER + i]] += 1
        start += HEADER + cells[start + LENGTH]
    slots[0] = 0
    for item in range(child.n_items):
        slots[item + 1] = slots[item] + cursors[item]
        cursors[item] = slots[item]
    index_rows(
        cells,
        0,
        n_cells,
        cursors,
        span(state.words, child.words_start),
        skip_first_item,
        state.row_block,
    )
    child.words_end = child.words_start + slots[child.n_items]
