"""What a workbook holds besides its values."""

import io
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
import xlwt

import ftd_ray
from ftd_ray.data import TableOptions, Upload, UserError, load_readings, read_table
from ftd_ray.data.layout.sheets import read_sheet
from ftd_ray.data.read import workbook
from tests.refusals import refused

HEADER = ["Mix", "Cycles", "Mass loss (%)", "Air"]
ROWS = [["A", 0, 0.0, 4.5], ["A", 100, 0.02, 4.5], ["A", 200, 0.08, 4.5]]
FORMATS = ["General", "0", "0.0%", '0.0"%"']


def write_xlsx(path):
    book = openpyxl.Workbook()
    for row in (HEADER, *ROWS):
        book.active.append(row)
        for cell, number_format in zip(book.active[book.active.max_row], FORMATS, strict=True):
            cell.number_format = number_format
    book.active.row_dimensions[3].hidden = True
    book.save(path)


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Readings")
    for line, row in enumerate((HEADER, *ROWS)):
        for column, cell in enumerate(row):
            sheet.write(line, column, cell, xlwt.easyxf(num_format_str=FORMATS[column]))
    sheet.row(2).hidden = True
    book.save(path)


@pytest.mark.parametrize(("name", "write"), [("a.xlsx", write_xlsx), ("a.xls", write_xls)])
def test_cells_formatted_as_percentages_are_read_as_shown(tmp_path, name, write):
    write(tmp_path / name)
    cells = read_table(tmp_path / name)
    assert cells["Mass loss (%)"].tolist() == ["0%", "2%", "8%"]
    assert cells["Air"].tolist() == [4.5] * 3
    assert ftd_ray.grade(tmp_path / name)["cycles_to_failure"].item() == pytest.approx(150)
    assert read_sheet(tmp_path / name).hidden == [1]


def rewritten(tmp_path, pattern, replacement):
    """The workbook of `write_xlsx`, with one change to its XML."""
    write_xlsx(tmp_path / "a.xlsx")
    buffer, changes = io.BytesIO(), 0
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            text, count = re.subn(pattern, replacement, old.read(name).decode())
            new.writestr(name, text)
            changes += count
    assert changes
    return Upload("a.xlsx", buffer.getvalue())


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"<fill>.*?</fill>", "<fill/>"),
        (
            r"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/",
            r"http://purl.oclc.org/ooxml/\1/",
        ),
        (r'<dimension ref="[^"]*"', '<dimension ref="A1:XFD1048576"'),
        (r' r="[A-Z]*\d+"', ""),
    ],
    ids=["empty fills", "strict", "stretched by formatting", "no cell references"],
)
def test_workbooks_of_other_programs_are_read(tmp_path, pattern, replacement):
    file = rewritten(tmp_path, pattern, replacement)
    assert read_table(file).equals(read_table(tmp_path / "a.xlsx"))


def test_a_chart_sheet_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        chart, chart_sheet = book.add_chart({"type": "line"}), book.add_chartsheet()
        sheet = book.add_worksheet("Data")
        for line, row in enumerate((HEADER, *ROWS)):
            sheet.write_row(line, 0, row)
        sheet.write(3, 3, "=D3", book.add_format({"num_format": "0%"}), 0.045)
        chart.add_series({"values": "=Data!C2:C4"})
        chart_sheet.set_chart(chart)
    assert read_table(tmp_path / "a.xlsx")["Air"].tolist() == [4.5, 4.5, "4.5%"]


def test_formulas_that_were_never_calculated_are_not_read_as_blank_or_zero(tmp_path):
    rows = [["Cycles", "f (Hz)", "RDME"], [0, 2000, "=100*(B2/B2)^2"], [50, 900, "=100*(B3/B2)^2"]]
    blank = openpyxl.Workbook()
    with xlsxwriter.Workbook(tmp_path / "zero.xlsx") as zero:
        sheet = zero.add_worksheet()
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
            blank.active.append(row)
    blank.save(tmp_path / "blank.xlsx")
    for name in ("blank.xlsx", "zero.xlsx"):
        with pytest.raises(UserError, match=r"cell C2.*save it again"):
            read_table(tmp_path / name)


