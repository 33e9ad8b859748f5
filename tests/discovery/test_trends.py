from datetime import datetime

import numpy as np
import polars as pl
import pytest

import basketry as bk
from benchmarks import confounded
from tests.shop import SyntheticShop


def get_trends(baskets):
    return set(bk.discover_rules(baskets, max_size=2).to_polars()["trend"])


def test_growing_store_with_a_higher_confidence_is_no_trend():
    assert get_trends(confounded.read_store_mix(0)) == {None}


def test_stray_date_does_not_hide_a_trend():
    shop = SyntheticShop()
    has_cause = shop.add_item("a", 0.2)
    shop.add_item("b", np.where(has_cause, np.where(shop.days < 182, 0.3, 0.7), 0.03))
    last_order = np.flatnonzero(has_cause & shop.item_masks["b"])[-1]
    time = pl.when(pl.col("order") == last_order).then(datetime(2042, 1, 1)).otherwise("time")
    assert get_trends(bk.read_baskets(shop.build_lines().with_columns(time=time))) == {"rising"}


@pytest.mark.parametrize(("n_years", "expected"), [(1, "rising"), (3, None)])
def test_season_is_controlled_for_with_two_years(n_years, expected):
    shop = SyntheticShop(12_000, n_days=365 * n_years)
    confidences = np.where(shop.days % 365 < 182, 0.2, 0.9)
    shop.add_item("b", np.where(shop.add_item("a", 0.2), confidences, 0.03))
    assert get_trends(shop.read()) == {expected}


def test_trend_of_a_recent_launch_may_be_seasonal():
    shop = SyntheticShop(12_000, n_days=760)
    has_cause = shop.add_item("a", 0.2 * (shop.days >= 400))
    shop.add_item("b", np.where(has_cause, np.where(shop.days < 580, 0.3, 0.8), 0.03))
    rules = bk.discover_rules(shop.read(), max_size=2)
    assert set(rules.to_polars().select("trend", "may_be_seasonal").rows()) == {("rising", True)}
