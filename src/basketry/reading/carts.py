"""Encode carts with a model's item codes. A few carts of plain labels take a low-latency fast path."""

from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from basketry.core.basket_data import BasketData
from basketry.core.catalogue import Catalogue
from basketry.core.fitted_reading import FittedReading
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import to_coarse_key
from basketry.reading.formats.collections import to_label
from basketry.reading.reader import as_baskets
from basketry.runtime.array_types import Int32Array, Int64Array

_MAX_FAST_PATH_CARTS = 100
_COLLECTIONS = (list, tuple, set, frozenset)


class EncodedCarts(NamedTuple):
    lists: ItemLists
    """The known items of each cart, as codes of the model's catalogue."""
    baskets: BasketData | None
    """The carts as they were read, or None on the fast path."""


class CartReader:
    """Matches the items of carts against `catalogue`. Tables are read with `fitted_reading`.

    If `counts` has the basket count of each item, a name may also be in any case and omit the
    " (key)" suffix that disambiguates equal labels. It then matches the most frequent such item.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        counts: Int64Array | None = None,
        fitted_reading: FittedReading | None = None,
    ) -> None:
        self._catalogue, self._counts, self._fitted_reading = catalogue, counts, fitted_reading
        names = [*map(str, catalogue.frame["key"]), *map(str, catalogue.labels)]
        self._code_by_name = dict(zip(names, [*range(len(catalogue))] * 2, strict=True))
        self._filter_keys = set(map(_make_filter_key, names))

    def read(self, source: Any) -> EncodedCarts:
        """Read the carts in `source`. A collection of labels is one cart, even if they name files."""
        source = _convert_label_array(source)
        if isinstance(source, _COLLECTIONS) and _has_only_labels(source):
            source = [source]
        is_small = isinstance(source, list | tuple) and len(source) <= _MAX_FAST_PATH_CARTS
        if is_small and all(
            isinstance(cart, _COLLECTIONS) and _has_only_labels(cart) for cart in source
        ):
            carts = [self.encode_items(cart) for cart in source]
            if any(map(len, carts)) or sum(map(bool, source)) <= 1:
                sizes = np.array([len(cart) for cart in carts], np.int64)
                return EncodedCarts(ItemLists.from_sizes(sizes, np.concatenate(carts)), None)
        baskets = as_baskets(source, self._fitted_reading)
        return EncodedCarts(
            baskets.recode_lists(self._catalogue, must_match=len(baskets) > 1), baskets
        )

    def encode_items(self, items: Any) -> Int32Array:
        """Return the sorted, distinct codes of those `items` that the catalogue has."""
        labels = (to_label("The cart", item) for item in items)
        names = [str(label) for label in labels if label is not None]
        codes = {self._code_by_name[name] for name in names if name in self._code_by_name}
        codes |= {self._match_loosely(name) for name in names if name not in self._code_by_name}
        return np.array(sorted(codes - {-1}), np.int32)

    def _match_loosely(self, name: str) -> int:
        """Return the code of the item that `name` matches after normalization, or -1."""
        code = -1
        if _make_filter_key(name) in self._filter_keys:
            code = int(self._catalogue.find_codes(pl.Series([name]), include_labels=True)[0])
        return code if code >= 0 else self._code_by_folded_label.get(name.strip().casefold(), -1)

    @cached_property
    def _code_by_folded_label(self) -> dict[str, int]:
        """By case-folded label without its key suffix, the code of the most frequent such item."""
        if self._counts is None:
            return {}
        rows = self._catalogue.frame.select("label", "key").rows()
        names = [str(label).removesuffix(f" ({key})").casefold() for label, key in rows]
        return {names[code]: code for code in np.argsort(self._counts, kind="stable").tolist()}


def _make_filter_key(name: str) -> str:
    """Return a key that is equal for any two names that `Catalogue.find_codes` could match.

    Trailing zeros are removed, because "17850.0" matches "17850".
    """
    return to_coarse_key(name).rstrip("0")


def _convert_label_array(source: Any) -> Any:
    """Return a one-dimensional array or series of labels as a list, and any other `source` as is."""
    is_flat = (
        len(getattr(source, "shape", ())) == 1
        and len(source)
        and _has_only_labels(islice(source, 1))
    )
    return list(source) if is_flat else source


def _has_only_labels(items: Any) -> bool:
    return all(item is None or isinstance(item, str | Real) for item in items)
