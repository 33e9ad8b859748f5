from collections import Counter

import numpy as np

from basketry.core import code_tables


def test_count_codes_and_translate_codes_match_plain_python(execution_mode):
    rng = np.random.default_rng(0)
    batches = list(rng.integers(-500, 900, (3, 2000), np.int32))
    table = rng.integers(99, size=1000, dtype=np.int32)
    expected = Counter(int(code) % 1000 for batch in batches for code in batch)
    assert code_tables.count_codes(batches, 1000).tolist() == [
        expected[code] for code in range(1000)
    ]
    assert code_tables.translate_codes(table, batches[0]).tolist() == [
        table[code] for code in batches[0]
    ]