@pytest.mark.parametrize(
    ("row", "column", "most_rows"), [(190_000, 200, None), (300_000, 1, None), (600, 1, 500)]
)
def test_a_large_workbook_is_refused_before_its_cells_are_loaded(
    monkeypatch, row, column, most_rows
):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write(row, column, 1)
    monkeypatch.delattr(workbook, "_page")
    with refused("too-large"):
        read_table(Upload("a.xlsx", buffer.getvalue(), most_rows))


def lab_book(rows, dress=lambda sheet: None):
    """A workbook of one sheet. A pair in `rows` is a formula and the value that it shows."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet("M1")
        for line, row in enumerate(rows):
            for column, cell in enumerate(row):
                formula = (cell[0], None, cell[1]) if isinstance(cell, tuple) else (cell,)
                sheet.write(line, column, *formula)
        dress(sheet)
    return Upload("lab.xlsx", buffer.getvalue())


def test_notes_and_remarks_are_kept_and_what_is_hidden_is_known():
    def dress(sheet):
        sheet.write_comment("B5", "chamber down")
        sheet.write_comment("D5", "too cheap")
        sheet.set_row(1, options={"hidden": True})
        sheet.set_column("D:D", options={"hidden": True})

    rows = [
        ["Client", "Roads"],
        ["Internal", "pays late"],
        ["Cycles", "Beam 1 (Hz)", "Beam 2 (Hz)", "Cost"],
        *([0, 2000, 2010, 9], [30, 1990, 2000, 9], [60, 1980, "broken", 9], [90, 1970, None, 9]),
    ]
    readings = load_readings(lab_book(rows, dress))
    assert [note[1:] for note in readings.notes] == [
        ("Beam 1", 30, "chamber down"),
        ("Beam 2", 60, "broken"),
    ]
    assert [*readings.facts.values()] == [{"Client": "Roads"}]
    assert readings.sheet.is_hidden(0, "Cost") and not readings.sheet.is_hidden(0, "Cycles")
    assert str(readings.extent) == "1 mix, 2 beams, last read at 90 cycles"


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("=SUM(B$2:B{row})/C{row}", [1, 2, 3, 3]),
        ("=SUM($B$2:B{row})", [1, 2, 3, 3]),
        ("=D{above}+B{row}", [1, 2, 3, 3]),
        ("=B{row}-C{row}", [1, 2, 3, -1]),
        ("=IFERROR(B{row}/$C$2,0)", [1, 2, 3, 0]),
        ('=IF(B{row}="",0,B{row})', [1, 2, 3, 0]),
    ],
)
def test_a_formula_whose_inputs_are_blank_is_no_reading(formula, shown):
    rows = [["Cycles", "x", "y", "Cumulative scaling (kg/m2)"]] + [
        [7 * n, 1 if n < 4 else None, 1, (formula.format(row=n + 1, above=n), value)]
        for n, value in enumerate(shown, 1)
    ]
    rows[1][3] = 1
    assert load_readings(lab_book(rows)).frame["value"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("formula", ["=SUM('Raw data'!B$1:B{n})/2", "='Raw data'!C{n}"])
def test_a_formula_over_another_sheets_blanks_is_no_reading(formula):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet, raw = book.add_worksheet("M1"), book.add_worksheet("Raw data")
        sheet.write_row(0, 0, ["Cycles", "Cumulative scaling (kg/m2)"])
        raw.write_column(0, 1, [2, 2, 2])
        for n, shown in enumerate([1, 2, 3, 3, 3], 1):
            raw.write(n - 1, 2, f"=SUM(B$1:B{n})/2", None, shown)
            sheet.write(n, 0, 7 * n)
            sheet.write(n, 1, formula.format(n=n), None, shown)
    readings = load_readings(Upload("lab.xlsx", buffer.getvalue()), TableOptions(sheet="M1"))
    assert readings.frame["value"].tolist() == [1, 2, 3]
