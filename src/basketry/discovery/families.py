"""Group rules that describe the same association into families, and rank the families."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np

from basketry.core.arrays import mark_run_starts
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import FloatArray, Int64Array

_MIN_LINK_FRACTION = 0.5
"""A pair can link an itemset to a family if its score is at least this fraction of the itemset's."""

type _Itemset = tuple[int, ...]
type _PairScores = defaultdict[int, dict[int, float]]
"""Maps an item to the score of its pair with each other item, in descending order of score."""


def group_into_families(
    rules: RuleTable,
    scores: FloatArray,
    tiers: Int64Array,
    priorities: FloatArray,
    merged_codes: Int64Array | None,
    *,
    follows_links: bool,
) -> RuleTable:
    """Return `rules` with the column `family`, sorted with every family's leader before all other rules.

    Families are numbered from 1, by ascending `tiers` and then by descending `scores`. Items with equal
    `merged_codes`, such as those of one product range, count as one item. With `follows_links`, links
    between items approximate the ranges.
    """
    # All rules of one itemset get one score, so that `priorities` decides among them.
    scores = _compute_itemset_maxima(rules, scores)
    order = np.lexsort((-priorities, -scores, tiers))
    rules, scores, tiers = rules.take(order), scores[order], tiers[order]
    itemsets = rules.merge_sides()
    if merged_codes is not None:
        itemsets = itemsets.recode(merged_codes)

    keys = itemsets.factorize_rows() * (tiers.max(initial=0) + 1) + tiers
    _, first_rows, inverse_indices = np.unique(keys, return_index=True, return_inverse=True)
    unique_rows = np.sort(first_rows)
    families, n_families = np.empty(len(rules), np.int64), 0
    for tier in np.unique(tiers):
        rows = unique_rows[tiers[unique_rows] == tier]
        scored_itemsets = [(tuple(itemsets.get_row(row).tolist()), scores[row]) for row in rows]
        family_indices = _assign_families(scored_itemsets, follows_links=follows_links)
        families[rows] = n_families + 1 + np.array(family_indices)
        n_families += max(family_indices) + 1
    families = families[first_rows[inverse_indices]]

    by_family = np.argsort(families, kind="stable")
    is_leader = mark_run_starts(families[by_family])
    order = np.append(by_family[is_leader], by_family[~is_leader])
    return replace(rules, extra_columns={**rules.extra_columns, "family": families}).take(order)


def _compute_itemset_maxima(rules: RuleTable, scores: FloatArray) -> FloatArray:
    """Return, for each rule, the maximum of `scores` over the rules that have the same itemset."""
    itemset_codes = rules.merge_sides().factorize_rows()
    maxima = np.zeros(len(rules))
    np.maximum.at(maxima, itemset_codes, scores)
    return maxima[itemset_codes]


def _assign_families(
    scored_itemsets: list[tuple[_Itemset, float]], *, follows_links: bool
) -> list[int]:
    """Return a family index for each of `scored_itemsets`, which must descend by score.

    An itemset joins the first family whose leader shares two items with it. With `follows_links`, it
    otherwise joins the first whose leader is a pair that is linked to all its items, as with the colours
    of one product. Failing both, it leads a new family.
    """
    pair_scores: _PairScores = defaultdict(dict)
    for items, score in scored_itemsets:
        if len(items) == 2:
            pair_scores[items[0]][items[1]] = pair_scores[items[1]][items[0]] = score
    pair_to_family: dict[_Itemset, int] = {}
    # The family of each leader that is a pair, by its first item and then by its second.
    leading_pairs: defaultdict[int, dict[int, int]] = defaultdict(dict)
    families, n_families = [], 0
    for items, score in scored_itemsets:
        pairs = list(combinations(items, 2))
        candidates = [pair_to_family[pair] for pair in pairs if pair in pair_to_family]
        if not candidates and follows_links:
            neighbors = _find_common_neighbors(items, pair_scores, _MIN_LINK_FRACTION * score)
            candidates = [
                leading_pairs[first][second]
                for first in neighbors
                if first in leading_pairs
                for second in leading_pairs[first].keys() & neighbors
            ]
        families.append(min(candidates, default=n_families))
        if not candidates:
            pair_to_family.update(dict.fromkeys(pairs, n_families))
            if len(items) == 2:
                leading_pairs[items[0]][items[1]] = n_families
            n_families += 1
    return families


def _find_common_neighbors(items: _Itemset, pair_scores: _PairScores, min_score: float) -> set[int]:
    """Return the items that, for each of `items`, equal it or pair with it at `min_score` or more."""
    min_degree_item = min(items, key=lambda item: len(pair_scores[item]))
    neighbors = {min_degree_item}
    for other, score in pair_scores[min_degree_item].items():
        if score < min_score:
            break
        neighbors.add(other)
    for item in items:
        neighbors = {
            other
            for other in neighbors
            if other == item or pair_scores[item].get(other, 0) >= min_score
        }
    return neighbors
