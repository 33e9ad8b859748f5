import tomllib
from importlib.resources import files
from typing import NamedTuple

import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.sklearn import ItemsetFeatures
from tests.exports import (
    DECIMAL_COMMA,
    amount,
    category,
    email,
    format_money,
    generate_sales,
    item,
    line,
    name,
    on_first_line,
    order,
    price,
    quantity,
    row,
    sku,
    store,
    time,
    total,
)
from tests.order_lines import (
    assert_purchases,
    generate_lines,
    list_baskets,
    sort_baskets,
    sum_revenue,
)

SALES, LINES = generate_sales(120), generate_lines()
is_cancelled, is_refunded = order % 7 == 0, order % 7 == 1
is_purchase = ~is_cancelled & ~is_refunded
discount = (order % 3 == 0) * 0.5
net, net_price = (amount - discount).round(2), (price - discount).round(2)
timestamp, variation = time.dt.strftime("%F %R"), pl.format("Size {}", row % 2)
partly_blank_sku = pl.when(item % 5 > 0).then(sku)


def select_status(purchase, cancelled, refunded):
    return (
        pl.when(is_cancelled)
        .then(pl.lit(cancelled))
        .when(is_refunded)
        .then(pl.lit(refunded))
        .otherwise(pl.lit(purchase))
    )


def join_items(template):
    return pl.format(template, quantity, name).str.join(", ").over(order)


def negate_refund(value):
    return pl.when(is_refunded).then(-value).otherwise(value)


class Export(NamedTuple):
    columns: dict
    revenue: pl.Expr | None
    """The expected amount of a line, or None if a row is a whole receipt."""
    is_purchase: pl.Expr = is_purchase

    def build_frame(self, sales=SALES):
        frame = sales.select(**self.columns)
        return frame.filter(sales["line"] == 1) if self.revenue is None else frame


def build_shopee_export(header, statuses, approval=None, scale=1, deal_price=net_price):
    """`header` has the platform's names for the columns below, and "-" for one that it lacks."""
    columns = (
        pl.format("2401{}QX", order),
        select_status(statuses[0], statuses[1], statuses[0] if approval else statuses[1]),
        select_status(None, None, approval),
        timestamp,
        name,
        variation,
        price * scale,
        deal_price,
        quantity,
        email,
    )
    named = dict(zip(header.split("|"), columns, strict=True))
    named.pop("-", None)
    return Export(named, net_price * quantity * scale)


def select_item_record(line_number):
    record = pl.format("name:{}|product_id:{}|quantity:{}", name, item, quantity)
    return record.filter(line == line_number).first().over(order)


