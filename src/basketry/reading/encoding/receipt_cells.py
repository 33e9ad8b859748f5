"""Split the cells in which tills describe a whole receipt. A comma may also be part of a name."""

import html
import re
from collections.abc import Sequence
from enum import StrEnum

_QUANTITY = r"-?\d+(?:[.,]\d+)? ?(?:\u00d7 ?|x )"
_COUNTED_SEPARATOR = re.compile(rf"(?:^|[,;\n] ?){_QUANTITY}")
_ITEM_WITH_VARIATION = re.compile(
    rf"(?:{_QUANTITY})?(?P<name>(?!Custom Amount).+?) \((?P<variation>[^()]+)\)(?= - |, |$)"
)
_PLAIN_ITEM = re.compile(rf"(?s)(?:{_QUANTITY})?(?P<name>.+?)(?= - |, |$)")
_NOTE_MARK, _SEPARATOR = " - ", ", "


class ReceiptSyntax(StrEnum):
    COUNTED = "counted"
    """Every item follows its quantity: "1 x Tea, large, 2 x Scone"."""
    DESCRIBED = "described"
    """Every item has a variation and perhaps a note: "2 x Tea (Regular) - no milk, Scone (Regular)"."""


def infer_receipt_syntax(cells: Sequence[str]) -> ReceiptSyntax | None:
    """Return the syntax of nearly all of the non-empty `cells`, if they have one."""
    counted = [cell for cell in cells if re.match(_QUANTITY, cell)]
    # "6 x 330ml" is a product, so some cell must also show a second item with its own quantity.
    if len(counted) > 0.9 * len(cells) and any(_COUNTED_SEPARATOR.search(c, 1) for c in counted):
        return ReceiptSyntax.COUNTED
    variations = [
        match["variation"] for cell in cells if (match := _ITEM_WITH_VARIATION.match(cell))
    ]
    is_described = len(variations) > 0.5 * len(cells) and "Regular" in variations
    return ReceiptSyntax.DESCRIBED if is_described else None


def split_receipts(cells: Sequence[str], syntax: ReceiptSyntax) -> list[list[str]]:
    """Return the item names in each of `cells`, which are all the distinct cells of a column."""
    if syntax == ReceiptSyntax.COUNTED:
        pieces = (filter(None, _COUNTED_SEPARATOR.split(cell)) for cell in cells)
        return [
            [html.unescape(re.sub(r'^"(.*)"$', r"\1", piece.strip())) for piece in row]
            for row in pieces
        ]
    first_items = [match for cell in cells if (match := _ITEM_WITH_VARIATION.match(cell))]
    names, variations = ({match[group] for match in first_items} for group in ("name", "variation"))
    return [_split_described(cell, names, variations) for cell in cells]


def _split_described(cell: str, known_names: set[str], known_variations: set[str]) -> list[str]:
    """Split `cell`. A note ends where an item starts that the first items of all cells make plausible."""

    def is_item_start(start: int) -> bool:
        if (match := _ITEM_WITH_VARIATION.match(cell, start)) is None:
            return False
        is_plausible = match["variation"] in known_variations and _SEPARATOR not in match["name"]
        return is_plausible or match["name"] in known_names or match.start("name") > start

    names, position = [], 0
    while position < len(cell):
        match = _ITEM_WITH_VARIATION.match(cell, position) or _PLAIN_ITEM.match(cell, position)
        if match is None:
            break
        names.append(match["name"])
        has_note = cell.startswith(_NOTE_MARK, match.end())
        starts = (found.end() for found in re.compile(_SEPARATOR).finditer(cell, match.end()))
        position = next(
            (start for start in starts if not has_note or is_item_start(start)), len(cell)
        )
    return names
