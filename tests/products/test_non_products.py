import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.api.recommender import recommender
from basketry.products.classification import ItemClassification
from tests.shop import SyntheticShop


def find_non_products(baskets):
    data = baskets._data
    return data.catalogue.labels.filter(ItemClassification(data).is_non_product).to_list()


def read_shop_with_item(name, price, *, is_sold_alone=False):
    """Return a shop with prices of 3, in which `name` is in a quarter of the baskets with a product."""
    shop = SyntheticShop(2000)
    has_product = np.any(list(shop.item_masks.values()), axis=0)
    shop.add_item(name, 0.25 * (has_product | is_sold_alone))
    prices = pl.when(pl.col("item") == name).then(price).otherwise(3.0)
    return bk.read_baskets(
        shop.build_lines().with_columns(price=prices), basket="order", item="item", price="price"
    )


def test_only_entire_charge_names_are_conclusive():
    charges = [
        *("POSTAGE", "DOTCOM POSTAGE", "Next Day Carriage", "Bank Charges", "AMAZON FEE", "Manual"),
        *(
            "Tip",
            "Gift wrapping",
            "Bag fee",
            "VAT 20%",
            "Gift Voucher £10.00",
            "COUPONS/STORE & MFG",
        ),
        *("Versandkosten", "Frais de port", "Gastos de envío", "Envio", "Taxa de entrega", "送料"),
    ]
    products = [
        *("POSTAGE STAMP MUG", "asparagus tips", "Q-Tips", "BAG", "phone charger", "Vat 69"),
        *("Delivery bag", "FRENCH CARRIAGE LANTERN", "Fromage frais", "Deposit", "Gift card"),
    ]
    lines = pl.DataFrame({"item": charges + products}).with_row_index("basket")
    baskets = bk.read_baskets(lines, basket="basket", item="item")
    assert set(find_non_products(baskets)) == set(charges)


@pytest.mark.parametrize(
    ("name", "price", "is_sold_alone", "expected"),
    [
        ("X17", 0.1, False, True),
        ("X17", 0.1, True, False),
        ("X17", 1.0, False, False),
        ("free sample pack", 0.0, False, False),
        ("Garlic sauce", 0.1, False, False),
        ("Birthday candle", 0.1, False, False),
        ("Deposit", 3.0, False, True),
        ("Deposit", 3.0, True, False),
        ("Shipping: DHL", 5.0, False, True),
        ("Special delivery mug", 5.0, False, False),
    ],
)
def test_structure_decides_without_a_conclusive_name(name, price, is_sold_alone, expected):
    baskets = read_shop_with_item(name, price, is_sold_alone=is_sold_alone)
    assert find_non_products(baskets) == [name] * expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"label": "name"}, ["Postage"]),
        ({"level": "family"}, ["Coupon"]),
        ({"label": "name", "category": "family"}, ["Coupon", "Other", "Postage"]),
    ],
)
def test_names_come_from_labels_levels_and_categories(options, expected):
    lines = pl.DataFrame({"basket": [1, 1, 2], "sku": [10, 20, 30]})
    products = pl.DataFrame(
        {
            "sku": [10, 20, 30],
            "name": ["Tea", "Postage", "Petrol"],
            "family": ["Drinks", "Other", "Coupon"],
        }
    )
    baskets = bk.read_baskets(lines, basket="basket", item="sku", products=products, **options)
    assert find_non_products(baskets) == expected


@pytest.fixture(scope="module")
def shop_baskets():
    """A shop in which postage, cups and, until day 150, fans are associated with tea."""
    shop = SyntheticShop()
    has_tea = shop.add_item("tea", 0.2)
    shop.add_item("cup", np.where(has_tea, 0.5, 0.03))
    shop.add_item("Postage", np.where(has_tea, 0.8, 0.03))
    shop.add_item("fan", np.where(has_tea, 0.6, 0.03) * (shop.days < 150))
    return shop.read()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, set()),
        ({"include_non_products": True}, {"Postage"}),
        ({"include_stopped": True}, {"fan"}),
    ],
)
def test_companions_and_suggestions_omit_postage_and_stopped_items(shop_baskets, options, expected):
    result, model = bk.companions(shop_baskets, **options), bk.Recommender.fit(shop_baskets)
    rule_model = bk.Recommender.from_rules(
        bk.association_rules(shop_baskets, min_count=200, min_confidence=0.1)
    )
    for items in (
        result.to_polars()["item"],
        result.to_polars()["companion"],
        model.recommend(["tea"], **options)["item"],
        model.next_basket(shop_baskets, 40, **options)["item"],
        rule_model.recommend(["tea"], **options)["item"],
    ):
        assert set(items) & {"Postage", "fan"} == expected
    assert sum('"Postage"' in note for note in result.notes) == ("Postage" not in expected)
    assert sum("1 product that stopped" in note for note in result.notes) == ("fan" not in expected)


@pytest.mark.parametrize("item", ["Postage", "fan"])
def test_named_item_gets_companions(shop_baskets, item):
    assert bk.companions(shop_baskets, of=item).to_polars()["companion"][0] == "tea"


@pytest.mark.parametrize(
    ("item", "last_day", "option"),
    [("Postage", 364, "include_non_products"), ("cider", 300, "include_stopped")],
)
def test_substitutes_omit_postage_and_stopped_items(item, last_day, option):
    shop = SyntheticShop(n_customers=600)
    is_buyer, is_first_choice = shop.customers < 100, shop.sample_orders(0.5)
    shop.add_item("beer", 0.7 * (is_buyer & is_first_choice))
    shop.add_item(item, 0.7 * (is_buyer & ~is_first_choice & (shop.days < last_day)))
    baskets = shop.read()
    assert len(bk.substitutes(baskets)) == 0
    assert len(bk.substitutes(baskets, **{option: True})) == 1
    assert bk.substitutes(baskets, of=item).to_polars()["substitute"].to_list() == ["beer"]


def test_postage_in_a_cart_is_not_a_reason(shop_baskets):
    model = bk.Recommender.fit(shop_baskets)
    assert model.recommend(["cup", "Postage"]).equals(model.recommend(["cup"]))


def test_evaluation_hides_no_postage():
    lines = pl.DataFrame({"basket": [1, 1, 1], "item": ["tea", "jam", "Postage"]})
    lines = pl.concat(lines.with_columns(basket=basket) for basket in range(30))
    baskets = bk.read_baskets(lines, basket="basket", item="item")
    assert bk.Recommender.fit(baskets).evaluate(baskets, n=1).model.hit_rate == 1


@pytest.mark.parametrize("has_stored_items", [True, False])
def test_loaded_model_omits_postage(shop_baskets, tmp_path, monkeypatch, has_stored_items):
    if not has_stored_items:  # as in the files of earlier releases
        serialize_model = recommender.serialize_model
        monkeypatch.setattr(
            recommender,
            "serialize_model",
            lambda model: {
                key: value for key, value in serialize_model(model).items() if key != "non_products"
            },
        )
    bk.Recommender.fit(shop_baskets).save(tmp_path / "model.parquet")
    model = bk.Recommender.load(tmp_path / "model.parquet")
    assert model.non_products == ["Postage"]
    assert "Postage" not in model.recommend(["tea"])["item"]
    assert "include_non_products=True" in model.notes[0]
