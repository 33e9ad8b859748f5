"""A drop-in replacement for mlxtend's frequent pattern functions, on basketry's engine."""

from basketry.mlxtend.frequent_patterns import apriori, association_rules, fpgrowth, fpmax
from basketry.mlxtend.preprocessing import TransactionEncoder

__all__ = ["TransactionEncoder", "apriori", "association_rules", "fpgrowth", "fpmax"]
