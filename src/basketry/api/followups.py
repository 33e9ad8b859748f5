"""`discover_followups`."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from basketry.api.execution.context import build_context
from basketry.api.execution.job import run_job
from basketry.api.execution.request import SearchRequest
from basketry.core.basket_data import BasketData
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Items
from basketry.core.durations import parse_duration
from basketry.core.item_lists import ItemLists
from basketry.core.summary import format_count, join_phrases
from basketry.core.thresholds import Number, validate_probability
from basketry.core.units import format_unit_count
from basketry.discovery.followups import Followups, find_followups
from basketry.discovery.followups_screening import MIN_CUSTOMERS
from basketry.discovery.followups_visits import Visits
from basketry.errors import ErrorCode, InputError, OptionError, Options
from basketry.output.formatting import format_percent
from basketry.products.classification import ItemClassification
from basketry.products.notes import describe_non_products
from basketry.reading.reader import as_baskets
from basketry.results.findings import Findings, build_code_column
from basketry.runtime.array_types import BoolArray
from basketry.statistics.cmh import MIN_RULE_ODDS_RATIO


def discover_followups(
    baskets: Baskets | Any,
    within: str | timedelta = "60d",
    *,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    alpha: Number = 0.05,
    top: int | None = None,
    include_non_products: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Findings:
    """Find what customers first buy soon after another item, significantly more often than expected.

    The test controls for how much customers buy, for time, which covers seasons and launches, and for
    `control`. A first purchase on a day with the antecedent is not a follow-up.

    Args:
        baskets: Order lines with customers and dates, or a file of them.
        within: The window after a purchase, in whole days: text such as "60d" or "8w", or a
            `timedelta`.
        antecedent: The only items allowed as the earlier purchase.
        consequent: The only items allowed as the later purchase.
        alpha: The family-wise error rate: the accepted probability that any reported follow-up has an
            odds ratio of at most 1.2 among similar visits. Other confounders are not covered.
        top: The number of leading follow-ups to keep.
        include_non_products: Also search postage, fees, tips and coupons. By default, such an item is
            searched only if `antecedent` or `consequent` names it.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        The significant follow-ups, with the strongest evidence first. `antecedent_count` customers
        bought the antecedent before they had the consequent, and `count` of them then first bought
        the consequent in the window, against `expected_count`. Only windows that end inside the data
        are counted. The result may be empty.

    Raises:
        InputError: The baskets cannot be read, or no customer has baskets on two days.
        OptionError: The baskets have no customers or dates, `within` is longer than the data, or an
            option is out of range or names an unknown item.

    Example:
        >>> after_coffee = bk.discover_followups("examples/orders.csv", antecedent="coffee")
        >>> after_coffee.to_polars().select("consequent", "count", "antecedent_count").rows()
        [(['croissants'], 11, 39)]
    """
    with run_job(threads, progress):
        data = as_baskets(baskets)
        window_days = _parse_window_days(within)
        significance_level = validate_probability("alpha", alpha)
        _require_histories(data)
        request = SearchRequest.from_options(
            data.catalogue, len(data), None, None, top=top
        ).with_rule_options(0, antecedent=antecedent, consequent=consequent)
        classification = ItemClassification(data)
        is_default = classification.is_product
        if include_non_products:
            is_default = is_default | classification.is_non_product
        sides = request.rule_query.antecedent, request.rule_query.consequent
        is_antecedent, is_consequent = (_mask_allowed_items(codes, is_default) for codes in sides)
        is_included = is_default | is_antecedent | is_consequent
        visits = Visits.from_baskets(data, is_included)
        _validate_visits(visits, window_days)
        followups = find_followups(
            visits, window_days, is_antecedent, is_consequent, significance_level
        )

        settings = replace(
            request.settings,
            alpha=significance_level,
            min_odds_ratio=MIN_RULE_ODDS_RATIO,
            controlled_for=followups.confounder_names,
            within_days=window_days,
            min_confidence=None,
            include_non_products=bool(include_non_products),
        )
        request = replace(request, settings=settings).with_notes(
            describe_non_products(classification, np.flatnonzero(is_included))
        )
        if omitted_count := len(data) - visits.basket_count:
            omitted = format_unit_count(omitted_count)
            request = request.with_note(
                "chosen", "Left out ", omitted, " with no customer or time."
            )
        request = _add_search_notes(request, followups, window_days, significance_level)
        pairs = followups.pairs[: settings.top]
        rows = pairs.with_columns(
            _to_list_column(pairs[name], len(data.catalogue))
            for name in ("antecedent", "consequent")
        )
        return Findings("followups", rows, build_context(data, request, threads, progress))


def _parse_window_days(within: object) -> int:
    window_days, remainder = divmod(parse_duration("within", within), timedelta(days=1))
    if remainder:
        raise OptionError.from_invalid_value(
            "within", within, 'a whole number of days, such as "1d" or "60d"'
        )
    return window_days


def _require_histories(data: BasketData) -> None:
    """Raise an error unless some basket has both a customer and a date."""
    customers, times = data.customers, data.times
    if customers is None or times is None:
        missing = {"customer": customers is None, "time": times is None}
        options = {role: ... for role, is_missing in missing.items() if is_missing}
        nouns = ["customers" if role == "customer" else "dates" for role in options]
        raise OptionError(
            "Follow-ups are what a customer buys on a later day, and these baskets have no "
            f"{' or '.join(nouns)}. Read them with ",
            Options(**options),
            f" naming {'a column' if len(options) == 1 else 'columns'} of {' and '.join(nouns)}.",
            code=ErrorCode.MISSING_ROLE,
        )
    if not (customers.is_not_null() & times.is_not_null()).any():
        raise InputError(
            "No basket has both a customer and a time. Check the columns of ",
            Options(customer=..., time=...),
            ".",
            code=ErrorCode.INSUFFICIENT_DATA,
        )


def _validate_visits(visits: Visits, window_days: int) -> None:
    """Raise an error unless a customer returns and a whole window fits in the data."""
    if not visits.mask_return_visits().any():
        raise InputError(
            "No customer has baskets on two different days, so nothing can follow a purchase. Read a "
            "longer period, or check the column of ",
            Options(customer=...),
            ".",
            code=ErrorCode.INSUFFICIENT_DATA,
        )
    if window_days > (last_day := visits.find_last_day(window_days)):
        raise OptionError(
            f"A window of {format_count(window_days, 'day')} does not fit in the data, which ends "
            f"{format_count(last_day, 'day')} after it starts. Use a shorter one, such as ",
            Options(within=f"{max(last_day // 4, 1)}d"),
            ".",
        )


def _mask_allowed_items(named_codes: tuple[int, ...] | None, is_default: BoolArray) -> BoolArray:
    """Return a mask of `named_codes`, or `is_default` if that is None."""
    if named_codes is None:
        return is_default
    return np.isin(np.arange(len(is_default)), named_codes)


def _to_list_column(codes: pl.Series, item_count: int) -> pl.Series:
    """Return `codes` as lists of one item each."""
    lists = ItemLists.from_matrix(codes.to_numpy()[:, None])
    return build_code_column(lists, item_count).alias(codes.name)


def _add_search_notes(
    request: SearchRequest, followups: Followups, window_days: int, alpha: float
) -> SearchRequest:
    """Return `request` with notes on what was searched and controlled for, and on an empty result."""
    request = request.with_note(
        "searched",
        f"Searched {format_count(followups.tested_count, 'ordered pair')} of the items that at least "
        f"{MIN_CUSTOMERS} customers bought. Controlled for "
        f"{join_phrases(followups.confounder_names)}. The rates leave out purchases of the first item "
        f"in the last {format_count(window_days, 'day')}, whose windows are incomplete.",
    )
    if len(followups.pairs):
        return request
    return request.with_note(
        "outcome",
        f"No follow-up is significant at the {format_percent(alpha)} level. Try another ",
        Options(within=...),
        ", or categories with ",
        Options(level=...),
        ".",
    )
