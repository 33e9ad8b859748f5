"""Seeded synthetic data, so that the benchmarks also run without outside data."""

import random

import numpy as np
import polars as pl


def generate_quest_lines(
    n_baskets, n_items=1000, basket_size=10, pattern_size=4, n_patterns=2000, seed=0, first_basket=0
):
    """Return order lines (`basket`, `item`) like the IBM Quest generator (Agrawal and Srikant, 1994).

    Baskets are filled from a pool of patterns with exponential weights. Each pattern shares some
    items with the one before it, and loses items at its own rate whenever it is used. The pool
    depends on the seed alone, so `first_basket` continues the same data from that basket ID.
    """
    rng = np.random.default_rng(seed)
    popularity = rng.exponential(size=n_items).cumsum()
    pool = [np.empty(0, np.int64)]
    for size in 1 + rng.poisson(pattern_size - 1, n_patterns):
        shared = rng.permutation(pool[-1])[: min(int(size * rng.exponential(0.5)), size - 1)]
        new_items = np.searchsorted(popularity, rng.random(size - len(shared)) * popularity[-1])
        pool.append(np.union1d(shared, new_items))
    sizes, items = np.array([len(pattern) for pattern in pool[1:]]), np.concatenate(pool)
    weights = rng.exponential(size=n_patterns)
    weights /= weights.sum()
    keep_probabilities = rng.normal(0.75, 0.1, n_patterns).clip(0.3, 1)

    rng = np.random.default_rng([seed, first_basket])
    patterns_per_basket = basket_size / (weights * sizes * keep_probabilities).sum()
    pattern_counts = 1 + rng.poisson(max(patterns_per_basket - 1, 0), n_baskets)
    pattern_indices = rng.choice(n_patterns, pattern_counts.sum(), p=weights)
    lengths = sizes[pattern_indices]
    starts = (sizes.cumsum() - sizes)[pattern_indices] - (lengths.cumsum() - lengths)
    lines = items[np.repeat(starts, lengths) + np.arange(lengths.sum())]
    baskets = np.repeat(
        np.repeat(np.arange(first_basket, first_basket + n_baskets), pattern_counts), lengths
    )
    is_kept = rng.random(len(lines)) < np.repeat(keep_probabilities[pattern_indices], lengths)
    return pl.DataFrame({"basket": baskets[is_kept], "item": lines[is_kept]})


def generate_categorical_lines(n_rows, n_columns, n_values=3, agreement=0.6, n_clusters=6, seed=0):
    """Return a categorical table as order lines, with an item per cell.

    Each row belongs to one of `n_clusters`. A cell has its cluster's value with probability
    `agreement`, and is otherwise uniform.
    """
    rng = np.random.default_rng(seed)
    cluster_values = rng.geometric(0.7, (n_clusters, n_columns)).clip(max=n_values) - 1
    cells = cluster_values.astype(np.int16)[rng.integers(n_clusters, size=n_rows)]
    is_noise = rng.random(cells.shape, np.float32) > agreement
    cells[is_noise] = rng.integers(n_values, size=is_noise.sum())
    items = (cells + np.arange(n_columns, dtype=np.int32) * n_values).ravel()
    return pl.DataFrame({"basket": np.repeat(np.arange(n_rows), n_columns), "item": items})


def generate_skewed_lines(n_baskets, seed=0):
    """Return order lines in which the rarest frequent item accounts for nearly all of the search."""
    rng = np.random.default_rng(seed)
    n_dense = n_baskets // 20
    dense_baskets, dense_items = np.nonzero(rng.random((n_dense, 90)) < 0.5)
    baskets = np.concatenate([dense_baskets, np.arange(n_baskets)])
    items = np.concatenate(
        [dense_items, np.full(n_dense, 90), rng.integers(90, size=n_baskets - n_dense)]
    )
    return pl.DataFrame({"basket": baskets, "item": items}).sort("basket")


def to_item_lists(lines):
    """Group order lines into a Series with the sorted distinct items of each basket."""
    return lines.group_by("basket", maintain_order=True).agg(pl.col("item").unique().sort())["item"]


def generate_tweets(n_texts, seed=0):
    """Return texts of Zipf-distributed random words, with hashtags, mentions, links and retweets."""
    rng = np.random.default_rng(seed)
    letters = rng.integers(97, 123, (60_000, 9), np.uint8)
    words = [
        bytes(row[:size]).decode()
        for row, size in zip(letters, rng.integers(2, 10, 60_000), strict=True)
    ]
    templates = ["{}", "{}", "{}", "{}", "{}", "{},", "{}.", "#{}", "@{}", "{}!"]
    vocabulary = pl.Series([template.format(word) for word in words for template in templates])
    ranks = (60_000 ** rng.random((n_texts, 14))).astype(np.int64) - 1
    tokens = vocabulary[(10 * ranks + rng.integers(10, size=ranks.shape)).ravel()]
    body = tokens.reshape((n_texts, 14)).arr.join(" ")
    texts = (
        "RT " + body + " &amp; http://example.org/" + pl.Series(np.arange(n_texts)).cast(pl.String)
    )
    return texts.alias("text")


def shuffle_by_curveball(baskets, seed, rounds=8):
    """Shuffle items between baskets, preserving each basket's size and each item's count.

    This is the Curveball algorithm (Strona et al., 2014).
    """
    rng, rows = random.Random(seed), [set(basket) for basket in baskets]
    for _ in range(rounds):
        order = rng.sample(range(len(rows)), len(rows))
        for first, second in zip(order[::2], order[1::2], strict=False):
            shared, exclusive = rows[first] & rows[second], sorted(rows[first] ^ rows[second])
            rng.shuffle(exclusive)
            split_index = len(rows[first]) - len(shared)
            rows[first], rows[second] = (
                shared.union(exclusive[:split_index]),
                shared.union(exclusive[split_index:]),
            )
    return [sorted(row) for row in rows]
