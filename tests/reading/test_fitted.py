import polars as pl
import pytest

import basketry as bk
from tests.exports import generate_sales

LINES = generate_sales(200).with_columns(
    pl.col("time").dt.strftime("%d/%m/%Y %R"), kind=pl.col("item") % 5
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A stored model whose item column is not the one that inference would choose."""
    path = tmp_path_factory.mktemp("model") / "model.parquet"
    bk.Recommender.fit(bk.read_baskets(LINES, basket="order", item="kind")).save(path)
    return bk.Recommender.load(path)


@pytest.mark.parametrize("is_file", [False, True])
def test_model_applies_its_fitted_reading_to_one_cart(model, is_file, write_file):
    cart = LINES.head(1)
    source = write_file(cart.write_csv()) if is_file else cart
    assert model.recommend(source).drop("cart").equals(model.recommend(cart["kind"]).drop("cart"))
    # The cart's date, 03/01/2024, is ambiguous without the fitted order of day and month.
    assert model.read_baskets(source).times[0] == generate_sales(200)["time"][0]


def test_fitted_reading_is_ignored_for_data_with_other_columns(model):
    carts = pl.DataFrame({"cart": [1, 1, 2], "sku": [0, 1, 2]})
    assert list(model.read_baskets(carts, item="sku", basket="cart")) == [[0, 1], [2]]
    assert list(model.read_baskets([[0, 1], [2]])) == [[0, 1], [2]]
    assert list(model.read_baskets(carts.rename({"sku": "kind"}), basket="cart")) == [[0, 1], [2]]


def test_model_stems_new_texts(tmp_path):
    posts = pl.DataFrame({"id": [1, 2, 3], "post": ["flu shots", "flu shots hurt", "tea"]})
    baskets = bk.read_baskets(posts, text="post", stem=True, stop_words=iter(["hurt"]))
    bk.Recommender.fit(baskets).save(tmp_path / "model.parquet")
    model = bk.Recommender.load(tmp_path / "model.parquet")
    assert model.recommend(pl.DataFrame({"post": ["a shot"]}), 1)["item"].to_list() == ["flu"]


def test_customer_ids_keep_their_source_form_and_match_after_normalization(write_file):
    path = write_file(generate_sales(200).with_columns(pl.col("customer") * 1.0).write_csv())
    history = bk.read_baskets(path)
    model, source_ids = (
        bk.Recommender.fit(history),
        pl.read_csv(path, infer_schema=False)["customer"],
    )
    assert set(model.next_basket(history)["customer"]) == set(source_ids)
    exact, loose = (
        model.next_basket(history, customer=name).drop("customer")
        for name in (source_ids[0], int(float(source_ids[0])))
    )
    assert (exact.equals(loose), exact["score"].sum() > 0) == (True, True)


def test_integer_and_float_spellings_are_one_customer(write_file):
    path = write_file("order,item,customer\n1,tea,17850\n2,tea,17850.0\n3,jam,12.0\n")
    baskets = bk.read_baskets(path, basket="order", item="item", customer="customer")
    assert baskets.customers.to_list() == ["17850", "17850", "12.0"]


def test_model_fitted_on_order_lines_accepts_one_cart_per_row(model):
    carts = pl.DataFrame({"order": [1, 2], "kind": [[0, 1], [2]]})
    assert list(model.read_baskets(carts)) == [[0, 1], [2]]
