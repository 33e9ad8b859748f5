import random

import openpyxl
import polars as pl
import pytest
from babel.numbers import format_currency

import basketry as bk
from basketry.errors import ErrorCode


@pytest.mark.parametrize(
    "format_number",
    ["{:.1f}".format, "{:,.2f}".format, lambda x: f"{x:.1f}".replace(".", ","), "${:,.1f}".format],
)
def test_number_formats_give_the_same_bins(format_number, write_file):
    path = write_file(
        "price;kind\n" + "".join(f"{format_number(x * 150.5)};a\n" for x in range(20))
    )
    baskets = bk.read_baskets(path, bins={"price": [1000]})
    assert dict(zip(baskets.items, baskets._data.item_counts, strict=True)) == {
        "kind=a": 20,
        "price=1000 and over": 13,
        "price=under 1000": 7,
    }


def test_ambiguous_decimal_mark_raises_unless_given(write_file):
    path = write_file("price;kind\n1.250;a\n900;b\n")
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(path, layout="table")
    assert (error.value.code, set(error.value.options)) == (
        ErrorCode.AMBIGUOUS_DECIMAL,
        {"decimal"},
    )
    assert "price=1250" in bk.read_baskets(path, layout="table", decimal=",").items


def read_amounts(cells, **options):
    lines = pl.DataFrame({"order": range(len(cells)), "item": "tea", "total": cells})
    baskets = bk.read_baskets(
        lines, basket="order", item="item", amount="total", purchases_only=False, **options
    )
    return baskets.amounts.list.first().to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-kr 12,50", -12.5),
        ("kr -12,50", -12.5),
        ("-Rs. 5,00", -5),
        ("Rs.500", 500),
        ("2€50", 2.5),
        ("-1 202€05", -1202.05),
        ("$ -", 0),
        (" -   € ", 0),
        ("$ (1,200.50)", -1200.5),
        ("($.50)", -0.5),
        ("12,50-", -12.5),
        ("-12,-", -12),
        ("CHF 1'200.-", 1200),
        ("\N{MINUS SIGN}1\N{NARROW NO-BREAK SPACE}200,5 zł", -1200.5),
        ("₹1,00,000.25", 100_000.25),
        ("US$5", 5),
        ("Rp25.000", 25_000),
        ("¥1,599", 1599),
        ("$5 CAD", 5),
        ("1.5E+3", 1500),
    ],
)
def test_money_format_is_parsed(text, expected):
    assert read_amounts([text]) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "5 CR",
        "50¢",
        "5%",
        "1.2K",
        "12 50",
        "2€5",
        "--5",
        "(-5)",
        "-5-",
        "5²",
        "$5€",
        "1-2",
        "inf",
        "(5",
    ],
)
def test_partially_matching_money_raises(text):
    with pytest.raises(bk.InputError) as error:
        read_amounts(["1.50", text])
    assert error.value.code == ErrorCode.INVALID_NUMBER


@pytest.mark.parametrize("role", ["amount", "quantity"])
def test_typed_infinity_raises_unless_declared_missing(role):
    lines = pl.DataFrame({"order": [1, 2], "item": "tea", "value": [1.5, float("inf")]})
    with pytest.raises(bk.InputError, match='missing="inf"') as error:
        bk.read_baskets(lines, basket="order", item="item", **{role: "value"})
    assert error.value.code == ErrorCode.INVALID_NUMBER
    assert read_amounts([1.5, float("inf")], missing="inf") == [1.5, None]


