"""Compare both engines with brute force, including the order of results."""

import random

import numpy as np
import pytest

import basketry as bk
from basketry.mining.growth import scheduler, state, worker
from basketry.mining.growth.engine import GrowthEngine
from basketry.mining.query import Database, Query
from basketry.runtime import parallel
from tests import brute
from tests.helpers import mine_counts

KINDS = ["all", "closed", "maximal", "generators"]
ENGINES = [{"algorithm": "growth"}, {"candidates": "join"}, {"candidates": "extend"}]
DATASETS = {
    "tiny": (12, 6, 0.5, 1),
    "dense": (150, 11, 0.65, 20),
    "many rows": (5000, 20, 0.45, 330),
    "sparse": (2500, 300, 0.012, 3),
    "wide": (120, 100, 0.06, 3),
    "rare items": (700, 700, 0.006, 2),
}
"""Each value is (n_baskets, n_items, density, min_count)."""


def sample_constraints(rng, items):
    first, second, third = rng.sample(items, 3)
    choices = {
        "min_size": rng.randint(1, 2),
        "max_size": rng.randint(2, 4),
        "containing": rng.choice([[first], [first, second]]),
        "excluding": [third],
        "top": rng.choice([1, 7, 60]),
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.35}


@pytest.fixture
def small_buffers(monkeypatch):
    """Shrink time slices and buffers, so that searches often pause, split and reallocate."""
    monkeypatch.setattr(scheduler, "SLICE_STEPS", 3000)
    for name, size in (("INITIAL_ARENA_LENGTH", 16), ("INITIAL_FRAMES", 2), ("BATCH_CELLS", 200)):
        monkeypatch.setattr(worker, name, size)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dataset", DATASETS)
def test_engines_agree_with_brute_force(dataset, kind, compiled, small_buffers):
    for seed in range(4):
        rng = random.Random(f"{dataset} {kind} {seed}")
        *generator_arguments, min_count = DATASETS[dataset]
        rows = brute.generate_baskets(rng, *generator_arguments)
        baskets = bk.read_baskets(rows)
        options = {"kind": kind, **(sample_constraints(rng, baskets.items) if seed else {})}
        expected = brute.find_itemsets(rows, min_count, **options)
        for engine in ENGINES:
            for threads in (1, 2):
                assert (
                    mine_counts(baskets, min_count=min_count, threads=threads, **engine, **options)
                    == expected
                )
        if "top" not in options:
            sizes = np.bincount([len(itemset) for itemset, _ in expected])
            size_counts = bk.count_itemsets(
                baskets, min_count=min_count, algorithm="growth", threads=3, **options
            )
            assert size_counts == {size: n for size, n in enumerate(sizes) if n}


@pytest.mark.parametrize("kind", KINDS)
def test_constraints_on_small_inputs_agree_with_brute_force(kind, execution_mode):
    for seed in range(40):
        rng = random.Random(seed)
        rows = [
            *brute.generate_baskets(rng, rng.randint(1, 14), 6, rng.uniform(0.2, 0.9)),
            [0, 1, 2],
        ]
        baskets, min_count = bk.read_baskets(rows), rng.randint(1, 3)
        options = {"kind": kind, **sample_constraints(rng, baskets.items)}
        for algorithm in ("apriori", "growth"):
            assert mine_counts(
                baskets, min_count=min_count, algorithm=algorithm, **options
            ) == brute.find_itemsets(rows, min_count, **options)


def test_datasets_cover_every_database_representation(compiled, monkeypatch):
    representations, run = set(), worker.SearchWorker.run

    def run_single_step(self, step_budget, search_kernel):
        run(self, 1, search_kernel)
        representations.update(self.frames["representation"][1:].tolist())

    monkeypatch.setattr(worker.SearchWorker, "run", run_single_step)
    for dataset, (*generator_arguments, min_count) in DATASETS.items():
        baskets = bk.read_baskets(
            brute.generate_baskets(random.Random(f"{dataset} all 0"), *generator_arguments)
        )
        with parallel.limit_threads(1):
            GrowthEngine(
                Database(baskets._data.lists, baskets._data.item_counts),
                Query(min_count),
                np.inf,
                writes_records=False,
            ).count_by_size()
    assert representations == {state.SPARSE, state.BITSETS, state.MASKS, state.TABLE}


def test_result_is_independent_of_basket_and_item_order():
    rng = random.Random(1)
    rows = brute.generate_baskets(rng, 80, 9, 0.5)
    shuffled = [rng.sample(row, len(row)) for row in rng.sample(rows, len(rows))]
    assert (
        bk.association_rules(rows, min_count=4)
        .to_polars()
        .equals(bk.association_rules(shuffled, min_count=4).to_polars())
    )


def test_streamed_results_agree_with_brute_force(compiled, small_buffers, monkeypatch, tmp_path):
    monkeypatch.setattr("basketry.mining.search.STREAM_BATCH_SIZE", 100)
    rows = [*brute.generate_baskets(random.Random(2), 150, 11, 0.65), *[list(range(20, 35))] * 20]
    options = {"min_count": 20, "max_results": None, "ordered": False, "algorithm": "growth"}
    streamed = bk.frequent_itemsets(rows, **options)
    streamed.write(tmp_path / "itemsets.parquet")
    loaded = bk.load(tmp_path / "itemsets.parquet")
    assert dict(loaded) == brute.count_frequent_itemsets(rows, 20)
    assert len(streamed) == len(loaded)
    expected = brute.find_rules(rows, 20, 0.9, excluding=range(20, 35))
    options["excluding"] = range(20, 35)
    assert (
        brute.to_rule_rows(
            bk.association_rules(loaded, min_confidence=0.9, excluding=range(20, 35))
        )
        == expected
    )
    bk.association_rules(rows, min_confidence=0.9, **options).write(tmp_path / "rules.parquet")
    assert sorted(brute.to_rule_rows(bk.load(tmp_path / "rules.parquet"))) == sorted(expected)
