import pytest
import xlsxwriter

import basketry as bk
from basketry.errors import ErrorCode

LONG_OPTIONS = {"basket": "order", "item": "product"}


def test_sheet_is_selected_by_the_requested_columns(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        workbook.add_worksheet("Notes").write_row("A1", ["Exported", "for the quarter"])
        sheet = workbook.add_worksheet("Lines")
        for row, cells in enumerate(
            [["Sales"], [], ["ORDER", "Product"], [1, 4006381333931], [], [1, "007"], [2, 7]]
        ):
            sheet.write_row(row + 1, 1, cells)
    assert list(bk.read_baskets(tmp_path / "book.xlsx", **LONG_OPTIONS)) == [
        ["007", "4006381333931"],
        ["7"],
    ]
    with pytest.raises(bk.InputError) as error:
        bk.read_baskets(tmp_path / "book.xlsx")
    assert (error.value.code, error.value.options) == (ErrorCode.AMBIGUOUS_SHEET, ["sheet"])
