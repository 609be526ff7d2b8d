"""Any source of rows, in any of the layouts that laboratories use, as one row per reading."""

import pandas as pd

from ftd_ray.data.errors import Finding
from ftd_ray.data.infer.wide import lengthen
from ftd_ray.data.options import Layout
from ftd_ray.data.read.reader import Source, read_cells
from ftd_ray.data.read.sheet import Columns, Sheet

AUTOMATIC = Layout()


def read_sheet(source: Source, layout: Layout = AUTOMATIC) -> Sheet:
    """One row per reading, under clean and distinct headers."""
    columns, notes = read_columns(source, layout)
    lines = list(range(2, 2 + len(next(iter(columns.values())))))
    return Sheet(columns, lines, findings=[Finding(level="note", message=n) for n in notes])


def read_table(source: Source, layout: Layout = AUTOMATIC) -> pd.DataFrame:
    """The cells of `read_sheet` as a frame."""
    return pd.DataFrame(read_sheet(source, layout).columns, dtype=object)


def read_columns(source: Source, layout: Layout) -> tuple[Columns, list[str]]:
    columns, notes = read_cells(source, layout)
    return lengthen(columns, layout.wide, notes), notes
