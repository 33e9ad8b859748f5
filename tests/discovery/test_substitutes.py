import pytest

import basketry as bk
from benchmarks import confounded


@pytest.mark.parametrize("name", confounded.SUBSTITUTE_NULLS)
def test_items_that_cannot_replace_each_other_are_no_substitutes(name):
    assert len(bk.substitutes(confounded.SUBSTITUTE_NULLS[name](0))) == 0


def test_items_that_customers_alternate_are_substitutes():
    baskets = confounded.read_exclusive_items(0, lambda shop: shop.rng.random(len(shop.days)) < 0.5)
    (pair,) = bk.substitutes(baskets)
    assert {pair["item"], pair["substitute"]} == {0, 1}
