"""Parse calendar dates. Every token of a text is a number, a separator or a known word."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Final, NamedTuple

lazy from babel.dates import get_day_names, get_month_names

from basketry.errors import ErrorCode, InputError, Options

LOCALES = (
    "en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "id",
    "ms", "tr", "ro", "ca", "fi", "hu", "ru", "uk", "el",
)  # fmt: skip
"""The languages whose CLDR names of months and weekdays are known. No two disagree on a month.
Polish is omitted, because Croatian and Czech use its names for other months."""
_NAME_FORMS: Final = (("wide", "format"), ("wide", "stand-alone"), ("abbreviated", "format"))
_OTHER_MONTH_NAMES = {"mrz": 3, "maerz": 3, "maa": 3, "aou": 8, "agt": 8, "ags": 8, "setiembre": 9}
_OTHER_WEEKDAY_NAMES = ("tues", "thur", "thurs")
_FILLER_WORDS = (
    "at", "of", "de", "del", "a", "as", "la", "las", "alle", "ore", "le", "den", "um", "om",
    "kl", "klo", "pukul", "\u0433", "\u0440",
)  # fmt: skip
_TOKEN = re.compile(r"([0-9]+)(?:st|nd|rd|th|er|\u00b0)?|([^\W\d_]+(?:-feira)?)|[-/.,\s'@|]+")
_EAST_ASIAN_DATE = re.compile(r"(\d+) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]")
_EAST_ASIAN_WEEKDAY = re.compile(r"\(\w\)|\w曜日|\w요일|(?:星期|周|週)\w")
_YEAR_FIRST_DOTTED = re.compile(r"\d\d\. \d\d?\. \d\d?\.")


class DateCandidates(NamedTuple):
    """The date that a text means in each field order, or None where that order is invalid."""

    day_first: date | None = None
    month_first: date | None = None
    year_first: date | None = None


class CalendarNames(NamedTuple):
    """The normalized month and weekday names of one locale."""

    months: dict[str, int]
    """The month number, from 1, of each name."""
    weekdays: set[str]


class ParsedDates(NamedTuple):
    dates: list[date | None]
    day_first: bool | None
    """Whether the day precedes the month, or None if that was neither given nor needed."""


def parse_dates(texts: list[str], column_description: str, day_first: bool | None) -> ParsedDates:
    """Parse the distinct `texts` of a column in one field order. Invalid texts become None.

    If `day_first` is None, the order is inferred. Raise `InputError` if several orders fit all
    valid texts and give different dates, or if none fits.
    """
    candidates = [parse_date_candidates(text) for text in texts]
    by_day, by_month, by_year = (
        [candidate[order] for candidate in candidates] for order in range(3)
    )
    if day_first is not None:
        return ParsedDates(by_day if day_first else by_month, day_first)
    valid = {
        text: candidate for text, candidate in zip(texts, candidates, strict=True) if any(candidate)
    }
    fitting_orders = [dates for dates in (by_day, by_month) if sum(map(bool, dates)) == len(valid)]
    # Days that are mistaken for two-digit years spread the dates over a far longer period.
    span = _compute_span_days(by_year)
    implausible_span = min(max(1825, 3 * span), max(300, 30 * span))
    if sum(map(bool, by_year)) == len(valid) and all(
        _compute_span_days(dates) > implausible_span for dates in fitting_orders
    ):
        return ParsedDates(by_year, None)
    ambiguous = [
        text for text, candidate in valid.items() if candidate.day_first != candidate.month_first
    ]
    is_dotted = all("." in text for text in ambiguous)  # no locale writes month.day.year
    if len(fitting_orders) == 1 or (fitting_orders and is_dotted):
        return ParsedDates(fitting_orders[0], fitting_orders[0] is by_day if ambiguous else None)
    if fitting_orders:
        raise InputError(
            f'{column_description} has dates such as "{ambiguous[0]}", whose order of day and '
            "month is ambiguous. Add ",
            Options(day_first=True),
            " or ",
            Options(day_first=False),
            ".",
            code=ErrorCode.AMBIGUOUS_DATE_ORDER,
        )
    not_month_first = next(text for text, candidate in valid.items() if not candidate.month_first)
    not_day_first = next(text for text, candidate in valid.items() if not candidate.day_first)
    raise InputError(
        f'{column_description} has the dates "{not_month_first}" and "{not_day_first}", which no '
        "single order of day and month fits. Export all dates in one format.",
        code=ErrorCode.INVALID_TIME,
    )


def parse_date_candidates(text: str) -> DateCandidates:
    """Return the dates that `text` may mean. All are None if any part of it is not understood."""
    text = _EAST_ASIAN_WEEKDAY.sub("", text).strip().removesuffix("Z")
    if match := _EAST_ASIAN_DATE.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return DateCandidates(*[_build_date(*match.groups())] * 3)
    tokens = _TOKEN.findall(normalized := _normalize_words(text))
    numbers = [number for number, _ in tokens if number]
    if _TOKEN.sub("", normalized) or len(numbers) not in (2, 3):
        return DateCandidates()
    words = [word for _, word in tokens if word and word not in _FILLER_WORDS]
    months = [word for word in words if _find_month(word)][-1:] if len(numbers) == 2 else []
    for month in months:  # in "mar. 15 oct. 2024", "mar" is Tuesday
        words.remove(month)
    if len(numbers) + len(months) != 3 or not all(map(_is_weekday, words)):
        return DateCandidates()
    if months:
        day, year = sorted(numbers, key=lambda number: len(number) == 4)
        month_number = _find_month(months[0])
        year_last = _build_date(year, month_number, day)
        year_first = year_last if len(year) == 4 else _build_date(day, month_number, year)
        return DateCandidates(year_last, year_last, year_first)
    first, second, third = numbers
    if len(first) == 4 or _YEAR_FIRST_DOTTED.fullmatch(text):
        return DateCandidates(*[_build_date(first, second, third)] * 3)
    return DateCandidates(
        _build_date(third, second, first),
        _build_date(third, first, second),
        _build_date(first, second, third),
    )


def _normalize_words(text: str) -> str:
    """Case-fold `text` and remove its diacritics."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def _find_month(word: str) -> int:
    """Return the number of the month that `word` names, or 0. Locales are loaded only as needed."""
    if word in load_calendar_names("en").weekdays:
        return 0
    numbers = (load_calendar_names(locale).months.get(word) for locale in LOCALES)
    return _OTHER_MONTH_NAMES.get(word) or next(filter(None, numbers), 0)


