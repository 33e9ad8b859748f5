import numpy as np
import pytest

from basketry.runtime.memory import allocate_scratch
from basketry.runtime.policy import select_implementation
from basketry.runtime.quicksort import STACK_SIZE, sort_distinct


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_keys_of_every_length_are_sorted_and_nothing_beyond_them_is_written(dtype):
    sort, rng = select_implementation(sort_distinct, np.inf), np.random.default_rng(0)
    for length in [*range(130), 1000]:
        keys, output = allocate_scratch(length, dtype), np.zeros(length + 9, dtype)
        keys[:] = (rng.permutation(length) - length // 2) * (np.iinfo(dtype).max // 1000)
        expected = sorted(keys) + [0] * 9
        sort(keys, length, output, np.zeros(STACK_SIZE, np.int64))
        assert output.tolist() == expected
