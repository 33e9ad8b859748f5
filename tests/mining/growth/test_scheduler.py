"""Result limits bound the memory of a search. `benchmarks` measures the cost of each failure."""

import math

import numpy as np
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.mining import query
from basketry.mining.growth import engine, worker
from basketry.mining.search import mine_itemsets


def test_item_limit_rejects_long_itemsets_below_max_results(monkeypatch, compiled):
    one_hot = np.hstack(
        [np.random.default_rng(0).random((200, 12)) < 0.7, np.ones((200, 300), bool)]
    )
    options = {"kind": "closed", "algorithm": "growth"}
    expected = bk.frequent_itemsets(one_hot, min_count=5, **options).to_polars()
    monkeypatch.setattr(worker, "BATCH_CELLS", 1000)
    monkeypatch.setattr(engine, "_MAX_UNCHECKED_BATCHES", 2)
    assert bk.frequent_itemsets(one_hot, min_count=5, **options).to_polars().equals(expected)

    monkeypatch.setattr(query, "MAX_RESULTS", 10_000)
    assert len(expected) < 10_000
    with pytest.raises(bk.TooManyResults) as raised:
        bk.frequent_itemsets(one_hot, min_count=5, max_results=10_000, **options)
    assert bk.frequent_itemsets(
        one_hot, min_count=raised.value.min_count, max_results=10_000, **options
    )

    baskets = bk.read_baskets(one_hot)._data
    data = query.Database(baskets.lists, baskets.item_counts)
    with pytest.raises(query.ResultLimitExceeded) as raised:
        mine_itemsets(data, query.Query(min_count=5, **options), 10_000)
    assert raised.value.is_item_limit


def test_big_integer_counts_are_exact_up_to_the_digit_limit():
    size_counts = bk.count_itemsets([list(range(2000))] * 2, min_count=1)
    assert (sum(size_counts.values()), size_counts[1000]) == (2**2000 - 1, math.comb(2000, 1000))
    with pytest.raises(bk.TooManyResults, match=r"10\^1000") as raised:
        bk.count_itemsets([list(range(20_000))] * 2, min_count=1)
    assert raised.value.options == ["kind", "max_size"]


def test_unlimited_result_too_large_to_list_raises_out_of_memory():
    with pytest.raises(bk.BasketryError) as raised:
        bk.frequent_itemsets([list(range(70))], min_count=1, max_results=None)
    assert raised.value.code == ErrorCode.OUT_OF_MEMORY
