"""One quoting decision applies to a whole file, wherever its first unbalanced quote is."""

import gzip

import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.reading.delimited import blocks, quoting

FILLER = "1,tea\n" * 2000
QUOTED, UNBALANCED = '2,"jam"\n', '3,"gin\n'
LONG_OPTIONS = {"basket": "order", "item": "item"}


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)


@pytest.mark.parametrize("separator", ["\t", "|", " "])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([QUOTED, FILLER], ["jam", "tea"]),
        ([FILLER, QUOTED], ["jam", "tea"]),
        ([QUOTED, FILLER, UNBALANCED], ['"gin', '"jam"', "tea"]),
        ([FILLER, QUOTED, FILLER, UNBALANCED, FILLER], ['"gin', '"jam"', "tea"]),
        ([UNBALANCED, FILLER, QUOTED], ['"gin', '"jam"', "tea"]),
    ],
)
def test_optional_quoting_applies_only_if_all_quotes_are_balanced(
    rows, expected, separator, threads, write_file, execution_mode
):
    path = write_file("".join(["order,item\n", *rows]).replace(",", separator))
    baskets = bk.read_baskets(
        path, separator=separator, merge_labels=False, threads=threads, **LONG_OPTIONS
    )
    assert sorted(baskets.items) == expected


def test_unbalanced_quote_in_a_comma_separated_file_raises(write_file, execution_mode):
    with pytest.raises(bk.InputError, match=UNBALANCED) as error:
        bk.read_baskets(write_file(f"order,item\n{FILLER}{UNBALANCED}"), **LONG_OPTIONS)
    assert error.value.code == ErrorCode.MALFORMED_SOURCE


@pytest.mark.parametrize(("last_row", "expected_count"), [("", 0), (QUOTED, 1), (UNBALANCED, 1)])
def test_quotes_are_checked_once_and_only_if_there_are_any(
    last_row, expected_count, write_file, monkeypatch
):
    calls, check_quotes = [], quoting.has_unbalanced_quotes

    def record_call(*arguments):
        calls.append(arguments)
        return check_quotes(*arguments)

    monkeypatch.setattr(quoting, "has_unbalanced_quotes", record_call)
    text = f"order,item\n{FILLER}{last_row}Total,9\n".replace(",", "\t")
    baskets = bk.read_baskets(write_file(gzip.compress(text.encode()), "a.tsv.gz"), **LONG_OPTIONS)
    assert len(baskets.matching("tea").rows()) == 2000
    assert len(calls) == expected_count