def _is_weekday(word: str) -> bool:
    return word in _OTHER_WEEKDAY_NAMES or any(
        word in load_calendar_names(locale).weekdays for locale in LOCALES
    )


@cache
def load_calendar_names(locale: str) -> CalendarNames:
    """Load the wide and abbreviated CLDR names of `locale`."""

    def normalize_name(name: str) -> str:
        return _normalize_words(name).split()[-1].rstrip(".")  # Catalan has "de gener"

    names = CalendarNames({}, set())
    for form in _NAME_FORMS:
        months, weekdays = (
            get_names(*form, locale) for get_names in (get_month_names, get_day_names)
        )
        names.months.update({normalize_name(name): number for number, name in months.items()})
        names.weekdays.update(normalize_name(name) for name in weekdays.values() if len(name) > 1)
    return names


def _build_date(year: str, month: str | int, day: str) -> date | None:
    """Return the date, or None if it is invalid or outside the years 1900 to 2200.

    A two-digit `year` is in 1980 to 2049. 50 to 79 are rejected, since they may be Buddhist-era years.
    """
    with suppress(ValueError, OverflowError):
        if len(year) == 2 and not 50 <= int(year) < 80:
            return date(int(year) + (2000 if int(year) < 50 else 1900), int(month), int(day))
        if len(year) == 4 and 1900 <= int(year) <= 2200:
            return date(int(year), int(month), int(day))
    return None


def _compute_span_days(dates: list[date | None]) -> int:
    valid = list(filter(None, dates))
    return (max(valid) - min(valid)).days if valid else 0
