import os
import shutil
from pathlib import Path

import pytest

pytest.importorskip("pyspark", minversion="4.3", reason="fractional CPUs need PySpark 4.3")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark needs Java 17", allow_module_level=True)

MINE_ON_SPARK = """
from basketry.spark import frequent_itemsets
from benchmarks.spark import start_local_session
session = start_local_session("local[1]")
baskets = session.createDataFrame([(["jam", "tea"],), (["tea"],)], "items array<string>")
rows = frequent_itemsets(baskets, min_count=2).select("items", "count").collect()
print(session.conf.get("spark.task.cpus"), list(map(tuple, rows)))
"""


def test_fractional_task_cpus_are_supported(python):
    environment = {"PYSPARK_SUBMIT_ARGS": "--conf spark.task.cpus=0.5 pyspark-shell"}
    process = python("-c", MINE_ON_SPARK, env=environment, cwd=Path(__file__).parents[2])
    assert process.stdout == "0.5 [(['tea'], 2)]\n", process.stderr[-2000:]
