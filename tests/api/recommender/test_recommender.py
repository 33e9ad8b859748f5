import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests import brute


def test_suggestions_are_unique_and_exclude_cart_items():
    model = bk.Recommender.from_rules(
        bk.association_rules(brute.parse_baskets("abc*3"), min_count=1)
    )
    assert model.recommend(["a", "b", "new"]).select("item", "because").rows() == [("c", ["a"])]


def test_one_unknown_cart_gets_popular_items_but_several_raise(orders):
    model = bk.Recommender.fit(orders)
    popular = [
        item for item, _ in Counter(item for basket in orders for item in basket).most_common(2)
    ]
    for cart in (["new"], [[]]):
        assert model.recommend(cart, 2).select("item", "score", "because").rows() == [
            (item, 0, []) for item in popular
        ]
    with pytest.raises(bk.InputError, match="P101"):
        model.recommend([["P101"], ["P102"]])


def test_carts_are_read_from_any_container_and_letter_case(orders):
    model = bk.Recommender.fit(orders)
    lines = bk.read_baskets(
        pl.DataFrame({"cart": ["cart 1"], "item": ["Gin"]}), basket="cart", item="item"
    )
    assert model.recommend(lines, 1).select("cart", "item").rows() == [("cart 1", "tonic water")]
    assert model.recommend({"GIN"}, 3).equals(
        model.recommend(pl.DataFrame({"items": [["gin"]]}), 3)
    )


def test_loaded_model_gives_identical_output_from_several_threads(orders, tmp_path, execution_mode):
    model = bk.Recommender.fit(orders)
    model.save(tmp_path / "model.parquet")
    loaded = bk.Recommender.load(tmp_path / "model.parquet")
    expected = model.recommend(orders[:150])
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: loaded.recommend(orders[:150]), range(8))
        assert all(result.equals(expected) for result in results)


def test_evaluation_metrics_match_analytic_values():
    model = bk.Recommender.fit(brute.parse_baskets("ab*20, cd*20, z*100"))
    evaluation = model.evaluate([*brute.parse_baskets("ab*30, cd*30, xy*20, a*5")], n=1)
    assert (
        evaluation.n_carts,
        evaluation.hit_rate,
        evaluation.model.mean_reciprocal_rank,
        evaluation.popularity.hit_rate,
    ) == (80, 0.75, 0.75, 0)
    assert evaluation.model.hit_rate_interval == pytest.approx((0.645, 0.832), abs=1e-3)
    assert (evaluation.popularity.coverage, evaluation.beats_popularity) == (0.2, True)


def test_model_of_random_baskets_does_not_beat_popularity():
    rng = random.Random(0)
    rows = [rng.sample(range(20), 3) for _ in range(1500)]
    evaluation = bk.Recommender.fit(rows[:1000]).evaluate(rows[1000:], 3)
    assert not evaluation.beats_popularity
    assert "no better than popularity" in repr(evaluation)


def test_hit_rate_on_online_retail_is_close_to_ease_baseline(online_retail):
    n_training = int(0.8 * len(online_retail))
    evaluation = bk.Recommender.fit(online_retail[:n_training]).evaluate(online_retail[n_training:])
    assert evaluation.model.hit_rate_interval[1] > 0.31


@pytest.mark.parametrize(
    "cart",
    [
        np.array([1, 3]),
        list(np.array([1, 3])),
        pd.Series([1.0, 3.0, None]),
        pl.Series([1, 3]),
        [1, None, 3],
    ],
)
def test_array_of_items_is_one_cart(cart):
    model = bk.Recommender.fit([[1, 2], [1, 2, 3], [4]])
    assert model.recommend(cart, 1).select("cart", "item").rows() == [(0, 2)]


def test_list_of_strings_is_read_as_a_cart_and_not_as_paths(
    orders, write_file, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    path, model = write_file("pasta\n", "gin"), bk.Recommender.fit(orders)
    assert model.recommend(["gin"], n=1)["item"].to_list() == ["tonic water"]
    assert model.recommend(["-"], n=1)["score"].to_list() == [0]
    assert model.recommend([path], n=1)["item"].to_list() == ["pasta sauce"]


def test_fit_rejects_basket_above_size_limit():
    with pytest.raises(bk.InputError, match="max_basket_size=15000") as raised:
        bk.Recommender.fit([list(range(100_000)), [1, 2]])
    assert raised.value.code == ErrorCode.INPUT_TOO_LARGE
