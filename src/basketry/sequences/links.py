"""Frames that share the rows of an ancestor, their *base*, in place of copying them.

The base has a table with the next cell of each candidate after each cell of its rows, and the mask
of every cell. A descendant then takes one lookup for each row and candidate, whatever the length of
the rows. Its masks keep the bits of the base's candidates.
"""

from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import ONE, Span, span
from basketry.sequences.state import Frame, Workspace

MAX_TABLE_CELLS = 1 << 21
"""A frame that needs a larger table has its children copy their rows."""
NO_TABLE, RESERVED_TABLE, FILLED_TABLE = range(3)
"""The values of a base's `table_state`."""


@inline_kernel
def reserve_table(frame: Frame) -> None:
    """Reserve the table of `frame`, which has its own rows, if it is small. It is filled on demand."""
    width, row_cells = frame["candidate_count"], frame["cells_end"] - frame["rows_start"]
    frame["table_state"] = NO_TABLE
    if width < 64 and width * row_cells <= MAX_TABLE_CELLS:
        frame["table_state"] = RESERVED_TABLE
        frame["table_start"], frame["cell_masks_start"] = frame["cells_end"], frame["masks_end"]
        frame["cells_end"] += width * row_cells
        frame["masks_end"] += row_cells


@kernel
def _fill_table(workspace: Workspace, base: Frame) -> None:
    """Fill the table and the cell masks. A link to a candidate that does not follow is 0."""
    width, rows = base["candidate_count"], span(workspace.cells, base["rows_start"])
    table = span(workspace.cells, base["table_start"])
    cell_masks, mask = span(workspace.masks, base["cell_masks_start"]), 0 * ONE
    row_cells = base["table_start"] - base["rows_start"]
    for cell in range(row_cells - 1, -1, -1):
        links, cell_masks[cell] = span(table, cell * width), mask
        if rows[cell] == width:
            mask = 0 * ONE
            for candidate in range(width):
                links[candidate] = 0
        else:
            mask |= ONE << rows[cell]
            next_candidate, next_links = rows[cell + 1], span(links, width)
            for candidate in range(width):
                links[candidate] = (
                    cell + 1 if candidate == next_candidate else next_links[candidate]
                )
    base["table_state"] = FILLED_TABLE
    workspace.registers[0]["steps"] += 4 * row_cells


@kernel
def link_occurrences(
    workspace: Workspace, base: Frame, frame: Frame, occurrences: Span, length: int
) -> None:
    """Write the occurrences and masks of `frame`, whose candidates `workspace.indices` gives."""
    if base["table_state"] == RESERVED_TABLE:
        _fill_table(workspace, base)
    width, cell_masks = base["candidate_count"], span(workspace.masks, base["cell_masks_start"])
    output, masks = (
        span(workspace.cells, frame["occurrences_start"]),
        span(workspace.masks, frame["masks_start"]),
    )
    size = 0
    for candidate in range(width):
        if span(workspace.indices, 0)[candidate] >= 0:
            links = span(workspace.cells, base["table_start"] + candidate)
            for index in range(length):
                cell = links[occurrences[index] * width]
                output[size], masks[size] = cell, cell_masks[cell]
                size += int(cell != 0)
    frame["masks_end"] = frame["masks_start"] + size
    workspace.registers[0]["steps"] += length * frame["candidate_count"]
