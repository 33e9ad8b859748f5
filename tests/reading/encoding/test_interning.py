"""String interning, with the Polars backend and with the kernels."""

import random

import numpy as np
import polars as pl
import pytest

from basketry.reading.encoding.encoder import DictionaryEncoder
from basketry.runtime import parallel


def generate_texts(n_distinct, n_texts):
    """Return texts of about one or two machine words that differ in single bytes or trailing NULs."""
    rng = random.Random(0)
    lengths = [0, 1, 6, 7, 8, 9, 15, 16, 17, 40]
    distinct = ["".join(rng.choices("ab\0é", k=rng.choice(lengths))) for _ in range(n_distinct)]
    return rng.choices([*distinct, None, "x" * 100_000], k=n_texts)


@pytest.mark.parametrize("sizes", [[500] * 4, [30_000] * 4, [500, 40_000, 500]])
@pytest.mark.parametrize("threads", [1, 4])
def test_encoding_round_trips_with_one_code_per_distinct_text(sizes, threads, execution_mode):
    texts = generate_texts(sum(sizes) // 2, sum(sizes))
    column, encoder = (
        pl.Series(texts, dtype=pl.String),
        DictionaryEncoder("", normalizes_labels=False),
    )
    batches = [
        column.slice(start, size)
        for start, size in zip(np.cumsum([0, *sizes]), sizes, strict=False)
    ]
    with parallel.limit_threads(threads):
        encoded = encoder.finish(parallel.map_tasks(encoder.tokenize, batches))
    assert encoded.decode().to_list() == [text or None for text in texts]
    assert sorted(encoded.values) == sorted(set(texts) - {"", None})
