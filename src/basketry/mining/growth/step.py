"""The search loop: add a candidate, count its extensions, emit a record, and project the database.

Closed and maximal itemsets are recognised without a repository of earlier results. Each frame
keeps its frequent eliminated items. If one is in every row, no itemset in the subtree is closed.
If there is any, the frame's itemset is not maximal.

That test is the prefix-preserving closure extension of Uno, Kiyomi and Arimura, "LCM ver. 2" (FIMI
2004).
"""

from basketry.mining.growth import bitsets, masks, sparse, table
from basketry.mining.growth.state import (
    ALL,
    BITSETS,
    CLOSED,
    COUNT,
    GENERATORS,
    MASKS,
    MAXIMAL,
    N_BASE,
    N_PERFECT,
    N_SHARED,
    RECORD_HEADER,
    SPARSE,
    TABLE,
    Frame,
    SearchParameters,
    SearchState,
)
from basketry.mining.rows import HEADER, RowDatabase
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import VECTOR_WORDS, Span, span

PAUSED, DONE, RECORDS_FULL, ARENA_FULL, FRAMES_FULL = range(5)
"""Statuses of `advance_search`. Each one above `DONE` names a buffer that the
caller must flush or enlarge."""

MIN_MASK_ROWS = 1024
"""From this number of rows, masks are faster than bitsets, because equal rows merge."""
EXTENSION_COST = 24
"""The fixed cost of adding one candidate, in units of `step_budget`."""
MAX_STREAMED_PERFECT = 12
"""When streaming, further perfect extensions stay candidates, so a record has at most 2^12 itemsets."""


@kernel
def advance_search(root: RowDatabase, parameters: SearchParameters, state: SearchState) -> int:
    """Resume the depth-first search in `state`, and return the status that stopped it.

    `root` is the database of frame 0. Invariant: frames 0 to `registers.depth` are valid, and the
    candidates before each `cursor` have been visited. A step that lacks capacity leaves the cursor
    and the records unchanged, so the caller can enlarge the buffer and call again.
    """
    registers = state.registers[0]
    depth, status = registers.depth, DONE
    while depth >= 0:
        frame = state.frames[depth]
        if frame.cursor >= frame.n_candidates:
            depth -= 1
            continue
        if registers.step_budget <= registers.pause_threshold:
            status = PAUSED
            break
        if registers.records_end + RECORD_HEADER + len(state.perfect_items) > len(state.records):
            status = RECORDS_FULL
            break
        if depth + 1 == len(state.frames):
            status = FRAMES_FULL
            break
        child = state.frames[depth + 1]
        if not _add_candidate(root, parameters, state, depth, frame, child):
            status = ARENA_FULL
            break
        frame.cursor += frame.stride
        depth += child.n_candidates > 0
    registers.depth = depth
    return status


@inline_kernel
def _add_candidate(
    root: RowDatabase,
    parameters: SearchParameters,
    state: SearchState,
    depth: int,
    frame: Frame,
    child: Frame,
) -> bool:
    """Add the candidate at `frame.cursor` to the itemset, emit its record, and fill in `child`.

    The search descends only if `child.n_candidates > 0`. Return False if an arena is too small.
    """
    registers, size = state.registers[0], depth + 1
    _initialize_child(state, frame, child)
    span(state.base_items, 0)[depth] = span(state.codes, frame.items_start)[frame.cursor]
    registers.step_budget -= EXTENSION_COST
    registers.n_shared = min(registers.n_shared, depth)
    if frame.n_items == 1 or (
        parameters.kind < CLOSED and (frame.cursor == 0 or size == parameters.max_size)
    ):
        if not _is_outside_size_range(parameters, size, child):
            _emit_record(state, parameters, size, child)
        return True
    if not _has_capacity(state, frame, child):
        return False
    n_read = 0
    if frame.representation == TABLE:
        n_found = table.count_extensions(state, parameters, frame, child)
    elif frame.representation == BITSETS:
        n_found = bitsets.count_extensions(state, parameters, frame, child)
        registers.step_budget -= (frame.cursor + 1) * (4 + (frame.length >> 2))
    elif frame.representation == MASKS:
        n_found = masks.count_extensions(state, parameters, frame, child)
        registers.step_budget -= frame.length + (frame.cursor * child.length >> 1)
    else:
        cells, occurrences, n_rows = _get_occurrences(root, state, depth, frame)
        n_found, n_read = sparse.count_extensions(
            cells, occurrences, n_rows, parameters, state, frame
        )
        registers.step_budget -= 4 * n_read
    is_viable = _classify_items(state, parameters, frame, child, n_found)
    if not is_viable or _is_outside_size_range(parameters, size, child):
        child.n_candidates = 0
        return True
    needs_database = child.n_items > 1 and (
        parameters.kind >= CLOSED or size + 1 < parameters.max_size
    )
    if child.n_candidates and needs_database:
        if frame.representation == SPARSE and not _project_database(
            root, parameters, state, depth, n_read
        ):
            return False
        _finalize_child(state, child)
    if parameters.kind != MAXIMAL or child.n_items == 0:
        _emit_record(state, parameters, size, child)
    return True