EXPORTS = {
    "woocommerce_webtoffee": Export(
        {
            "order_id": order,
            "order_date": timestamp,
            "status": select_status("processing", "failed", "refunded"),
            "order_total": total,
            "customer_email": email,
            **{f"line_item_{number}": select_item_record(number) for number in range(1, 6)},
        },
        None,
    ),
    "amazon": Export(
        {
            "amazon-order-id": pl.format("111-000{}-1234567", order),
            "purchase-date": time.dt.strftime("%FT%T+00:00"),
            "order-status": select_status("Shipped", "Cancelled", "Shipped"),
            "sales-channel": pl.lit("Amazon.com"),
            "product-name": name,
            "sku": sku,
            "item-status": select_status("Shipped", None, "Cancelled"),
            "quantity": quantity,
            "currency": pl.lit("USD"),
            "item-price": amount,
            "item-promotion-discount": pl.when(discount > 0).then(discount),
        },
        net,
    ),
    "ebay": Export(
        {
            "Sales Record Number": row,
            "Order Number": pl.format("12-0{}-55555", order),
            "Buyer Username": email,
            "Item Number": item + 110_000_000_000,
            "Item Title": name,
            "Quantity": quantity,
            "Sold For": format_money(price, "${:.2f}"),
            "Total Price": format_money(amount + 4, "${:.2f}"),
            "Sale Date": time.dt.strftime("%b-%d-%y"),
        },
        amount,
        pl.lit(True),
    ),
    "ebay_transactions": Export(
        {
            "Transaction creation date": time.dt.strftime("%b %-d, %Y"),
            "Type": select_status("Order", "Shipping label", "Refund"),
            "Order number": pl.format("12-0{}-55555", order),
            "Legacy order ID": order,
            "Item ID": item + 110_000_000_000,
            "Item title": name,
            "Quantity": quantity,
            "Item subtotal": pl.when(is_purchase).then(amount).otherwise(pl.lit("--")),
        },
        amount,
    ),
    "etsy": Export(
        {
            "Sale Date": time.dt.strftime("%m/%d/%y"),
            "Item Name": name,
            "Buyer": email,
            "Quantity": quantity,
            "Price": price,
            "Item Total": amount,
            "Currency": pl.lit("USD"),
            "Transaction ID": row + 3_000_000_000,
            "Listing ID": item + 900_000,
            "Order ID": order,
        },
        amount,
        pl.lit(True),
    ),
    "loyverse_items": Export(
        {
            "Date": timestamp,
            "Receipt number": pl.format("1-{}", order),
            "Receipt type": select_status("Sale", "Sale", "Refund"),
            "Category": category,
            "SKU": item + 10_000,
            "Item": name,
            "Variant": pl.lit(None),
            "Quantity": format_money(negate_refund(quantity), "{:.3f}"),
            "Gross sales": negate_refund(amount),
            "Discounts": discount,
            "Net sales": negate_refund(net),
            "Store": store,
            "Customer name": email,
            "Status": select_status("Closed", "Cancelled", "Closed"),
        },
        net,
    ),
    "loyverse_receipts": Export(
        {
            "Date": timestamp,
            "Receipt number": pl.format("1-{}", order),
            "Receipt type": select_status("Sale", "Sale", "Refund"),
            "Net sales": negate_refund(total),
            "Description": join_items("{} x {}"),
            "Store": store,
            "Status": select_status("Closed", "Cancelled", "Closed"),
        },
        None,
    ),
    "moka": Export(
        {
            "Outlet": store,
            "Receipt Number": pl.format("K{}", order),
            "Date": time.dt.strftime("%d-%m-%Y"),
            "Time": time.dt.strftime("%T"),
            "Items": name,
            "Quantity": quantity,
            "Gross Sales": amount,
            "Discounts": discount,
            "Net Sales": negate_refund(net),
            "Event Type": select_status("Payment", "Void", "Refund"),
        },
        net,
    ),
    "shopee_en": build_shopee_export(
        "Order ID|Order Status|Return / Refund Status|Order Creation Date|Product Name|"
        "Variation Name|Original Price|Deal Price|Quantity|Username (Buyer)",
        ("Completed", "Cancelled"),
        "Request Approved",
    ),
    "shopee_id": build_shopee_export(
        "No. Pesanan|Status Pesanan|Status Pembatalan/ Pengembalian|Waktu Pesanan Dibuat|"
        "Nama Produk|Nama Variasi|Harga Awal|Harga Setelah Diskon|Jumlah|Username (Pembeli)",
        ("Selesai", "Batal"),
        "Permintaan Disetujui",
        scale=10_000,
        deal_price=format_money(net_price * 10_000, "{:,.0f}", DECIMAL_COMMA),
    ),
    "shopee_pt": build_shopee_export(
        "ID do pedido|Status do pedido|Status da Devolução / Reembolso|Data de criação do pedido|"
        "Nome do Produto|Nome da variação|Preço original|Preço acordado|Quantidade|"
        "Nome de usuário (comprador)",
        ("Concluído", "Cancelado"),
        "Solicitação aprovada",
    ),
    "shopee_th": build_shopee_export(
        "หมายเลขคำสั่งซื้อ|สถานะการสั่งซื้อ|สถานะการคืนเงินหรือคืนสินค้า|วันที่ทำการสั่งซื้อ|ชื่อสินค้า|"
        "ชื่อตัวเลือก|ราคาตั้งต้น|ราคาขาย|จำนวน|ชื่อผู้ใช้ (ผู้ซื้อ)",
        ("สำเร็จแล้ว", "ยกเลิกแล้ว"),
        "คำขอได้รับการยอมรับแล้ว",
    ),
    "shopee_vi": build_shopee_export(
        "Mã đơn hàng|Trạng Thái Đơn Hàng|-|Ngày đặt hàng|Tên sản phẩm|Tên phân loại hàng|Giá gốc|"
        "Giá ưu đãi|Số lượng|Người Mua",
        ("Hoàn thành", "Đã hủy"),
    ),
    "shopee_zh_tw": build_shopee_export(
        "訂單編號|訂單狀態|退貨 / 退款狀態|訂單成立日期|商品名稱|商品選項名稱|商品原價|商品活動價格|數量|-",
        ("已完成", "不成立"),
        "已同意申請",
    ),
    "shopify": Export(
        {
            "Name": pl.format("#{}", order),
            "Email": email,
            "Financial Status": on_first_line(select_status("paid", "paid", "refunded")),
            "Currency": on_first_line(pl.lit("USD")),
            "Total": on_first_line(total + 5),
            "Created at": time.dt.strftime("%F %T -0500"),
            "Lineitem quantity": quantity,
            "Lineitem name": name,
            "Lineitem price": price,
            "Lineitem sku": partly_blank_sku,
            "Cancelled at": on_first_line(
                pl.when(is_cancelled).then(time.dt.strftime("%F %T -0500"))
            ),
            "Lineitem discount": discount,
        },
        net,
    ),
    "square_items": Export(
        {
            "Date": time.dt.strftime("%F"),
            "Time": time.dt.strftime("%T"),
            "Item": name,
            "Qty": negate_refund(quantity * 1.0),
            "Price Point Name": variation,
            "SKU": partly_blank_sku,
            "Gross Sales": format_money(amount, "${:.2f}"),
            "Discounts": format_money(discount, "-${:.2f}"),
            "Net Sales": select_status("", "", "-") + format_money(net, "${:.2f}"),
            "Transaction ID": pl.format("tX{}qZ", order),
            "Event Type": select_status("Payment", "Payment", "Refund"),
            "Location": store,
            "Customer ID": pl.when(order % 3 > 0).then(email),
        },
        net,
        ~is_refunded,
    ),
    "square_transactions": Export(
        {
            "Date": time.dt.strftime("%F"),
            "Time": time.dt.strftime("%T"),
            "Net Sales": select_status("", "", "-") + format_money(total, "${:.2f}"),
            "Card Brand": pl.lit("Visa"),
            "Transaction ID": pl.format("tX{}qZ", order),
            "Description": join_items("{} x {} (Regular)").str.replace_all("1 x ", ""),
            "Event Type": select_status("Payment", "Payment", "Refund"),
            "Location": store,
            "Transaction Status": select_status("Complete", "Voided", "Complete"),
        },
        None,
    ),
    "tiktok_shop": Export(
        {
            "Order ID": order + 576_000_000_000_000_000,
            "Order Status": select_status("Completed", "Canceled", "Completed"),
            "Cancelation/Return Type": select_status(None, "Cancel", "Return/Refund"),
            "Product Name": name,
            "Variation": variation,
            "Quantity": quantity,
            "SKU Subtotal Before Discount": amount,
            "SKU Subtotal After Discount": net,
            "Order Amount": total,
            "Created Time": time.dt.strftime("%m/%d/%Y %r"),
            "Buyer Username": email,
        },
        net,
    ),
    "toast": Export(
        {
            "Location": pl.lit("Main"),
            "Order Id": pl.lit("9E+17"),
            "Order #": order.rank("dense").over(time.dt.date()),
            "Sent Date": (time + pl.duration(minutes=line * 9)).dt.strftime("%m/%d/%y %I:%M %p"),
            "Order Date": time.dt.strftime("%m/%d/%y %I:%M %p"),
            "Table": order % 9,
            "Menu Item": name,
            "Gross Price": amount,
            "Discount": discount,
            "Net Price": net,
            "Qty": quantity,
            "Void?": row % 9 == 0,
        },
        net,
        row % 9 > 0,
    ),
    "woocommerce_analytics": Export(
        {
            "Date": timestamp,
            "Order #": order,
            "Status": select_status("completed", "cancelled", "completed"),
            "Customer": email,
            "Product(s)": join_items("{}\N{MULTIPLICATION SIGN} {}"),
            "Items sold": quantity.sum().over(order),
            "N. Revenue": negate_refund(total),
        },
        None,
    ),
    "woocommerce_order_export": Export(
        {
            "Order Number": order,
            "Order Status": select_status("Completed", "Pending payment", "Refunded"),
            "Order Date": timestamp,
            "Email (Billing)": email,
            "Order Total Amount": total,
            "SKU": partly_blank_sku,
            "Item #": line,
            "Item Name": name,
            "Quantity (- Refund)": quantity,
            "Item Cost": net_price,
        },
        net_price * quantity,
    ),
}
SHOPIFY = EXPORTS["shopify"].build_frame()


