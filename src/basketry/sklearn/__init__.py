"""Itemsets as features for scikit-learn. This needs the `sklearn` extra."""

from basketry.sklearn.features import ItemsetFeatures

__all__ = ["ItemsetFeatures"]
