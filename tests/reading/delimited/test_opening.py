"""Delimited text in the dialects that spreadsheets, exports and scripts write."""

import pytest

import basketry as bk
from basketry.errors import ErrorCode

LONG_OPTIONS = {"basket": "order id", "item": "product", "quantity": "qty"}
LINES = "Order ID,Product,Qty\n1,tea,1\n1,jam,2\n2,tea,1\n2,gin,-1\n3,jam,1\n"
EXPECTED_BASKETS = [["jam", "tea"], ["tea"], ["jam"]]


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        *(LINES.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(LINES.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n")),
        "\ufeff" + LINES,
        "sep=;\n" + LINES.replace(",", ";"),
        "Sales, by order\nExported 2024-01-31\n\n" + LINES,
        "Sales,,\n" + LINES + "Total,,4\n",
        LINES.replace("2,tea", "Order ID,Product,Qty\n2,tea").replace(",", ", "),
        LINES.replace("Order ID", "ORDER_ID"),
        LINES.replace("2,tea", "Order ID,Product,Qty\n2,tea"),
        LINES.replace("2,tea,1", ' 2 , "tea" ,"1,5"').replace("-1", "(1)").rstrip(),
        LINES.replace("-1", "\N{MINUS SIGN}1 000").replace(",2\n", ",2.0\n"),
    ],
)
def test_dialect_variants_give_the_same_baskets(text, write_file, execution_mode):
    assert list(bk.read_baskets(write_file(text), **LONG_OPTIONS)) == EXPECTED_BASKETS


def test_special_labels_are_preserved_and_distinct(write_file, execution_mode):
    rows = [
        ["don't", "stop"],
        ["NA", "x"],
        ["007", "7"],
        ["4006381333931"],
        ['12" pan', "x"],
        ['9" pan'],
    ]
    assert list(bk.read_baskets(write_file("\n".join(map(",".join, rows))))) == rows


def test_quotes_inside_unquoted_fields_are_literals(write_file, execution_mode):
    text = 'order id,product,qty\n1,12" pan,1\n2,x,1\n3,9" pan,1\n4,"two\nlines",1\n'
    assert list(bk.read_baskets(write_file(text), **LONG_OPTIONS)) == [
        ['12" pan'],
        ["x"],
        ['9" pan'],
        ["two\nlines"],
    ]


@pytest.mark.parametrize(
    "content",
    [
        LINES.replace("tea", "thé").encode("cp1252"),
        LINES.encode("utf-16"),
        (LINES + "4,x,1\n" * 20_000 + "5,thé,1\n").encode("cp1252"),
    ],
    ids=["cp1252", "utf-16", "cp1252 after the sample"],
)
def test_file_that_is_not_utf8_raises(content, write_file, execution_mode):
    with pytest.raises(bk.InputError, match=r"data\.csv") as error:
        bk.read_baskets(write_file(content), **LONG_OPTIONS)
    assert (error.value.code, error.value.options) == (ErrorCode.INVALID_ENCODING, ["encoding"])


@pytest.mark.parametrize(
    ("content", "code", "offending_value"),
    [
        (LINES + "4,salt, sea,1\n", ErrorCode.MALFORMED_SOURCE, "3 columns.*4 fields.*4,salt"),
        (LINES + '4,"open,1\n5,tea,1\n', ErrorCode.MALFORMED_SOURCE, '4,"open,1'),
        (LINES.replace("Product", "Products"), ErrorCode.UNKNOWN_COLUMN, '"Products"'),
    ],
)
def test_invalid_file_raises_with_the_offending_value(
    content, code, offending_value, write_file, execution_mode
):
    with pytest.raises(bk.InputError, match=offending_value) as error:
        bk.read_baskets(write_file(content), **LONG_OPTIONS)
    assert error.value.code == code


def test_non_numeric_quantity_raises_with_the_value(write_file, execution_mode):
    with pytest.raises(bk.InputError, match='"some"'):
        bk.read_baskets(write_file(LINES + "4,tea,some\n"), **LONG_OPTIONS)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            'TID,Items\n1,"tea","jam"\n2,gin,"rum"\n',
            {"item_list": "Items", "item_separator": ","},
            [["jam", "tea"], ["gin", "rum"]],
        ),
        ("  3 10 20 30\n  1 10\n  2 20 30\n", {}, [["10", "20", "30"], ["10"], ["20", "30"]]),
        ("id,text\n1,in 2019, 20 people\n", {"text": "text"}, [["20", "2019", "people"]]),
        (
            "Bon,gin,tea\n536365,2,0\n536370,0,1\n536372,1,3\n",
            {"layout": "onehot"},
            [["gin"], ["tea"], ["gin", "tea"]],
        ),
        (",101,102\n0,1,0\n1,0,1\n2,1,1\n", {}, [["101"], ["102"], ["101", "102"]]),
        ("gin,tea\n9,1\n1,0\n", {"layout": "onehot", "missing": "9"}, [["tea"], ["gin"]]),
        (
            "heat_index,x\n1,-999.0\n2,5\n",
            {"layout": "table", "missing": -999},
            [["heat_index=1"], ["heat_index=2", "x=5"]],
        ),
    ],
)
def test_edge_cases_give_the_same_baskets_in_both_parsers(
    text, options, expected, write_file, execution_mode
):
    assert list(bk.read_baskets(write_file(text), **options)) == expected


@pytest.mark.parametrize("blank", ['" "', '"\n",""', "\N{NO-BREAK SPACE},"])
def test_row_of_quoted_or_unicode_spaces_is_blank(blank, write_file, execution_mode):
    path = write_file(f"a,b\n{blank}\nc,d\n")
    assert list(bk.read_baskets(path, layout="lists")) == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize(
    "content",
    [
        "# shop data\n# a basket on each line, words apart\n\ntea   jam\nmilk  tea   jam\nmilk\n",
        "# shop data, synthetic; one basket a line\ntea,jam\nmilk,tea,jam\nmilk\n",
        "('tea', 'jam')\n('milk', 'tea', 'jam')\n('milk',)\n",
        "'tea','jam'\n'milk', 'tea', \"jam\"\n'milk'\n",
        "id,items\n1,\"'tea', 'jam'\"\n2,\"'milk', 'tea', 'jam'\"\n3,'milk'\n",
    ],
)
def test_comments_and_single_quotes_are_not_items(content, write_file, execution_mode):
    expected = [["jam", "tea"], ["jam", "milk", "tea"], ["milk"]]
    assert list(bk.read_baskets(write_file(content, "sales.txt"))) == expected


def test_single_quoted_fields_can_contain_separators_and_apostrophes(write_file, execution_mode):
    content = "'order','item'\n1,'tea, green'\n1,'baker''s'\n2,'baker\\'s'\n2,'12\" pan'\n"
    assert bk.read_baskets(write_file(content)).items == ['12" pan', "baker's", "tea, green"]


def test_one_double_space_does_not_split_labels(write_file):
    assert bk.read_baskets(write_file("tea\njam\nred  wine\ngin\n")).items == [
        "gin",
        "jam",
        "red  wine",
        "tea",
    ]
