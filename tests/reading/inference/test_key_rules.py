import random

import polars as pl
import pytest
import xlsxwriter

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines, list_baskets, sort_baskets

LINES = generate_lines()
order, row = pl.col("order_id"), pl.int_range(pl.len())


def get_first_advice(source):
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(source)
    return str(error.value).split("\n  for ")[1]


def test_product_is_the_item_and_not_its_variant(write_file):
    """Most orders have one product, in several variants."""
    lines = LINES.with_columns(
        pl.col("product").first().over("order_id"), variant=pl.format("shade {}", row % 37)
    )
    names = {"order_id": "Mã đơn", "product": "Tên sản phẩm", "variant": "Tên phân loại"}
    baskets = bk.read_baskets(write_file(lines.select(*names).rename(names).write_csv()))
    assert sort_baskets(baskets) == list_baskets(lines)


def test_quantity_is_not_the_item():
    lines = LINES.select(訂單編號=order, 數量="quantity", 規格ID=pl.col("product").rank("dense"))
    assert sort_baskets(bk.read_baskets(lines)) == list_baskets(lines, "訂單編號", "規格ID")


def test_line_number_and_category_are_not_the_item():
    lines = LINES.with_columns(
        item_no=row.over("order_id") + 1, category=pl.col("product").str.extract(r" (\w+)")
    )
    assert_purchases(bk.read_baskets(lines), LINES)


def test_two_keys_that_disagree_are_a_question():
    with pytest.raises(bk.InputError, match=r'(?s)basket="order_id".*basket="invoice_no"'):
        bk.read_baskets(LINES.with_columns(invoice_no=row // 3).drop("date"))


def test_first_advice_for_counts_with_blanks_is_onehot(write_file):
    counts = LINES.with_columns(total=(order * 37 % 2000) + 100).pivot(
        "product", index=["date", "total", "store"], values="quantity", sort_columns=True
    )
    advice = get_first_advice(write_file(counts.write_csv()))
    assert f'layout="onehot", columns="{counts.columns[3]}:{counts.columns[-1]}"' in advice


def test_first_advice_for_reviews_is_text(write_file):
    rng = random.Random(0)
    clauses = [f"the {a} was {b}" for a in ("crust", "soup", "tea") for b in ("cold", "too salty")]
    reviews = [", and ".join(rng.sample(clauses, 4)).capitalize() + "." for _ in range(60)]
    table = pl.DataFrame({"No": range(1, 61), "Date": "13-Mar", "Review": reviews})
    assert 'text="Review"' in get_first_advice(write_file(table.write_csv()))


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, frame in sheets.items():
            frame.write_excel(workbook, name)
    return path


def test_advice_names_the_sheet_of_order_lines(tmp_path):
    groups = LINES.select("product", group=pl.col("product").str.head(5)).unique()
    with pytest.raises(bk.InputError, match='sheet="Lines"'):
        bk.read_baskets(write_workbook(tmp_path / "book.xlsx", Groups=groups, Lines=LINES))


def test_sheets_with_one_header_are_one_data_set(tmp_path):
    first, second = LINES.filter(order < 1100), LINES.filter(order >= 1080)
    path = write_workbook(tmp_path / "book.xlsx", January=first, February=second)
    assert_purchases(bk.read_baskets(path), LINES)


def test_mostly_one_item_orders_get_no_advice_to_limit_the_size(command, write_file):
    lines = LINES.filter(order.is_first_distinct() | (order % 40 == 0))
    status, stdout, stderr = command("profile", write_file(lines.write_csv()))
    assert (status, "--max-basket-size" in stdout + stderr) == (0, False)