def test_every_builtin_preset_has_an_export():
    names = [path.name for path in files("basketry.reading.presets").iterdir()]
    assert {each.removesuffix(".toml") for each in names if each.endswith(".toml")} == set(EXPORTS)


@pytest.mark.parametrize("preset", EXPORTS)
def test_export_is_read_by_its_preset_and_by_the_written_one(preset, write_file, tmp_path):
    export = EXPORTS[preset]
    path = write_file(export.build_frame().write_csv())
    purchases, detected = SALES.filter(export.is_purchase), bk.read_baskets(path)
    assert detected.summary.preset == preset
    detected.write_preset(tmp_path / "saved.toml")
    for baskets in (detected, bk.read_baskets(path, preset=tmp_path / "saved.toml")):
        assert sort_baskets(baskets) == list_baskets(purchases, "order", "name")
        assert baskets.times.min().date() == purchases["time"].min().date()
        assert baskets.summary.warnings == ()
        if export.revenue is not None:
            expected = purchases.select(export.revenue.sum()).item()
            assert sum_revenue(baskets) == pytest.approx(expected)


@pytest.mark.parametrize(
    "preset",
    [
        "shopify",
        "shopee_id",
        "toast",
        "loyverse_items",
        "square_transactions",
        "woocommerce_order_export",
    ],
)
def test_fitted_model_reads_the_next_export(preset, write_file):
    export, later = EXPORTS[preset], generate_sales(30, seed=1)
    history = bk.read_baskets(write_file(export.build_frame().write_csv()), preset=preset)
    model = bk.Recommender.fit(history)
    baskets = model.read_baskets(write_file(export.build_frame(later).write_csv(), "next.csv"))
    assert sort_baskets(baskets) == list_baskets(later.filter(export.is_purchase), "order", "name")


