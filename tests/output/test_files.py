import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.output import stored, text_files


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_failed_write_leaves_the_existing_file_unchanged(
    name, failure, special_label_rules, tmp_path, monkeypatch
):
    def raise_failure(*_):
        raise failure

    (path := tmp_path / name).write_text("old")
    monkeypatch.setattr(text_files, "assemble_lines", raise_failure)
    monkeypatch.setattr(stored, "_compute_checksum", raise_failure)
    with pytest.raises((KeyboardInterrupt, bk.OutputError)):
        special_label_rules.write(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("name", "options", "code"),
    [
        ("out.pdf", {}, ErrorCode.UNSUPPORTED_FORMAT),
        ("out.json", {"plain": True}, ErrorCode.CONFLICTING_OPTIONS),
        ("out.json", {"intervals": True}, ErrorCode.CONFLICTING_OPTIONS),
    ],
)
def test_unsupported_format_or_option_raises(name, options, code, special_label_rules, tmp_path):
    with pytest.raises(bk.BasketryError) as error:
        special_label_rules.write(tmp_path / name, **options)
    assert (error.value.code, error.value.options) == (code, list(options))
