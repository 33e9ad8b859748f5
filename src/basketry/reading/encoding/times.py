"""Parse timestamps and times of day. A text that matches only in part is invalid."""

from datetime import timedelta
from typing import NamedTuple

import polars as pl

from basketry.errors import ErrorCode, InputError, Options
from basketry.reading.encoding.dates import parse_date_candidates, parse_dates

TIMESTAMP_DTYPE = pl.Datetime("us")
_AM = r"a\.?\s?m\.?|上午|早上|清晨|凌晨|午前|오전"
_PM = r"p\.?\s?m\.?|下午|晚上|午後|오후"
_MERIDIEM_PREFIX = rf"(?:(?<am_before>{_AM})|(?<pm_before>{_PM}))\s*"
_MERIDIEM_SUFFIX = rf"\s*(?:(?<am>{_AM}|s?a\b)|(?<pm>{_PM}|p\b|ch\b)|uhr|น\.|h(?:rs?|s)?\b\.?)?"
_ZONE_NAME = (
    "[PMCE][SD]?T|AK[SD]T|HST|[AN][SD]T|BST|IST|[CEW]ES?T|MES?Z|MSK|[JK]ST|SGT|HKT|ICT|PHT|WIB|WITA?"
    r"|A[ECW][SD]T|NZ[SD]T|SAST|[EWC]AT|BRT|ART|CL[S]?T|COT|PET|TRT|MYT|PKT|GST|NPT"
    r"|\[?(?:Africa|America|Asia|Australia|Europe|Pacific|Atlantic|Indian|US|Canada|Etc)/[\w/]+\]?"
)
_ZONE = (
    r"\s*(?<zone>(?:z|utc|gmt)?\s*(?:[+-]\d\d?(?::?\d\d)?)?)"
    rf"(?:\s*(?:{_ZONE_NAME}))?(?<zone_comment>\s\([^()]*\))?"
)
"""An optional UTC offset, then an optional zone name. The name is accepted but implies no offset."""
_FRACTION = r"(?:[.,:](?<fraction>\d+))?"
_CLOCK_PATTERNS = (
    # 14:30, 14h30 and 14時30分, before, after or inside the date
    rf"(?<before>.*?(?:[\s,_]|\dT|\d:|日|일)|)??(?:{_MERIDIEM_PREFIX})?"
    r"(?<hour>\d\d?)[:h時时시] ?(?<minute>\d\d)"
    rf"(?:[:分분] ?(?<second>\d\d){_FRACTION}[秒초]?|[分분])?{_MERIDIEM_SUFFIX}{_ZONE}(?<after>,?\s.*?)??"
    rf"(?:\s(?:{_ZONE_NAME}|utc|gmt))?",
    # 14.30 and 14.30.00, which could be a date, so only after one
    rf"(?<before>.*\d\D+\d.*?[\s,T-])(?:{_MERIDIEM_PREFIX})?(?<hour>\d\d?)\.(?<minute>\d\d)"
    rf"(?:\.(?<second>\d\d){_FRACTION})?{_MERIDIEM_SUFFIX}{_ZONE}(?<after>)",
    # ISO 8601's basic format: 20240131T143000
    rf"(?<before>\d{{8}}[T _])(?:{_MERIDIEM_PREFIX})?(?<hour>\d\d)(?<minute>\d\d)"
    rf"(?:(?<second>\d\d){_FRACTION})?{_MERIDIEM_SUFFIX}{_ZONE}(?<after>)",
)
"""All patterns have the same named groups. `before` and `after` concatenate to the date."""
_DOTTED_CLOCK = r"^(\d\d?)\.(\d\d)(?:\.(\d\d))?\b"
_WORKBOOK_EPOCH_DATE = "^$|^1899-12-3[01]$|^190[04]-01-01$"
"""The date part of a spreadsheet cell that holds only a time of day."""
_EXCEL_EPOCH_DAYS = 25_569
"""The serial day number of 1970-01-01."""
_PLAUSIBLE_UNIX_SECONDS = (3e8, 4e9)
"""From 1979 to 2096."""
_MAX_STEP_NUMBER = 19_000_000
_ISO_FORMATS = "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f"


class ParsedTimes(NamedTuple):
    local: pl.Series
    """Wall-clock times, or UTC if the offsets in the column differ by more than an hour."""
    utc: pl.Series | None = None
    """The same instants in UTC, or None if the source gives no offset."""
    day_first: bool | None = None
    """Whether the day precedes the month, or None if that was neither given nor needed."""


