"""The options of reading. `read_baskets` documents them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Union, get_args, get_origin

import polars as pl

from basketry.core.thresholds import validate_integer
from basketry.errors import ErrorCode, OptionError, Options, require_choice

Layout = Literal["lists", "long", "onehot", "table", "text"]
ColumnSelector = str | int
ColumnSelectors = ColumnSelector | Sequence[ColumnSelector]
BinSpec = int | Sequence[float]
"""A bin count, or ascending bin edges."""
Bins = BinSpec | Mapping[str, BinSpec | None]
Synonyms = Mapping[str, str | Iterable[str]] | Iterable[Iterable[str]]
RoleSelector = ColumnSelector | Literal[False] | None
RoleSelectors = ColumnSelectors | Literal[False] | None
"""None leaves a role to be inferred, and False turns it off."""
StatusSelectors = RoleSelectors | Mapping[str, Sequence[str]]

_LAYOUTS_BY_OPTION: dict[str, tuple[Layout, ...]] = {
    **dict.fromkeys(("item", "quantity", "label", "category"), ("long",)),
    **dict.fromkeys(("price", "amount", "variants", "products", "level"), ("long",)),
    **dict.fromkeys(("item_list", "item_separator"), ("lists",)),
    **dict.fromkeys(("text", "stop_words", "keep_duplicates"), ("text",)),
    **dict.fromkeys(("stem", "synonyms", "merge_hashtags"), ("text",)),
    "bins": ("table",),
    "present": ("onehot",),
    "target": ("table", "onehot"),
    "columns": ("table", "onehot", "lists"),
}
"""The layouts that accept each option. Without `layout`, setting the option implies the first."""

BASKET_LEVEL_OPTIONS = ("basket", "group", "customer", "time", "control", "attributes", "status")
"""These name basket-level columns, in any layout."""
ITEM_LEVEL_OPTIONS = ("label", "category", "variants", "price", "level")
"""These name item-level columns, which may be in the table `products`."""
COLUMN_OPTIONS = (
    *BASKET_LEVEL_OPTIONS,
    *ITEM_LEVEL_OPTIONS,
    "item",
    "quantity",
    "amount",
    "item_list",
    "text",
    "columns",
    "target",
)
ROLES = (
    "basket",
    "item",
    "label",
    "quantity",
    "level",
    "category",
    "variants",
    "item_list",
    "text",
    "customer",
    "time",
    "price",
    "amount",
    "control",
    "status",
    "group",
    "attributes",
)
FILE_OPTIONS = ("separator", "header", "names", "skip_rows", "encoding", "sheet")
"""These locate and decode the table within a file."""
INFERRED_ROLES = ("quantity", "customer", "time", "price", "amount", "control", "status")
"""These are inferred for order lines even if `basket` and `item` are given."""
FILE_COLUMN, DAY_COLUMN = "file()", re.compile(r"day\((.+)\)")
"""In `basket`, these stand for a line's file and for the calendar day of a time column."""
_AMOUNT_EXPRESSION = re.compile(r'"|\w\s*\*\s*\w')
NULL_WORDS = ["NULL", "null", "None", "NaN", "nan", "N/A", "#N/A", "\\N"]
"""The null markers of database exports. They are valid item labels, but missing times or numbers."""
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _to_plain_value(value: Any) -> Any:
    """Return nested collections and iterators as dicts and lists, which JSON can store."""
    if isinstance(value, Mapping):
        return {key: _to_plain_value(entry) for key, entry in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_to_plain_value, value))
    return value if value is None or isinstance(value, str | int) else str(value)


def parse_amount_expression(amount: object) -> pl.Expr | None:
    """Return `amount` as an expression if it is valid SQL that has a `*` or a quoted name."""
    if not (isinstance(amount, str) and _AMOUNT_EXPRESSION.search(amount)):
        return None
    try:
        return pl.sql_expr(amount)
    except pl.exceptions.PolarsError:
        if not amount.startswith('"'):
            return None  # a name such as "Total*Tax (%)"
        raise OptionError(
            Options(amount=amount),
            ' is not valid SQL. Write it like "Qty" * "Unit Price" - "Discount"',
        ) from None


def escape_amount_column(name: str) -> str:
    """Return the value of `amount` that means the column `name`, even if that looks like SQL."""
    return name if parse_amount_expression(name) is None else '"' + name.replace('"', '""') + '"'


def list_referenced_columns(option: str, reference: str) -> list[str]:
    """Return the stored columns that one `reference` in the value of `option` needs."""
    if option == "amount" and (expression := parse_amount_expression(reference)) is not None:
        return list(dict.fromkeys(expression.meta.root_names()))
    if option == "basket" and (match := DAY_COLUMN.fullmatch(reference)):
        return [match[1]]
    return [] if option == "basket" and reference == FILE_COLUMN else [reference]


