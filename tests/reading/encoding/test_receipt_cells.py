import polars as pl
import pytest

import basketry as bk
from basketry.reading.encoding.receipt_cells import (
    ReceiptSyntax,
    infer_receipt_syntax,
    split_receipts,
)
from tests.order_lines import generate_lines, list_baskets, sort_baskets

LINES = generate_lines()
TIMES = "\N{MULTIPLICATION SIGN}"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2 x Tea, large, 1 x Scone", ["Tea, large", "Scone"]),
        (f"1{TIMES} Tea &amp; Jam, 12{TIMES} Bun", ["Tea & Jam", "Bun"]),
        ("0.250 x Ham; -1 x Bun\n1 x Cola 6 x 330ml", ["Ham", "Bun", "Cola 6 x 330ml"]),
        ("2 x Tea (Regular), Bun, iced (Large)", ["Tea", "Bun, iced"]),
        ("Tea (Regular) - no milk, no sugar, Bun (Regular)", ["Tea", "Bun"]),
        ("Tea (Regular), Custom Amount", ["Tea", "Custom Amount"]),
    ],
)
def test_receipt_is_split_into_item_names(cell, expected):
    syntax = ReceiptSyntax.DESCRIBED if "Regular" in cell else ReceiptSyntax.COUNTED
    assert infer_receipt_syntax([cell]) == syntax
    assert split_receipts([cell], syntax) == [expected]


@pytest.mark.parametrize(
    "cells", [[], ["6 x 330ml", "4 x 1l"], ["tea, jam", "bun"], ["Tea (green), Jam (plum)"]]
)
def test_other_lists_have_no_receipt_syntax(cells):
    assert infer_receipt_syntax(cells) is None


@pytest.mark.parametrize(
    ("template", "suffix"),
    [
        ("{} x {}", ""),
        (f"{{}}{TIMES} {{}}", ", Small, Boxed"),
        ("{} x {} (Regular)", ""),
        ("{} x {} (Regular) - made in small batches, every week", ""),
    ],
)
def test_receipt_rows_are_read_without_a_preset(template, suffix, write_file):
    lines = LINES.with_columns(pl.col("product") + suffix)
    receipts = lines.group_by("order_id", "date").agg(
        items=pl.format(template, "quantity", "product").str.join(", ")
    )
    if "Regular" in template:  # this syntax omits a quantity of 1
        receipts = receipts.with_columns(pl.col("items").str.replace_all("1 x ", ""))
    baskets = bk.read_baskets(write_file(receipts.sort("order_id").write_csv()))
    assert (baskets.summary.preset, sort_baskets(baskets)) == (None, list_baskets(lines))
