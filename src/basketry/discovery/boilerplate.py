"""Measure how much the texts of a rule repeat one template, such as "Enter for a chance to win"."""

import numpy as np

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import concatenate_ranges
from basketry.core.basket_data import BasketData
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.runtime.array_types import FloatArray, Int64Array, IntArray

_MAX_MEASURED_RULES = 2000
_MAX_TEXT_PAIRS = 32
_MAX_TEMPLATE_WORD_SUPPORT = 0.1
"""Texts often share a more frequent word without a template, so it is not counted."""


def estimate_template_overlaps(
    itemsets: ItemLists, scores: FloatArray, baskets: BasketData, merged_codes: Int64Array
) -> FloatArray:
    """Return, for each of `itemsets`, the mean overlap of two of the texts that contain it.

    The overlap counts their other common words, an equal first word and an equal last word. Words
    with equal `merged_codes` count once. To bound the time, only the itemsets with the highest
    `scores` are measured, on a sample of their texts. The rest get the median.
    """
    if not len(itemsets):
        return np.empty(0)
    rows = argsort_descending(scores)[:_MAX_MEASURED_RULES]
    measured, inverse_indices = itemsets.take(rows).find_unique_rows()
    codes = np.where(
        baskets.item_counts > _MAX_TEMPLATE_WORD_SUPPORT * len(baskets), -1, merged_codes
    )
    sequences = baskets.build_word_sequences()
    # An empty text contains no itemset, so its values are never read.
    edge_words = sequences.codes.take(
        [sequences.offsets[:-1], sequences.offsets[1:] - 1], mode="clip"
    )

    def compute_mean_overlaps(_: slice, matches: ItemLists) -> FloatArray:
        pair_rows, first, second = _sample_text_pairs(matches)
        first_words, second_words = (
            baskets.lists.take(texts).recode(codes) for texts in (first, second)
        )
        overlaps = (
            first_words.sizes + second_words.sizes - first_words.merge_rows(second_words).sizes
        )
        for words in edge_words:
            overlaps += words[first] == words[second]
        pair_counts = np.bincount(pair_rows, minlength=len(matches))
        return np.asarray(np.bincount(pair_rows, overlaps, len(matches)) / pair_counts.clip(min=1))

    index = InvertedIndex(baskets.lists, len(codes))
    overlaps = np.concatenate(index.map_baskets(compute_mean_overlaps, measured))
    overlaps = (overlaps - measured.recode(codes).sizes).clip(min=0)[inverse_indices]
    estimates = np.full(len(itemsets), np.median(overlaps))
    estimates[rows] = overlaps
    return estimates


def _sample_text_pairs(texts: ItemLists) -> tuple[Int64Array, IntArray, IntArray]:
    """Pair evenly spaced texts from the first half of each list with those of its second half.

    Returns each pair's row in `texts`, its first text and its second text.
    """
    half_sizes = texts.sizes // 2
    pair_counts = half_sizes.clip(max=_MAX_TEXT_PAIRS)
    rows = np.repeat(np.arange(len(texts)), pair_counts)
    steps = concatenate_ranges(np.zeros_like(pair_counts), pair_counts)
    entries = texts.offsets[rows] + steps * half_sizes[rows] // pair_counts[rows]
    return rows, texts.codes[entries], texts.codes[entries + half_sizes[rows]]
