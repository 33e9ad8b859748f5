"""Kernel primitives that compile to a few instructions.

These are the interpreted implementations. `aot.intrinsics` lowers each to LLVM IR.
"""

from typing import Any

import numpy as np

Span = Any
"""A pointer into an array. It supports neither `len` nor negative indices."""

ONE: Any = np.int64(1)
"""Makes a shift or a product 64 bits wide in an interpreted kernel too."""

FIBONACCI_MULTIPLIER: Any = np.int64(-7046029254386353131)
"""2^64 divided by the golden ratio, for Fibonacci hashing. The hash is the product's high bits."""

LANES = 8
"""The number of keys in each vector load of `sort_by_rank`, which may read past the last key."""

VECTOR_WORDS = 8
"""The number of 64-bit words in each vector load of `count_weighted_intersection`."""


def span(array: Span, start: int) -> Span:
    """Return a view of `array` from the row-major index `start`. Compiled, this is a raw pointer."""
    return (array if array.ndim == 1 else array.reshape(-1))[start:]


def popcount(word: int) -> int:
    """Count the set bits of the 64-bit `word`."""
    return (int(word) & (1 << 64) - 1).bit_count()


def bit_length(value: int) -> int:
    """Return the number of bits needed to represent the non-negative `value`."""
    return int(value).bit_length()


def prefetch(array: Span, index: int) -> None:
    """Start loading `array[index]` into the CPU cache. Interpreted, this does nothing."""


def count_trailing_zeros(word: int) -> int:
    """Return the index of the lowest set bit of `word`, or 64 if `word` is 0."""
    return (int(word) & -int(word) or 1 << 64).bit_length() - 1


def load_word(buffer: Span, index: int) -> int:
    """Read `buffer[index:index + 8]` as a little-endian int64. It need not be aligned."""
    return buffer[index : index + 8].view("<i8")[0]  # type: ignore[no-any-return]


def copy_bytes(source: Span, target: Span, length: int) -> None:
    """Copy `length` bytes between non-overlapping spans. A constant `length` inlines the `memcpy`."""
    target[:length] = source[:length]


def mask_equal_bytes(buffer: Span, index: int, byte: int) -> int:
    """Return a 64-bit mask whose bit `i` is set if `buffer[index + i] == byte`."""
    return _pack_bits(buffer[index : index + 64] == byte)


def mask_at_least(counts: Span, index: int, minimum: int) -> int:
    """Return a 64-bit mask whose bit `i` is set if `counts[index + i] >= minimum`."""
    return _pack_bits(counts[index : index + 64] >= minimum)


def _pack_bits(flags: Span) -> int:
    """Return an int64 whose bit `i` is `flags[i]`."""
    return load_word(np.packbits(flags, bitorder="little"), 0)


def sort_by_rank(keys: Span, length: int, output: Span) -> None:
    """Write `keys[:length]`, which must be distinct, to `output` in ascending order.

    Compiled, this is a rank sort: quadratic, but vectorized.
    """
    output[:length] = np.sort(keys[:length])


def count_weighted_intersection(first: Span, second: Span, exponents: Span, word_count: int) -> int:
    """Return the sum of `popcount(first[i] & second[i]) << exponents[i]` over `word_count` words.

    `word_count` must be a multiple of `VECTOR_WORDS`.
    """
    intersection = (first[:word_count] & second[:word_count]).view(np.uint64)
    return int((np.bitwise_count(intersection) << exponents[:word_count]).sum())
