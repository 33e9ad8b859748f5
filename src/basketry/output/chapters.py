"""Group a result's findings into the chapters of the report, which are also sheets of the workbook."""

from typing import NamedTuple

import polars as pl

from basketry.output.document import Document, Subject
from basketry.output.row_selection import (
    group_leading_differences,
    select_leading_rows,
    select_trending_rules,
    split_phrases,
)

_DIFFERENCES_PER_GROUP = 5
_UNTITLED_CHAPTER_ROWS = 10


class Chapter(NamedTuple):
    """Findings of one kind, best first, with a suggested action for a shop's manager."""

    title: str
    subject: Subject
    rows: pl.DataFrame
    advice: str = ""


def build_chapters(document: Document, substitutes: pl.DataFrame | None) -> list[Chapter]:
    """Return the non-empty chapters of `document`. Only discoveries get one for `substitutes`."""
    match subject := document.subject:
        case "discoveries":
            chapters = _build_discovery_chapters(document, substitutes)
        case "differences":
            group_count = len((document.settings and document.settings.groups) or ())
            row_groups = group_leading_differences(document, _DIFFERENCES_PER_GROUP * group_count)
            chapters = [Chapter(group.heading, subject, group.rows) for group in row_groups]
        case "suggestions":
            chapters = []
        case _:
            chapters = [Chapter("", subject, select_leading_rows(document, _UNTITLED_CHAPTER_ROWS))]
    return [chapter for chapter in chapters if len(chapter.rows)]


def _build_discovery_chapters(
    document: Document, substitutes: pl.DataFrame | None
) -> list[Chapter]:
    leading_rules = select_leading_rows(document, document.count_rows())
    is_positive = (pl.col("lift") >= 1) & (pl.col("adjusted_lift") >= 1)
    positive_rules, phrases = split_phrases(leading_rules.filter(is_positive))
    chapters: list[Chapter] = []

    def add_chapter(title: str, rules: pl.DataFrame, advice: str = "") -> None:
        chapters.append(Chapter(title, "discoveries", rules, advice))

    if "relation" in leading_rules and document.unit != "text":
        add_chapter(
            "Cross-sells",
            positive_rules.filter(relation="cross"),
            "Different products that sell together. Try placing, bundling or suggesting them together.",
        )
        add_chapter(
            "Ranges",
            positive_rules.drop_nulls("range"),
            "Products of one range that sell as a set. Keep them in stock together.",
        )
    if not any(len(chapter.rows) for chapter in chapters):
        add_chapter("What goes together", positive_rules)
    add_chapter("Phrases", phrases, "Words that mostly stand next to each other, such as a name.")
    if substitutes is not None:
        advice = "The same customers buy both, but not together. Offer one when the other is out."
        chapters.append(Chapter("Substitutes", "substitutes", substitutes, advice))
    trend_advice = "Links that changed between the first half of their time on sale and the second."
    if document.may_be_seasonal:
        trend_advice += " The data spans under two years, so a change may be seasonal."
    trends, _ = split_phrases(select_trending_rules(document).filter(is_positive))
    add_chapter("Rising or fading", trends, trend_advice)
    add_chapter(
        "Only less rare",
        leading_rules.filter(~is_positive),
        "These items do not go together. Each rule is only higher than a shorter one.",
    )
    return chapters
