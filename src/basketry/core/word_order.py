"""`WordOrder`: the words of each text in their original order, which baskets do not keep."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from basketry.core.catalogue import Catalogue
from basketry.core.item_lists import ItemLists
from basketry.runtime.array_types import IntArray


@dataclass(frozen=True, eq=False)
class WordOrder:
    """The intermediate results of tokenization, from which word sequences are built on demand.

    No list here is sorted. A fragment is the text between two spaces.
    """

    fragments_by_text: ItemLists
    """The fragment codes of every text that was read, including those that were then dropped."""
    words_by_fragment: ItemLists
    item_by_word: IntArray
    """Each word's index in `item_keys`, or -1 for a stop word."""
    item_keys: pl.Series

    def build_sequences(self, text_indices: IntArray, catalogue: Catalogue) -> ItemLists:
        """Return the words of the texts `text_indices`, in order and with repeats.

        An item has its code in `catalogue`. Any other word has a distinct code above those.
        """
        codes = np.append(catalogue.find_codes(self.item_keys), -1)[self.item_by_word]
        codes = np.where(codes < 0, len(catalogue) + np.arange(len(codes)), codes).astype(np.int32)
        words = self.words_by_fragment
        return expand_fragments(
            self.fragments_by_text.take(text_indices), ItemLists(words.offsets, codes[words.codes])
        )


def expand_fragments(fragments_by_text: ItemLists, codes_by_fragment: ItemLists) -> ItemLists:
    """Replace each fragment of each text by its list in `codes_by_fragment`, keeping the order."""
    expanded = codes_by_fragment.take(fragments_by_text.codes)
    return ItemLists(expanded.offsets[fragments_by_text.offsets], expanded.codes)
