"""Describe the rows of a result in sentences for a shop's manager."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from basketry.core.summary import format_count, join_phrases
from basketry.output.document import ROW_NOUNS, Document
from basketry.output.formatting import escape_control_characters, format_money, format_percent

Row = Mapping[str, Any]

_LABEL_DELIMITER = "\0"
"""Surrounds each label while a sentence is built. An escaped label cannot contain it."""


def describe_row_count(document: Document, shown_count: int, selection: str = "") -> str:
    """State how many rows are displayed and, if that is not all, the `selection` criterion."""
    total = format_count(document.count_rows(), ROW_NOUNS[document.subject])
    if shown_count == document.count_rows():
        return f"{total}."
    return f"Showing {shown_count:,} of {total}{f', {selection}' if selection else ''}."


def describe_rows(document: Document, rows: pl.DataFrame) -> list[list[str]]:
    """Return the description of each of `rows` as a list of parts, with labels at the odd indices."""
    basket_count = document.settings.n_baskets if document.settings else 0
    has_whole_families = not (document.settings and document.settings.top)
    within_days = (document.settings and document.settings.within_days) or 0
    describer = _RowDescriber(
        basket_count, document.unit, document.may_be_seasonal, has_whole_families, within_days
    )
    describe_row = {
        "itemsets": describer.describe_itemset,
        "sequences": describer.describe_sequence,
        "rules": describer.describe_rule,
        "discoveries": describer.describe_rule,
        "differences": describer.describe_difference,
        "companions": describer.describe_companion,
        "substitutes": describer.describe_substitute,
        "followups": describer.describe_followup,
    }[document.subject]
    return [describe_row(row).split(_LABEL_DELIMITER) for row in rows.iter_rows(named=True)]


def format_companions_heading(row: Row, unit: str) -> str:
    """Return the heading of the list of companions that `row` belongs to."""
    item = escape_control_characters(str(row["item"]))
    group = f", in {escape_control_characters(row['group'])}" if "group" in row else ""
    return f"Of {format_count(row['item_count'], unit)} with {item}{group}:"


def describe_insignificant_companions(rows: pl.DataFrame, unit: str) -> str:
    """List the companions in `rows` with their counts in one sentence, or return "" for no rows."""
    phrases = [
        f"{escape_control_characters(str(companion))} ({count:,})"
        for companion, count in rows.select("companion", "count").rows()
    ]
    if not phrases:
        return ""
    return f"Above similar {unit}s, but not beyond chance: {join_phrases(phrases)}."


def is_range_finding(row: Row) -> bool:
    """Return whether `row` represents a whole family of rules about one product range."""
    return bool(row.get("range")) and "family_item_count" in row


@dataclass(frozen=True)
class _RowDescriber:
    """Describes one row of each subject. Labels are surrounded by `_LABEL_DELIMITER`."""

    basket_count: int
    unit: str
    may_be_seasonal: bool
    has_whole_families: bool
    """False after `top`, when the remaining rules no longer give the size of a product range."""
    within_days: int
    """The window of follow-ups, and 0 for other subjects."""

    def describe_itemset(self, row: Row) -> str:
        return (
            f"{row['count']:,} of {self.basket_count:,} {self.unit}s "
            f"({format_percent(row['support'])}) have {_mark_labels(*row['items'])}."
            f"{_describe_revenue_and_trend(row, self.may_be_seasonal)}"
        )

    def describe_sequence(self, row: Row) -> str:
        events = ", then ".join(_mark_labels(*event) for event in row["sequence"])
        return (
            f"{row['count']:,} of {format_count(self.basket_count, self.unit)} "
            f"({format_percent(row['support'])}) have {events}."
        )

    def describe_rule(self, row: Row) -> str:
        """Compare the confidence with its baseline. A lift below 1 is worded as a negative link."""
        antecedent, consequent = _mark_labels(*row["antecedent"]), _mark_labels(*row["consequent"])
        opening = f"Of {row['antecedent_count']:,} {self.unit}s with {antecedent}"
        confidence = f"{format_percent(row['confidence'])} ({self._describe_count(row)})"
        baseline = self._describe_baseline(row)
        if min(row["lift"], row.get("adjusted_lift") or 1) >= 1:
            range_sentence = _describe_range(row, self.has_whole_families)
            return (
                f"{range_sentence}{opening}, {confidence} also have {consequent}, "
                f"against {baseline}.{_describe_revenue_and_trend(row, self.may_be_seasonal)}"
            )
        text = f"{opening}, only {confidence} have {consequent}, against {baseline}."
        if "family" in row and len(row["antecedent"]) > 1:
            text += (
                " That is high only against its parent rule, which has one item less on the left."
            )
        return text

    def _describe_count(self, rule: Row) -> str:
        """State the rule's count, and the identified customers and anonymous baskets behind it."""
        sources = (
            (rule.get("customers"), "customer"),
            (rule.get("anonymous_count"), f"anonymous {self.unit}"),
        )
        phrases = [format_count(count, noun) for count, noun in sources if count]
        if not phrases:
            return f"{rule['count']:,}"
        if not rule.get("customers"):
            return f"{rule['count']:,}, all anonymous"
        return f"{rule['count']:,}, from {join_phrases(phrases)}"

    def _describe_baseline(self, rule: Row) -> str:
        """State the consequent's rate in all baskets and, if that differs, in similar baskets."""
        overall_rate = format_percent(rule["consequent_count"] / self.basket_count)
        text = f"{overall_rate} of all {self.unit}s"
        if (adjusted_lift := rule.get("adjusted_lift") or 0) > 0:
            expected_rate = format_percent(rule["confidence"] / adjusted_lift)
            if expected_rate != overall_rate:
                return f"{expected_rate} of similar {self.unit}s and {text}"
        return text

    def describe_difference(self, row: Row) -> str:
        """Compare the group's rate with the others', and say so if basket size changed theirs."""
        group = row["group"]
        count, rate = row[f"count_{group}"], row[f"rate_{group}"]
        other_count = sum(value for name, value in row.items() if name.startswith("count_")) - count
        is_unadjusted = rate > 0 and math.isclose(
            row["expected_rate"] * (self.basket_count - count / rate), other_count
        )
        comparison = "elsewhere" if is_unadjusted else f"of {self.unit}s that size elsewhere"
        return (
            f"In {_mark_labels(group)}, {format_percent(rate)} of {self.unit}s ({count:,}) have "
            f"{_mark_labels(*row['items'])}, against {format_percent(row['expected_rate'])} "
            f"{comparison}."
        )

    def describe_companion(self, row: Row) -> str:
        item, companion = _mark_labels(row["item"]), _mark_labels(row["companion"])
        reverse_confidence = row["count"] / row["companion_count"]
        ending = (
            _describe_revenue_and_trend(row, self.may_be_seasonal)
            if row["beyond_chance"]
            else " That could be chance."
        )
        return (
            f"{format_percent(row['confidence'])} ({row['count']:,}) also have {companion}, against "
            f"{format_percent(row['baseline'])} of similar {self.unit}s. "
            f"{format_percent(reverse_confidence)} of those with {companion} have {item}.{ending}"
        )

    def describe_substitute(self, row: Row) -> str:
        count = row["count"]
        baskets = f"only {format_count(count, self.unit)}" if count else f"no {self.unit}"
        return (
            f"{_mark_labels(row['item'], row['substitute'])} share "
            f"{format_count(row['customers'], 'customer')}, but {baskets}. "
            f"Those customers' own rates of buying each would give {row['expected_count']:,.1f}."
        )

    def describe_followup(self, row: Row) -> str:
        expected_rate = format_percent(row["expected_count"] / row["antecedent_count"])
        return (
            f"Of {format_count(row['antecedent_count'], 'customer')} who bought "
            f"{_mark_labels(*row['antecedent'])}, {format_percent(row['confidence'])} "
            f"({row['count']:,}) first bought {_mark_labels(*row['consequent'])} within "
            f"{format_count(self.within_days, 'day')}, against {expected_rate} expected, "
            f"typically after {format_count(round(row['median_days']), 'day')}."
        )


