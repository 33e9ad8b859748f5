"""The notes that report which confounders a test controlled for."""

from collections.abc import Sequence

import numpy as np

from basketry.core.settings import Note
from basketry.core.summary import join_phrases
from basketry.core.units import UnitNoun
from basketry.errors import Message
from basketry.runtime.array_types import Int64Array
from basketry.statistics.significance_results import RejectionReason
from basketry.statistics.stratified_test import StratifiedTest

WEAK_TEST_NOTE = Message(
    "These ",
    UnitNoun.PLURAL,
    " are nearly all of one size, or their items are mutually exclusive. So the "
    "weaker test was used, which can miss a rule with a very common item.",
)
_SIZE_NAME = Message(UnitNoun.SINGULAR, " size")


def describe_rejections(
    stratified_test: StratifiedTest, reasons: Int64Array, noun: str
) -> list[Note]:
    """Return notes that name each confounder and count the patterns that were rejected for it.

    `reasons` has values of `RejectionReason`. `noun` is the singular for a pattern, such as "rule".
    """
    confounders = stratified_test.confounders
    reason_names: dict[int, str] = {}
    if stratified_test.size_stratification.sizes.any():
        reason_names[RejectionReason.SIZE] = _SIZE_NAME
    if stratified_test.null_odds_ratio > 1:
        reason_names[RejectionReason.SMALL_EFFECT] = "the minimum effect size"
    for index, stratification in enumerate(confounders.stratifications):
        reason_names[RejectionReason.STRATIFICATION + index] = stratification.name
    texts = []
    if reason_names:
        counts = [
            Message(f"{np.count_nonzero(reasons == reason):,} by ", name)
            for reason, name in reason_names.items()
        ]
        texts.append(
            Message(
                f"{noun.capitalize()}s explained away by what was controlled for: ",
                join_phrases(counts),
                ".",
            )
        )
    if confounders.is_anonymous.any():
        texts.append(
            Message(
                UnitNoun.CAPITALIZED_PLURAL,
                " with no customer were compared only with each other, and are taken as independent.",
            )
        )
    if confounders.collinear_names:
        names = join_phrases(confounders.collinear_names)
        texts.append(
            Message("Not controlled for, because that is what separates the groups: ", names, ".")
        )
    return [Note("allowed", text) for text in texts]


def describe_confounders(stratified_tests: Sequence[StratifiedTest]) -> list[Note]:
    """Return a note that names every confounder that any of `stratified_tests` controlled for.

    Periods can differ between tests, so they are named only for a single test.
    """
    has_periods = len(stratified_tests) == 1
    names = dict.fromkeys(
        stratification.name if has_periods else stratification.confounder_name
        for stratified_test in stratified_tests
        for stratification in stratified_test.confounders.stratifications
    )
    return [Note("allowed", Message("Controlled for ", join_phrases([_SIZE_NAME, *names]), "."))]