@pytest.mark.parametrize(
    "preset", ["loyverse_receipts", "square_transactions", "woocommerce_analytics"]
)
def test_fitted_transformer_keeps_a_row_for_each_receipt(preset):
    export, later = EXPORTS[preset], generate_sales(30, seed=1)
    column = "Description" if "Description" in export.columns else "Product(s)"
    features = ItemsetFeatures(min_count=1, max_size=1, reading={"item_list": column})
    matrix = features.fit(export.build_frame()).transform(export.build_frame(later))
    assert (matrix.shape[0], matrix.sum()) == (later["order"].n_unique(), len(later))


def test_preset_false_turns_detection_off():
    baskets = bk.read_baskets(SHOPIFY, preset=False, basket="Name", item="Lineitem name")
    assert (baskets.summary.preset, "amount" in baskets.summary.roles) == (None, False)


@pytest.mark.parametrize("preset", [None, "Shopify"])
def test_options_override_a_preset(preset):
    baskets = bk.read_baskets(
        SHOPIFY,
        preset=preset,
        item="Lineitem name",
        price="Lineitem price",
        customer=False,
        purchases_only=False,
    )
    assert (baskets.summary.preset, baskets.customers) == ("shopify", None)
    assert_purchases(baskets, SALES, "order", "name")


