"""From a file, a DataFrame or request rows to a checked table with column roles."""

from ftd_ray.concrete.quantities import Target
from ftd_ray.data.errors import Finding, Remedy, RowError, UserError
from ftd_ray.data.infer.layout import read_table
from ftd_ray.data.options import Layout, Roles
from ftd_ray.data.proposal import Proposal, load_table, propose
from ftd_ray.data.read.files import Upload
from ftd_ray.data.read.reader import Source, sheet_names
from ftd_ray.data.read.sheet import Sheet
from ftd_ray.data.read.writer import csv_bytes, excel_bytes, write_table
from ftd_ray.data.readings import Readings, load_readings
from ftd_ray.data.rows import Rows, load_rows
from ftd_ray.data.simulator import PLANTED_WORD, simulate
from ftd_ray.data.spec import Column, ColumnRole, TableSpec
from ftd_ray.data.storage import Folder
from ftd_ray.data.table import Table
from ftd_ray.data.upgrade import upgrade_table

__all__ = [
    "PLANTED_WORD",
    "Column",
    "ColumnRole",
    "Finding",
    "Folder",
    "Layout",
    "Proposal",
    "Readings",
    "Remedy",
    "Roles",
    "RowError",
    "Rows",
    "Sheet",
    "Source",
    "Table",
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
    "upgrade_table",
    "write_table",
]
