import math
from collections import defaultdict

import numpy as np
import pytest

from basketry.core.item_lists import ItemLists
from basketry.mining.query import Database
from basketry.statistics.base_residuals import BaseResidualCalculator
from basketry.statistics.contrasts import Contrasts
from basketry.statistics.design_effect import ClusteredBaskets

pytestmark = pytest.mark.usefixtures("execution_mode")


def build_lists(rows):
    codes = np.array([code for row in rows for code in row], np.int32)
    return ItemLists.from_sizes(np.array([len(row) for row in rows]), codes)


def sum_by_cluster(clusters, residuals):
    """Return the `ClusterResiduals` of one test, given each basket's cluster and residual."""
    baskets = build_lists([range(len(clusters))])
    clustered = ClusteredBaskets.from_baskets(baskets, np.array(clusters))
    return clustered.sum_residuals(np.array(residuals, np.float64))


@pytest.mark.parametrize(
    ("clusters", "residuals", "expected"),
    [
        pytest.param([0, 1, 2], [0.5, -0.25, 0.75], 1, id="independent baskets"),
        pytest.param([7] * 60, [0.9] * 60, 1 / 60, id="60 copies"),
        # The squares sum to 1 + 4 + 4 + 1, and the cluster totals are 3, 2 and -1.
        pytest.param([5, 2, 5, 0], [1, 2, 2, -1], 10 / 14, id="unequal clusters"),
        pytest.param([0, 0, 1], [1, -1, 1], 1, id="negative correlation is capped"),
        pytest.param([0, 0], [0, 0], 1, id="zero residuals"),
    ],
)
def test_inverse_design_effect_matches_worked_example(clusters, residuals, expected):
    actual = sum_by_cluster(clusters, residuals).estimate_inverse_design_effect()
    assert actual.tolist() == pytest.approx([expected])


def test_clusters_are_grouped_separately_for_each_test():
    baskets = build_lists([[0, 1, 2], [], [1, 2, 3]])
    clustered = ClusteredBaskets.from_baskets(baskets, np.array([9, 4, 9, 4]))
    assert clustered.clusters.sizes.tolist() == [2, 0, 2]
    assert clustered.clusters.codes.tolist() == [9, 4, 4, 9]
    residuals = clustered.sum_residuals(np.array([1.0, 2, 3, 4, 5, 6]))
    assert residuals.totals.tolist() == [1 + 3, 2, 4 + 6, 5]
    assert residuals.estimate_inverse_design_effect().tolist() == pytest.approx(
        [(1 + 4 + 9) / (16 + 4), 1, (16 + 25 + 36) / (100 + 25)]
    )


def test_projection_on_basis_does_not_count_as_variance():
    # The cluster totals are 8 and 0, so their squared projection on (1, 1) / sqrt(2) is 32.
    residuals = sum_by_cluster([0] * 8 + [1], [1] * 8 + [0])
    basis = np.full((2, 1), 1 / math.sqrt(2))
    assert residuals.estimate_inverse_design_effect().tolist() == pytest.approx([8 / 64])
    assert residuals.estimate_inverse_design_effect(basis).tolist() == pytest.approx([8 / 32])


@pytest.mark.parametrize(
    ("totals", "expected"), [([2, 2, 2, 0], 3), ([4, 1], 25 / 17), ([1, -1], 0), ([0], 0)]
)
def test_supporting_cluster_count_matches_worked_example(totals, expected):
    residuals = sum_by_cluster(range(len(totals)), totals)
    assert residuals.count_supporting_clusters().tolist() == pytest.approx([expected])


def test_design_effect_with_base_matches_brute_force():
    base, exposure, outcome = range(3)
    rng = np.random.default_rng(0)
    customers, size_classes = rng.integers(12, size=120), rng.integers(3, size=120)
    probabilities = np.where(customers < 3, 0.9, 0.3)
    rows = [np.flatnonzero(rng.random(3) < probability).tolist() for probability in probabilities]

    selected = [index for index, row in enumerate(rows) if base in row]
    totals, sum_squares = defaultdict(float), 0
    for index in selected:
        peers = [rows[other] for other in selected if size_classes[other] == size_classes[index]]
        residual = math.prod(
            (item in rows[index]) - sum(item in peer for peer in peers) / len(peers)
            for item in (exposure, outcome)
        )
        totals[customers[index]] += residual
        sum_squares += residual**2
    expected = sum_squares / sum(total**2 for total in totals.values())
    assert expected < 1

    data = Database.from_lists(build_lists(rows), 3)
    contrasts = Contrasts(
        build_lists([[base]]), build_lists([[base, exposure]]), np.array([outcome])
    )
    residuals = BaseResidualCalculator(data, size_classes, customers).sum_residuals(contrasts)
    assert residuals.estimate_inverse_design_effect().tolist() == pytest.approx([expected])
