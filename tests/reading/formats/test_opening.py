"""A corrupt or oversized file gives baskets, or a `BasketryError` that names the file."""

import gzip
import random

import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.helpers import ORDER_LINES, corrupt_bytes, iter_read_results, write_to_bytes

LONG_OPTIONS = {"basket": "order id", "item": "product", "quantity": "qty"}
TEXTS = {
    "a.csv": "Order ID,Product,Qty\n1,tea,1\n1,jam,2\n2,tea,1\n2,gin,-1\n3,jam,1\n",
    "b.csv": 'id,items\n1,"a;b"\n2,c\n',
    "c.csv": "id,a,b\n1,0,1\n2,1,1\n3,1,0\n",
    "a.dat": "1 2 3\n2 3\n",
    "a.txt": "@CONVERTED_FROM_TEXT\n@ITEM=1=a\n1 2\n",
    "a.arff": "@relation r\n@attribute 'a b' {x,y}\n@attribute n numeric\n@data\n'x',1\ny,?\n",
    "b.arff": "@attribute a {0,1}\n@attribute b {x,y}\n@data\n{0 1, 1 y}\n{}\n",
    "a.json": '[{"order id": 1, "product": ["a"], "qty": 1}]',
    "a.jsonl": '["a", "b"]\n["a"]\n',
}
READ_OPTIONS = [
    {},
    {},
    LONG_OPTIONS,
    {"text": 1},
    *({"layout": name} for name in ("table", "lists", "onehot")),
]


def flip_random_bit(content, rng):
    content = bytearray(content)
    content[rng.randrange(10, len(content))] ^= 1 << rng.randrange(8)
    return bytes(content)


@pytest.mark.parametrize("name", TEXTS)
def test_corrupt_text_is_read_or_rejected(name, write_file, execution_mode):
    rng = random.Random(name)
    contents = (corrupt_bytes(TEXTS[name].encode(), rng) for _ in range(60))
    assert None in list(
        iter_read_results(name, contents, rng.choices(READ_OPTIONS, k=60), write_file)
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", write_to_bytes(ORDER_LINES.write_excel)),
        ("a.csv.gz", gzip.compress(ORDER_LINES.write_csv().encode())),
    ],
    ids=["workbook", "gzip"],
)
def test_corrupt_file_with_checksums_is_read_intact_or_rejected(name, content, write_file):
    rng, expected = (
        random.Random(0),
        list(bk.read_baskets(write_file(content, name), **LONG_OPTIONS)),
    )
    contents = [flip_random_bit(content, rng) for _ in range(120)]
    contents += [content[: len(content) * tenths // 10] for tenths in range(1, 10)]
    outcomes = list(iter_read_results(name, contents, [LONG_OPTIONS] * len(contents), write_file))
    assert [baskets for baskets in outcomes if baskets not in (None, expected)] == []
    assert outcomes.count(None) > 60


def test_corrupt_parquet_is_read_or_rejected(write_file):
    """Its pages have no checksums, so a corrupt value is not always detectable."""
    rng, content = random.Random(0), write_to_bytes(ORDER_LINES.write_parquet)
    contents = [*(flip_random_bit(content, rng) for _ in range(120)), content[:-100], content[100:]]
    outcomes = list(
        iter_read_results("a.parquet", contents, [LONG_OPTIONS] * len(contents), write_file)
    )
    assert 10 < outcomes.count(None) < len(outcomes)


@pytest.mark.parametrize(
    ("name", "columns", "code", "expected_value"),
    [
        ("damaged.xlsx", ("o", "i"), ErrorCode.DAMAGED_FILE, "damaged.xlsx"),
        ("far_cell.xlsx", ("order", "item"), ErrorCode.INPUT_TOO_LARGE, "1,048,576.*16,384"),
        ("far_cell2.xlsx", ("order", "item"), ErrorCode.INPUT_TOO_LARGE, "far_cell2.xlsx"),
        ("deep500.jsonl", ("o", "i"), ErrorCode.INPUT_TOO_LARGE, " 32 "),
    ],
)
def test_file_is_validated_before_parsing(name, columns, code, expected_value, faults):
    with pytest.raises(bk.InputError, match=expected_value) as error:
        bk.read_baskets(faults / name, basket=columns[0], item=columns[1])
    assert error.value.code == code
