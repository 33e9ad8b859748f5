"""Frequent itemsets and rules of a Spark DataFrame. This needs the `spark` extra."""

from basketry.spark.api import association_rules, frequent_itemsets

__all__ = ["association_rules", "frequent_itemsets"]
