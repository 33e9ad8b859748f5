"""`Baskets`: the public view of `BasketData`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from basketry.core.arrays import split_into_slices
from basketry.core.arrow import BATCH_ROWS, build_list_column
from basketry.core.basket_data import BasketData
from basketry.core.basket_metadata import TimeBound
from basketry.core.catalogue import Items, Label
from basketry.core.item_lists import ItemLists
from basketry.core.preset_files import write_preset_file
from basketry.core.summary import Summary
from basketry.runtime.array_types import IntArray


class Baskets:
    """Sets of items. Create them with `read_baskets`.

    `len()` is the number of baskets, and iteration gives each one's labels. Index them with a
    slice, integer indices or a boolean mask to get a subset, such as a training set.

    Example:
        >>> baskets = bk.read_baskets([["tea", "jam"], ["milk"]])
        >>> len(baskets), list(baskets[:1])
        (2, [['jam', 'tea']])
    """

    def __init__(self, data: BasketData) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[list[Label]]:
        for rows in split_into_slices(len(self), BATCH_ROWS):
            yield from build_list_column(
                self._data.lists[rows], self._data.catalogue.labels
            ).to_list()

    def __getitem__(self, indices: slice | IntArray | list[int]) -> Baskets:
        return Baskets(self._data[indices])

    def __repr__(self) -> str:
        return f"<Baskets>\n{self.summary}"

    @property
    def summary(self) -> Summary:
        """What was read, merged and dropped."""
        return self._data.summary

    @property
    def groups(self) -> pl.Series | None:
        """Each basket's value in the column named by `group=`, or None."""
        return self._data.groups

    @property
    def items(self) -> list[Label]:
        """The labels, in natural order."""
        return self._data.items

    @property
    def ids(self) -> pl.Series:
        """Each basket's key, or its index in the source if the baskets have no keys."""
        return self._data.ids

    @property
    def customers(self) -> pl.Series | None:
        """Each basket's customer, or None if the data has no such column."""
        return self._data.customers

    @property
    def times(self) -> pl.Series | None:
        """Each basket's local time at its first line, or None."""
        return self._data.times

    @property
    def controls(self) -> pl.DataFrame | None:
        """Each basket's value in the columns to control for, or None."""
        return self._data.metadata.require_roles("control").controls

    @property
    def amounts(self) -> pl.Series | None:
        """For each basket, the total amount of each item, in the order of its labels, or None."""
        if (amounts := self._data.metadata.require_roles("price", "amount").amounts) is None:
            return None
        entry_indices = ItemLists(self._data.lists.offsets, np.arange(len(amounts)))
        return build_list_column(entry_indices, pl.Series(amounts, nan_to_null=True)).alias(
            "amounts"
        )

    @property
    def variants(self) -> pl.Series | None:
        """For each of `items`, the value that all variants of its product have, or None."""
        return self._data.catalogue.variants

    def between(self, start: TimeBound | None = None, end: TimeBound | None = None) -> Baskets:
        """Select the baskets whose time is in [`start`, `end`). Baskets without a time are excluded.

        Args:
            start: The inclusive lower bound: a date, a datetime or a string such as "2024-01-31".
                A bound with a time zone is compared in UTC, and any other with the local time.
                None is unbounded.
            end: The exclusive upper bound, in the same forms.

        Returns:
            Those baskets, in the same order.

        Raises:
            OptionError: The baskets have no times, or a bound is not a date.
            InputError: The time column cannot be parsed.

        Example:
            >>> lines = {"order": [1, 2], "item": ["tea", "jam"], "day": ["2024-01-31", "2024-02-01"]}
            >>> baskets = bk.read_baskets(lines, basket="order", item="item", time="day")
            >>> list(baskets.between("2024-02-01", None))
            [['jam']]
        """
        return self[np.flatnonzero(self._data.metadata.mask_period(start, end))]

    def to_polars(self) -> pl.DataFrame:
        """Convert the baskets to a Polars frame.

        Returns:
            A frame with each basket's `id` and `items`.

        Example:
            >>> bk.read_baskets({"A1": ["tea", "jam"]}).to_polars().rows()
            [('A1', ['jam', 'tea'])]
        """
        return self._data.to_polars()

    def matching(self, items: Items) -> pl.DataFrame:
        """Find the baskets that contain all of `items`. This reads their source again.

        Args:
            items: One item or several.

        Returns:
            The source rows of those baskets, as a Polars frame.

        Raises:
            OptionError: An item is not in the data.
            InputError: The source has changed since it was read.

        Example:
            >>> orders = bk.read_baskets("examples/orders.csv", basket="order", item="product")
            >>> orders.matching(["gin", "limes"]).columns[:2]
            ['order', 'store']
        """
        codes = self._data.catalogue.resolve_items("items", items)
        return self._data.load_source_rows(self._data.find_containing(codes))

    def write_preset(self, path: str | Path) -> None:
        """Save how these baskets were read, so that `preset=` reads another export in the same way.

        Args:
            path: The TOML file to write.

        Raises:
            OutputError: The file cannot be written, or an option was a frame or an expression.

        Example:
            >>> bk.read_baskets("examples/orders.csv").write_preset("shop.toml")
            >>> bk.read_baskets("examples/orders.csv", preset="shop.toml").summary.preset
            'shop'
        """
        write_preset_file(self._data.read_options, Path(path), self.summary.files)
