"""Non-product items, `top`, the sentences and the settings of discoveries."""

import json

import numpy as np
import openpyxl
import polars as pl
import pytest

import basketry as bk
from tests.shop import SyntheticShop, get_itemsets

PRICES = {"gin": 20.123, "tonic": 1.511, "POSTAGE": 50.0}
PAIRS = [("gin", "tonic"), ("scone", "jam"), ("pen", "ink")]


def build_lines(n_days=364):
    """Return order lines with the three `PAIRS`, postage on sofas, and anonymous orders of pens."""
    shop = SyntheticShop(4000, n_days=n_days)
    for first, second in [*PAIRS, ("sofa", "POSTAGE")]:
        shop.add_item(second, 0.03 + 0.7 * shop.add_item(first, 0.08))
    shop.customers[shop.item_masks["pen"] | shop.sample_orders(0.2)] = np.nan
    prices = pl.col("item").replace_strict(PRICES, default=3.0, return_dtype=pl.Float64)
    return shop.build_lines().with_columns(price=prices)


@pytest.fixture(scope="module")
def lines():
    return build_lines()


@pytest.fixture(scope="module")
def baskets(lines):
    roles = {"customer": "customer", "time": "time", "price": "price", "control": False}
    return bk.read_baskets(lines, basket="order", item="item", **roles)


@pytest.fixture(scope="module")
def rules(baskets):
    return bk.discover_rules(baskets)


def get_sentences(result):
    return " ".join(repr(result).split())


def test_non_products_are_excluded_and_listed_once(rules, baskets):
    assert get_itemsets(rules) == set(map(frozenset, PAIRS))
    assert sum("POSTAGE" in note for note in rules.notes) == 1
    assert "excluding" not in rules.settings
    assert "is not a product. include_non_products=True" in rules.why_not("sofa", "POSTAGE")
    assert bk.profile(baskets).non_products == ("POSTAGE",)


@pytest.mark.parametrize(
    "options",
    [
        {"include_non_products": True},
        {"antecedent": "POSTAGE"},
        {"consequent": "POSTAGE"},
        {"containing": "POSTAGE"},
    ],
)
def test_named_or_included_non_product_is_searched(baskets, options):
    rules = bk.discover_rules(baskets, **options)
    assert frozenset(["sofa", "POSTAGE"]) in get_itemsets(rules)
    assert not any("POSTAGE" in note for note in rules.notes)


