"""Convert between Spark's Arrow batches and basketry's arrays and frames."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.pandas.types import to_arrow_schema

from basketry.core.arrow import flatten_lists
from basketry.core.item_lists import ItemLists


def to_item_lists(column: Any) -> ItemLists:
    """Convert an Arrow column of lists of item codes."""
    sizes, codes = flatten_lists(pl.Series(column))
    return ItemLists.from_sizes(sizes, codes.to_numpy())


def to_spark_schema(frame: pl.DataFrame, item_type: Any) -> Any:
    """Return the Spark schema of the result `frame`. Its list columns become arrays of `item_type`."""

    def to_spark_type(dtype: pl.DataType) -> Any:
        if dtype == pl.List:
            return types.ArrayType(item_type)
        return types.LongType() if dtype.is_integer() else types.DoubleType()

    return types.StructType(
        [types.StructField(name, to_spark_type(dtype)) for name, dtype in frame.schema.items()]
    )


def iter_record_batches(frame: pl.DataFrame, spark_schema: Any) -> Iterator[pa.RecordBatch]:
    """Yield `frame` as Arrow batches with the types of `spark_schema`."""
    yield from frame.to_arrow().cast(to_arrow_schema(spark_schema)).to_batches()
