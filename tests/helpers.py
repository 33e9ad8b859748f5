"""Inputs and helpers that tests of several modules share."""

import io

import numpy as np
import polars as pl

import basketry as bk

SPECIAL_LABELS = [
    "a,b",
    "x y",
    'q"r',
    "=1+1",
    "</script>",
    "🧺",
    "[bold]x",
    "\x1b[31mred\x9b",
    "<r>x</r>",
    "basketry-crc32:0",
]


ORDER_LINES = pl.DataFrame(
    {
        "order id": [n // 3 for n in range(600)],
        "product": [f"p{n % 41}" for n in range(600)],
        "qty": 1,
    }
)


def generate_uneven_baskets(n_baskets, seed, scale=1.0):
    """Return baskets of log-normal size whose items are independent given that size."""
    rng = np.random.default_rng(seed)
    odds = np.outer(scale * rng.lognormal(0, 0.9, n_baskets), np.linspace(0.02, 0.25, 30))
    return [np.flatnonzero(row).tolist() for row in rng.random(odds.shape) < odds / (1 + odds)]


def mine_counts(baskets, **options):
    """Return the frequent itemsets as (frozenset, count) pairs, in result order."""
    frame = bk.frequent_itemsets(baskets, **options).to_polars()
    assert all(items == sorted(items) for items in frame["items"].to_list())
    return [(frozenset(items), count) for items, count in frame.select("items", "count").rows()]


def corrupt_bytes(content, rng):
    """Return `content` with up to four random spans deleted or replaced by a syntax character."""
    content, syntax_bytes = bytearray(content), b"\"',;\n\r\t {}[]@01-\xff\0"
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        replacement = bytes(rng.sample(syntax_bytes, rng.random() < 0.9))
        content[start : start + rng.choice([0, 1, 1, 8])] = replacement
    return bytes(content)


def iter_read_results(name, contents, option_sets, write_file):
    """Yield the baskets of each file, or None if reading raises an error that names the file."""
    for content, options in zip(contents, option_sets, strict=False):
        try:
            baskets = bk.read_baskets(write_file(content, name), **options)
        except bk.BasketryError as error:
            assert name in str(error)
            yield None
        else:
            assert baskets.summary.rows_used >= len(baskets)
            yield list(baskets)


def write_to_bytes(write):
    """Return the bytes that `write` writes to a binary file."""
    write(file := io.BytesIO())
    return file.getvalue()