def test_workbook_companions_omit_non_products(rules, tmp_path):
    rules.write(tmp_path / "rules.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "rules.xlsx")["Companions"].values
    assert {row[0] for row in list(rows)[1:]} == {item for pair in PAIRS for item in pair}


def test_top_keeps_one_direction_of_each_pair(rules, baskets):
    assert len(rules) == 2 * len(PAIRS)
    assert len(bk.discover_rules(baskets, top=5)) == len(PAIRS)


def test_top_does_not_count_a_range_from_its_one_rule(examples):
    rules = bk.discover_rules(examples / "orders.csv", containing="mango sorbet", top=1)
    assert "Kinds of sorbet sell as a set" in get_sentences(rules)


@pytest.mark.parametrize("sort_by", ["revenue", "extra_revenue"])
def test_money_order_shows_the_direction_with_the_dearer_consequent(baskets, sort_by):
    first, second = bk.discover_rules(baskets, sort_by=sort_by, top=2)
    assert (first["antecedent"], first["consequent"]) == (["tonic"], ["gin"])
    assert "gin" not in second["antecedent"]
    assert "with gin" not in get_sentences(bk.discover_rules(baskets, sort_by=sort_by))


def test_sentences_separate_customers_from_anonymous_baskets(rules, lines):
    orders = lines.filter(pl.col("item").is_in(["gin", "tonic"])).filter(
        pl.len().over("order") == 2
    )
    customers = orders.unique("order")["customer"]
    expected = (
        f"({len(customers)}, from {customers.drop_nulls().n_unique()} customers and "
        f"{customers.null_count()} anonymous baskets)"
    )
    assert expected in get_sentences(rules)
    assert ", all anonymous)" in get_sentences(rules.filter(containing="pen"))


@pytest.mark.parametrize(("n_days", "may_be_seasonal"), [(364, True), (1100, False)])
def test_trend_under_two_years_may_be_seasonal(n_days, may_be_seasonal, tmp_path):
    shop = SyntheticShop(n_days=n_days)
    rates = np.where(shop.days < n_days / 2, 0.25, 0.85)
    shop.add_item("jam", 0.05 + rates * shop.add_item("scone", 0.15))
    bk.discover_rules(shop.read()).write(tmp_path / "rules.parquet")
    loaded = bk.load(tmp_path / "rules.parquet")
    loaded.write(tmp_path / "report.html")
    for text in (get_sentences(loaded), (tmp_path / "report.html").read_text("utf-8")):
        assert "The link is rising" in text
        assert ("may be seasonal" in text) == may_be_seasonal


def test_phrases_are_listed_after_the_other_findings(tmp_path):
    rng = np.random.default_rng(0)

    def build_text(index):
        words = [f"w{chr(97 + code // 26)}{chr(97 + code % 26)}" for code in rng.choice(200, 6)]
        if index % 5 == 0:
            words.insert(3, "sierra leone")
        return " ".join(["fever", *words, "cough"] if index % 7 == 0 else words)

    texts = bk.read_baskets([build_text(index) for index in range(1500)], layout="text")
    rules = bk.discover_rules(texts, sort_by="count")
    rules.write(tmp_path / "report.html")
    for text in (repr(rules), (tmp_path / "report.html").read_text("utf-8")):
        assert text.index("fever") < text.index("Phrases") < text.index("sierra")
        assert "Cross-sells" not in text


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet", "xlsx"])
def test_money_is_rounded_to_cents_in_files(rules, suffix, tmp_path):
    rules.write(path := tmp_path / f"rules.{suffix}")
    if suffix == "xlsx":
        header, *rows = openpyxl.load_workbook(path)["Rules"].values
        index = [name.replace("_", " ") for name in header].index("extra revenue")
        written = [row[index] for row in rows]
    else:
        written = getattr(pl, f"read_{suffix}")(path)["extra_revenue"].to_list()
    exact = rules.to_polars()["extra_revenue"].to_list()
    assert written == [round(value, 2) for value in exact] != exact
    if suffix == "parquet":
        assert bk.load(path).to_polars().equals(rules.to_polars())


def test_settings_repeat_the_reading(rules, lines, baskets):
    assert rules.settings["version"] == bk.__version__
    options = json.loads(json.dumps(rules.settings["reading"]))
    assert list(bk.read_baskets(lines, **options)) == list(baskets)


def test_settings_store_neither_a_frame_nor_a_directory(lines, tmp_path):
    products = lines.select("item", name="item").unique()
    products.write_csv(tmp_path / "products.csv")
    options = {"basket": "order", "item": "item", "label": "name", "only": pl.col("store") > 0}
    for source, expected in (
        (products, "<DataFrame>"),
        (tmp_path / "products.csv", "products.csv"),
    ):
        itemsets = bk.frequent_itemsets(bk.read_baskets(lines, products=source, **options), top=1)
        itemsets.write(tmp_path / "itemsets.parquet")
        assert bk.load(tmp_path / "itemsets.parquet").settings["reading"]["products"] == expected


@pytest.mark.parametrize("name", ["table.md", "table.tex"])
def test_table_ends_with_a_methods_paragraph(rules, name, tmp_path):
    rules.write(tmp_path / name)
    paragraph = (tmp_path / name).read_text("utf-8").splitlines()[-1]
    for text in (f"basketry {bk.__version__}", "Mantel", "repeat customers", "is 1.2 or less"):
        assert text in paragraph


def test_fpgrowth_is_an_alias_of_growth(command, examples):
    for name in ("itemsets", "rules", "explain"):
        alias, original = (
            command(name, examples / "textbook.csv", "--algorithm", algorithm)[:2]
            for algorithm in ("fpgrowth", "growth")
        )
        assert alias == original
        assert alias[0] == 0


def test_cause_of_a_rare_class_is_the_first_sentence():
    rng = np.random.default_rng(0)
    shifts, machines = rng.choice(["day", "night"], 5000), rng.choice(["m1", "m2", "m3"], 5000)
    rates = np.where((shifts == "night") & (machines == "m3"), 0.15, 0.003)
    faults = np.where(rng.random(5000) < rates, "yes", "no")
    table = pl.DataFrame({"shift": shifts, "machine": machines, "fault": faults})
    rules = bk.discover_rules(bk.read_baskets(table, target="fault"))
    assert "machine=m3 and shift=night" in repr(rules).splitlines()[0]
