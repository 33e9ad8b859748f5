"""`Catalogue`: the label of each item code, and the key that identifies the item in other data."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from basketry.core import normalization
from basketry.errors import ErrorCode, OptionError, Options, format_suggestion
from basketry.runtime.array_types import BoolArray, Int32Array, IntArray

Label = str | int
Items = Label | Iterable[Label]
"""One item or several, by label."""

ATTRIBUTE_SCHEMA = {"column": pl.String, "low": pl.Float64, "high": pl.Float64}


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The table of items, in natural order of label. An item's code is its row index in `frame`.

    Columns of `frame`:
        label: The name to display.
        key: The item's value in the source, such as an SKU.
        column: The source column of an item from the table layout, or null.
        low, high: The interval [low, high) of an item that is a numeric bin, or null.
        variant: A value that all variants of one product have. This column is optional.
    """

    frame: pl.DataFrame
    category_pairs: tuple[tuple[int, int], ...] = ()
    """The code of an item and the code of its category, for each item that has one."""

    @classmethod
    def from_frame(cls, items: pl.DataFrame) -> Catalogue:
        """Wrap `items`, which needs only `label`. `key` defaults to `label`, and the rest to null."""
        defaults = {name: pl.lit(None, dtype) for name, dtype in ATTRIBUTE_SCHEMA.items()}
        defaults = {"key": pl.col("label"), **defaults}
        columns = {name: name if name in items else value for name, value in defaults.items()}
        optional_columns = ["variant"] if "variant" in items else []
        return cls(items.select("label", *optional_columns, **columns).rechunk())

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Catalogue:
        """Invert `to_json`."""
        label_dtype = pl.Int64 if stored["integers"] else pl.String
        schema = {"label": label_dtype, "key": label_dtype} | ATTRIBUTE_SCHEMA
        columns = {name: stored[name] for name in ("label", "key", "column")}
        columns |= {
            name: [edge and float(edge) for edge in stored[name]] for name in ("low", "high")
        }
        return cls(pl.DataFrame(columns, schema=schema), tuple(map(tuple, stored["implied"])))

    def to_json(self) -> dict[str, Any]:
        """Return JSON values, without `variant`. Bin edges are strings, as JSON has no infinity."""
        columns = (
            self.frame.drop("variant", strict=False)
            .with_columns(pl.col("low", "high").cast(pl.String))
            .to_dict(as_series=False)
        )
        return {
            "integers": self.labels.dtype != pl.String,
            **columns,
            "implied": self.category_pairs,
        }

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def labels(self) -> pl.Series:
        return self.frame["label"]

    @cached_property
    def keys(self) -> pl.Series:
        return self.frame["key"]

    @property
    def variants(self) -> pl.Series | None:
        """For each item, the value that all variants of its product have, or None without that column."""
        return self.frame["variant"] if "variant" in self.frame.columns else None

    def mask_categories(self) -> BoolArray:
        """Return a mask of the items that are categories."""
        return np.isin(np.arange(len(self)), [category for _, category in self.category_pairs])

    def mask_attributes(self) -> BoolArray:
        """Return a mask of the `column=value` items."""
        return self.frame["column"].is_not_null().to_numpy()

    def take(self, codes: IntArray) -> Catalogue:
        """Return a catalogue of the items `codes`, which must be sorted, renumbered from 0."""
        if not self.category_pairs:
            return Catalogue(self.frame[codes])
        new_codes = {code: new_code for new_code, code in enumerate(codes.tolist())}
        category_pairs = tuple(
            (new_codes[item], new_codes[category])
            for item, category in self.category_pairs
            if item in new_codes and category in new_codes
        )
        return Catalogue(self.frame[codes], category_pairs)

    def find_codes(self, keys: pl.Series, *, include_labels: bool = False) -> Int32Array:
        """Return the code of the one item that matches each of `keys`, or -1.

        An exact match comes first, then one by `to_label_key`, then one by `strip_zero_fraction`.
        With `include_labels`, each of those steps tries the items' labels before their keys.
        """
        codes = np.full(len(keys), -1, np.int32)
        query_key, items = pl.col("query").cast(pl.String), self.frame.with_row_index("code")
        columns = ("label", "key") if include_labels else ("key",)
        normalizers = (
            lambda text: text,
            normalization.to_label_key,
            normalization.strip_zero_fraction,
        )
        for normalize, column in product(normalizers, columns):
            unmatched = np.flatnonzero(codes < 0)
            if not len(unmatched):
                break
            table = items.select("code", key=normalize(pl.col(column).cast(pl.String)))
            table = table.unique("key", keep="none")
            queries = pl.DataFrame({"query": keys[unmatched]}).select(key=normalize(query_key))
            matches = queries.join(table, on="key", how="left", maintain_order="left")["code"]
            codes[unmatched] = matches.cast(pl.Int32).fill_null(-1).to_numpy()
        return codes

    def resolve_items(self, option: str, items: Items) -> tuple[int, ...]:
        """Return the sorted codes of `items`, the value of `option`, or raise `OptionError`.

        The name of a source column stands for all the items of that column.
        """
        names = [str(name) for name in to_label_list(option, items)]
        matches = self.find_codes(pl.Series(names, dtype=pl.String), include_labels=True).tolist()
        codes = {code for code in matches if code >= 0}
        for name in (name for name, code in zip(names, matches, strict=True) if code < 0):
            if not (fallback_codes := self._find_fallback_matches(name)):
                suggestion = format_suggestion(name, self.labels.cast(pl.String))
                raise OptionError(
                    Options(**{option: name}),
                    f" matches no item in the data.{suggestion}",
                    code=ErrorCode.UNKNOWN_ITEM,
                )
            if len(fallback_codes) > 1 and option in ("containing", "items"):
                raise OptionError(
                    Options(**{option: name}),
                    " names a column, and no row has all of its values. Name one item, such as "
                    f'"{self.labels[fallback_codes[0]]}".',
                )
            codes.update(fallback_codes)
        return tuple(sorted(codes))

    def _find_fallback_matches(self, name: str) -> list[int]:
        """Return the codes of the source column `name`, or else of the one label that folds like it."""
        column_key = normalization.to_column_key(name)
        columns = [
            column
            for column in self.frame["column"].drop_nulls().unique()
            if normalization.to_column_key(column) == column_key
        ]
        if columns:
            return self.frame["column"].is_in(columns).arg_true().to_list()
        folded_labels = normalization.to_folded_label(pl.col("label").cast(pl.String))
        is_match = folded_labels == normalization.to_folded_label(pl.lit(name))
        codes = self.frame.select(is_match).to_series().arg_true()
        return codes.to_list() if len(codes) == 1 else []


def to_label_list(option: str, items: Any) -> list[Label]:
    """Return `items`, a label or an iterable of labels, as a list. Errors name `option`."""
    if isinstance(items, str | Integral):
        return [items]  # type: ignore[list-item]
    if not isinstance(items, Iterable):
        raise OptionError.from_invalid_value(option, items, "an item or a list of items")
    return list(items)
