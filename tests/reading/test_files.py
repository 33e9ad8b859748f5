import gzip

import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.helpers import ORDER_LINES, write_to_bytes

LONG_OPTIONS = {"basket": "order id", "item": "product", "quantity": "qty"}


@pytest.mark.parametrize("name", ["a.json", "a.json.gz", "a.xlsx"])
def test_source_over_the_in_memory_limit_raises(name, write_file, monkeypatch):
    monkeypatch.setattr("basketry.reading.files.MAX_IN_MEMORY_BYTES", 10_000)
    text = ORDER_LINES.write_json().encode()
    contents = {
        "a.json": text,
        "a.json.gz": gzip.compress(text),
        "a.xlsx": write_to_bytes(ORDER_LINES.write_excel),
    }
    with pytest.raises(bk.InputError, match=name) as error:
        bk.read_baskets(write_file(contents[name], name), **LONG_OPTIONS)
    assert error.value.code == ErrorCode.INPUT_TOO_LARGE
