"""Atomic file replacement that leaves no temporary file behind."""

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import polars as pl

from basketry.errors import OutputError, describe_exception
from basketry.runtime.paths import expand_home, reject_input_as_output

_DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")


@contextmanager
def open_atomic(
    path: Path, inputs: Iterable[Path], *, needs_seek: bool = False
) -> Iterator[IO[bytes]]:
    """Yield a binary file whose content goes to `path`, which must not be one of `inputs`.

    A regular file is replaced only if the block raises no exception. A pipe or a device is written
    directly or, with `needs_seek`, copied from a temporary file when the block ends.
    """
    reject_input_as_output(inputs, path)
    target = expand_home(path)
    try:
        if _is_regular_or_missing(target):
            with _open_replacement(target.resolve()) as file:
                yield file
        elif needs_seek:
            with target.open("wb") as stream, tempfile.TemporaryFile() as file:
                yield file
                file.seek(0)
                shutil.copyfileobj(file, stream)
        else:
            with target.open("wb") as stream:
                yield stream
    except (OSError, pl.exceptions.PolarsError) as error:
        raise OutputError(f"Cannot write {path}: {describe_exception(error)}.") from error


def _is_regular_or_missing(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except FileNotFoundError:
        return True


@contextmanager
def _open_replacement(target: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file with the permissions of `target`, and rename it to that on success."""
    temporary_path = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with _open_anonymous_file(target.parent) or temporary_path.open("xb+") as file:
            if target.exists():
                os.chmod(file.name, stat.S_IMODE(target.stat().st_mode))  # noqa: PTH101
            yield file
            file.flush()
            os.fsync(file.fileno())
            if isinstance(descriptor := file.name, int):
                # Python calls linkat(), which follows the symbolic link, only if given a dir_fd.
                source = _DESCRIPTOR_DIRECTORY / str(descriptor)
                os.link(source, temporary_path, src_dir_fd=descriptor)
        temporary_path.replace(target)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _open_anonymous_file(directory: Path) -> IO[bytes] | None:
    """Open an `O_TMPFILE` file, which even a killed process does not leave behind.

    Return None if the platform (any but Linux) or the file system does not support it.
    """
    if hasattr(os, "O_TMPFILE") and _DESCRIPTOR_DIRECTORY.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(directory, os.O_TMPFILE | os.O_RDWR, 0o666), "rb+")
    return None
