"""Prose on how a result was computed: its error rate, and the methods paragraph of a table."""

from basketry.core.settings import Settings
from basketry.core.summary import format_count, join_phrases
from basketry.output.document import Document, Subject
from basketry.output.formatting import format_percent, join_labels
from basketry.output.settings_table import format_read_options

_RISK_TEMPLATES: dict[Subject, str] = {
    "discoveries": "The risk that any rule is false is at most {}",
    "companions": "For each item, the risk that any of its significant companions is false is at "
    "most {}",
    "differences": "The risk that any difference is false is at most {}",
    "substitutes": "The risk that any pair shares its customers only by chance is at most {}",
    "followups": "The risk that any follow-up is false is at most {}",
}
_RULE_TEST = (
    "Each antecedent item was tested with one-sided stratified Cochran-Mantel-Haenszel tests, with "
    "a Bonferroni correction for"
)
_TEST_DESCRIPTIONS: dict[Subject, str] = {
    "discoveries": f"{_RULE_TEST} the whole search.",
    "companions": f"{_RULE_TEST} each item's list.",
    "differences": "Each group was tested against the others with one-sided stratified "
    "Cochran-Mantel-Haenszel tests, with a Bonferroni correction for the whole search.",
    "followups": "First purchases of the consequent were compared between the visits that followed "
    "the antecedent and other visits, with one-sided stratified Cochran-Mantel-Haenszel tests and a "
    "Bonferroni correction for all ordered pairs.",
}


def describe_error_rate(subject: Subject, settings: Settings) -> str:
    """State what `settings.alpha` bounds, or return "" if the rows were not tested."""
    if settings.alpha is None or subject not in _RISK_TEMPLATES:
        return ""
    text = _RISK_TEMPLATES[subject].format(format_percent(settings.alpha))
    if settings.min_odds_ratio is not None:
        unit = "visit" if subject == "followups" else settings.unit or "basket"
        text += (
            f", where a pair is false if its odds ratio among similar {unit}s "
            f"is {settings.min_odds_ratio:g} or less"
        )
    return f"{text}. That does not cover causes that were not controlled for."


def describe_methods(document: Document) -> str:
    """Return a paragraph on the data, the search and the test, or "" if `document` has no settings."""
    if (settings := document.settings) is None:
        return ""
    source = f" from {document.source_name}" if document.source_name else ""
    software = " ".join(filter(None, ["basketry", settings.version]))
    sentences = [
        f"Methods. {format_count(settings.n_baskets, document.unit)}{source} were analysed with "
        f"{software}."
    ]
    if settings.reading:
        sentences.append(f"The reading options were {format_read_options(settings.reading)}.")
    if constraints := _list_constraints(settings, document.unit):
        sentences.append(f"The search used {join_phrases(constraints)}.")
    if settings.alpha is None:
        sentences.append("The rows were counted, and not selected by a significance test.")
    sentences.append(_TEST_DESCRIPTIONS.get(document.subject, ""))
    if settings.controlled_for:
        sentences.append(f"The tests controlled for {'; '.join(settings.controlled_for)}.")
    sentences.append(describe_error_rate(document.subject, settings))
    if settings.where is not None:
        sentences.append(f"The rows were filtered by {settings.where}.")
    if settings.top is not None:
        order = f" by {settings.sort_by}" if settings.sort_by else ""
        sentences.append(f"The table is limited to the first {settings.top:,}{order}.")
    return " ".join(filter(None, sentences))


def _list_constraints(settings: Settings, unit: str) -> list[str]:
    """Return a noun phrase for each threshold and constraint of the search that is in force."""
    phrases = []
    if settings.min_count is not None:
        origin = " (chosen from the data)" if settings.min_count_chosen else ""
        phrases.append(f"a minimum count of {format_count(settings.min_count, unit)}{origin}")
    if settings.within_days is not None:
        phrases.append(f"a window of {format_count(settings.within_days, 'day')}")
    if (gap := settings.max_gap) is not None:
        phrases.append(
            f"a maximum gap of {gap if isinstance(gap, str) else format_count(gap, 'event')}"
        )
    if settings.min_confidence:
        phrases.append(f"a minimum confidence of {format_percent(settings.min_confidence)}")
    if settings.min_lift:
        phrases.append(f"a minimum lift of {settings.min_lift:g}")
    if settings.min_size is not None:
        phrases.append(f"a minimum size of {format_count(settings.min_size, 'item')}")
    if settings.max_size is not None:
        phrases.append(f"a maximum size of {format_count(settings.max_size, 'item')}")
    if settings.kind not in (None, "all"):
        phrases.append(f'itemsets of the kind "{settings.kind}"')
    for name in ("containing", "excluding", "antecedent", "consequent"):
        if labels := getattr(settings, name):
            phrases.append(f"{name}=[{join_labels(labels)}]")
    return phrases
