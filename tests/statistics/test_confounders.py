import numpy as np
import polars as pl
import pytest

from basketry.core.basket_metadata import BasketMetadata
from basketry.statistics.confounders import ConfounderRole, Confounders, Period

FIRST_MONDAY = np.datetime64("2024-01-01", "us")


def choose_confounders(*, customers=None, hours=None, groups=None, **controls):
    """Each argument has a value per basket. `hours` counts from `FIRST_MONDAY`."""
    times = None if hours is None else FIRST_MONDAY + hours * np.timedelta64(1, "h")
    metadata = BasketMetadata(
        customers=None if customers is None else pl.Series(customers),
        times=None if times is None else pl.Series(times),
        controls=pl.DataFrame(controls) if controls else None,
    )
    columns = customers, hours, *controls.values()
    n_baskets = next(len(column) for column in columns if column is not None)
    return Confounders.from_metadata(metadata, n_baskets, groups)


def list_large_strata(**columns):
    """Return the stratifications of `choose_confounders` that are neither thin nor cyclic."""
    stratifications = choose_confounders(**columns).stratifications
    return [each for each in stratifications if not (each.is_thin or each.is_cyclic)]


def test_each_basket_without_customer_is_own_cluster_in_separate_stratum():
    confounders = choose_confounders(customers=["b", None, "a", "b", None])
    (stratification,) = confounders.stratifications
    assert stratification.role is ConfounderRole.CUSTOMER
    assert stratification.strata.tolist() == [0, 1, 0, 0, 1]
    assert confounders.is_anonymous.tolist() == [False, True, False, False, True]
    assert confounders.customers[0] == confounders.customers[3]
    assert len(set(confounders.customers)) == 4


def test_constant_columns_give_no_stratification():
    confounders = choose_confounders(customers=[None] * 4, hours=np.zeros(4, int), store=[1] * 4)
    assert confounders.stratifications == ()
    assert confounders.customers is None


@pytest.mark.parametrize(
    ("n_days", "baskets_per_day", "period", "n_strata", "n_coarse_strata"),
    [
        (28, 25, Period.DAY, 28, 28),
        (28, 24, Period.WEEK, 4, 4),
        (35, 25, Period.DAY, 35, 5),
        (364, 4, Period.WEEK, 52, 12),
        (364, 3, Period.MONTH, 12, 12),
        pytest.param(14, 1, Period.WEEK, 2, 2, id="longest period that varies"),
    ],
)
def test_time_uses_shortest_period_with_25_baskets_and_at_most_30_coarse_strata(
    n_days, baskets_per_day, period, n_strata, n_coarse_strata
):
    hours = 24 * np.arange(n_days).repeat(baskets_per_day)
    (stratification,) = list_large_strata(hours=hours)
    assert (stratification.role, stratification.period) == (ConfounderRole.TIME, period)
    assert len(set(stratification.strata)) == n_strata
    assert len(set(stratification.coarse_strata)) == n_coarse_strata


@pytest.mark.parametrize(("n_days", "period"), [(7, Period.HOUR), (8, Period.DAY)])
def test_hours_are_used_only_for_at_most_7_days(n_days, period):
    (stratification,) = list_large_strata(hours=np.arange(24 * n_days).repeat(25))
    assert stratification.period is period


def test_median_stratum_size_is_weighted_by_baskets():
    # 40 of the 60 baskets are in one day, although the median day has 1.
    hours = 24 * np.arange(21).repeat([40] + [1] * 20)
    (stratification,) = list_large_strata(hours=hours)
    assert stratification.period is Period.DAY


@pytest.mark.parametrize(
    ("baskets_per_combination", "columns", "n_strata"),
    [(100, ("store", "channel"), 6), (99, ("channel",), 3)],
)
def test_controls_are_crossed_while_strata_keep_100_baskets(
    baskets_per_combination, columns, n_strata
):
    store, channel = np.divmod(np.arange(6).repeat(baskets_per_combination), 3)
    first, second = list_large_strata(store=store, channel=channel)
    assert (first.columns, first.strata.tolist()) == (("store",), store.tolist())
    assert (second.columns, len(set(second.strata))) == (columns, n_strata)
    assert second.coarse_strata.tolist() == channel.tolist()
    assert second.name == '"channel"'


