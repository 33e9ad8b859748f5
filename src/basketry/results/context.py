"""The metadata that accompanies a result's rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from basketry.core.basket_data import BasketData
from basketry.core.catalogue import Catalogue
from basketry.core.fitted_reading import FittedReading
from basketry.core.settings import Note, NoteKind, Settings
from basketry.errors import translate_errors
from basketry.products.classification import ItemClassification
from basketry.results.non_products import mask_excluded_non_products
from basketry.runtime import parallel
from basketry.runtime.array_types import BoolArray, Int64Array

if TYPE_CHECKING:  # `dataclass` would resolve a lazy import
    from basketry.discovery.significant_rules import DiscoverySearch


@dataclass(frozen=True, eq=False)
class ResultContext:
    """A result's catalogue, settings, notes and execution options, and the data that it came from."""

    catalogue: Catalogue
    settings: Settings
    notes: tuple[Note, ...] = ()
    summary_lines: Sequence[str] = ()
    item_counts: Int64Array | None = None
    """The number of baskets with each item code. None for a loaded result."""
    threads: int | None = None
    progress: bool | None = None
    default_consequents: tuple[int, ...] | None = None
    """The item codes of the default consequents."""
    input_paths: tuple[Path, ...] = ()
    """The files that the result was computed from. It must never overwrite them."""
    baskets: BasketData | None = None
    """Needed to add revenue later, and for the report. None for a loaded result."""
    search: DiscoverySearch | None = None
    """Needed by `why_not`. Set only for discoveries that were not loaded or evaluated."""

    @property
    def fitted_reading(self) -> FittedReading:
        """How `baskets` were read. It is empty for a loaded result."""
        return FittedReading() if self.baskets is None else self.baskets.fitted_reading

    @contextmanager
    def apply_thread_limit(self) -> Iterator[None]:
        """Limit the block to `threads`, and translate its errors with `translate_errors`."""
        with parallel.limit_threads(self.threads), translate_errors():
            yield

    def mask_excluded_non_products(self) -> BoolArray:
        """Return a mask of the non-product items that the search excluded. Plain mining has none."""
        if self.baskets is None:
            return np.zeros(len(self.catalogue), np.bool_)
        return mask_excluded_non_products(ItemClassification(self.baskets), self.settings)

    def with_inputs_from(self, baskets: BasketData) -> ResultContext:
        """Return a copy whose `input_paths` include the files that `baskets` were read from."""
        return replace(self, input_paths=(*self.input_paths, *baskets.summary.files))

    def with_row_limit(self, top: int) -> ResultContext:
        """Return a copy whose setting `top` is the smaller of `top` and its current value."""
        if self.settings.top is not None:
            top = min(top, self.settings.top)
        return replace(self, settings=replace(self.settings, top=top))

    def with_condition(self, where: str) -> ResultContext:
        """Return a copy whose setting `where` is the conjunction of `where` and its current value."""
        if self.settings.where not in (None, where):
            where = f"({self.settings.where}) and ({where})"
        return replace(self, settings=replace(self.settings, where=where))

    def with_note(self, kind: NoteKind, text: str) -> ResultContext:
        return replace(self, notes=(*self.notes, Note(kind, text)))
