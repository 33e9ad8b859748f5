"""No input is overwritten, and no partial file remains."""

import io
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import basketry as bk
from basketry.errors import ErrorCode

requires_posix = pytest.mark.skipif(os.name != "posix", reason="it needs pipes, links and signals")
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc or /dev/full")
COMMAND = [sys.executable, "-m", "basketry"]
BASKETS_TEXT = "a,b\nb\na,b\n"


def send_signal_while_writing(arguments, signal_number, tmp_path, delay_seconds):
    """Signal a process `delay_seconds` after it opens its output. Return its exit status and files."""
    (directory := tmp_path / "out").mkdir()
    env = os.environ | {"TMPDIR": str(directory)}
    with subprocess.Popen(arguments, cwd=directory, env=env, stderr=subprocess.DEVNULL) as process:
        descriptors = f"/proc/{process.pid}/fd"
        while not any(
            os.path.realpath(f.path).startswith(str(directory)) for f in os.scandir(descriptors)
        ):
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(delay_seconds)
        process.send_signal(signal_number)
        try:
            return process.wait(30), list(directory.iterdir())
        finally:
            process.kill()


def test_writing_over_an_input_raises_and_leaves_it_unchanged(write_file, tmp_path):
    path, exercise_path = write_file(BASKETS_TEXT), write_file(BASKETS_TEXT, "exercise.txt")
    pl.DataFrame({"items": [["a", "b"]] * 3}).write_parquet(
        parquet_path := tmp_path / "lists.parquet"
    )
    parquet_bytes, rules = parquet_path.read_bytes(), bk.association_rules([["a", "b"]] * 2)
    with path.open() as stream:
        stream_baskets = bk.read_baskets(stream)
    for write, target in [
        (bk.frequent_itemsets(path).write, path),
        (bk.frequent_itemsets(stream_baskets).head(1).write, path),
        (bk.association_rules(bk.frequent_itemsets(bk.read_baskets(path)[:2])).write, path),
        (rules.evaluate(path).write, path),
        (rules.with_examples(path).write, path),
        (bk.compare_groups({"x": exercise_path, "y": path}).write, path),
        (bk.explain(exercise_path).write, exercise_path),
        (bk.profile(exercise_path).write, exercise_path),
        (bk.Recommender.fit(parquet_path).evaluate(exercise_path).write, exercise_path),
        (bk.Recommender.fit(parquet_path).save, parquet_path),
    ]:
        with pytest.raises(bk.OutputError, match=re.escape(target.name)):
            write(target)
    assert (path.read_text(), exercise_path.read_text(), parquet_path.read_bytes()) == (
        BASKETS_TEXT,
        BASKETS_TEXT,
        parquet_bytes,
    )


@requires_posix
@pytest.mark.parametrize(
    ("suffix", "read"),
    [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("xlsx", pl.read_excel)],
)
def test_named_pipe_is_written_and_not_replaced(suffix, read, tmp_path):
    os.mkfifo(pipe := tmp_path / f"pipe.{suffix}")
    with ThreadPoolExecutor() as pool:
        content = pool.submit(pipe.read_bytes)
        bk.frequent_itemsets([["a", "b"]], min_count=1).write(pipe)
    assert len(read(io.BytesIO(content.result()))) > 0
    assert pipe.is_fifo()


@requires_posix
def test_unwritable_path_raises_output_error_and_creates_no_file(tmp_path):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    (tmp_path / "directory.csv").mkdir()
    for name in (
        "loop.csv",
        "loop.csv/a.csv",
        "directory.csv",
        "x" * 300 + ".csv",
        "x/" * 3000 + "a.csv",
    ):
        with pytest.raises(bk.OutputError) as error:
            bk.frequent_itemsets([["a"]]).write(tmp_path / name)
        assert error.value.code == ErrorCode.WRITE_FAILED
    assert len(list(tmp_path.iterdir())) == 2


@requires_posix
def test_replacement_preserves_permissions_and_symbolic_links(write_file, tmp_path):
    (path := write_file("old")).chmod(0o600)
    (tmp_path / "link.csv").symlink_to(path)
    bk.frequent_itemsets([["a"]], min_count=1).write(tmp_path / "link.csv")
    assert (path.stat().st_mode & 0o777, path.read_text()[:5]) == (0o600, "items")


@requires_linux
@pytest.mark.parametrize(
    ("suffix", "item_count", "signal_number"),
    [
        ("csv", 32, signal.SIGTERM),
        ("parquet", 32, signal.SIGTERM),
        ("xlsx", 19, signal.SIGTERM),
        ("xlsx", 19, signal.SIGINT),
    ],
)
def test_signalled_command_leaves_no_file(suffix, item_count, signal_number, write_file, tmp_path):
    path = write_file(" ".join(map(str, range(item_count))), "a.dat")
    options = f"--min-count 1 --max-results none --no-ordered -o out.{suffix}".split()
    arguments = [*COMMAND, "itemsets", path, *options]
    assert send_signal_while_writing(arguments, signal_number, tmp_path, 1) == (
        128 + signal_number,
        [],
    )


@requires_linux
def test_killed_host_process_leaves_no_file(tmp_path):
    script = "import basketry as bk; bk.frequent_itemsets([range(17)], min_count=1).write('a.xlsx')"
    status, remaining_files = send_signal_while_writing(
        [sys.executable, "-c", script], signal.SIGTERM, tmp_path, 0.3
    )
    assert (status, remaining_files) == (-signal.SIGTERM, [])
