"""Frequent itemset mining over integer item codes. This layer has no access to item labels.

Terms used in this package:

- An *engine* is a search algorithm: `growth` or `apriori`.
- *Result order* is by descending count, then by ascending size, then by item codes.
- *Anchors* are items of which each itemset must contain at least one (`Query.anchors`).
- A *row* of a `RowDatabase` is a weight and sorted item ranks, stored as consecutive int32 *cells*.
  An *occurrence* locates one item in one row.
"""
