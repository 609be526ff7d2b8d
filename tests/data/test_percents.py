import openpyxl
import pytest
import xlwt

import ftd_ray
from ftd_ray.data import read_table

HEADER = ["Mix", "Cycles", "Mass loss (%)", "Air"]
ROWS = [["A", 0, 0.0, 4.5], ["A", 100, 0.02, 4.5], ["A", 200, 0.08, 4.5]]
FORMATS = ["General", "0", "0.0%", '0.0"%"']


def write_xlsx(path):
    book = openpyxl.Workbook()
    for row in (HEADER, *ROWS):
        book.active.append(row)
        for cell, number_format in zip(book.active[book.active.max_row], FORMATS, strict=True):
            cell.number_format = number_format
    book.save(path)


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Readings")
    for line, row in enumerate((HEADER, *ROWS)):
        for column, cell in enumerate(row):
            sheet.write(line, column, cell, xlwt.easyxf(num_format_str=FORMATS[column]))
    book.save(path)


@pytest.mark.parametrize(("name", "write"), [("a.xlsx", write_xlsx), ("a.xls", write_xls)])
def test_cells_formatted_as_percentages_are_read_as_shown(tmp_path, name, write):
    write(tmp_path / name)
    cells = read_table(tmp_path / name)
    assert cells["Mass loss (%)"].tolist() == ["0%", "2%", "8%"]
    assert cells["Air"].tolist() == [4.5] * 3
    assert ftd_ray.grade(tmp_path / name)["cycles_to_failure"].item() == pytest.approx(150)
