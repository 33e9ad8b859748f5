"""The options that several commands share.

Each field is a flag, named after the library's parameter, and its docstring is the flag's help.
"""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from basketry.errors import ErrorCode, OptionError
lazy from basketry.reading.options import INFERRED_ROLES


def _make_flag_group(title: str, sort_key: int) -> Parameter:
    """Return a decorator that makes a dataclass's fields top-level flags, under `title` in the help."""
    return Parameter(name="*", group=Group(title, sort_key=sort_key))


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    def to_kwargs(self) -> dict[str, Any]:
        """Return the options that are not None, as keyword arguments for the library."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}


@_make_flag_group("Thresholds", 1)
@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(OptionGroup):
    min_support: str | None = None
    """The minimum fraction of baskets, such as 0.01 or 1%."""
    min_count: int | None = None
    """The minimum number of baskets. With neither threshold, one is chosen."""


@_make_flag_group("Thresholds", 1)
@dataclass(frozen=True, kw_only=True)
class SearchOptions(ThresholdOptions):
    top: int | None = None
    """The number of leading results to keep. For discover, one rule is kept for each finding."""
    min_size: int | None = None
    """The minimum number of items."""
    max_size: int | None = None
    """The maximum number of items."""
    containing: list[str] | None = None
    """An item that each result must contain. Repeat for more."""
    excluding: list[str] | None = None
    """An item that no result may contain. Repeat for more."""


@_make_flag_group("Rules", 2)
@dataclass(frozen=True, kw_only=True)
class RuleOptions(OptionGroup):
    min_confidence: str | None = None
    """The minimum confidence, such as 0.8 or 80%. For rules, the default is 50%."""
    min_lift: str | None = None
    """The minimum lift."""
    antecedent: list[str] | None = None
    """An item allowed in the antecedent. Repeat for more."""
    consequent: list[str] | None = None
    """An item allowed in the consequent. Repeat for more."""
    max_antecedent_size: int | None = None
    """The maximum number of items in the antecedent."""
    measures: list[str] | None = None
    """Additional columns, such as conviction,fisher_p or all."""

    def to_kwargs(self) -> dict[str, Any]:
        return super().to_kwargs() | {"measures": _split_names(self.measures or [])}


@_make_flag_group("Search", 3)
@dataclass(frozen=True, kw_only=True)
class AlgorithmOptions(OptionGroup):
    kind: Literal["all", "closed", "maximal", "generators"] | None = None
    """The kind of itemsets to mine."""
    algorithm: Literal["auto", "apriori", "growth", "fpgrowth"] | None = None
    """The mining algorithm; fpgrowth is the same as growth. All give the same result."""
    candidates: Literal["join", "extend"] | None = None
    """Apriori's candidate generation."""
    max_results: int | Literal["none"] | None = None
    """Fail if the result has more rows. The default is 50 million; none is no limit."""
    ordered: Annotated[bool, Parameter(negative="--no-ordered")] = True
    """With --no-ordered and --max-results none, results are streamed and not kept in memory."""

    def to_kwargs(self) -> dict[str, Any]:
        return super().to_kwargs() | ({"max_results": None} if self.max_results == "none" else {})


