import zipfile

import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.exports import generate_sales

SALES = generate_sales(60).select("order", "name", "store")
EXPECTED_BASKETS = sorted(bk.read_baskets(SALES, basket="order", item="name", attributes="store"))


@pytest.mark.parametrize("suffix", ["parquet", "csv", "ipc"])
@pytest.mark.parametrize("pattern", ["", "*", "**/*.{}"])
def test_partitioned_directory_is_read_with_its_partition_columns(suffix, pattern, tmp_path):
    for (store,), part in SALES.group_by("store"):
        (directory := tmp_path / f"store={store}").mkdir()
        getattr(part.drop("store"), f"write_{suffix}")(directory / f"part-0.{suffix}")
    (tmp_path / "_SUCCESS").touch()
    assert (
        sorted(bk.read_baskets(str(tmp_path / pattern.format(suffix)), attributes="store"))
        == EXPECTED_BASKETS
    )


def test_empty_or_mixed_directory_raises(tmp_path, write_file):
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(tmp_path)
    assert error.value.code == ErrorCode.EMPTY_SOURCE
    write_file("a,b\n", "a [1].csv"), write_file("[]", "b.json")
    with pytest.raises(bk.InputError, match=r"\*\.csv") as error:
        bk.read_baskets(tmp_path)
    assert error.value.code == ErrorCode.INCONSISTENT_SOURCES
    assert [len(bk.read_baskets(tmp_path / name)) for name in ("*.csv", "a [1].csv")] == [1, 1]


def test_data_file_may_start_with_an_underscore(tmp_path, write_file):
    for name, content in {
        "jan.csv": "tea,jam\n",
        "_feb.csv": "tea,gin\n",
        "_SUCCESS": "",
        "_manifest.json": "{}",
    }.items():
        write_file(content, name)
    for source in (tmp_path, tmp_path / "*.csv", tmp_path / "*"):
        assert sorted(bk.read_baskets(source)) == [["gin", "tea"], ["jam", "tea"]]


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_zip_archive_is_read_as_its_data_files(tmp_path, execution_mode):
    members = {
        "export/2.csv": "\ufefforder,item\n1,tea\n1,jam\n",
        "export/10.csv": "order,item\n2,tea\n2,gin\n",
        "__MACOSX/export/._2.csv": "\0",
    }
    path = write_zip(tmp_path / "orders.csv.zip", members)
    assert list(bk.read_baskets(path)) == [["jam", "tea"], ["gin", "tea"]]


def test_damaged_or_mixed_zip_archive_raises(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"a.csv": "tea,jam\n" * 50, "b.json": "[]"})
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(path)
    assert error.value.code == ErrorCode.INCONSISTENT_SOURCES
    content = write_zip(path, {"a.csv": "tea,jam\n" * 50}).read_bytes()
    for damaged in (content[:-30], content[:40] + b"\xff" + content[41:]):
        path.write_bytes(damaged)
        with pytest.raises(bk.InputError, match=r"a\.zip"):
            bk.read_baskets(path)
