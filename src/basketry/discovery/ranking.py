"""Give significant rules the tiers and scores by which their families are ranked."""

from dataclasses import replace
from enum import IntEnum, auto

import numpy as np
import polars as pl

from basketry.core.basket_data import BasketData
from basketry.discovery.boilerplate import estimate_template_overlaps
from basketry.discovery.families import group_into_families
from basketry.discovery.phrases import merge_inseparable_words
from basketry.products.classification import ItemClassification
from basketry.products.relations import VariantDetector
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array
from basketry.statistics.cmh import compute_half_deviance

_MAX_RARE_CLASS_RATIO = 0.5
"""A class is rare if it has at most this fraction of the rows of the most frequent class."""
_MIN_GAIN_PER_ITEM = 1.1
"""A rule for a rare class outranks its parent rule if its score is higher by this factor."""


class _Tier(IntEnum):
    """The primary sort key of rules. A rule takes the last tier that applies to it."""

    CROSS_SELL = 0
    COMMON_CLASS = auto()
    MENTION = auto()
    PHRASE = auto()
    WITHIN_RANGE = auto()
    OTHER_VARIANT = auto()
    CHARGE = auto()
    LIFT_BELOW_ONE = auto()


def rank_rules(
    rules: RuleTable, half_deviances: FloatArray, classification: ItemClassification
) -> RuleTable:
    """Sort `rules` by `_Tier` and score. Add `family`, and `range` if variants can be detected.

    The score is `half_deviances`, which is that of a rule's weakest item. Texts and the rare
    classes of a `target` adjust it.
    """
    baskets, detector = classification.baskets, classification.variant_detector
    itemsets, scores, merged_codes = rules.merge_sides(), half_deviances, None
    masks = {_Tier.CHARGE: itemsets.sum_by_item(classification.is_non_product) > 0}
    if baskets.word_order is not None:
        is_mention = baskets.catalogue.labels.cast(pl.String).str.starts_with("@").to_numpy()
        masks[_Tier.MENTION] = itemsets.sum_by_item(is_mention) > 0
        masks[_Tier.PHRASE] = rules.extra_columns["relation"] == "phrase"
        merged_codes = merge_inseparable_words(rules, len(baskets.catalogue))
        # Texts from one template repeat one piece of evidence.
        scores = scores / (1 + estimate_template_overlaps(itemsets, scores, baskets, merged_codes))
    elif detector is not None:
        rules, merged_codes, is_within_range = _add_range_column(rules, half_deviances, detector)
        masks[_Tier.WITHIN_RANGE] = is_within_range
        masks[_Tier.OTHER_VARIANT] = (
            rules.extra_columns["relation"] == "variant"
        ) & ~is_within_range
    adjusted_lifts = rules.extra_columns["adjusted_lift"]
    if baskets.default_consequents:
        is_rare, is_common = _mask_classes(baskets)
        consequents = rules.get_consequent_lists().codes
        masks[_Tier.COMMON_CLASS] = is_common[consequents]
        # The score of the whole antecedent grows when an added item excludes rows of other classes.
        whole_scores = compute_half_deviance(
            rules.counts.astype(float), rules.counts / adjusted_lifts
        )
        scores = np.where(
            is_rare[consequents], whole_scores / _MIN_GAIN_PER_ITEM ** (itemsets.sizes - 2), scores
        )
    masks[_Tier.LIFT_BELOW_ONE] = np.minimum(rules.compute_column("lift"), adjusted_lifts) < 1
    tiers = np.full(len(rules), _Tier.CROSS_SELL, np.int64)
    for tier in sorted(masks):
        tiers[masks[tier]] = tier
    # The most confident direction is the clearest, but a weekday leads to a product, not the reverse.
    is_attribute = baskets.catalogue.mask_attributes()[rules.get_consequent_lists().codes]
    priorities = rules.compute_column("confidence") - is_attribute
    return group_into_families(
        rules, scores, tiers, priorities, merged_codes, follows_links=detector is None
    )


def _add_range_column(
    rules: RuleTable, scores: FloatArray, detector: VariantDetector
) -> tuple[RuleTable, Int64Array, BoolArray]:
    """Return `rules` with the column `range`, each item's range code, and which rules have a range."""
    range_codes, titles = detector.find_ranges(rules, scores)
    rule_ranges = rules.merge_sides().recode(range_codes)
    is_within_range = (rules.extra_columns["relation"] == "variant") & (rule_ranges.sizes == 1)
    first_ranges = rule_ranges.truncate_rows(1).codes.tolist()
    range_titles = np.array([titles.get(code) for code in first_ranges], object)
    range_titles[~is_within_range] = None
    columns = list(rules.extra_columns.items())
    columns.insert(list(rules.extra_columns).index("relation") + 1, ("range", range_titles))
    return replace(rules, extra_columns=dict(columns)), range_codes, is_within_range


def _mask_classes(baskets: BasketData) -> tuple[BoolArray, BoolArray]:
    """Return masks of the items that are rare classes of the `target`, and of its other classes."""
    is_class = np.isin(np.arange(len(baskets.catalogue)), baskets.default_consequents or ())
    counts = baskets.item_counts
    # A one-hot target has no item for the rows without it.
    max_count = max(counts[is_class].max(), len(baskets) - counts[is_class].sum())
    is_rare = is_class & (counts <= _MAX_RARE_CLASS_RATIO * max_count)
    return is_rare, is_class & ~is_rare
