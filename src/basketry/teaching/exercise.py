"""An exercise, and the sections of its solution that Apriori and FP-Growth have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress
from typing import NamedTuple

import numpy as np

from basketry.core.item_lists import ItemsetCounts
from basketry.core.summary import format_count
from basketry.mining.ordering import argsort_by_size_and_items
from basketry.mining.query import Database
from basketry.output.sections import Grid, Heading, Paragraph, Section
from basketry.rules.generation import RuleGenerator
from basketry.rules.query import RuleQuery
from basketry.rules.table import RuleTable
from basketry.runtime.array_types import BoolArray


@dataclass(frozen=True)
class Exercise:
    """A small database with its thresholds, and the labels and basket IDs to display."""

    data: Database
    labels: Sequence[str]
    basket_ids: Sequence[str]
    min_count: int
    min_support: Fraction | None
    """None unless `min_count` was derived from it."""
    min_confidence: Fraction

    def format_itemset(self, codes: Iterable[int]) -> str:
        """Return the labels of `codes` in set notation, such as `{bread, milk}`."""
        return "{" + ", ".join(self.labels[code] for code in codes) + "}"

    def list_baskets(self) -> list[list[int]]:
        """Return the item codes of each basket."""
        return [self.data.baskets.get_row(index).tolist() for index in range(len(self.basket_ids))]


class _RuleRow(NamedTuple):
    """A row of the table of all rules. The capitalized field names are its header."""

    itemset: str
    rule: str
    support: str
    fraction: str
    confidence: str
    lift: str
    outcome: str


def _format_decimal(number: Fraction) -> str:
    return f"{float(number):.6g}"


def describe_exercise(exercise: Exercise) -> list[Section]:
    """Return the table of baskets, and the derivation of `min_count` from `min_support`."""
    min_count, min_support, n_baskets = (
        exercise.min_count,
        exercise.min_support,
        len(exercise.basket_ids),
    )
    total = format_count(n_baskets, "basket")
    if min_support is None:
        derivation = f"The minimum count is {min_count}, of {total}."
    else:
        exact_count = min_support * n_baskets
        rounding = "" if exact_count == min_count else ", rounded up"
        derivation = (
            f"The minimum support is {_format_decimal(100 * min_support)}%: "
            f"{_format_decimal(min_support)} x {total} = {_format_decimal(exact_count)}{rounding}, "
            f"so the minimum count is {min_count}."
        )
    rows = [
        (basket_id, exercise.format_itemset(basket))
        for basket_id, basket in zip(exercise.basket_ids, exercise.list_baskets(), strict=True)
    ]
    return [
        Heading("The baskets and the threshold"),
        Grid(("Basket", "Items"), rows),
        Paragraph(
            f"{derivation} An itemset is frequent when at least that many baskets contain it."
        ),
    ]


def enumerate_rules(exercise: Exercise, frequent: ItemsetCounts) -> RuleTable:
    """Return every rule of the `frequent` itemsets, at any confidence, smallest itemset first."""
    itemsets = frequent.take(argsort_by_size_and_items(frequent.lists))
    shape = len(exercise.basket_ids), len(exercise.labels)
    generator = RuleGenerator(itemsets, np.ones(len(itemsets), np.bool_), RuleQuery(), shape)
    return RuleTable.concatenate(list(generator.generate_batches()))


def describe_conclusion(
    exercise: Exercise, itemsets: ItemsetCounts, noun: str, rules: RuleTable
) -> list[Section]:
    """Return the table of all `rules`, and then the answer: the `itemsets` and the strong rules.

    `noun` is the singular name of the itemsets, such as "closed itemset".
    """
    counts = rules.get_rule_counts()
    is_strong = RuleQuery(exercise.min_confidence).is_confident(counts.joint, counts.antecedent)
    rule_rows = _format_rules(exercise, rules, is_strong)
    return [
        *_describe_rules(exercise, rule_rows),
        *_describe_answer(exercise, itemsets, noun, list(compress(rule_rows, is_strong))),
    ]


def _format_rules(exercise: Exercise, rules: RuleTable, is_strong: BoolArray) -> list[_RuleRow]:
    """Return a row for each of `rules`, with its measures written as fractions of counts."""
    antecedents, consequents = rules.get_antecedent_lists(), rules.get_consequent_lists()
    itemsets, n_baskets = rules.merge_sides(), len(exercise.basket_ids)
    rule_counts = zip(*rules.get_rule_counts()[:3], strict=True)
    rows = []
    for index, (count, antecedent_count, consequent_count) in enumerate(rule_counts):
        antecedent = exercise.format_itemset(antecedents.get_row(index))
        consequent = exercise.format_itemset(consequents.get_row(index))
        lift = count * n_baskets / (antecedent_count * consequent_count)
        rows.append(
            _RuleRow(
                itemset=exercise.format_itemset(itemsets.get_row(index)),
                rule=f"{antecedent} -> {consequent}",
                support=f"{count}/{n_baskets}",
                fraction=f"{count}/{antecedent_count}",
                confidence=f"{100 * count / antecedent_count:.4g}%",
                lift=f"({count}/{antecedent_count})/({consequent_count}/{n_baskets}) = {lift:.3g}",
                outcome="selected" if is_strong[index] else "rejected",
            )
        )
    return rows


def _describe_rules(exercise: Exercise, rows: list[_RuleRow]) -> list[Section]:
    """Return the definitions of the measures, and the table of `rows`."""
    sections: list[Section] = [
        Heading("Rules"),
        Paragraph(
            "Each frequent itemset of two or more items is split in every way. The confidence of "
            "A -> C is count(A and C) / count(A), and a rule is selected when that is at least "
            f"{_format_decimal(100 * exercise.min_confidence)}%. Its support is count(A and C) / "
            f"{len(exercise.basket_ids)}, and its lift is its confidence over the support of C."
        ),
    ]
    if rows:
        header = tuple(name.capitalize() for name in _RuleRow._fields)
        sections.append(Grid(header, rows, (2, 3, 4, 5), key_columns=(1,)))
    return sections


def _describe_answer(
    exercise: Exercise, itemsets: ItemsetCounts, noun: str, strong_rules: list[_RuleRow]
) -> list[Section]:
    """Return the totals, the table of `itemsets` by size, and the table of `strong_rules`."""
    itemset_rows = [
        (exercise.format_itemset(itemsets.lists.get_row(index)), str(itemsets.counts[index]))
        for index in argsort_by_size_and_items(itemsets.lists)
    ]
    rule_rows = [(row.rule, row.confidence) for row in strong_rules]
    totals = f"{format_count(len(itemset_rows), noun)} and {format_count(len(rule_rows), 'strong rule')}."
    sections: list[Section] = [Heading("Answer"), Paragraph(totals)]
    if itemset_rows:
        sections.append(Grid((noun.capitalize(), "Count"), itemset_rows, (1,)))
    if rule_rows:
        sections.append(Grid(("Strong rule", "Confidence"), rule_rows, (1,)))
    return sections