def _mark_labels(*labels: object) -> str:
    """Escape and delimit `labels`, and join them as "a, b and c"."""
    escaped = (escape_control_characters(str(label)) for label in labels)
    return join_phrases([f"{_LABEL_DELIMITER}{label}{_LABEL_DELIMITER}" for label in escaped])


def _describe_range(rule: Row, has_whole_family: bool) -> str:
    """Return the opening sentence of a finding about a product range, and otherwise ""."""
    if not is_range_finding(rule):
        return ""
    range_name = _mark_labels(rule["range"])
    kinds = f"The {rule['family_item_count']:,} kinds" if has_whole_family else "Kinds"
    return f"{kinds} of {range_name} sell as a set. "


def _describe_revenue_and_trend(row: Row, may_be_seasonal: bool) -> str:
    """Return a sentence for each of the two that `row` has, each preceded by a space."""
    text = ""
    if (revenue := row.get("revenue", 0)) > 0:
        text = f" Revenue {format_money(revenue)}"
        if (extra_revenue := row.get("extra_revenue", 0)) > 0:
            text += f", about {format_money(extra_revenue)} of it extra"
        text += "."
    if trend := row.get("trend"):
        may_be_seasonal = row.get("may_be_seasonal", may_be_seasonal)
        text += f" The link is {trend}{', but may be seasonal' if may_be_seasonal else ''}."
    return text