def parse_times(values: pl.Series, column_description: str, day_first: bool | None) -> ParsedTimes:
    """Parse `values` as timestamps. Raise `InputError` if a non-null value is invalid."""
    times = parse_times_or_null(values, column_description, day_first)
    if len(invalid := values.filter(times.local.is_null() & values.is_not_null())):
        example = invalid.sort()[0]
        raise InputError(
            f'{column_description} has "{example}", which is not a date. '
            "If it marks a missing value, add ",
            Options(missing=str(example)),
            ".",
            code=ErrorCode.INVALID_TIME,
        )
    return times


def parse_step_numbers(values: pl.Series) -> pl.Series | None:
    """Return `values` as integers if they are whole numbers and most are implausible as times."""
    if values.dtype.is_temporal():
        return None
    numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
    if not 0 < numbers.count() == values.count() or (numbers % 1 != 0).any():
        return None
    distinct = numbers.drop_nulls().unique()
    # A larger number may be a malformed date such as 20241399, which must stay an error.
    if (distinct.abs() >= _MAX_STEP_NUMBER).any() or 2 * _parse_numeric_times(
        distinct
    ).local.count() > len(distinct):
        return None
    return numbers.cast(pl.Int64)


def is_time_column(texts: pl.Series) -> bool:
    """Return whether at least 90% of the first 100 non-null `texts` are dates in any field order."""
    head = texts.drop_nulls().head(100)
    if head.str.contains(r"\d\D+\d|\d{8}").sum() < 0.9 * len(head):
        return False
    are_dates = [any(parse_date_candidates(text)) for text in split_timestamps(head)["date"]]
    return sum(are_dates) >= 0.9 * len(are_dates) > 0


def parse_times_leniently(values: pl.Series) -> pl.Series:
    """Parse `values` in the day and month order that gives the fewest nulls. Invalid ones are null."""
    candidates = (parse_times_or_null(values, "", day_first).local for day_first in (True, False))
    return min(candidates, key=pl.Series.null_count)


def parse_times_of_day(values: pl.Series) -> pl.Series:
    """Parse times of day as durations since midnight. Invalid `values` become null.

    A number in [0, 1) is a fraction of a day, as in a spreadsheet.
    """
    if values.dtype in (pl.Time, pl.Duration):
        return values.cast(pl.Duration("us"))
    numbers = values.cast(pl.Float64, strict=False)
    texts = values.cast(pl.String)
    if values.dtype == pl.String and not (numbers.count() and (numbers < 1).all()):
        texts = texts.str.replace(_DOTTED_CLOCK, "$1:$2:$3").str.replace(r":(\D|$)", "$1")
        numbers = numbers.clear(len(numbers))
    microseconds = (numbers.set((numbers < 0) | (numbers >= 1), None) * 86_400).round() * 1e6
    parts = split_timestamps(texts)
    has_no_date = parts["date"].str.contains(_WORKBOOK_EPOCH_DATE).fill_null(False)
    return (
        parts["clock"]
        .set(~has_no_date, None)
        .fill_null(microseconds.cast(pl.Int64, strict=False).cast(pl.Duration("us")))
    )


def parse_times_or_null(
    values: pl.Series, column_description: str, day_first: bool | None
) -> ParsedTimes:
    """Parse `values` of any dtype as timestamps. Invalid ones become null.

    Raise `InputError` if `day_first` is None and the texts do not determine one field order.
    """
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        local, utc = (
            zoned.dt.replace_time_zone(None).cast(TIMESTAMP_DTYPE)
            for zoned in (values, values.dt.convert_time_zone("UTC"))
        )
        return ParsedTimes(local, utc)
    if values.dtype in (pl.Date, pl.Datetime):
        return ParsedTimes(values.cast(TIMESTAMP_DTYPE))
    texts = values.cast(pl.String)
    numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if 2 * numbers.count() > texts.count():
        return _parse_numeric_times(numbers)
    if texts.str.contains(r"^(19|20)\d\d-").all():
        for iso_format in _ISO_FORMATS:
            times = texts.str.strptime(TIMESTAMP_DTYPE, iso_format, strict=False)
            if times.count() == texts.count():
                return ParsedTimes(times)
    return _parse_text_times(texts, column_description, day_first)


