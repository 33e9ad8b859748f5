"""mlxtend's rule metrics, computed from basketry's measures."""

import numpy as np

from basketry.rules.measures import RuleCounts, compute_measure
from basketry.runtime.array_types import FloatArray

MEASURES_BY_METRIC = {
    "antecedent support": "antecedent_count",
    "consequent support": "consequent_count",
    "support": "support",
    "confidence": "confidence",
    "lift": "lift",
    "representativity": None,  # 1 without null values, which are not supported
    "leverage": "leverage",
    "conviction": "conviction",
    "zhangs_metric": "zhang",
    "jaccard": "jaccard",
    "certainty": "certainty",
    "kulczynski": "kulczynski",
}
_NAN_REPLACEMENTS = {"conviction": np.inf, "zhang": 0.0, "certainty": 0.0}
"""mlxtend's value where the measure is 0 / 0."""


def compute_metric(metric: str, counts: RuleCounts) -> FloatArray:
    """Return the value of mlxtend's `metric` for each rule in `counts`."""
    measure = MEASURES_BY_METRIC[metric]
    if measure is None:
        return np.ones(len(counts.joint))
    values = compute_measure(measure, counts) / (counts.total if measure.endswith("_count") else 1)
    return np.where(np.isnan(values), _NAN_REPLACEMENTS.get(measure, np.nan), values)