@_make_flag_group("Input", 4)
@dataclass(frozen=True, kw_only=True)
class InputOptions(OptionGroup):
    preset: str | None = None
    """An export format such as shopify, or a TOML file. It is detected; none disables that."""
    layout: Literal["lists", "long", "onehot", "table", "text"] | None = None
    """Inferred if unambiguous, and implied by naming columns."""
    basket: list[str] | None = None
    """The column of each basket's key. Repeat for a composite key."""
    item: str | None = None
    """Order lines: the column of items."""
    quantity: str | None = None
    """Order lines: only lines that are positive in this column are purchases."""
    label: list[str] | None = None
    """Order lines: the column of names to show for the items. Repeat to join several."""
    level: str | None = None
    """Order lines: a column whose value replaces each item, such as its category."""
    category: list[str] | None = None
    """Order lines: a column of categories to mine as well."""
    customer: str | None = None
    """The column of customers. It is inferred, like the next five; none disables one."""
    time: list[str] | None = None
    """The column of timestamps or step numbers. Repeat for a date column and a time column."""
    price: str | None = None
    """Order lines: the column of unit prices."""
    amount: str | None = None
    """Order lines: the column of line totals, or SQL such as 'qty * price - discount'."""
    control: list[str] | None = None
    """A basket-level column to control for, such as the store. Repeat for more."""
    status: list[str] | None = None
    """A column that says whether a line is a purchase. Repeat for more."""
    purchases_only: Annotated[bool, Parameter(negative="--no-purchases-only")] = True
    """Drop returns, refunds, cancelled orders and events such as views."""
    variants: str | None = None
    """Order lines: a column that has the same value for the variants of one product."""
    products: Path | None = None
    """Order lines: a file with one row per item, for --label, --category, --variants and --price."""
    attributes: list[str] | None = None
    """A basket-level column whose values become items. Repeat for more."""
    only: str | None = None
    """Keep the rows that meet an SQL condition, such as "Country = 'France'"."""
    item_list: str | None = None
    """The column in which each cell contains a whole basket."""
    item_separator: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """The separator between the items of such a cell."""
    columns: list[str] | None = None
    """A column that contains items, if not all do, or a range as FIRST:LAST. Repeat for more."""
    bins: list[str] | None = None
    """Tables: a number of bins, or COLUMN=5, COLUMN=none, or edges as COLUMN=18,65."""
    target: str | None = None
    """Tables: the column whose values are the consequents."""
    present: list[str] | None = None
    """One-hot: a value that means present. Repeat for more."""
    text: str | None = None
    """The column of free text."""
    stop_words: str | None = None
    """Text: english, none, or a file of words to drop."""
    stem: str | None = None
    """Text: merge words with the same stem, in a language such as english."""
    synonyms: Path | None = None
    """Text: a file with a group of synonyms on each line, such as: vaccine, jab, shot."""
    merge_hashtags: bool = False
    """Text: count #flu as flu."""
    keep_duplicates: bool = False
    """Text: count every text, even if an earlier one has the same words."""
    group: str | None = None
    """The column to compare by."""
    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """A value that means missing. Repeat for more."""
    max_basket_size: int | None = None
    """Exclude baskets with more items."""
    merge_labels: Annotated[bool, Parameter(negative="--no-merge-labels")] = True
    """Merge labels that differ only in case or spacing."""
    separator: str | None = None
    """The field separator: a character, tab or space."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the first row names the columns."""
    names: list[str] | None = None
    """Names for the columns of a file with no header, joined by commas."""
    skip_rows: int | None = None
    """The number of rows to skip before the header or the data."""
    encoding: str | None = None
    """The encoding of a text file, if not UTF-8."""
    decimal: str | None = None
    """The decimal separator, if the numbers are ambiguous."""
    day_first: Annotated[bool | None, Parameter(negative="--no-day-first")] = None
    """Whether 01/02/2024 is in February, if every date is ambiguous."""
    sheet: str | None = None
    """The sheet of a workbook."""

    def to_kwargs(self) -> dict[str, Any]:
        kwargs = super().to_kwargs()
        if self.bins:
            kwargs["bins"] = _parse_bins(self.bins)
        if path := self._get_stop_words_path():
            lines = _read_word_lists("--stop-words", path, r"[,\s]")
            kwargs["stop_words"] = [word for words in lines for word in words]
        if self.synonyms:
            kwargs["synonyms"] = _read_word_lists("--synonyms", self.synonyms, r"[,;\t=]")
        if self.names:
            kwargs["names"] = _split_names(self.names)
        roles = ("preset", "label", *INFERRED_ROLES)
        return kwargs | {role: False for role in roles if kwargs.get(role) in ("none", ["none"])}

    def list_files(self) -> list[Path]:
        """Return the paths of the auxiliary input files that the options name."""
        return list(filter(None, (self.products, self.synonyms, self._get_stop_words_path())))

    def _get_stop_words_path(self) -> Path | None:
        """Return `stop_words` as a path, or None if it is unset, "english" or "none"."""
        return None if self.stop_words in (None, "english", "none") else Path(str(self.stop_words))


