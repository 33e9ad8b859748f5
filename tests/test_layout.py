"""The tests mirror the source, and the package's root stays small."""

from pathlib import Path

TESTS = Path(__file__).parent
SOURCE = TESTS.parent / "src/basketry"


def test_each_nested_test_file_is_named_after_a_module():
    paths = (path.relative_to(TESTS) for path in TESTS.glob("*/**/test_*.py"))
    modules = (SOURCE / path.with_name(path.name.removeprefix("test_")) for path in paths)
    assert [
        module for module in modules if not (module.exists() or module.with_suffix("").is_dir())
    ] == []


def test_package_root_has_at_most_five_modules():
    assert len(list(SOURCE.glob("*.py"))) <= 5
