import json
from pathlib import Path

import numpy as np
import polars as pl

import basketry as bk
from basketry.core.item_lists import ItemLists
from basketry.recommending.rule_weights import Hyperparameters
from basketry.recommending.storage import deserialize_model, serialize_model

RELEASED_MODEL = Path(__file__).parents[1] / "fixtures/recommender-2.parquet"


def read_metadata(path):
    return json.loads(pl.read_parquet_metadata(path)["basketry"])


def test_released_model_is_saved_again_with_the_same_keys_and_values(tmp_path):
    bk.Recommender.load(RELEASED_MODEL).save(path := tmp_path / "model.parquet")
    actual, expected = read_metadata(path), read_metadata(RELEASED_MODEL)
    assert set(expected["blends"]) == {"cart_blend"}
    for key in ("settings", "popularity", "adds_up", "sales", "blends"):
        assert actual[key] == expected[key], key


def test_next_basket_reranker_has_its_released_key():
    metadata = read_metadata(RELEASED_MODEL)
    metadata["blends"] = {"next_blend": metadata["blends"]["cart_blend"]}
    no_antecedents = ItemLists.from_matrix(np.empty((0, 1), np.int32))
    model = deserialize_model(no_antecedents, np.empty(0, np.int32), np.empty(0), metadata)
    assert model.cart_reranker is None
    assert model.next_basket_reranker is not None
    assert serialize_model(model)["blends"] == metadata["blends"]


def test_hyperparameters_have_their_released_keys_in_settings(monkeypatch):
    assert bk.Recommender.fit([["tea", "jam"]]).settings == {"n_baskets": 1, "penalty": 20}
    monkeypatch.setattr(
        "basketry.recommending.training.HYPERPARAMETER_GRID",
        [Hyperparameters(confidence_exponent=3)],
    )
    assert bk.Recommender.fit([["tea", "jam"]]).settings == {"n_baskets": 1, "power": 3}
