"""Expansion and validation of user-supplied paths."""

import os
from collections.abc import Iterable
from pathlib import Path

from basketry.errors import ErrorCode, OutputError

STANDARD_INPUT, STANDARD_OUTPUT = Path("/dev/stdin"), Path("/dev/stdout")


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~` that names a home directory. Any other, as in `~$book.xlsx`, is kept."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises there)


def reject_input_as_output(input_paths: Iterable[Path], output_path: Path) -> None:
    """Raise `OutputError` if `output_path` is the same file as one of `input_paths`, links included."""
    target = expand_home(output_path)
    input_files = filter(os.path.isfile, map(expand_home, input_paths))
    if os.path.isfile(target) and any(map(target.samefile, input_files)):  # noqa: PTH113 (never raises)
        raise OutputError(
            f"The output file {output_path} is also the input. Write to another path.",
            code=ErrorCode.OUTPUT_IS_INPUT,
        )
