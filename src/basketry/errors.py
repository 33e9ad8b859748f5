"""Exception classes, error codes and structured messages. Each message gives a cause and a remedy."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from itertools import chain
from typing import Self


class Options:
    """A message part that names options and their values, as `Options(min_count=5)` does.

    The value `...` stands for any value, and is rendered as `min_count=`.
    """

    def __init__(self, /, **values: object) -> None:
        self.values = values

    def __str__(self) -> str:
        return ", ".join(f"{name}={_format_literal(value)}" for name, value in self.values.items())


class _OptionName(Options):
    """An `Options` part that is rendered as bare names: `min_count`, not `min_count=`."""

    def __str__(self) -> str:
        return ", ".join(self.values)


def _format_literal(value: object) -> str:
    """Format `value` as Python source, preferring double quotes. `...` gives an empty string."""
    if isinstance(value, str):
        return f'"{value}"' if value.isprintable() and '"' not in value else repr(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_format_literal, value))}]"
    return "" if value is ... else str(value)


MessagePart = str | Options


class Message(str):
    """A string that keeps its `Options` parts, so that the CLI can render them as flags.

    As a plain string, it has the options in Python's keyword syntax.
    """

    parts: tuple[MessagePart, ...]

    def __new__(cls, *parts: MessagePart) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        nested_parts = (part.parts if isinstance(part, Message) else (part,) for part in parts)
        message.parts = tuple(chain.from_iterable(nested_parts))
        return message

    @property
    def options(self) -> list[str]:
        """The option names in `parts`, in order of appearance."""
        return [name for part in self.parts if isinstance(part, Options) for name in part.values]

    def render(self, format_options: Callable[[Options], str]) -> str:
        """Return the text, with each `Options` part formatted by `format_options`."""
        return "".join(
            format_options(part) if isinstance(part, Options) else part for part in self.parts
        )


class ErrorCode(StrEnum):
    """The cause of a `BasketryError`. The values are stable, so programs may branch on them."""

    INVALID_INPUT = auto()
    UNREADABLE_SOURCE = auto()
    UNSUPPORTED_SOURCE = auto()
    EMPTY_SOURCE = auto()
    MALFORMED_SOURCE = auto()
    INVALID_ENCODING = auto()
    INPUT_TOO_LARGE = auto()
    INCONSISTENT_SOURCES = auto()
    SOURCE_CHANGED = auto()
    UNKNOWN_COLUMN = auto()
    UNKNOWN_SHEET = auto()
    AMBIGUOUS_COLUMNS = auto()
    AMBIGUOUS_SEPARATOR = auto()
    AMBIGUOUS_HEADER = auto()
    AMBIGUOUS_SHEET = auto()
    AMBIGUOUS_DECIMAL = auto()
    AMBIGUOUS_DATE_ORDER = auto()
    INVALID_NUMBER = auto()
    INVALID_TIME = auto()
    INVALID_VALUE = auto()
    MIXED_TYPES = auto()
    MIXED_CURRENCIES = auto()
    ROUNDED_IDS = auto()
    DUPLICATE_KEY = auto()
    MISSING_ROLE = auto()
    NO_KNOWN_ITEMS = auto()
    INSUFFICIENT_DATA = auto()
    OVERLAPPING_DATA = auto()
    WRONG_CONTENT = auto()
    DAMAGED_FILE = auto()
    UNSUPPORTED_VERSION = auto()

    INVALID_OPTION = auto()
    MISSING_OPTION = auto()
    CONFLICTING_OPTIONS = auto()
    UNKNOWN_ITEM = auto()
    INVALID_CONDITION = auto()
    INVALID_PRESET = auto()

    WRITE_FAILED = auto()
    UNSUPPORTED_FORMAT = auto()
    OUTPUT_IS_INPUT = auto()

    TOO_MANY_RESULTS = auto()
    OUT_OF_MEMORY = auto()
    MISSING_EXTRA = auto()
    UNSUPPORTED_ENVIRONMENT = auto()


class BasketryError(Exception):
    """The base class of all errors that basketry raises.

    Attributes:
        code: A stable string for the cause, such as "ambiguous_columns".
        options: The names of the options that the message mentions.

    Example:
        >>> try:
        ...     bk.frequent_itemsets([["tea"]], min_support=500)
        ... except bk.BasketryError as error:
        ...     print(error.code, error.options)
        invalid_option ['min_support', 'min_count']
    """

    code = ErrorCode.UNSUPPORTED_ENVIRONMENT

    def __init__(self, *parts: MessagePart, code: ErrorCode | None = None) -> None:
        self.code = code or type(self).code
        self.message = Message(*parts)
        self.options = self.message.options
        super().__init__(self.message)


class InputError(BasketryError, ValueError):
    """The input data is unreadable, invalid or ambiguous.

    Example:
        >>> bk.read_baskets("nowhere.csv")
        Traceback (most recent call last):
        basketry.errors.InputError: ...nowhere.csv...
    """

    code = ErrorCode.INVALID_INPUT


class OptionError(BasketryError, ValueError):
    """An option is invalid, missing, or in conflict with another.

    Example:
        >>> bk.frequent_itemsets([["tea"]], top=0)
        Traceback (most recent call last):
        basketry.errors.OptionError: top must be an integer of at least 1, got 0.
    """

    code = ErrorCode.INVALID_OPTION

    @classmethod
    def from_invalid_value(
        cls, option: str, value: object, requirement: str, *remedy: MessagePart
    ) -> Self:
        """Return the error "`option` must be `requirement`, got `value`.", followed by `remedy`."""
        cause = f" must be {requirement}, got {_format_literal(value)}."
        return cls(_OptionName(**{option: ...}), cause, *remedy)


class OutputError(BasketryError):
    """A result cannot be written. An existing file at the output path is left unchanged.

    Example:
        >>> bk.frequent_itemsets([["tea"]]).write("nowhere/tea.csv")
        Traceback (most recent call last):
        basketry.errors.OutputError: ...nowhere...
    """

    code = ErrorCode.WRITE_FAILED


class MissingExtra(BasketryError, ImportError):
    """A feature needs an optional dependency that is not installed."""

    code = ErrorCode.MISSING_EXTRA

    @classmethod
    def from_pandas_feature(cls, feature: str) -> Self:
        """Return the error for `feature`, such as "to_pandas", when pandas or PyArrow is missing."""
        return cls(f'{feature} needs the "pandas" extra: pip install pandas pyarrow')


class OutOfMemory(BasketryError, MemoryError):
    """The job needs more memory than the process can allocate."""

    code = ErrorCode.OUT_OF_MEMORY


class TooManyResults(BasketryError):
    """The result would exceed `max_results`.

    Attributes:
        min_count: A threshold at which the result fits the limit, or None if none is known.

    Example:
        >>> try:
        ...     bk.frequent_itemsets([["tea", "jam"], ["tea"]], min_count=1, max_results=2)
        ... except bk.TooManyResults as error:
        ...     print(error.min_count)
        2
    """

    code = ErrorCode.TOO_MANY_RESULTS

    def __init__(self, *parts: MessagePart, min_count: int | None = None) -> None:
        super().__init__(*parts)
        self.min_count = min_count


@contextmanager
def translate_errors() -> Iterator[None]:
    """Re-raise a `MemoryError` as `OutOfMemory`, and a `UnicodeEncodeError` as `InputError`."""
    try:
        yield
    except MemoryError:
        raise OutOfMemory(
            "Out of memory. Reduce the result with a higher ",
            Options(min_count=...),
            " or with ",
            Options(max_size=...),
            ", read less data, or use a machine with more memory.",
        ) from None
    except UnicodeEncodeError as error:
        excerpt = error.object[max(error.start - 30, 0) : error.end + 30]
        raise InputError(
            f"The string {excerpt!a} contains a lone surrogate, which is not valid Unicode. "
            "Decode its source with the correct encoding.",
            code=ErrorCode.INVALID_ENCODING,
        ) from None


def quote_names(names: Iterable[object], limit: int = 12) -> str:
    """Quote and join the first `limit` of `names`, and count the rest: `"a", "b" and 3 more`."""
    quoted_names = [f'"{name}"' for name in names]
    suffix = f" and {len(quoted_names) - limit:,} more" if len(quoted_names) > limit else ""
    return ", ".join(quoted_names[:limit]) + suffix


def format_suggestion(name: str, known_names: Iterable[str]) -> str:
    """Return " Did you mean ...?" with up to three of `known_names`, or "" if none resembles `name`.

    Fuzzy matches come first, then names that contain `name`, shortest first. Case is ignored.
    """
    names_by_key = {known_name.casefold(): known_name for known_name in known_names}
    query = name.casefold()
    matches = difflib.get_close_matches(query, names_by_key, n=3, cutoff=0.7)
    matches += sorted((key for key in names_by_key if query in key and key not in matches), key=len)
    suggestions = " or ".join(f'"{names_by_key[key]}"' for key in matches[:3])
    return f" Did you mean {suggestions}?" if matches else ""


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Raise an `OptionError` that names `option` unless `value` is one of `choices`."""
    valid_values = list(choices)
    if value not in valid_values:
        raise OptionError.from_invalid_value(
            option, value, f"one of {quote_names(valid_values, 30)}"
        )


def describe_exception(error: BaseException) -> str:
    """Return the `strerror` of `error` if it has one, and otherwise the first line of its message."""
    return getattr(error, "strerror", None) or str(error).partition("\n")[0]
