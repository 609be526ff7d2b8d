"""A CSV, Excel or Parquet file as rows of cells."""

import csv
import io
import os
import zipfile
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from ftd_ray.data import cells, limits
from ftd_ray.data.errors import UserError
from ftd_ray.data.headers import listed, match
from ftd_ray.data.options import Layout
from ftd_ray.data.read.percents import percent_cells
from ftd_ray.data.storage import Folder, Location

Grid = list[list[Any]]

# Tried in order. GB2312 is the everyday part of GBK; all of GBK would also fit most cp1252 files.
_ENCODINGS = ["utf-8", "gb2312", "cp1252", "gb18030"]
_SEPARATORS = "\t;|,"  # a comma last, since it may be a decimal mark
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


class Upload(NamedTuple):
    """A file held in memory."""

    name: str
    content: bytes


def locate(location: Location) -> tuple[Folder, str]:
    """The folder and name of a file, given its path or URI."""
    text = os.fspath(location)
    path, mark, query = text.partition("?") if "://" in text else (text, "", "")
    parent, name = os.path.split(path)
    return Folder(parent + mark + query), unquote(name) if "://" in text else name


def fetch(location: Location) -> Upload:
    folder, name = locate(location)
    info = folder.filesystem.get_file_info(f"{folder.path}/{name}")
    if not info.is_file:
        raise UserError(f"there is no file {name!r} in {folder}")
    limits.check_limit(info.size, limits.MOST_BYTES, "bytes")
    return Upload(name, folder.read(name))


def parse(file: Upload, layout: Layout, notes: list[str]) -> Grid | pd.DataFrame:
    """The file's rows, or a frame if its format names the columns. The content tells the format."""
    limits.check_limit(len(file.content), limits.MOST_BYTES, "bytes")
    if not file.content:
        return []
    if file.content.startswith(_PARQUET):
        return _parquet(file)
    if file.content.startswith((_ZIP, _OLD_EXCEL)):
        return _workbook(file, layout.sheet, notes)
    return _delimited(_text(file, layout.encoding, notes), file.name)


def _text(file: Upload, encoding: str | None, notes: list[str]) -> str:
    from bs4.dammit import UnicodeDammit

    named = [encoding.lower()] if encoding else []
    read = UnicodeDammit(file.content, known_definite_encodings=named, user_encodings=_ENCODINGS)
    used = read.original_encoding or "utf-8"
    if named and used not in named:
        raise UserError(f"--encoding {encoding!r}: {file.name!r} is not text in that encoding")
    if read.contains_replacement_characters:
        raise UserError(
            f"{file.name!r} is not Excel, Parquet or text in a usual encoding. "
            "Save it as UTF-8 CSV, or name its encoding with --encoding"
        )
    if not named and not used.startswith("utf"):
        notes.append(f"Read as {used}. If letters look wrong, name the encoding with --encoding.")
    return read.unicode_markup or ""


def _delimited(text: str, name: str) -> Grid:
    separator = max(_SEPARATORS, key=lambda candidate: _even_rows(text[:100_000], candidate))
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    grid: Grid = []
    count, line = 0, 1
    try:
        for row in reader:
            filled = any(row)
            grid.append(row if filled else [])
            count, line = count + filled, reader.line_num + 1
            limits.check_shape(count - limits.HEADER_ALLOWANCE, len(grid[-1]))
    except csv.Error as error:
        raise UserError(
            f"{name!r} is not valid CSV from line {line}: {error}. Look there for a stray quote"
        ) from error
    return grid


def _even_rows(text: str, separator: str) -> int:
    """How many of the first rows `separator` cuts into one same number of cells."""
    rows = islice(csv.reader(io.StringIO(text, newline=None), delimiter=separator), 50)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _parquet(file: Upload) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(pa.BufferReader(file.content))
        limits.check_shape(parquet.metadata.num_rows, parquet.metadata.num_columns)
        return parquet.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{file.name!r} is a damaged Parquet file: {error}") from error


def _workbook(file: Upload, wanted: str | None, notes: list[str]) -> Grid:
    try:
        if file.content.startswith(_ZIP):
            parts = zipfile.ZipFile(io.BytesIO(file.content)).infolist()
            unpacked = sum(part.file_size for part in parts)
            limits.check_limit(unpacked, limits.MOST_UNPACKED_BYTES, "bytes once unpacked")
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        if wanted:
            return _sheet(file, book, _sheet_name(wanted, book.sheet_names))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        grids = {name: _sheet(file, book, name) for name in shown}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(f"{file.name!r} cannot be opened as a workbook: {error}") from error

    sizes = {name: _numbers_near_top(grid) for name, grid in grids.items() if grid}
    tables = [name for name, size in sizes.items() if 10 * size >= max(sizes.values())]
    if len(tables) > 1:
        raise UserError(f"the sheets {listed(tables)} all hold tables. Choose one with --sheet")
    if len(sizes) > 1:
        notes.append(f"Read the sheet {tables[0]!r}; --sheet chooses another.")
    return grids[tables[0]] if tables else []


def _sheet_name(wanted: str, names: list[str]) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if name := match(wanted, names) or by_number.get(wanted):
        return name
    raise UserError(f"--sheet {wanted!r}: the workbook's sheets are {listed(names, 30)}")


def _sheet(file: Upload, book: CalamineWorkbook, name: str) -> Grid:
    """The cells from A1 on: percentages as shown, and a merged cell in each place it covers."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    limits.check_shape(sheet.total_height - limits.HEADER_ALLOWANCE, sheet.total_width)
    grid: Grid = [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    for line, column in percent_cells(file.content, name):
        if (
            line < len(grid)
            and column < len(grid[line])
            and type(grid[line][column]) in (int, float)
        ):
            grid[line][column] = f"{100 * grid[line][column]:.12g}%"
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in grid[top : bottom + 1]:
            for column in range(left, min(right + 1, len(row))):
                row[column] = grid[top][left]
    return grid


def _numbers_near_top(grid: Grid) -> int:
    return sum(cells.looks_numeric(cell) for row in grid[:200] for cell in row)
