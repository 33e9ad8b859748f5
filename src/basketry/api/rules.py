"""`association_rules`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from basketry.api.execution.context import build_context
from basketry.api.execution.job import run_job
from basketry.api.execution.limit_errors import (
    MAX_RESULTS_REMEDY,
    build_limit_error,
    describe_excess,
)
from basketry.api.execution.mining import mine_within_limit, to_database
from basketry.api.execution.request import AlgorithmName, SearchRequest, resolve_max_results
from basketry.api.execution.revenue import add_default_revenue_columns, add_revenue_columns
from basketry.api.execution.thresholds import apply_default_rule_threshold
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Items, to_label_list
from basketry.core.settings import ItemsetKind, Settings
from basketry.core.thresholds import Number
from basketry.errors import ErrorCode, Message, OptionError, Options
from basketry.mining.ordering import sort_itemsets
from basketry.mining.query import (
    MAX_RESULTS,
    UNLIMITED,
    CandidateMethod,
    Database,
    ExactRuleLimitExceeded,
)
from basketry.mining.subsets import DatabaseSubsetCounter
from basketry.mining.threshold_search import find_lowest_count
from basketry.products.revenue import REVENUE_COLUMNS
from basketry.reading.reader import as_baskets
from basketry.results.context import ResultContext
from basketry.results.itemsets import Itemsets
from basketry.results.rules import Rules, StreamedRules
from basketry.rules.conditions import Condition
from basketry.rules.generation import RuleGenerator, RuleLimitExceeded, collect_rules
from basketry.rules.query import RuleQuery
from basketry.rules.table import RuleTable

_ITEM_LIMIT_REMEDIES = Message(
    Options(max_consequent_size=1),
    ", ",
    Options(max_size=3),
    " or a higher minimum confidence",
    MAX_RESULTS_REMEDY,
)
_RULE_LIMIT_REMEDIES = Message(Options(top=1000), ", ", _ITEM_LIMIT_REMEDIES)


def association_rules(
    baskets: Baskets | Itemsets | Any,
    min_support: Number | None = None,
    min_confidence: Number = 0.5,
    *,
    min_count: int | None = None,
    min_lift: Number | None = None,
    where: pl.Expr | str | None = None,
    top: int | None = None,
    sort_by: str = "lift",
    measures: str | Sequence[str] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    max_antecedent_size: int | None = None,
    max_consequent_size: int | None = None,
    kind: ItemsetKind = "all",
    containing: Items | None = None,
    excluding: Items | None = None,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    algorithm: AlgorithmName = "auto",
    candidates: CandidateMethod | None = None,
    max_results: int | None = MAX_RESULTS,
    ordered: bool = True,
    threads: int | None = None,
    progress: bool | None = None,
) -> Rules:
    """Find every rule that reaches the thresholds. `discover_rules` finds the significant ones.

    Args:
        baskets: `Baskets`, any source that `read_baskets` reads without options, or complete
            `Itemsets`.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_confidence: The minimum fraction of the antecedent's baskets that contain the consequent.
        min_count: The minimum number of baskets. Give this or `min_support`. With neither, a
            threshold is chosen from the data.
        min_lift: The minimum ratio of the confidence to the consequent's support.
        where: An SQL condition or a Polars expression that rules must meet. It is applied before `top`.
        top: The number of best rules by `sort_by` to keep. The others are not kept in memory.
        sort_by: The measure to sort by, best first. Order lines with prices or amounts also have
            "revenue" and "extra_revenue".
        measures: Additional columns, such as "conviction" and "fisher_p", or "all".
        min_size: The minimum number of items in the antecedent and the consequent together.
        max_size: The maximum number of items in the antecedent and the consequent together.
        max_antecedent_size: The maximum number of items in the antecedent.
        max_consequent_size: The maximum number of items in the consequent.
        kind: "all", "closed", "maximal" or "generators". It is evaluated on all the data, before
            the size and item constraints.
        containing: An item or items, all of which each result must contain.
        excluding: An item or items, none of which a result may contain.
        antecedent: The only items allowed in the antecedent.
        consequent: The only items allowed in the consequent. The default is the values of `target=`.
        algorithm: "auto", "apriori", or "growth" (also "fpgrowth"). All give the same result.
        candidates: Apriori's candidate generation, "join" or "extend".
        max_results: The row count above which to raise `TooManyResults`. None is no limit.
        ordered: With False and `max_results=None`, `write` streams the result instead of keeping
            it in memory.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The rules, best first by `sort_by`.

    Raises:
        InputError: The baskets cannot be read.
        OptionError: An option is out of range or names an unknown item, or the given itemsets are
            incomplete.
        TooManyResults: The result would exceed `max_results`.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> rules = bk.association_rules(baskets, min_support=0.5, min_confidence=0.8)
        >>> rules.to_polars().select("antecedent", "consequent", "confidence").rows()
        [(['jam'], ['tea'], 1.0)]
    """
    with run_job(threads, progress):
        source = baskets if isinstance(baskets, Itemsets) else as_baskets(baskets)
        if isinstance(source, Itemsets):
            catalogue, targets = source._context.catalogue, source._context.default_consequents
            n_baskets = source._context.settings.n_baskets
        else:
            catalogue, targets, n_baskets = (
                source.catalogue,
                source.default_consequents,
                len(source),
            )
        request = SearchRequest.from_options(
            catalogue,
            n_baskets,
            min_support,
            min_count,
            top=top,
            min_size=min_size,
            max_size=max_size,
            containing=containing,
            excluding=excluding,
        ).with_algorithm(kind, algorithm, candidates)
        request = request.with_rule_options(
            min_confidence,
            min_lift,
            antecedent=antecedent,
            consequent=consequent,
            targets=targets,
            max_antecedent_size=max_antecedent_size,
            max_consequent_size=max_consequent_size,
            measures=measures,
            sort_by=sort_by,
        )
        top, result_limit = request.settings.top, resolve_max_results(max_results)
        condition = None if where is None else Condition(where)
        needs_revenue = _is_revenue_requested(sort_by, measures, condition)
        needs_all_rules = needs_revenue or (
            condition is not None and not condition.is_row_wise(catalogue.labels.dtype)
        )
        # With `top`, batches are discarded as they are ranked, so their total needs no limit.
        max_rules = result_limit if top is None or needs_all_rules else np.inf

        if isinstance(source, Itemsets):
            database = None
            request = _inherit_itemset_settings(request, source._context.settings)
            generator = _build_generator_from_itemsets(source, request)
            context = replace(
                source._context, settings=request.settings, threads=threads, progress=progress
            )
        else:
            database = to_database(source)
            query = request.rule_query.push_down(request.query, len(catalogue))
            request = apply_default_rule_threshold(replace(request, query=query), database)
            generator = _build_generator_from_baskets(database, request, result_limit, max_rules)
            context = build_context(source, request, threads, progress)

        can_stream = max_results is None and top is None and where is None and not needs_revenue
        if can_stream and not ordered:
            settings = replace(context.settings, sort_by=None)
            return StreamedRules(generator.generate_batches, replace(context, settings=settings))

        batches = generator.generate_batches(max_rules, max(result_limit, MAX_RESULTS))
        try:
            if needs_all_rules:
                batches, context = _merge_batches(batches, context, needs_revenue)
            if where is not None:
                batches, context = _filter_batches(batches, context, where)
            table = collect_rules(batches, sort_by, top)
        except RuleLimitExceeded as error:
            excess = describe_excess("rules", result_limit, error)
            remedies = _ITEM_LIMIT_REMEDIES if error.is_item_limit else _RULE_LIMIT_REMEDIES
            raise build_limit_error(
                excess, request.query.min_count, error.min_count, database, remedies
            ) from None
        if not len(table) and all(note.kind != "nothing_frequent" for note in context.notes):
            context = context.with_note(
                "outcome", "No rule reaches the thresholds. Lower the minimum count or confidence."
            )
        rules = Rules(table, context)
        return rules if needs_revenue else add_default_revenue_columns(rules)


def _is_revenue_requested(
    sort_by: str, measures: str | Sequence[str] | None, condition: Condition | None
) -> bool:
    columns = [
        sort_by,
        *to_label_list("measures", measures or ()),
        *(condition.columns if condition else ()),
    ]
    return not set(REVENUE_COLUMNS).isdisjoint(columns)


def _merge_batches(
    batches: Iterator[RuleTable], context: ResultContext, needs_revenue: bool
) -> tuple[Iterator[RuleTable], ResultContext]:
    """Concatenate `batches` into a single batch, with revenue columns if `needs_revenue`."""
    rules = Rules(RuleTable.concatenate(list(batches)), context)
    if needs_revenue:
        rules = add_revenue_columns(rules)
    return iter([rules._table]), rules._context


def _filter_batches(
    batches: Iterator[RuleTable], context: ResultContext, where: pl.Expr | str
) -> tuple[Iterator[RuleTable], ResultContext]:
    """Lazily filter each batch by `where`, and record the condition in `context`."""
    settings = replace(context.settings, where=str(where))
    context = replace(context, settings=settings).with_note("changed", "Filtered.")
    return (Rules(batch, context).filter(where)._table for batch in batches), context


def _build_generator_from_baskets(
    database: Database, request: SearchRequest, max_results: float, max_rules: float
) -> RuleGenerator:
    """Mine the itemsets of `request`, and return the generator of their rules.

    `max_results` is the user's limit. `max_rules` bounds the generated rules, and is infinite when
    only the top rules are kept.
    """
    query = request.query
    needs_every_split = (
        request.rule_query == RuleQuery(request.rule_query.min_confidence)
        and query.is_downward_closed
        and query.min_size <= 2
        and query.max_size == UNLIMITED
    )
    if needs_every_split:  # the search can then stop once its exact rules alone exceed the limit
        query = replace(query, max_rules=np.inf if query.category_pairs else max_rules)
    with_subsets = replace(query, min_size=1)
    try:
        itemsets = mine_within_limit(
            database,
            with_subsets if query.is_downward_closed else query,
            max(max_results, MAX_RESULTS),  # a low limit on rules must not limit their itemsets
        )
    except ExactRuleLimitExceeded:
        max_itemsets = int(max_rules ** math.log(2, 3))  # 2^n itemsets have at most 3^n rules
        feasible_count = find_lowest_count(
            database, with_subsets, max_itemsets, query.min_count + 1
        )
        excess = describe_excess("rules", max_results)
        raise build_limit_error(
            excess, query.min_count, feasible_count, database, _RULE_LIMIT_REMEDIES
        ) from None
    subset_counter = None if query.is_downward_closed else DatabaseSubsetCounter(database, itemsets)
    is_selected = itemsets.lists.sizes >= query.min_size
    shape = (len(database.baskets), len(database.item_counts))
    return RuleGenerator(itemsets, is_selected, request.rule_query, shape, subset_counter)


def _build_generator_from_itemsets(itemsets: Itemsets, request: SearchRequest) -> RuleGenerator:
    """Return the generator of the rules of those `itemsets` that satisfy `request.query`."""
    settings, n_items = itemsets._context.settings, len(request.catalogue)
    is_sorted = settings.ordered is not False and settings.sort_by is None
    counts = itemsets._itemset_counts if is_sorted else sort_itemsets(itemsets._itemset_counts)
    is_selected = request.query.mask_matching(counts, n_items)
    shape = (request.settings.n_baskets, n_items)
    return RuleGenerator(counts, is_selected, request.rule_query, shape)


def _inherit_itemset_settings(request: SearchRequest, itemset_settings: Settings) -> SearchRequest:
    """Combine `request` with the threshold and the constraints that its itemsets were mined with.

    Raises:
        OptionError: The itemsets lack some that the requested rules need.
    """
    _require_all_subsets(itemset_settings, request.query.kind)
    mined_count = itemset_settings.min_count or 1
    if not request.has_threshold:
        request = request.with_min_count(mined_count, itemset_settings.min_support)
    if request.query.min_count < mined_count:
        raise OptionError(
            "The itemsets were mined with ",
            Options(min_count=mined_count),
            f", so rules at a minimum count of {request.query.min_count:,} would be incomplete. "
            "Pass the baskets to association_rules.",
            code=ErrorCode.CONFLICTING_OPTIONS,
        )
    max_sizes = filter(None, (itemset_settings.max_size, request.settings.max_size))
    excluded = [*(itemset_settings.excluding or ()), *(request.settings.excluding or ())]
    settings = replace(
        request.settings,
        unit=itemset_settings.unit,
        max_size=min(max_sizes, default=None),
        excluding=tuple(dict.fromkeys(excluded)) or None,
    )
    return replace(request, settings=settings)


def _require_all_subsets(itemset_settings: Settings, requested_kind: ItemsetKind) -> None:
    """Raise `OptionError` if an option makes the itemsets not downward closed."""
    omits_subsets_by_option = {
        "top": itemset_settings.top is not None,
        "where": itemset_settings.where is not None,
        "containing": itemset_settings.containing is not None,
        "min_size": (itemset_settings.min_size or 1) > 1,
        "kind": itemset_settings.kind != "all" or requested_kind != "all",
    }
    for option, omits_subsets in omits_subsets_by_option.items():
        if omits_subsets:
            raise OptionError(
                "Rules need the count of every subset, and ",
                Options(**{option: ...}),
                " omits some. Pass the baskets to association_rules, with the same options.",
                code=ErrorCode.CONFLICTING_OPTIONS,
            )
