"""Basketry errors that are also of the built-in type that mlxtend raises for the same input."""

from basketry.errors import InputError, OptionError


class InputKeyError(InputError, KeyError):
    def __str__(self) -> str:
        return self.message  # `KeyError.__str__` would add quotes


class InputTypeError(InputError, TypeError):
    pass


class OptionTypeError(OptionError, TypeError):
    pass
