import math
from collections import Counter, defaultdict
from statistics import geometric_mean

import numpy as np
import pytest

from basketry.core.item_lists import ItemLists
from basketry.statistics.cmh import Moments
from basketry.statistics.stratified_baskets import ExposedBaskets
from basketry.statistics.weight_cap import compute_capped_statistic

pytestmark = pytest.mark.usefixtures("execution_mode")


def compute_for_cluster_sizes(sizes):
    """Return the result for one contrast whose baskets all have the outcome, at a null rate of 0.25."""
    n_baskets = sum(sizes)
    moments = Moments._make(np.full(n_baskets, value) for value in (0.25, 0.1875, 0.046875))
    baskets = ItemLists.from_matrix(np.arange(n_baskets)[None])
    exposed = ExposedBaskets(baskets, np.ones(n_baskets, np.bool_), moments, np.zeros(1))
    return compute_capped_statistic(exposed, np.arange(len(sizes)).repeat(sizes))


@pytest.mark.parametrize(
    ("sizes", "total_weight"),
    [
        pytest.param([3, 3, 3], 9, id="equal clusters are not capped"),
        pytest.param([1, 1, 1, 16], 3 + 2, id="cap is the geometric mean"),
        pytest.param([1] * 99 + [50], 99 + 100 / 20, id="cap is the cluster count over 20"),
        # The product of the sizes, 40**200, is beyond the range of a float.
        pytest.param([20, 80] * 100, 100 * (20 + 40), id="product of sizes overflows"),
    ],
)
def test_total_weight_matches_worked_example(sizes, total_weight):
    statistic = compute_for_cluster_sizes(sizes).statistic
    assert statistic.observed.tolist() == pytest.approx([total_weight])
    assert statistic.expected.tolist() == pytest.approx([total_weight * 0.25])
    assert statistic.variance.tolist() == pytest.approx([total_weight * 0.1875])
    assert statistic.skew.tolist() == pytest.approx([0.5])


def test_design_effect_uses_capped_weights():
    # The capped cluster weights are 1, 1, 1 and 2, and every residual is the same.
    capped = compute_for_cluster_sizes([1, 1, 1, 16])
    assert capped.inverse_design_effect.tolist() == pytest.approx([5 / (1 + 1 + 1 + 4)])
    assert capped.n_event_clusters.tolist() == [4]


def test_several_contrasts_match_brute_force():
    rng = np.random.default_rng(0)
    customers = np.where(rng.random(200) < 0.3, 0, rng.integers(30, size=200))
    rows = [np.sort(rng.choice(200, size, replace=False)) for size in (150, 1, 40)]
    baskets = ItemLists.from_sizes(np.array([len(row) for row in rows]), np.concatenate(rows))
    has_outcome = rng.random(len(baskets.codes)) < 0.6
    moments = Moments._make(rng.uniform(0.05, 0.2, (3, len(baskets.codes))))
    exposed = ExposedBaskets(baskets, has_outcome, moments, np.zeros(len(rows)))
    capped = compute_capped_statistic(exposed, customers)

    for contrast, row in enumerate(rows):
        entries = slice(*baskets.offsets[contrast : contrast + 2])
        clusters, sizes = customers[row].tolist(), Counter(customers[row].tolist())
        cap = max(len(sizes) / 20, geometric_mean(sizes.values()))
        weights = np.array([min(cap / sizes[cluster], 1) for cluster in clusters])
        observed, expected, variance, weighted_squared_skew = (
            weights @ values[entries] for values in (has_outcome, *moments)
        )
        assert [values[contrast] for values in capped.statistic] == pytest.approx(
            [observed, expected, variance, math.sqrt(weighted_squared_skew / variance)]
        )

        residuals, totals = has_outcome[entries] - moments.expected[entries], defaultdict(float)
        for cluster, weight, residual in zip(clusters, weights, residuals, strict=True):
            totals[cluster] += weight * residual
        ratio = weights @ residuals**2 / sum(total**2 for total in totals.values())
        assert capped.inverse_design_effect[contrast] == pytest.approx(min(ratio, 1))
        assert capped.n_event_clusters[contrast] == len(set(customers[row][has_outcome[entries]]))
