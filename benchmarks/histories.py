"""Suggestions with a customer's history: accuracy against baselines and TIFU-KNN, and speed.

A model is fitted on the first 80% of baskets by time, and those are the history. TIFU-KNN is from Hu
et al., "Modeling Personalized Item Frequency Information for Next-basket Recommendation" (2020).
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import basketry as bk
from benchmarks.datasets import SHOP_PATHS, read_shop
from benchmarks.measuring import MarkdownTable, measure_best_time, measure_in_subprocess

SEEDS, TOP = range(5), 10

# The search grid for TIFU-KNN's hyperparameters.
GROUP_COUNTS = (3, 7, 15)
BASKET_DECAYS = (0.9, 1.0)
GROUP_DECAYS = (0.6, 0.8, 0.9)
NEIGHBOUR_COUNTS = (100, 300, 900)
OWN_WEIGHTS = (0.2, 0.5, 0.7, 0.9)


def _split_by_time(baskets, train_fraction=0.8):
    split_time = baskets.times.sort()[int(train_fraction * len(baskets))]
    return baskets.between(None, split_time), baskets.between(split_time, None)


def _to_customer_frame(baskets):
    """Return the non-empty baskets that have a customer, in time order."""
    frame = baskets.to_polars().with_columns(customer=baskets.customers, time=baskets.times)
    return frame.drop_nulls("customer").filter(pl.col("items").list.len() > 0).sort("time", "id")


def _compute_recall(suggestions, train, test):
    """Return the mean recall of (customer, item) rows on each `train` customer's first `test` basket."""
    next_baskets = (
        _to_customer_frame(test)
        .join(_to_customer_frame(train), on="customer", how="semi")
        .sort("time", "id")
        .unique("customer", keep="first", maintain_order=True)
    )
    suggestion_lists = suggestions.group_by("customer").agg("item")
    recall = pl.col("items").list.set_intersection("item").list.len() / pl.col("items").list.len()
    # A fixed row order makes the sum reproducible, and with it the tie-breaking in tuning.
    scored_baskets = next_baskets.join(suggestion_lists, on="customer", maintain_order="left")
    return scored_baskets.select(recall.sum()).item() / len(next_baskets)


class _FrequencyBaselines:
    """Next-basket baselines built on each customer's item frequency vector."""

    def __init__(self, baskets):
        frame = _to_customer_frame(baskets).with_columns(
            age=pl.int_range(pl.len()).reverse().over("customer"),  # 0 is the latest basket
            basket_count=pl.len().over("customer"),
        )
        self.lines = frame.explode("items")
        self.customers, self.items = (
            self.lines[name].unique().sort() for name in ("customer", "items")
        )
        self._coordinates = [
            self.lines[name].rank("dense").to_numpy() - 1 for name in ("customer", "items")
        ]

    def recommend_most_frequent(self):
        """Return each customer's most frequent items, with ties broken by overall popularity."""
        counts = self._build_matrix(np.ones(len(self.lines))).toarray()
        return self._select_top_items(counts + counts.sum(axis=0) / counts.sum())

    def iter_tifu_knn(self, group_count, basket_decay, group_decay, neighbour_count, own_weights):
        """Yield TIFU-KNN's suggestions for each weight of the customer's own vector."""
        ages, basket_counts = self.lines["age"].to_numpy(), self.lines["basket_count"].to_numpy()
        group_ages = ages * np.minimum(group_count, basket_counts) // basket_counts
        vectors = self._build_matrix(basket_decay**ages * group_decay**group_ages / basket_counts)
        gram = (vectors @ vectors.T).toarray()
        distances = gram.diagonal()[None, :] - 2 * gram  # squared, less a constant in each row
        np.fill_diagonal(distances, np.inf)
        neighbour_weights = np.zeros_like(gram)
        neighbour_indices = distances.argsort(axis=1)[:, :neighbour_count]
        np.put_along_axis(neighbour_weights, neighbour_indices, 1 / neighbour_count, axis=1)
        own_vectors, neighbour_means = vectors.toarray(), (vectors.T @ neighbour_weights.T).T
        for weight in own_weights:
            yield self._select_top_items(weight * own_vectors + (1 - weight) * neighbour_means)

    def _build_matrix(self, line_weights):
        """Sum `line_weights` into a sparse matrix of shape (customers, items)."""
        return csr_array((np.asarray(line_weights, np.float32), self._coordinates))

    def _select_top_items(self, scores):
        """Return (customer, item) rows for the `TOP` highest `scores` of each customer."""
        item_indices = np.argpartition(-scores, TOP, axis=1)[:, :TOP]
        return pl.DataFrame(
            {
                "customer": self.customers.gather(np.arange(len(scores)).repeat(TOP)),
                "item": self.items[item_indices.ravel()],
            }
        )


