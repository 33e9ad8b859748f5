import math
import os
import random
import shutil
import subprocess
import sys

import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests import brute
from tests.test_help import check_docstring

pyspark = pytest.importorskip("pyspark", reason="pyspark is not installed")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark needs Java 17", allow_module_level=True)

from basketry import spark as bk_spark  # noqa: E402
from benchmarks.sequences import mine_with_spark  # noqa: E402
from benchmarks.spark import start_local_session  # noqa: E402

IS_CONNECT_RUN = os.environ.get("BASKETRY_SPARK") == "connect"
ROWS = [
    [f"i{item}" for item in row] for row in brute.generate_baskets(random.Random(0), 300, 12, 0.45)
]


@pytest.fixture(scope="module")
def session():
    """A local cluster, whose executors are separate processes and retry failed tasks."""
    spark_session = start_local_session("local-cluster[2,1,2048]", connect=IS_CONNECT_RUN)
    spark_session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 100)
    yield spark_session
    spark_session.stop()


@pytest.fixture(scope="module")
def baskets(session):
    return session.createDataFrame(
        [([*row, *row[:1], None, ""],) for row in ROWS], "items array<string>"
    )


def to_polars_frame(frame):
    return pl.DataFrame(list(map(tuple, frame.collect())), frame.columns, orient="row")


def assert_same_rows(actual, expected):
    assert actual.columns == expected.to_polars().columns
    assert sorted(map(tuple, actual.collect())) == sorted(expected.to_polars().rows()) != []


@pytest.mark.parametrize("groups", [None, 1, 3, 50])
def test_itemsets_equal_local_results(groups, baskets):
    assert_same_rows(
        bk_spark.frequent_itemsets(baskets, 0.04, groups=groups), bk.frequent_itemsets(ROWS, 0.04)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"min_confidence": 0.6},
        {
            "max_consequent_size": 1,
            "min_lift": 1,
            "min_size": 3,
            "max_size": 4,
            "measures": ["leverage"],
        },
        {"kind": "maximal", "consequent": ["i1", "i2"], "excluding": "i4"},
        {"containing": "i3", "antecedent": ["i3", "i4", "i5"], "min_confidence": 0.4},
    ],
)
def test_rules_equal_local_results(options, baskets, capsys):
    actual = bk_spark.association_rules(baskets, min_count=15, groups=3, **options)
    assert_same_rows(actual, bk.association_rules(ROWS, min_count=15, **options))
    actual.explain()
    assert "Broadcast" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "closed", "excluding": "i2"},
        {"kind": "maximal", "max_size": 4},
        {"kind": "closed", "containing": ["i1", "i7"]},
        {"containing": "i3", "excluding": ["i0", "i5"]},
    ],
)
def test_kinds_and_constraints_equal_local_results(options, baskets):
    actual = bk_spark.frequent_itemsets(baskets, min_count=5, groups=4, **options)
    assert_same_rows(actual, bk.frequent_itemsets(ROWS, min_count=5, **options))


def test_max_results_limit_is_exact(baskets):
    n_itemsets = len(bk.frequent_itemsets(ROWS, 0.1))
    assert bk_spark.frequent_itemsets(baskets, 0.1, max_results=n_itemsets).count() == n_itemsets
    with pytest.raises(bk.TooManyResults, match="itemsets"):
        bk_spark.frequent_itemsets(baskets, 0.1, max_results=n_itemsets - 1)
    with pytest.raises(bk.TooManyResults, match="rules"):
        bk_spark.association_rules(baskets, 0.1, 0, max_results=n_itemsets)


def test_unsupported_spark_version_raises(baskets, session, monkeypatch):
    monkeypatch.setattr(type(session), "version", property(lambda _: "3.5.7"))
    with pytest.raises(bk.InputError, match=r"4\.0.*3\.5\.7") as raised:
        bk_spark.frequent_itemsets(baskets, 0.5)
    assert raised.value.code == ErrorCode.UNSUPPORTED_ENVIRONMENT


@pytest.mark.skipif(IS_CONNECT_RUN, reason="already running in the Spark Connect subprocess")
def test_results_on_spark_connect_equal_local_results():
    """A process can have only one kind of session, so two tests run again in a subprocess."""
    pytest.importorskip("grpc_status")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        __file__,
        "-k",
        "options2 and rules or order_lines",
    ]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("PYSPARK")
    }
    process = subprocess.run(
        command, env=environment | {"BASKETRY_SPARK": "connect"}, capture_output=True, text=True
    )
    assert "2 passed" in process.stdout, process.stdout[-2000:]


