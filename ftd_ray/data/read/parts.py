"""A result that is too large to hold, written from its parts as one CSV or Parquet file."""

import codecs
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ftd_ray.data.errors import UserError
from ftd_ray.data.files import locate
from ftd_ray.data.read.writer import csv_bytes, parquet_bytes
from ftd_ray.data.storage import Location


class Encoded(NamedTuple):
    """Some rows of a result, without their header."""

    content: bytes
    header: bytes | pa.Schema


def can_write_parts(location: Location) -> bool:
    return _suffix(location) in ("csv", "parquet")


def encode(frame: pd.DataFrame, location: Location) -> Encoded:
    """A part of the file at `location`. This is the slow step, and any process may take it."""
    if _suffix(location) == "csv":
        header, whole = (csv_bytes(f).removeprefix(codecs.BOM_UTF8) for f in (frame[:0], frame))
        return Encoded(whole.removeprefix(header), header)
    table = _read_parquet(content := parquet_bytes(frame))
    # A column that is blank here takes its type from the other parts.
    types = [pa.null() if c.null_count == len(c) else c.type for c in table.columns]
    return Encoded(content, pa.schema(zip(table.column_names, types, strict=True)))


def write_parts(parts: Iterable[Encoded], location: Location) -> None:
    """Write the whole file or none of it.

    The parts wait on disk, since only the last settles a column's type or a CSV's byte order mark.
    """
    folder, name = locate(location)
    sizes, headers, is_ascii = [], [], True
    beside = folder.path if folder.is_local else None  # the system's own may be held in memory
    with folder.writing(name) as file, tempfile.TemporaryFile(dir=beside) as waiting:
        for content, header in parts:
            sizes.append(waiting.write(content))
            is_ascii &= content.isascii()
            if header not in headers:
                headers.append(header)
        if len({h if isinstance(h, bytes) else tuple(h.names) for h in headers}) > 1:
            message = "a column with no header is empty in only a part of the table: name it"
            raise UserError(message, kind="no-header")
        waiting.seek(0)
        contents = map(waiting.read, sizes)
        if isinstance(first := headers[0], bytes):
            file.write(first if is_ascii and first.isascii() else codecs.BOM_UTF8 + first)
            file.writelines(contents)
        else:
            _write_parquet(contents, headers, file)


def _write_parquet(contents: Iterator[bytes], schemas: list[pa.Schema], file: IO[bytes]) -> None:
    schema = pa.schema(_common_field(fields) for fields in zip(*schemas, strict=True))
    with parquet.ParquetWriter(file, schema) as writer:
        for content in contents:
            writer.write_table(_read_parquet(content).cast(schema, safe=False))


def _read_parquet(content: bytes) -> pa.Table:
    return parquet.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


def _common_field(fields: Iterable[pa.Field]) -> pa.Field:
    """Whole numbers widen to decimals, and numbers among words become text."""
    schemas = [pa.schema([field]) for field in fields]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except pa.ArrowException:
        return schemas[0].field(0).with_type(pa.large_string())


def _suffix(location: Location) -> str:
    return locate(location)[1].rpartition(".")[2].lower()