def _run_tuned_tifu_knn(baskets):
    """Return TIFU-KNN's suggestions, tuned by coordinate search on the last fifth of `baskets`."""
    train, validation = _split_by_time(baskets)
    baselines, best_parameters, recalls = _FrequencyBaselines(train), [7, 0.9, 0.8, 300], {}
    for index, values in enumerate((GROUP_COUNTS, BASKET_DECAYS, GROUP_DECAYS, NEIGHBOUR_COUNTS)):
        for value in values:
            parameters = (*best_parameters[:index], value, *best_parameters[index + 1 :])
            if (*parameters, OWN_WEIGHTS[0]) in recalls:
                continue
            trials = baselines.iter_tifu_knn(*parameters, OWN_WEIGHTS)
            for weight, suggestions in zip(OWN_WEIGHTS, trials, strict=True):
                recalls[*parameters, weight] = _compute_recall(suggestions, train, validation)
        *best_parameters, best_weight = max(recalls, key=recalls.get)
    return next(_FrequencyBaselines(baskets).iter_tifu_knn(*best_parameters, [best_weight]))


def evaluate_history_accuracy():
    """Hit rate and next-basket recall for known customers, against baselines and TIFU-KNN."""
    results = {}
    for name in SHOP_PATHS:
        baskets = read_shop(name)
        train, test = _split_by_time(baskets)
        results[name] = baskets, train, test, bk.Recommender.fit(train)
    table = MarkdownTable(
        "Hit rate at 10", "Data", "History", "Own most frequent", "Cart alone", "basketry", "Gain"
    )
    for name, (baskets, train, test, model) in results.items():
        for history_name, history in (("the first 80%", train), ("up to each cart", baskets)):
            runs = [
                model.evaluate(test, history=history, seed=seed, include_non_products=True)
                for seed in SEEDS
            ]
            scores = [(run.own_items, run.cart_alone, run.model) for run in runs]
            rates = np.mean([[score.hit_rate for score in row] for row in scores], axis=0)
            table.print_row(
                name,
                history_name,
                *(f"{rate:.3f}" for rate in rates),
                f"{rates[2] / rates[1]:.2f}x",
            )
    table = MarkdownTable(
        "Next basket, recall at 10",
        "Data",
        "Own most frequent",
        "TIFU-KNN",
        "basketry",
        "Gain over TIFU-KNN",
    )
    for name, (_, train, test, model) in results.items():
        suggestion_frames = (
            _FrequencyBaselines(train).recommend_most_frequent(),
            _run_tuned_tifu_knn(train),
            model.next_basket(train, include_non_products=True),
        )
        recalls = [_compute_recall(frame, train, test) for frame in suggestion_frames]
        table.print_row(
            name, *(f"{recall:.3f}" for recall in recalls), f"{recalls[2] / recalls[1]:.2f}x"
        )


def _prepare_fit(name):
    baskets = read_shop(name)
    return lambda: bk.Recommender.fit(baskets), repr


def benchmark_history_speed():
    """Fitting, a million carts of up to 10 items with their histories, and one cart."""
    table = MarkdownTable("Speed with a history", "Data", "Fit", "A million carts", "One cart")
    for name in SHOP_PATHS:
        fit, baskets = measure_in_subprocess(_prepare_fit, name, min_runs=1), read_shop(name)
        model, rows = bk.Recommender.fit(baskets), _to_customer_frame(baskets)
        sample = rows.sample(1_000_000, with_replacement=True, seed=0).with_row_index("cart")
        lines = sample.select(
            "cart", "customer", "time", item=pl.col("items").list.head(10)
        ).explode("item")
        carts = bk.read_baskets(lines, basket="cart", item="item", customer="customer", time="time")
        calls = sample.head(100).select(pl.col("items").list.head(10), "customer").rows()
        batch_seconds, _ = measure_best_time(lambda: model.recommend(carts, history=baskets), 0)
        calls_seconds, _ = measure_best_time(
            lambda: [
                model.recommend(cart, history=baskets, customer=customer)
                for cart, customer in calls
            ],
            0,
        )
        table.print_row(
            name, fit, f"{batch_seconds:.1f} s", f"{1000 * calls_seconds / len(calls):.2f} ms"
        )
