"""Heuristics that detect variants from item names and SKUs. The word lists are English."""

import math
import re
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from basketry.core.catalogue import Catalogue

_WORD_PATTERN = r"\p{L}{2,}"
_STOP_WORD_PATTERN = "^(and|of|the|with|in|on|for|to|de|du|au|aux|set|pack|design|oz|ml|kg)$"
_TOKEN_LENGTH = 6
"""A token is a word without its plural "s", truncated to this many letters."""
_GENERIC_WORDS = (
    "red blue green pink white black ivory cream yellow purple orange brown grey gray silver gold natural "
    "small medium large mini big assorted asstd colour color vintage classic organic fresh frozen "
    "xs xl xxl regular plain hot special premium deluxe new baby kid home garden kitchen "
    "other misc product item good"
)
_GENERIC_TOKENS = frozenset(word[:_TOKEN_LENGTH] for word in _GENERIC_WORDS.split())
"""Colours, sizes and other words that unrelated products have in common."""
_SUFFIXED_SKU = re.compile(r"(.*\d{3})[-_ ./]?[A-Za-z]{1,3}|(.*\d{3})[-_./]\w{1,6}")
"""A SKU with a suffix for size or colour, such as 84997A. The group that matches is the base SKU."""
_BARE_CODE_PATTERN = r"^\S*\d\S*$"
"""A label such as SKU-0042, which is no name."""
_PACKAGING_PATTERN = r"(\pL.*) \([^()]*\)$"
"""A name with a final remark in parentheses, such as "onions (bulk)", which any product may have."""
_OPTION_SEPARATOR = re.compile(r" [-/] ")
"""It precedes the size or colour in a name such as "Trowel - Small"."""
_MAX_SKU_DISTANCE = 12
"""Numeric SKUs that differ by at most this are variants if their names have any token in common."""
_MAX_SHORT_NAME_TOKENS = 2
_MIN_MODIFIER_FREQUENCY = 3
"""A token in at least this many names can be a modifier or a brand, instead of a product type."""
_MAX_DISTINCTIVE_FRACTION, _MAX_DISTINCTIVE_FREQUENCY = 0.05, 20
"""A token whose frequency exceeds both limits, such as the shop's own brand, does not indicate variants."""
_MIN_UBIQUITOUS_FREQUENCY = 5
"""Nor does a token that is in this many names, and in over half of them, such as "item" in "item 7"."""


def normalize_names(catalogue: Catalogue) -> pl.Series:
    """Return the labels in lower case, without the " (SKU)" suffix that disambiguates equal ones."""
    label, key = pl.col("label").cast(pl.String), pl.col("key").cast(pl.String)
    return catalogue.frame.select(
        label.str.strip_suffix(" (" + key + ")").str.to_lowercase()
    ).to_series()


def _add_compounds(tokens: list[str]) -> set[str]:
    """Return `tokens` and their adjacent pairs joined, so that "felt craft" matches "feltcraft"."""
    return {*tokens, *((first + second)[:_TOKEN_LENGTH] for first, second in pairwise(tokens))}