def test_conflicting_decimal_marks_do_not_resolve_an_ambiguous_value():
    cells = ["1.599", "2,50", "3,75", "4.10"]
    with pytest.raises(bk.InputError) as error:
        read_amounts(cells)
    assert (error.value.code, set(error.value.options)) == (
        ErrorCode.AMBIGUOUS_DECIMAL,
        {"decimal"},
    )
    assert read_amounts(["¥1.599", "¥2.50"]) == [1.599, 2.5]
    assert read_amounts(cells, decimal=".") == [1.599, 2.5, 3.75, 4.1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.599, 1.649, 2], [1.599, 1.649, 2]),
        ([1.599, 1.649, "2,50"], [1.599, 1.649, 2.5]),
        ([1.649, "1.599", "2,50"], [1.649, 1599, 2.5]),
        ([1.5, 2.25, 1e-12], [1.5, 2.25, 1e-12]),
    ],
)
def test_numeric_cells_of_a_workbook_keep_their_values(cells, expected, tmp_path):
    book = openpyxl.Workbook()
    for row in [["order", "item", "total"], *([n, "tea", cell] for n, cell in enumerate(cells))]:
        book.active.append(row)
    book.save(path := tmp_path / "orders.xlsx")
    baskets = bk.read_baskets(path, basket="order", item="item", amount="total", only="total < 1e4")
    assert baskets.amounts.list.first().to_list() == pytest.approx(expected, abs=1e-9)
    table = bk.read_baskets(path, layout="table", columns="total")
    assert [float(item.removeprefix("total=")) for (item,) in table] == expected


CURRENCY_BY_LOCALE = {
    "en_US": "USD", "en_GB": "GBP", "en_IN": "INR", "en_ZA": "ZAR", "en_SG": "USD", "de_DE": "EUR",
    "de_CH": "CHF", "de_AT": "EUR", "fr_FR": "EUR", "fr_CA": "CAD", "es_ES": "EUR", "es_MX": "MXN",
    "es_CL": "USD", "it_IT": "EUR", "pt_BR": "BRL", "nl_NL": "EUR", "sv_SE": "SEK", "nb_NO": "NOK",
    "da_DK": "DKK", "fi_FI": "EUR", "pl_PL": "PLN", "cs_CZ": "CZK", "hu_HU": "HUF", "ro_RO": "RON",
    "ru_RU": "RUB", "tr_TR": "TRY", "id_ID": "IDR", "ms_MY": "MYR", "th_TH": "THB", "vi_VN": "VND",
    "ja_JP": "JPY", "zh_CN": "CNY", "ko_KR": "KRW", "he_IL": "ILS", "ar_EG": "EGP", "pt_CV": "CVE",
}  # fmt: skip
EXCEL_AND_SQL_FORMATS = [
    "{:.2f}".format,
    "{:.4f}".format,
    "{:,.2f}".format,
    "{:.8E}".format,
    lambda value: f"${value:,.2f}" if value >= 0 else f"(${-value:,.2f})",
    lambda value: (
        f" $ {value:,.2f} " if value > 0 else f" $ ({-value:,.2f})" if value else " $ -   "
    ),
    lambda value: f"{abs(value):,.2f}".translate(str.maketrans(",.", ".,")) + "-" * (value < 0),
]


def generate_amounts(rng, digits):
    scales = rng.choices([10, 1e3, 1e6], k=rng.choice([1, 2, 8]))
    return [round(rng.uniform(-1, 1) * scale, digits) for scale in scales]


@pytest.mark.parametrize(("locale", "currency"), CURRENCY_BY_LOCALE.items())
def test_localized_money_round_trips_or_raises(locale, currency):
    rng, error_count = random.Random(locale), 0
    for style in ["standard", "accounting", "name"] * 6:
        expected = generate_amounts(
            rng, 0 if currency in ("JPY", "KRW", "VND", "HUF", "IDR") else 2
        )
        cells = [format_currency(x, currency, locale=locale, format_type=style) for x in expected]
        try:
            assert read_amounts(cells) == expected, cells
        except bk.InputError:
            error_count += style != "name"
    assert error_count < 6 or locale in ("ar_EG", "pt_CV")


@pytest.mark.parametrize("format_money", EXCEL_AND_SQL_FORMATS)
def test_excel_and_sql_money_round_trips(format_money):
    rng = random.Random(0)
    for _ in range(10):
        expected = [*generate_amounts(rng, 2), 0]
        assert read_amounts(list(map(format_money, expected))) == expected
