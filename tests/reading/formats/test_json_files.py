import json

import pytest

import basketry as bk
from basketry.errors import ErrorCode


def test_brackets_inside_strings_are_not_nesting(write_file):
    path = write_file('["a\\\\", "\\"' + "[" * 99 + '"]\n["b"]', "a.jsonl")
    assert bk.read_baskets(path).items == ['"' + "[" * 99, "a\\", "b"]


@pytest.mark.parametrize("note", ["plain", 'cut },{"here', [{"a": 1}, {"a": 2}]])
@pytest.mark.parametrize("skus", [[0, 1, 2, 3, 4], [1, 1.5, 1, 1, 1, 1, "x"]])
def test_chunked_array_of_records_gives_the_same_baskets(note, skus, write_file, monkeypatch):
    lines = [{"order": n // 3, "sku": skus[n % len(skus)], "note": note} for n in range(30)]
    lines[20]["late"] = 1.5
    path = write_file(json.dumps(lines, indent=1), "lines.json")
    monkeypatch.setattr("basketry.reading.formats.json_files.CHUNK_BYTES", 50)
    expected = [{str(line["sku"]) for line in lines[n : n + 3]} for n in range(0, 30, 3)]
    baskets = bk.read_baskets(path, basket="order", item="sku")
    assert [set(map(str, basket)) for basket in baskets] == expected


@pytest.mark.parametrize(
    "items", [["tea", "jam", "egg"], [7, 8, 30], ["a], [b", "jam", "é"], ["tea", None, "jam"]]
)
def test_chunked_array_of_baskets_is_read_completely(items, write_file, monkeypatch):
    rows = [items[n % 3 : n % 5] for n in range(60)]
    monkeypatch.setattr("basketry.reading.formats.json_files.CHUNK_BYTES", 40)
    baskets = bk.read_baskets(write_file(json.dumps(rows), "baskets.json"))
    assert list(map(set, baskets)) == [set(row) - {None} for row in rows]
    assert baskets.summary.merged.get("missing values", 0) == sum(None in row for row in rows)


def test_strings_and_integers_in_different_chunks_raise(write_file, monkeypatch):
    monkeypatch.setattr("basketry.reading.formats.json_files.CHUNK_BYTES", 1)
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(write_file('[["tea", "jam"], [1, 2]]', "baskets.json"))
    assert error.value.code == ErrorCode.MIXED_TYPES