def has_option_type(option: str, value: object) -> bool:
    """Return whether `value`, as TOML gives it, has the type that `ReadOptions` declares for `option`."""

    def is_instance(value: Any, hint: Any) -> bool:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Union:
            return any(is_instance(value, member) for member in arguments)
        if origin is Literal:
            return any(value == each and type(value) is type(each) for each in arguments)
        if origin is Mapping:
            return isinstance(value, dict) and all(
                is_instance(each, arguments[1]) for each in value.values()
            )
        if origin in (Sequence, Iterable):
            return isinstance(value, list) and all(
                is_instance(each, arguments[0]) for each in value
            )
        return type(value) in {Any: (str,), float: (int, float)}.get(hint, (hint,))

    return is_instance(value, ReadOptions.__annotations__[option])


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """Validated options of a read. `layout` is filled in if another option implies it."""

    preset: Any = None
    layout: Layout | None = None
    basket: ColumnSelectors | None = None
    item: ColumnSelector | None = None
    quantity: RoleSelector = None
    label: RoleSelectors = None
    level: ColumnSelector | None = None
    category: ColumnSelectors | None = None
    customer: RoleSelector = None
    time: RoleSelectors = None
    price: RoleSelector = None
    amount: RoleSelector = None
    control: RoleSelectors = None
    status: StatusSelectors = None
    purchases_only: bool = True
    variants: ColumnSelector | None = None
    products: Any = None
    attributes: ColumnSelectors | None = None
    only: str | pl.Expr | None = None
    item_list: ColumnSelector | None = None
    item_separator: str | None = None
    columns: ColumnSelectors | None = None
    bins: Bins | None = None
    target: ColumnSelector | None = None
    present: str | Sequence[str] | None = None
    text: ColumnSelector | None = None
    stop_words: str | Iterable[str] | None = None
    stem: bool | str = False
    synonyms: Synonyms | None = None
    merge_hashtags: bool = False
    keep_duplicates: bool = False
    group: ColumnSelector | None = None
    missing: str | Sequence[str] | None = None
    max_basket_size: int | None = None
    merge_labels: bool = True
    separator: str | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    skip_rows: int | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.layout is not None:
            require_choice("layout", self.layout, get_args(Layout))
        if self.decimal is not None:
            require_choice("decimal", self.decimal, ".,")
        if self.max_basket_size is not None:
            validate_integer("max_basket_size", self.max_basket_size)
        if self.skip_rows is not None:
            validate_integer("skip_rows", self.skip_rows, minimum=0)
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise OptionError(
                    Options(separator=separator),
                    " must be one ASCII character other than a quote or a line break, such as ';'.",
                )
            object.__setattr__(self, "separator", separator)
        if self.has("basket") and not self.get_column_names("basket"):
            raise OptionError.from_invalid_value("basket", self.basket, "at least one column")
        if self.has("price") and self.has("amount"):
            raise OptionError(
                "Give ",
                Options(price=...),
                " (per unit) or ",
                Options(amount=...),
                " (per line), not both.",
                code=ErrorCode.CONFLICTING_OPTIONS,
            )
        if len(time_columns := self.get_column_names("time")) > 2:
            raise OptionError(
                Options(time=...),
                f" must be one column, or a date column and a time column, got {time_columns}.",
            )
        if self.names is not None and (
            isinstance(self.names, str) or len(set(self.names)) < len(self.names)
        ):
            raise OptionError(
                Options(names=...), f" must be a list of distinct column names, got {self.names!r}."
            )
        for option in ("stop_words", "synonyms", "missing", "present"):
            object.__setattr__(self, option, _to_plain_value(getattr(self, option)))
        object.__setattr__(self, "layout", self._resolve_layout())

    def _resolve_layout(self) -> Layout | None:
        """Return the layout that is given or implied. Raise if an option does not apply to it."""
        layout = self.layout
        for option in filter(self.has, _LAYOUTS_BY_OPTION):
            accepted = _LAYOUTS_BY_OPTION[option]
            layout = layout or accepted[0]
            if layout not in accepted:
                raise OptionError(
                    Options(**{option: ...}),
                    " belongs to ",
                    Options(layout=accepted[0]),
                    ", but the other options imply ",
                    Options(layout=layout),
                    ". Remove one of them.",
                    code=ErrorCode.CONFLICTING_OPTIONS,
                )
        key_names = self.get_column_names("basket")
        is_derived = any(list_referenced_columns("basket", name) != [name] for name in key_names)
        return layout or ("long" if is_derived else None)

    def get_given_names(self) -> set[str]:
        """Return the names of the options that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name
            for field, value in values
            if value is not field.default and (field.default is None or value != field.default)
        }

    def has(self, option: str) -> bool:
        """Return whether `option` is set to anything but None or False."""
        value = getattr(self, option)
        return value is not None and value is not False

    def get_column_names(self, *options: str) -> list[str]:
        """Return the columns that `options` name, as given. By default, all that the source needs.

        Only when `basket` is requested does the result include its derived columns.
        """
        names: list[str] = []
        product_options = ITEM_LEVEL_OPTIONS if self.has("products") else ()
        for option in options or [name for name in COLUMN_OPTIONS if name not in product_options]:
            value = getattr(self, option)
            if self.has(option):
                references = list(map(str, [value] if isinstance(value, str | int) else value))
                if option == "basket" and options:
                    names += references
                else:
                    names += (
                        name
                        for each in references
                        for name in list_referenced_columns(option, each)
                    )
        return names

    @property
    def missing_numbers(self) -> list[float]:
        """Those of `missing_values` that are numbers."""
        return [float(text) for text in self.missing_values if re.fullmatch(r"-?\d+(\.\d*)?", text)]

    @property
    def missing_values(self) -> list[str]:
        """The texts that mark a missing value: the empty string, and those of `missing`."""
        values = (
            [self.missing] if isinstance(self.missing, str | int | float) else self.missing or ()
        )
        return ["", *map(str, values)]
