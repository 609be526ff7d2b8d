"""From a file, a DataFrame or request rows to a checked table with column roles."""

from ftd_ray.data.errors import RowError, UserError
from ftd_ray.data.options import Layout, Roles
from ftd_ray.data.schema import Column, Schema, Target
from ftd_ray.data.storage import Folder
from ftd_ray.data.table import Finding, Table

__all__ = [
    "Column",
    "Finding",
    "Folder",
    "Layout",
    "Roles",
    "RowError",
    "Schema",
    "Table",
    "Target",
    "UserError",
]
