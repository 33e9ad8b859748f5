"""Frames with successor masks, for events of one item without a gap.

Such a frame copies the suffixes after its pattern, with only its candidates, because no other item
can extend a descendant. In those *rows*, an item is its candidate's index, and the number of
candidates ends a row. Each occurrence has a bit mask of the candidates that follow it. The counts
of a child's extensions are then a positional population count of its masks, with no scan.
"""

from basketry.runtime.kernel import kernel
from basketry.runtime.primitives import ONE, Span, span
from basketry.sequences.database import Entries
from basketry.sequences.state import CURSOR, TALLY_SIZE, Frame, Workspace

MAX_MASK_CANDIDATES = 1024
MAX_WIDE_MASK_WORDS = 1 << 22
"""The limit on the masks of a frame that needs several words for each occurrence."""
_BYTE_ONES = 0x0101010101010101
_MAX_BYTE_SUM = 224
"""The number of masks whose bits are summed in bytes: a multiple of the vector width, under 256."""


@kernel
def count_successors(
    workspace: Workspace, frame: Frame, candidate_count: int, start: int, stop: int
) -> None:
    """Set `workspace.counts[c]` to the number of the masks `start:stop` with the bit `c`."""
    word_stride = workspace.cells[frame["start"] + 3 * frame["candidate_count"]] + 1
    for word in range((candidate_count + 63) >> 6):
        counts = span(workspace.counts, 64 * word)
        byte_count = (min(candidate_count - 64 * word, 64) + 7) >> 3
        for candidate in range(8 * byte_count):
            counts[candidate] = 0
        for block_start in range(start, stop, _MAX_BYTE_SUM):
            masks = span(workspace.masks, frame["masks_start"] + word * word_stride + block_start)
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = sum7 = 0
            for index in range(min(stop - block_start, _MAX_BYTE_SUM)):
                mask = masks[index]
                sum0 += mask & _BYTE_ONES
                sum1 += mask >> 1 & _BYTE_ONES
                sum2 += mask >> 2 & _BYTE_ONES
                sum3 += mask >> 3 & _BYTE_ONES
                sum4 += mask >> 4 & _BYTE_ONES
                sum5 += mask >> 5 & _BYTE_ONES
                sum6 += mask >> 6 & _BYTE_ONES
                sum7 += mask >> 7 & _BYTE_ONES
            for byte in range(byte_count):
                target, shift = span(counts, 8 * byte), 8 * byte
                target[0] += sum0 >> shift & 255
                target[1] += sum1 >> shift & 255
                target[2] += sum2 >> shift & 255
                target[3] += sum3 >> shift & 255
                target[4] += sum4 >> shift & 255
                target[5] += sum5 >> shift & 255
                target[6] += sum6 >> shift & 255
                target[7] += sum7 >> shift & 255


@kernel
def copy_entry_rows(
    entries: Entries, workspace: Workspace, frame: Frame, occurrences: Span, length: int
) -> int:
    """Write the rows of `frame` from `entries`, and return their total length."""
    items, tallies = span(entries.items, 0), span(workspace.tallies, 0)
    candidate_count, rows = frame["candidate_count"], span(workspace.cells, frame["rows_start"])
    for candidate in range(candidate_count):
        tallies[TALLY_SIZE * workspace.cells[frame["start"] + candidate] + CURSOR] = candidate + 1
    size = 0
    for index in range(length):
        entry, row_start = occurrences[index], size
        for other in range(entry + 1, span(entries.window_ends, 0)[entry]):
            candidate = tallies[TALLY_SIZE * (2 * items[other] + 1) + CURSOR] - 1
            rows[size] = candidate
            size += int(candidate >= 0)
        rows[size] = candidate_count
        size += int(size > row_start)
    return size


@kernel
def copy_parent_rows(
    workspace: Workspace, parent: Frame, frame: Frame, occurrences: Span, length: int
) -> int:
    """Write the rows of `frame` from those of `parent` by `workspace.indices`. Return their length."""
    source, rows = (
        span(workspace.cells, parent["rows_start"]),
        span(workspace.cells, frame["rows_start"]),
    )
    indices, source_end, row_end = (
        span(workspace.indices, 0),
        parent["candidate_count"],
        frame["candidate_count"],
    )
    size = 0
    for index in range(length):
        cursor, row_start = occurrences[index] + ONE, size
        while source[cursor] != source_end:
            candidate = indices[source[cursor]]
            rows[size] = candidate
            size += int(candidate >= 0)
            cursor += 1
        rows[size] = row_end
        size += int(size > row_start)
    return size


@kernel
def index_rows(workspace: Workspace, frame: Frame, size: int) -> None:
    """Write the occurrences and masks of `frame`, whose rows have the total length `size`.

    Both passes are branchless: a cell that is not a first occurrence writes to a spare last slot.
    """
    candidate_count, rows = frame["candidate_count"], span(workspace.cells, frame["rows_start"])
    offsets = span(workspace.cells, frame["start"] + 2 * candidate_count)
    occurrences, slots = span(workspace.cells, frame["occurrences_start"]), span(rows, size)
    cursors, last_rows = span(workspace.counts, 0), span(workspace.indices, 0)
    spare_slot, row = offsets[candidate_count], 0
    for candidate in range(candidate_count + 1):
        cursors[candidate], last_rows[candidate] = offsets[candidate], -1
    for cell in range(size):
        candidate = rows[cell]
        is_first = int((last_rows[candidate] != row) & (candidate != candidate_count))
        cursor = cursors[candidate]
        slot = spare_slot + (cursor - spare_slot & -is_first)
        last_rows[candidate], cursors[candidate] = row, cursor + is_first
        slots[cell], occurrences[slot] = slot, cell
        row += int(candidate == candidate_count)
    word_count = (candidate_count + 63) >> 6
    for word in range(word_count):
        masks, mask = span(workspace.masks, frame["masks_start"] + word * (spare_slot + 1)), 0 * ONE
        for cell in range(size - 1, -1, -1):
            candidate = rows[cell]
            masks[slots[cell]] = mask
            bit = ONE * (candidate >> 6 == word) << (candidate & 63)
            mask = (mask | bit) & -(ONE * (candidate != candidate_count))
    frame["cells_end"] = frame["rows_start"] + size
    frame["masks_end"] = frame["masks_start"] + word_count * (spare_slot + 1)
    workspace.registers[0]["steps"] += size * (3 + word_count)