@pytest.mark.parametrize(
    ("baskets_per_store_day", "period", "n_strata"),
    [(100, Period.DAY, 2 * 28), (15, Period.WEEK, 2 * 4), (14, None, 2)],
)
def test_control_is_subdivided_by_shortest_period_with_100_baskets(
    baskets_per_store_day, period, n_strata
):
    days, store = np.divmod(np.arange(2 * 28).repeat(baskets_per_store_day), 2)
    _, stratification = list_large_strata(hours=24 * days, store=store)
    assert (stratification.role, stratification.period) == (ConfounderRole.CONTROL, period)
    assert len(set(stratification.strata)) == n_strata


@pytest.mark.parametrize(("n_exceptions", "is_collinear"), [(6, True), (7, False)])
def test_control_is_omitted_if_it_explains_three_quarters_of_group_variance(
    n_exceptions, is_collinear
):
    # R squared is (1 - 2 * n_exceptions / 100) ** 2: 0.774 for 6, and 0.740 for 7.
    store = np.arange(200) // 100
    groups = store ^ (np.arange(200) % 100 < n_exceptions)
    confounders = choose_confounders(store=store, groups=groups)
    assert confounders.collinear_names == (('"store"',) if is_collinear else ())
    assert len(confounders.stratifications) == (0 if is_collinear else 1)


@pytest.mark.parametrize(("n_weeks", "is_collinear"), [(3, True), (4, False)])
def test_time_is_omitted_if_days_determine_group_with_fewer_than_7(n_weeks, is_collinear):
    days = np.arange(7 * n_weeks).repeat(30)
    confounders = choose_confounders(hours=24 * days, groups=(days % 7 >= 5).astype(np.int64))
    assert confounders.collinear_names == (("time",) if is_collinear else ())
    assert (confounders.time_clusters is None) == is_collinear
    periods = [each.period for each in confounders.stratifications if not each.is_cyclic]
    assert periods == ([] if is_collinear else [Period.WEEK])


def test_display_names_keep_parentheses_in_column_name():
    days, store = np.divmod(np.arange(2 * 28).repeat(15), 2)
    stratifications = list_large_strata(hours=24 * days, **{"store (id)": store})
    assert [(entry.confounder_name, entry.name) for entry in stratifications] == [
        ("time", "time (day by day)"),
        ('"store (id)"', '"store (id)" (week by week)'),
    ]


@pytest.mark.parametrize(("baskets_per_day", "expected"), [(3, []), (4, [Period.DAY]), (25, [])])
def test_thin_strata_need_4_baskets_and_a_shorter_period(baskets_per_day, expected):
    hours = 24 * np.arange(28).repeat(baskets_per_day)
    stratifications = choose_confounders(hours=hours).stratifications
    assert [each.period for each in stratifications if each.is_thin and each.period] == expected


@pytest.mark.parametrize(
    ("n_weeks", "n_strata", "is_thin"), [(25, 7 * 24, False), (4, 7 * 24, True), (3, 2 * 24, True)]
)
def test_weekdays_are_merged_if_their_hours_have_under_4_baskets(n_weeks, n_strata, is_thin):
    stratifications = choose_confounders(hours=np.arange(n_weeks * 7 * 24)).stratifications
    (cycle,) = (each for each in stratifications if each.is_cyclic)
    assert (len(set(cycle.strata)), cycle.is_thin) == (n_strata, is_thin)


@pytest.mark.parametrize(
    ("n_customers", "baskets_each", "expected"), [(100, 10, True), (101, 10, False), (10, 9, False)]
)
def test_few_customers_with_many_baskets_are_strata(n_customers, baskets_each, expected):
    confounders = choose_confounders(customers=np.arange(n_customers).repeat(baskets_each))
    assert confounders.min_supporting_customers == (n_customers / 4 if expected else None)
    assert len(set(confounders.stratifications[0].strata)) == (n_customers if expected else 1)


@pytest.mark.parametrize(("run_days", "n_clusters"), [(7, 16), (14, 8), (28, 112), (2, 112)])
def test_clusters_are_runs_if_there_are_8_of_5_days(run_days, n_clusters):
    days = np.arange(112).repeat(3)
    confounders = choose_confounders(hours=24 * days, groups=days // run_days % 2)
    assert len(set(confounders.time_clusters.codes)) == n_clusters
