"""Decoy columns, another order of rows or columns, and a split into files do not change a reading."""

import random
from itertools import pairwise

import polars as pl

import basketry as bk
from tests.order_lines import assert_purchases, generate_lines

SEEDS = range(30)
HEADERS = [
    "order_id,date,customer_id,store,product,quantity,price",
    "InvoiceNo,InvoiceDate,CustomerID,Country,Description,Quantity,UnitPrice",
    "Receipt,Timestamp,Member No,Branch,Item Name,Qty,Price",
    "Bon,Datum,Kundennummer,Filiale,Artikel,Menge,Einzelpreis",
]


def generate_decoys(lines, rng):
    """Return a random sample of columns that resemble a role and have none, as named expressions."""

    def draw_integers(stop):
        return pl.lit(pl.Series([rng.randrange(stop) for _ in range(len(lines))]))

    def draw_per(column, stop):
        return draw_integers(stop).first().over(column)

    price, time = pl.col("price"), pl.col("date").str.to_datetime()
    amount = price * pl.col("quantity")
    values_by_names = {
        "unit_cost,Cost Price,list_price,MSRP": (price * rng.choice([0.6, 1.3])).round(2),
        "total_cost,COGS,Profit,tax_amount,Commission Amount": (amount * 0.3).round(2),
        "shipping,Shipping Amount,Tip": draw_per("order_id", 900) / 100,
        "units_in_stock,Stock,Qty On Hand,reorder_level": draw_integers(40),
        "pack_qty,Case Size,weight": draw_per("product", 24),
        "ship_date,Due Date,updated_at": time + pl.duration(days=draw_per("order_id", 9)),
        "best_before,Expiry Date": pl.date(2025, 3, draw_per("product", 28) + 1),
        "exported_at,Report Date": pl.lit("2025-01-15 09:00"),
        "is_promo,reordered,Taxable,returnable": draw_integers(2),
        "gift,Online,is_member": draw_per("order_id", 2) == 1,
        "staff_id,Cashier,user,Employee No,till,Table": draw_per("order_id", 12) + 1,
        "Server,Salesperson Name": pl.format("Staff {}", draw_per("order_id", 7)),
        "row_id,Line ID": pl.int_range(pl.len()) + 1,
    }
    return [
        values.alias(rng.choice(names.split(",")))
        for names, values in rng.sample(list(values_by_names.items()), rng.randint(1, 7))
    ]


def write_perturbed_export(lines, rng, directory):
    names = dict(zip(lines.columns, rng.choice(HEADERS).split(","), strict=True))
    export = lines.with_columns(generate_decoys(lines, rng))
    export = export.drop(rng.sample(["date", "customer_id", "store"], rng.choice([0, 0, 1, 2])))
    export = export.select(rng.sample(export.columns, export.width)).rename(names, strict=False)
    export = rng.choice(
        [
            export,
            export.reverse(),
            export.sample(fraction=1, shuffle=True, seed=rng.randrange(1000)),
            export.sort(rng.choice(export.columns), maintain_order=True),
        ]
    )
    bounds = [0, *sorted(rng.sample(range(1, len(export)), rng.choice([0, 0, 1, 3]))), len(export)]
    directory.mkdir()
    for index, (start, stop) in enumerate(pairwise(bounds)):
        export[start:stop].write_csv(directory / f"part{index}.csv")
    return directory


def test_perturbed_export_gives_the_same_purchases_or_a_question(tmp_path, subtests):
    question_count = 0
    for seed in SEEDS:
        rng = random.Random(seed)
        lines = generate_lines(rng.choice([40, 150, 400]), seed)
        with subtests.test(seed=seed):
            try:
                directory = write_perturbed_export(lines, rng, tmp_path / str(seed))
                assert_purchases(bk.read_baskets(directory), lines)
            except bk.InputError as error:
                assert error.options, "a question names the options that answer it"
                question_count += 1
    assert question_count <= 0.2 * len(SEEDS)
