"""`discover_rules` and `compare_groups`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from basketry.api.execution.context import build_context, record_test
from basketry.api.execution.groups import encode_groups
from basketry.api.execution.job import run_job
from basketry.api.execution.mining import mine_within_limit, to_database
from basketry.api.execution.request import SearchRequest
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Items
from basketry.core.item_lists import ItemsetCounts
from basketry.core.settings import Settings
from basketry.core.summary import format_count
from basketry.core.thresholds import Number, validate_probability
from basketry.core.units import format_unit_count
from basketry.discovery.group_tests import GroupTester, build_group_test, choose_search_limits
from basketry.discovery.notes import WEAK_TEST_NOTE, describe_rejections
from basketry.discovery.search_limits import RULE_SEARCH_LIMITS, SearchLimits, resolve_query
from basketry.discovery.significant_rules import discover_significant_rules
from basketry.errors import Message, Options
from basketry.mining.query import Database
from basketry.output.formatting import format_percent
from basketry.output.methods import describe_error_rate
from basketry.products.classification import ItemClassification
from basketry.products.notes import describe_non_products
from basketry.reading.groups import concatenate_groups
from basketry.reading.reader import as_baskets
from basketry.results.empty_discoveries import EmptyResultExplainer, describe_explained_patterns
from basketry.results.findings import Comparison, build_code_column
from basketry.results.non_products import mask_excluded_non_products
from basketry.results.rules import Rules
from basketry.rules.table import RuleTable


def discover_rules(
    baskets: Baskets | Any,
    *,
    alpha: Number = 0.05,
    min_support: Number | None = None,
    min_count: int | None = None,
    min_confidence: Number = 0,
    min_lift: Number | None = None,
    where: pl.Expr | str | None = None,
    sort_by: str | None = None,
    max_antecedent_size: int | None = None,
    top: int | None = None,
    measures: str | Sequence[str] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    containing: Items | None = None,
    excluding: Items | None = None,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    include_non_products: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Rules:
    """Find the statistically significant rules. No option is required.

    Each antecedent item must raise the consequent's frequency among similar baskets, after a
    multiple-testing correction for the whole search. The test always controls for basket size, and
    for repeat customers, time and `control` where the baskets have them. A rule has one consequent
    item, and by default up to three antecedent items.

    Args:
        baskets: `Baskets`, or any source that `read_baskets` reads without options.
        alpha: The family-wise error rate: the accepted probability that any reported rule has an odds
            ratio of at most 1.2 among similar baskets. Other confounders are not covered.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_count: The minimum number of baskets. Give this or `min_support`. With neither, a
            threshold is chosen from the data.
        min_confidence: The minimum fraction of the antecedent's baskets that contain the consequent.
        min_lift: The minimum ratio of the confidence to the consequent's support.
        where: An SQL condition or a Polars expression, such as "relation = 'cross'". It is applied
            before `top`.
        sort_by: A column to sort by, such as "extra_revenue". The default is the ranking of families.
        max_antecedent_size: The maximum number of items in the antecedent.
        top: The number of findings to keep. Each is the first rule of its family in the sort order,
            so a pair is kept in one direction only.
        measures: Additional columns, such as "conviction" and "fisher_p", or "all".
        min_size: The minimum number of items in the antecedent and the consequent together.
        max_size: The maximum number of items in the antecedent and the consequent together.
        containing: An item or items, all of which each result must contain.
        excluding: An item or items, none of which a result may contain.
        antecedent: The only items allowed in the antecedent.
        consequent: The only items allowed in the consequent. The default is the values of `target=`.
        include_non_products: Also search postage, fees, tips and coupons. By default, such an item is
            searched only if `antecedent`, `consequent` or `containing` names it.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The significant rules, with `adjusted_lift`, `p_value` and `family`, and where the data allows
        `customers`, `relation`, `range`, `revenue`, `extra_revenue` and `trend`. Each family's leading
        rule comes first, with cross-sells before variants. The result may be empty.

    Raises:
        InputError: The baskets, or their times, cannot be read.
        OptionError: An option is out of range, or names an unknown item.
        TooManyResults: The given threshold admits millions of itemsets.

    Example:
        >>> best = bk.discover_rules("examples/orders.csv", antecedent="gin", top=1).to_polars()
        >>> best.select("antecedent", "consequent").rows()
        [(['gin'], ['tonic water'])]
    """
    with run_job(threads, progress):
        data = as_baskets(baskets)
        significance_level = validate_probability("alpha", alpha)
        request = SearchRequest.from_options(
            data.catalogue,
            len(data),
            min_support,
            min_count,
            top=top,
            min_size=min_size,
            max_size=max_size,
            containing=containing,
            excluding=excluding,
        ).with_rule_options(
            min_confidence,
            min_lift,
            antecedent=antecedent,
            consequent=consequent,
            targets=data.default_consequents,
            max_antecedent_size=max_antecedent_size,
            max_consequent_size=1,
            measures=measures,
        )
        classification = ItemClassification(data)
        request = _exclude_non_products(request, classification, bool(include_non_products))
        query = request.rule_query.push_down(request.query, len(data.catalogue))
        request, itemsets = _mine_candidates(
            to_database(data), replace(request, query=query), RULE_SEARCH_LIMITS, significance_level
        )
        table, rejection_reasons, search = discover_significant_rules(
            classification, itemsets.lists, request.query, request.rule_query, significance_level
        )
        test = search.stratified_test
        request = request.with_notes(describe_rejections(test, rejection_reasons, "rule"))
        request = record_test(request, test)
        if not test.size_stratification.excludes_tested_items and data.summary.layout != "table":
            request = request.with_note("warning", WEAK_TEST_NOTE)
        context = replace(build_context(data, request, threads, progress), search=search)
        if len(table):
            outcomes = [_describe_discoveries(table, context.settings)]
        else:
            outcomes = EmptyResultExplainer(data, search, rejection_reasons).build_notes()
        for text in outcomes:
            context = context.with_note("outcome", text)
        rules = Rules(table.compact(), context)
        return rules._filter_sort_head(where, sort_by, request.settings.top)


def compare_groups(
    baskets: Baskets | Mapping[Any, Any] | Any,
    *,
    alpha: Number = 0.05,
    min_support: Number | None = None,
    min_count: int | None = None,
    top: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    containing: Items | None = None,
    excluding: Items | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Find the items and itemsets that are significantly more frequent in one group than in the rest.

    The test controls for basket size, repeat customers, time and `control` as `discover_rules` does,
    except for a confounder that defines the groups. A few unusual days cannot cause a difference.

    Args:
        baskets: Baskets that were read with `group=`, or a mapping from group names to baskets.
        alpha: The family-wise error rate: the accepted probability that any reported difference is
            false.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_count: The minimum number of baskets. Give this or `min_support`. With neither, a
            threshold is chosen from the data.
        top: The number of leading differences to keep.
        min_size: The minimum number of items in an itemset.
        max_size: The maximum number of items in an itemset.
        containing: An item or items, all of which each result must contain.
        excluding: An item or items, none of which a result may contain.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The significant differences, with the strongest evidence first. The result may be empty.

    Raises:
        InputError: The baskets cannot be read, or have fewer than 2 or more than 200 groups.
        OptionError: The baskets have no groups, or an option is out of range.
        TooManyResults: The given threshold admits millions of itemsets.

    Example:
        >>> stores = bk.read_baskets(
        ...     "examples/orders.csv", basket="order", item="product", group="store"
        ... )
        >>> bk.compare_groups(stores).to_polars().select("items", "group").rows()
        [(['avocados'], 'south')]
    """
    with run_job(threads, progress):
        if isinstance(baskets, Mapping) and baskets:
            all_data = concatenate_groups(baskets)
        else:
            all_data = as_baskets(baskets)
        significance_level = validate_probability("alpha", alpha)
        data, group_names, group_codes = encode_groups(all_data)
        group_sizes = dict(zip(group_names, np.bincount(group_codes).tolist(), strict=True))
        request = SearchRequest.from_options(
            data.catalogue,
            len(data),
            min_support,
            min_count,
            top=top,
            min_size=min_size,
            max_size=max_size,
            containing=containing,
            excluding=excluding,
        ).with_group_sizes(group_sizes, len(all_data))
        test = build_group_test(data, group_codes)
        limits = choose_search_limits(group_codes, test.size_stratification)
        request, itemsets = _mine_candidates(to_database(data), request, limits, significance_level)
        tester = GroupTester(test, itemsets.lists, group_codes, request.query)
        differences, rejection_reasons = tester.find_significant(significance_level)
        request = request.with_notes(describe_rejections(test, rejection_reasons, "difference"))
        request = record_test(request, test)
        if not len(differences.pattern_indices):
            request = request.with_note(
                "outcome",
                f"No difference is significant at the {format_percent(significance_level)} level. ",
                describe_explained_patterns(test, rejection_reasons, "difference")
                or "Chance could explain every pattern that was tested.",
            )
        items = build_code_column(
            itemsets.lists.take(differences.pattern_indices), len(data.catalogue)
        )
        frame = items.to_frame("items").hstack(differences.to_polars(group_sizes))
        context = build_context(data, request, threads, progress)
        return Comparison("differences", frame[: request.settings.top], context)


