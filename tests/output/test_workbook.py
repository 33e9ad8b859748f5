import openpyxl
import pytest

import basketry as bk
from basketry.errors import ErrorCode
from basketry.output import workbook


def test_workbook_has_filters_number_formats_and_no_formulas(special_label_rules, tmp_path):
    special_label_rules.write(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    sheet = book["Rules"]
    assert book.sheetnames == ["Findings", "Rules", "Settings"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == (
        "A2",
        f"A1:I{len(special_label_rules) + 1}",
    )
    assert {"=1+1", "</script>", "<r>x</r>", "\\u001b[31mred\\u009b"} <= {
        cell.value for cell in sheet["A"]
    }
    assert {cell.data_type for worksheet in book for row in worksheet for cell in row} <= {"s", "n"}
    assert (sheet["G2"].value, sheet["G2"].number_format) == (1, "0.00%")


def test_result_over_the_row_limit_raises(special_label_rules, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 5)
    with pytest.raises(bk.OutputError) as error:
        special_label_rules.write(tmp_path / "out.xlsx")
    assert (error.value.code, error.value.options) == (ErrorCode.TOO_MANY_RESULTS, ["top"])


@pytest.mark.parametrize("max_in_memory_rows", [0, 100])
def test_label_with_rich_text_markup_is_written_literally(
    max_in_memory_rows, tmp_path, monkeypatch
):
    monkeypatch.setattr("basketry.output.workbook.MAX_IN_MEMORY_ROWS", max_in_memory_rows)
    bk.frequent_itemsets([["<r>a & b</r>"]], min_count=1).write(tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx")["Itemsets"]["A2"].value == "<r>a & b</r>"


def test_workbook_has_a_sheet_per_report_chapter(examples, tmp_path):
    bk.discover_rules(examples / "orders.csv").write(tmp_path / "rules.xlsx")
    book = openpyxl.load_workbook(tmp_path / "rules.xlsx")
    assert book.sheetnames[2:-1] == [
        "Cross-sells",
        "Ranges",
        "Substitutes",
        "Rising or fading",
        "Companions",
    ]
    assert {cell.value for cell in book["Substitutes"][2][:2]} == {"cola", "lemonade"}
    assert book["Companions"].max_row == len(bk.companions(examples / "orders.csv")) + 1
