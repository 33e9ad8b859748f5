"""Stratification by basket size, which confounds every association: a large basket has more of each item."""

from typing import NamedTuple

import numpy as np

from basketry.core.basket_data import BasketData
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.mining.query import Database
from basketry.runtime.array_types import BoolArray, Int64Array, IntArray

_RULE_STRATUM_WIDTH = 0.15
_GROUP_STRATUM_WIDTH = 0.05
"""Widths are relative to a stratum's lowest size. Groups can differ in size even within a wide stratum."""
_MIN_SIZE_OVERLAP = 0.25
"""The minimum overlap of the distribution of sizes with the same distribution shifted down by 1."""
_MIN_EXPECTED_COOCCURRENCES = 30
"""Two items that never co-occur are mutually exclusive if independence predicts at least this count."""


def mask_unsized_items(catalogue: Catalogue, layout: str) -> BoolArray:
    """Return whether each item describes its basket, as `weekday=Sunday` does, and is not content."""
    return np.asarray(catalogue.mask_attributes() & (layout != "table"))


def count_sized_items(baskets: BasketData) -> Int64Array:
    """Return each basket's number of items, without categories and `mask_unsized_items`."""
    is_unsized = mask_unsized_items(baskets.catalogue, baskets.summary.layout)
    return (
        baskets.sizes - baskets.lists.sum_by_item(is_unsized) if is_unsized.any() else baskets.sizes
    )


class SizeStratification(NamedTuple):
    """Basket sizes, and the boundaries of the strata that they are binned into."""

    sizes: Int64Array
    """Each basket's size. All are 0 if size is not controlled for."""
    edges: Int64Array
    """The lowest size of each stratum, ascending."""
    excludes_tested_items: bool
    """Whether the items under test are subtracted from a basket's size. If not, the test has less power."""
    is_unsized: BoolArray | None = None
    """Whether each item is one that never adds to a size, such as an attribute. None if none is."""

    @classmethod
    def build_for_rules(cls, data: Database, *, is_table: bool) -> SizeStratification:
        """Bin the sizes of `data` for tests of rules. `is_table` is whether the layout is "table"."""
        sizes = _clear_uninformative_sizes(data.baskets.sizes, is_table)
        edges = _compute_edges(int(sizes.max(initial=0)), _RULE_STRATUM_WIDTH)
        return cls(sizes, edges, not is_table and _can_exclude_tested_items(data, sizes, edges))

    @classmethod
    def build_for_groups(cls, sizes: Int64Array, *, is_table: bool) -> SizeStratification:
        """Like `build_for_rules`, for group comparisons: with narrower strata, and no shifted sizes."""
        sizes = _clear_uninformative_sizes(sizes, is_table)
        edges = _compute_edges(int(sizes.max(initial=0)), _GROUP_STRATUM_WIDTH)
        return cls(sizes, edges, excludes_tested_items=False)

    def compute_shifts(self, tested_items: ItemLists, outcomes: IntArray) -> Int64Array:
        """Return the number to subtract from the size of a basket that has a row of `tested_items`.

        The shift frees the part of the basket that the outcome could take, so an outcome that adds
        nothing to the size needs none.
        """
        shifts = tested_items.sizes * self.excludes_tested_items
        if self.is_unsized is None or not self.excludes_tested_items:
            return shifts
        return (shifts - tested_items.sum_by_item(self.is_unsized)) * ~self.is_unsized[outcomes]

    def find_strata(self, sizes: Int64Array) -> Int64Array:
        """Return the stratum of each of `sizes`. Size 0 is in stratum 1, and negative sizes in stratum 0."""
        return np.searchsorted(self.edges, sizes, side="right")

    def compute_size_classes(self, is_anonymous: BoolArray) -> Int64Array:
        """Return each basket's size class: its size stratum, offset if the basket has no customer.

        Baskets with and without a customer may come from different sales channels, so they never share
        a class.
        """
        return np.asarray(is_anonymous * (len(self.edges) + 1) + self.find_strata(self.sizes))


def _compute_edges(max_size: int, relative_width: float) -> Int64Array:
    """Return edges from 0 to beyond `max_size` that grow by `relative_width`, and by at least 1."""
    edges = [0]
    while edges[-1] <= max_size:
        edges.append(max(edges[-1] + 1, int(edges[-1] * (1 + relative_width))))
    return np.array(edges)


def _clear_uninformative_sizes(sizes: Int64Array, is_table: bool) -> Int64Array:
    """Return zeros for a table whose row sizes differ only by a few missing values, or else `sizes`."""
    return np.zeros_like(sizes) if is_table and len(sizes) and sizes.std() < 1 else sizes


def _can_exclude_tested_items(data: Database, sizes: Int64Array, edges: Int64Array) -> bool:
    """Return whether a basket minus one item is comparable with the baskets of that smaller size.

    It is if sizes vary more than independent items would make them. Otherwise it is not if few such
    baskets exist, or if items are mutually exclusive, like the answers to one question.
    """
    supports = data.item_counts / max(len(sizes), 1)
    if sizes.max(initial=0) < 2 or sizes.var() > (supports * (1 - supports)).sum():
        return True
    histogram, shifted_histogram = (
        np.bincount(np.searchsorted(edges, values, side="right"), minlength=len(edges))
        for values in (sizes, sizes[sizes > 1] - 1)
    )
    overlap = np.minimum(histogram, shifted_histogram).sum() / shifted_histogram.sum()
    return bool(overlap >= _MIN_SIZE_OVERLAP) and not _has_mutually_exclusive_item(data, sizes)


def _has_mutually_exclusive_item(data: Database, sizes: Int64Array) -> bool:
    """Return whether some item never co-occurs with the most frequent one, against expectation."""
    baskets, n_items = data.baskets.filter(sizes > 1), len(data.item_counts)
    counts = baskets.count_items(n_items)
    with_top_item = baskets.filter(baskets.count_matches((int(counts.argmax()),), n_items) > 0)
    expected_counts = counts * len(with_top_item) / len(baskets)
    is_absent = with_top_item.count_items(n_items) == 0
    return bool((expected_counts[is_absent] >= _MIN_EXPECTED_COOCCURRENCES).any())
