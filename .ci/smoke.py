"""A short run through every dependency, for environments that do not get the whole suite."""

import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import basketry as bk
from basketry.cli import main

orders = Path(__file__).parents[1] / "examples/orders.csv"
columns = {"basket": "order", "item": "product", "quantity": "quantity"}
baskets = bk.read_baskets(orders, **columns)
rules = bk.discover_rules(baskets)
assert rules.to_pandas()["consequent"][0] == ["hummus"]
assert list(bk.read_baskets(pd.read_csv(orders), **columns)) == list(baskets)
assert bk.Recommender.fit(baskets).recommend(["gin"], n=1)["item"].to_list() == ["tonic water"]
for suffix in ("csv", "json", "html", "xlsx", "parquet"):
    rules.write(f"rules.{suffix}")
assert bk.load("rules.parquet").to_polars().equals(rules.to_polars())

label = "<r>longer than twelve bytes & more</r>"
bk.frequent_itemsets([[label, "b"]], min_count=1).write("label.xlsx")
assert b"bytes &amp; more" in zipfile.ZipFile("label.xlsx").read("xl/sharedStrings.xml")
assert label in bk.read_baskets("label.xlsx", sheet="Itemsets", columns=1, layout="lists").items

onehot = np.random.default_rng(0).random((3000, 40)) < 0.3
names = [f"a long name for item {item}" for item in range(40)]
large = bk.read_baskets(onehot, columns=names)
by_growth, by_apriori = (
    bk.frequent_itemsets(large, 0.01, algorithm=name).to_polars() for name in ("growth", "apriori")
)
assert "llvmlite" in sys.modules and "numba" not in sys.modules
assert by_growth.equals(by_apriori)

sys.argv = ["basketry", "explain", str(orders.with_name("textbook.csv")), "-o", "solution.txt"]
assert main() == 0
print(f"The smoke test passed on Python {sys.version.split()[0]}.")
