import pytest

import basketry as bk

LONG_BASKET = [list(range(40))] * 5 + [[99]] * 95


@pytest.mark.parametrize("algorithm", ["auto", "apriori", "growth"])
def test_limit_error_reports_the_outlier_basket(algorithm):
    with pytest.raises(bk.TooManyResults, match=r" 40 .*min_count=6") as error:
        bk.frequent_itemsets(LONG_BASKET, 0.01, algorithm=algorithm)
    assert "max_basket_size" in error.value.options
    assert len(bk.frequent_itemsets(LONG_BASKET, min_count=error.value.min_count)) == 1


@pytest.mark.parametrize("mine", [bk.frequent_itemsets, bk.association_rules])
def test_max_results_is_exact_and_suggested_count_is_feasible(mine, orders):
    row_count = len(mine(orders, min_count=3))
    assert len(mine(orders, min_count=3, max_results=row_count)) == row_count
    with pytest.raises(bk.TooManyResults) as error:
        mine(orders, min_count=3, max_results=row_count - 1)
    assert (
        0
        < len(mine(orders, min_count=error.value.min_count, max_results=row_count - 1))
        < row_count
    )
