import io
import random
import zipfile

import xlsxwriter

import basketry as bk
from tests.helpers import ORDER_LINES, corrupt_bytes, iter_read_results, write_to_bytes

LONG_OPTIONS = {"basket": "order id", "item": "product", "quantity": "qty"}


def test_corrupt_xml_with_valid_checksums_is_read_or_rejected(write_file):
    rng = random.Random(0)
    source = zipfile.ZipFile(io.BytesIO(write_to_bytes(ORDER_LINES[:9].write_excel)))

    def write_corrupted(file):
        target_member = rng.choice([name for name in source.namelist() if name.startswith("xl/w")])
        with zipfile.ZipFile(file, "w") as archive:
            for name in source.namelist():
                content = source.read(name)
                archive.writestr(
                    name, corrupt_bytes(content, rng) if name == target_member else content
                )

    contents = [write_to_bytes(write_corrupted) for _ in range(80)]
    assert None in list(iter_read_results("a.xlsx", contents, [LONG_OPTIONS] * 80, write_file))


def test_distant_cell_is_accepted_if_empty_or_on_another_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        ORDER_LINES.write_excel(workbook, "Lines")
        workbook.get_worksheet_by_name("Lines").write_blank(
            "XFD99999", "", workbook.add_format({"bold": 1})
        )
        workbook.add_worksheet("Notes").write("XFD99999", "stray")
    assert len(bk.read_baskets(tmp_path / "a.xlsx", sheet="Lines", **LONG_OPTIONS)) == 200
