from .errors import Finding, Remedy, RowError, UserError
from .files import Upload
from .layout.sheets import read_table
from .options import ReadOptions, TableOptions
from .proposal import Proposal, load_table, propose
from .read.reader import Source, sheet_names
from .read.sheet import Sheet
from .read.writer import csv_bytes, excel_bytes, write_table
from .readings import Readings, load_readings
from .rows import Rows, load_rows
from .simulator import PLANTED_WORD, simulate
from .spec import Column, ColumnRole, TableSpec, Target
from .storage import Folder
from .table import Table

__all__ = [
    "PLANTED_WORD",
    "Column",
    "ColumnRole",
    "Finding",
    "Folder",
    "Proposal",
    "ReadOptions",
    "Readings",
    "Remedy",
    "RowError",
    "Rows",
    "Sheet",
    "Source",
    "Table",
    "TableOptions",
    "TableSpec",
    "Target",
    "Upload",
    "UserError",
    "csv_bytes",
    "excel_bytes",
    "load_readings",
    "load_rows",
    "load_table",
    "propose",
    "read_table",
    "sheet_names",
    "simulate",
    "write_table",
]
