"""Shared data structures: item lists, the catalogue, baskets, settings and thresholds."""
