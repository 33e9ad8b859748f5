import numpy as np
import pytest
from scipy.stats import nchypergeom_fisher, norm, t

from basketry.statistics.cmh import CmhStatistic, compute_cmh_statistic


@pytest.mark.parametrize(("exposed", "events", "observed"), [(100, 200, 12), (2000, 1000, 270)])
def test_p_value_at_odds_ratio_is_near_noncentral_hypergeometric_tail(exposed, events, observed):
    margins = (np.array([[count]], float) for count in (exposed, observed, 10_000, events))
    (actual,) = compute_cmh_statistic(*margins).compute_p_values(null_odds_ratio=1.2)
    expected = nchypergeom_fisher.sf(observed - 1, 10_000, exposed, events, 1.2)
    assert np.log(actual) == pytest.approx(np.log(expected), rel=0.1)


@pytest.mark.parametrize(("degrees_of_freedom", "t_score"), [(10, 8), (22, 7), (50, 5)])
def test_adjusted_z_score_has_the_tail_of_students_t(degrees_of_freedom, t_score):
    statistic = CmhStatistic(*np.array([[100 + 10 * t_score], [100], [100], [1]], float))
    adjusted = statistic.adjust_for_degrees_of_freedom(degrees_of_freedom)
    (z_score,) = (adjusted.observed - adjusted.expected) / np.sqrt(adjusted.variance)
    assert z_score == pytest.approx(norm.isf(t.sf(t_score, degrees_of_freedom)), rel=0.04)
