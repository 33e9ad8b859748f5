"""`TransactionEncoder`."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from basketry.core.arrays import compute_offsets
from basketry.errors import ErrorCode
from basketry.mlxtend.errors import InputKeyError, InputTypeError

Transactions = Iterable[Collection[Any]]

_ESTIMATOR_BASES: Any = ()
with suppress(ImportError):
    from sklearn.base import BaseEstimator, TransformerMixin

    _ESTIMATOR_BASES = TransformerMixin, BaseEstimator


class TransactionEncoder(*_ESTIMATOR_BASES):  # type: ignore[misc]
    """One-hot encodes lists of items, with a column for each item in sorted order.

    With scikit-learn installed, it is an estimator: it can be cloned, and has `set_output`.

    Attributes:
        columns_: After `fit`, the item of each column.
        columns_mapping_: After `fit`, the column of each item.

    Example:
        >>> encoder = TransactionEncoder().fit([["tea", "jam"], ["tea"]])
        >>> encoder.columns_
        ['jam', 'tea']
    """

    columns_: list[Any]
    columns_mapping_: dict[Any, int]

    def fit(self, X: Transactions) -> Self:
        """Learn the distinct items of `X`.

        Args:
            X: Baskets, each a collection of items.

        Returns:
            This encoder.

        Raises:
            InputError: The items have mixed types.

        Example:
            >>> encoder = TransactionEncoder().fit([["tea", "jam"], ["tea"]])
            >>> encoder.columns_mapping_
            {'jam': 0, 'tea': 1}
        """
        try:
            self.columns_ = sorted(set(chain.from_iterable(X)))
        except TypeError:
            raise InputTypeError(
                "The items in X have mixed types. Drop missing values, or convert all with str().",
                code=ErrorCode.MIXED_TYPES,
            ) from None
        self.columns_mapping_ = {item: column for column, item in enumerate(self.columns_)}
        return self

    def transform(self, X: Transactions, sparse: bool = False) -> Any:
        """One-hot encode the baskets in `X`.

        Args:
            X: Baskets, each a collection of items.
            sparse: Whether to return a SciPy CSR matrix.

        Returns:
            A Boolean matrix with one row per basket.

        Raises:
            InputError: `X` has an item that `fit` did not see.

        Example:
            >>> encoder = TransactionEncoder().fit([["tea", "jam"], ["tea"]])
            >>> encoder.transform([["tea"]]).tolist()
            [[False, True]]
        """
        rows = list(X)
        offsets = compute_offsets(np.fromiter(map(len, rows), np.int64, len(rows)))
        try:
            columns = np.fromiter(
                map(self.columns_mapping_.__getitem__, chain.from_iterable(rows)), np.int64
            )
        except KeyError as error:
            raise InputKeyError(
                f"X has the item {error}, which fit did not see. Remove it, or fit the encoder again.",
                code=ErrorCode.UNKNOWN_ITEM,
            ) from None
        matrix = csr_matrix(
            (np.ones(len(columns), np.bool_), columns, offsets), (len(rows), len(self.columns_))
        )
        matrix.sum_duplicates()
        return matrix if sparse else matrix.toarray()

    def fit_transform(self, X: Transactions, sparse: bool = False) -> Any:
        """Learn the distinct items of `X`, and one-hot encode it.

        Args:
            X: Baskets, each a collection of items.
            sparse: Whether to return a SciPy CSR matrix.

        Returns:
            A Boolean matrix with one row per basket.

        Raises:
            InputError: The items have mixed types.

        Example:
            >>> TransactionEncoder().fit_transform([["tea"], ["jam"]]).tolist()
            [[False, True], [True, False]]
        """
        rows = list(X)
        return self.fit(rows).transform(rows, sparse)

    def inverse_transform(self, array: Any) -> list[list[Any]]:
        """Decode a one-hot matrix into baskets.

        Args:
            array: A Boolean matrix, dense or sparse.

        Returns:
            A list of items for each row.

        Example:
            >>> encoder = TransactionEncoder().fit([["tea", "jam"], ["tea"]])
            >>> encoder.inverse_transform([[True, False]])
            [['jam']]
        """
        return [[self.columns_[column] for column in row] for row in csr_matrix(array).tolil().rows]

    def get_feature_names_out(self) -> Any:
        """Return the names of the output columns.

        Returns:
            The item of each column, as an array.

        Example:
            >>> encoder = TransactionEncoder().fit([["tea", "jam"], ["tea"]])
            >>> encoder.get_feature_names_out().tolist()
            ['jam', 'tea']
        """
        return np.array(self.columns_, object)