def _parse_numeric_times(numbers: pl.Series) -> ParsedTimes:
    """Parse 20240131 and 202401310930, spreadsheet serial days, or Unix times in s, ms, us or ns."""
    digits = numbers.cast(pl.String).str.extract(r"^((?:19|20)\d{6}(?:\d{4}|\d{6})?)\.0$")
    if 2 * digits.count() > numbers.count():
        padded = digits.str.pad_end(14, "0")
        return ParsedTimes(padded.str.strptime(TIMESTAMP_DTYPE, "%Y%m%d%H%M%S", strict=False))
    median = float(numbers.median() or 0)  # type: ignore[arg-type]
    is_serial_day = median < 1e5
    if is_serial_day:
        seconds = ((numbers - _EXCEL_EPOCH_DAYS) * 86_400).round()
    else:
        seconds = numbers / next((unit for unit in (1e9, 1e6, 1e3) if median > 1e8 * unit), 1)
    seconds = seconds.set(~seconds.is_between(*_PLAUSIBLE_UNIX_SECONDS).fill_null(False), None)
    timestamps = (
        (seconds * 1e3).round().cast(pl.Int64).cast(pl.Datetime("ms")).cast(TIMESTAMP_DTYPE)
    )
    return ParsedTimes(timestamps, None if is_serial_day else timestamps)


def split_timestamps(texts: pl.Series) -> pl.DataFrame:
    """Split `texts` into the columns `date` (text), `clock` and UTC `offset` (durations).

    A text without a valid time of day goes into `date` whole, so that the date parser rejects it
    if it has a malformed one.
    """
    text = texts.str.normalize("NFKC").str.strip_chars()
    groups = text.str.extract_groups(f"(?i)^{_CLOCK_PATTERNS[0]}$")
    for pattern in _CLOCK_PATTERNS[1:]:
        if (is_unmatched := groups.struct["hour"].is_null() & text.is_not_null()).any():
            groups = text.str.extract_groups(f"(?i)^{pattern}$").zip_with(is_unmatched, groups)
    hour, minute, second = (
        pl.col(name).cast(pl.Int64, strict=False) for name in ("hour", "minute", "second")
    )
    is_am, is_pm = (
        pl.coalesce(meridiem, f"{meridiem}_before").is_not_null() for meridiem in ("am", "pm")
    )
    fraction = ("0." + pl.col("fraction")).cast(pl.Float64, strict=False).fill_null(0)
    seconds = (
        3600 * pl.when(is_am | is_pm).then(hour % 12 + 12 * is_pm).otherwise(hour)
        + 60 * minute
        + second.fill_null(0)
        + fraction
    )
    zone = pl.col("zone").str.strip_chars()
    zone_hours, zone_minutes = (
        zone.str.extract(r"[+-](\d\d?):?(\d\d)?$", group).cast(pl.Int64).fill_null(0)
        for group in (1, 2)
    )
    is_iso = pl.col("before").fill_null("").str.ends_with("T") | second.is_not_null()
    is_range = ~is_iso & zone.str.contains(r"^-\d\d?(:\d\d)?$") & (zone_hours > hour)  # 9:00-10:00
    is_valid = (
        (seconds <= 86_400)
        & (hour <= pl.when(is_am).then(12).otherwise(24))
        & (minute < 60)
        & (second.fill_null(0) <= 60)
        & ~(is_am & is_pm)
        & (zone_hours <= 14)
        & (zone_minutes < 60)
        & ~is_range
        & (pl.col("zone_comment").is_null() | (zone != ""))
    )
    zone_sign = 1 - 2 * zone.str.contains("-").cast(pl.Int64)
    before = pl.col("before").fill_null("").str.replace(r"(?i)(\d)[T:]$", "$1")
    return groups.struct.unnest().select(
        date=pl.when(is_valid)
        .then((before + pl.col("after").fill_null("")).str.strip_chars(" ,_-"))
        .otherwise(text),
        clock=pl.duration(microseconds=pl.when(is_valid).then(seconds * 1e6).round()),
        offset=pl.duration(
            minutes=pl.when(zone != "").then(zone_sign * (60 * zone_hours + zone_minutes))
        ),
    )


def _parse_text_times(
    texts: pl.Series, column_description: str, day_first: bool | None
) -> ParsedTimes:
    """Parse timestamp `texts`. Offsets within an hour of each other are one zone's daylight saving."""
    parts = split_timestamps(texts)
    date_texts = parts["date"].drop_nulls().unique().sort()
    dates, day_first = parse_dates(date_texts.to_list(), column_description, day_first)
    midnights = parts["date"].replace_strict(
        date_texts, pl.Series(dates, dtype=pl.Date), default=None
    )
    local = midnights.cast(TIMESTAMP_DTYPE) + parts["clock"].fill_null(timedelta())
    if not len(offsets := parts["offset"].drop_nulls().unique()):
        return ParsedTimes(local, day_first=day_first)
    utc = local - parts["offset"].fill_null(timedelta())
    is_one_zone = (offsets - offsets.min()).dt.total_minutes().max() <= 60  # type: ignore[operator]
    return ParsedTimes(local if is_one_zone else utc, utc, day_first)
