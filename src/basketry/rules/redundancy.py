"""Find the rules that a more general rule makes redundant.

A redundant rule has no improvement, in the sense of Bayardo, Agrawal and Gunopulos, "Constraint-
Based Rule Mining in Large, Dense Databases" (ICDE 1999).
"""

import numpy as np

from basketry.core.arrays import concatenate_ranges, split_into_slices
from basketry.core.prefix_tree import TreeLevel, iter_tree_levels
from basketry.rules.table import RuleTable
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, Int64Array


def mask_redundant(rules: RuleTable) -> BoolArray:
    """Return a mask of the redundant `rules`.

    A rule is redundant if another has the same consequent, a proper subset of its antecedent, and
    at least its confidence. The antecedents of each consequent form a prefix tree, which each rule
    searches breadth first for subsets of its own. A subtree without such a confidence is pruned, so
    the cost depends on the number of rules and not on the number of subsets.
    """
    antecedents, confidences = rules.get_antecedent_lists(), _compute_fixed_point_confidences(rules)
    roots = rules.sides.lists.factorize_rows()[rules.consequents]
    levels = [_annotate_level(level, confidences) for level in iter_tree_levels(antecedents, roots)]
    is_redundant = np.zeros(len(rules), np.bool_)

    def search_tree(chunk: slice) -> None:
        # Each element of the frontier is a rule, its node, and the next entry of its antecedent.
        rows = np.arange(chunk.start, chunk.stop)
        nodes, cursors = roots[rows], antecedents.offsets[rows]
        for depth, (keys, node_confidences, subtree_maxima) in enumerate(levels, start=1):
            is_active = (antecedents.sizes[rows] > depth) & ~is_redundant[rows]
            rows, nodes, cursors = rows[is_active], nodes[is_active], cursors[is_active]
            child_counts = antecedents.offsets[rows + 1] - cursors
            entries, rows = concatenate_ranges(cursors, child_counts), np.repeat(rows, child_counts)
            child_keys = np.repeat(nodes, child_counts) << 32 | antecedents.codes[entries]
            nodes = np.searchsorted(keys, child_keys).clip(max=len(keys) - 1)
            is_kept = (keys[nodes] == child_keys) & (subtree_maxima[nodes] >= confidences[rows])
            rows, nodes, cursors = rows[is_kept], nodes[is_kept], entries[is_kept] + 1
            is_redundant[rows[node_confidences[nodes] >= confidences[rows]]] = True

    parallel.map_tasks(search_tree, split_into_slices(len(rules), 1 << 12))
    return is_redundant


def _annotate_level(
    level: TreeLevel, confidences: Int64Array
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Return each node's key, its own rule's confidence or -1, and its subtree's maximum confidence."""
    keys, rows, nodes, is_terminal = level
    node_confidences, subtree_maxima = np.full(len(keys), -1), np.full(len(keys), -1)
    np.maximum.at(node_confidences, nodes[is_terminal], confidences[rows[is_terminal]])
    np.maximum.at(subtree_maxima, nodes, confidences[rows])
    return keys, node_confidences, subtree_maxima


def _compute_fixed_point_confidences(rules: RuleTable) -> Int64Array:
    """Return `floor(confidence * 2**62)`, which orders ratios of 31-bit counts exactly."""
    counts = rules.get_rule_counts()
    denominators = np.maximum(counts.antecedent, 1)
    high_bits, remainders = np.divmod(counts.joint << 31, denominators)
    return np.asarray(high_bits << 31 | (remainders << 31) // denominators)
