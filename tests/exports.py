"""One synthetic shop, exported in the columns of several systems."""

import datetime as dt
import random

import polars as pl

NAMES = [
    f"{kind} {product}"
    for kind in ("Green", "Plain", "Large", "Spiced")
    for product in ("Tea", "Jam", "Mug", "Cap", "Bun", "Soap")
]


def generate_sales(n_orders=400, seed=0):
    """Return typed order lines for `n_orders` orders, whose ids start at 1001."""
    rng, lines, timestamp = random.Random(seed), [], dt.datetime(2024, 1, 3, 9)
    prices = [rng.randrange(120, 3000, 5) / 100 for _ in NAMES]
    for order in range(1001, 1001 + n_orders):
        timestamp += dt.timedelta(minutes=rng.randint(5, 600))
        customer = rng.randrange(n_orders // 3)
        items = rng.sample(range(len(NAMES)), rng.choice([1, 2, 2, 3, 5]))
        for line, item in enumerate(items, 1):
            quantity = rng.choice([1, 1, 1, 2, 3, 6])
            lines.append(
                (
                    order,
                    line,
                    timestamp,
                    5000 + customer,
                    ["North", "South", "Quay"][customer % 3],
                    item,
                    NAMES[item],
                    quantity,
                    prices[item],
                )
            )
    columns = "order", "line", "time", "customer", "store", "item", "name", "quantity", "price"
    return pl.DataFrame(lines, columns, orient="row").with_columns(
        amount=(pl.col("price") * pl.col("quantity")).round(2)
    )


def format_money(column, template="{:.2f}", translation=None):
    """Format the expression `column` with `template`, then apply the `str.translate` table."""
    return column.map_elements(
        lambda value: template.format(value).translate(translation or {}), pl.String
    )


order, line, time, customer, store, item, name, quantity, price, amount = map(
    pl.col, generate_sales(3).columns
)
DECIMAL_COMMA = str.maketrans(",.", ".,")
"""Swaps the decimal mark and the thousands separator."""
sku, category, row = (
    pl.format("SKU-{}", item + 100),
    name.str.extract(r" (\w+)"),
    pl.int_range(1, pl.len() + 1),
)
total, email = amount.sum().over(order).round(2), pl.format("c{}@example.org", customer)
payment = pl.lit(pl.Series(["Card", "Cash"])).gather(order % 7 % 2)


def on_first_line(value):
    """Return `value` on the first line of each order, and null on the others."""
    return pl.when(line == 1).then(value)


EXPORTS = {
    "Shopify": (
        {
            "Name": pl.format("#{}", order),
            "Email": email,
            "Financial Status": on_first_line(pl.lit("paid")),
            "Paid at": on_first_line(time.dt.strftime("%F %T -0500")),
            "Currency": on_first_line(pl.lit("USD")),
            "Subtotal": on_first_line(total),
            "Total": on_first_line(total + 5),
            "Created at": time.dt.strftime("%F %T -0500"),
            "Lineitem quantity": quantity,
            "Lineitem name": name,
            "Lineitem price": price,
            "Lineitem compare at price": price + 2,
            "Lineitem sku": sku,
            "Id": on_first_line(order + 5_400_000_000_000),
            "Vendor": pl.lit("Shop"),
            "Lineitem discount": pl.lit(0),
        },
        {
            "basket": "Name",
            "item": "Lineitem sku",
            "label": "Lineitem name",
            "quantity": "Lineitem quantity",
            "customer": "Email",
            "time": "Created at",
            "amount": '"Lineitem quantity" * "Lineitem price" - coalesce("Lineitem discount", 0)',
            "status": "Financial Status",
        },
    ),
    "Square": (
        {
            "Date": time.dt.strftime("%m/%d/%y"),
            "Time": time.dt.strftime("%T"),
            "Time Zone": pl.lit("Eastern Time (US & Canada)"),
            "Category": category,
            "Item": name,
            "Qty": quantity * 1.0,
            "Price Point Name": pl.lit("Regular"),
            "Gross Sales": format_money(amount, "${:,.2f}"),
            "Discounts": pl.lit("$0.00"),
            "Tax": format_money(amount * 0.08, "${:.2f}"),
            "Transaction ID": pl.format("tX{}qZ", order.hash(1) % 10**12),
            "Location": store,
            "Customer ID": pl.when(order % 3 > 0).then(pl.format("C{}K", customer)),
        },
        {
            "basket": "Transaction ID",
            "item": "Item",
            "quantity": "Qty",
            "customer": "Customer ID",
            "time": ["Date", "Time"],
            "amount": "Gross Sales",
            "control": "Location",
            "status": "Item",
        },
    ),
    "WooCommerce": (
        {
            "Order Number": order,
            "Order Status": pl.lit("Completed"),
            "Order Date": time.dt.strftime("%F %R"),
            "Email (Billing)": email,
            "Payment Method Title": payment,
            "Order Total Amount": total,
            "SKU": sku,
            "Item #": line,
            "Item Name": name,
            "Quantity (- Refund)": quantity,
            "Item Cost": price,
        },
        {
            "basket": "Order Number",
            "item": "SKU",
            "label": "Item Name",
            "quantity": "Quantity (- Refund)",
            "customer": "Email (Billing)",
            "time": "Order Date",
            "price": "Item Cost",
            "status": "Order Status",
        },
    ),
    "Superstore": (
        {
            "Row ID": row,
            "Order ID": pl.format("CA-2024-{}", order),
            "Order Date": time.dt.strftime("%-m/%-d/%Y"),
            "Ship Date": (time + dt.timedelta(4)).dt.strftime("%-m/%-d/%Y"),
            "Ship Mode": payment,
            "Customer ID": pl.format("AB-{}", customer),
            "Country": pl.lit("United States"),
            "Postal Code": customer * 7 % 90 + 42_420,
            "Region": store,
            "Product ID": pl.format("OFF-PA-100{}", item),
            "Category": category,
            "Product Name": name,
            "Sales": amount,
            "Quantity": quantity,
            "Discount": row % 3 * 0.2,
            "Profit": amount * 0.3 - 1,
        },
        {
            "basket": "Order ID",
            "item": "Product ID",
            "label": "Product Name",
            "quantity": "Quantity",
            "customer": "Customer ID",
            "time": "Order Date",
            "amount": "Sales",
            "control": "Region",
        },
    ),
    "German point of sale": (
        {
            "Datum": time.dt.strftime("%d.%m.%Y"),
            "Uhrzeit": time.dt.strftime("%R"),
            "Bon": order,
            "Pos": line,
            "Art.-Nr.": item + 40_011,
            "Bezeichnung": name,
            "Menge": quantity,
            "Einzelpreis": format_money(price, "{:,.2f} €", DECIMAL_COMMA),
            "Kundenkarte": customer,
        },
        {
            "basket": "Bon",
            "item": "Art.-Nr.",
            "label": "Bezeichnung",
            "quantity": "Menge",
            "customer": "Kundenkarte",
            "time": ["Datum", "Uhrzeit"],
            "price": "Einzelpreis",
        },
    ),
    "Japanese point of sale": (
        {
            "日時": time.dt.strftime("%Y年%-m月%-d日 %R"),
            "伝票番号": order,
            "商品名": name,
            "数量": quantity,
            "金額": (price * 100).round().cast(int) * quantity,
        },
        {
            "basket": "伝票番号",
            "item": "商品名",
            "quantity": "数量",
            "time": "日時",
            "amount": "金額",
        },
    ),
    "receipt numbers that restart daily": (
        {
            "fecha": time.dt.strftime("%d/%m/%Y"),
            "ticket": order.rank("dense").over(time.dt.date()),
            "artículo": name,
            "uds": quantity,
        },
        {
            "basket": ["ticket", "day(fecha)"],
            "item": "artículo",
            "quantity": "uds",
            "time": "fecha",
        },
    ),
    "no receipt numbers": (
        {"ts": time.dt.epoch("ms"), "what": name, "paid": amount, "n": quantity},
        {"basket": "ts", "item": "what", "time": "ts"},
    ),
    "Magento": (
        {
            "item_id": row + 500,
            "order_id": order,
            "created_at": time.dt.strftime("%F %T"),
            "sku": sku,
            "name": name,
            "qty_ordered": quantity,
            "row_total": amount,
        },
        {
            "basket": "order_id",
            "item": "sku",
            "label": "name",
            "quantity": "qty_ordered",
            "time": "created_at",
            "amount": "row_total",
        },
    ),
    "Instacart": (
        {
            "order_id": order,
            "product_id": item * 131 + 1077,
            "add_to_cart_order": line,
            "reordered": (row % 5 < 3).cast(int),
        },
        {"basket": "order_id", "item": "product_id"},
    ),
    "Olist": (
        {
            "order_id": pl.format("a{}f", order.hash(2)),
            "order_item_id": line,
            "product_id": pl.format("b{}e", item.hash(3)),
            "seller_id": pl.format("c{}d", (item % 5).hash(4)),
            "shipping_limit_date": time.dt.strftime("%F %T"),
            "price": price,
            "freight_value": price / 7 + 8,
        },
        {
            "basket": "order_id",
            "item": "product_id",
            "price": "price",
        },
    ),
}
"""By system: the expression of each exported column, and the expected `Summary.roles`."""
