"""`apriori`, `fpgrowth`, `fpmax` and `association_rules`, with mlxtend 0.25's arguments and columns."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from basketry.api.execution.limit_errors import build_limit_error, describe_excess
from basketry.api.itemsets import frequent_itemsets
from basketry.api.reading import read_baskets
from basketry.core import thresholds
from basketry.core.item_lists import ItemLists
from basketry.core.settings import ItemsetKind
from basketry.errors import ErrorCode, InputError, require_choice
from basketry.mining.ordering import argsort_by_size_and_items
from basketry.mining.query import MAX_RESULTS
from basketry.mlxtend.errors import OptionTypeError
from basketry.mlxtend.itemset_counts import (
    ConstantSubsetCounter,
    require_downward_closed,
    restore_itemset_counts,
)
from basketry.mlxtend.metrics import MEASURES_BY_METRIC, compute_metric
from basketry.reading.formats.frames import is_sparse_frame, to_sparse_matrix
from basketry.results.iteration import iter_frozensets
from basketry.rules.generation import RuleGenerator, RuleLimitExceeded
from basketry.rules.query import RuleQuery
from basketry.rules.table import RuleTable


def apriori(
    df: Any,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> Any:
    """Find the frequent itemsets.

    Args:
        df: A one-hot pandas DataFrame, dense or sparse, with one row per basket.
        min_support: The minimum fraction of baskets, in (0, 1].
        use_colnames: Whether itemsets contain column names instead of column indices.
        max_len: The maximum number of items in an itemset.
        verbose: Ignored.
        low_memory: Ignored.
        n_jobs: Ignored.

    Returns:
        A frame of `support` and `itemsets`, the smallest itemsets first.

    Raises:
        InputError: `df` contains a value other than True, False, 0 and 1.
        OptionError: An option is out of range.
        TooManyResults: There are over 50 million results.

    Example:
        >>> onehot = pd.DataFrame({"tea": [1, 1, 0], "jam": [1, 1, 0], "gin": [0, 0, 1]})
        >>> apriori(onehot)["itemsets"].tolist()
        [frozenset({0}), frozenset({1}), frozenset({0, 1})]
    """
    return _mine_itemset_frame(df, min_support, use_colnames, max_len, "all")


def fpgrowth(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    """Find the frequent itemsets, the same as `apriori` does.

    Args:
        df: A one-hot pandas DataFrame, dense or sparse, with one row per basket.
        min_support: The minimum fraction of baskets, in (0, 1].
        null_values: Only False is supported.
        use_colnames: Whether itemsets contain column names instead of column indices.
        max_len: The maximum number of items in an itemset.
        verbose: Ignored.

    Returns:
        A frame of `support` and `itemsets`, the smallest itemsets first.

    Raises:
        InputError: `df` contains a value other than True, False, 0 and 1.
        OptionError: An option is out of range.
        TooManyResults: There are over 50 million results.

    Example:
        >>> onehot = pd.DataFrame({"tea": [1, 1, 0], "jam": [1, 1, 0], "gin": [0, 0, 1]})
        >>> fpgrowth(onehot)["itemsets"].tolist()
        [frozenset({0}), frozenset({1}), frozenset({0, 1})]
    """
    _reject_null_values(null_values)
    return _mine_like_fpgrowth(df, min_support, use_colnames, max_len, "all")


def fpmax(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    """Find the maximal itemsets that have at most `max_len` items.

    Args:
        df: A one-hot pandas DataFrame, dense or sparse, with one row per basket.
        min_support: The minimum fraction of baskets, in (0, 1].
        null_values: Only False is supported.
        use_colnames: Whether itemsets contain column names instead of column indices.
        max_len: The maximum number of items in an itemset.
        verbose: Ignored.

    Returns:
        A frame of `support` and `itemsets`, the smallest itemsets first.

    Raises:
        InputError: `df` contains a value other than True, False, 0 and 1.
        OptionError: An option is out of range.
        TooManyResults: There are over 50 million results.

    Example:
        >>> onehot = pd.DataFrame({"tea": [1, 1, 0], "jam": [1, 1, 0], "gin": [0, 0, 1]})
        >>> fpmax(onehot)["itemsets"].tolist()
        [frozenset({0, 1})]
    """
    _reject_null_values(null_values)
    return _mine_like_fpgrowth(df, min_support, use_colnames, max_len, "maximal")


def association_rules(
    df: Any,
    num_itemsets: int | None = 1,
    df_orig: Any = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = tuple(MEASURES_BY_METRIC),
) -> Any:
    """Generate the rules of the itemsets in `df` whose `metric` is at least `min_threshold`.

    Args:
        df: A frame of `support` and `itemsets`, as `apriori` returns it.
        num_itemsets: Ignored.
        df_orig: Ignored.
        null_values: Only False is supported.
        metric: The metric to filter by, such as "confidence" or "lift".
        min_threshold: The minimum value of `metric`.
        support_only: Filter by support and leave the other metrics NaN, so that subsets may be
            missing.
        return_metrics: The metrics that become columns.

    Returns:
        A frame of `antecedents`, `consequents` and the metrics.

    Raises:
        InputError: `df` lacks a subset of an itemset (also a KeyError), or a support is not
            in [0, 1].
        OptionError: A metric is unknown.
        TooManyResults: There are over 50 million results.

    Example:
        >>> onehot = pd.DataFrame({"tea": [1, 1, 0], "jam": [1, 1, 0], "gin": [0, 0, 1]})
        >>> association_rules(apriori(onehot))["confidence"].tolist()
        [1.0, 1.0]
    """
    _reject_null_values(null_values)
    metric = "support" if support_only else metric
    for name in (metric, *return_metrics):
        require_choice("metric", name, MEASURES_BY_METRIC)
    itemsets, labels, n_baskets = restore_itemset_counts(df)
    if not support_only:
        require_downward_closed(itemsets, len(labels))
    # Support, confidence and lift are compared exactly, and prune rule generation.
    threshold = max(thresholds.to_fraction("min_threshold", min_threshold), Fraction(0))
    query = RuleQuery()
    if metric == "confidence":
        query = replace(query, min_confidence=threshold)
    elif metric == "lift":
        query = replace(query, min_lift=threshold)
    min_support = threshold if metric == "support" else Fraction(0)
    has_support = thresholds.is_ratio_at_least(
        itemsets.counts, np.full(len(itemsets), n_baskets), min_support
    )
    subset_counter = ConstantSubsetCounter(n_baskets) if support_only else None
    generator = RuleGenerator(
        itemsets, has_support, query, (n_baskets, len(labels)), subset_counter
    )
    try:
        rules = RuleTable.concatenate(list(generator.generate_batches(MAX_RESULTS, MAX_RESULTS)))
    except RuleLimitExceeded as error:
        raise build_limit_error(
            describe_excess("rules", MAX_RESULTS, error),
            int(itemsets.counts.min()),
            error.min_count,
            None,
            "max_len=3",
        ) from None
    if metric not in ("support", "confidence", "lift"):
        values = compute_metric(metric, rules.get_rule_counts())
        rules = rules.take(np.flatnonzero(values >= min_threshold))
    return _build_rule_frame(rules, labels, return_metrics, support_only)


def _build_rule_frame(
    rules: RuleTable, labels: NDArray[np.object_], metrics: Sequence[str], support_only: bool
) -> Any:
    """Return `rules` in mlxtend's columns. With `support_only`, the other `metrics` are NaN."""
    if not len(rules):
        return pd.DataFrame(columns=["antecedents", "consequents", *metrics])
    rules = rules.compact()
    sides, counts = _to_frozenset_array(rules.sides.lists, labels), rules.get_rule_counts()
    columns = {"antecedents": sides[rules.antecedents], "consequents": sides[rules.consequents]}
    for name in metrics:
        columns[name] = (
            np.nan if support_only and name != "support" else compute_metric(name, counts)
        )
    return pd.DataFrame(columns)


