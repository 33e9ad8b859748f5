"""Validation of search options, and their conversion to queries and settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from basketry.core import thresholds
from basketry.core.catalogue import Catalogue, Items
from basketry.core.settings import ItemsetKind, Labels, Note, NoteKind, Settings
from basketry.core.thresholds import Number, validate_integer
from basketry.core.units import format_unit_count
from basketry.core.version import __version__
from basketry.errors import ErrorCode, Message, MessagePart, OptionError, Options, require_choice
from basketry.mining.query import UNLIMITED, Algorithm, CandidateMethod, Query
from basketry.products.revenue import REVENUE_COLUMNS
from basketry.rules.measures import OPTIONAL_MEASURES, STANDARD_MEASURES
from basketry.rules.query import RuleQuery

AlgorithmName = Literal[Algorithm, "fpgrowth"]
"""The values of the option `algorithm`. "fpgrowth" is an alias of "growth"."""


def resolve_algorithm(name: AlgorithmName) -> Algorithm:
    """Validate the option `algorithm`, and resolve its alias."""
    require_choice("algorithm", name, get_args(AlgorithmName))
    return "growth" if name == "fpgrowth" else name


def resolve_max_results(max_results: int | None) -> float:
    """Validate `max_results` and return it, or infinity for None."""
    return np.inf if max_results in (None, np.inf) else validate_integer("max_results", max_results)


@dataclass(frozen=True)
class SearchRequest:
    """The validated options of one search.

    The queries, which go to the lower layers, refer to items by their codes in `catalogue`.
    `settings` and `notes`, which go into the result, refer to them by label.
    """

    catalogue: Catalogue
    settings: Settings
    query: Query
    rule_query: RuleQuery = RuleQuery()  # noqa: RUF009 (it is frozen)
    notes: tuple[Note, ...] = ()

    @classmethod
    def from_options(
        cls,
        catalogue: Catalogue,
        n_baskets: int,
        min_support: Number | None,
        min_count: int | None,
        *,
        top: int | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        containing: Items | None = None,
        excluding: Items | None = None,
    ) -> Self:
        """Validate the threshold and the size and item constraints that every search takes."""
        min_count = thresholds.resolve_min_count(min_support, min_count, n_baskets)
        min_size = _validate_optional_integer("min_size", min_size)
        max_size = _validate_optional_integer("max_size", max_size)
        if min_size and max_size and min_size > max_size:
            raise OptionError(
                Options(min_size=min_size),
                " exceeds ",
                Options(max_size=max_size),
                ". Lower the minimum or raise the maximum.",
                code=ErrorCode.CONFLICTING_OPTIONS,
            )
        required_codes, required_labels = _resolve_items(catalogue, "containing", containing)
        excluded_codes, excluded_labels = _resolve_items(catalogue, "excluding", excluding)
        if conflicting_codes := set(required_codes or ()) & set(excluded_codes or ()):
            raise OptionError(
                f'"{catalogue.labels[conflicting_codes.pop()]}" is in both ',
                Options(containing=...),
                " and ",
                Options(excluding=...),
                ". Remove it from one of them.",
                code=ErrorCode.CONFLICTING_OPTIONS,
            )
        settings = Settings(
            n_baskets,
            min_size=min_size,
            max_size=max_size,
            containing=required_labels,
            excluding=excluded_labels,
            top=_validate_optional_integer("top", top),
            version=__version__,
        )
        query = Query(
            min_size=_clamp_size(min_size or 1),
            max_size=_clamp_size(max_size),
            containing=required_codes or (),
            excluding=excluded_codes or (),
            category_pairs=catalogue.category_pairs,
        )
        request = cls(catalogue, settings, query)
        if min_count is None:
            return request
        if min_support is None:
            return request.with_min_count(min_count)
        support = float(thresholds.to_fraction("min_support", min_support))
        return request.with_min_count(min_count, support)

    @property
    def has_threshold(self) -> bool:
        return self.settings.min_count is not None

    def with_min_count(
        self, min_count: int, min_support: float | None = None, *, is_chosen: bool = False
    ) -> Self:
        """Return a copy with the threshold `min_count`.

        `min_support` is the value that the user gave, if any, and is only reported. `is_chosen`
        marks a threshold that was chosen from the data.
        """
        settings = replace(
            self.settings,
            min_count=min_count,
            min_support=min_support or min_count / max(self.settings.n_baskets, 1),
            min_count_chosen=is_chosen or None,
        )
        query = replace(self.query, min_count=min(min_count, UNLIMITED))
        return replace(self, settings=settings, query=query)

    def with_algorithm(
        self, kind: ItemsetKind, algorithm_name: AlgorithmName, candidates: CandidateMethod | None
    ) -> Self:
        """Return a copy with the itemset kind and the algorithm. `candidates` implies Apriori."""
        require_choice("kind", kind, get_args(ItemsetKind))
        algorithm = resolve_algorithm(algorithm_name)
        if candidates is not None:
            require_choice("candidates", candidates, get_args(CandidateMethod))
            if algorithm == "growth":
                raise OptionError(
                    Options(candidates=candidates),
                    " applies only to Apriori. Omit it, or omit ",
                    Options(algorithm=algorithm_name),
                    ".",
                    code=ErrorCode.CONFLICTING_OPTIONS,
                )
            algorithm = "apriori"
        query = replace(self.query, kind=kind, algorithm=algorithm, candidates=candidates or "join")
        return replace(self, settings=replace(self.settings, kind=kind), query=query)

    def with_rule_options(
        self,
        min_confidence: Number,
        min_lift: Number | None = None,
        *,
        antecedent: Items | None = None,
        consequent: Items | None = None,
        targets: tuple[int, ...] | None = None,
        max_antecedent_size: int | None = None,
        max_consequent_size: int | None = None,
        measures: str | Sequence[str] | None = None,
        sort_by: str | None = None,
    ) -> Self:
        """Return a copy with validated rule options. The codes `targets` are the default `consequent`."""
        confidence = thresholds.validate_min_confidence(min_confidence)
        lift = thresholds.validate_min_lift(min_lift)
        catalogue = self.catalogue
        if consequent is None and targets is not None:
            consequent = catalogue.labels[list(targets)].to_list()
        antecedent_codes, antecedent_labels = _resolve_items(catalogue, "antecedent", antecedent)
        consequent_codes, consequent_labels = _resolve_items(catalogue, "consequent", consequent)
        max_consequent_size = _validate_optional_integer("max_consequent_size", max_consequent_size)
        max_antecedent_size = _validate_optional_integer("max_antecedent_size", max_antecedent_size)
        settings = replace(
            self.settings,
            min_confidence=float(confidence),
            min_lift=float(lift) or None,
            antecedent=antecedent_labels,
            consequent=consequent_labels,
            max_antecedent_size=max_antecedent_size,
            max_consequent_size=max_consequent_size,
            sort_by=sort_by,
            measures=_resolve_optional_measures(measures, sort_by) or None,
        )
        rule_query = RuleQuery(
            confidence,
            lift,
            _clamp_size(max_consequent_size),
            antecedent_codes,
            consequent_codes,
            _clamp_size(max_antecedent_size),
        )
        return replace(self, settings=settings, rule_query=rule_query)

    def with_group_sizes(self, group_sizes: Mapping[str, int], total_basket_count: int) -> Self:
        """Return a copy that records each group's basket count, and notes any ungrouped baskets."""
        request = replace(self, settings=replace(self.settings, groups=group_sizes))
        if ungrouped_count := total_basket_count - sum(group_sizes.values()):
            return request.with_note(
                "chosen", "Excluded ", format_unit_count(ungrouped_count), " with no group."
            )
        return request

    def with_note(self, kind: NoteKind, *parts: MessagePart) -> Self:
        return self.with_notes([Note(kind, Message(*parts))])

    def with_notes(self, notes: Iterable[Note]) -> Self:
        return replace(self, notes=(*self.notes, *notes))


