"""basketry.spark against Spark's own FPGrowth, in one warm session."""

import os
import sys

import polars as pl

from benchmarks.datasets import is_available, load_dataset
from benchmarks.measuring import MarkdownTable, measure_best_time


def start_local_session(master, connect=False):
    """Start Spark on this machine, bound to loopback."""
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "4",
    }
    if connect:
        settings["spark.connect.grpc.binding.address"] = "127.0.0.1"
    builder = (
        SparkSession.builder.remote(master) if connect else SparkSession.builder.master(master)
    )
    return builder.config(map=settings).getOrCreate()


def _read_shuffle_bytes(session):
    """Return the bytes that all executors have written to shuffles so far."""
    executors = session.sparkContext._jsc.sc().statusStore().executorList(True)
    return sum(executors.apply(i).totalShuffleWrite() for i in range(executors.size()))


def benchmark_spark():
    """Itemsets on local[2], from a cached DataFrame to a count and a sum over every row."""
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import functions as sql

    from basketry.spark import frequent_itemsets

    session = start_local_session("local[2]")
    session.sparkContext.setLogLevel("OFF")

    def compute_digest(frame, count_column):
        """Return the row count and a checksum, which forces every row to be computed."""
        return tuple(
            frame.agg(sql.count("*"), sql.sum(sql.col(count_column) * sql.size("items"))).first()
        )

    table = MarkdownTable(
        "Spark",
        "Case",
        "Itemsets",
        "basketry",
        "FPGrowth",
        "Ratio",
        "Shuffled bytes per item: default, 16, 200 groups",
    )
    # FPGrowth fails on Online Retail, and can crash the JVM, so that case is last.
    cases = [("retail", 9), ("T10I4D100K", 10), ("quest-sparse", 100), ("Online Retail", 60)]
    for name, count in (case for case in cases if is_available(case[0])):
        rows = pl.DataFrame({"items": load_dataset(name).read_lists()}).select(
            pl.col("items").list.unique()
        )
        frame = session.createDataFrame(rows.to_arrow()).repartition(2).cache()
        frame.count()

        def run_basketry(groups=None):
            return compute_digest(frequent_itemsets(frame, min_count=count, groups=groups), "count")

        def run_fpgrowth():
            return compute_digest(
                FPGrowth(minSupport=(count - 0.5) / len(rows)).fit(frame).freqItemsets, "freq"
            )

        seconds, digest = measure_best_time(run_basketry, 0, 4)
        shuffle_cells = []
        for groups in (None, 16, 200):
            initial_bytes = _read_shuffle_bytes(session)
            run_basketry(groups)
            shuffle_cells.append(
                f"{(_read_shuffle_bytes(session) - initial_bytes) / rows['items'].list.len().sum():.1f}"
            )
        try:
            baseline_seconds, baseline_digest = measure_best_time(run_fpgrowth, 0)
        except Exception as error:
            failure = "stack overflow" if "StackOverflow" in str(error) else type(error).__name__
            table.print_row(
                f"{name} {count}",
                f"{digest[0]:,}",
                f"{seconds:.2f} s",
                failure,
                "",
                ", ".join(shuffle_cells),
            )
            continue
        if digest != baseline_digest:
            raise SystemExit(
                f"{name}: basketry gives {digest}, and FPGrowth gives {baseline_digest}."
            )
        table.print_row(
            f"{name} {count}",
            f"{digest[0]:,}",
            f"{seconds:.2f} s",
            f"{baseline_seconds:.1f} s",
            table.record_speedup(baseline_seconds, seconds),
            ", ".join(shuffle_cells),
        )
    table.print_speedup_summary()
