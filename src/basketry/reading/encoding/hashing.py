"""An open-addressing hash table with linear probing that interns texts, for use in kernels.

Text ids start at 1, so that 0 marks an empty slot. The slot count is a power of two.
"""

from typing import NamedTuple

from basketry.core.arrow import WORD_BYTES, PackedStrings
from basketry.runtime.array_types import Int64Array, IntArray
from basketry.runtime.kernel import inline_kernel, kernel
from basketry.runtime.primitives import FIBONACCI_MULTIPLIER, ONE, Span, bit_length, load_word, span

SLOT_WORDS = 2
"""The number of 64-bit words in a slot."""
DIGEST, TAG = 0, 1
"""The words of a slot: the text's hash, and `(length << 32) + text_id`."""
BATCH_SLOT_COUNT = 1 << 15


class BatchTextTable(NamedTuple):
    """The texts of one batch, with a table that fits in the CPU cache.

    The table is cleared whenever it is half full, so a text may be stored more than once.
    """

    slots: Int64Array
    stored: PackedStrings


@inline_kernel
def hash_text(text: Span, length: int) -> int:
    """Return a multiplicative hash of `text[:length]`, whose high bits are the best mixed.

    Different texts of the same `length <= WORD_BYTES` never collide.
    """
    digest = (length ^ _load_partial_word(text, 0, length)) * FIBONACCI_MULTIPLIER
    for offset in range(WORD_BYTES, length, WORD_BYTES):
        digest = (
            digest ^ digest >> 29 ^ _load_partial_word(text, offset, length - offset)
        ) * FIBONACCI_MULTIPLIER
    return digest  # type: ignore[no-any-return]


@inline_kernel
def _load_partial_word(text: Span, start: int, length: int) -> int:
    """Load `min(length, WORD_BYTES)` bytes from `text[start:]` into the high bytes of a word."""
    return (load_word(text, start) << (8 * max(WORD_BYTES - length, 0) & 63)) * (length > 0)


@inline_kernel
def get_probe_start(slots: IntArray, digest: int) -> int:
    """Return the offset in `slots` of the first slot to probe, from the high bits of `digest`."""
    return digest >> 65 - bit_length(len(slots)) & len(slots) - SLOT_WORDS


@inline_kernel
def intern_text(
    text: Span, length: int, digest: int, slots: IntArray, stored: PackedStrings, n_stored: int
) -> int:
    """Return the id of `text[:length]`. A new text is appended to `stored` with id `n_stored + 1`.

    The caller ensures that `slots` and `stored` have capacity for it.
    """
    offset = get_probe_start(slots, digest)
    slot = span(slots, offset)
    while slot[TAG]:
        text_id: int = slot[TAG] & 0xFFFFFFFF
        is_candidate = (slot[DIGEST] == digest) & (slot[TAG] >> 32 == length)
        if is_candidate and (length <= WORD_BYTES or _is_stored_as(text, length, stored, text_id)):
            return text_id
        offset = offset + SLOT_WORDS & len(slots) - 1
        slot = span(slots, offset)
    slot[DIGEST], slot[TAG] = digest, (ONE * length << 32) + n_stored + 1
    bounds = span(stored.offsets, n_stored)
    destination = span(stored.content, bounds[0])
    for i in range(length):
        destination[i] = text[i]
    bounds[1] = bounds[0] + length
    return n_stored + 1


@inline_kernel
def intern_batch_text(text: Span, length: int, n_texts: int, texts: BatchTextTable) -> int:
    """Return the id of `text[:length]` in `texts`, which stores `n_texts` so far.

    The table is cleared first if `n_texts` is a multiple of half its slot count, 0 included.
    """
    if n_texts & len(texts.slots) // (2 * SLOT_WORDS) - 1 == 0:
        for offset in range(len(texts.slots)):
            span(texts.slots, 0)[offset] = 0
    return intern_text(text, length, hash_text(text, length), texts.slots, texts.stored, n_texts)


@inline_kernel
def _is_stored_as(text: Span, length: int, stored: PackedStrings, text_id: int) -> bool:
    """Return whether `text[:length]` equals the stored text `text_id`, which has that length."""
    other, difference = span(stored.content, span(stored.offsets, 0)[text_id - 1]), 0 * ONE
    for offset in range(0, length, WORD_BYTES):
        remaining = length - offset
        word = _load_partial_word(text, offset, remaining)
        difference |= word ^ _load_partial_word(other, offset, remaining)
    return difference == 0  # type: ignore[no-any-return]


@kernel
def copy_slots(slots: Int64Array, new_slots: Int64Array) -> None:
    """Rehash the occupied `slots` into the larger, zeroed table `new_slots`."""
    for start in range(0, len(slots), SLOT_WORDS):
        slot = span(slots, start)
        if slot[TAG]:
            offset = get_probe_start(new_slots, slot[DIGEST])
            while span(new_slots, offset)[TAG]:
                offset = offset + SLOT_WORDS & len(new_slots) - 1
            span(new_slots, offset)[DIGEST], span(new_slots, offset)[TAG] = slot[DIGEST], slot[TAG]
