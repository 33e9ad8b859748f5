"""The public Spark functions. They run jobs to count baskets and items, and return lazy DataFrames."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pyspark.sql import DataFrame

from basketry.api.execution.limit_errors import MAX_RESULTS_REMEDY, describe_excess
from basketry.api.execution.request import SearchRequest
from basketry.core.catalogue import Items, to_label_list
from basketry.core.settings import ItemsetKind
from basketry.core.thresholds import Number, validate_integer
from basketry.errors import Options, TooManyResults, require_choice
from basketry.mining.query import Query
from basketry.results.context import ResultContext
from basketry.spark import mining
from basketry.spark.baskets import FrequentItems, count_frequent_items, select_baskets
from basketry.spark.rules import generate_rules


def frequent_itemsets(
    df: DataFrame,
    min_support: Number | None = None,
    *,
    min_count: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    containing: Items | None = None,
    excluding: Items | None = None,
    kind: Literal["all", "closed", "maximal"] = "all",
    max_results: int | None = None,
    item_list: str | None = None,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    quantity: str | None = None,
    groups: int | None = None,
) -> DataFrame:
    """Mine the frequent itemsets of a Spark DataFrame.

    Args:
        df: Baskets in one array column, or order lines with `basket=` and `item=`.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_count: The minimum number of baskets. Pass this or `min_support`.
        min_size: The minimum number of items in an itemset, or on both sides of a rule together.
        max_size: The maximum number of items, counted in the same way.
        containing: Items that every result must contain.
        excluding: Items that no result may contain.
        kind: "all" itemsets, or only the "closed" or "maximal" ones.
        max_results: A limit on the results, which are then counted eagerly, in one more pass.
        item_list: The array column of baskets, if there are several.
        basket: For order lines, the column or columns of each basket's key.
        item: For order lines, the column of items.
        quantity: For order lines, a column of quantities. Only lines above zero are purchases.
        groups: The number of partitions of the search. Each must fit in one executor's memory.

    Returns:
        A DataFrame of `items`, `size`, `count` and `support`, in no particular order.

    Raises:
        InputError: The basket columns are ambiguous, or the items are not strings or integers.
        OptionError: No threshold is given, or an option is out of range.
        TooManyResults: There are more than `max_results` results.

    Example:
        >>> df = spark.createDataFrame([(["tea", "jam"],), (["tea"],)], "items array<string>")
        >>> frequent_itemsets(df, min_count=2).first()["items"]
        ['tea']
    """
    baskets = select_baskets(df, item_list, basket, item, quantity)
    named_items = _collect_item_names(containing, excluding)
    items = count_frequent_items(baskets, min_support, min_count, named_items)
    request = _build_request(items, min_size, max_size, containing, excluding, kind)
    n_groups = _validate_groups(groups)
    _check_itemset_limit(baskets, items, request.query, n_groups, max_results)
    context = ResultContext(items.catalogue, request.settings)
    return mining.mine_labeled_itemsets(baskets, items, request.query, n_groups, context)


def association_rules(
    df: DataFrame,
    min_support: Number | None = None,
    min_confidence: Number = 0.5,
    *,
    min_count: int | None = None,
    min_lift: Number | None = None,
    measures: str | Sequence[str] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    max_consequent_size: int | None = None,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    containing: Items | None = None,
    excluding: Items | None = None,
    kind: Literal["all", "closed", "maximal"] = "all",
    max_results: int | None = None,
    item_list: str | None = None,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    quantity: str | None = None,
    groups: int | None = None,
) -> DataFrame:
    """Mine every association rule of a Spark DataFrame that meets the thresholds.

    Args:
        df: Baskets in one array column, or order lines with `basket=` and `item=`.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_confidence: The minimum fraction of the antecedent's baskets that contain the consequent.
        min_count: The minimum number of baskets. Pass this or `min_support`.
        min_lift: The minimum ratio of the confidence to the consequent's support.
        measures: Additional columns, such as "conviction" and "fisher_p", or "all".
        min_size: The minimum number of items in an itemset, or on both sides of a rule together.
        max_size: The maximum number of items, counted in the same way.
        max_consequent_size: The maximum number of items in a consequent.
        antecedent: The only items that may be in an antecedent.
        consequent: The only items that may be in a consequent.
        containing: Items that every result must contain.
        excluding: Items that no result may contain.
        kind: "all" itemsets, or only the "closed" or "maximal" ones.
        max_results: A limit on the results, which are then counted eagerly, in one more pass.
        item_list: The array column of baskets, if there are several.
        basket: For order lines, the column or columns of each basket's key.
        item: For order lines, the column of items.
        quantity: For order lines, a column of quantities. Only lines above zero are purchases.
        groups: The number of partitions of the search. Each must fit in one executor's memory.

    Returns:
        A DataFrame of `antecedent`, `consequent`, their counts and the measures, in no particular
        order.

    Raises:
        InputError: The basket columns are ambiguous, or the items are not strings or integers.
        OptionError: No threshold is given, or an option is out of range.
        TooManyResults: There are more than `max_results` results.

    Example:
        >>> df = spark.createDataFrame([(["tea", "jam"],), (["tea"],)], "items array<string>")
        >>> association_rules(df, 0.5, 0.8).first()["antecedent"]
        ['jam']
    """
    baskets = select_baskets(df, item_list, basket, item, quantity)
    named_items = _collect_item_names(containing, excluding, antecedent, consequent)
    items = count_frequent_items(baskets, min_support, min_count, named_items)
    request = _build_request(items, min_size, max_size, containing, excluding, kind)
    request = request.with_rule_options(
        min_confidence,
        min_lift,
        antecedent=antecedent,
        consequent=consequent,
        max_consequent_size=max_consequent_size,
        measures=measures,
    )
    query = replace(request.rule_query.push_down(request.query, len(items.catalogue)), anchors=None)
    # The sides of a rule may be any subsets, so their counts come from a downward-closed query.
    subset_query = replace(query, min_size=1, kind="all", containing=())
    n_groups = _validate_groups(groups)
    _check_itemset_limit(baskets, items, subset_query, n_groups, max_results)
    subsets = mining.mine_coded_itemsets(baskets, items, subset_query, n_groups)
    rule_itemsets = None
    if not query.is_downward_closed:
        rule_itemsets = mining.mine_coded_itemsets(baskets, items, query, n_groups)
    context = ResultContext(items.catalogue, request.settings)
    rules = generate_rules(
        subsets, rule_itemsets, query.min_size, request.rule_query, context, items.item_type
    )
    if max_results is not None and rules.count() > max_results:
        raise _build_limit_error("rules", items.min_count, max_results)
    return rules


def _collect_item_names(*item_options: Items | None) -> list[str]:
    """Return, as strings, all the items that `item_options` name."""
    return [
        str(name)
        for items in item_options
        if items is not None
        for name in to_label_list("items", items)
    ]


def _build_request(
    items: FrequentItems,
    min_size: int | None,
    max_size: int | None,
    containing: Items | None,
    excluding: Items | None,
    kind: ItemsetKind,
) -> SearchRequest:
    """Validate the itemset options, and resolve item names against the catalogue of `items`."""
    require_choice("kind", kind, ("all", "closed", "maximal"))
    return SearchRequest.from_options(
        items.catalogue,
        items.n_baskets,
        None,
        items.min_count,
        min_size=min_size,
        max_size=max_size,
        containing=containing,
        excluding=excluding,
    ).with_algorithm(kind, "auto", None)


def _check_itemset_limit(
    baskets: DataFrame,
    items: FrequentItems,
    query: Query,
    n_groups: int | None,
    max_results: int | None,
) -> None:
    """If `max_results` is given, run a counting job, and raise if `query` has more itemsets."""
    if max_results is None:
        return
    limit = validate_integer("max_results", max_results)
    if mining.is_over_limit(baskets, items, query, n_groups, limit):
        raise _build_limit_error("itemsets", items.min_count, max_results)


def _build_limit_error(noun: str, min_count: int, max_results: int) -> TooManyResults:
    return TooManyResults(
        f"At a minimum count of {min_count:,} there are {describe_excess(noun, max_results)}. "
        "Reduce the result with a higher ",
        Options(min_count=...),
        " or with ",
        Options(max_size=3),
        MAX_RESULTS_REMEDY,
        ".",
    )


def _validate_groups(groups: int | None) -> int | None:
    return None if groups is None else validate_integer("groups", groups)