def test_preset_applies_to_a_subset_of_its_columns(write_file):
    subset = SHOPIFY.select("Lineitem name", "Name", "Lineitem price", "Lineitem quantity")
    baskets = bk.read_baskets(write_file(subset.write_csv()))
    assert baskets.summary.preset == "shopify"
    assert_purchases(baskets, SALES, "order", "name")


def test_named_preset_reports_a_missing_required_column():
    with pytest.raises(bk.BasketryError, match='"Name"'):
        bk.read_baskets(LINES, preset="shopify")


def build_onehot(lines):
    counts = lines.pivot("product", index="order_id", values="quantity", sort_columns=True)
    return counts.fill_null(0).write_csv()


def build_joined(lines):
    return lines.group_by("order_id", maintain_order=True).agg(pl.col("product").str.join("|"))


SPECIAL_NAMES = {
    "order_id": 'order "no" = [1]',
    "product": "first_of\\n.'item' # 商品",
    "quantity": "day(x)",
    "price": 'a * "b"',
    "store": "^.*$",
}
ROUND_TRIPS = {
    "order lines": (pl.DataFrame.write_csv, {}),
    "decimal comma": (lambda lines: lines.write_csv(separator=";", decimal_comma=True), {}),
    "no header": (
        lambda lines: lines.write_csv(include_header=False),
        {"header": False, "basket": 1, "item": 5, "quantity": 6, "price": 7},
    ),
    "a key that restarts": (
        lambda lines: lines.with_columns(
            pl.col("order_id").rank("dense").over("store", pl.col("date").str.head(10))
        ).write_csv(),
        {},
    ),
    "only": (pl.DataFrame.write_csv, {"only": "store <> 'Quay' AND \"price\" > 3"}),
    "special column names": (
        lambda lines: lines.rename(SPECIAL_NAMES).write_csv(),
        dict(
            zip(
                ("basket", "item", "quantity", "price", "control"),
                SPECIAL_NAMES.values(),
                strict=True,
            )
        ),
    ),
    "one-hot": (build_onehot, {}),
    "joined items": (lambda lines: build_joined(lines).write_csv(), {}),
    "ragged lists": (lambda lines: "\n".join(map(",".join, list_baskets(lines))), {}),
    "text": (lambda lines: build_joined(lines).write_csv(), {"text": "product", "stem": True}),
    "table": (
        lambda lines: lines.select("store", "product", "price").write_csv(),
        {"layout": "table", "bins": {"price": [5, 12.5]}},
    ),
}


@pytest.mark.parametrize("case", ROUND_TRIPS)
def test_written_preset_repeats_the_reading_on_another_export(case, write_file, tmp_path):
    (build_content, options), preset = ROUND_TRIPS[case], tmp_path / "shop.toml"
    bk.read_baskets(write_file(build_content(LINES)), **options).write_preset(preset)
    path = write_file(build_content(generate_lines(seed=1)), "next.csv")
    expected, actual = bk.read_baskets(path, **options), bk.read_baskets(path, preset=preset)
    assert actual.summary.preset == "shop"
    assert (list(actual), actual.summary.roles) == (list(expected), expected.summary.roles)
    assert expected.amounts is None or sum_revenue(actual) == sum_revenue(expected)
    actual.write_preset(tmp_path / "again.toml")
    assert tomllib.loads((tmp_path / "again.toml").read_text()) == tomllib.loads(preset.read_text())


def test_written_preset_infers_no_role_from_a_new_column(tmp_path):
    bk.read_baskets(LINES.drop("customer_id")).write_preset(tmp_path / "shop.toml")
    assert bk.read_baskets(LINES, preset=tmp_path / "shop.toml").customers is None


def test_columns_with_no_refund_in_one_export_still_apply_to_the_next(tmp_path):
    export = EXPORTS["woocommerce_analytics"]
    baskets = bk.read_baskets(export.build_frame(SALES.filter(is_purchase)))
    baskets.write_preset(tmp_path / "shop.toml")
    for later in (
        bk.read_baskets(export.build_frame(), preset=tmp_path / "shop.toml"),
        bk.Recommender.fit(baskets).read_baskets(export.build_frame()),
    ):
        assert list(later) == list(baskets)


