"""The recommender's accuracy against EASE, and its speed."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import basketry as bk
from benchmarks.datasets import is_available, load_dataset
from benchmarks.measuring import MarkdownTable, measure_best_time, measure_in_subprocess

EASE_REGULARIZATIONS = (50, 500, 2000)
SEEDS = range(3)
CALL_COUNT = 100


def _to_sparse_matrix(rows, code_by_item):
    """Return the binary matrix of shape (rows, items)."""
    columns = [code_by_item[item] for row in rows for item in row]
    offsets = np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(len(columns)), columns, offsets), (len(rows), len(code_by_item)))


def _split_leave_one_out(rows, seed):
    """Remove one random item from each row, and return the remaining carts and the removed items."""
    indices = np.random.default_rng(seed).integers([len(row) for row in rows])
    carts = [row[:index] + row[index + 1 :] for row, index in zip(rows, indices, strict=True)]
    return carts, [row[index] for row, index in zip(rows, indices, strict=True)]


def _fit_ease(gram, regularization):
    """Return the item-item weights of EASE (Steck, 2019) for the Gram matrix of the baskets."""
    inverse = np.linalg.inv(gram + regularization * np.eye(len(gram)))
    return np.eye(len(gram)) - inverse / inverse.diagonal()


def _compute_hit_rate(weights, prior, splits, code_by_item, n):
    """Return the hit rate at `n` of the scores `cart @ weights + prior`, averaged over `splits`."""
    hit_rates = []
    for carts, hidden_items in splits:
        cart_matrix = _to_sparse_matrix(carts, code_by_item)
        scores = cart_matrix @ weights + prior
        scores[cart_matrix.nonzero()] = -np.inf
        hidden_codes = [code_by_item[item] for item in hidden_items]
        hidden_scores = scores[np.arange(len(hidden_codes)), hidden_codes]
        hit_rates.append(((scores > hidden_scores[:, None]).sum(axis=1) < n).mean())
    return np.mean(hit_rates)


def _compute_model_hit_rate(model, splits, n):
    """Return the hit rate at `n` of a `Recommender`, averaged over `splits`."""
    hit_rates = []
    for carts, hidden_items in splits:
        suggestions = model.recommend(carts, n, include_non_products=True)
        is_hit = suggestions["item"] == pl.Series(hidden_items)[suggestions["cart"]]
        hit_rates.append(is_hit.sum() / len(carts))
    return np.mean(hit_rates)


def _evaluate_dataset(baskets, n):
    """Return the hit rates of popularity, the best EASE and basketry, and basketry's settings."""
    split_index = int(0.8 * len(baskets))
    train = baskets[:split_index]
    test_rows = [row for row in baskets[split_index:] if len(row) > 1]
    splits = [_split_leave_one_out(test_rows, seed) for seed in SEEDS]
    code_by_item = {item: code for code, item in enumerate(baskets.items)}
    train_matrix = _to_sparse_matrix(list(train), code_by_item)
    gram = (train_matrix.T @ train_matrix).toarray()
    # The prior only breaks ties: by popularity, and then by code.
    prior = 1e-12 * train_matrix.sum(axis=0) + 1e-18 * np.arange(len(code_by_item))
    popularity_rate = _compute_hit_rate(np.zeros_like(gram), prior, splits, code_by_item, n)
    ease_rate = max(
        _compute_hit_rate(_fit_ease(gram, regularization), prior, splits, code_by_item, n)
        for regularization in EASE_REGULARIZATIONS
    )
    model = bk.Recommender.fit(train)
    return popularity_rate, ease_rate, _compute_model_hit_rate(model, splits, n), model.settings


def evaluate_accuracy():
    """Hit rate on the last 20% of baskets, against EASE with its regularization tuned on them."""
    table = MarkdownTable(
        "Hit rate", "Data", "Top", "Popularity", "EASE", "basketry", "Ratio to EASE", "Settings"
    )
    cases = (("Online Retail", 10), ("Groceries", 5), ("BMS-WebView-1", 10), ("quest-words", 10))
    for name, n in cases:
        if not is_available(name):
            continue
        baskets = load_dataset(name).read_baskets()
        popularity_rate, ease_rate, model_rate, settings = _evaluate_dataset(baskets, n)
        cells = (f"{rate:.3f}" for rate in (popularity_rate, ease_rate, model_rate))
        table.print_row(name, n, *cells, f"{model_rate / ease_rate:.1%}", settings)


def _prepare_fit(name):
    baskets = load_dataset(name).read_baskets()
    return lambda: bk.Recommender.fit(baskets), repr


def benchmark_serving():
    """Fitting, a million carts, and one cart."""
    table = MarkdownTable(
        "Recommender speed", "Data", "Fit", "Model", "A million carts", "One cart"
    )
    for name in filter(is_available, ("Online Retail", "100k-items")):
        fit, baskets = (
            measure_in_subprocess(_prepare_fit, name, min_runs=1),
            load_dataset(name).read_baskets(),
        )
        model, rng = bk.Recommender.fit(baskets), np.random.default_rng(0)
        sample = baskets[rng.integers(len(baskets), size=1_000_000)].to_polars()
        carts = sample.select(pl.col("items").list.head(10))
        cart = next(cart for cart in carts["items"] if len(cart) == 10).to_list()
        calls_seconds, _ = measure_best_time(
            lambda: [model.recommend(cart) for _ in range(CALL_COUNT)], 0
        )
        batch_seconds, _ = measure_best_time(lambda: model.recommend(carts), 0)
        table.print_row(
            name,
            fit,
            fit.summary,
            f"{batch_seconds:.2f} s",
            f"{1000 * calls_seconds / CALL_COUNT:.2f} ms",
        )
