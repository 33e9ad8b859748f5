import pickle

import numpy as np
import polars as pl
import pytest

import basketry as bk
from basketry.core.item_lists import ItemLists
from basketry.discovery.group_tests import build_group_test
from basketry.discovery.notes import WEAK_TEST_NOTE
from basketry.discovery.rule_tests import RuleTester
from basketry.statistics.confounders import ConfounderRole
from basketry.statistics.significance_results import RejectionReason
from benchmarks import confounded, nulls
from tests.shop import SyntheticShop, get_itemsets

NO_CONFOUNDERS = {"customer": False, "time": False, "control": False}
PAIR_AB = frozenset("ab")


def simulate_season(shop):
    """Like each `simulate_` function, return an item's probability in each order."""
    return np.where((shop.days > 150) & (shop.days < 210), 0.5, 0.002)


def simulate_late_launch(shop):
    return (shop.days >= 355) * 0.6


def simulate_one_store(shop):
    return np.where(shop.stores == 2, 0.5, 0.002)


def simulate_one_store_and_quarter(shop):
    return np.where((shop.stores == 2) & (shop.days // 91 == 1), 0.6, 0.002)


def simulate_one_customer(shop):
    shop.customers[::50] = 7779
    return np.where(shop.customers == 7779, 1, 0.005)


def simulate_three_customers(shop):
    shop.customers[::40] = 7779 + np.arange(len(shop.customers[::40])) % 3
    return np.where(shop.customers >= 7779, 1, 0.005)


def simulate_anonymous_channel(shop):
    shop.customers[shop.sample_orders(0.15)] = np.nan
    return np.where(np.isnan(shop.customers), 0.5, 0.002)


def simulate_two_customers(shop):
    """Assign the orders to two customers, and return the mask of the second one's orders."""
    shop.customers %= 2
    return shop.customers > 0


def find_rejecting_stratification(rules, antecedent, consequent):
    """Return the stratification under which the search behind `rules` rejects a rule of two items."""
    search, labels = rules._context.search, rules._context.catalogue.labels.to_list()
    tester, rule = RuleTester.from_rules(
        search.stratified_test,
        ItemLists.from_matrix(np.array([[labels.index(antecedent)]])),
        np.array([labels.index(consequent)]),
    )
    (reason,) = search.test_rules(tester, rule).reasons
    assert reason >= RejectionReason.STRATIFICATION
    return search.stratified_test.confounders.stratifications[
        reason - RejectionReason.STRATIFICATION
    ]


@pytest.mark.parametrize(
    ("simulate_confounder", "role", "detail"),
    [
        (simulate_season, ConfounderRole.TIME, "week"),
        (simulate_late_launch, ConfounderRole.TIME, "week"),
        (simulate_one_store, ConfounderRole.CONTROL, '"store"'),
        (simulate_one_store_and_quarter, ConfounderRole.CONTROL, '"store"'),
        (simulate_one_customer, ConfounderRole.CUSTOMER, " 1 customer"),
        (simulate_three_customers, ConfounderRole.CUSTOMER, " customers"),
        (simulate_anonymous_channel, ConfounderRole.CUSTOMER, "no customer"),
    ],
)
def test_confounded_pair_is_rejected_and_true_pair_is_kept(simulate_confounder, role, detail):
    shop = SyntheticShop()
    probabilities = simulate_confounder(shop)
    shop.add_item("a", probabilities), shop.add_item("b", probabilities)
    shop.add_item("d", np.where(shop.add_item("c", 0.05), 0.5, 0.03))
    assert PAIR_AB in get_itemsets(bk.discover_rules(shop.read(**NO_CONFOUNDERS), max_size=2))
    result = bk.discover_rules(shop.read(), max_size=3)
    assert get_itemsets(result) == {frozenset("cd")}
    stratification = find_rejecting_stratification(result, "a", "b")
    assert stratification.role is role
    explanation = result.why_not("a", "b").lower()
    assert stratification.name in explanation
    assert detail in explanation


def test_notes_count_rejections_by_confounder():
    shop = SyntheticShop()
    for items, probabilities in (
        ("ab", simulate_season(shop)),
        ("cd", simulate_one_store(shop)),
        ("ef", simulate_one_customer(shop)),
    ):
        shop.add_item(items[0], probabilities), shop.add_item(items[1], probabilities)
    result = bk.discover_rules(
        shop.read(), antecedent=list("ace"), consequent=list("bdf"), max_size=2
    )
    for name in ("repeat customers", "time (week by week)", '"store"'):
        assert f" 1 by {name}" in " ".join(result.notes)


def test_adjusted_lift_of_seasonal_pair_is_relative_to_its_season():
    shop = SyntheticShop()
    is_season = simulate_season(shop) > 0.1
    shop.add_item("b", is_season * np.where(shop.add_item("a", is_season * 0.3), 0.8, 0.2))
    (rule,) = bk.discover_rules(shop.read(), antecedent="a", consequent="b")
    assert rule["lift"] > 10
    assert rule["adjusted_lift"] == pytest.approx(0.8 / 0.2, rel=0.25)


def test_dominant_customer_does_not_mask_true_rule():
    shop = SyntheticShop()
    shop.customers[::10] = 7779
    is_dominant = shop.customers == 7779
    shop.add_item(
        "b",
        np.where(
            shop.add_item("a", np.where(is_dominant, 1, 0.03)), np.where(is_dominant, 1, 0.7), 0.02
        ),
    )
    assert PAIR_AB in get_itemsets(bk.discover_rules(shop.read(), max_size=2))


def test_seasonal_item_is_not_added_to_true_rule():
    shop = SyntheticShop(12_000, n_customers=5000)
    is_summer = (shop.days >= 152) & (shop.days < 244)
    shop.add_item("pad", np.where(is_summer, 0.6, 0.02))
    shop.add_item("b", np.where(shop.add_item("a", 0.2), np.where(is_summer, 0.8, 0.2), 0.02))
    assert {"a", "b", "pad"} in get_itemsets(
        bk.discover_rules(shop.read(**NO_CONFOUNDERS), max_size=3)
    )
    assert get_itemsets(bk.discover_rules(shop.read(), max_size=3)) == {PAIR_AB}


def test_two_item_interaction_passes_second_round():
    shop = SyntheticShop()
    shop.add_item("c", np.where(shop.add_item("a", 0.2) & shop.add_item("b", 0.2), 0.6, 0.02))
    rules = bk.discover_rules(shop.read(), max_size=3)
    assert len(rules.filter(containing=list("abc"), consequent="c")) == 1


def test_customers_column_counts_identified_customers_of_itemset():
    shop = SyntheticShop(n_customers=400)
    shop.customers[shop.sample_orders(0.1)] = np.nan
    shop.add_item("b", np.where(shop.add_item("a", 0.1), 0.7, 0.03))
    result = bk.discover_rules(shop.read(), max_size=2).to_polars()
    customers = shop.customers[shop.item_masks["a"] & shop.item_masks["b"]]
    is_anonymous = np.isnan(customers)
    expected = len(np.unique(customers[~is_anonymous])), is_anonymous.sum()
    assert result.select("customers", "anonymous_count").rows() == [expected] * 2
    assert result.columns[-3:] == ["adjusted_lift", "p_value", "family"]


def test_baskets_with_null_time_or_control_are_tested():
    shop = SyntheticShop()
    shop.add_item("b", np.where(shop.add_item("a", 0.05), 0.6, 0.03))
    nullified_columns = (
        pl.when(pl.col("order") % step > 0).then(name) for name, step in (("time", 3), ("store", 2))
    )
    baskets = bk.read_baskets(
        shop.build_lines().with_columns(nullified_columns),
        basket="order",
        item="item",
        time="time",
        control="store",
    )
    (rule,) = bk.discover_rules(baskets, antecedent="a", max_size=2)
    assert rule["count"] == np.count_nonzero(shop.item_masks["a"] & shop.item_masks["b"])


@pytest.mark.parametrize("null_model", nulls.NULL_MODELS)
def test_swap_randomized_orders_give_no_rules(orders, null_model):
    lines = nulls.to_order_lines(orders)
    shuffled = next(nulls.iter_null_lines(lines, nulls.NULL_MODELS[null_model]))
    assert shuffled.select("basket", "item").n_unique() == len(lines)
    assert len(bk.discover_rules(nulls.read_order_lines(shuffled))) == 0


@pytest.mark.parametrize("name", [name for name in confounded.RULE_NULLS if "400,000" not in name])
def test_confounded_null_gives_no_rules_and_no_companions(name):
    baskets = confounded.RULE_NULLS[name](0)
    assert (len(bk.discover_rules(baskets)), len(bk.companions(baskets))) == (0, 0)


def test_small_effect_is_significant_only_against_an_odds_ratio_of_1():
    rng = np.random.default_rng(0)
    a = rng.random(200_000) < 0.5
    b = rng.random(len(a)) < np.where(a, 0.53, 0.5)
    rules = bk.discover_rules(bk.read_baskets(pl.DataFrame({"a": a, "b": b}), layout="table"))
    assert len(rules) == 0
    assert "minimum of 1.2" in rules.why_not("a=true", "b=true")


def test_weekday_attribute_is_explained_neither_by_time_nor_by_larger_baskets():
    shop = SyntheticShop(12_000)
    is_sunday = shop.days % 7 == 6
    for index in range(30):
        shop.add_item(f"filler {index}", is_sunday * 0.1)
    shop.add_item("newspaper", np.where(is_sunday, 0.4, 0.03))
    lines = shop.build_lines(weekday=np.where(is_sunday, "Sunday", (shop.days % 7).astype(str)))
    rules = bk.discover_rules(bk.read_baskets(lines, attributes="weekday"), max_size=2)
    assert get_itemsets(rules) == {frozenset(["weekday=Sunday", "newspaper"])}
    assert rules.to_polars()["consequent"][0].to_list() == ["newspaper"]


def test_texts_of_7_authors_give_shared_topics_and_no_single_authors_formula():
    shop = SyntheticShop(3000, n_customers=7)
    shop.add_item("ebola", np.where(shop.add_item("liberia", 0.05), 0.8, 0.03))
    shop.add_item("watch", shop.add_item("video", 0.3 * (shop.customers == 0)))
    lines = shop.build_lines().with_columns(pl.col("item").str.replace(" ", ""))
    words = pl.col("item").shuffle(0).str.join(" ")
    texts = lines.group_by("order", maintain_order=True).agg(pl.col("customer").first(), text=words)
    baskets = bk.read_baskets(texts, text="text", customer="customer", keep_duplicates=True)
    assert get_itemsets(bk.discover_rules(baskets)) == {frozenset(["liberia", "ebola"])}


@pytest.mark.parametrize(("n_affected", "is_expected"), [(10, True), (2, False)])
def test_rule_of_10_customers_is_found_if_they_share_it(n_affected, is_expected):
    shop = SyntheticShop(500, n_customers=10)
    has_cause = shop.add_item("a", 0.3) & (shop.customers < n_affected)
    shop.add_item("b", np.where(has_cause, 1 if n_affected == 2 else 0.7, 0.03))
    assert (PAIR_AB in get_itemsets(bk.discover_rules(shop.read()))) == is_expected


def test_confounded_pairs_in_example_data_are_rejected(examples):
    confounded_pairs = {frozenset(["sunscreen", "watermelon"]), frozenset(["sardines", "crackers"])}
    assert confounded_pairs <= get_itemsets(
        bk.discover_rules(bk.read_baskets(examples / "orders.csv", **NO_CONFOUNDERS))
    )
    result = bk.discover_rules(examples / "orders.csv")
    assert not confounded_pairs & get_itemsets(result)
    assert pickle.loads(pickle.dumps(result)).why_not("gin", "candles") == result.why_not(
        "gin", "candles"
    )


def test_bakery_data_gives_toast_to_coffee_rule(data):
    result = bk.discover_rules(data / "retail/bakery.csv")
    (rule,) = result.filter(antecedent="Toast", consequent="Coffee")
    assert (rule["count"], rule["antecedent_count"]) == (224, 318)
    assert WEAK_TEST_NOTE not in result.notes


def test_every_complete_journey_rule_has_several_customers(data):
    result = bk.discover_rules(data / "retail/complete_journey_lines.parquet")
    assert len(result) > 5000
    assert result.to_polars()["customers"].min() >= 5


def get_differences(comparison):
    """Return each difference as a tuple of its items and then its group."""
    return {(*row["items"], row["group"]) for row in comparison}


def test_single_customer_does_not_create_group_difference():
    shop = SyntheticShop()
    shop.add_item("a", simulate_one_customer(shop))
    group = np.where(shop.customers % 5 == 4, "x", "y")
    shop.add_item("b", np.where(group == "x", 0.3, 0.1))
    assert ("a", "x") in get_differences(bk.compare_groups(shop.read(group, **NO_CONFOUNDERS)))
    assert get_differences(bk.compare_groups(shop.read(group), max_size=1)) == {("b", "x")}
    lines = shop.build_lines(side=group).partition_by("side", as_dict=True)
    baskets_by_group = {
        name: bk.read_baskets(part, basket="order", item="item", customer="customer")
        for (name,), part in lines.items()
    }
    assert get_differences(bk.compare_groups(baskets_by_group, max_size=1)) == {("b", "x")}


@pytest.mark.parametrize("n_days", [28, 364])
def test_single_day_effect_is_rejected_and_weekend_effect_is_kept(n_days):
    shop = SyntheticShop(12_000, n_customers=10_000, n_days=n_days)
    group = np.where(shop.days % 7 >= 5, "weekend", "weekday")
    shop.add_item("shirt", (shop.days == 12) * 0.9)
    shop.add_item("brunch", np.where(group == "weekend", 0.3, 0.2))
    assert ("shirt", "weekend") in get_differences(
        bk.compare_groups(shop.read(group, **NO_CONFOUNDERS), max_size=1)
    )
    result = get_differences(bk.compare_groups(shop.read(group), max_size=1))
    assert ("brunch", "weekend") in result
    assert ("shirt", "weekend") not in result


@pytest.mark.parametrize(
    ("select_group", "expected_name"),
    [
        (lambda shop: shop.stores == 2, '"store"'),
        (lambda shop: shop.days // 30 == 4, "time"),
        (lambda shop: shop.days > 180, "time"),
        (lambda shop: shop.days == 100, "time"),
        (lambda shop: simulate_anonymous_channel(shop) > 0.1, "baskets with no customer"),
        (simulate_two_customers, "customers"),
    ],
)
def test_confounder_collinear_with_groups_is_not_controlled_for(select_group, expected_name):
    shop = SyntheticShop(12_000, n_customers=10_000)
    is_x = select_group(shop)
    shop.add_item("a", np.where(is_x, 0.7, 0.05))
    baskets = shop.read(np.where(is_x, "x", "y"))
    result = bk.compare_groups(baskets, max_size=1)
    assert ("a", "x") in get_differences(result)
    groups = (baskets.groups == "x").to_numpy().astype(np.int64)
    assert build_group_test(baskets._data, groups).confounders.collinear_names == (expected_name,)
    assert any(note.endswith(f": {expected_name}.") for note in result.notes)


def test_random_weeks_differ_only_in_an_effect_that_all_of_them_have():
    shop = SyntheticShop(20_000, n_customers=15_000)
    weeks = shop.days // 7
    is_selected = np.isin(weeks, shop.rng.choice(52, 18, replace=False))
    for index in range(20):
        shop.add_item(f"weekly {index}", 0.4 * shop.rng.random(52)[weeks] ** 4)
    shop.add_item("a", np.where(is_selected, 0.2, 0.1))
    group = np.where(is_selected, "x", "y")
    assert len(bk.compare_groups(shop.read(group, time=False), max_size=1)) > 5
    assert get_differences(bk.compare_groups(shop.read(group), max_size=1)) == {("a", "x")}


def test_group_difference_confounded_by_season_is_rejected():
    shop = SyntheticShop()
    group = np.where((simulate_season(shop) > 0.1) & shop.sample_orders(0.4), "new", "old")
    shop.add_item("a", simulate_season(shop))
    assert ("a", "new") in get_differences(
        bk.compare_groups(shop.read(group, **NO_CONFOUNDERS), max_size=1)
    )
    assert len(bk.compare_groups(shop.read(group), max_size=1)) == 0


def test_public_data_gives_true_differences_without_cluster_artifacts(data):
    countries = bk.compare_groups(
        bk.read_baskets(data / "retail/online_retail.csv.gz", group="Country")
    )
    assert ("POSTAGE", "Germany") in get_differences(countries)
    assert "Iceland" not in countries.to_polars()["group"]
    periods = get_differences(
        bk.compare_groups(bk.read_baskets(data / "retail/bakery.csv", group="period_day"))
    )
    assert ("Pastry", "morning") in periods
    assert ("Tshirt", "evening") not in periods
