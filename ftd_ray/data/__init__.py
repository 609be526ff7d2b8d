"""From a file, a DataFrame or request rows to a checked table with column roles."""

from ftd_ray.data.errors import RowError, UserError
from ftd_ray.data.files import Upload
from ftd_ray.data.loading import load_table
from ftd_ray.data.options import Layout, Roles
from ftd_ray.data.reader import Source, read_table
from ftd_ray.data.rows import Rows, load_rows
from ftd_ray.data.schema import Column, Schema, Target
from ftd_ray.data.simulator import PLANTED_WORD, simulate
from ftd_ray.data.storage import Folder
from ftd_ray.data.table import Finding, Table
from ftd_ray.data.writer import csv_bytes, write_table

__all__ = [
    "PLANTED_WORD",
    "Column",
    "Finding",
    "Folder",
    "Layout",
    "Roles",
    "RowError",
    "Rows",
    "Schema",
    "Source",
    "Table",
    "Target",
    "Upload",
    "UserError",
    "csv_bytes",
    "load_rows",
    "load_table",
    "read_table",
    "simulate",
    "write_table",
]