class NameMatcher:
    """Decides from names and SKUs whether two items are variants: colours, sizes, flavours or designs.

    A token's frequency is its number of occurrences in the distinct names.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self._names = normalize_names(catalogue)
        is_bare_code = self._names.str.contains(_BARE_CODE_PATTERN) & (
            catalogue.labels.cast(pl.String) == catalogue.keys.cast(pl.String)
        )
        self._is_bare_code = is_bare_code.to_numpy()
        words = (
            self._names.set(is_bare_code, "")
            .str.replace(_PACKAGING_PATTERN, "$1")
            .str.extract_all(_WORD_PATTERN)
            .list.filter(~pl.element().str.contains(_STOP_WORD_PATTERN))
        )
        self._tokens = words.list.eval(
            pl.element().str.replace(r"(..[^s])s$", "$1").str.head(_TOKEN_LENGTH)
        )
        self._skus = catalogue.frame["key"].cast(pl.String)
        distinct_names = self._tokens.unique()
        token_counts = distinct_names.explode(empty_as_null=False).value_counts()
        self._frequencies = Counter(dict(token_counts.rows()))
        self._first_token_frequencies = Counter(distinct_names.list.first().drop_nulls())
        self._last_token_frequencies = Counter(distinct_names.list.last().drop_nulls())
        median_length = np.median(np.append(self._tokens.list.len(), 0))
        self._has_short_names = bool(median_length <= _MAX_SHORT_NAME_TOKENS + 1)
        self._common_tokens = self._find_common_tokens()
        self.get_tokens = cache(self._read_tokens)
        self._get_base_sku = cache(self._parse_sku)

    @property
    def is_informative(self) -> bool:
        """Whether any item has a name, and not only a code."""
        return bool(self._frequencies)

    def is_variant_pair(self, first: int, second: int) -> bool:
        """Return whether two items are variants. The relation is not transitive."""
        if self._is_bare_code[first] or self._is_bare_code[second]:
            return False
        first_sku, first_number = self._get_base_sku(first)
        second_sku, second_number = self._get_base_sku(second)
        if first_sku == second_sku:
            return True
        shorter, longer = sorted((self.get_tokens(first), self.get_tokens(second)), key=len)
        shared = (_add_compounds(shorter) & set(longer)) | (_add_compounds(longer) & set(shorter))
        if not shared:
            return False
        if self._differ_only_in_options(first, second):
            return True
        distinctive = shared - _GENERIC_TOKENS - self._common_tokens
        if not distinctive and len(shared) == 1:
            return False
        if longer[: len(shorter)] == shorter:
            # "clock red" is a variant of "clock", but "pasta sauce" is not a variant of "pasta".
            suffix = longer[len(shorter) :]
            return all(self._frequencies[token] >= _MIN_MODIFIER_FREQUENCY for token in suffix)
        if abs(first_number - second_number) <= _MAX_SKU_DISTANCE:
            return True
        if len(shorter) == 1 or (len(shorter) <= _MAX_SHORT_NAME_TOKENS and self._has_short_names):
            return (
                shorter[-1] == longer[-1]
                or len(shared) > 1
                or self._has_same_type_prefix(shorter, longer)
            )
        return bool(distinctive)

    def sum_idf(self, tokens: set[str]) -> float:
        """Return the sum of the smoothed inverse document frequencies (IDF) of `tokens`."""
        return sum(math.log(1 + len(self._skus) / self._frequencies[token]) for token in tokens)

    def _differ_only_in_options(self, first: int, second: int) -> bool:
        """Return whether two names are equal apart from colours, sizes, or what follows " - "."""
        names = self._names[first], self._names[second]
        if names[0] == names[1]:
            return True
        first_tokens, second_tokens = set(self.get_tokens(first)), set(self.get_tokens(second))
        shared = (first_tokens & second_tokens) - _GENERIC_TOKENS
        if (
            shared
            and first_tokens != second_tokens
            and first_tokens ^ second_tokens <= _GENERIC_TOKENS
        ):
            return True
        first_stem, second_stem = (_OPTION_SEPARATOR.split(name)[0] for name in names)
        # An option of one letter or a number, such as "S" or "42", is not a token.
        is_distinctive = first_tokens == second_tokens or bool(shared - self._common_tokens)
        return first_stem == second_stem and is_distinctive

    def _has_same_type_prefix(self, first: list[str], second: list[str]) -> bool:
        """Return whether two names start with one product type, as "pizza salami" and "pizza funghi" do.

        "Chicken bowl" and "chicken burrito" do not, if "bowl" or "burrito" ends several names.
        """
        return (
            first[0] == second[0]
            and self._first_token_frequencies[first[0]] >= _MIN_MODIFIER_FREQUENCY
            and all(self._last_token_frequencies[tokens[-1]] == 1 for tokens in (first, second))
        )

    def _find_common_tokens(self) -> set[str]:
        """Return the tokens that are in too many distinct names to indicate variants."""
        is_counted = self._names.is_first_distinct()
        tokens = self._tokens.filter(is_counted).list.unique().explode(empty_as_null=False)
        max_frequency = max(_MAX_DISTINCTIVE_FRACTION * len(self._skus), _MAX_DISTINCTIVE_FREQUENCY)
        max_frequency = min(
            max_frequency, max(int(is_counted.sum()) / 2, _MIN_UBIQUITOUS_FREQUENCY - 1)
        )
        counts = tokens.alias("token").value_counts()
        return set(counts.filter(pl.col("count") > max_frequency)["token"])

    def _read_tokens(self, item: int) -> list[str]:
        return self._tokens[item].to_list()  # type: ignore[no-any-return]

    def _parse_sku(self, item: int) -> tuple[str, float]:
        """Return the SKU of `item` without its variant suffix, and that as a number or NaN."""
        sku = self._skus[item]
        if match := _SUFFIXED_SKU.fullmatch(sku):
            sku = match[1] or match[2]
        return sku, float(sku) if sku.isdecimal() else np.nan
