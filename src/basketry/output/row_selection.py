"""Select the rows that sentences and figures describe."""

from typing import NamedTuple

import polars as pl

from basketry.core.summary import format_count
from basketry.output.document import Document
from basketry.output.formatting import escape_control_characters

_MIN_SCANNED_ROWS = 5000


class RowGroup(NamedTuple):
    """Rows that are described together, between an optional heading and an optional footer."""

    heading: str
    rows: pl.DataFrame
    footer: str = ""


def select_leading_rows(document: Document, max_rows: int) -> pl.DataFrame:
    """Return the first `max_rows` rows that do not repeat an earlier finding.

    - Discoveries: the first rule of each family, with the added column `family_item_count`.
    - Differences: round-robin over the groups, with the position in the result as `row_index`.
    - Rules: the first rule of each itemset, among those whose antecedent occurs.
    - Itemsets and sequences: those of two or more items, if there are any.
    """
    if document.subject == "discoveries":
        frame = document.read_all()
        if len(frame):
            items = pl.concat_list("antecedent", "consequent").explode(empty_as_null=False)
            frame = frame.with_columns(family_item_count=items.n_unique().over("family"))
        return frame.filter(pl.col("family").is_first_distinct()).head(max_rows)
    if document.subject == "differences":
        rank_in_group = pl.int_range(pl.len()).over("group")
        frame = document.read_all().with_row_index("row_index")
        return frame.sort(rank_in_group, maintain_order=True).head(max_rows)
    frame = document.read_head(max(_MIN_SCANNED_ROWS, max_rows))
    if document.subject == "rules":
        itemset = pl.concat_list("antecedent", "consequent").list.sort()
        frame = frame.filter(itemset.is_first_distinct(), pl.col("antecedent_count") > 0)
    elif document.subject in ("itemsets", "sequences") and len(
        multi_item := frame.filter(pl.col("size") > 1)
    ):
        frame = multi_item
    return frame.head(max_rows)


def split_phrases(rules: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows of `rules` whose `relation` is not "phrase", and then those whose is."""
    if "relation" not in rules:
        return rules, rules.clear()
    is_phrase = rules["relation"].cast(pl.String).eq_missing("phrase")
    return rules.filter(~is_phrase), rules.filter(is_phrase)


def select_trending_rules(document: Document) -> pl.DataFrame:
    """Return the first rule with a `trend` in each family. Only discoveries can have any."""
    rules = document.read_all() if document.subject == "discoveries" else document.read_head(0)
    if "trend" not in rules:
        return rules.clear()
    return rules.drop_nulls("trend").unique("family", keep="first", maintain_order=True)


def group_leading_differences(document: Document, max_rows: int) -> list[RowGroup]:
    """Split the leading `max_rows` differences by group, in descending order of group size."""
    differences = select_leading_rows(document, max_rows)
    sizes = (document.settings and document.settings.groups) or {}
    row_groups = []
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if len(rows := differences.filter(group=name)):
            size = format_count(sizes[name], document.unit)
            row_groups.append(RowGroup(f"{escape_control_characters(name)} ({size})", rows))
    return row_groups
