"""A kernel's inferred return type decides how its result is read."""

import numpy as np
import pytest

from basketry.runtime.aot.errors import KernelCompileError
from basketry.runtime.aot.loader import CompiledKernel

pytestmark = pytest.mark.usefixtures("empty_cache")
VALUES = np.array([-5, 2], np.int32)


def halve_with_wrong_annotation(values) -> int:
    return values[0] / -2


def read_with_wrong_annotation(values) -> None:
    return values[0]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda values: None, None),
        (lambda values: 7, 7),
        (read_with_wrong_annotation, -5),
        (lambda values: (values[0],), (-5,)),
        (lambda values: (values[0], np.uint8(200), values.size << 40), (-5, 200, 1 << 41)),
    ],
)
def test_integers_of_every_width_are_returned_exactly(function, expected):
    assert CompiledKernel(function)(VALUES) == expected


@pytest.mark.parametrize(
    "function",
    [
        halve_with_wrong_annotation,
        lambda values: 1 if values[0] > 0 else 2.5,
        lambda values: (1, 2.5),
        lambda values: values[0] > 0,
        lambda values: np.uint64(values[0]),
        lambda values: 1 if values[0] > 0 else None,
        lambda values: (1, 2, 3, 4, 5, 6, 7, 8, 9),
        lambda values: values,
    ],
)
def test_an_unsupported_return_type_is_a_compile_error(function):
    with pytest.raises(KernelCompileError, match="it returns"):
        CompiledKernel(function)(VALUES)


def test_an_unsupported_argument_type_is_a_compile_error():
    with pytest.raises(KernelCompileError, match="argument of type str"):
        CompiledKernel(lambda value: 1)("text")
