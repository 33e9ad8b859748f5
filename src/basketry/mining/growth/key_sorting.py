"""Sorting of the itemset keys that `packing` defines."""

from typing import NamedTuple

import numpy as np

from basketry.mining.growth.packing import KeyLayout
from basketry.runtime.array_types import Int64Array
from basketry.runtime.kernel import inline_kernel
from basketry.runtime.memory import allocate_scratch
from basketry.runtime.primitives import ONE, Span, bit_length, span
from basketry.runtime.quicksort import STACK_SIZE, sort_distinct


class KeySortScratch(NamedTuple):
    """Scratch arrays of `sort_multiword_keys`."""

    order: Int64Array
    """The word offset of each key, in the order found so far."""
    digits: Int64Array
    sorted_digits: Int64Array
    runs: Int64Array
    """A stack of unsorted runs, each a triple of start, length and number of sorted bits."""
    sort_stack: Int64Array

    @classmethod
    def allocate(cls, n_keys: int) -> KeySortScratch:
        lengths = n_keys, n_keys, n_keys, 2 * n_keys + 4, STACK_SIZE
        return cls(*(allocate_scratch(length, np.int64) for length in lengths))


def presort_keys(keys: Int64Array) -> None:
    """Sort the rows of `keys`, of shape `(n_keys, width)`, in place with NumPy.

    Keys of one word are sorted fully. Wider keys are sorted by the first digit only, so that
    `sort_multiword_keys` can skip its first sort.
    """
    if keys.shape[1] == 1:
        keys.ravel().sort()
        return
    index_mask = (1 << (len(keys) - 1).bit_length()) - 1
    digits = keys[:, 0] & ~index_mask | np.arange(len(keys))
    digits.sort()
    keys[:] = keys.take(digits & index_mask, axis=0)


@inline_kernel
def sort_multiword_keys(
    keys: Span, n_keys: int, width: int, result: Span, scratch: KeySortScratch, layout: KeyLayout
) -> None:
    """Write `n_keys` distinct keys of `width` words to `result`, in ascending order.

    This is a most-significant-digit sort. A digit is as many key bits as fit in one word beside the
    key's index. Invariant: the keys of each run on the stack are equal in their first
    `n_sorted_bits`, and all keys outside those runs have their final position in `scratch.order`.
    """
    for r in range(n_keys):
        span(scratch.order, 0)[r] = r * width
    digits, sorted_digits, runs = (
        span(scratch.digits, 0),
        span(scratch.sorted_digits, 0),
        span(scratch.runs, 0),
    )
    runs[0], runs[1], runs[2], stack_top = 0, n_keys, 0, 3
    word_bits = layout.item_bits * layout.items_per_word
    while stack_top:
        stack_top -= 3
        start, length, n_sorted_bits = runs[stack_top], runs[stack_top + 1], runs[stack_top + 2]
        order, index_bits = span(scratch.order, start), bit_length(length - 1)
        word, bit_offset = divmod(n_sorted_bits, word_bits)
        next_word = min(word + 1, width - 1)
        is_sorted, previous = True, -ONE
        for r in range(length):
            key = span(keys, order[r])
            digit = (
                key[word] << bit_offset & layout.empty_word
                | key[next_word] >> word_bits - bit_offset
            )
            digits[r] = sorted_digits[r] = digit = digit >> index_bits << index_bits | r
            is_sorted, previous = is_sorted & (digit > previous), digit
        if not is_sorted:
            sort_distinct(digits, length, sorted_digits, span(scratch.sort_stack, 0))
        run_start = 0
        for r in range(length):
            digits[r] = order[sorted_digits[r] & (ONE << index_bits) - 1]
            is_last = (
                r + 1 == length or (sorted_digits[r] ^ sorted_digits[r + 1]) >> index_bits != 0
            )
            runs[stack_top], runs[stack_top + 1] = start + run_start, r + 1 - run_start
            runs[stack_top + 2] = n_sorted_bits + word_bits - index_bits
            stack_top += 3 * (is_last & (r > run_start))
            run_start = r + 1 if is_last else run_start
        for r in range(length):
            order[r] = digits[r]
    for r in range(n_keys):
        for w in range(width):
            result[r * width + w] = keys[span(scratch.order, 0)[r] + w]
