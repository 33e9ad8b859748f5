"""The depth-first search over patterns, as a kernel that can pause before any pattern."""

from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import FIBONACCI_MULTIPLIER, Span, span
from basketry.sequences.closure import CELLS_PER_ENTRY_AND_TOKEN, has_common_insertion
from basketry.sequences.database import Entries
from basketry.sequences.links import MAX_TABLE_CELLS, NO_TABLE, link_occurrences, reserve_table
from basketry.sequences.masks import (
    MAX_MASK_CANDIDATES,
    MAX_WIDE_MASK_WORDS,
    copy_entry_rows,
    copy_parent_rows,
    count_successors,
    index_rows,
)
from basketry.sequences.scanning import deliver_occurrences, tally_extensions
from basketry.sequences.state import (
    COUNT,
    FINISHED,
    NEEDS_MEMORY,
    PAUSED,
    TALLY_SIZE,
    TOTAL,
    Frame,
    SearchParameters,
    Workspace,
)

_MIN_SAMPLING_PROBABILITY = 1 / 16
_LINKS_PER_COPY = 5
"""Copying and indexing one cell of a row costs about as much as this many table lookups."""
_HASH_RANGE = 1 << 24


@kernel
def advance_search(
    entries: Entries, parameters: SearchParameters, workspace: Workspace, step_budget: int
) -> int:
    """Visit patterns for about `step_budget` steps. Return `FINISHED`, `PAUSED` or `NEEDS_MEMORY`."""
    registers = workspace.registers[0]
    while True:
        depth = registers["depth"]
        frame = workspace.frames[depth]
        if frame["cursor"] >= frame["stop"]:
            if depth == 0:
                return FINISHED
            registers["depth"] = depth - 1
            continue
        if (
            registers["steps"] >= step_budget
            or registers["record_count"] == len(workspace.record_sizes)
            or registers["token_count"] + depth >= len(workspace.record_tokens)
        ):
            return PAUSED
        free_cells, free_masks = compute_frame_bounds(
            len(entries.items),
            len(parameters.is_allowed),
            parameters.is_closed * parameters.max_sequence_length,
            depth,
        )
        if frame["cells_end"] + free_cells > len(workspace.cells) or (
            parameters.is_simple and frame["masks_end"] + free_masks > len(workspace.masks)
        ):
            return NEEDS_MEMORY
        candidate = frame["cursor"]
        frame["cursor"] += frame["stride"]
        registers["steps"] += 16 + depth
        _visit_pattern(entries, parameters, workspace, depth, candidate)


@inline_kernel
def compute_frame_bounds(
    entry_count: int, item_count: int, closure_length: int, depth: int
) -> tuple[int, int]:
    """Return the most `cells` and `masks` that one visit at `depth` can use."""
    closure_cells = CELLS_PER_ENTRY_AND_TOKEN * (closure_length + 2) * (depth + 3)
    wide_masks = min((entry_count + 1) * (MAX_MASK_CANDIDATES >> 6), MAX_WIDE_MASK_WORDS)
    table_cells = min(64 * entry_count, MAX_TABLE_CELLS)
    cells = 3 * entry_count + 6 * item_count + closure_cells + table_cells
    return cells, max(entry_count + 1, wide_masks) + table_cells


