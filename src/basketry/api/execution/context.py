"""Construction of the `ResultContext` of a search."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from basketry.api.execution.request import SearchRequest
from basketry.core.basket_data import BasketData
from basketry.core.units import format_unit_count
from basketry.errors import Message
from basketry.output.formatting import format_percent
from basketry.results.context import ResultContext
from basketry.runtime.array_types import Int64Array
lazy from basketry.discovery.trends import is_season_controlled
lazy from basketry.statistics.stratified_test import StratifiedTest

_UNIT_BY_LAYOUT: dict[str, Literal["text", "row"]] = {"text": "text", "table": "row"}


def build_context(
    data: BasketData,
    request: SearchRequest,
    threads: int | None,
    progress: bool | None,
    item_counts: Int64Array | None = None,
) -> ResultContext:
    """Return the context for the result of `request` on `data`, with a note if no item is frequent.

    `item_counts` replaces those of `data`, if the search counts sequences and not baskets.
    """
    item_counts = data.item_counts if item_counts is None else item_counts
    if text := _describe_no_frequent_items(request, item_counts):
        request = request.with_note("nothing_frequent", text)
    settings = replace(
        request.settings,
        unit=_UNIT_BY_LAYOUT.get(data.summary.layout),
        reading=serialize_read_options(data),
    )
    if settings.alpha is not None and (times := data.metadata.times) is not None:
        seconds = times.dt.epoch("s").cast(float).to_numpy()
        settings = replace(settings, is_season_controlled=is_season_controlled(seconds))
    return ResultContext(
        data.catalogue,
        settings,
        request.notes,
        data.summary._format_lines(),
        item_counts,
        threads,
        progress,
        data.default_consequents,
        data.summary.files,
        data,
    )


def record_test(request: SearchRequest, test: StratifiedTest) -> SearchRequest:
    """Return `request` with the confounders and the minimum odds ratio of `test` in its settings."""
    names = [str(stratification.name) for stratification in test.confounders.stratifications]
    if test.size_stratification.sizes.any():
        names.insert(0, "the number of items")
    settings = replace(
        request.settings,
        controlled_for=tuple(dict.fromkeys(names)),
        min_odds_ratio=test.null_odds_ratio if test.null_odds_ratio > 1 else None,
    )
    return replace(request, settings=settings)


def serialize_read_options(data: BasketData) -> dict[str, Any]:
    """Return the setting `reading`: the options with which `data` was read, as JSON values.

    `products` is reduced to a file name or a type name, so no table, directory or URL is stored.
    """
    options = {"preset": data.summary.preset, "layout": data.summary.layout, **data.read_options}
    if isinstance(products := options.get("products"), str | os.PathLike):
        options["products"] = re.split(r"[/\\@]", os.fsdecode(products).partition("?")[0])[-1]
    elif products is not None:
        options["products"] = f"<{type(products).__name__}>"
    return {name: _to_json_value(value) for name, value in options.items() if value is not None}


def _to_json_value(value: Any) -> Any:
    """Convert collections to dicts and lists, and any value that strict JSON lacks to a string."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): _to_json_value(entry) for key, entry in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_to_json_value, value))
    is_finite_float = isinstance(value, float) and math.isfinite(value)
    return value if value is None or is_finite_float or isinstance(value, int) else str(value)


def _describe_no_frequent_items(request: SearchRequest, item_counts: Int64Array) -> str | None:
    """Return why no item reaches `min_count`, or None if one does."""
    min_count, basket_count = request.query.min_count, request.settings.n_baskets
    if not item_counts.any():
        return "The data has no items."
    max_count = int(item_counts.max())
    if max_count >= min_count:
        return None
    label = request.catalogue.labels[int(item_counts.argmax())]
    return Message(
        f"No item reaches the minimum count of {min_count:,}. The highest support is "
        f'{format_percent(max_count / basket_count)}: "{label}", in ',
        format_unit_count(max_count),
        ".",
    )
