"""Classify rules as "variant" or "cross", and group variants into product ranges."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.argsort import argsort_descending
from basketry.core.arrow import compute_dense_ranks
from basketry.core.basket_data import BasketData
from basketry.core.catalogue import Catalogue
from basketry.products.names import NameMatcher
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array, IntArray

_MIN_RANGE_SIMILARITY = 0.7
"""An item joins a range if its name has this fraction, by IDF, of the tokens that define the range."""
_CATEGORY_COLUMN = re.compile(
    r"[ck]at[eé]gor|department|aisle|commodity|warengruppe|категор|分类|品类", re.IGNORECASE
)


class ProductRanges(NamedTuple):
    """A partition of the items into ranges. A range is the variants of one product."""

    range_codes: Int64Array
    """Each item's range. An item without variants is a range of its own."""
    titles: dict[int, str]
    """Display names, by range code."""


@dataclass(frozen=True, eq=False)
class VariantDetector:
    """Detects variants from the `variants` column, or else the lowest category, or else names and SKUs."""

    catalogue: Catalogue
    declared_ranges: pl.Series | None
    """Each item's range, if the data has `variants` or categories."""
    name_matcher: NameMatcher | None
    """Set exactly when `declared_ranges` is None."""

    @classmethod
    def from_baskets(cls, baskets: BasketData) -> VariantDetector | None:
        """Return a detector, or None for text and tables, and for categories or codes with no ranges."""
        catalogue = baskets.catalogue
        if baskets.summary.layout in ("text", "table"):
            return None
        if catalogue.variants is not None:
            return cls(catalogue, catalogue.variants.cast(pl.String), None)
        if catalogue.category_pairs:
            return cls(catalogue, _find_lowest_categories(catalogue), None)
        if _has_category_names(baskets):
            return None
        name_matcher = NameMatcher(catalogue)
        return cls(catalogue, None, name_matcher) if name_matcher.is_informative else None

    def is_variant_pair(self, first: IntArray, second: IntArray) -> BoolArray:
        """Return whether the items `first[i]` and `second[i]` are variants of one product."""
        if (ranges := self.declared_ranges) is not None:
            return (ranges[first] == ranges[second]).fill_null(False).to_numpy()
        assert self.name_matcher
        is_attribute = self.catalogue.mask_attributes()
        is_match = np.fromiter(
            map(self.name_matcher.is_variant_pair, first.tolist(), second.tolist(), strict=True),
            np.bool_,
        )
        return np.asarray(is_match & ~is_attribute[first] & ~is_attribute[second])

    def classify_rules(self, rules: RuleTable) -> NDArray[Any]:
        """Return the column `relation`: "variant" if the consequent is a variant of any antecedent item."""
        antecedents = rules.get_antecedent_lists()
        consequents = rules.get_consequent_lists().codes.repeat(antecedents.sizes)
        n_variants = antecedents.sum_entries(self.is_variant_pair(antecedents.codes, consequents))
        return np.where(n_variants > 0, "variant", "cross").astype(object)

    def find_ranges(self, rules: RuleTable, scores: FloatArray) -> ProductRanges:
        """Return the declared ranges, or else infer them from `rules`, which need the column `relation`."""
        if (ranges := self.declared_ranges) is None:
            return self._infer_ranges(rules, scores)
        items = np.arange(len(self.catalogue))
        ranks = compute_dense_ranks(ranges)
        range_codes = np.where(ranges.is_null().to_numpy(), items, len(items) + ranks)
        return ProductRanges(range_codes, dict(zip(range_codes.tolist(), ranges, strict=True)))

    def _infer_ranges(self, rules: RuleTable, scores: FloatArray) -> ProductRanges:
        """Cluster the items of two-item variant rules greedily, by descending `scores`.

        Name matching is not transitive, so the tokens shared by a range's first pair define the range.
        """
        matcher = self.name_matcher
        assert matcher
        is_variant = rules.extra_columns["relation"] == "variant"
        rows = np.flatnonzero(is_variant & (rules.get_antecedent_lists().sizes == 1))
        pairs = rules.take(rows[argsort_descending(scores[rows])])
        antecedents = pairs.get_antecedent_lists().codes.tolist()
        consequents = pairs.get_consequent_lists().codes.tolist()
        range_codes = np.arange(len(self.catalogue))
        range_tokens: dict[int, set[str]] = {}
        members: dict[int, list[int]] = {}
        for pair in zip(antecedents, consequents, strict=True):
            # An item that is already in a range sorts first.
            anchor, candidate = sorted(pair, key=lambda item: range_codes[item] not in range_tokens)
            if range_codes[candidate] in range_tokens:
                continue
            code, tokens = int(range_codes[anchor]), set(matcher.get_tokens(candidate))
            required = range_tokens.get(code, tokens & set(matcher.get_tokens(anchor)))
            min_idf = _MIN_RANGE_SIMILARITY * matcher.sum_idf(required)
            if matcher.sum_idf(required & tokens) >= min_idf:
                range_tokens[code], range_codes[candidate] = required, code
                members.setdefault(code, [anchor]).append(candidate)
        labels = self.catalogue.labels.cast(pl.String)
        titles = {code: _build_title(labels[items].to_list()) for code, items in members.items()}
        return ProductRanges(range_codes, titles)


def _has_category_names(baskets: BasketData) -> bool:
    """Return whether the labels name categories: with `level`, or by the name of their column."""
    roles = baskets.summary.roles
    label_columns = roles.get("label") or roles.get("item", "")
    names = [label_columns] if isinstance(label_columns, str) else label_columns
    return "level" in roles or all(map(_CATEGORY_COLUMN.search, names))


def _find_lowest_categories(catalogue: Catalogue) -> pl.Series:
    """Return the label of each item's smallest category, or null. A category maps to itself."""
    items, categories = np.array(catalogue.category_pairs).T
    largest_first = np.argsort(-np.bincount(categories)[categories], kind="stable")
    lowest = np.full(len(catalogue), -1)
    lowest[items[largest_first]] = categories[largest_first]
    lowest[categories] = categories
    return catalogue.labels.extend_constant(None, 1).gather(pl.Series(lowest))


def _build_title(labels: list[str]) -> str:
    """Return the words of `labels[0]` that over two thirds of `labels` contain, or else `labels[0]`."""
    label_words = [dict.fromkeys(re.sub(r" \(\w+\)$", "", label).split()) for label in labels]
    counts = Counter(word.casefold() for words in label_words for word in words)
    title = " ".join(
        word for word in label_words[0] if 3 * counts[word.casefold()] > 2 * len(labels)
    )
    return title if re.search(r"\w{3}", title) else labels[0]
