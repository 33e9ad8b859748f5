"""Classify items as products, non-products, categories or attributes, and as stopped or not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from basketry.core.basket_data import BasketData
from basketry.products.non_products import mask_non_products
from basketry.products.relations import VariantDetector
from basketry.products.stopped import compute_basket_ages, mask_stopped_items
from basketry.runtime.array_types import BoolArray

_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True, eq=False)
class ItemClassification:
    """Lazily computed properties of the catalogue's items. They are valid for any subset of `baskets`."""

    baskets: BasketData

    @cached_property
    def variant_detector(self) -> VariantDetector | None:
        """The detector of variants, or None if nothing indicates which items are variants."""
        return VariantDetector.from_baskets(self.baskets)

    @cached_property
    def is_non_product(self) -> BoolArray:
        """Whether each item is postage, a fee, a coupon or the like. Only a shop's export has those.

        That is order lines, or lists with a time or a customer. In other lists, "delivery" may be a topic.
        """
        baskets, metadata = self.baskets, self.baskets.metadata
        has_order_fields = metadata.times is not None or metadata.customers is not None
        layout = baskets.summary.layout
        if not (layout == "long" or (layout == "lists" and has_order_fields)):
            return np.zeros(len(baskets.catalogue), np.bool_)
        is_non_product = mask_non_products(baskets)
        if baskets.catalogue.category_pairs:  # a category without products is no product either
            items, categories = np.array(baskets.catalogue.category_pairs).T
            is_product_line = ~(is_non_product | baskets.catalogue.mask_categories())[items]
            is_non_product[np.setdiff1d(categories, categories[is_product_line])] = True
        return is_non_product

    @cached_property
    def is_stopped(self) -> BoolArray:
        """Whether each item had stopped selling by the last basket. Without times, none had."""
        baskets, times = self.baskets, self.baskets.metadata.times
        if times is None:
            return np.zeros(len(baskets.catalogue), np.bool_)
        days = (times.dt.epoch("s") / _SECONDS_PER_DAY).to_numpy()
        is_stopped = mask_stopped_items(
            baskets.lists, compute_basket_ages(days), len(baskets.catalogue)
        )
        return is_stopped & ~baskets.catalogue.mask_attributes()

    def mask_excluded(
        self, *, include_non_products: bool = False, include_stopped: bool = False
    ) -> BoolArray:
        """Return a new mask of the items that companions and substitutes omit with these options."""
        is_excluded = np.zeros(len(self.baskets.catalogue), np.bool_)
        if not include_non_products:
            is_excluded |= self.is_non_product
        if not include_stopped:
            # `include_non_products` alone decides on a non-product.
            is_excluded |= self.is_stopped & ~self.is_non_product
        return is_excluded

    @cached_property
    def is_product(self) -> BoolArray:
        """Whether each item is not a category, a non-product or a `column=value` attribute."""
        catalogue = self.baskets.catalogue
        is_attribute = catalogue.mask_attributes()
        return np.asarray(~(catalogue.mask_categories() | self.is_non_product | is_attribute))
