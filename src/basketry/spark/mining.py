"""Partition the search by item, as in PFP, and run the local engine on each partition.

Items are ranked by descending count, and a group is a range of ranks. An itemset belongs to the group
of its least frequent item. So a group needs only the baskets that contain one of its items, and of
those only the prefix up to its last rank. For closed and maximal itemsets it needs whole baskets,
because a superset with a less frequent item may disqualify an itemset.

See Li, Wang, Zhang, Zhang and Chang, "PFP: Parallel FP-Growth for Query Recommendation" (RecSys
2008).
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from basketry.core.argsort import argsort_descending
from basketry.core.arrays import compute_offsets, concatenate_ranges, split_by_weight
from basketry.core.arrow import flatten_lists
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists, ItemsetCounts
from basketry.core.settings import Settings
from basketry.mining.query import Database, Query, ResultLimitExceeded
from basketry.mining.search import count_by_size, stream_itemsets
from basketry.results.context import ResultContext
from basketry.results.itemsets import Itemsets
from basketry.runtime import parallel
from basketry.runtime.array_types import IntArray
from basketry.spark.arrow import iter_record_batches, to_spark_schema
from basketry.spark.baskets import FrequentItems

MAX_ITEMS_PER_GROUP = 200_000_000
"""By default, a group receives at most about this many items, which takes about 4 GB to mine."""
_TARGET_ITEMS_PER_GROUP = 5e6
_DEFAULT_SHUFFLE_PARTITIONS = 200
_KEY_CANDIDATES_PER_PARTITION = 20
_SHUFFLE_SCHEMA = "group int, sizes binary, ranks binary"


@dataclass(frozen=True)
class GroupPartitioning:
    """The assignment of items to groups, with the steps before and after the shuffle."""

    labels: pl.Series
    codes_by_rank: IntArray
    group_offsets: IntArray
    """Group `i` has the ranks `group_offsets[i]:group_offsets[i + 1]`."""
    query: Query

    def pack_baskets(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Pack each batch of baskets into one row per group, so that the shuffle moves few rows."""
        ranks_by_code = pl.Series(np.argsort(self.codes_by_rank).astype(np.int32))
        for batch in batches:
            sizes, labels = flatten_lists(pl.Series(batch.column(0)))
            ranks = (
                labels.replace_strict(self.labels, ranks_by_code, default=-1).to_numpy()
                if len(labels) and len(ranks_by_code)
                else np.full(len(labels), -1)
            )
            baskets = (
                ItemLists.from_sizes(sizes, ranks.astype(np.int32))
                .filter_entries(ranks >= 0)
                .sort_unique()
            )
            rows = [
                (group, projection.sizes.astype(np.int32).tobytes(), projection.codes.tobytes())
                for group, projection in self._project_baskets(baskets)
            ]
            if rows:
                groups, packed_sizes, packed_ranks = zip(*rows, strict=True)
                yield pa.record_batch(
                    {
                        "group": pa.array(groups, pa.int32()),
                        "sizes": packed_sizes,
                        "ranks": packed_ranks,
                    }
                )

    def _project_baskets(self, baskets: ItemLists) -> Iterator[tuple[int, ItemLists]]:
        """Yield each group with the prefixes that it needs of `baskets`, which are sorted ranks."""
        n_offsets, entry_rows = len(self.group_offsets), baskets.get_row_indices()
        entry_groups = np.searchsorted(self.group_offsets, baskets.codes, side="right") - 1
        # The last entry of each (basket, group) pair ends that basket's prefix for that group.
        last_entries = np.flatnonzero(np.diff(entry_rows * n_offsets + entry_groups, append=-1))
        last_entries = last_entries[np.argsort(entry_groups[last_entries], kind="stable")]
        bounds = np.searchsorted(entry_groups[last_entries], np.arange(n_offsets))
        for group in np.flatnonzero(np.diff(bounds)).tolist():
            entries = last_entries[bounds[group] : bounds[group + 1]]
            rows = entry_rows[entries]
            starts = baskets.offsets[rows]
            ends = baskets.offsets[rows + 1] if self.query.needs_supersets else entries + 1
            sizes = ends - starts
            yield (
                group,
                ItemLists.from_sizes(sizes, baskets.codes[concatenate_ranges(starts, sizes)]),
            )

    def unpack_groups(self, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[Database, Query]]:
        """Yield the baskets and the query of each group in `batches`, the output of `pack_baskets`."""
        parts_by_group = defaultdict(list)
        for row in (row for batch in batches for row in batch.to_pylist()):
            sizes, ranks = (np.frombuffer(row[name], np.int32) for name in ("sizes", "ranks"))
            part = ItemLists.from_sizes(sizes, ranks).recode(self.codes_by_rank)
            parts_by_group[row["group"]].append(part)
        for group in sorted(parts_by_group):
            start, end = self.group_offsets[group : group + 2]
            anchors = tuple(self.codes_by_rank[start:end].tolist())
            later_items = self.codes_by_rank[end:].tolist() if self.query.needs_supersets else []
            excluding = (*self.query.excluding, *later_items)
            database = Database.from_lists(
                ItemLists.concatenate(parts_by_group.pop(group)), len(self.codes_by_rank)
            )
            yield database, replace(self.query, anchors=anchors, excluding=excluding)


