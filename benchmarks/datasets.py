"""The benchmarks' inputs as uncompressed files, cached in a scratch directory."""

import gzip
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from benchmarks import synthetic
lazy import basketry as bk  # keeps it out of the memory of a peer's process

DATA_DIRECTORY = Path(os.environ["BASKETRY_DATA"]) if "BASKETRY_DATA" in os.environ else None
SCRATCH_DIRECTORY = Path(tempfile.gettempdir()) / "basketry-benchmarks"

_PUBLIC_PATHS = {
    **{
        name: f"fimi/{name}.dat.gz"
        for name in ("chess", "mushroom", "retail", "T10I4D100K", "BMS-WebView-1", "covtype")
    },
    "Online Retail": "retail/online_retail.csv.gz",
    "Groceries": "retail/groceries.csv",
}
_GENERATORS = {
    "quest-sparse": lambda: synthetic.generate_quest_lines(200_000, 5000, 12, 4, 4000),
    "quest-words": lambda: synthetic.generate_quest_lines(100_000, 2000, 15, 5, 1000, seed=1),
    "dense": lambda: synthetic.generate_categorical_lines(20_000, 28, agreement=0.85),
    "long-baskets": lambda: synthetic.generate_quest_lines(5000, 5000, 400, 6, 5000, seed=2),
    "100k-items": lambda: synthetic.generate_quest_lines(500_000, 160_000, 12, 4, 130_000, seed=3),
    "few-rows": lambda: synthetic.generate_categorical_lines(
        80, 3000, 4, agreement=0.3, n_clusters=20, seed=4
    ),
    "10M-rows": lambda: synthetic.generate_categorical_lines(10_000_000, 8, seed=5),
    "one-heavy-item": lambda: synthetic.generate_skewed_lines(100_000),
}
ONLINE_RETAIL_COLUMNS = {"basket": "InvoiceNo", "item": "StockCode", "quantity": "Quantity"}
UNUSED_ROLES = dict.fromkeys(["customer", "time", "price", "amount", "control", "status"], False)
"""Mining needs none of these, and the peers do not read their columns either."""
SHOP_PATHS = {
    name: DATA_DIRECTORY / "retail" / file
    for name, file in {
        "Online Retail": "online_retail.csv.gz",
        "Complete Journey": "complete_journey_lines.parquet",
    }.items()
    if DATA_DIRECTORY
}
"""Public order lines with customers, times, a control and amounts."""


def read_shop(name, **options) -> bk.Baskets:
    return bk.read_baskets(SHOP_PATHS[name], **options)


@dataclass(frozen=True)
class Dataset:
    """An input file, with its options for `read_baskets`."""

    path: Path
    options: dict = field(default_factory=dict)

    def read_baskets(self):
        return bk.read_baskets(self.path, **self.options)

    def read_lists(self):
        """Read the file as Python lists, in the fastest simple way open to a peer library's user."""
        if self.options:
            lines = pl.read_csv(
                self.path,
                columns=list(ONLINE_RETAIL_COLUMNS.values()),
                schema_overrides={"InvoiceNo": pl.String, "StockCode": pl.String},
            )
            return (
                lines.filter(pl.col("Quantity") > 0)
                .group_by("InvoiceNo")
                .agg("StockCode")["StockCode"]
                .to_list()
            )
        with self.path.open() as lines:
            if self.path.suffix == ".dat":
                return [line.split() for line in lines]
            return [line.rstrip("\n").split(",") for line in lines]


def is_available(name):
    return name in _GENERATORS or DATA_DIRECTORY is not None


def get_cached_file(name, write):
    """Return the path of the scratch file `name`, which `write(path)` creates if it is missing."""
    path = SCRATCH_DIRECTORY / name
    if not path.exists():
        SCRATCH_DIRECTORY.mkdir(exist_ok=True)
        temporary_path = path.with_name(f"partial-{name}")
        write(temporary_path)
        temporary_path.replace(path)
    return path


def load_dataset(name):
    """Return the `Dataset` called `name`, decompressing or generating its file on first use."""
    if name in _PUBLIC_PATHS:
        source = DATA_DIRECTORY / _PUBLIC_PATHS[name]
        decompress = gzip.decompress if source.suffix == ".gz" else bytes
        path = get_cached_file(
            source.name.removesuffix(".gz"),
            lambda path: path.write_bytes(decompress(source.read_bytes())),
        )
        return Dataset(
            path, ONLINE_RETAIL_COLUMNS | UNUSED_ROLES if name == "Online Retail" else {}
        )
    has_words = name.endswith("words")

    def write_dataset(path):
        label = pl.element().cast(pl.String)
        rows = synthetic.to_item_lists(_GENERATORS[name]()).list.eval(
            "product " + label if has_words else label
        )
        rows.list.join("," if has_words else " ").to_frame().write_csv(
            path, include_header=False, quote_style="never"
        )

    return Dataset(get_cached_file(name + (".csv" if has_words else ".dat"), write_dataset))
