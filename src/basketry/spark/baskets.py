"""Read the baskets of a Spark DataFrame, and count their items."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from basketry.core import thresholds
from basketry.core.catalogue import Catalogue
from basketry.core.thresholds import Number
from basketry.errors import ErrorCode, InputError, OptionError, Options, quote_names
from basketry.reading.encoding.identifiers import SIGNIFICAND_BITS, build_rounded_id_error
from basketry.reading.encoding.spellings import build_catalogue
from basketry.reading.layouts.quantities import parse_quantities
from basketry.reading.tables import find_column
from basketry.runtime.array_types import IntArray

MIN_SPARK_VERSION = (4, 0)
_SOURCE_NAME = "The Spark DataFrame"


class FrequentItems(NamedTuple):
    """The only data that the driver collects. The arrays are indexed by item code."""

    catalogue: Catalogue
    item_type: Any
    """The Spark type of the item labels."""
    counts: IntArray
    basket_size_sums: IntArray
    """The total size of the baskets that contain each item."""
    n_baskets: int
    min_count: int


def select_baskets(
    df: DataFrame,
    item_list: str | None,
    basket: str | Sequence[str] | None,
    item: str | None,
    quantity: str | None,
) -> DataFrame:
    """Return one row per basket, with an array column `items` that has no duplicates or nulls."""
    _require_spark_version(df.sparkSession.version)
    names = df.columns
    # Spark parses a dot in a column name as field access, so the columns are renamed by index.
    df = df.toDF(*(f"c{index}" for index in range(len(names))))

    def get_field(name: str) -> Any:
        return df.schema[names.index(find_column(_SOURCE_NAME, names, name))]

    if basket is not None and item is not None:
        key_names = [basket] if isinstance(basket, str) else list(basket)
        lines = df
        if quantity is not None:
            lines = df.where(_build_purchase_filter(get_field(quantity), quantity))
        fields = map(get_field, [*key_names, item])
        columns = [_normalize_label(sql.col(field.name), field.dataType) for field in fields]
        keys = [f"k{index}" for index in range(len(key_names))]
        lines = lines.select(*columns).toDF(*keys, "item").dropna()
        return lines.groupBy(*keys).agg(sql.collect_set("item").alias("items")).select("items")

    array_names = [name for name in names if isinstance(get_field(name).dataType, types.ArrayType)]
    if item_list is None and len(array_names) == 1:
        list_name: str | None = array_names[0]
    else:
        list_name = item_list and find_column(_SOURCE_NAME, names, item_list)
    if list_name is None or list_name not in array_names or basket or item or quantity:
        raise InputError(
            f"{_SOURCE_NAME} has the columns {quote_names(names)}. Name an array column with ",
            Options(item_list=...),
            ", or the columns of order lines with both ",
            Options(basket=...),
            " and ",
            Options(item=...),
            ".",
            code=ErrorCode.AMBIGUOUS_COLUMNS,
        )
    field = get_field(list_name)
    labels = sql.transform(
        field.name, lambda element: _normalize_label(element, field.dataType.elementType)
    )
    return df.select(sql.array_distinct(sql.array_compact(labels)).alias("items"))


def count_frequent_items(
    baskets: DataFrame,
    min_support: Number | None,
    min_count: int | None,
    named_items: Iterable[str],
) -> FrequentItems:
    """Run the jobs that count the baskets and the items, and collect the frequent items.

    `named_items` are collected even if infrequent, so that the options that name them resolve.
    """
    item_type = baskets.schema["items"].dataType.elementType
    if not isinstance(item_type, types.StringType | types.IntegralType):
        raise InputError(
            f"{_SOURCE_NAME} has items of type {item_type.simpleString()}. Cast them to strings or "
            "integers.",
            code=ErrorCode.UNSUPPORTED_SOURCE,
        )
    if thresholds.resolve_min_count(min_support, min_count, 0) is None:
        raise OptionError(
            "Mining on Spark requires a threshold. Pass ",
            Options(min_support=...),
            " or ",
            Options(min_count=...),
            ".",
            code=ErrorCode.MISSING_OPTION,
        )
    n_baskets = baskets.count()
    min_count = thresholds.resolve_min_count(min_support, min_count, n_baskets) or 1
    lines = baskets.select(sql.explode("items").alias("label"), sql.size("items").alias("size"))
    totals = lines.groupBy("label").agg(
        sql.count("*").alias("count"), sql.sum("size").alias("size_sum")
    )
    is_named = sql.col("label").cast("string").isin(list(named_items))
    rows = totals.where((sql.col("count") >= min_count) | is_named).collect()
    label_dtype = pl.String if isinstance(item_type, types.StringType) else pl.Int64
    schema = {"label": label_dtype, "count": pl.Int64, "size_sum": pl.Int64}
    items = pl.DataFrame(list(map(tuple, rows)), schema, orient="row")
    catalogue, codes = build_catalogue(items.select("label"))
    items = items[np.argsort(codes[:-1])]
    return FrequentItems(
        catalogue,
        item_type,
        items["count"].to_numpy(),
        items["size_sum"].to_numpy(),
        n_baskets,
        min_count,
    )


def _require_spark_version(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < MIN_SPARK_VERSION:
        minimum = ".".join(map(str, MIN_SPARK_VERSION))
        raise InputError(
            f"basketry requires Spark {minimum} or later, got {version}. Upgrade Spark.",
            code=ErrorCode.UNSUPPORTED_ENVIRONMENT,
        )


def _normalize_label(column: Any, dtype: Any) -> Any:
    """Return an expression that reads `column`, of Spark type `dtype`, as the local reader does.

    Empty strings and NaN become null, and strings lose their collation, so they compare bytewise. A
    float too large to be an exact integer fails the job.
    """
    if isinstance(dtype, types.StringType | types.CharType | types.VarcharType):
        return sql.nullif(column.cast(types.StringType()), sql.lit(""))
    if isinstance(dtype, types.FloatType | types.DoubleType):
        bits = SIGNIFICAND_BITS[pl.Float32 if isinstance(dtype, types.FloatType) else pl.Float64]
        error = build_rounded_id_error(f"A column of {_SOURCE_NAME}", f"over 2^{bits}")
        return (
            sql.when(sql.isnan(column), None)
            .when(sql.abs(column) >= 2.0**bits, sql.raise_error(str(error)))
            .otherwise(column)
        )
    return column


def _build_purchase_filter(field: Any, column_name: str) -> Any:
    """Return an expression that is true where the quantity in `field` is positive.

    Spark orders NaN above every number, and its casts reject formats such as "1,5" and "(1)". So NaN
    is excluded explicitly, and text goes through the local parser.
    """
    column = sql.col(field.name)
    if isinstance(field.dataType, types.NumericType | types.BooleanType):
        return (column.cast("double") > 0) & ~sql.isnan(column.cast("double"))
    description = f'The column "{column_name}" of {_SOURCE_NAME}'

    def is_positive(texts: pd.Series) -> pd.Series:
        cells = pl.Series(pa.array(texts, pa.string(), from_pandas=True))
        return pd.Series(parse_quantities(cells, description, [""]) > 0)

    return sql.pandas_udf(is_positive, "boolean")(column.cast(types.StringType()))
