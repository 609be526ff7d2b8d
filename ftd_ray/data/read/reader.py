"""Any source of rows as named columns of cells: the one way in for files, frames and JSON."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from ftd_ray.data import cells, limits
from ftd_ray.data.errors import UserError
from ftd_ray.data.options import Layout
from ftd_ray.data.read import files
from ftd_ray.data.read.decimals import standardise
from ftd_ray.data.read.files import Upload
from ftd_ray.data.read.grid import split_grid
from ftd_ray.data.read.sheet import Columns

Source: TypeAlias = str | os.PathLike[str] | Upload | pd.DataFrame | Sequence[Mapping[str, Any]]


def read_cells(source: Source, layout: Layout) -> tuple[Columns, list[str]]:
    """The columns under clean headers, and a sentence for each choice made in finding them."""
    notes: list[str] = []
    columns = _by_name(_headers_and_cells(source, layout, notes))
    rows = len(next(iter(columns.values()), ()))
    if not rows:
        raise UserError("the table has no data rows")
    limits.check_shape(rows, len(columns))
    if blanks := {cells.fold(word) for word in layout.blank}:
        columns = {name: _without(column, blanks) for name, column in columns.items()}
    return standardise(columns, layout.decimal), notes


def _headers_and_cells(
    source: Source, layout: Layout, notes: list[str]
) -> list[tuple[Any, list[Any]]]:
    if isinstance(source, str | os.PathLike):
        source = files.fetch(source)
    if isinstance(source, Upload):
        content = files.parse(source, layout, notes)
        if isinstance(content, list):
            return split_grid(content, layout, notes)
        source = content
    if isinstance(source, pd.DataFrame):
        limits.check_shape(*source.shape)
        levels = [name for name in source.index.names if name and name not in source.columns]
        index = [(name, source.index.get_level_values(name).tolist()) for name in levels]
        return index + [(name, column.tolist()) for name, column in source.items()]
    return _from_records(source)


def _from_records(records: Any) -> list[tuple[Any, list[Any]]]:
    if not isinstance(records, Sequence) or not all(isinstance(row, Mapping) for row in records):
        raise UserError("a table is a file's path or URI, a DataFrame, or a list of dicts")
    names = dict.fromkeys(name for row in records for name in row)
    limits.check_shape(len(records), len(names))
    return [(name, [row.get(name) for row in records]) for name in names]


def _by_name(pairs: list[tuple[Any, list[Any]]]) -> Columns:
    columns: Columns = {}
    names = cells.strings(name for name, _ in pairs)
    for position, (name, (_, column)) in enumerate(zip(names, pairs, strict=True), 1):
        if name in columns:
            raise UserError(
                f"two columns are named {name!r}. Rename one, or use --header-rows "
                "if the header has more rows"
            )
        if name or not all(map(cells.is_empty, column)):
            columns[name or f"Unnamed {position}"] = column
    return columns


def _without(column: list[Any], blanks: set[str]) -> list[Any]:
    texts = cells.strings(column)
    found = {text for text in set(texts) if cells.fold(text) in blanks}
    return [None if text in found else cell for cell, text in zip(column, texts, strict=True)]