def _mine_itemset_frame(
    df: Any, min_support: float, use_colnames: bool, max_len: int | None, kind: ItemsetKind
) -> Any:
    """Return the frame of `support` and `itemsets`, ordered by size and then by column index."""
    baskets = read_baskets(_to_onehot_matrix(df), layout="onehot")
    result = frequent_itemsets(baskets, min_support, max_size=max_len or None, kind=kind)
    itemsets = result._itemset_counts
    itemsets = itemsets.take(argsort_by_size_and_items(itemsets.lists))
    n_columns = df.shape[1]
    column_labels = np.fromiter(df.columns if use_colnames else range(n_columns), object, n_columns)
    item_labels = column_labels[np.array(baskets.items, np.int64)]
    return pd.DataFrame(
        {
            "support": itemsets.counts / len(baskets),
            "itemsets": _to_frozenset_array(itemsets.lists, item_labels),
        }
    )


def _mine_like_fpgrowth(
    df: Any, min_support: float, use_colnames: bool, max_len: int | None, kind: ItemsetKind
) -> Any:
    """Mine itemsets, and give an empty result the dtypes that mlxtend's `fpgrowth` and `fpmax` do."""
    frame = _mine_itemset_frame(df, min_support, use_colnames, max_len, kind)
    return frame if len(frame) else pd.DataFrame({"support": [], "itemsets": []})


def _to_onehot_matrix(df: Any) -> Any:
    """Validate that `df` is one-hot, and return it as a Boolean array or a SciPy sparse matrix."""
    if not isinstance(df, pd.DataFrame):
        raise InputError(
            f"df must be a one-hot pandas DataFrame, got {type(df).__name__}. For lists of items, "
            "use basketry.frequent_itemsets.",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    sparse_matrix = to_sparse_matrix(df) if is_sparse_frame(df) else None
    cells = df.to_numpy() if sparse_matrix is None else sparse_matrix.data
    if cells.dtype != np.bool_:
        # Missing values come first, because comparing `pd.NA` raises.
        invalid = cells[pd.isna(cells)].tolist() or cells[(cells != 0) & (cells != 1)].tolist()
        if invalid:
            raise InputError(
                f"df must contain only True, False, 0 and 1, got {invalid[0]!r}. For counts, pass "
                "df > 0.",
                code=ErrorCode.INVALID_VALUE,
            )
    return cells.astype(np.bool_, copy=False) if sparse_matrix is None else sparse_matrix


def _to_frozenset_array(lists: ItemLists, labels: NDArray[np.object_]) -> Any:
    return np.fromiter(iter_frozensets(lists, labels), object, len(lists))


def _reject_null_values(null_values: bool) -> None:
    if null_values:
        raise OptionTypeError(
            "null_values=True is not supported. Fill the missing values, for example with "
            "df.fillna(False)."
        )
