"""Load a preset, detect one from a header, and turn it into options."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib.resources import files
from typing import Any

from basketry.core.normalization import to_column_key
from basketry.errors import (
    BasketryError,
    ErrorCode,
    OptionError,
    Options,
    describe_exception,
    format_suggestion,
    quote_names,
)
from basketry.reading.options import (
    COLUMN_OPTIONS,
    ITEM_LEVEL_OPTIONS,
    ReadOptions,
    has_option_type,
    list_referenced_columns,
)
from basketry.runtime.paths import expand_home

_OPTION_NAMES = [field.name for field in fields(ReadOptions) if field.name != "preset"]


@dataclass(frozen=True)
class Preset:
    """Options of `read_baskets` for the files that have the header of one export format."""

    name: str
    required_columns: Sequence[str]
    distinctive_columns: Sequence[str]
    """If not empty, detection also needs one of these."""
    options: Mapping[str, Any]

    def is_match(self, header: Sequence[str]) -> bool:
        keys = set(map(to_column_key, header))
        is_distinctive = not keys.isdisjoint(map(to_column_key, self.distinctive_columns))
        return keys.issuperset(map(to_column_key, self.required_columns)) and (
            is_distinctive or not self.distinctive_columns
        )

    def drop_overridden_options(self, options: ReadOptions) -> Preset:
        """Return the preset without the options that the user's `options` override."""
        overridden = options.get_given_names()
        if options.has("price") or options.has("amount"):
            overridden |= {"price", "amount"}
        own_item = self.options.get("item")
        own_items = _list_alternatives(own_item) if own_item else []
        if options.has("item") and to_column_key(options.item) not in map(to_column_key, own_items):
            overridden |= {"label", "variants"}  # they describe the preset's own item
        kept = {name: value for name, value in self.options.items() if name not in overridden}
        return replace(self, options=kept)

    def apply(self, options: ReadOptions, header: Sequence[str] | None = None) -> ReadOptions:
        """Return `options` with those of the preset whose columns are in `header`.

        Before the header is known, only the options that need just `required_columns` are applied.
        """
        keys = set(map(to_column_key, self.required_columns if header is None else header))
        values = {name: _select_value(name, value, keys) for name, value in self.options.items()}
        if isinstance(pattern := self.options.get("columns"), str) and pattern.endswith("*"):
            matches = [name for name in header or () if name.startswith(pattern[:-1])]
            values["columns"] = matches or None
        return replace(
            options, **{name: value for name, value in values.items() if value is not None}
        )

    def has_layout(self, layout: str | None) -> bool:
        """Return whether the preset's options are valid in `layout`."""
        own_layout = self.apply(ReadOptions()).layout
        return None in (layout, own_layout) or layout == own_layout


def _has_alternatives(value: Any) -> bool:
    return isinstance(value, dict) and "first_of" in value


def _list_alternatives(value: Any) -> list[Any]:
    return list(value["first_of"]) if _has_alternatives(value) else [value]


def _select_value(option: str, value: Any, column_keys: set[str]) -> Any:
    """Return `value` as far as its columns are in `column_keys`, or None."""
    if _has_alternatives(value):
        usable = (_select_value(option, each, column_keys) for each in value["first_of"])
        return next((each for each in usable if each is not None), None)
    if option not in COLUMN_OPTIONS or value is False:
        return value

    def is_present(reference: Any) -> bool:
        names = list_referenced_columns(option, str(reference))
        return column_keys.issuperset(map(to_column_key, names))

    if isinstance(value, dict):
        return {name: words for name, words in value.items() if is_present(name)} or None
    if isinstance(value, list) and option not in ("basket", "time"):
        return list(filter(is_present, value)) or None
    return value if all(map(is_present, value if isinstance(value, list) else [value])) else None


