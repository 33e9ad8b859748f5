"""What a sample shows about one column, and about which columns determine which."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from basketry.core.arrow import compute_dense_ranks
from basketry.reading.encoding.numbers import NumberUnits, parse_numbers
from basketry.reading.encoding.times import (
    is_time_column,
    parse_times_leniently,
    parse_times_of_day,
)
from basketry.reading.options import NULL_WORDS
from basketry.reading.vocabulary import NamePattern, parse_concepts
from basketry.runtime.array_types import BoolArray, FloatArray, Int64Array

SECONDS_PER_DAY = 86_400
MIN_EVIDENCE = 5
"""The fewest pairs of rows from which a rule concludes that a dependency holds."""
_MIN_PARSED_FRACTION = 0.98


class Partition:
    """The rows of a sample in groups, such as those with one value. The code -1 is no group."""

    def __init__(self, codes: Int64Array) -> None:
        self.codes = codes
        order = np.argsort(codes, kind="stable")
        order = order[codes[order] >= 0]
        is_repeat = codes[order[1:]] == codes[order[:-1]]
        self.repeats, self.predecessors = order[1:][is_repeat], order[:-1][is_repeat]
        """The rows whose group occurred before, and for each the last row on which it did."""
        self.filled_fraction = len(order) / max(len(codes), 1)
        self.group_count = len(order) - len(self.repeats)

    def __and__(self, other: Partition) -> Partition:
        pairs = (self.codes + 1) * (other.codes.max(initial=0) + 2) + other.codes + 1
        return Partition(np.where(self.codes >= 0, np.unique(pairs, return_inverse=True)[1], -1))

    def measure_functional_dependency(self, other: Partition) -> float:
        """Return the fraction of `repeats` on which `other` repeats too. Blanks are not counted."""
        current, previous = other.codes[self.repeats], other.codes[self.predecessors]
        return compute_fraction(current == previous, (current >= 0) & (previous >= 0), default=1)

    def is_determining(self, other: Partition, min_fraction: float = 0.9) -> bool:
        return self.measure_functional_dependency(other) >= min_fraction

    def is_varying(self, other: Partition) -> bool:
        """Return whether `other` differs within the groups, or these have too few rows to tell."""
        return len(self.repeats) < MIN_EVIDENCE or not self.is_determining(other)

    @property
    def is_in_runs(self) -> bool:
        """Whether rows repeat, and those of a group are adjacent."""
        return compute_fraction(self.repeats == self.predecessors + 1) >= 0.9


def compute_fraction(mask: BoolArray, among: BoolArray | None = None, default: float = 0) -> float:
    """Return the mean of `mask` over the rows `among`, or `default` if there are none."""
    mask = mask if among is None else mask[among]
    return float(mask.mean()) if len(mask) else default


class ColumnProfile(Partition):
    """A sample of one column, partitioned by its values."""

    def __init__(self, cells: pl.Series, missing_values: list[str]) -> None:
        self.name, self.concepts = cells.name, parse_concepts(cells.name)
        cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String).str.strip_chars()
            cells = cells.set(cells.is_in([*missing_values, *NULL_WORDS]), None)
        self._values = cells.drop_nulls().unique().sort()
        super().__init__(compute_dense_ranks(cells))

    def is_named(self, *patterns: NamePattern) -> bool:
        return any(pattern.is_match(self.concepts) for pattern in patterns)

    def _expand_to_rows(self, values: FloatArray) -> FloatArray | None:
        """Return each row's entry of `values`, or None if too many of those are NaN."""
        by_row = np.append(values, np.nan)[self.codes]
        is_parsed = compute_fraction(np.isfinite(by_row), self.codes >= 0) >= _MIN_PARSED_FRACTION
        return by_row if is_parsed else None

    @cached_property
    def texts(self) -> pl.Series:
        """The distinct values as text."""
        return self._values.cast(pl.String, strict=False)

    @cached_property
    def numbers(self) -> FloatArray | None:
        """Each row's number, if nearly all cells are numbers."""
        if self._values.dtype.is_temporal() or not self.texts.str.contains(r"^\D{0,7}\d").any():
            return None
        values = self._values if self._values.dtype.is_numeric() else self.texts
        return self._expand_to_rows(parse_numbers(values, self.name, ".", NumberUnits.ALL).values)

    @cached_property
    def is_measure(self) -> bool:
        """Whether the values have decimals or a currency, which ids never do."""
        return (
            self.texts.str.contains(r"\p{Sc}|%|\d[.,]\d*[1-9]|\.00$").any()
            and self.numbers is not None
        )

    @cached_property
    def is_small_count(self) -> bool:
        """Whether the values are a few small integers, as quantities, flags and line numbers are."""
        return bool(
            self.numbers is not None
            and np.nanmedian(self.numbers) <= 6
            and self.group_count <= len(self.codes) / 10
        )

    @cached_property
    def is_words(self) -> bool:
        """Whether the values read as names, with far more letters than digits, and not as codes."""
        texts = self.texts.str
        return bool(texts.count_matches(r"\pL").sum() > 3 * texts.count_matches(r"\d").sum())

    @cached_property
    def seconds(self) -> FloatArray | None:
        """Each row's Unix time, if the cells are dates. Numbers are dates only under such a name."""
        is_named = bool(self.concepts & {"date", "time"})
        if not is_time_column(self.texts) and not (is_named and self.numbers is not None):
            return None
        if (self.numbers is not None and not is_named) or self.is_clock:
            return None
        times = parse_times_leniently(self._values)
        return self._expand_to_rows(times.dt.epoch("s").cast(pl.Float64).to_numpy())

    @cached_property
    def is_clock(self) -> bool:
        """Whether the cells are times of day."""
        head = self.texts.head(100)
        has_marks = head.str.contains(r"\d[:h]\d\d").any() or (
            "time" in self.concepts and head.str.contains(".", literal=True).any()
        )
        return has_marks and parse_times_of_day(head).count() >= 0.9 * len(head)

    @property
    def is_time(self) -> bool:
        return self.is_clock or self.seconds is not None

    @cached_property
    def days(self) -> Partition:
        """The partition by calendar day. It requires `seconds`."""
        assert self.seconds is not None
        days = np.nan_to_num(self.seconds // SECONDS_PER_DAY + 10**6, nan=-1)
        return Partition(days.astype(np.int64))


def select_by_name(columns: Iterable[ColumnProfile], *tiers: NamePattern) -> list[ColumnProfile]:
    """Return those of `columns` that match the first of `tiers` that any matches."""
    columns = list(columns)
    matches = ([column for column in columns if column.is_named(tier)] for tier in tiers)
    return next(filter(None, matches), [])
