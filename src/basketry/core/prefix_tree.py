"""A prefix tree (trie) of item lists, built level by level."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.runtime.array_types import BoolArray, Int64Array


class TreeLevel(NamedTuple):
    """The nodes at one depth of a prefix tree, and the lists that pass through them."""

    keys: Int64Array
    """`parent << 32 | item` for each node, sorted. `parent` is an index in the previous level."""
    rows: Int64Array
    """The indices of the lists that reach this depth."""
    nodes: Int64Array
    """For each of `rows`, the index of its node in `keys`."""
    is_terminal: BoolArray
    """For each of `rows`, whether the list ends at that node."""


def iter_tree_levels(lists: ItemLists, roots: Int64Array) -> Iterator[TreeLevel]:
    """Yield the levels of a forest in which list `i` is a path from `roots[i]`. No list may be empty."""
    rows, nodes, depth = np.arange(len(lists)), roots, 0
    while len(rows):
        keys, nodes = np.unique(
            nodes << 32 | lists.codes[lists.offsets[rows] + depth], return_inverse=True
        )
        depth += 1
        is_terminal = lists.sizes[rows] == depth
        yield TreeLevel(keys, rows, nodes, is_terminal)
        rows, nodes = rows[~is_terminal], nodes[~is_terminal]
