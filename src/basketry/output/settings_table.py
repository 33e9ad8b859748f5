"""A result's settings as captions and formatted values, for the report and the workbook."""

import json
from collections.abc import Mapping
from typing import Any

from basketry.output.document import Document
from basketry.output.formatting import escape_control_characters, format_percent, join_labels

_CAPTION_TEMPLATES = {
    "alpha": "accepted risk of a false finding",
    "min_odds_ratio": "minimum odds ratio",
    "controlled_for": "controlled for",
    "is_season_controlled": "trends controlled for the month",
    "within_days": "window in days",
    "include_non_products": "includes lines that are not products",
    "reading": "reading options",
    "version": "software version",
    "n_baskets": "{unit}s",
    "min_count": "minimum number of {unit}s",
    "min_count_chosen": "chosen from the data",
    "min_support": "minimum support",
    "min_confidence": "minimum confidence",
    "min_lift": "minimum lift",
    "min_size": "minimum items",
    "max_size": "maximum items",
    "max_gap": "maximum gap",
    "max_antecedent_size": "maximum items on the left",
    "max_consequent_size": "maximum items on the right",
    "sort_by": "sorted by",
    "where": "filtered by",
    "top": "limited to the first",
    "antecedent": "allowed on the left",
    "consequent": "allowed on the right",
}
_FRACTION_SETTINGS = ("alpha", "min_support", "min_confidence")
_MAX_LISTED_LABELS = 50


def format_settings(document: Document) -> list[tuple[str, str]]:
    """Return a (caption, value) pair for each setting that is in force."""
    settings = document.settings.to_dict() if document.settings else {}
    return [
        (_CAPTION_TEMPLATES.get(name, name).format(unit=document.unit), _format_value(name, value))
        for name, value in settings.items()
        if name != "unit"
    ]


def format_read_options(options: Mapping[str, Any]) -> str:
    """Format the setting `reading` as keyword arguments. A long list is truncated."""

    def format_option(value: Any) -> str:
        if isinstance(value, list) and len(value) > _MAX_LISTED_LABELS:
            omitted_count = len(value) - _MAX_LISTED_LABELS
            return f"{format_option(value[:_MAX_LISTED_LABELS])} and {omitted_count:,} more"
        return str(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)

    arguments = (f"{name}={format_option(value)}" for name, value in options.items())
    return escape_control_characters(", ".join(arguments))


def _format_value(setting_name: str, value: Any) -> str:
    if setting_name == "reading":  # `layout` is an internal term to the reader of a report
        return (
            format_read_options({name: value[name] for name in value if name != "layout"}) or "none"
        )
    if isinstance(value, Mapping):
        return "; ".join(
            f"{escape_control_characters(group)}: {size:,}" for group, size in value.items()
        )
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        labels, omitted_count = value[:_MAX_LISTED_LABELS], len(value) - _MAX_LISTED_LABELS
        return join_labels(labels) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
    if setting_name in _FRACTION_SETTINGS:
        return format_percent(value)
    return f"{value:,}" if isinstance(value, int) else escape_control_characters(str(value))
