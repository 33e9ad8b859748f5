import pytest

import basketry as bk
from basketry.errors import ErrorCode
from tests.exports import generate_sales

SALES = generate_sales(60).select("order", "name", "store")


@pytest.mark.parametrize(
    "method", ["write_ipc", "write_ipc_stream", "write_parquet", "write_excel", "write_csv"]
)
@pytest.mark.parametrize("name", ["a.xls", "a"])
def test_format_is_detected_from_the_content(method, name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        getattr(SALES, method)(file)
    expected = sorted(bk.read_baskets(SALES, basket="order", item="name", attributes="store"))
    assert sorted(bk.read_baskets(tmp_path / name, attributes="store")) == expected


@pytest.mark.parametrize(("library", "name"), [("sqlite3", "SQLite"), ("duckdb", "DuckDB")])
def test_database_file_is_identified(library, name, tmp_path):
    connection = pytest.importorskip(library).connect(str(tmp_path / "shop.db"))
    connection.execute("create table lines (item text)")
    connection.close()
    with pytest.raises(bk.InputError, match=name) as error:
        bk.read_baskets(tmp_path / "shop.db")
    assert error.value.code == ErrorCode.UNSUPPORTED_SOURCE


def test_xlsx_workbook_with_an_xls_extension_is_read(faults):
    assert len(bk.read_baskets(faults / "really_xlsx.xls")) > 0
