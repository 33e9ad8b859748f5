"""`Summary`: statistics and warnings about the data that was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, starmap
from pathlib import Path

import numpy as np

from basketry.core.units import UnitNoun, format_unit_count
from basketry.errors import Message, Options, quote_names
from basketry.runtime.array_types import Int64Array

_MIN_ADVISED_SIZE = 10
_MAX_OUTLIER_FRACTION = 0.03
"""At most this fraction of the baskets, the largest ones, count as outliers."""


def format_count(count: int, noun: str) -> str:
    """Return `count` and the singular or plural of `noun`: "1 basket", "1,200 baskets"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def join_phrases(phrases: Sequence[str], conjunction: str = "and") -> Message:
    """Join one or more `phrases` as in "a, b and c", and keep the parts of those that are messages."""
    separators = [*[", "] * (len(phrases) - 2), f" {conjunction} "]
    return Message(phrases[0], *chain.from_iterable(zip(separators, phrases[1:], strict=False)))


class OutlierWarning(Message):
    """The warning about a few very large baskets. It does not apply to a test that controls for size."""


@dataclass(frozen=True)
class Summary:
    """What was read, merged and dropped. `str()` gives the same as text.

    Attributes:
        source: The name of the source.
        layout: The layout that it was read in.
        choices: What was inferred and not given, such as the separator and the header.
        rows: The total row count: `rows_used` plus the sum of `dropped`.
        dropped: The number of dropped rows, by reason.
        merged: The number of merged or skipped entries, by reason.
        n_baskets: The number of baskets.
        n_items: The number of distinct items.
        warnings: Properties of the data that may make results misleading.
        files: The files that were read. A result of these baskets never overwrites them.
        preset: The name of the preset in use, or None.
        roles: The column, or the columns, of each role that is in use, whether named or inferred.

    Example:
        >>> bk.read_baskets([["tea", "tea"]]).summary.merged
        {'repeats of an item in a basket': 1}
    """

    source: str
    layout: str
    choices: tuple[str, ...]
    rows: int
    dropped: dict[str, int]
    merged: dict[str, int]
    n_baskets: int
    n_items: int
    warnings: tuple[str, ...] = field(default=())
    preset: str | None = None
    _has_default_revenue: bool = field(default=False, compare=False)
    """Whether mining adds revenue by default: not if amounts were inferred beside a named key and item."""
    files: tuple[Path, ...] = field(default=(), compare=False, repr=False)
    roles: dict[str, str | list[str]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def rows_used(self) -> int:
        """The number of rows that were not dropped."""
        return self.rows - sum(self.dropped.values())

    def _format_lines(self) -> list[str]:
        """Return the summary as lines of text."""
        merged = _format_counts("Merged or skipped", self.merged)
        return [*self._format_heading(), *self._format_dropped(), *merged, *self.warnings]

    def _format_dropped(self) -> list[str]:
        """Return the line on the dropped rows, if there are any."""
        return _format_counts("Rows left out", self.dropped)

    def _format_heading(self) -> list[str]:
        """Return the line on what was read and, if any is in use, the line on the roles."""
        headline = Message(
            "Read ",
            format_unit_count(self.n_baskets),
            f" with {format_count(self.n_items, 'item')} from "
            f"{format_count(self.rows, 'row')} of {self.source} (layout {self.layout}",
        )
        choices = (
            Message("; ", choice)
            for choice in [*filter(None, [self.preset and f"preset {self.preset}"]), *self.choices]
        )
        lines: list[str] = [Message(headline, *choices, ").")]
        if self.roles:
            lines.append(f"Columns: {', '.join(starmap(_format_role, self.roles.items()))}.")
        return lines

    def __str__(self) -> str:
        return "\n".join(self._format_lines())


def _format_counts(title: str, counts: dict[str, int]) -> list[str]:
    """Return one line that lists `counts` by reason after `title`, or no line if there are none."""
    reasons = ", ".join(f"{reason} ({count:,})" for reason, count in counts.items())
    return [f"{title}: {reasons}."] if counts else []


def _format_role(role: str, columns: str | list[str]) -> str:
    """Format `role` and its `columns` as in `time "date" + "hour"`."""
    names = [columns] if isinstance(columns, str) else columns
    quoted = (name if '"' in name else quote_names([name]) for name in names)  # SQL has its own
    return f"{role} {' + '.join(quoted)}"


def check_basket_sizes(sizes: Int64Array, layout: str) -> list[str]:
    """Return a warning if the largest of the basket `sizes` is 1, or if a few outliers dominate."""
    if len(sizes) > 1 and sizes.max() == 1:
        advice = Message(
            " If a cell contains several items, set ",
            Options(item_separator=...),
            ', or "" for one item per character.',
        )
        return [
            Message(
                "No ", UnitNoun.SINGULAR, " has two items.", advice if layout == "lists" else ""
            )
        ]
    return _check_outlier_baskets(sizes)


def _check_outlier_baskets(sizes: Int64Array) -> list[str]:
    """Return a warning if the largest `_MAX_OUTLIER_FRACTION` of baskets have half of all item pairs."""
    # Below this maximum size, the outliers cannot have half of the pairs.
    if len(sizes) < 100 or sizes.max() < 4 * (sizes.mean() - 1):
        return []
    histogram = np.bincount(sizes)
    bin_sizes = np.arange(len(histogram))
    pair_counts = histogram * (bin_sizes * (bin_sizes - 1.0) / 2)
    if not pair_counts.any():
        return []
    larger_counts = len(sizes) - np.cumsum(histogram)
    size_limit = int(np.argmax(larger_counts <= _MAX_OUTLIER_FRACTION * len(sizes)))
    pair_fraction = pair_counts[size_limit + 1 :].sum() / pair_counts.sum()
    if pair_fraction < 0.5:
        return []
    if size_limit < _MIN_ADVISED_SIZE:  # most baskets have one item, and the others are no outliers
        return []
    basket_fraction = larger_counts[size_limit] / len(sizes)
    return [
        OutlierWarning(
            "A few very large ",
            UnitNoun.PLURAL,
            f" dominate: the {basket_fraction:.0%} with more than "
            f"{format_count(size_limit, 'item')} contain {pair_fraction:.0%} of the item pairs. ",
            Options(max_basket_size=size_limit),
            " excludes them.",
        )
    ]