@inline_kernel
def _initialize_child(state: SearchState, frame: Frame, child: Frame) -> None:
    """Make `child` a frame without items, which starts after `frame` in every arena."""
    child.count = span(state.counts, frame.items_start)[frame.cursor]
    child.representation, child.length, child.aux_start = (
        frame.representation,
        frame.length,
        frame.aux_start,
    )
    child.n_perfect, child.items_start = frame.n_perfect, frame.items_start + frame.n_items + 1
    child.n_candidates, child.n_items, child.cursor, child.stride = 0, 0, 0, 1
    child.cells_start = child.cells_end = frame.cells_end
    child.words_start = child.words_end = frame.words_end


@inline_kernel
def _has_capacity(state: SearchState, frame: Frame, child: Frame) -> bool:
    """Return whether the arenas fit the items of `child` and, for bitsets or masks, its data."""
    n_words = (
        masks.WORDS_PER_ROW * (frame.length + 1) if frame.representation in (BITSETS, MASKS) else 0
    )
    has_words = child.words_start + n_words <= len(state.words)
    return bool(has_words and child.items_start + frame.n_items < len(state.codes))


@inline_kernel
def _get_occurrences(
    root: RowDatabase, state: SearchState, depth: int, frame: Frame
) -> tuple[Span, Span, int]:
    """Return a sparse frame's cells, the occurrences of its current candidate, and their number."""
    slots = span(state.slots, frame.items_start + frame.cursor)
    n_rows = slots[1] - slots[0]
    if depth == 0:
        return span(root.cells, 0), span(root.occurrences, slots[0]), n_rows
    return (
        span(state.cells, frame.cells_start),
        span(state.words, frame.words_start + slots[0]),
        n_rows,
    )


@inline_kernel
def _classify_items(
    state: SearchState, parameters: SearchParameters, frame: Frame, child: Frame, n_found: int
) -> bool:
    """Split `joint_items[:n_found]` into perfect extensions, candidates and eliminated items.

    The items ascend, so the candidates of `child` precede its eliminated items. Return False if an
    eliminated item is in every row of `child`, which prunes its subtree.
    """
    joint_items, joint_counts = span(state.joint_items, 0), span(state.joint_counts, 0)
    codes, counts = span(state.codes, 0), span(state.counts, 0)
    slots, perfect = span(state.slots, 0), span(state.perfect_items, 0)
    n_items = n_candidates = 0
    n_perfect = child.n_perfect
    max_perfect = (
        MAX_STREAMED_PERFECT
        if parameters.is_streaming and parameters.kind == ALL
        else len(state.perfect_items)
    )
    for i in range(n_found):
        item, is_perfect = joint_items[i], joint_counts[i] == child.count
        if item >= frame.cursor:
            if item == frame.cursor:
                continue
            if is_perfect:
                return False
        is_perfect &= n_perfect < max_perfect
        source, target = frame.items_start + item, child.items_start + n_items
        codes[target], counts[target] = codes[source], joint_counts[i]
        slots[target] = item if frame.representation == SPARSE else slots[source]
        perfect[n_perfect] = codes[source]
        n_perfect += is_perfect
        n_items += not is_perfect
        n_candidates += (not is_perfect) & (item < frame.cursor)
    child.n_items, child.n_candidates = n_items, n_candidates
    child.n_perfect = 0 if parameters.kind == GENERATORS else n_perfect
    return True


