"""The notes that report non-product and stopped items."""

from collections.abc import Sequence

import numpy as np

from basketry.core.argsort import argsort_descending
from basketry.core.catalogue import Label
from basketry.core.settings import Note
from basketry.core.summary import format_count
from basketry.errors import Message, Options, quote_names
from basketry.products.classification import ItemClassification
from basketry.runtime.array_types import IntArray

_MAX_SHOWN_LABELS = 4


def describe_non_products(
    classification: ItemClassification, kept_items: Sequence[int] | IntArray = ()
) -> list[Note]:
    """Return a note that lists the excluded non-product items, most frequent first, if there are any.

    `kept_items` are the codes of the items that the user named, which are not excluded.
    """
    baskets = classification.baskets
    items = np.setdiff1d(np.flatnonzero(classification.is_non_product), kept_items).astype(np.int64)
    items = items[argsort_descending(baskets.item_counts[items])]
    labels = baskets.catalogue.labels[items[baskets.item_counts[items] > 0]].to_list()
    return describe_non_product_labels(labels)


def describe_non_product_labels(labels: Sequence[Label]) -> list[Note]:
    """Return a note that the non-product items `labels` are excluded, unless `labels` is empty."""
    if not labels:
        return []
    subject = "is not a product" if len(labels) == 1 else "are not products"
    message = Message(
        f"Left out {quote_names(labels, _MAX_SHOWN_LABELS)}, which {subject}. Keep such lines with ",
        Options(include_non_products=True),
        ".",
    )
    others = labels[_MAX_SHOWN_LABELS:]
    details = f"The other items that are not products: {quote_names(others, len(others))}."
    return [Note("chosen", message), *([Note("searched", details)] if others else [])]


def describe_stopped_items(
    classification: ItemClassification, kept_items: Sequence[int] | IntArray = ()
) -> list[Note]:
    """Return a note that counts the excluded stopped products, other than `kept_items`, if any."""
    is_stopped = classification.is_stopped & classification.is_product
    if not (count := len(np.setdiff1d(np.flatnonzero(is_stopped), kept_items))):
        return []
    message = Message(
        f"Left out {format_count(count, 'product')} that stopped selling. Keep such products with ",
        Options(include_stopped=True),
        ".",
    )
    return [Note("chosen", message)]


def describe_charges(classification: ItemClassification, items: IntArray) -> list[Note]:
    """Return a note that names the non-products among `items`, for a result that keeps them."""
    charges = np.unique(items[classification.is_non_product[items]])
    labels = classification.baskets.catalogue.labels[charges].to_list()
    if not labels:
        return []
    predicate = (
        "looks like a charge, not a product"
        if len(labels) == 1
        else "look like charges, not products"
    )
    message = Message(
        f"{quote_names(labels)} {predicate}. Exclude such order lines with ",
        Options(excluding=labels),
        ".",
    )
    return [Note("chosen", message)]
