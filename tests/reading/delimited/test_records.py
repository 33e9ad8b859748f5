"""Records are the same for every block size, thread count and parser.

`BASKETRY_FUZZ=20000 pytest tests/reading/delimited/test_records.py` runs a longer fuzz test.
"""

import csv
import io
import itertools
import os
import random

import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.reading.delimited import blocks
from basketry.runtime import policy

TEXT_COUNT = int(os.environ.get("BASKETRY_FUZZ", "60"))
WORDS = ["tea", "jam", "7", "007", "12345678901", "thé", "茶", "、", "Total", "id", "b", "\x01"]
UNICODE_SPACES = "\t \xa0\u2028\u3000\u200b\ufeff\x0b\x85"
NOISE = [
    '"',
    '"',
    '""',
    '" ',
    ' "',
    '\t"',
    '12" pan',
    "\n",
    "\r\n",
    "\r",
    ",",
    ";",
    "|",
    *UNICODE_SPACES,
]
READ_OPTIONS = [
    {"layout": "lists", "header": False},
    {"layout": "lists", "header": True, "basket": 1},
    {"basket": 1, "item": 2, "header": True},
    {"basket": 1, "item": 2, "quantity": 3, "header": True, "group": 1},
    {"layout": "table", "header": True},
    {"layout": "onehot", "header": True, "missing": WORDS},
    {"text": 3, "header": True},
    {"item_list": 3, "header": True},
    {"item_list": 3, "item_separator": ",", "header": True},
    {},
]


def generate_text(rng, separator):
    noise_probability = rng.choice([0, 0.05, 0.3])

    def generate_field():
        parts = rng.choices(WORDS, k=rng.choice([0, 1, 1, 1, 2]))
        if rng.random() < 0.25:
            content = "".join(rng.sample([*parts, *rng.choices(NOISE, k=2)], len(parts) + 2))
            parts = ['"', content.replace('"', '""'), '"']
        while rng.random() < noise_probability:
            parts.insert(rng.randint(0, len(parts)), rng.choice(NOISE))
        return "".join(parts)

    def generate_row():
        if rng.random() < 0.1:
            return rng.choice([header, "", separator * 2, rng.choice(UNICODE_SPACES), '" "'])
        return separator.join(generate_field() for _ in range(rng.choice([1, 2, 3, 3, 3])))

    header, end = separator.join(["id", "b", "c"]), rng.choice(["\n", "\n", "\r\n", "\r"])
    rows = [header, *(generate_row() for _ in range(rng.choice([1, 4, 12, 40])))]
    rows += rng.choice([[], [], [f"Total{separator}{separator}7", *[""] * rng.randrange(30)]])
    return end.join(rows) + rng.choice([end, ""])


def iter_outcomes(path, options, monkeypatch):
    """Yield the baskets, ids, summary and source rows in each of 8 configurations, or None on error."""
    for block_size, threads, mode in itertools.product(
        [16, 1 << 22], [1, 3], ["interpreted", "compiled"]
    ):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", block_size)
        try:
            with policy.set_mode(mode):
                baskets = bk.read_baskets(path, threads=threads, **options)
                rows = baskets.matching(baskets.items[:1]).rows() if baskets.items else None
        except bk.InputError:
            yield None
        else:
            yield list(baskets), baskets.ids.to_list(), str(baskets.summary), rows


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_outcome_is_independent_of_block_size_threads_and_parser(
    separator, write_file, monkeypatch
):
    success_count = 0
    for seed in range(TEXT_COUNT):
        rng = random.Random(f"{separator}{seed}")
        text, options = generate_text(rng, separator), rng.choice(READ_OPTIONS)
        options = options and {**options, "separator": separator, "skip_rows": 0}
        first, *others = iter_outcomes(write_file(text), options, monkeypatch)
        assert others == [first] * 7, (text, options)
        success_count += first is not None
    assert success_count > TEXT_COUNT / 4


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_records_match_the_csv_module(separator, write_file, monkeypatch):
    options = {"layout": "lists", "header": False, "skip_rows": 0, "merge_labels": False}
    accepted_count = 0
    for seed in range(TEXT_COUNT):
        text = "x\n" * 400 + generate_text(random.Random(f"csv{separator}{seed}"), separator)
        text = text[800:] if seed % 8 else text
        lines = io.StringIO(text, newline="")
        try:
            records = list(
                csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            )
        except csv.Error:
            continue
        rows = (
            {cell.strip(UNICODE_SPACES + "\r\n") for cell in record} - {""} for record in records
        )
        expected, accepted_count = list(filter(None, rows)), accepted_count + 1
        all_options = {**options, "separator": separator, "columns": None}
        for outcome in iter_outcomes(write_file(text), all_options, monkeypatch):
            assert list(map(set, outcome[0])) == expected, text
    assert accepted_count > TEXT_COUNT / 4


@pytest.mark.parametrize("blank", ["\u3000", "\u2028", '" "', ",\u200b"])
def test_lines_of_unicode_spaces_are_dropped_as_blank(blank, write_file, execution_mode):
    baskets = bk.read_baskets(write_file(f"tea,jam\njam\n{blank}\n" * 6000))
    assert (len(baskets), baskets.summary.dropped) == (12_000, {"blank rows": 6000})


def test_only_spaces_can_precede_an_opening_quote(write_file, execution_mode):
    path = write_file('o,i\n1, "tea" \n2,\t"tea"\n3,"a\n"" ,b"\n')
    assert list(bk.read_baskets(path, basket="o", item="i")) == [["tea"], ['"tea"'], ['a\n" ,b']]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("threads", [1, 2])
def test_literal_quote_does_not_shift_block_boundaries(
    separator, threads, write_file, execution_mode
):
    lines = ["o,i", '0,12" pan', *(f'{n},"two\nlines"' for n in range(1, 40_000))]
    path = write_file("\n".join(lines).replace(",", separator))
    baskets = bk.read_baskets(path, basket="o", item="i", threads=threads)
    assert (len(baskets), baskets.items) == (40_000, ['12" pan', "two\nlines"])


@pytest.mark.parametrize("last", ["tea,99", "Total,99"])
def test_item_named_total_is_kept_at_any_block_boundary(last, write_file, monkeypatch):
    path = write_file("product,order\ntea,1\nTotal,1\n" + "jam,2\n" * 400 + last)
    for outcome in iter_outcomes(path, {"basket": "order", "item": "product"}, monkeypatch):
        assert outcome[0] == [["tea", "Total"], ["jam"], [last[:-3]]]


def test_row_over_the_size_limit_raises_at_any_position(write_file):
    for prefix in ("", "a,b\n" * 400):
        with pytest.raises(bk.InputError, match="16 MiB") as error:
            bk.read_baskets(write_file(prefix + "x" * (17 << 20)))
        assert error.value.code == ErrorCode.INPUT_TOO_LARGE


def test_long_field_leaves_the_global_csv_limit_unchanged(write_file):
    limit = csv.field_size_limit()
    assert len(bk.read_baskets(write_file(f"a,{'b' * 200_000}\na\n"), layout="lists")) == 2
    assert csv.field_size_limit() == limit == 131_072
