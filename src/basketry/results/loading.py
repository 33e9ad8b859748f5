"""Load results from the stored Parquet format."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from basketry.core.arrow import encode_list_column, find_codes
from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemsetCounts
from basketry.core.settings import Note, Settings
from basketry.errors import ErrorCode, InputError
from basketry.output.document import ITEM_COLUMNS, Subject
from basketry.output.stored import read_stored_file
from basketry.products.revenue import REVENUE_COLUMNS
from basketry.results.context import ResultContext
from basketry.results.findings import Comparison, Findings, build_code_column
from basketry.results.itemsets import Itemsets
from basketry.results.rules import Rules
from basketry.results.sequences import Sequences
from basketry.rules.measures import OPTIONAL_MEASURES, STANDARD_MEASURES
from basketry.rules.table import RuleTable

_OTHER_LOADERS = {"recommender": "Recommender.load", "suggestions": "polars.read_parquet"}


def load(path: str | Path) -> Itemsets | Rules | Findings | Sequences:
    """Load a result that `write` stored in a .parquet file.

    Args:
        path: The file to read.

    Returns:
        The result, with its settings and notes.

    Raises:
        InputError: The file is missing, damaged, from a newer basketry, or not such a result.

    Example:
        >>> baskets = [["tea", "jam"], ["tea", "jam"], ["tea"], ["milk"]]
        >>> rules = bk.association_rules(baskets, min_count=2)
        >>> rules.write("rules.parquet")
        >>> len(bk.load("rules.parquet"))
        2
    """
    frame, metadata = read_stored_file(path)
    if (subject := metadata["subject"]) in _OTHER_LOADERS:
        raise InputError(
            f'{path} has the subject "{subject}", which load does not support. '
            f"Open it with {_OTHER_LOADERS[subject]}.",
            code=ErrorCode.WRONG_CONTENT,
        )
    targets = None if metadata["targets"] is None else tuple(metadata["targets"])
    context = ResultContext(
        Catalogue.from_json(metadata["items"]),
        Settings.from_dict(metadata["settings"]),
        tuple(Note("stored", text) for text in metadata["notes"]),
        default_consequents=targets,
    )
    result = _decode_result(frame, subject, context)
    return result._with_example_lists(frame["examples"]) if "examples" in frame else result


def _decode_result(
    frame: pl.DataFrame, subject: Subject, context: ResultContext
) -> Itemsets | Rules | Findings | Sequences:
    """Rebuild the result of `subject` from its stored `frame`, without examples or code columns."""
    labels = context.catalogue.labels
    frame = frame.drop("examples", *(f"{name}_code" for name in ITEM_COLUMNS), strict=False)

    def encode_itemsets(items_column: str, count_column: str) -> ItemsetCounts:
        lists = encode_list_column(frame[items_column], labels)
        return ItemsetCounts(lists, frame[count_column].to_numpy())

    def encode_items(column: pl.Series) -> pl.Series:
        if column.dtype == pl.List:
            lists = encode_list_column(column, labels)
            return build_code_column(lists, len(labels)).alias(column.name)
        return pl.Series(column.name, find_codes(column, labels))

    if subject == "sequences":
        return Sequences._from_frame(frame, context)
    if subject == "itemsets":
        revenue_columns = {
            name: frame[name].to_numpy() for name in REVENUE_COLUMNS if name in frame
        }
        return Itemsets(encode_itemsets("items", "count"), context, revenue_columns)
    if subject not in ("rules", "discoveries"):
        rows = frame.with_columns(
            encode_items(frame[name]) for name in ITEM_COLUMNS if name in frame
        )
        return (Comparison if subject == "differences" else Findings)(subject, rows, context)
    table = RuleTable.from_sides(
        encode_itemsets("antecedent", "antecedent_count"),
        encode_itemsets("consequent", "consequent_count"),
        frame["count"].to_numpy(),
        context.settings.n_baskets,
    )
    extra_frame = frame.drop(
        "antecedent", "consequent", *STANDARD_MEASURES, *OPTIONAL_MEASURES, strict=False
    )
    extra_columns = {column.name: column.to_numpy() for column in extra_frame}
    return Rules(replace(table, extra_columns=extra_columns), context)
