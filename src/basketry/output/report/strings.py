"""The report's titles, column headings and captions. `{unit}` stands for the noun for a basket."""

from basketry.output.document import Subject
from basketry.output.formatting import escape_control_characters

TITLES: dict[Subject, str] = {
    "itemsets": "What is found together",
    "sequences": "What happens in order",
    "rules": "What goes with what",
    "discoveries": "What goes together, beyond chance",
    "differences": "How the groups differ",
    "companions": "What goes with each product",
    "substitutes": "What is bought instead",
    "followups": "What customers buy next",
    "suggestions": "Suggestions",
}
_HEADING_TEMPLATES = {
    "antecedent": "{unit}s with",
    "consequent": "also have",
    "count": "{unit}s",
    "anonymous_count": "anonymous {unit}s",
    "item_count": "{unit}s with the item",
    "companion_count": "{unit}s with the companion",
    "baseline": "in similar {unit}s",
    "p_value": "chance",
    "family": "finding number",
    "rate_there": "share there",
    "expected_rate": "share elsewhere",
}
_SUBJECT_HEADINGS: dict[Subject | None, dict[str, str]] = {
    "followups": {
        "antecedent": "customers who bought",
        "consequent": "then first bought",
        "count": "customers",
        "antecedent_count": "customers with the first item",
        "expected_count": "expected customers",
    },
}
"""The headings that replace `_HEADING_TEMPLATES` in the rows of one subject."""
_GLOSSARY_TEMPLATES = {
    "support": "the share of all {unit}s that have every item of the row",
    "confidence": "of the {unit}s with the first items, the share that also have the others",
    "lift": "how many times as likely that is as in any {unit}; 1 means no link",
    "adjusted_lift": "the same, against similar {unit}s",
    "customers": "identified customers only; anonymous {unit}s are not counted",
    "relation": "cross joins different products, and variant joins products of one range",
    "revenue": "the sales of the row's items, in the {unit}s that have them all",
    "extra_revenue": "the {unit}s beyond those expected, times a typical line; it promises no uplift",
    "effect": "how many times as common as in other groups' {unit}s of the same size",
    "p_value": "how easily chance could give this, after correcting for all that was searched",
    "family": "rules with one number say much the same thing",
}
_TEXT_GLOSSARY_TEMPLATES = {"relation": "phrase marks words that mostly stand next to each other"}
_SUBJECT_GLOSSARIES: dict[Subject | None, dict[str, str]] = {
    "sequences": {"support": "the share of all sequences that have the row's events in that order"},
    "followups": {
        "confidence": "of the customers who bought the first item and had not yet bought the second, "
        "the share that did within the window",
        "adjusted_lift": "how many times as many customers that is as similar visits would give",
        "median_days": "the typical time from the latest purchase of the first item to the second",
    },
}
"""The definitions that replace or extend `_GLOSSARY_TEMPLATES` for one subject."""
_CAPTION_TEMPLATES = {
    "network": "Each line is one row about two items, and a thicker one has more {unit}s. "
    "An arrow points to what they also have.",
    "scatter": "Each dot is the strongest rule at or near its position, and darker dots lie on top. "
    "Click one to find it in the list.",
    "heat_map": "Blue pairs share more {unit}s than similar {unit}s would give, and orange pairs "
    "fewer. A column has the number of its row. These figures are not tested.",
    "course": "A period with under 10 {unit}s of the first items is left blank.",
}


def format_heading(column_name: str, unit: str, subject: Subject | None = None) -> str:
    """Return the table heading of a column. It defaults to the name, with its first "_" as a space."""
    templates = _HEADING_TEMPLATES | _SUBJECT_HEADINGS.get(subject, {})
    if column_name in templates:
        return templates[column_name].format(unit=unit)
    return escape_control_characters(column_name).replace("_", " ", 1)


def format_caption(figure_name: str, unit: str) -> str:
    """Return the caption of a figure, or "" if it has none."""
    return _CAPTION_TEMPLATES.get(figure_name, "").format(unit=unit)


def build_glossary(
    column_names: list[str], unit: str, subject: Subject | None = None
) -> dict[str, str]:
    """Return the definitions of those of `column_names` that have one, by heading."""
    templates = _GLOSSARY_TEMPLATES | (_TEXT_GLOSSARY_TEMPLATES if unit == "text" else {})
    templates |= _SUBJECT_GLOSSARIES.get(subject, {})
    return {
        format_heading(name, unit, subject): template.format(unit=unit)
        for name, template in templates.items()
        if name in column_names
    }
