"""`SequenceData`: the internal representation of sequences of events."""

from dataclasses import dataclass

from basketry.core.basket_data import BasketData
from basketry.core.item_lists import ItemLists
from basketry.core.settings import Note
from basketry.core.summary import Summary
from basketry.runtime.array_types import Int64Array


@dataclass(frozen=True, eq=False, repr=False)
class SequenceData:
    """Sequence `i` is the rows `offsets[i]:offsets[i + 1]` of `events`, in order of time."""

    events: ItemLists
    offsets: Int64Array
    baskets: BasketData
    """The baskets that the events were built from. Their catalogue applies to `events`."""
    times: Int64Array | None = None
    """Each event's time in microseconds, or None if the source has only an order."""
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def summary(self) -> Summary:
        return self.baskets.summary
