import pickle
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline

import basketry as bk
from basketry.errors import ErrorCode
from basketry.sklearn import ItemsetFeatures
from tests import brute


@pytest.mark.parametrize("seed", range(4))
def test_features_match_brute_force(seed, monkeypatch):
    monkeypatch.setattr("basketry.sklearn.features._BASKETS_PER_BATCH", 7)
    rng = random.Random(seed)
    training = brute.generate_baskets(rng, 40, 8, 0.4)
    test_baskets = [*brute.generate_baskets(rng, 30, 10, 0.4), []]
    features = pickle.loads(pickle.dumps(ItemsetFeatures(min_count=3).fit(training)))
    expected = [[set(items) <= set(row) for items in features.itemsets_] for row in test_baskets]
    assert features.transform(test_baskets).toarray().tolist() == expected


def test_each_fold_mines_its_own_training_baskets_and_learns_an_interaction():
    baskets = brute.generate_baskets(random.Random(0), 300, 6, 0.5)
    labels = [(0 in row) != (1 in row) for row in baskets]
    pipeline = make_pipeline(ItemsetFeatures(0.12), LogisticRegression(alpha=1e-4))
    folds = cross_validate(
        pipeline, baskets, labels, cv=KFold(3), return_estimator=True, return_indices=True
    )
    assert folds["test_score"].min() > 0.95
    for fitted, rows in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        expected = bk.frequent_itemsets([baskets[row] for row in rows], 0.12)
        assert fitted[0].itemsets_ == expected.to_polars()["items"].to_list()


def test_transform_reuses_fitted_bins_and_requires_one_basket_per_row():
    table = pd.DataFrame({"age": np.linspace(0, 99, 50), "sex": ["f", "m"] * 25})
    features = ItemsetFeatures(max_size=1, reading={"layout": "table", "bins": 2}).fit(table)
    assert (features.transform(table.tail(3)) != features.transform(table)[-3:]).nnz == 0
    texts = ["tea time", "tea time", "", "jam"]
    assert ItemsetFeatures(top=1, reading={"layout": "text"}).fit_transform(texts).shape == (4, 1)
    lines = pd.DataFrame({"order": [1, 1], "item": ["a", "b"]})
    with pytest.raises(bk.InputError) as raised:
        ItemsetFeatures(reading={"basket": "order", "item": "item"}).fit(lines)
    assert raised.value.code == ErrorCode.WRONG_CONTENT


def build_survey(row_count=60):
    rng = random.Random(0)
    choices = {
        "member": ["yes", "no"],
        "likes": ["Books;Games", "Games", "Music;Books", "Books", "Games;Music"],
        "zip": ["01234", "20095", "80331"],
        "income": ["1,250", "980.50", "2,400", "refused"],
        "size": [1.0, 1.5, 2.0],
    }
    columns = {name: rng.choices(values, k=row_count) for name, values in choices.items()}
    return pd.DataFrame({"id": range(row_count), **columns})


@pytest.mark.parametrize(
    ("columns", "reading"),
    [
        (slice(None), {"layout": "table"}),
        (slice(None), {"layout": "table", "bins": {"size": None}}),
        (slice(2, 3), None),
        (slice(None), {"item_list": "likes"}),
    ],
)
def test_row_has_the_same_features_alone_and_in_a_batch(columns, reading):
    survey = build_survey().iloc[:, columns]
    features = ItemsetFeatures(min_count=1, max_size=1, reading=reading).fit(survey)
    batch = features.transform(survey).toarray()
    assert batch.sum(axis=0).min() > 0
    single_rows = [features.transform(survey[row : row + 1]).toarray()[0] for row in range(15)]
    assert np.array_equal(single_rows, batch[:15])


def test_column_count_is_recorded_and_checked():
    survey = build_survey()
    features = ItemsetFeatures(reading={"layout": "table"}).fit(survey)
    assert (features.n_features_in_, list(features.feature_names_in_)) == (6, list(survey))
    onehot = np.eye(4, dtype=bool)
    with pytest.raises(ValueError, match="3 features"):
        ItemsetFeatures(min_count=1).fit(onehot).transform(onehot[:, :3])


def test_lists_and_one_hot_frames_give_the_same_features():
    lists = [["tea", "jam"], ["tea"], ["jam"]]
    frame = pd.DataFrame({"tea": [True, True, False], "jam": [True, False, True]})
    for training, test_input in ((lists, frame), (frame, lists)):
        features = ItemsetFeatures(min_count=1).fit(training)
        assert (features.transform(test_input) != features.transform(training)).nnz == 0