def test_order_lines_with_integer_items_and_returns_equal_local_results(session):
    lines = [
        (key, int(item[1:]), 1 if key % 7 else -1) for key, row in enumerate(ROWS) for item in row
    ]
    options = {"basket": "order", "item": "sku", "quantity": "n"}
    frame = session.createDataFrame(lines, "Order int, SKU int, n int")
    local = bk.read_baskets(to_polars_frame(frame), **options)
    assert_same_rows(
        bk_spark.frequent_itemsets(frame, 0.1, **options), bk.frequent_itemsets(local, 0.1)
    )


def test_task_retry_neither_drops_nor_duplicates_rows(baskets, tmp_path):
    actual = bk_spark.frequent_itemsets(baskets, 0.04, groups=3)

    def raise_on_first_attempt(batches):
        from pyspark import TaskContext

        for batch in batches:
            yield batch
            if TaskContext.get().attemptNumber() == 0:
                (tmp_path / "failed").touch()
                raise RuntimeError("injected failure on the first attempt")

    assert_same_rows(
        actual.mapInArrow(raise_on_first_attempt, actual.schema), bk.frequent_itemsets(ROWS, 0.04)
    )
    assert (tmp_path / "failed").exists()


def test_no_frequent_items_give_empty_frame_and_ambiguous_columns_raise(baskets, session):
    assert bk_spark.association_rules(baskets, 1).collect() == []
    with pytest.raises(bk.InputError) as raised:
        bk_spark.frequent_itemsets(session.range(3), 0.5)
    assert raised.value.code == ErrorCode.AMBIGUOUS_COLUMNS
    assert raised.value.options == ["item_list", "basket", "item"]


@pytest.mark.parametrize(
    ("schema", "quantities"),
    [("double", [1.0, math.nan, -1.0, None, 0.5]), ("string", ["0.5", "NaN", "(1)", "", "1,5"])],
)
def test_nan_keys_and_formatted_quantities_equal_local_results(schema, quantities, session):
    keys = [1.0, 1.0, math.nan, 2.0, None, 3.0, math.nan]
    lines = [(keys[n % 7], "aAb"[n % 3], quantities[n % 5]) for n in range(12)]
    frame = session.createDataFrame(lines, f"`order.id` double, `s.k.u` string, n {schema}")
    options = {"basket": "order.id", "item": "s.k.u", "quantity": "n"}
    local = bk.frequent_itemsets(bk.read_baskets(to_polars_frame(frame), **options), min_count=1)
    assert_same_rows(bk_spark.frequent_itemsets(frame, min_count=1, **options), local)


def test_case_insensitive_collation_does_not_merge_labels(session):
    rows = [["tea", "Tea"], ["TEA", "tea"]]
    frame = session.createDataFrame([(row,) for row in rows], "items array<string>")
    frame = frame.selectExpr("cast(items as array<string collate UTF8_LCASE>) as `my.items`")
    assert_same_rows(
        bk_spark.frequent_itemsets(frame, min_count=1), bk.frequent_itemsets(rows, min_count=1)
    )


def test_auto_shuffle_partitions_setting_is_supported(baskets, session, monkeypatch):
    original_get = type(session.conf).get
    monkeypatch.setattr(
        type(session.conf),
        "get",
        lambda conf, key, *defaults: (
            "auto" if key.endswith("shuffle.partitions") else original_get(conf, key, *defaults)
        ),
    )
    assert_same_rows(bk_spark.frequent_itemsets(baskets, 0.2), bk.frequent_itemsets(ROWS, 0.2))


@pytest.mark.parametrize("name", bk_spark.__all__)
def test_docstring_is_complete_and_its_example_runs(name, session):
    check_docstring(getattr(bk_spark, name), spark=session)


@pytest.mark.skipif(IS_CONNECT_RUN, reason="The classic session has already run it")
def test_sequences_of_online_retail_equal_sparks_prefix_span(session, data):
    baskets = bk.read_baskets(data / "retail/online_retail.csv.gz")
    frame = baskets.to_polars().with_columns(customer=baskets.customers, time=baskets.times)
    sequences = (
        frame.drop_nulls("customer")
        .group_by("customer", "time")
        .agg(pl.col("items").explode(empty_as_null=False).unique())
        .sort("time")
        .group_by("customer")
        .agg("items")["items"]
    )
    rows = mine_with_spark(session, sequences, 300).rows()
    expected = {(tuple(map(frozenset, events)), count) for events, count in rows}
    result = bk.mine_sequences(baskets, min_count=300)
    assert {(tuple(map(frozenset, events)), count) for events, count in result} == expected
    assert len(result) == len(rows) > len(result.filter("size = 1"))