def test_written_preset_finds_products_relative_to_itself(write_file, tmp_path, monkeypatch):
    catalogue = SALES.select("item", "name", "price", kind=category).unique()
    write_file(catalogue.write_csv(), "products.csv")
    path = write_file(SALES.select("order", "item", "quantity").write_csv())
    (tmp_path / "presets").mkdir()
    monkeypatch.chdir(tmp_path)
    baskets = bk.read_baskets(path, products="products.csv", price="price")
    baskets.write_preset("presets/shop.toml")
    monkeypatch.chdir(tmp_path / "presets")
    assert_purchases(bk.read_baskets(path, preset="shop.toml"), SALES, "order", "name")


def test_command_writes_and_reads_a_preset(command, write_file, tmp_path):
    path, preset = write_file(LINES.write_csv()), tmp_path / "shop.toml"
    assert command("profile", path, "--only", "store = 'Quay'", "--write-preset", preset)[0] == 0
    assert_purchases(bk.read_baskets(path, preset=preset), LINES.filter(store="Quay"))
    status, stdout, stderr = command("profile", path, "--preset", preset)
    assert (status, "preset shop" in stdout + stderr) == (0, True)


def test_write_preset_keeps_the_input_and_rejects_an_expression(write_file, tmp_path):
    path = write_file(LINES.write_csv())
    with pytest.raises(bk.OutputError):
        bk.read_baskets(path).write_preset(path)
    with pytest.raises(bk.OutputError, match="only="):
        bk.read_baskets(path, only=pl.col("price") > 3).write_preset(tmp_path / "shop.toml")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], LINES.write_csv())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('[options]\nbaskett = "order_id"', '"baskett".*"basket"'),
        ('basket = "order_id"\n[options]\nitem = "product"', '"basket"'),
        ('basket = "order_id"', '"options"'),
        ("options = 3", '"options"'),
        ('[options]\npreset = "shopify"', '"preset"'),
        ("[options]\nbasket = 1.5", '"basket"'),
        ("[options]\nitem = []", '"item"'),
        ("[options]\nbasket = []", "basket must"),
        ('[options]\nitem = { first_of = "product" }', '"item"'),
        ('[options]\nitem = { first_of = ["product"], last_of = 1 }', '"item"'),
        ('[options]\npurchases_only = "no"', '"purchases_only"'),
        ('[options]\nlayout = "wide"', '"layout"'),
        ("[options]\nmax_basket_size = 0", "max_basket_size"),
        ("[options]\namount = '\"price\" * ('", "amount"),
        ('[options]\nitem = "product"\ntext = "store"', "text"),
        ('[options]\nproducts = { first_of = ["a.csv"] }', '"products"'),
        ('required_columns = "a"\n[options]\nitem = "product"', '"required_columns"'),
        ('[options]\nitem = "product', "Unterminated"),
        (b"\xff\xfe[", "utf-8"),
    ],
)
def test_damaged_preset_error_names_the_key(content, expected, write_file):
    with pytest.raises(bk.OptionError, match=f"shop.toml.*{expected}") as error:
        bk.read_baskets(LINES, preset=write_file(content, "shop.toml"))
    assert error.value.code == ErrorCode.INVALID_PRESET


@pytest.mark.parametrize(
    ("preset", "expected"),
    [("shopfy", '"shopify"'), ("zzz", '"toast"'), ("absent.toml", "absent.toml"), (True, "preset")],
)
def test_unknown_preset_is_rejected(preset, expected):
    with pytest.raises(bk.OptionError, match=expected):
        bk.read_baskets(LINES, preset=preset)


def test_square_line_with_a_voided_name_is_no_purchase():
    export, is_voided = EXPORTS["square_items"], row % 9 == 0
    suffix = pl.when(is_voided).then(pl.lit(" (Voided)")).otherwise(pl.lit(""))
    baskets = bk.read_baskets(export.build_frame().with_columns(pl.col("Item") + suffix))
    purchases = SALES.filter(export.is_purchase & ~is_voided)
    assert sort_baskets(baskets) == list_baskets(purchases, "order", "name")
