"""ARFF files are read with the semantics of Weka's loader."""

import pytest

import basketry as bk
from basketry.errors import ErrorCode

HEADER = "@relation r\n@attribute a {red, blue}\n@attribute b {AA, Aa, aa}\n@data\n"
EXPECTED_BASKETS = [["a=red", "b=AA"], ["a=blue", "b=Aa"], ["a=red", "b=aa"]]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "red,AA\nblue,Aa\nred,aa\n",
        HEADER + "{}\n{0 blue, 1 Aa}\n{1 aa}\n",
        HEADER + "red,AA\n{0 blue, 1 Aa}\n{1 aa}\n",
        HEADER + "{}\nblue,Aa\nred,aa\n",
        HEADER + "red,AA,{1}\n{0 'blue',1 \"Aa\"}, {1.0}\nred aa % it's the last\n",
        (HEADER + "red,AA\nblue,Aa\nred,aa\n").replace(",", "\t").replace(" ", "\t"),
        (HEADER + "red,AA\nblue,Aa\nred,aa\n").replace("\n", " % a remark, {too}\r\n"),
    ],
)
def test_dense_and_sparse_syntax_give_the_same_baskets(text, write_file):
    assert list(bk.read_baskets(write_file(text, "a.arff"))) == EXPECTED_BASKETS


def test_trailing_comments_are_ignored(faults):
    assert list(bk.read_baskets(faults / "trailing_comments.arff")) == [
        ["jam", "tea"],
        ["jam", "tea"],
        ["bun"],
        ["bun", "tea"],
    ]


def test_omitted_attribute_has_its_first_declared_value(write_file):
    text = "@attribute tea {1,0}\n@attribute jam {0,1}\n@data\n{}\n{0 0, 1 1}\n{0 ?}\n"
    assert list(bk.read_baskets(write_file(text, "a.arff"))) == [["tea"], ["jam"], []]


def test_only_an_unquoted_question_mark_is_missing(write_file):
    text = "@attribute a {'?', '50%'}\n@attribute b {x}\n@data\n'?',?\n'50%',x\n"
    assert list(bk.read_baskets(write_file(text, "a.arff"))) == [["a=?"], ["a=50%", "b=x"]]


@pytest.mark.parametrize(
    ("row", "code", "offending_value"),
    [
        ("red,AA,{5}", ErrorCode.UNSUPPORTED_SOURCE, "{ 5 }"),
        ("{0 blue}, {5}", ErrorCode.UNSUPPORTED_SOURCE, "{ 5 }"),
        ("green,AA", ErrorCode.INVALID_VALUE, '"green"'),
        ("{1 aA}", ErrorCode.INVALID_VALUE, '"aA"'),
        ("red", ErrorCode.MALFORMED_SOURCE, "2 attributes"),
        ("'red,AA", ErrorCode.MALFORMED_SOURCE, "unclosed"),
        ("{2 x}", ErrorCode.MALFORMED_SOURCE, "indices below 2"),
    ],
)
def test_invalid_or_weighted_row_raises(row, code, offending_value, write_file):
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(write_file(f"{HEADER}{row}\n", "a.arff"))
    assert error.value.code == code
    assert offending_value in str(error.value)
