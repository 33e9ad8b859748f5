import tomllib
from importlib.resources import files

import pytest

from basketry.reading.vocabulary import UNKNOWN, NamePattern, parse_concepts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("order_id", "order id"),
        ("InvoiceNo", "order id"),
        ("INVOICENO", "order id"),
        ("Order #", "order id"),
        ("Bestellnummer", "order id"),
        ("NUMERO DE PEDIDO", "order id"),
        ("Mã đơn hàng", "order id"),
        ("訂單編號", "order id"),
        ("商品ID", "item id"),
        ("StockCode", "sku"),
        ("Quantite", "quantity"),
        ("Unit Price (USD)", "unit price"),
        ("partially_refunded", "qualifier refunded"),
        ("pack_qty", f"{UNKNOWN} quantity"),
        ("border", UNKNOWN),
        ("x" * 10_000, UNKNOWN),
        ("", ""),
        ("%", ""),
    ],
    ids=lambda text: text[:20],
)
def test_text_is_parsed_into_concepts(text, expected):
    assert parse_concepts(text) == set(expected.split())


def test_every_entry_is_parsed_into_its_own_concept():
    vocabulary = tomllib.loads((files("basketry.reading") / "vocabulary.toml").read_text("utf-8"))
    mismatches = [
        (entry, concept)
        for concept, entries in vocabulary.items()
        for entry in entries.split(",")
        if parse_concepts(entry) != {concept} - {"filler"}
    ]
    assert mismatches == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("customer_id", True),
        ("User Card No", True),
        ("customer", False),
        ("customer_group_id", False),
    ],
)
def test_name_pattern_needs_each_group_and_no_other_concept(text, expected):
    assert NamePattern("customer|user id", "contact").is_match(parse_concepts(text)) == expected