def mine_labeled_itemsets(
    baskets: DataFrame,
    items: FrequentItems,
    query: Query,
    n_groups: int | None,
    context: ResultContext,
) -> DataFrame:
    """Return a lazy DataFrame of the itemsets of `query`, with the columns of `Itemsets.to_polars`."""

    def to_frame(itemsets: ItemsetCounts) -> pl.DataFrame:
        return Itemsets(itemsets, context).to_polars()

    partitioning = _partition_items(baskets, items, query, n_groups)
    return _mine_groups(baskets, partitioning, to_frame, items.item_type)


def mine_coded_itemsets(
    baskets: DataFrame, items: FrequentItems, query: Query, n_groups: int | None
) -> DataFrame:
    """Return a lazy DataFrame of the itemsets of `query`, with `items` as item codes, and `count`."""
    codes = np.arange(len(items.counts), dtype=np.int32)
    identity_catalogue = Catalogue.from_frame(pl.DataFrame({"label": codes}))
    context = ResultContext(identity_catalogue, Settings(items.n_baskets))

    def to_frame(itemsets: ItemsetCounts) -> pl.DataFrame:
        return Itemsets(itemsets, context).to_polars().select("items", "count")

    partitioning = _partition_items(baskets, items, query, n_groups)
    return _mine_groups(baskets, partitioning, to_frame, types.IntegerType())


def is_over_limit(
    baskets: DataFrame, items: FrequentItems, query: Query, n_groups: int | None, max_results: int
) -> bool:
    """Return whether `query` has more than `max_results` itemsets, by counting without listing them.

    A group stops as soon as it alone exceeds `max_results`.
    """

    def count_group(database: Database, group_query: Query) -> list[pa.RecordBatch]:
        try:
            n_itemsets = count_by_size(database, group_query, max_results).total()
        except ResultLimitExceeded:
            n_itemsets = max_results + 1
        return [pa.record_batch([pa.array([n_itemsets], pa.int64())], ["n"])]

    partitioning = _partition_items(baskets, items, query, n_groups)
    counts = _map_groups(baskets, partitioning, count_group, "n long")
    return bool(sum(row["n"] for row in counts.collect()) > max_results)


