import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.mining import rows


def test_input_above_the_cell_limit_raises_input_too_large(monkeypatch):
    baskets = [["a", "b", "c"]] * 4  # 12 items and 4 headers of 2 cells
    monkeypatch.setattr(rows, "MAX_CELLS", 20)
    assert len(bk.frequent_itemsets(baskets, min_count=1, algorithm="growth")) == 7
    monkeypatch.setattr(rows, "MAX_CELLS", 19)
    with pytest.raises(bk.InputError, match=r"\b20\b.*\b19\b") as raised:
        bk.frequent_itemsets(baskets, min_count=1, algorithm="growth")
    assert raised.value.code == ErrorCode.INPUT_TOO_LARGE
