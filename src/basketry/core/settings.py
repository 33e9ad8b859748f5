"""The settings and notes that a result carries."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, Self

from basketry.core.catalogue import Label

ItemsetKind = Literal["all", "closed", "maximal", "generators"]
Labels = tuple[Label, ...]


@dataclass(frozen=True)
class Settings:
    """The effective options of a result. One that was neither given nor chosen is None.

    The field names are keys in stored files and in `result.settings`.
    """

    n_baskets: int
    unit: Literal["text", "row", "sequence"] | None = None
    """The noun for what is counted, if that is texts, table rows or sequences, and not baskets."""
    alpha: float | None = None
    min_odds_ratio: float | None = None
    """The null hypothesis of a rule's test is an odds ratio of at most this among similar baskets."""
    controlled_for: tuple[str, ...] | None = None
    """The names of the confounders that the test controlled for."""
    is_season_controlled: bool | None = None
    """Whether the times span two years, so that the test of `trend` controls for the month."""
    within_days: int | None = None
    """The length of the window in which a follow-up must occur."""
    min_count: int | None = None
    min_support: float | None = None
    min_count_chosen: bool | None = None
    """Whether `min_count` was chosen automatically."""
    min_confidence: float | None = None
    min_lift: float | None = None
    min_size: int | None = None
    max_size: int | None = None
    max_gap: int | str | None = None
    """The most events, or the most time as text, between consecutive events of a sequence."""
    of: Labels | None = None
    containing: Labels | None = None
    excluding: Labels | None = None
    include_non_products: bool | None = None
    antecedent: Labels | None = None
    consequent: Labels | None = None
    max_antecedent_size: int | None = None
    max_consequent_size: int | None = None
    kind: ItemsetKind | None = None
    sort_by: str | None = None
    measures: tuple[str, ...] | None = None
    where: str | None = None
    """The condition that rows were filtered by."""
    top: int | None = None
    ordered: bool | None = None
    groups: Mapping[str, int] | None = None
    """In a comparison, the number of baskets in each group."""
    penalty: float | None = None
    power: int | None = None
    """`penalty` and `power` are the hyperparameters that a recommender selected."""
    reading: Mapping[str, Any] | None = None
    """The options of `read_baskets` that were given or inferred, as JSON values."""
    version: str | None = None
    """The version of basketry that computed the result."""

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Invert `to_dict`."""
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in stored.items()
        }
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that are not None, with lists for tuples, for display and storage only."""
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {
            name: list(value) if isinstance(value, tuple) else deepcopy(value)
            for name, value in values
            if value is not None
        }


NoteKind = Literal[
    "chosen", "searched", "nothing_frequent", "allowed", "warning", "outcome", "changed", "stored"
]
"""The command prints "chosen" and "warning" before the rows, "nothing_frequent" and "outcome" after
them, and the other kinds only with --verbose."""


class Note(NamedTuple):
    """A remark attached to a result. Logic may depend on `kind`, and never on `text`."""

    kind: NoteKind
    text: str
