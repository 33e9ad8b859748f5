"""`warm_up`. The build runs it too, and ships the kernels that it reaches."""

import io

import numpy as np
import polars as pl

from basketry.api.discovery import discover_rules
from basketry.api.itemsets import frequent_itemsets
from basketry.api.reading import read_baskets
from basketry.api.recommender.recommender import Recommender
from basketry.api.rules import association_rules
from basketry.api.sequences import mine_sequences
from basketry.core import code_tables
from basketry.core.arrow import build_list_column
from basketry.core.baskets import Baskets
from basketry.core.item_lists import ItemLists
from basketry.output.text_files import iter_csv_bytes
from basketry.reading.layouts.gathering import gather_baskets
from basketry.runtime import policy

_WIDE_ITEM_COUNT = 1 << 16
"""From this many items, codes and sort keys need a wider integer type."""


def warm_up() -> None:
    """Compile every kernel that the package lacks, so that no later job waits for compilation.

    Installation compiles them all, so this takes a second or two. It takes under a minute if the
    package runs from its source without having been built.

    Example:
        >>> bk.warm_up()
    """
    with policy.set_mode("compiled"):
        baskets = _read_synthetic_orders()
        frequent_itemsets(baskets, min_count=3, algorithm="apriori", progress=False)
        frequent_itemsets(baskets, min_count=3, kind="generators", progress=False)
        rules = association_rules(baskets, min_count=3, progress=False)
        list(iter_csv_bytes(rules._build_document()))
        discover_rules(baskets, progress=False)
        mine_sequences(baskets, min_count=40, max_size=2, progress=False)
        model = Recommender.fit(baskets, progress=False)
        model.recommend(baskets, history=baskets, progress=False)
        _compile_type_specializations()


def _read_synthetic_orders() -> Baskets:
    """Generate order lines that reach every code path, and read them as CSV and as lists."""
    rng = np.random.default_rng(0)
    orders, items = rng.integers(2000, size=12_000), rng.zipf(1.3, 12_000) % 300
    # Two items that together imply a third reach the tests of rules with a longer antecedent.
    for start in range(0, 1200, 400):
        orders[start : start + 400], items[start : start + 400] = np.arange(400), 300 + start
    items[1200:2000] = np.repeat([300, 700], 400)
    lines = pl.DataFrame({"order": orders, "item": items}).select(
        basket=pl.format("order {}", "order"),
        item=pl.format("item {}", "item"),
        customer=pl.col("order") % 50,
        time=pl.datetime(2024, 1, 1) + pl.duration(hours="order"),
        price=1.5,
        quantity=1,
    )
    roles = {name: name for name in lines.columns}
    baskets = read_baskets(io.BytesIO(lines.write_csv().encode()), **roles, progress=False)  # type: ignore[arg-type]
    read_baskets(list(baskets), progress=False)
    return baskets


def _compile_type_specializations() -> None:
    """Call the kernels that are specialised by integer width or label type with each such type."""
    codes = np.arange(_WIDE_ITEM_COUNT, dtype=np.int32)
    gather_baskets([codes[:1]], [codes[:1]], codes, _WIDE_ITEM_COUNT)
    frequent_itemsets(
        [*codes[:, None].tolist(), *[[_WIDE_ITEM_COUNT, 0]] * 2], min_count=2, progress=False
    )
    for code_type in code_tables.CODE_TYPES:
        lists = ItemLists.from_matrix(np.zeros((_WIDE_ITEM_COUNT, 1), code_type))
        lists.count_items(1)
        for entry_type in code_tables.ENTRY_TYPES:
            code_tables.translate_codes(np.zeros(1, entry_type), lists.codes)
        for label in ("text", 1):
            build_list_column(lists, pl.Series([label]), codes)
