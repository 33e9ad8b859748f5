"""Placeholders for the noun that a note uses for a basket: "basket", "text" or "row"."""

from enum import StrEnum

from basketry.errors import Message


class UnitNoun(StrEnum):
    """A part of a `Message` that `substitute_unit` replaces. Until then it reads as its value.

    Pass it as a part of its own. An f-string or `str.join` turns it into ordinary text.
    """

    SINGULAR = "basket"
    PLURAL = "baskets"
    CAPITALIZED_PLURAL = "Baskets"


def format_unit_count(count: int) -> Message:
    """Return a message such as "1 basket" or "1,200 baskets", whose noun is a `UnitNoun`."""
    return Message(f"{count:,} ", UnitNoun.SINGULAR if count == 1 else UnitNoun.PLURAL)


def substitute_unit(text: str, unit: str | None) -> str:
    """Replace each `UnitNoun` part of the message `text` with that form of the noun `unit`.

    A plain string, or any text if `unit` is None, is returned unchanged.
    """
    if unit is None or not isinstance(text, Message):
        return text
    nouns = {
        UnitNoun.SINGULAR: unit,
        UnitNoun.PLURAL: f"{unit}s",
        UnitNoun.CAPITALIZED_PLURAL: f"{unit.capitalize()}s",
    }
    return Message(*(nouns[part] if isinstance(part, UnitNoun) else part for part in text.parts))
