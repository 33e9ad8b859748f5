import numpy as np
import pytest

from basketry.products.classification import ItemClassification
from tests.shop import SyntheticShop


@pytest.mark.parametrize("outlier_count", [0, 1, 6])
def test_mistyped_years_stop_no_item(outlier_count):
    shop = SyntheticShop()
    shop.add_item("fan", 0.1 * (shop.days < 150))
    shop.add_item("idle for 24 days", 0.1 * (shop.days < 340))
    shop.days[:outlier_count] = 6500 + 400 * np.arange(outlier_count)
    for item in ("fan", "idle for 24 days"):
        shop.item_masks[item][:outlier_count] = False
    data = shop.read()._data
    assert data.catalogue.labels.filter(ItemClassification(data).is_stopped).to_list() == ["fan"]
