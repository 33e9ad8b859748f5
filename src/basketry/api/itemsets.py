"""`frequent_itemsets` and `count_itemsets`."""

from dataclasses import replace
from functools import partial
from typing import Any

from basketry.api.execution.context import build_context
from basketry.api.execution.job import run_job
from basketry.api.execution.mining import mine_within_limit, to_database
from basketry.api.execution.request import AlgorithmName, SearchRequest, resolve_max_results
from basketry.api.execution.revenue import add_default_revenue_columns
from basketry.api.execution.thresholds import apply_default_threshold
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Items
from basketry.core.settings import ItemsetKind
from basketry.core.thresholds import Number
from basketry.mining.query import MAX_RESULTS, CandidateMethod
from basketry.mining.search import count_by_size, stream_itemsets
from basketry.reading.reader import as_baskets
from basketry.results.itemsets import Itemsets, StreamedItemsets
from basketry.runtime.progress import print_notice


def frequent_itemsets(
    baskets: Baskets | Any,
    min_support: Number | None = None,
    *,
    min_count: int | None = None,
    top: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    kind: ItemsetKind = "all",
    containing: Items | None = None,
    excluding: Items | None = None,
    algorithm: AlgorithmName = "auto",
    candidates: CandidateMethod | None = None,
    max_results: int | None = MAX_RESULTS,
    ordered: bool = True,
    threads: int | None = None,
    progress: bool | None = None,
) -> Itemsets:
    """Find the itemsets whose support reaches a threshold.

    Args:
        baskets: `Baskets`, or any source that `read_baskets` reads without options.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_count: The minimum number of baskets. Give this or `min_support`. With neither, a
            threshold is chosen from the data.
        top: The number of most frequent itemsets to keep. It needs no threshold.
        min_size: The minimum number of items in an itemset.
        max_size: The maximum number of items in an itemset.
        kind: "all", "closed", "maximal" or "generators". It is evaluated on all the data, before
            the size and item constraints.
        containing: An item or items, all of which each result must contain.
        excluding: An item or items, none of which a result may contain.
        algorithm: "auto", "apriori", or "growth" (also "fpgrowth"). All give the same result.
        candidates: Apriori's candidate generation, "join" or "extend".
        max_results: The row count above which to raise `TooManyResults`. None is no limit.
        ordered: With False and `max_results=None`, `write` streams the result instead of keeping
            it in memory.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The itemsets with their counts, most frequent first.

    Raises:
        InputError: The baskets cannot be read.
        OptionError: An option is out of range, or names an unknown item.
        TooManyResults: The result would exceed `max_results`.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> bk.frequent_itemsets(baskets, min_support=0.5).to_polars().select("items", "count").rows()
        [(['tea'], 3), (['jam'], 2), (['jam', 'tea'], 2)]
    """
    with run_job(threads, progress):
        data = as_baskets(baskets)
        result_limit = resolve_max_results(max_results)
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
        ).with_algorithm(kind, algorithm, candidates)
        database, top = to_database(data), request.settings.top
        if top is None or kind == "maximal":  # maximality depends on the threshold
            request = apply_default_threshold(request, database)
        query = request.query
        if not ordered and max_results is None and top is None:
            request = replace(request, settings=replace(request.settings, ordered=False))
            return StreamedItemsets(
                partial(stream_itemsets, database, query),
                partial(count_by_size, database, query),
                build_context(data, request, threads, progress),
            )
        itemsets = mine_within_limit(database, query, result_limit, top)
        if not request.has_threshold:  # report the threshold that `top` implies
            request = request.with_min_count(int(itemsets.counts.min(initial=max(len(data), 1))))
        context = build_context(data, request, threads, progress)
        return add_default_revenue_columns(Itemsets(itemsets, context))


def count_itemsets(
    baskets: Baskets | Any,
    min_support: Number | None = None,
    *,
    min_count: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    kind: ItemsetKind = "all",
    containing: Items | None = None,
    excluding: Items | None = None,
    algorithm: AlgorithmName = "auto",
    candidates: CandidateMethod | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> dict[int, int]:
    """Count the frequent itemsets without enumerating them, so `max_results` does not apply.

    Args:
        baskets: `Baskets`, or any source that `read_baskets` reads without options.
        min_support: The minimum fraction of baskets, in (0, 1], such as 0.01, "1%" or "2/3".
        min_count: The minimum number of baskets. Give this or `min_support`. With neither, a
            threshold is chosen from the data.
        min_size: The minimum number of items in an itemset.
        max_size: The maximum number of items in an itemset.
        kind: "all", "closed", "maximal" or "generators". It is evaluated on all the data, before
            the size and item constraints.
        containing: An item or items, all of which each result must contain.
        excluding: An item or items, none of which a result may contain.
        algorithm: "auto", "apriori", or "growth" (also "fpgrowth"). All give the same result.
        candidates: Apriori's candidate generation, "join" or "extend".
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        A mapping from each itemset size to the number of frequent itemsets of that size.

    Raises:
        InputError: The baskets cannot be read.
        OptionError: An option is out of range, or names an unknown item.
        TooManyResults: There are more than 10^1000 itemsets.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> bk.count_itemsets(baskets, min_count=1)
        {1: 3, 2: 1}
    """
    with run_job(threads, progress):
        data = as_baskets(baskets)
        request = SearchRequest.from_options(
            data.catalogue,
            len(data),
            min_support,
            min_count,
            min_size=min_size,
            max_size=max_size,
            containing=containing,
            excluding=excluding,
        ).with_algorithm(kind, algorithm, candidates)
        database = to_database(data)
        request = apply_default_threshold(request, database)
        for note in request.notes:
            print_notice(note.text)
        return dict(sorted(count_by_size(database, request.query).items()))
