"""Render the options in the library's messages as command-line flags."""

import shlex

from basketry.errors import Message, Options

_NEGATABLE_FLAGS = ("header", "day-first", "merge-labels")
"""False is `--no-NAME` for these. For any other option it disables a role, as `--NAME none`."""
_SPECIAL_IN_DOUBLE_QUOTES = '"$`\\!'


def render_flags(text: str) -> str:
    """Render the options of a `Message` as flags, such as `min_count=5` as `--min-count 5`."""
    return text.render(_format_flags) if isinstance(text, Message) else text


def _format_flags(options: Options) -> str:
    return " ".join(
        _format_flag(name.replace("_", "-"), value) for name, value in options.values.items()
    )


def _format_flag(name: str, value: object) -> str:
    """Format `--name` with `value`, quoted for a shell. A list repeats the flag; `...` has no value.

    True gives `--name`. False gives `--no-name` for `_NEGATABLE_FLAGS`, and otherwise `--name
    none`.
    """
    if value is False:
        return f"--no-{name}" if name in _NEGATABLE_FLAGS else f"--{name} none"
    if value is ... or value is True:
        return f"--{name}"
    if isinstance(value, list | tuple):
        return " ".join(_format_flag(name, element) for element in value)
    text = str(value).replace("\t", "tab") if name == "separator" else str(value)
    is_number = text.lstrip("-").rstrip("%").replace(".", "", 1).isdecimal()
    if is_number:
        return f"--{name} {text}"
    if set(text).isdisjoint(_SPECIAL_IN_DOUBLE_QUOTES):
        return f'--{name} "{text}"'
    return f"--{name} {shlex.quote(text)}"