def _validate_optional_integer(option: str, value: int | None) -> int | None:
    return None if value is None else validate_integer(option, value)


def _clamp_size(size: int | None) -> int:
    """Return `size` within the int32 range of a query. None is `UNLIMITED`."""
    return min(size or UNLIMITED, UNLIMITED)


def _resolve_items(
    catalogue: Catalogue, option: str, items: Items | None
) -> tuple[tuple[int, ...], Labels] | tuple[None, None]:
    """Return the codes and the labels of `items`, which is the value of `option`."""
    if items is None:
        return None, None
    codes = catalogue.resolve_items(option, items)
    return codes, tuple(catalogue.labels.gather(np.array(codes, np.int64)))


def _resolve_optional_measures(
    measures: str | Sequence[str] | None, sort_by: str | None
) -> tuple[str, ...]:
    """Validate `measures` and `sort_by`, and return the distinct optional measures that they name."""
    names = [measures] if isinstance(measures, str) else list(measures or ())
    if names == ["all"]:
        names = list(OPTIONAL_MEASURES)
    for name in names:
        require_choice("measures", name, [*OPTIONAL_MEASURES, *STANDARD_MEASURES, *REVENUE_COLUMNS])
    if sort_by is not None:
        require_choice(
            "sort_by", sort_by, [*STANDARD_MEASURES, *OPTIONAL_MEASURES, *REVENUE_COLUMNS]
        )
        names.append(sort_by)
    return tuple(name for name in dict.fromkeys(names) if name in OPTIONAL_MEASURES)
