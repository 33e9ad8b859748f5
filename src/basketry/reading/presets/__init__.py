"""Known export formats, as one TOML file each. docs/input.md describes the form."""
