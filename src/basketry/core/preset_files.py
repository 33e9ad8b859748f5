"""Write the options of a reading as a preset file. `reading.presets` loads it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

lazy import tomli_w

from basketry.errors import ErrorCode, Options, OutputError
from basketry.runtime.atomic_files import open_atomic
from basketry.runtime.paths import expand_home


def write_preset_file(options: Mapping[str, Any], path: Path, input_paths: Iterable[Path]) -> None:
    """Write `options` to `path`. The path of `products` is made relative to that file."""
    stored = dict(options)
    if isinstance(products := stored.get("products"), str | os.PathLike):
        stored["products"] = Path(
            os.path.relpath(expand_home(products), expand_home(path).parent)
        ).as_posix()
    for name, value in stored.items():
        try:
            tomli_w.dumps({name: value})
        except TypeError:
            raise OutputError(
                Options(**{name: ...}),
                f" is a {type(value).__name__}, which a preset cannot store. Give it as text: SQL for "
                "a condition, or a path for a table.",
                code=ErrorCode.UNSUPPORTED_FORMAT,
            ) from None
    with open_atomic(path, input_paths) as file:
        tomli_w.dump({"options": stored}, file)
