import pytest

import basketry as bk
from basketry.results.basket_analysis import BasketAnalysis

PRODUCT_ANALYSES = ["find_companions", "find_substitutes"]
FIGURE_ANALYSES = ["count_item_pairs", "compute_time_series"]


@pytest.fixture
def analysis_calls(monkeypatch):
    """Return a list that receives the name of each analysis that runs."""
    calls = []

    def record_calls(name):
        method = getattr(BasketAnalysis, name)

        def call_method(*arguments, **options):
            calls.append(name)
            return method(*arguments, **options)

        monkeypatch.setattr(BasketAnalysis, name, call_method)

    for name in PRODUCT_ANALYSES + FIGURE_ANALYSES:
        record_calls(name)
    return calls


@pytest.mark.parametrize(
    ("create_result", "suffix", "expected_calls"),
    [
        (bk.discover_rules, ".csv", []),
        (bk.discover_rules, ".parquet", []),
        (bk.discover_rules, ".xlsx", PRODUCT_ANALYSES),
        (bk.discover_rules, ".html", FIGURE_ANALYSES + PRODUCT_ANALYSES),
        (bk.association_rules, ".xlsx", []),
        (bk.compare_groups, ".html", PRODUCT_ANALYSES),
    ],
)
def test_write_runs_only_the_analyses_that_the_format_shows(
    create_result, suffix, expected_calls, orders, analysis_calls, tmp_path
):
    create_result(orders).write(tmp_path / f"result{suffix}")
    assert analysis_calls == expected_calls


def test_plot_runs_only_the_analyses_of_the_figures(orders, analysis_calls):
    bk.discover_rules(orders).plot()
    assert analysis_calls == FIGURE_ANALYSES
