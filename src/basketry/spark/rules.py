"""Generate rules from a DataFrame of coded itemsets. The count of a subset is looked up by a join."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from basketry.core.item_lists import ItemsetCounts
from basketry.results.context import ResultContext
from basketry.results.rules import Rules
from basketry.rules.query import RuleQuery
from basketry.rules.table import RuleTable
from basketry.spark.arrow import iter_record_batches, to_item_lists, to_spark_schema


def generate_rules(
    subsets: DataFrame,
    rule_itemsets: DataFrame | None,
    min_size: int,
    query: RuleQuery,
    context: ResultContext,
    item_type: Any,
) -> DataFrame:
    """Return the rules that satisfy `query`, from the `rule_itemsets` of at least `min_size` items.

    `subsets` has the count of every subset of those itemsets. It also serves as `rule_itemsets` if
    that is None.
    """
    subsets = subsets.repartition("items")  # every join reuses this shuffle, so mining runs once
    itemsets = subsets if rule_itemsets is None else rule_itemsets
    itemsets = itemsets.where(sql.size("items") >= max(min_size, 2))
    candidates = _enumerate_candidate_rules(itemsets, subsets, query)
    for side in ("antecedent", "consequent"):
        candidates = _join_side_count(candidates, subsets, side)
    n_baskets, no_itemsets = context.settings.n_baskets, ItemsetCounts.concatenate([])
    empty_table = RuleTable.from_sides(no_itemsets, no_itemsets, no_itemsets.counts, n_baskets)
    schema = to_spark_schema(Rules(empty_table, context).to_polars(), item_type)

    def filter_rules(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Keep the rules that meet the confidence and lift thresholds, and add their measures."""
        for batch in batches:
            antecedents, consequents = (
                ItemsetCounts(to_item_lists(batch[side]), batch[f"{side}_count"].to_numpy())
                for side in ("antecedent", "consequent")
            )
            table = RuleTable.from_sides(
                antecedents, consequents, batch["count"].to_numpy(), n_baskets
            )
            counts = table.get_rule_counts()
            is_strong = query.is_confident(counts.joint, counts.antecedent) & query.has_lift(counts)
            rules = Rules(table.take(np.flatnonzero(is_strong)), context)
            yield from iter_record_batches(rules.to_polars(), schema)

    return candidates.mapInArrow(filter_rules, schema)


def _enumerate_candidate_rules(
    itemsets: DataFrame, subsets: DataFrame, query: RuleQuery
) -> DataFrame:
    """Split each itemset into every `antecedent` and `consequent` that `query` allows, with `count`."""
    itemsets = itemsets.withColumn("consequent_items", sql.col("items"))
    if query.max_consequent_size > 1 and query.min_confidence:
        itemsets = _prune_consequent_items(itemsets, subsets, query)
    consequents = _enumerate_subsets("consequent_items", query.max_consequent_size)
    rules = itemsets.select("items", "count", sql.explode(consequents).alias("consequent"))
    rules = rules.where(sql.size("consequent").between(1, sql.size("items") - 1))
    rules = rules.select(
        "count", "consequent", sql.array_except("items", "consequent").alias("antecedent")
    )
    for side, allowed in {"antecedent": query.antecedent, "consequent": query.consequent}.items():
        if allowed is not None:
            disallowed = sql.array_except(side, sql.lit(list(allowed)).cast("array<int>"))
            rules = rules.where(sql.size(disallowed) == 0)
    return rules


def _prune_consequent_items(itemsets: DataFrame, subsets: DataFrame, query: RuleQuery) -> DataFrame:
    """Restrict `consequent_items` to the items that give a confident rule as its only consequent.

    Confidence is anti-monotone in the consequent, so no other item is in a confident consequent.
    """
    rules = itemsets.select("items", "count", sql.explode("items").alias("item"))
    rules = rules.withColumn("antecedent", sql.array_except("items", sql.array("item")))
    rules = _join_side_count(rules, subsets, "antecedent").drop("antecedent")

    def filter_by_confidence(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield batch.filter(
                query.is_confident(batch["count"].to_numpy(), batch["antecedent_count"].to_numpy())
            )

    confident_rules = rules.mapInArrow(filter_by_confidence, rules.schema)
    return confident_rules.groupBy("items", "count").agg(
        sql.sort_array(sql.collect_list("item")).alias("consequent_items")
    )


def _enumerate_subsets(column: str, max_size: int) -> Any:
    """Return an expression for all subsets of the sorted array `column`, of 0 to `max_size` items."""

    def extend_subsets(subsets: Any, item: Any) -> Any:
        extensible = sql.filter(subsets, lambda subset: sql.size(subset) < max_size)
        return sql.concat(
            subsets, sql.transform(extensible, lambda subset: sql.array_append(subset, item))
        )

    return sql.aggregate(column, sql.array(sql.array()).cast("array<array<int>>"), extend_subsets)


def _join_side_count(rules: DataFrame, subsets: DataFrame, side: str) -> DataFrame:
    """Add the column `{side}_count` to `rules`, by looking up the column `side` in `subsets`."""
    # Without the hint, Spark may collect `subsets` on the driver to broadcast it.
    return rules.join(subsets.toDF(side, f"{side}_count").hint("merge"), side)
