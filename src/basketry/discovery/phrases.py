"""Find the rules of texts that only restate a phrase, such as "sierra leone"."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.arrow import flatten_lists
from basketry.core.basket_data import BasketData
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray

_MIN_FRACTION_BY_GAP = (0.5, 0.6, 0.6)
"""A phrase is in more than this fraction of a rule's texts, by the number of its inner words."""
_MIN_INSEPARABLE_CONFIDENCE = 0.5


def classify_text_rules(rules: RuleTable, baskets: BasketData) -> NDArray[Any]:
    """Return the column `relation` for `rules` of `baskets`, which must have a `word_order`.

    A rule is a "phrase" if most of its texts contain one and the same n-gram that has the consequent
    at one end and an antecedent item at the other. Any other rule is "cross".
    """
    n_items, antecedents = len(baskets.catalogue), rules.get_antecedent_lists()
    rows = antecedents.get_row_indices()
    consequents = rules.get_consequent_lists().codes[rows]
    pairs = pl.DataFrame(
        {
            "row": rows,
            "pair": _encode_pairs(antecedents.codes, consequents, n_items),
            "rule_count": rules.counts[rows],
        }
    )
    itemsets = rules.merge_sides()
    ngrams = _find_ngrams(baskets, itemsets.count_items(n_items) > 0, pairs["pair"].unique())
    candidates = pairs.join(ngrams.drop("texts"), on="pair").filter(
        pl.col("text_count") > pl.col("min_fraction") * pl.col("rule_count")
    )
    rows = candidates["row"].to_numpy()
    ngram_codes, ngram_indices = np.unique(candidates["ngram"].to_numpy(), return_inverse=True)
    counts = _count_texts(baskets, itemsets.take(rows), ngrams["texts"][ngram_codes], ngram_indices)
    relations = np.full(len(rules), "cross", object)
    relations[rows[counts > candidates["min_fraction"].to_numpy() * rules.counts[rows]]] = "phrase"
    return relations


def merge_inseparable_words(rules: RuleTable, n_items: int) -> Int64Array:
    """Return a code for each item, which is equal for words that each occur mostly in their phrase.

    `rules` need the column `relation`.
    """
    side_counts = rules.sides.counts
    max_side_counts = np.maximum(side_counts[rules.antecedents], side_counts[rules.consequents])
    itemsets = rules.merge_sides()
    is_inseparable = (
        (rules.extra_columns["relation"] == "phrase")
        & (itemsets.sizes == 2)
        & (rules.counts > _MIN_INSEPARABLE_CONFIDENCE * max_side_counts)
    )
    codes = np.arange(n_items)
    for first, second in itemsets.filter(is_inseparable).codes.reshape(-1, 2):
        codes[codes == codes[second]] = codes[first]
    return codes


def _encode_pairs(first: IntArray, second: IntArray, n_items: int) -> Int64Array:
    """Return a key for each unordered pair of `first[i]` and `second[i]`."""
    return np.minimum(first, second).astype(np.int64) * n_items + np.maximum(first, second)


def _find_ngrams(baskets: BasketData, is_end_item: BoolArray, pairs: pl.Series) -> pl.DataFrame:
    """Return a row for each distinct n-gram whose first and last words are one of `pairs`.

    `is_end_item` masks the items of `pairs`. The columns are the row index `ngram`, `pair`,
    `min_fraction`, the distinct `texts` that contain the n-gram, and their `text_count`.
    """
    sequences = baskets.build_word_sequences()
    words, texts = sequences.codes, sequences.get_row_indices()
    is_end = np.append(is_end_item, False).take(words, mode="clip")
    frames = []
    for distance, min_fraction in enumerate(_MIN_FRACTION_BY_GAP, 1):
        starts = np.flatnonzero(
            is_end[:-distance] & is_end[distance:] & (texts[:-distance] == texts[distance:])
        )
        keys = pl.Series(_encode_pairs(words[starts], words[starts + distance], len(is_end_item)))
        is_rule_pair = keys.is_in(pairs.implode()).to_numpy()
        starts = starts[is_rule_pair]
        columns = {f"word_{offset}": words[starts + offset] for offset in range(distance + 1)}
        frames.append(
            pl.DataFrame({"pair": keys.filter(is_rule_pair), "texts": texts[starts], **columns})
            .group_by("pair", *columns)
            .agg(pl.col("texts").unique())
            .select(
                "pair", "texts", min_fraction=min_fraction, text_count=pl.col("texts").list.len()
            )
        )
    return pl.concat(frames).with_row_index("ngram")


def _count_texts(
    baskets: BasketData, itemsets: ItemLists, texts_by_ngram: pl.Series, ngram_indices: IntArray
) -> Int64Array:
    """Return the number of texts that contain both `itemsets[i]` and the n-gram `ngram_indices[i]`.

    Each n-gram is indexed as an additional item.
    """
    n_items, n_ngrams = len(baskets.catalogue), len(texts_by_ngram)
    sizes, texts = flatten_lists(texts_by_ngram)
    ngram_items = np.repeat(n_items + np.arange(n_ngrams), sizes)
    lists = baskets.lists.merge_rows(
        ItemLists.from_pairs(texts.to_numpy(), ngram_items, len(baskets))
    )
    counts = InvertedIndex(lists, n_items + n_ngrams).map_baskets(
        lambda _, matches: matches.sizes, itemsets.add_items(n_items + ngram_indices)
    )
    return np.concatenate([np.empty(0, np.int64), *counts])