def detect_preset(header: Sequence[str]) -> Preset | None:
    """Return the built-in preset that matches `header`. Of several, the one that requires the most."""
    matches = (preset for preset in load_builtin_presets().values() if preset.is_match(header))
    return max(matches, key=lambda preset: len(preset.required_columns), default=None)


@cache
def load_builtin_presets() -> dict[str, Preset]:
    paths = sorted(files(__package__).iterdir(), key=lambda path: path.name)
    return {
        name: _parse_preset(name, tomllib.loads(path.read_text("utf-8")))
        for path in paths
        if (name := path.name.removesuffix(".toml")) != path.name
    }


def load_preset(reference: object) -> Preset:
    """Return the built-in preset that `reference` names, or else load the file at that path."""
    if not isinstance(reference, str | os.PathLike):
        raise OptionError.from_invalid_value("preset", reference, "a name, a path or False")
    builtin = load_builtin_presets()
    if isinstance(reference, str) and reference.lower() in builtin:
        return builtin[reference.lower()]
    path, option = expand_home(reference), Options(preset=os.fspath(reference))
    if not path.suffix and not path.is_file():
        hint = (
            format_suggestion(str(reference), builtin)
            or f" The presets are {quote_names(builtin, 40)}."
        )
        raise OptionError(
            option, f" is no known preset and no file.{hint}", code=ErrorCode.INVALID_PRESET
        )
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
        _validate_document(document)
        preset = _parse_preset(path.stem, document)
        preset.apply(ReadOptions())
    except (OSError, ValueError, BasketryError) as error:
        reason = describe_exception(error)
        raise OptionError(
            option,
            f" cannot be used: {reason}{'' if reason.endswith(('.', '?')) else '.'}",
            code=ErrorCode.INVALID_PRESET,
        ) from None
    if "products" in preset.options:
        products = path.parent / expand_home(preset.options["products"])
        preset = replace(preset, options={**preset.options, "products": products})
    return preset


def _parse_preset(name: str, document: Mapping[str, Any]) -> Preset:
    required, distinctive = (
        document.get(key, []) for key in ("required_columns", "distinctive_columns")
    )
    options = dict(document.get("options", {}))
    if "required_columns" not in document:  # the preset then needs every column that it names
        fixed = {name: value for name, value in options.items() if not _has_alternatives(value)}
        required = [
            *ReadOptions(**fixed).get_column_names(),
            *ReadOptions(**fixed).get_column_names(*ITEM_LEVEL_OPTIONS),
        ]
    return Preset(name, required, distinctive, options)


def _validate_document(document: Mapping[str, Any]) -> None:
    """Raise `ValueError` with the key that is unknown, or whose value has the wrong type."""
    known_keys = ["description", "required_columns", "distinctive_columns", "options"]
    options = document.get("options", {})
    if not isinstance(options, dict) or not options:
        raise ValueError('the key "options" must be a table of options of read_baskets')
    unknown_keys = [*(document.keys() - set(known_keys)), *(options.keys() - set(_OPTION_NAMES))]
    if unknown_keys:
        key = unknown_keys[0]
        hint = format_suggestion(
            key, [name for name in [*known_keys, *_OPTION_NAMES] if name != key]
        )
        raise ValueError(f'the key "{key}" is not known here.{hint}')
    for key in ("required_columns", "distinctive_columns"):
        names = document.get(key, [])
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise ValueError(f'the key "{key}" must be a list of column names, got {names!r}')
    for key, value in options.items():
        if not _is_valid_value(key, value):
            raise ValueError(f'the key "{key}" cannot be {value!r}')


def _is_valid_value(option: str, value: Any) -> bool:
    """Return whether `value` has the type of `option`, or lists such values for a column option."""
    if not _has_alternatives(value):
        return has_option_type(option, value)
    return (
        option in COLUMN_OPTIONS
        and len(value) == 1
        and isinstance(value["first_of"], list)
        and all(has_option_type(option, each) for each in value["first_of"])
    )
