"""`profile`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from basketry.api.execution.job import run_job
from basketry.api.execution.mining import to_database
from basketry.core import thresholds
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Label
from basketry.core.summary import Summary
from basketry.errors import quote_names
from basketry.mining.query import Database, Query, ResultLimitExceeded
from basketry.mining.search import count_by_size
from basketry.output.formatting import format_percent
from basketry.output.sections import Grid, Heading, Paragraph, Section
from basketry.products.classification import ItemClassification
from basketry.reading.reader import as_baskets
from basketry.results.page import PageResult
from basketry.results.result import get_top_items

_SUPPORTS = "90% 70% 50% 30% 20% 10% 5% 2% 1% 0.5% 0.2% 0.1% 0.05% 0.02% 0.01% 0.005% 0.001%"
_TARGET_ITEMSETS = 10_000
"""The threshold table ends at the first support that gives more itemsets than this."""
_MAX_COUNTED_ITEMSETS = 10_000_000
_TOP_ITEM_COUNT = 10
_QUANTILES = {"least": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "99%": 0.99, "most": 1}


@dataclass(frozen=True, repr=False)
class Profile(PageResult):
    """Descriptive statistics of baskets. Create one with `profile`, and print it.

    Attributes:
        summary: The `Summary` of reading the baskets.
        sizes: Quantiles and the mean of the number of items in a basket.
        top_items: A frame of `item` and `count`.
        thresholds: A frame of `min_support`, `min_count` and `itemsets`, which is null above ten
            million.
        non_products: The items, such as postage, that `discover_rules` excludes by default. The
            other attributes count them, as plain mining does.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> bk.profile(baskets).sizes["most"]
        2
    """

    _title = "A profile of the baskets"

    summary: Summary
    sizes: dict[str, float]
    top_items: pl.DataFrame
    thresholds: pl.DataFrame
    non_products: tuple[Label, ...] = ()

    def _get_input_paths(self) -> tuple[Path, ...]:
        return self.summary.files

    def _build_sections(self) -> list[Section]:
        n_baskets = max(self.summary.n_baskets, 1)
        item_rows = [
            (str(item), f"{count:,}", format_percent(count / n_baskets))
            for item, count in self.top_items.rows()
        ]
        threshold_rows = [
            (
                f"{100 * support:g}%",
                f"{min_count:,}",
                f"over {_MAX_COUNTED_ITEMSETS:,}"
                if itemset_count is None
                else f"{itemset_count:,}",
            )
            for support, min_count, itemset_count in self.thresholds.rows()
        ]
        lines = self.summary._format_lines()
        if self.non_products:
            lines.append(
                f"Not products, and left out of findings: {quote_names(self.non_products)}."
            )
        return [
            Heading("Input summary"),
            *map(Paragraph, lines),
            Heading("Basket sizes"),
            Grid(
                list(self.sizes),
                [[f"{size:,.15g}" for size in self.sizes.values()]],
                range(len(self.sizes)),
                key_columns=(),
            ),
            Heading("Most frequent items"),
            Grid(("item", "count", "support"), item_rows, (1, 2)),
            Heading("Itemsets at each threshold"),
            Grid(("support", "count", "itemsets"), threshold_rows, range(3)),
        ]


def profile(
    baskets: Baskets | Any, *, threads: int | None = None, progress: bool | None = None
) -> Profile:
    """Compute descriptive statistics of baskets, as a guide to choosing a threshold.

    Args:
        baskets: `Baskets`, or any source that `read_baskets` reads without options.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The input summary, basket sizes, most frequent items, and itemset count at each threshold.

    Raises:
        InputError: The baskets cannot be read.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> bk.profile(baskets).top_items.row(0)
        ('tea', 3)
    """
    with run_job(threads, progress):
        data = as_baskets(baskets)
        sizes = data.sizes if len(data) else np.zeros(1)
        quantiles = np.quantile(sizes, list(_QUANTILES.values()), method="inverted_cdf")
        size_statistics = dict(zip(_QUANTILES, quantiles.tolist(), strict=True))
        size_statistics["mean"] = round(float(sizes.mean()), 1)
        return Profile(
            data.summary,
            size_statistics,
            get_top_items(data.catalogue, data.item_counts).head(_TOP_ITEM_COUNT),
            _count_itemsets_by_threshold(to_database(data), data.catalogue.category_pairs),
            tuple(data.catalogue.labels.filter(ItemClassification(data).is_non_product)),
        )


def _count_itemsets_by_threshold(
    database: Database, category_pairs: tuple[tuple[int, int], ...]
) -> pl.DataFrame:
    """Return `Profile.thresholds`: the itemset count at each of the decreasing `_SUPPORTS`."""
    rows: list[tuple[float, int, int | None]] = []
    max_item_count = database.item_counts.max(initial=0)
    for text in _SUPPORTS.split():
        support = thresholds.to_fraction("min_support", text)
        min_count = thresholds.resolve_min_count(support, None, len(database.baskets)) or 1
        is_redundant = bool(rows) and min_count in (rows[-1][1], 1)
        if min_count > max_item_count or is_redundant:
            continue
        query = Query(min_count, category_pairs=category_pairs)
        try:
            itemset_count = count_by_size(database, query, _MAX_COUNTED_ITEMSETS).total()
        except ResultLimitExceeded:
            itemset_count = None
        rows.append((float(support), min_count, itemset_count))
        if itemset_count is None or itemset_count > _TARGET_ITEMSETS:
            break
    schema = {"min_support": pl.Float64, "min_count": pl.Int64, "itemsets": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")
