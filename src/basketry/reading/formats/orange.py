"""Orange `.basket` files: one basket per line, with optional quantities, as in `tea, jam=2`."""

import re

from basketry.reading.decoding import Utf8File
from basketry.reading.delimited.records import CsvDialect
from basketry.reading.formats.collections import CollectedBaskets, collect_baskets

_ITEM_WITH_QUANTITY = re.compile(r"(?P<item>.*?)\s*=\s*(?P<quantity>\d+(?:\.\d*)?)\s*")


def is_orange(file: Utf8File) -> bool:
    """Return whether `file` is a `.basket` file with quantities, and no items such as `colour=red`."""
    fields = [field for line in file.sample_lines for field in line.split(",") if "=" in field]
    has_quantities = bool(fields) and all(map(_ITEM_WITH_QUANTITY.fullmatch, fields))
    return file.suffix == ".basket" and has_quantities


def open_orange(file: Utf8File) -> CollectedBaskets:
    text = "".join(filter(str.strip, file.iter_lines()))
    records = CsvDialect(",", has_quoting=False).parse(text)
    rows = [list(map(_parse_item, record)) for record in records]
    return collect_baskets(file.name, rows, from_file=True)


def _parse_item(field: str) -> str | None:
    """Return `field` without its quantity, or None if the quantity is 0."""
    if match := _ITEM_WITH_QUANTITY.fullmatch(field):
        return match["item"] if float(match["quantity"]) else None
    return field
