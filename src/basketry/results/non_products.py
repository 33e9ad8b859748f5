"""Which non-product items, such as postage, a search and its report exclude."""

import numpy as np

from basketry.core.settings import Settings
from basketry.products.classification import ItemClassification
from basketry.runtime.array_types import BoolArray


def mask_excluded_non_products(classification: ItemClassification, settings: Settings) -> BoolArray:
    """Return a mask of the non-product items that `settings` neither name nor include as a whole.

    Plain mining has no setting `include_non_products`, and excludes none.
    """
    if settings.include_non_products is not False:
        return np.zeros(len(classification.baskets.catalogue), np.bool_)
    constraints = (settings.antecedent, settings.consequent, settings.containing, settings.of)
    named_labels = [label for labels in constraints for label in labels or ()]
    is_named = classification.baskets.catalogue.labels.is_in(named_labels).to_numpy()
    return np.asarray(classification.is_non_product & ~is_named)