@_make_flag_group("Output", 5)
@dataclass(frozen=True, kw_only=True)
class OutputOptions(OptionGroup):
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """Write a .csv, .parquet, .json, .jsonl, .txt, .xlsx, .html, .md or .tex file."""
    where: str | None = None
    """Keep the rows that meet an SQL condition, such as "count > 50"."""
    sort_by: str | None = None
    """The column to sort by, best first, such as extra_revenue. For rules, the default is lift."""
    codes: bool = False
    """Add a column of item codes after each column of items."""
    plain: bool = False
    """Write CSV for a spreadsheet: items joined by commas, and an encoding marker for Excel."""
    intervals: bool = False
    """Add 95% confidence intervals to a .md, .tex or .csv file."""
    rows: int = 20
    """The number of results to show in a terminal."""
    examples: int | None = None
    """The number of example texts to show with each result."""

    @property
    def defers_top(self) -> bool:
        """Whether --top must be applied after the rows are filtered and sorted."""
        return self.where is not None or self.sort_by is not None


@_make_flag_group("Output", 5)
@dataclass(frozen=True, kw_only=True)
class VerbosityOptions(OptionGroup):
    verbose: bool = False
    """Print every note and warning on standard error."""
    quiet: bool = False
    """Print nothing on standard error but errors."""

    def __post_init__(self) -> None:
        if self.verbose and self.quiet:
            raise OptionError(
                "Give --verbose or --quiet, not both.", code=ErrorCode.CONFLICTING_OPTIONS
            )


@_make_flag_group("Output", 5)
@dataclass(frozen=True, kw_only=True)
class RuntimeOptions(VerbosityOptions):
    threads: int | None = None
    """The maximum number of threads."""
    progress: Annotated[bool, Parameter(negative="--no-progress")] = True
    """Show progress of long jobs."""

    def to_kwargs(self) -> dict[str, Any]:
        return {"threads": self.threads, "progress": self.progress and not self.quiet}


def _split_names(values: list[str]) -> list[str]:
    """Flatten the values of a repeated flag, each of which may be a comma-separated list."""
    return [name.strip() for value in values for name in value.split(",")]


def _parse_bins(values: list[str]) -> Any:
    """Parse `--bins`: one specification for all columns, or COLUMN=SPECIFICATION for each."""
    if len(values) == 1 and "=" not in values[0]:
        return _parse_bin_specification(values[0])
    assignments = (value.rpartition("=") for value in values)
    return {column: _parse_bin_specification(text) for column, _, text in assignments}


def _parse_bin_specification(text: str) -> int | list[float] | None:
    """Parse a bin count ("5"), a list of edges ("18,65"), or "none"."""
    if text == "none":
        return None
    try:
        return int(text) if text.isdecimal() else [float(edge) for edge in text.split(",") if edge]
    except ValueError:
        raise OptionError(
            f'--bins must be a number of bins, or edges such as 18,65, got "{text}".'
        ) from None


def _read_word_lists(flag: str, path: Path, separator_pattern: str) -> list[list[str]]:
    """Return the words of each non-empty line of `path`, which is the value of `flag`."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except OSError, UnicodeError:
        raise OptionError(f"{flag} must name a readable UTF-8 file of words, got {path}.") from None
    rows = ([cell.strip(' "') for cell in re.split(separator_pattern, line)] for line in lines)
    return [words for row in rows if (words := list(filter(None, row)))]


InputFile = Annotated[
    str, Parameter(help="The files, directories or globs to read, or - for standard input.")
]
