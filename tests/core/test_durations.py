"""Parsing of durations."""

from datetime import timedelta

import pytest

from basketry.core.durations import parse_duration


@pytest.mark.parametrize(
    ("value", "hours"),
    [("2d", 48), (" 1 Week ", 168), ("1.5h", 1.5), ("30min", 0.5), (timedelta(hours=3), 3)],
)
def test_units(value, hours):
    assert parse_duration("within", value) == timedelta(hours=hours)