@inline_kernel
def _visit_pattern(
    entries: Entries, parameters: SearchParameters, workspace: Workspace, depth: int, candidate: int
) -> None:
    """Extend the pattern by `candidate` of the frame at `depth`. Emit it, and push its frame."""
    registers, size = workspace.registers[0], depth + 1
    parent, frame = workspace.frames[depth], workspace.frames[size]
    header, parent_width = (
        span(workspace.cells, parent["start"] + candidate),
        parent["candidate_count"],
    )
    token, count = header[0], header[parent_width]
    start, stop = header[2 * parent_width], header[2 * parent_width + 1]
    workspace.pattern[depth], frame["weight"] = token, 1.0
    if parameters.max_weight > 1 and not _sample_pattern(parameters, parent, frame, token, count):
        return
    if depth == 0:
        occurrences = span(parameters.root_occurrences, start)
    else:
        occurrences = span(workspace.cells, parent["occurrences_start"] + start)
    is_reported = (depth > 0 or registers["stripe"] == 0) and _meets_constraints(
        parameters, workspace, size
    )
    if parameters.is_closed:
        scratch, max_length = (
            span(workspace.cells, parent["cells_end"]),
            parameters.max_sequence_length,
        )
        if has_common_insertion(
            entries, workspace, size, occurrences, stop - start, scratch, max_length, 1
        ):
            return
        is_reported = is_reported and not has_common_insertion(
            entries, workspace, size, occurrences, stop - start, scratch, max_length, 0
        )
    if is_reported:
        registers["pattern_count"] += frame["weight"]
        if parameters.writes_records:
            _write_record(workspace, size, count)
    if size == parameters.max_size:
        return
    frame["start"] = parent["cells_end"]
    frame["masks_start"] = frame["masks_end"] = parent["masks_end"]
    needs_occurrences = parameters.is_closed != 0 or size + 1 < parameters.max_size
    frame["base"] = size
    if parent["has_masks"]:
        _extend_by_masks(
            parameters, workspace, parent, frame, occurrences, start, stop, needs_occurrences
        )
    else:
        _extend_by_scanning(
            entries, parameters, workspace, frame, occurrences, stop - start, needs_occurrences
        )
    frame["cursor"] = registers["stripe"] if depth == 0 else 0
    frame["stride"] = registers["stripe_count"] if depth == 0 else 1
    frame["stop"], registers["depth"] = frame["candidate_count"], size


@inline_kernel
def _sample_pattern(
    parameters: SearchParameters, parent: Frame, frame: Frame, token: int, count: int
) -> bool:
    """Decide by a hash whether to visit a pattern, and set its weight (Russian roulette).

    A higher `count` means a larger subtree, so it raises the probability. The sum of the weights is
    an unbiased estimate of the number of patterns.
    """
    mixed = (parent["hash"] + token + 1) * FIBONACCI_MULTIPLIER
    frame["hash"] = (mixed ^ mixed >> 29) * FIBONACCI_MULTIPLIER
    ratio = count / parameters.min_count
    probability = parent["weight"] * ratio * ratio / parameters.max_weight
    probability = min(
        max(probability, _MIN_SAMPLING_PROBABILITY, 2 / parent["candidate_count"]), 1.0
    )
    frame["weight"] = parent["weight"] / probability
    return bool(frame["hash"] >> 40 & _HASH_RANGE - 1 < probability * _HASH_RANGE)


@inline_kernel
def _meets_constraints(parameters: SearchParameters, workspace: Workspace, size: int) -> bool:
    """Return whether the pattern has `min_size` tokens and all the required items."""
    for required_index in range(len(parameters.required_items)):
        is_found = False
        for index in range(size):
            is_found |= workspace.pattern[index] >> 1 == parameters.required_items[required_index]
        if not is_found:
            return False
    return size >= parameters.min_size


@inline_kernel
def _write_record(workspace: Workspace, size: int, count: int) -> None:
    registers = workspace.registers[0]
    output, pattern = (
        span(workspace.record_tokens, registers["token_count"]),
        span(workspace.pattern, 0),
    )
    for index in range(size):
        output[index] = pattern[index]
    workspace.record_sizes[registers["record_count"]] = size
    workspace.record_counts[registers["record_count"]] = count
    registers["token_count"] += size
    registers["record_count"] += 1


