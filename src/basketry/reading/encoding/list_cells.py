"""Parse cells that hold a list of items: separators, brackets, quotes and quantities."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

SEPARATORS = (";", "|", ",", "\n", "+")
_WRAPPED = r"(?s)^\s*(?:c|list|set|frozenset|array|tuple|character)?[\[{(].*[\]})],?\s*$"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_QUOTED_LIST = rf"^(?:{_QUOTED})(?:\s*[,;|]\s*(?:{_QUOTED}))*,?$"
_ITEM_RECORD = r"(?s)^name:(.+?)\|product_id:.*"
_LEADING_QUANTITY = r"^\d{1,4}(?:[.,]\d+)?\s?(?:\u00d7\s?|[xX*]\s)\s*([^\d\s].*)$"
_TRAILING_QUANTITY = r"^(.*\S)(?:\s+[xX\u00d7]\s?\d{1,3}|\s*\([xX\u00d7]?\s?\d{1,3}\))$"


class ListSyntax(NamedTuple):
    """How the cells of a column delimit their items."""

    separator: str | None
    """None if none was given or inferred. The empty string makes each character an item."""
    is_wrapped: bool = False
    """Whether lists have brackets or quoted items, as Python, R, JSON and SQL print them."""

    @classmethod
    def infer(cls, cells: Sequence[str], separator: str | None = None) -> ListSyntax:
        """Infer the syntax from a sample of non-null `cells`. A given `separator` is kept."""
        if not cells:
            return cls(separator)
        texts = pl.Series(cells, dtype=pl.String)
        is_wrapped = (
            texts.str.contains(f"{_WRAPPED}|{_QUOTED_LIST}").sum() > len(cells) / 2
            # R prints a one-item vector without brackets, so one `c(...)` is enough.
            or texts.str.contains(r'^c\(".*"\)$').any()
        )
        return cls(infer_item_separator(cells) if separator is None else separator, is_wrapped)

    def split(self, cells: pl.Series) -> pl.Series:
        """Return a list column with the trimmed and unquoted items of each of `cells`."""
        item = pl.element().str.strip_chars()
        if not self.is_wrapped:
            return cells.str.split("\0" if self.separator is None else self.separator).list.eval(
                item
            )
        inner = cells.str.replace(r"^character\(0\)$", "").str.replace(
            r"(?s)^\s*frozenset\((.*)\)\s*$", "$1"
        )
        inner = inner.str.replace(
            r"(?s)^\s*(?:c|list|set|array|tuple)?[\[{(](?:\[(.*)\]|(.*))[\]})],?\s*$", "$1$2"
        )
        if self.separator == "":
            return inner.str.split("").list.eval(item)
        separator = pl.escape_regex(self.separator or ",")
        items = inner.str.extract_all(rf"{_QUOTED}|[^{separator}\s][^{separator}]*")
        unescaped = item.str.slice(1).str.head(-1).str.replace_all(r"""\\(["'\\])""", "$1")
        json_decoded = pl.when(item.str.starts_with('"')).then(item).str.json_path_match("$")
        unquoted = pl.when(item.str.contains("""^(".*"|'.*')$""")).then(unescaped).otherwise(item)
        return items.list.eval(pl.coalesce(json_decoded, unquoted))


def infer_item_separator(cells: Sequence[str]) -> str | None:
    """Return the separator of the items in `cells`, or None if no candidate dominates.

    It must occur in over a tenth of the cells, and in over twice as many as any other. "+" is
    common inside labels, so it also must be the only candidate and give recombining items.
    """
    joined = "".join(cells)
    cell_counts = Counter(
        {
            separator: sum(separator in cell for cell in cells) if separator in joined else 0
            for separator in SEPARATORS
        }
    )
    if cell_counts["+"] and not (
        cell_counts.total() == cell_counts["+"] and has_recombining_items(cells, "+")
    ):
        cell_counts["+"] = 0
    (best, best_count), (_, second_count) = cell_counts.most_common(2)
    return best if best_count > max(2 * second_count, len(cells) / 10) else None


def has_recombining_items(cells: Sequence[str], separator: str) -> bool:
    """Return whether `separator` splits `cells` into lists, and not text such as "Leeds, UK".

    True if over a quarter of the parts of multi-part cells are non-numeric and also occur at
    another index or alone in a cell.
    """
    positions: defaultdict[str, set[tuple[int, bool]]] = defaultdict(set)
    lists = [[part.strip() for part in cell.split(separator)] for cell in cells]
    for parts in lists:
        for index, part in enumerate(parts):
            positions[part].add((index, len(parts) == 1))
    joined_parts = [part for parts in lists if len(parts) > 1 for part in parts]
    n_recombining = sum(len(positions[part]) > 1 and not part.isdecimal() for part in joined_parts)
    return n_recombining > len(joined_parts) / 4


def extract_record_names(labels: pl.Series) -> pl.Series:
    """Convert a record such as "name:Tea|product_id:7|quantity:1" to its name, "Tea"."""
    return labels.str.replace(_ITEM_RECORD, "$1")


def has_quantity_suffixes(labels: pl.Series) -> bool:
    """Return whether over 90% of `labels` end in a quantity, as "Scone x2" does."""
    return labels.str.contains(_TRAILING_QUANTITY).sum() > 0.9 * len(labels)


def strip_quantities(labels: pl.Series, has_suffixes: bool) -> pl.Series:
    """Convert "2 x Scone" to "Scone", and with `has_suffixes` also "Scone x2"."""
    labels = labels.str.replace(_LEADING_QUANTITY, "$1")
    return labels.str.replace(_TRAILING_QUANTITY, "$1") if has_suffixes else labels
