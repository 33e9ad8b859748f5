"""Merge the forms of a word into one item, by stemming and synonyms."""

from collections.abc import Callable, Sequence

import polars as pl
lazy import snowballstemmer

from basketry.core.arrow import compute_dense_ranks
from basketry.errors import require_choice
from basketry.runtime.array_types import Int64Array


def compute_word_keys(
    words: pl.Series, language: str | None, synonyms: Sequence[Sequence[str]]
) -> pl.Series:
    """Return a key for each of `words` that is equal for equal stems and for `synonyms`.

    Overlapping groups of synonyms are merged by union-find, with the smallest stem as the root.
    So a key does not depend on the other `words`, and matches across data sets.
    """
    if language is None and not synonyms:
        return words
    stem, parents = _create_stemmer(language), dict[str, str]()

    def find_root(key: str) -> str:
        while key in parents:
            key = parents[key]
        return key

    for group in synonyms:
        roots = {find_root(stem(word)) for word in group}
        parents |= dict.fromkeys(roots - {min(roots)}, min(roots))
    return pl.Series([find_root(stem(word)) for word in words], dtype=pl.String)


def choose_most_frequent_forms(
    words: pl.Series, keys: pl.Series, counts: Int64Array
) -> tuple[pl.DataFrame, Int64Array]:
    """Return a frame of each distinct `key` with its most frequent word as `label`, and each word's row."""
    forms = pl.DataFrame({"label": words, "key": keys, "count": counts})
    items = (
        forms.sort("count", "label", descending=[True, False])
        .unique("key", keep="first")
        .sort("key")
    )
    return items.drop("count"), compute_dense_ranks(keys)


def _create_stemmer(language: str | None) -> Callable[[str], str]:
    """Return the Snowball stemmer of `language`, or the identity. Hashtags and mentions are kept."""
    if language is None:
        return str
    require_choice("stem", language, snowballstemmer.algorithms())
    stemmer = snowballstemmer.stemmer(language)
    return lambda word: word if word[0] in "#@" else stemmer.stemWord(word)
