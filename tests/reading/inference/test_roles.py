"""The roles of an export are inferred with no options."""

import datetime as dt
import random

import polars as pl
import pytest

import basketry as bk
from basketry.errors import Options
from tests import exports
from tests.exports import EXPORTS, generate_sales

SALES = generate_sales()
ORDERS = SALES.group_by("order", maintain_order=True).agg(
    pl.len(), pl.col("time").first(), pl.col("amount").sum()
)


def assert_matches_sales(baskets, *, has_money=True):
    assert (list(map(len, baskets)), len(baskets.items)) == (ORDERS["len"].to_list(), 24)
    if "time" in baskets.summary.roles:
        assert baskets.times.dt.date().equals(ORDERS["time"].dt.date(), check_names=False)
    if has_money:
        assert baskets.amounts.list.sum().to_list() == pytest.approx(ORDERS["amount"].to_list())


@pytest.mark.parametrize("system", EXPORTS)
def test_roles_are_inferred_from_the_columns_of_each_system(system, tmp_path):
    columns, roles = EXPORTS[system]
    SALES.select(**columns).write_csv(tmp_path / "export.csv")
    baskets = bk.read_baskets(tmp_path / "export.csv")
    assert baskets.summary.roles == roles
    assert_matches_sales(
        baskets,
        has_money=system not in ("Japanese point of sale", "Olist")
        and bool({"price", "amount"} & set(roles)),
    )


@pytest.mark.parametrize("seed", range(6))
def test_meaningless_names_give_only_the_roles_that_the_rows_show(seed):
    names = SALES.drop("amount" if seed % 2 else "price").columns
    random.Random(seed).shuffle(names)
    frame = (
        SALES.with_columns(item=exports.sku)
        .sample(fraction=1, shuffle=seed > 2, seed=0)
        .select(names)
    )
    baskets = bk.read_baskets(
        frame.rename({name: "zq" + "xyzwvutsrq"[index] for index, name in enumerate(names)})
    )
    roles = baskets.summary.roles
    actual = {role: names["xyzwvutsrq".index(name[2])] for role, name in roles.items()}
    assert actual == {"basket": "order", "item": "item", "label": "name", "time": "time"}


DATES = [
    "%F %T",
    "%d/%m/%Y %R",
    "%m/%d/%Y %I:%M %p",
    "%d.%m.%y",
    "%d-%b-%Y",
    "%b %-d, %Y",
    "%FT%TZ",
    "%Y%m%d",
    "%A %-d %B %Y",
]


@pytest.mark.parametrize("date_format", DATES)
@pytest.mark.parametrize("file_format", [",", ";", "\t", "workbook"])
def test_result_is_independent_of_file_and_date_format(file_format, date_format, tmp_path):
    formatted = exports.format_money(
        exports.price * 100,
        "{:,.2f}",
        exports.DECIMAL_COMMA if DATES.index(date_format) % 2 else None,
    )
    frame = SALES.select(
        "order", exports.time.dt.strftime(date_format), "name", "quantity", price=formatted
    )
    if file_format == "workbook":
        frame = frame.with_columns(time=SALES["time"]) if date_format == "%F %T" else frame
        frame.write_excel(path := tmp_path / "a.xlsx", position="B3")
    else:
        (path := tmp_path / "a.csv").write_text(
            "Sales, all stores\n\n" + frame.write_csv(separator=file_format)
        )
    baskets = bk.read_baskets(path)
    assert list(baskets.summary.roles) == ["basket", "item", "quantity", "time", "price"]
    assert_matches_sales(baskets, has_money=False)
    assert baskets.amounts.list.sum().sum() == pytest.approx(100 * SALES["amount"].sum())


