"""Map a model to and from the JSON metadata of a saved file. docs/output.md specifies the keys.

Released files contain these keys, so they are written out here and never derived from field names.
"""

from typing import Any

import numpy as np

from basketry.core.item_lists import ItemLists
from basketry.recommending.model import RuleModel
from basketry.recommending.reranker import Reranker
from basketry.recommending.sales import N_SALES_FEATURES, SalesStatistics
from basketry.runtime.array_types import FloatArray, IntArray


def serialize_model(model: RuleModel) -> dict[str, Any]:
    """Return all of `model` as JSON values, except for its rules, which are the rows of the file."""
    rerankers = {"cart_blend": model.cart_reranker, "next_blend": model.next_basket_reranker}
    return {
        "popularity": model.item_counts.tolist(),
        "adds_up": model.is_additive,
        "non_products": model.non_product_items.tolist(),
        "sales": {
            "logs": model.sales.log_features.tolist(),
            "stopped": model.sales.stopped_items.tolist(),
        },
        "blends": {
            key: _serialize_reranker(reranker)
            for key, reranker in rerankers.items()
            if reranker is not None
        },
    }


def deserialize_model(
    antecedents: ItemLists, consequents: IntArray, weights: FloatArray, metadata: dict[str, Any]
) -> RuleModel:
    """Build a model from its rules and `metadata`. Format version 1 lacks "sales" and "blends"."""
    item_counts = np.array(metadata["popularity"], np.int64)
    if metadata["version"] > 1:
        sales = SalesStatistics(
            np.array(metadata["sales"]["logs"], np.float64).reshape(-1, N_SALES_FEATURES),
            np.array(metadata["sales"]["stopped"], np.int64),
        )
    else:
        sales = SalesStatistics.from_counts(item_counts)
    rerankers = {
        key: _deserialize_reranker(stored) for key, stored in metadata.get("blends", {}).items()
    }
    return RuleModel(
        antecedents,
        consequents,
        weights,
        item_counts,
        is_additive=metadata["adds_up"],
        sales=sales,
        cart_reranker=rerankers.get("cart_blend"),
        next_basket_reranker=rerankers.get("next_blend"),
        non_product_items=np.array(metadata.get("non_products", ()), np.int64),
    )


def _serialize_reranker(reranker: Reranker) -> dict[str, Any]:
    return {
        "centres": reranker.means.tolist(),
        "scales": reranker.scales.tolist(),
        "weights": reranker.weights.tolist(),
    }


def _deserialize_reranker(stored: dict[str, Any]) -> Reranker:
    return Reranker(
        means=np.array(stored["centres"], np.float32),
        scales=np.array(stored["scales"], np.float32),
        weights=np.array(stored["weights"], np.float32),
    )
