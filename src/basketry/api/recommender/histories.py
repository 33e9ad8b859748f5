"""Encode baskets for a model: its item codes, customer indices, and times in days."""

from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from basketry.api.recommender.time_axis import HistoryTimeAxis, to_float_days
from basketry.core.arrow import compute_dense_ranks
from basketry.core.basket_data import BasketData
from basketry.core.catalogue import Catalogue, Label
from basketry.core.item_lists import ItemLists
from basketry.core.normalization import strip_zero_fraction
from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.carts import CartReader
from basketry.recommending.history import CustomerBaskets, History
from basketry.recommending.ranker import Ranker
from basketry.recommending.returns import CustomerLines, ReturnIndex
from basketry.runtime.array_types import Int64Array


class EncodedHistory:
    """A `History` in the item codes of `catalogue`, and the encoding of its customers and times."""

    def __init__(self, baskets: BasketData, catalogue: Catalogue) -> None:
        self.customer_ids = _require_customers(baskets).drop_nulls().unique().sort()
        self._customer_catalogue = Catalogue.from_frame(pl.DataFrame({"label": self.customer_ids}))
        self._time_axis = HistoryTimeAxis.from_history(baskets)
        lists = baskets.recode_lists(catalogue).filter_items(~catalogue.mask_categories())
        self.history = History(self.encode_carts(lists, baskets), len(catalogue))
        self.returns = self._index_returns(baskets, catalogue)

    def attach_to(self, ranker: Ranker) -> Ranker:
        """Return a copy of `ranker` that uses this history and its returns."""
        return replace(ranker, history=self.history, returns=self.returns)

    def encode_carts(
        self, lists: ItemLists, baskets: BasketData | None, customer: Label | None = None
    ) -> CustomerBaskets:
        """Attach to `lists` the times and customers of `baskets`, in this history's encoding.

        `baskets` is the source of `lists`, or None if they were given as plain lists. `customer`, if
        given, is the customer of every cart.
        """
        days = np.full(len(lists), np.nan) if baskets is None else self._time_axis.to_days(baskets)
        if customer is not None:
            indices = np.full(len(lists), self.find_customer_index(customer))
            return CustomerBaskets(lists, indices, days)
        if baskets is None:
            raise InputError(
                "The cart has no customer to look up in the history. Pass one with ",
                Options(customer=...),
                ".",
                code=ErrorCode.MISSING_OPTION,
            )
        return CustomerBaskets(lists, self._encode_customers(_require_customers(baskets)), days)

    def find_customer_index(self, customer: Label) -> int:
        """Return the index of `customer` in `customer_ids`, or -1 if it is unknown."""
        indices = self._customer_reader.encode_items([customer])
        return int(indices[0]) if len(indices) else -1

    def _encode_customers(self, ids: pl.Series) -> Int64Array:
        """Return the index of each of `ids` in `customer_ids`, or -1."""
        unique_ids = ids.drop_nulls().unique()
        indices = self._customer_catalogue.find_codes(unique_ids)
        return ids.replace_strict(unique_ids, indices, default=-1, return_dtype=pl.Int64).to_numpy()

    def _index_returns(self, baskets: BasketData, catalogue: Catalogue) -> ReturnIndex | None:
        """Return an index of the returns of known customers and items, or None if there are none."""
        frame = baskets.metadata.returns
        if frame is None or "customer" not in frame or frame["customer"].is_null().all():
            return None
        unknown_values = np.full(len(frame), np.nan)
        returns = CustomerLines(
            self._encode_customers(frame["customer"]),
            catalogue.find_codes(
                frame["item"],
                include_labels=baskets.catalogue.keys.equals(baskets.catalogue.labels),
            ),
            to_float_days(frame["time"]) if "time" in frame else unknown_values,
            frame["amount"].to_numpy() if "amount" in frame else unknown_values,
        )
        returns = returns.take(np.flatnonzero((returns.customers >= 0) & (returns.items >= 0)))
        if not len(returns.items):
            return None
        baskets = baskets.recode(catalogue)
        lists, amounts = baskets.lists, baskets.metadata.amounts
        encoded, rows = self.encode_carts(lists, baskets), lists.get_row_indices()
        purchases = CustomerLines(
            encoded.customers[rows],
            lists.codes,
            encoded.days[rows],
            np.full(len(rows), np.nan) if amounts is None else amounts,
        )
        return ReturnIndex(purchases, returns)

    @cached_property
    def _customer_reader(self) -> CartReader:
        """A reader whose "items" are customer IDs, so that IDs match as item labels do."""
        return CartReader(self._customer_catalogue)


_history_cache: WeakKeyDictionary[BasketData, WeakKeyDictionary[Catalogue, EncodedHistory]] = (
    WeakKeyDictionary()
)


def encode_history(baskets: BasketData, catalogue: Catalogue) -> EncodedHistory:
    """Return `baskets` as an `EncodedHistory`, which is cached while both arguments are alive."""
    by_catalogue = _history_cache.setdefault(baskets, WeakKeyDictionary())
    if catalogue not in by_catalogue:
        by_catalogue[catalogue] = EncodedHistory(baskets, catalogue)
    return by_catalogue[catalogue]


def encode_training_baskets(lists: ItemLists, baskets: BasketData) -> CustomerBaskets:
    """Attach to `lists` the customers and times of `baskets`. Either may be absent."""
    customers: Int64Array = np.full(len(lists), -1)
    if baskets.customers is not None:
        customers = compute_dense_ranks(baskets.customers)
    return CustomerBaskets(lists, customers, HistoryTimeAxis.from_history(baskets).to_days(baskets))


def check_no_leakage(test_baskets: BasketData, history: BasketData) -> None:
    """Raise if `history` contains one of `test_baskets`, unless both have times that exclude it."""
    datasets = test_baskets, history
    if all(data.times is not None and data.times.is_not_null().any() for data in datasets):
        return
    is_same_source = test_baskets.row_source is history.row_source
    if not is_same_source and any(data.keys is None for data in datasets):
        return  # the ids are row positions, which do not identify a basket across sources
    test_keys, history_keys = (
        pl.DataFrame({"id": data.ids.hash(), "customer": _require_customers(data)}).with_columns(
            strip_zero_fraction(pl.col("customer").cast(pl.String))
        )
        for data in datasets
    )
    if len(test_keys.join(history_keys, ["id", "customer"], how="semi")):
        raise InputError(
            "The history contains test baskets, and there are no times by which to exclude them. "
            "Remove them from the history, or name the time column with ",
            Options(time=...),
            ".",
            code=ErrorCode.OVERLAPPING_DATA,
        )


def _require_customers(baskets: BasketData) -> pl.Series:
    """Return the customer id of each basket, or raise if `baskets` has no customer column."""
    if baskets.customers is None:
        raise InputError(
            f"{baskets.summary.source} has no customer column, which matching carts to a history "
            "requires. Name it with ",
            Options(customer=...),
            " when you read the data.",
            code=ErrorCode.MISSING_ROLE,
        )
    return baskets.customers
