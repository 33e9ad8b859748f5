"""Patterns of single cells: numbers, dates, flags, and the words that only a header has.

These word sets are English and short, because a match can turn a first basket into a header. The
multilingual `vocabulary` applies once the header is known.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from basketry.reading.vocabulary import FALSE_WORDS, TRUE_WORDS

KEY_WORDS = {
    "id",
    "member",
    "customer",
    "user",
    "tid",
    "transaction",
    "transactions",
    "trans",
    "txn",
}
KEY_WORDS |= {"order", "invoice", "basket", "receipt", "ticket", "cart", "session", "bill", "visit"}
ROW_WORDS = {"id", "tid", "index", "row", "no", "nr", "num", "number", "key", "unnamed", "#"}
ITEM_WORDS = {"item", "items", "product", "products", "sku", "stock", "article", "itemset", "goods"}
TEXT_WORDS = {"text", "tweet", "message", "comment", "review", "keywords", "tags", "content"}
ROLE_WORDS = KEY_WORDS | ITEM_WORDS | TEXT_WORDS | {"quantity", "qty", "units", "menge", "cantidad"}
_HEADER_WORDS = ROLE_WORDS | ROW_WORDS | {"date", "count"}
_FILLER_WORDS = {"name", "names", "list", "of", "s", "code", "description", "bought", "purchased"}
NOTE_WORDS = {"remark", "remarks", "note", "notes", "comment", "comments", "name", "description"}
TITLE_WORDS = {"baskets", "data", "export", "groceries", "orders", "purchases", "sales", "values"}
ANSWER_WORDS = {"na", "n/a", "nan", "null", "none", "missing", "other", "refused", "unknown"}
ANSWER_WORDS |= TRUE_WORDS | FALSE_WORDS - {"-"}
"""The words that may replace a number in a data row."""

_NUMBER = re.compile(r"[-+(\N{MINUS SIGN}$€£]*\d[\d.,\s']*[-)%€]?|[-+]?\.\d+")
_DATE = re.compile(
    r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{2,4}([ T].*)?|\d\d?[A-Za-z]{3}\d{4}"
)
_COMPOUND_NAME = re.compile(
    rf"\b({'|'.join(KEY_WORDS | ITEM_WORDS)})(id|no|code|name|number|description|date|price)\b"
)
_NUMBERED = re.compile(r"(\D*?)[ _]?(\d+)")


def split_name(name: str) -> set[str]:
    """Split a name such as InvoiceNo or order_id into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return set(re.findall(r"[^\W\d_]+|#", _COMPOUND_NAME.sub(r"\1 \2", spaced)))


def is_header_name(name: str) -> bool:
    """Return whether `name` consists of words that name columns, and not items."""
    words = split_name(name)
    return bool(words & _HEADER_WORDS) and words <= _HEADER_WORDS | _FILLER_WORDS


def is_id_name(name: str) -> bool:
    """Return True for `customer_id` or `Invoice No`, and False for `body_mass_index` or `order_count`."""
    words = split_name(name)
    is_key = is_header_name(name) and bool(words & (KEY_WORDS | ROW_WORDS))
    return bool(words & {"id", "tid"}) or (is_key and not words & {"count", "date", "of"})


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_typed(cells: Sequence[str]) -> bool:
    """Return whether nearly all non-blank `cells` are numbers or dates."""
    filled = [cell for cell in cells if cell not in ("", "?")]
    return bool(filled) and sum(is_number(c) or is_date(c) for c in filled) >= 0.95 * len(filled)


def is_flag(cell: str, *, accepts_words: bool = False) -> bool:
    cell = cell.lower()
    if accepts_words and cell in TRUE_WORDS | FALSE_WORDS:
        return True
    return cell in ("", "true", "false", "x") or bool(re.fullmatch(r"[01]([.,]0+)?(e\+?0+)?", cell))


def parse_numbering(cells: Sequence[str]) -> tuple[str, list[int]] | None:
    """Return the common prefix and the numbers of `cells` such as T100, T200, if they ascend."""
    matches = [_NUMBERED.fullmatch(cell) for cell in cells]
    parts = [(match[1].lower(), int(match[2][-18:])) for match in matches if match]
    if not parts or len(parts) < len(cells) or len({prefix for prefix, _ in parts}) > 1:
        return None
    numbers = [number for _, number in parts]
    return (parts[0][0], numbers) if all(a < b for a, b in pairwise(numbers)) else None


def is_consecutive(cells: Sequence[str]) -> bool:
    """Return whether `cells` are numbered consecutively, as in Item 1, Item 2."""
    found = parse_numbering(cells)
    return found is not None and found[1][-1] - found[1][0] == len(cells) - 1


def get_number_prefix(cell: str) -> str | None:
    match = _NUMBERED.fullmatch(cell)
    return match[1].lower() if match else None
