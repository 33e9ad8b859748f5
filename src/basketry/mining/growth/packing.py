"""Itemset keys: the ascending items of an itemset, packed into 63-bit words from the high end.

Keys of equal size compare as their itemsets do lexicographically. An unused field is all ones, so
it is greater than any item.
"""

from typing import NamedTuple

import numpy as np

from basketry.runtime.array_types import Int64Array
from basketry.runtime.kernel import inline_kernel
from basketry.runtime.primitives import ONE, Span, bit_length, span

_UNPACK_BLOCK_ROWS = 512


class KeyLayout(NamedTuple):
    """The bit layout of itemset keys."""

    item_bits: int
    items_per_word: int
    low_bits: int
    """A word in which the lowest bit of each field is set."""
    empty_word: int
    """A word in which every field is unused."""
    key_widths: Int64Array
    """The number of words in a key, indexed by itemset size."""

    @classmethod
    def from_limits(cls, n_items: int, max_size: int) -> KeyLayout:
        """Return the narrowest layout for itemsets of up to `max_size` items from `range(n_items)`."""
        item_bits = max(n_items.bit_length(), 1)
        items_per_word = 63 // item_bits
        empty_word = (1 << item_bits * items_per_word) - 1
        low_bits = empty_word // ((1 << item_bits) - 1)
        key_widths = -(-np.arange(max_size + 1) // items_per_word)
        return cls(item_bits, items_per_word, low_bits, empty_word, key_widths)


@inline_kernel
def _insert_into_word(word: int, item: int, layout: KeyLayout) -> int:
    """Insert `item` into the sorted fields of `word`, and drop the last field.

    All fields are compared with `item` at once, by SIMD within a register (SWAR).
    """
    high_bits, broadcast_item = (
        layout.low_bits << layout.item_bits - 1,
        ONE * item * layout.low_bits,
    )
    low_comparison = (word | high_bits) - (broadcast_item & ~high_bits)
    is_at_least = (word & ~broadcast_item | ~(word ^ broadcast_item) & low_comparison) & high_bits
    shifted_mask = (ONE << bit_length(is_at_least)) - 1
    field_mask = shifted_mask ^ shifted_mask >> layout.item_bits
    return (  # type: ignore[no-any-return]
        word & ~shifted_mask
        | broadcast_item & field_mask
        | (word & shifted_mask) >> layout.item_bits
    )


@inline_kernel
def insert_item(
    keys: Span, n_keys: int, size: int, item: int, new_keys: Span, layout: KeyLayout
) -> None:
    """Copy `n_keys` keys of `size` items to `new_keys`, and insert `item` into each."""
    if size < layout.items_per_word:
        for i in range(n_keys):
            new_keys[i] = _insert_into_word(keys[i], item, layout)
        return
    width, new_width = span(layout.key_widths, size)[0], span(layout.key_widths, size)[1]
    for i in range(n_keys):
        carry = ONE * item
        for w in range(new_width):
            word = keys[i * width + w] if w < width else layout.empty_word
            new_keys[i * new_width + w] = _insert_into_word(word, carry, layout)
            carry = max(carry, word & (ONE << layout.item_bits) - 1)


@inline_kernel
def pack_key(items: Span, size: int, key: Span, layout: KeyLayout) -> None:
    """Write the key of the ascending `items[:size]` to `key`."""
    for w in range(span(layout.key_widths, 0)[size]):
        word, first_item = 0 * ONE, w * layout.items_per_word
        for i in range(first_item, first_item + layout.items_per_word):
            field = items[i] if i < size else (ONE << layout.item_bits) - 1
            word = word << layout.item_bits | field
        key[w] = word


@inline_kernel
def unpack_keys(
    keys: Span, n_keys: int, size: int, item_codes: Span, cells: Span, layout: KeyLayout
) -> None:
    """Write `n_keys` keys to `cells`, as a row-major `(n_keys, size)` matrix of `item_codes`.

    Each block is written column by column, which makes the inner loop long.
    """
    width, item_bits = span(layout.key_widths, 0)[size], layout.item_bits
    for block_start in range(0, n_keys, _UNPACK_BLOCK_ROWS):
        word, shift = 0, item_bits * layout.items_per_word
        for i in range(size):
            if shift == 0:
                word, shift = word + 1, item_bits * layout.items_per_word
            shift -= item_bits
            source, target = (
                span(keys, block_start * width + word),
                span(cells, block_start * size + i),
            )
            for r in range(min(n_keys - block_start, _UNPACK_BLOCK_ROWS)):
                target[r * size] = item_codes[source[r * width] >> shift & (ONE << item_bits) - 1]