@pytest.mark.parametrize(
    ("name", "n_baskets"),
    [
        ("row_id_first.csv", 3),
        ("date_second.csv", 3),
        ("shop_export.csv", 2),
        ("quest_lines.txt", 3),
        ("space_header.txt", 3),
    ],
)
def test_tiny_exports_are_read_as_order_lines(name, n_baskets, faults):
    try:
        baskets = bk.read_baskets(faults / name)
    except bk.InputError as error:
        assert name.endswith(".txt")
        baskets = bk.read_baskets(faults / name, **get_first_suggestion(error))
    assert (len(baskets), baskets.summary.layout) == (n_baskets, "long")
    assert len(baskets.items) == (4 if name == "space_header.txt" else 3)


def get_first_suggestion(error):
    return next(part for part in error.message.parts if isinstance(part, Options)).values


def test_ambiguous_item_raises_with_the_size_of_each_reading():
    frame = SALES.select(a="order", b=exports.item + 700, c=(exports.row * 7) % 31 + 400)
    with pytest.raises(
        bk.InputError, match='400 baskets of 24 items in 1,022 rows: basket="a", item="b"'
    ) as error:
        bk.read_baskets(frame)
    assert '400 baskets of 31 items in 1,022 rows: basket="a", item="c"' in str(error.value)


def test_other_roles_are_inferred_beside_a_named_basket_and_item():
    baskets = bk.read_baskets(SALES.drop("amount"), basket="order", item="item")
    assert baskets.items == list(range(24))
    expected_roles = ["basket", "item", "quantity", "customer", "time", "price", "control"]
    assert list(baskets.summary.roles) == expected_roles
    assert_matches_sales(baskets)


def test_a_role_can_be_turned_off(command, tmp_path):
    SALES.write_csv(path := tmp_path / "a.csv")
    off = dict.fromkeys(["customer", "price", "amount", "control", "label"], False)
    assert list(bk.read_baskets(path, **off).summary.roles) == [
        "basket",
        "item",
        "quantity",
        "time",
    ]
    messages = command("itemsets", path, "--time", "none", "--control", "none", "--item", "name")[2]
    assert (
        'Columns: basket "order", item "name", quantity "quantity", customer "customer", amount "amount".'
        in messages
    )


def test_roles_beside_named_columns_do_not_need_the_file_again(tmp_path):
    SALES.write_csv(path := tmp_path / "sales.csv")
    baskets = bk.read_baskets(path, basket="order", item="name")
    path.unlink()
    assert_matches_sales(baskets)
    assert bk.discover_rules(baskets).settings["n_baskets"] == len(baskets)


@pytest.mark.parametrize("is_disguised", [False, True])
@pytest.mark.parametrize(
    ("path", "n_baskets", "roles"),
    [
        (
            "online_retail.csv.gz",
            20_726,
            {
                "basket": "InvoiceNo",
                "item": "StockCode",
                "label": "Description",
                "quantity": "Quantity",
                "customer": "CustomerID",
                "time": "InvoiceDate",
                "price": "UnitPrice",
                "control": "Country",
            },
        ),
        ("bakery.csv", 9465, {"basket": "Transaction", "item": "Item", "time": "date_time"}),
        (
            "complete_journey_lines.parquet",
            155_518,
            {
                "basket": "basket_id",
                "item": "product_id",
                "quantity": "quantity",
                "customer": "household_id",
                "time": "transaction_timestamp",
                "amount": "sales_value",
                "control": "store_id",
            },
        ),
        (
            "Groceries_dataset.csv",
            14_963,
            {
                "basket": ["Member_number", "Date"],
                "item": "itemDescription",
                "customer": "Member_number",
                "time": "Date",
            },
        ),
    ],
)
def test_public_exports_need_no_options(path, n_baskets, roles, is_disguised, data):
    source = data / "retail" / path
    if is_disguised:
        frame = (
            pl.read_parquet(source)
            if source.suffix == ".parquet"
            else pl.read_csv(source, infer_schema=False)
        )
        new = {
            roles[role]: word
            for role, word in zip(("item", "time", "basket"), ("blip", "zorp", "quux"), strict=True)
            if isinstance(roles[role], str)
        }
        source = frame.select(frame.columns[::-1]).rename(new)
        roles = {
            role: new.get(n, n) if isinstance(n, str) else [new.get(each, each) for each in n]
            for role, n in roles.items()
        }
    baskets = bk.read_baskets(source)
    assert (len(baskets), baskets.summary.roles) == (n_baskets, roles)
    assert path != "bakery.csv" or baskets.times[0] == dt.datetime(2016, 10, 30, 9, 58)


