import numpy as np
import polars as pl

import basketry as bk
from tests.shop import SyntheticShop


def build_lines_with_postage():
    shop = SyntheticShop(2000)
    shop.add_item("Postage", np.where(shop.add_item("sofa", 0.15), 0.8, 0.02))
    return shop.build_lines()


def test_postage_is_no_product_in_receipts_with_times():
    items = pl.col("item").str.join(";").alias("items")
    receipts = build_lines_with_postage().group_by("order").agg(pl.col("time").first(), items)
    assert len(bk.discover_rules(receipts, include_non_products=True)) == 2
    assert len(bk.discover_rules(receipts)) == 0


def test_category_of_only_non_products_is_no_product():
    kind = pl.col("item").replace({"Postage": "Other", "sofa": "Furniture"}) + " range"
    baskets = bk.read_baskets(build_lines_with_postage().with_columns(kind=kind), category="kind")
    assert len(bk.discover_rules(baskets, max_size=2, include_non_products=True)) > 2
    assert len(bk.discover_rules(baskets, max_size=2)) == 0