@inline_kernel
def _is_outside_size_range(parameters: SearchParameters, size: int, child: Frame) -> bool:
    """Return whether every itemset in the subtree of `child` is below `min_size` or above `max_size`."""
    smallest_size = size + child.n_perfect if parameters.kind >= CLOSED else size
    return (
        smallest_size > parameters.max_size
        or size + child.n_perfect + child.n_candidates < parameters.min_size
    )


@inline_kernel
def _project_database(
    root: RowDatabase, parameters: SearchParameters, state: SearchState, depth: int, n_read: int
) -> bool:
    """Build the conditional database of the sparse frame at `depth`, in the cheapest representation.

    `n_read` is an upper bound on its number of cells. Return False if an arena is too small.
    """
    frame, child = state.frames[depth], state.frames[depth + 1]
    if child.cells_start + n_read + 1 > len(state.cells):
        return False
    cells, occurrences, n_rows = _get_occurrences(root, state, depth, frame)
    n_pairs = sparse.copy_rows(cells, occurrences, n_rows, parameters, state, child)
    n_entries = child.cells_end - child.cells_start - HEADER * child.length
    free_words = len(state.words) - child.words_start
    if parameters.kind < CLOSED and child.n_items <= 64 and child.length >= MIN_MASK_ROWS:
        if masks.WORDS_PER_ROW * child.length > free_words:
            return False
        child.representation = MASKS
        masks.build_masks(state, child)
        return True
    n_item_pairs = child.n_items * (child.n_items - 1) // 2
    # Estimated costs of bitsets and of sparse rows. The first assumes no vector popcount instruction.
    if n_item_pairs * (6.0 + child.length / 70) <= 4 * n_pairs + 24 * n_entries:
        n_words = bitsets.plan_layout(state, child)
        if (child.n_items + 2) * n_words + VECTOR_WORDS > free_words:
            return False
        child.representation = BITSETS
        bitsets.build_bitsets(state, child, n_words)
        return True
    if n_entries > free_words:
        return False
    sparse.build_occurrences(state, child, parameters.kind < CLOSED)
    return True


@inline_kernel
def _finalize_child(state: SearchState, child: Frame) -> None:
    """Compress the masks of `child`, and insertion-sort its candidates by descending count.

    A candidate is extended only by earlier ones, so that order keeps conditional databases small.
    """
    if child.representation == MASKS:
        if table.is_small_enough(child):
            child.representation = TABLE
            table.build_table(state, child)
        else:
            masks.merge_equal_rows(state, child)
    if child.representation == SPARSE:  # the items within its rows depend on the current order
        return
    codes, counts = span(state.codes, child.items_start), span(state.counts, child.items_start)
    slots = span(state.slots, child.items_start)
    for item in range(1, child.n_candidates):
        code, count, slot = codes[item], counts[item], slots[item]
        index = item
        while index > 0 and counts[index - 1] < count:
            codes[index], counts[index], slots[index] = (
                codes[index - 1],
                counts[index - 1],
                slots[index - 1],
            )
            index -= 1
        codes[index], counts[index], slots[index] = code, count, slot


@inline_kernel
def _emit_record(state: SearchState, parameters: SearchParameters, size: int, child: Frame) -> None:
    """Count and write the record of `base_items[:size]` and the perfect extensions of `child`.

    The extensions are optional only for kind `ALL`. For closed and maximal itemsets they become
    base items.
    """
    registers, n_perfect = state.registers[0], child.n_perfect
    if size + n_perfect < parameters.min_size:
        return
    n_optional = n_perfect if parameters.kind == ALL else 0
    n_base = size + n_perfect - n_optional
    state.record_counts[size, n_perfect] += 1
    n_itemsets = float(1 << min(n_optional, 62))
    registers.itemset_bound += n_itemsets
    registers.item_bound += n_itemsets * (size + n_perfect)
    if parameters.is_streaming:
        registers.step_budget -= 8 << n_optional
    if parameters.writes_records:
        record = span(state.records, registers.records_end)
        record[COUNT], record[N_BASE], record[N_PERFECT] = child.count, n_base, n_optional
        record[N_SHARED] = n_shared = registers.n_shared
        n_new = size - n_shared
        for i in range(n_new):
            record[RECORD_HEADER + i] = span(state.base_items, n_shared)[i]
        for i in range(n_perfect):
            record[RECORD_HEADER + n_new + i] = span(state.perfect_items, 0)[i]
        registers.records_end += RECORD_HEADER + n_new + n_perfect
        registers.n_shared = size if parameters.kind < CLOSED else 0