def test_pandas_frame_may_have_an_unused_column_of_mixed_types():
    frame = SALES.to_pandas().assign(odd=[1, "x", *[None] * (len(SALES) - 2)])
    baskets = bk.read_baskets(frame, basket="order", item="name")
    frame.iloc[:100] = frame.iloc[100:200].to_numpy()
    assert_matches_sales(baskets)


def test_a_catalogue_and_a_list_of_posts_are_not_order_lines():
    n = pl.int_range(600, eager=True)
    catalogue = pl.DataFrame(
        {
            "product_id": n + 9000,
            "maker_id": n // 6 + 70,
            "kind": (n // 3 % 9).cast(pl.String) + "k",
        }
    )
    posts = pl.DataFrame(
        {
            "id": n.clip(1) + 10**15,
            "at": pl.from_epoch(n.clip(1) * 999 + 17 * 10**8, "s"),
            "post": "the flu is back in town " + (n % 500).cast(pl.String),
        }
    )
    for frame in (catalogue, posts):
        with pytest.raises(bk.InputError, match="more than one way") as error:
            bk.read_baskets(frame)
        assert "item" not in get_first_suggestion(error.value)


def test_a_weight_is_a_quantity():
    lines = SALES.drop("amount", "quantity").with_columns(Menge=SALES["quantity"] / 4)
    assert bk.read_baskets(lines).amounts.list.sum().sum() == pytest.approx(
        SALES["amount"].sum() / 4
    )


@pytest.mark.parametrize("owner", [exports.item, exports.customer, exports.row])
def test_unnamed_date_that_is_not_the_orders_is_no_time(owner):
    dates = pl.date(2024, 1, 1) + pl.duration(days=owner * 37 % 300)
    baskets = bk.read_baskets(SALES.drop("time").with_columns(zorp=dates))
    assert "time" not in baskets.summary.roles
    assert_matches_sales(baskets)


@pytest.mark.parametrize(
    "options", [{"basket": ["order", "day(time)"]}, {"amount": "quantity * price"}]
)
def test_column_in_an_expression_keeps_its_own_role(options):
    baskets = bk.read_baskets(SALES, **options)
    assert {"time", "quantity"} <= set(baskets.summary.roles)
    assert_matches_sales(baskets)


def test_product_line_is_not_a_label():
    lines = SALES.select("order", PRODUCTCODE=exports.sku, PRODUCTLINE=exports.category)
    assert bk.read_baskets(lines).summary.roles == {"basket": "order", "item": "PRODUCTCODE"}


def test_numeric_column_may_start_with_a_word():
    weights = (
        pl.when(exports.row > 1).then((exports.row % 40).cast(pl.String)).otherwise(pl.lit("x"))
    )
    assert_matches_sales(bk.read_baskets(SALES.with_columns(weight=weights)))


def test_receipts_are_read_below_a_report_summary(write_file):
    receipts = SALES.group_by("order", maintain_order=True).agg(
        exports.time.first(),
        exports.store.first(),
        exports.name.str.join(","),
        exports.amount.sum(),
    )
    receipts.columns = ["No Transaksi", "Waktu", "Outlet", "Produk", "Total"]
    summary = "Detail,,,,Toko\nPeriode,Mei,,,\nTotal,400,,,\nStatus,,,,Toko\n"
    baskets = bk.read_baskets(write_file(summary + receipts.write_csv()))
    assert list(map(len, baskets)) == ORDERS["len"].to_list()


def test_rank_named_order_is_not_the_key():
    lines = SALES.rename({"order": "transaction_id", "line": "order"})
    assert_matches_sales(bk.read_baskets(lines))
