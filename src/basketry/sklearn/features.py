"""`ItemsetFeatures`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_matrix, vstack
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from basketry.api.execution.job import run_job
from basketry.api.itemsets import frequent_itemsets
from basketry.core.arrays import split_into_slices
from basketry.core.basket_data import BasketData
from basketry.core.fitted_reading import FittedReading
from basketry.core.inverted_index import InvertedIndex
from basketry.core.item_lists import ItemLists
from basketry.core.settings import ItemsetKind
from basketry.core.thresholds import Number
from basketry.errors import ErrorCode, InputError
from basketry.output.formatting import join_labels
from basketry.reading.formats.opening import has_named_columns
from basketry.reading.options import ReadOptions
from basketry.reading.reader import read_with_column_formats
from basketry.runtime import parallel

DEFAULT_TOP = 1000
_BASKETS_PER_BATCH = 1 << 17


class ItemsetFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Mines itemsets in `fit`, and encodes each as a binary feature in `transform`.

    Args:
        min_support: The minimum fraction of the training baskets, in (0, 1].
        min_count: The minimum number of training baskets. Pass this or `min_support`.
        top: The number of most frequent itemsets to keep. With no threshold, the default is 1,000.
        min_size: The minimum number of items in an itemset.
        max_size: The maximum number of items in an itemset.
        kind: "all", "closed", "maximal" or "generators".
        reading: Options of `read_baskets`, such as `{"layout": "table"}`.
        threads: The maximum number of threads. The default is one for each core.

    Attributes:
        itemsets_: After `fit`, the labels of each column's itemset.
        n_features_in_: After `fit` on a frame or a matrix, its number of columns.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> ItemsetFeatures(min_count=2).fit(baskets).itemsets_
        [['tea'], ['jam'], ['jam', 'tea']]
    """

    def __init__(
        self,
        min_support: Number | None = None,
        *,
        min_count: int | None = None,
        top: int | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        kind: ItemsetKind = "all",
        reading: Mapping[str, Any] | None = None,
        threads: int | None = None,
    ) -> None:
        self.min_support, self.min_count, self.top = min_support, min_count, top
        self.min_size, self.max_size, self.kind = min_size, max_size, kind
        self.reading, self.threads = reading, threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Mine the itemsets of `X`. Only its item labels, bins and reading options are retained.

        Args:
            X: Lists of items, or a frame with one row per basket.
            y: Ignored.

        Returns:
            This transformer.

        Raises:
            InputError: `X` cannot be read, or does not have one basket per row.
            OptionError: An option is out of range.

        Example:
            >>> ItemsetFeatures(top=1).fit([["tea", "jam"], ["tea"]]).itemsets_
            [['tea']]
        """
        self._record_columns(X)
        baskets = self._read_baskets(X, FittedReading())
        has_threshold = (self.min_support, self.min_count) != (None, None)
        result = frequent_itemsets(
            baskets,
            self.min_support,
            min_count=self.min_count,
            top=DEFAULT_TOP if self.top is None and not has_threshold else self.top,
            min_size=self.min_size,
            max_size=self.max_size,
            kind=self.kind,
            threads=self.threads,
            progress=False,
        )
        self._catalogue, self._itemset_lists = baskets.catalogue, result._itemset_counts.lists
        self._fitted_reading, self._has_named_columns = baskets.fitted_reading, has_named_columns(X)
        self.itemsets_: list[list[Any]] = result.to_polars()["items"].to_list()
        return self

    def transform(self, X: Any) -> Any:
        """Indicate the itemsets that each basket contains. Items that `fit` did not see are ignored.

        Args:
            X: Baskets in the form that `fit` was given.

        Returns:
            A SciPy CSR matrix of ones, with one row per basket and one column per itemset.

        Raises:
            InputError: `X` cannot be read, does not have one basket per row, or has a different
                number of columns than in `fit`.

        Example:
            >>> features = ItemsetFeatures(min_count=1).fit([["tea", "jam"], ["tea"]])
            >>> features.transform([["tea", "cake"]]).toarray().tolist()
            [[1.0, 0.0, 0.0]]
        """
        check_is_fitted(self, "itemsets_")
        self._check_column_count(X)
        is_same_form = has_named_columns(X) == self._has_named_columns
        fitted = self._fitted_reading if is_same_form else FittedReading()
        with run_job(self.threads, False):
            baskets = self._read_baskets(X, fitted).recode_lists(self._catalogue, must_match=False)
            n_items = len(self._catalogue)
            is_in_itemset = self._itemset_lists.count_items(n_items) > 0

            def encode_batch(rows: slice) -> Any:
                batch = baskets[rows]
                index = InvertedIndex(batch.filter_items(is_in_itemset), n_items)
                # For each itemset, the indices of the baskets that contain it: a CSC column.
                columns = ItemLists.concatenate(
                    index.map_baskets(lambda _, basket_lists: basket_lists, self._itemset_lists)
                )
                ones, shape = np.ones(len(columns.codes), np.float32), (len(batch), len(columns))
                return csc_matrix((ones, columns.codes, columns.offsets), shape).tocsr()

            batches = split_into_slices(len(baskets), _BASKETS_PER_BATCH)
            return vstack(parallel.map_tasks(encode_batch, batches), "csr")

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the names of the output columns.

        Args:
            input_features: Ignored.

        Returns:
            Each itemset's labels joined by commas, as an array.

        Raises:
            NotFittedError: `fit` has not been called.

        Example:
            >>> ItemsetFeatures(min_size=2).fit([["tea", "jam"]] * 2).get_feature_names_out().tolist()
            ['jam, tea']
        """
        check_is_fitted(self)
        return np.array(list(map(join_labels, self.itemsets_)), object)

    def _read_baskets(self, X: Any, fitted: FittedReading) -> BasketData:
        """Read `X` with the options in `reading`, completed by what `fit` has inferred."""
        options = ReadOptions(
            **{"preset": False, "purchases_only": False, **(self.reading or {}), **fitted.options}
        )
        if options.layout == "text":
            options = replace(options, keep_duplicates=True)
        with run_job(self.threads, False):
            baskets = read_with_column_formats([], X, options, fitted.column_formats)
        if (n_rows := X.shape[0] if hasattr(X, "shape") else len(X)) != len(baskets):
            raise InputError(
                f"X has {n_rows:,} rows but {len(baskets):,} baskets, so the features would not align "
                "with y. Pass one basket per row.",
                code=ErrorCode.WRONG_CONTENT,
            )
        return baskets

    def _record_columns(self, X: Any) -> None:
        """Set scikit-learn's attributes for the columns of `X`. Lists of items have none."""
        self.__dict__.pop("n_features_in_", None)
        self.__dict__.pop("feature_names_in_", None)
        if len(getattr(X, "shape", ())) == 2:
            self.n_features_in_: int = X.shape[1]
            if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
                self.feature_names_in_ = np.array(X.columns, object)

    def _check_column_count(self, X: Any) -> None:
        """Raise, with scikit-learn's own message, if `X` does not have `n_features_in_` columns."""
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2 and shape[1] != getattr(self, "n_features_in_", shape[1]):
            raise InputError(
                f"X has {shape[1]} features, but ItemsetFeatures is expecting "
                f"{self.n_features_in_} features as input.",
                code=ErrorCode.INCONSISTENT_SOURCES,
            )
