"""`companions` and `substitutes`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from basketry.api.execution.context import build_context, record_test
from basketry.api.execution.groups import encode_groups
from basketry.api.execution.job import run_job
from basketry.api.execution.request import SearchRequest
from basketry.core.basket_data import BasketData
from basketry.core.baskets import Baskets
from basketry.core.catalogue import Catalogue, Items
from basketry.core.settings import Note
from basketry.core.summary import format_count, join_phrases
from basketry.core.thresholds import Number, validate_integer, validate_probability
from basketry.core.units import format_unit_count
from basketry.discovery.companions import (
    DEFAULT_MIN_COUNT,
    CompanionQuery,
    find_companions,
    to_companion_frame,
)
from basketry.discovery.notes import describe_confounders
from basketry.discovery.substitutes import find_substitutes
from basketry.errors import ErrorCode, Message, OptionError, Options, quote_names
from basketry.products.classification import ItemClassification
from basketry.products.notes import describe_non_products, describe_stopped_items
from basketry.reading.reader import as_baskets
from basketry.results.findings import Findings
from basketry.runtime.array_types import BoolArray, IntArray


def companions(
    baskets: Baskets | Any,
    of: Items | None = None,
    n: int = 10,
    *,
    alpha: Number = 0.05,
    min_count: int = DEFAULT_MIN_COUNT,
    excluding: Items | None = None,
    include_non_products: bool = False,
    include_stopped: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Findings:
    """Find the items associated with one item, or the "frequently bought together" table for all.

    Pairs are tested as in `discover_rules`. Baskets that were read with `group=` give a list per group.

    Args:
        baskets: `Baskets`, or any source that `read_baskets` reads without options.
        of: An item or items, by name or code. Their lists continue with pairs that are not
            significant, which have `beyond_chance` false. Without it, every item gets only its
            significant companions.
        n: The maximum number of companions per item.
        alpha: The accepted probability that an item's list contains a false companion.
        min_count: The minimum number of baskets that contain both items of a pair.
        excluding: An item or items to exclude.
        include_non_products: Keep postage, fees, tips and coupons. An item in `of` is always kept.
        include_stopped: Keep products that have stopped selling. An item in `of` is always kept.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        Each item's companions, best first. `confidence` is the fraction of the item's baskets that
        contain the companion, and `baseline` is that fraction among similar baskets.

    Raises:
        InputError: The baskets cannot be read.
        OptionError: An option is out of range, or names an unknown item.

    Example:
        >>> best = bk.companions("examples/orders.csv", of="gin", n=1).to_polars()
        >>> best.select("companion", "count", "beyond_chance").rows()
        [('tonic water', 81, True)]
    """
    with run_job(threads, progress):
        data = as_baskets(baskets)
        significance_level = validate_probability("alpha", alpha)
        catalogue, classification = data.catalogue, ItemClassification(data)
        request = SearchRequest.from_options(
            catalogue, len(data), None, min_count, excluding=excluding
        )
        named_codes = _resolve_named_items(catalogue, of)
        is_omitted, notes = _omit_items(
            classification, named_codes, include_non_products, include_stopped
        )
        item_codes = named_codes
        if of is None:
            item_codes = np.flatnonzero(~catalogue.mask_categories() & ~is_omitted)
        is_allowed = ~np.isin(np.arange(len(catalogue)), request.query.excluding)
        query = CompanionQuery(
            item_codes[is_allowed[item_codes]],
            is_allowed & ~is_omitted & _mask_same_level(catalogue, item_codes),
            validate_integer("n", n),
            request.query.min_count,
            significance_level,
            of is not None,
        )

        data_by_group: dict[str | None, BasketData] = {None: data}
        if data.groups is not None:
            grouped_data, group_names, group_codes = encode_groups(data, min_groups=1)
            data_by_group = {
                name: grouped_data[np.flatnonzero(group_codes == code)]
                for code, name in enumerate(group_names)
            }
            group_sizes = {name: len(data_by_group[name]) for name in group_names}
            request = request.with_group_sizes(group_sizes, len(data))
        frames, tests = [], []
        for group_name, group_data in data_by_group.items():
            rules, test = find_companions(group_data, classification, query)
            frames.append(to_companion_frame(rules, group_name))
            tests.append(test)
        frame = pl.concat(frames).sort("item", maintain_order=True)

        labels = None if of is None else tuple(catalogue.labels[item_codes])
        settings = replace(
            request.settings,
            alpha=significance_level,
            of=labels,
            include_non_products=include_non_products,
        )
        request = replace(request, settings=settings).with_notes(describe_confounders(tests))
        request = record_test(request, tests[0]).with_notes(notes)
        if of is None:
            request = request.with_note("outcome", _describe_coverage(frame, len(item_codes)))
        elif len(unpaired_codes := np.setdiff1d(item_codes, frame.filter("beyond_chance")["item"])):
            request = request.with_note("outcome", _describe_unpaired_items(data, unpaired_codes))
        return Findings("companions", frame, build_context(data, request, threads, progress))


def _resolve_named_items(catalogue: Catalogue, of: Items | None) -> IntArray:
    """Return the codes of the items `of`, or none if it is None."""
    return np.array(() if of is None else catalogue.resolve_items("of", of), np.int64)


def _omit_items(
    classification: ItemClassification,
    named_codes: IntArray,
    include_non_products: bool,
    include_stopped: bool,
) -> tuple[BoolArray, list[Note]]:
    """Return a mask of the items that the options omit, and notes on those not in `named_codes`."""
    is_omitted = classification.mask_excluded(
        include_non_products=include_non_products, include_stopped=include_stopped
    )
    notes = [] if include_non_products else describe_non_products(classification, named_codes)
    if not include_stopped:
        notes += describe_stopped_items(classification, named_codes)
    return is_omitted, notes


def _mask_same_level(catalogue: Catalogue, item_codes: IntArray) -> BoolArray:
    """Return a mask of the categories if all `item_codes` are categories, else of the other items."""
    is_category = catalogue.mask_categories()
    if len(item_codes) and is_category[item_codes].all():
        return is_category
    return ~is_category


def _describe_coverage(companion_rows: pl.DataFrame, item_count: int) -> str:
    """Return the note on how many of `item_count` items have a companion, with a next step if none has."""
    paired_count = companion_rows["item"].n_unique()
    text = f"{paired_count:,} of {format_count(item_count, 'item')} have a significant companion."
    if paired_count:
        return text
    return Message(
        f"{text} Discovery of rules says why. For one item's unproven partners, name it with ",
        Options(of=...),
        ".",
    )


def _describe_unpaired_items(data: BasketData, item_codes: IntArray) -> str:
    """Return the note that `item_codes` have no significant companion, with their basket counts."""
    phrases = [
        Message(
            quote_names([data.catalogue.labels[code]]),
            " (",
            format_unit_count(data.item_counts[code]),
            ")",
        )
        for code in item_codes.tolist()
    ]
    return Message("There is no significant companion of ", join_phrases(phrases, "or"), ".")


def substitutes(
    baskets: Baskets | Any,
    of: Items | None = None,
    *,
    alpha: Number = 0.05,
    excluding: Items | None = None,
    include_non_products: bool = False,
    include_stopped: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Findings:
    """Find the pairs of items that the same customers buy, but not in the same basket.

    Args:
        baskets: Order lines with customers, or a file of them.
        of: An item or items, by name or code, whose substitutes to find. The default is all items.
        alpha: The accepted probability that any reported pair shares its customers only by chance.
        excluding: An item or items to exclude.
        include_non_products: Keep postage, fees, tips and coupons. An item in `of` is always kept.
        include_stopped: Keep products that have stopped selling. An item in `of` is always kept.
        threads: The maximum number of threads. The default is one per core.
        progress: Whether to show progress. By default it is shown in a terminal or a notebook.

    Returns:
        Each pair once, best first. `customers` is the number who bought both items, and `count` is
        the number of their baskets that contain both. `expected_count` is the count that their own
        purchase rates would give under independence.

    Raises:
        InputError: The baskets cannot be read.
        OptionError: The baskets have no customers, or an option is out of range or names an unknown item.

    Example:
        >>> bk.substitutes("examples/orders.csv", of="cola").to_polars()["substitute"].to_list()
        ['lemonade']
    """
    with run_job(threads, progress):
        data = as_baskets(baskets)
        significance_level = validate_probability("alpha", alpha)
        if data.customers is None:
            raise OptionError(
                "Substitutes are items that the same customers buy at different times, and these "
                "baskets have no customers. Read them with ",
                Options(customer=...),
                " naming a column.",
                code=ErrorCode.MISSING_ROLE,
            )
        catalogue = data.catalogue
        request = SearchRequest.from_options(catalogue, len(data), None, None, excluding=excluding)
        named_codes = _resolve_named_items(catalogue, of)
        is_omitted, notes = _omit_items(
            ItemClassification(data), named_codes, include_non_products, include_stopped
        )
        is_omitted[named_codes] = False
        is_candidate = ~(is_omitted | catalogue.mask_categories() | catalogue.mask_attributes())
        is_candidate[list(request.query.excluding)] = False
        item_codes = None if of is None else named_codes
        result = find_substitutes(data, is_candidate, item_codes, significance_level)
        settings = replace(
            request.settings, alpha=significance_level, include_non_products=include_non_products
        )
        request = replace(request, settings=settings).with_notes(notes)
        request = request.with_note(
            "searched",
            f"Searched the items that at least {result.min_customers:,} of the "
            f"{format_count(result.n_customers, 'returning customer')} bought.",
        )
        if not len(result.pairs):
            request = request.with_note(
                "outcome",
                "No pair of items has significantly many customers in common and is bought separately.",
            )
        context = build_context(data, request, threads, progress)
        return Findings("substitutes", result.pairs, context)
