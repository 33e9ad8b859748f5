import errno
import io
import os
import subprocess
import sys

import polars as pl
import pytest

requires_posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX pipes")
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
COMMAND = [sys.executable, "-m", "basketry"]
TEXT = "a,b\nb\na,b\n"


def open_broken_pipe():
    """Return the write end of a pipe whose read end is closed."""
    reader, writer = os.pipe()
    os.close(reader)
    return os.fdopen(writer, "wb")


def test_pipe_gets_all_rows_as_csv_and_stderr_gets_the_summary(command, examples):
    status, stdout, stderr = command(
        "rules", examples / "textbook.csv", "--min-support", "50%", "--min-confidence", "0.8"
    )
    assert (status, len(pl.read_csv(io.StringIO(stdout)))) == (0, 5)
    assert "6 baskets" in stderr.splitlines()[0]
    assert stderr.splitlines()[-1].startswith("5 rules. Took ")


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
def test_terminal_gets_the_first_rows_with_control_characters_escaped(write_file):
    import pty

    chunks = []
    path = write_file("[bold]x,\x1b[2Jowned\x07\n[bold]x\nz\n")
    pty.spawn(
        [
            sys.executable,
            "-m",
            "basketry",
            "itemsets",
            str(path),
            "--min-count",
            "1",
            "--rows",
            "2",
        ],
        lambda fd: chunks.append(os.read(fd, 4096)) or chunks[-1],
    )
    text = b"".join(chunks).decode()
    assert "2 of 4 itemsets" in text
    assert "[bold]x" in text
    assert "\\u001b[2Jowned" in text


@requires_posix
def test_a_closed_standard_error_does_not_stop_the_output(write_file, tmp_path):
    with open_broken_pipe() as pipe:
        arguments = ["itemsets", write_file(TEXT), "-o", tmp_path / "out.csv"]
        assert subprocess.run([*COMMAND, *arguments], stdout=pipe, stderr=pipe).returncode == 0
    assert len(pl.read_csv(tmp_path / "out.csv")) == 3


@requires_linux
@pytest.mark.parametrize("name", ["itemsets", "profile", "explain --markdown"])
def test_failed_write_to_stdout_gives_a_nonzero_status(name, write_file):
    arguments = [*COMMAND, *name.split(), write_file(TEXT)]
    with open_broken_pipe() as pipe, open("/dev/full", "wb") as full:  # noqa: PTH123
        closed, failed = (
            subprocess.run(arguments, stdout=stream, stderr=subprocess.PIPE, text=True)
            for stream in (pipe, full)
        )
    assert (closed.returncode, failed.returncode) == (141, 2)
    assert os.strerror(errno.ENOSPC) in failed.stderr.splitlines()[-1]
    assert "Error" not in closed.stderr + failed.stderr


def test_einval_on_windows_is_a_broken_pipe(command, examples, monkeypatch):
    def raise_einval(_):
        monkeypatch.setattr("sys.platform", "win32")
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("basketry.output.text_files.iter_csv_bytes", raise_einval)
    assert command("itemsets", examples / "text*.csv")[0] == 141
