"""Errors of the kernel compiler and loader."""

from basketry.errors import BasketryError


class KernelCompileError(BasketryError):
    """A kernel uses something that the runtime does not support."""


class KernelEnvironmentError(BasketryError):
    """The process cannot start the compiler or execute machine code."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause} Alternatively, set BASKETRY_POLICY=interpreted to run without machine code, "
            "which is far slower on large data."
        )
        self.cause = cause