def _mine_groups(
    baskets: DataFrame,
    partitioning: GroupPartitioning,
    to_frame: Callable[[ItemsetCounts], pl.DataFrame],
    item_type: Any,
) -> DataFrame:
    """Mine each group, and stream its itemsets out in the columns that `to_frame` gives."""
    schema = to_spark_schema(to_frame(ItemsetCounts.concatenate([])), item_type)

    def mine_group(database: Database, query: Query) -> Iterator[pa.RecordBatch]:
        for itemsets in stream_itemsets(database, query):
            yield from iter_record_batches(to_frame(itemsets), schema)

    return _map_groups(baskets, partitioning, mine_group, schema)


def _map_groups(
    baskets: DataFrame,
    partitioning: GroupPartitioning,
    process_group: Callable[[Database, Query], Iterable[pa.RecordBatch]],
    output_schema: Any,
) -> DataFrame:
    """Shuffle `baskets` to their groups, and call `process_group` on each in its own Spark task."""

    def pack_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with parallel.limit_threads(_get_task_thread_count()):
            yield from partitioning.pack_baskets(batches)

    def process_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with parallel.limit_threads(_get_task_thread_count()):
            for database, query in partitioning.unpack_groups(batches):
                yield from process_group(database, query)

    n_groups = max(len(partitioning.group_offsets) - 1, 1)
    keys = sql.lit(_find_partition_keys(baskets.sparkSession, n_groups))
    packed = baskets.mapInArrow(pack_partition, _SHUFFLE_SCHEMA)
    shuffled = packed.repartition(n_groups, keys[sql.col("group")])
    return shuffled.mapInArrow(process_partition, output_schema)


def _get_task_thread_count() -> int:
    """Return the CPU count of the running task. Spark rounds a fractional `spark.task.cpus` up."""
    return int(TaskContext.get().cpus())


def _find_partition_keys(session: Any, n_partitions: int) -> list[int]:
    """Return, for each partition, an integer that Spark hashes to it, or 0 if none was found."""
    n_keys = _KEY_CANDIDATES_PER_PARTITION * n_partitions
    keys = session.range(n_keys, numPartitions=1).select(sql.col("id").cast("int"))
    rows = keys.select(sql.pmod(sql.hash("id"), n_partitions), "id").collect()
    keys_by_partition = dict(map(tuple, rows))
    return [keys_by_partition.get(partition, 0) for partition in range(n_partitions)]


def _partition_items(
    baskets: DataFrame, items: FrequentItems, query: Query, n_groups: int | None
) -> GroupPartitioning:
    """Split the item ranks into `n_groups` ranges of about equal cost.

    An item's cost is the estimated total length of the basket prefixes that end with it.
    """
    codes_by_rank = argsort_descending(items.counts)
    counts = items.counts[codes_by_rank]
    cumulative_counts = compute_offsets(counts)
    prefix_fractions = cumulative_counts[:-1] / max(cumulative_counts[-1], 1)
    costs = counts + items.basket_size_sums[codes_by_rank] * prefix_fractions
    cumulative_costs = np.append(0, np.cumsum(costs))
    total_cost = cumulative_costs[-1]
    if n_groups is None:
        n_groups = _choose_group_count(baskets.sparkSession, total_cost)
    # The margin keeps rounding from adding one more group.
    group_cost = total_cost / n_groups * (1 + 1e-9)
    groups = split_by_weight(cumulative_costs, group_cost) if len(counts) else []
    group_offsets = np.array([*(group.start for group in groups), len(counts)])
    return GroupPartitioning(items.catalogue.labels, codes_by_rank, group_offsets, query)


def _choose_group_count(session: Any, total_cost: float) -> int:
    """Return the default `groups`: at most Spark's shuffle partitions, unless memory requires more."""
    setting = str(session.conf.get("spark.sql.shuffle.partitions"))  # "auto" on some clusters
    n_partitions = int(setting) if setting.isdecimal() else _DEFAULT_SHUFFLE_PARTITIONS
    preferred_count = min(int(total_cost // _TARGET_ITEMS_PER_GROUP) + 2, n_partitions)
    return max(preferred_count, int(total_cost // MAX_ITEMS_PER_GROUP) + 1)
