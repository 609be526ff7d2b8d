"""Which cells of a workbook are shown as percentages, although they hold fractions."""

import io
import re
import zipfile
from collections.abc import Iterator

_LITERALS = re.compile(r'"[^"]*"|\\.')
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')


def percent_cells(content: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    """Row and column, from 0. Calamine, which reads the values, does not tell their formats."""
    formats = _xlsx_formats if content.startswith(b"PK") else _xls_formats
    for row, column, number_format in formats(content, sheet):
        if "%" in number_format and "%" in _LITERALS.sub("", number_format):
            yield row, column


def _xlsx_formats(content: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    archive, styles = zipfile.ZipFile(io.BytesIO(content)), "xl/styles.xml"
    if styles not in archive.namelist() or not _PERCENT_STYLE.search(archive.read(styles)):
        return  # most workbooks, which are spared a second and slower reading
    import openpyxl

    cells = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)[sheet]
    cells.reset_dimensions()
    for row in cells.iter_rows():
        yield from ((c.row - 1, c.column - 1, c.number_format) for c in row if c.value is not None)


def _xls_formats(content: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    styles = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    for number, row in enumerate(book.sheet_by_name(sheet).get_rows()):
        yield from ((number, column, styles[cell.xf_index]) for column, cell in enumerate(row))
