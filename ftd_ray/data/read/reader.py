"""Any source of rows as named columns of cells: the one way in for files, frames and JSON."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from ftd_ray.data import cells, limits
from ftd_ray.data.errors import Finding, UserError
from ftd_ray.data.files import Upload, fetch
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.decimals import standardise
from ftd_ray.data.read.grid import find_table, name_columns
from ftd_ray.data.read.sheet import Page, Sheet
from ftd_ray.data.read.text import read_text
from ftd_ray.data.read.workbook import is_workbook, read_workbook, worksheet_names

Source: TypeAlias = str | os.PathLike[str] | Upload | pd.DataFrame | Sequence[Mapping[str, Any]]
Part: TypeAlias = Page | Sheet


def sheet_names(source: Source) -> list[str]:
    """A workbook's visible worksheets. Other sources have none."""
    file = fetch(source) if isinstance(source, str | os.PathLike) else source
    return worksheet_names(file) if isinstance(file, Upload) else []


def read_parts(source: Source, layout: ReadOptions, findings: list[Finding]) -> Sequence[Part]:
    """A workbook's worksheets, or the one part of another source. Content tells the format."""
    file = fetch(source) if isinstance(source, str | os.PathLike) else source
    if isinstance(file, pd.DataFrame):
        return [_from_frame(file)]
    if not isinstance(file, Upload):
        return [_from_records(file)]
    limits.check_limit(len(file.content), limits.MOST_BYTES, "bytes")
    if file.content.startswith(b"PAR1"):
        return [_from_frame(_read_parquet(file))]
    if is_workbook(file):
        return read_workbook(file, layout.sheet, layout.hidden_sheets != "skip")
    return [read_text(file, layout.encoding, findings)]


def read_cells(part: Part, layout: ReadOptions) -> Sheet:
    """The table in one part of a source, laid out as it is there."""
    sheet = find_table(part, layout) if isinstance(part, Page) else part
    if not len(sheet) or not sheet.columns:
        raise UserError("the table has no data rows", kind="empty")
    limits.check_shape(len(sheet), len(sheet.columns))
    columns = sheet.columns
    if blanks := {cells.fold(word) for word in layout.blank}:
        columns = {name: _without(column, blanks) for name, column in columns.items()}
    with sheet.placing_errors():
        return replace(sheet, columns=standardise(columns, layout.decimal))


def _from_frame(frame: pd.DataFrame) -> Sheet:
    limits.check_shape(*frame.shape)
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    columns = [frame.index.get_level_values(name).tolist() for name in levels]
    columns += [column.tolist() for _, column in frame.items()]
    return _named([*levels, *frame.columns], columns, len(frame))


def _from_records(records: Any) -> Sheet:
    if not isinstance(records, Sequence) or not all(isinstance(row, Mapping) for row in records):
        raise UserError("a table is a file's path or URI, a DataFrame, or a list of dicts")
    names = dict.fromkeys(name for row in records for name in row)
    limits.check_shape(len(records), len(names))
    return _named(names, [[row.get(name) for row in records] for name in names], len(records))


def _named(names: Iterable[Any], columns: list[list[Any]], rows: int) -> Sheet:
    """A name is a tuple where a frame's header has several levels."""
    texts = (cells.strings(name if isinstance(name, tuple) else [name]) for name in names)
    once = [["" if text in path[:n] else text for n, text in enumerate(path)] for path in texts]
    depth = max(map(len, once), default=1)
    paths = [(*path, *[""] * (depth - len(path))) for path in once]
    return name_columns(paths, columns, list(range(1, rows + 1)))


def _read_parquet(file: Upload) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(pa.BufferReader(file.content))
        limits.check_shape(parquet.metadata.num_rows, parquet.metadata.num_columns, file.most_rows)
        return parquet.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        message = f"{file.name!r} is a damaged Parquet file: {error}"
        raise UserError(message, kind="bad-file") from error


def _without(column: list[Any], blanks: set[str]) -> list[Any]:
    texts = cells.strings(column)
    found = {text for text in set(texts) if cells.fold(text) in blanks}
    return [None if text in found else cell for cell, text in zip(column, texts, strict=True)]
