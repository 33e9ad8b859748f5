"""Parse options that are durations, such as "60d"."""

import re
from datetime import timedelta

from basketry.errors import OptionError

_SECONDS_BY_UNIT = {
    name: seconds
    for seconds, names in {
        1: ("s", "second", "seconds"),
        60: ("min", "minute", "minutes"),
        3600: ("h", "hour", "hours"),
        86_400: ("d", "day", "days"),
        604_800: ("w", "week", "weeks"),
    }.items()
    for name in names
}
_DURATION_PATTERN = re.compile(r"\s*(\d{1,8}(?:\.\d+)?)\s*([a-z]+)\s*")


def parse_duration(option: str, value: object) -> timedelta:
    """Return `value`, which is a positive `timedelta` or text with a unit. Raise `OptionError` otherwise."""
    duration = value
    match = _DURATION_PATTERN.fullmatch(value.lower()) if isinstance(value, str) else None
    if match and match[2] in _SECONDS_BY_UNIT:
        duration = timedelta(seconds=float(match[1]) * _SECONDS_BY_UNIT[match[2]])
    if not isinstance(duration, timedelta) or duration <= timedelta():
        raise OptionError.from_invalid_value(
            option, value, 'a positive duration with a unit, such as "30d" or "8w"'
        )
    return duration
