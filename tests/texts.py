"""Seeded texts of random words, with planted words and phrases."""

import numpy as np


def build_texts(counts_by_parts, text_count=3000, seed=0):
    """Return `text_count` texts in random order.

    `counts_by_parts` maps a tuple of strings to the number of texts that have them all, each as one
    segment at a random index. A text also has at least 8 of 2,000 random words.
    """
    rng = np.random.default_rng(seed)
    planted = [parts for parts, count in counts_by_parts.items() for _ in range(count)]
    texts = []
    for parts in planted + [()] * (text_count - len(planted)):
        words = [f"w{code}" for code in rng.integers(2000, size=7 + rng.geometric(0.2))]
        texts.append(" ".join(rng.permutation([*parts, *words])))
    return rng.permutation(texts).tolist()


def get_relations(rules):
    """Return the `relation` of each two-word rule, by its set of words."""
    rows = rules.to_polars().select("antecedent", "consequent", "relation").rows()
    return {
        frozenset(first + second): relation for first, second, relation in rows if len(first) == 1
    }