def _exclude_non_products(
    request: SearchRequest, classification: ItemClassification, include_non_products: bool
) -> SearchRequest:
    """Return `request` without the non-product items that it does not name, and with a note on them."""
    settings = replace(request.settings, include_non_products=include_non_products)
    is_excluded = mask_excluded_non_products(classification, settings)
    excluding = sorted({*request.query.excluding, *np.flatnonzero(is_excluded).tolist()})
    query = replace(request.query, excluding=tuple(excluding))
    notes = describe_non_products(classification, np.flatnonzero(~is_excluded))
    return replace(request, settings=settings, query=query).with_notes(notes)


def _mine_candidates(
    database: Database, request: SearchRequest, limits: SearchLimits, alpha: float
) -> tuple[SearchRequest, ItemsetCounts]:
    """Mine the itemsets to test, choosing any threshold or size limit that `request` lacks.

    The returned request records those choices and `alpha`.
    """
    has_size = (request.settings.max_size or request.settings.max_antecedent_size) is not None
    query = resolve_query(
        database, request.query, limits, has_count=request.has_threshold, has_size=has_size
    )
    if not request.has_threshold:
        request = request.with_min_count(query.min_count, is_chosen=True)
    request = replace(
        request,
        query=replace(query, min_size=request.query.min_size),
        settings=replace(request.settings, alpha=alpha, max_size=query.max_size),
    ).with_note(
        "searched",
        f"Searched all patterns of up to {format_count(query.max_size, 'item')} that occur in at "
        f"least {query.min_count:,} of the ",
        format_unit_count(len(database.baskets)),
        ".",
    )
    remedies = Message(Options(max_size=2))
    return request, mine_within_limit(database, query, limits.max_itemsets, remedies=remedies)


def _describe_discoveries(table: RuleTable, settings: Settings) -> str:
    """Return the note on how many rules and families are significant, and on the error rate."""
    family_count = int(table.extra_columns["family"].max())
    return (
        f"Found {format_count(len(table), 'significant rule')} in "
        f"{format_count(family_count, 'distinct finding')}. "
        f"{describe_error_rate('discoveries', settings)}"
    )