@inline_kernel
def _extend_by_masks(
    parameters: SearchParameters,
    workspace: Workspace,
    parent: Frame,
    frame: Frame,
    occurrences: Span,
    start: int,
    stop: int,
    needs_occurrences: bool,
) -> None:
    """Fill `frame` with the candidates that are frequent in the masks `start:stop` of `parent`."""
    base, length = workspace.frames[parent["base"]], stop - start
    count_successors(workspace, parent, base["candidate_count"], start, stop)
    counts, indices = span(workspace.counts, 0), span(workspace.indices, 0)
    base_tokens, tokens = (
        span(workspace.cells, base["start"]),
        span(workspace.cells, frame["start"]),
    )
    candidate_count = total = 0
    for candidate in range(base["candidate_count"]):
        count = counts[candidate]
        is_frequent = int(count >= parameters.min_count)
        tokens[candidate_count], counts[candidate_count] = base_tokens[candidate], count
        indices[candidate] = candidate_count | is_frequent - 1
        candidate_count += is_frequent
        total += int(count) * is_frequent
    workspace.registers[0]["steps"] += base["candidate_count"] + length
    _write_header(workspace, frame, candidate_count, counts)
    frame["has_masks"] = 1
    if not (candidate_count and needs_occurrences):
        return
    if base["table_state"] != NO_TABLE and candidate_count * length <= _LINKS_PER_COPY * (
        total + length
    ):
        frame["base"] = parent["base"]
        link_occurrences(workspace, base, frame, occurrences, length)
    else:
        index_rows(workspace, frame, copy_parent_rows(workspace, base, frame, occurrences, length))
        reserve_table(frame)


@inline_kernel
def _write_header(workspace: Workspace, frame: Frame, candidate_count: int, lengths: Span) -> None:
    """Lay out `frame`, whose tokens are written, for `workspace.counts` and lists of `lengths`."""
    counts = span(workspace.cells, frame["start"] + candidate_count)
    offsets = span(counts, candidate_count)
    offsets[0] = 0
    for candidate in range(candidate_count):
        counts[candidate] = span(workspace.counts, 0)[candidate]
        offsets[candidate + 1] = offsets[candidate] + lengths[candidate]
    frame["candidate_count"] = candidate_count
    frame["occurrences_start"] = frame["start"] + 3 * candidate_count + 1
    frame["rows_start"] = frame["cells_end"] = (
        frame["occurrences_start"] + offsets[candidate_count] + 1
    )


@kernel
def _extend_by_scanning(
    entries: Entries,
    parameters: SearchParameters,
    workspace: Workspace,
    frame: Frame,
    occurrences: Span,
    length: int,
    needs_occurrences: bool,
) -> None:
    """Fill `frame` from the entries after `occurrences`, with masks if they are the cheaper form."""
    token_count = tally_extensions(entries, workspace, occurrences, length)
    tokens, lengths = span(workspace.tokens, 0), span(workspace.indices, 0)
    candidate_count = total = scanned_count = 0
    for index in range(token_count):
        tally = span(workspace.tallies, TALLY_SIZE * tokens[index])
        scanned_count += int(tally[TOTAL])
        if tally[COUNT] >= parameters.min_count and parameters.is_allowed[tokens[index] >> 1]:
            workspace.cells[frame["start"] + candidate_count] = tokens[index]
            workspace.counts[candidate_count] = tally[COUNT]
            lengths[candidate_count] = tally[COUNT if parameters.is_simple else TOTAL]
            total += int(tally[COUNT])
            candidate_count += 1
    _write_header(workspace, frame, candidate_count, lengths)
    # Masks cost a pass for each word, and a step for each pair of candidates, so short rows and
    # rare candidates are cheaper to scan.
    word_count = (candidate_count + 63) >> 6
    allows_wide_masks = (
        candidate_count <= MAX_MASK_CANDIDATES
        and 16 * total >= candidate_count * candidate_count
        and 2 * word_count * length <= scanned_count
        and (total + 1) * word_count <= MAX_WIDE_MASK_WORDS
    )
    frame["has_masks"] = (
        parameters.is_simple
        and not parameters.is_closed
        and (candidate_count <= 64 or allows_wide_masks)
    )
    if candidate_count and needs_occurrences:
        if frame["has_masks"]:
            index_rows(
                workspace, frame, copy_entry_rows(entries, workspace, frame, occurrences, length)
            )
            reserve_table(frame)
        else:
            deliver_occurrences(
                entries, workspace, frame, occurrences, length, parameters.is_simple
            )
    for index in range(token_count):
        for field in range(TALLY_SIZE):
            span(workspace.tallies, TALLY_SIZE * tokens[index])[field] = 0
