import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basketry.core.argsort import argsort_descending
from basketry.runtime import parallel


@given(st.lists(st.floats() | st.sampled_from([1.0, 1 + 2**-52, 0.0, -0.0])))
def test_argsort_descending_matches_numpys_stable_argsort(values):
    assert (
        argsort_descending(np.array(values)).tolist()
        == np.argsort(-np.array(values), kind="stable").tolist()
    )


def test_values_that_differ_only_in_their_low_bits_are_sorted_exactly():
    rng = np.random.default_rng(0)
    values = rng.choice([-2.5, 0.0, 1.0, 7.0], 300_000) * (
        1 + rng.integers(9, size=300_000) * 2e-16
    )
    values[::1000] = np.nan
    with parallel.limit_threads(3):
        assert np.array_equal(argsort_descending(values), np.argsort(-values, kind="stable"))
