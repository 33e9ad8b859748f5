"""The counts, inferred choices and warnings that accumulate during a read."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from basketry.core.item_lists import ItemLists
from basketry.core.summary import Summary, check_basket_sizes

REPEATED_ITEMS = "repeats of an item in a basket"
"""A key of `Summary.merged`."""


@dataclass
class ReadStatistics:
    """The mutable counterpart of `Summary`, which documents the fields."""

    source: str
    layout: str
    choices: list[str] = field(default_factory=list)
    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    merged: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    files: tuple[Path, ...] = ()

    def to_summary(self, baskets: ItemLists, n_items: int) -> Summary:
        """Return the summary of the final `baskets`, without zero counts or repeated choices."""
        return Summary(
            source=self.source,
            layout=self.layout,
            choices=tuple(dict.fromkeys(self.choices)),
            rows=self.rows,
            dropped={reason: int(count) for reason, count in self.dropped.items() if count},
            merged={reason: int(count) for reason, count in self.merged.items() if count},
            n_baskets=len(baskets),
            n_items=n_items,
            warnings=(*self.warnings, *check_basket_sizes(baskets.sizes, self.layout)),
            files=self.files,
        )
