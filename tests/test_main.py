"""The command's process sizes its thread pools before it imports Polars."""

import pytest

PRINT_POOL_SIZE = """
import atexit, sys
from basketry.__main__ import run
atexit.register(lambda: open(result_path, "w").write(str(sys.modules["polars"].thread_pool_size())))
result_path = sys.argv.pop(1)
run()
"""


@pytest.mark.parametrize(
    ("options", "expected_size", "expected_status"),
    [
        ([], 4, 0),
        (["--threads", "1"], 1, 0),
        (["--threads=3"], 3, 0),
        (["--threads", "9"], 4, 0),
        (["--threads", "0"], 4, 2),
    ],
)
def test_threads_bounds_the_polars_pool(
    options, expected_size, expected_status, python, examples, tmp_path
):
    arguments = tmp_path / "size", "itemsets", examples / "textbook.csv", *options
    process = python("-c", PRINT_POOL_SIZE, *arguments, env={"POLARS_MAX_THREADS": "4"})
    assert process.returncode == expected_status, process.stderr
    assert int((tmp_path / "size").read_text()) == expected_size
