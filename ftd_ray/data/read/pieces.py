"""A large CSV or Parquet file, cut into small tables that the usual readers read one by one.

A piece holds more than its own rows. It starts with the top of the file, so that every piece has
the same header. Then come the earlier rows that a blank or a ditto mark may refer back to, and
after its own rows come a few more, so that its last is not taken for a footer.
"""

import codecs
import csv
import heapq
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise, zip_longest
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from ftd_ray.data import cells, limits
from ftd_ray.data.errors import Remedy, UserError
from ftd_ray.data.files import Upload, locate
from ftd_ray.data.read.text import separator_of
from ftd_ray.data.read.workbook import is_workbook
from ftd_ray.data.storage import Location

PIECE_CELLS = 150_000
"""Fewer than the most rows of a table, so that a piece still fits if each cell becomes a row."""
_PIECE_CHARACTERS = 4_000_000
_SAMPLE_BYTES = 100_000
_TOP_ROWS, _ROWS_AFTER = 200, 20
_LAST_VALUES = 8
"""How many of a column's latest different values lead into a piece. The one that a blank or a
ditto mark stands for is among them, since a column has few ways to spell those."""


class _Row(NamedTuple):
    line: int
    """Its number in the file, from 1."""
    cells: Sequence[Any]
    text: str = ""
    """A text file's row as it is written there."""


@dataclass(frozen=True)
class Piece:
    """Some rows of a file, with the rows around them that it takes to read them."""

    name: str
    content: list[str] | pd.DataFrame
    lines: list[int]
    """The number in the file of each row of `content`."""
    own: range
    """The numbers of the rows that belong to this piece, and to no other."""

    @property
    def source(self) -> Upload | pd.DataFrame:
        """The piece as a small table. Text is UTF-8."""
        if isinstance(self.content, pd.DataFrame):
            return self.content
        return Upload(self.name, "".join(self.content).encode())

    def in_place(self) -> Upload:
        """The piece with blank rows for the rest of the file, so that messages name true rows."""
        texts, lines = self.content, self.lines
        if isinstance(texts, pd.DataFrame):
            # The header takes the first row's place, which only the first piece has to answer for.
            tidy = texts.apply(cells.strings).to_csv(index=any(texts.index.names))
            header, first, *rest = tidy.splitlines(keepends=True)
            texts = [header + first if self.own.start == 1 else header, *rest]
        gaps = (line - before - 1 for before, line in pairwise([0, *lines]))
        padded = ("\n" * gap + text for gap, text in zip(gaps, texts, strict=True))
        return Upload(self.name, "".join(padded).encode())


def cut(location: Location, encoding: str | None = None) -> Iterator[Piece]:
    """The pieces of a file, in order. There are none if it is small, or a workbook."""
    folder, name = locate(location)
    path = f"{folder.path}/{name}"
    if not folder.exists(name):
        return
    with folder.filesystem.open_input_file(path) as file:
        sample = file.read(_SAMPLE_BYTES)
        file.seek(0)
        if sample.startswith(b"PAR1"):
            yield from _parquet_pieces(file, name)
        elif len(sample) == _SAMPLE_BYTES and not is_workbook(Upload(name, sample)):
            is_utf16 = sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            yield from _text_pieces(file, name, encoding or ("utf-16" if is_utf16 else "utf-8"))


def _text_pieces(file: Any, name: str, encoding: str) -> Iterator[Piece]:
    try:
        batches = _batches(_one_table(_text_rows(io.TextIOWrapper(file, encoding), name)))
        for rows, own in _with_context(batches):
            yield Piece(name, [row.text for row in rows], [row.line for row in rows], own)
    except (UnicodeError, LookupError):
        remedy = Remedy("name its encoding", "encoding", choices=("cp1252", "gbk"))
        raise UserError(f"{name!r} is not {encoding} text", remedy, kind="encoding") from None


def _text_rows(stream: Iterable[str], name: str) -> Iterator[_Row]:
    texts = iter(stream)
    top = list(islice(texts, _TOP_ROWS))
    top[0] = top[0].removeprefix("\ufeff")
    texts, taken = chain(top, texts), list[str]()

    def noted() -> Iterator[str]:
        for text in texts:
            taken.append(text)
            yield text

    separator = separator_of("".join(top)[:_SAMPLE_BYTES])
    reader = csv.reader(noted(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for line, row in enumerate(reader, 1):
            yield _Row(line, row, "".join(taken))
            taken.clear()
    except csv.Error as error:
        start = reader.line_num - len(taken) + 1
        message = f"{name!r} is not valid CSV from line {start}: {error}"
        raise UserError(message, kind="bad-file") from error


def _one_table(rows: Iterator[_Row]) -> Iterator[_Row]:
    """Refuse tables below each other under titles, since a piece would not know its title."""
    top = list(islice(rows, limits.HEADER_ALLOWANCE))
    yield from top
    headers = {
        row.text
        for row in top
        if row.text != top[0].text and sum(map(bool, row.cells)) > 1
        if not any(map(cells.looks_numeric, row.cells))
    }
    for row in rows:
        if row.text in headers:
            message = f"another table starts in row {row.line}, but a large file must hold one"
            raise UserError(message, kind="too-large")
        yield row


def _batches(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    batch: list[_Row] = []
    size = characters = 0
    for row in rows:
        batch.append(row)
        size, characters = size + len(row.cells) + 1, characters + len(row.text)
        if size >= PIECE_CELLS or characters >= _PIECE_CHARACTERS:
            yield batch
            batch, size, characters = [], 0, 0
    if batch:
        yield batch


def _parquet_pieces(file: Any, name: str) -> Iterator[Piece]:
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(file, buffer_size=_SAMPLE_BYTES, pre_buffer=False)
        schema = parquet.schema_arrow
        stored = parquet.iter_batches(_TOP_ROWS, use_threads=False)
        values = (zip(*(c.to_pylist() for c in each.columns), strict=True) for each in stored)
        every = (_Row(line, row) for line, row in enumerate(chain.from_iterable(values), 1))
        for rows, own in _with_context(_batches(every)):
            columns = zip(*(row.cells for row in rows), strict=True)
            table = pa.table([list(column) for column in columns], schema=schema)
            lines = [row.line for row in rows]
            yield Piece(name, _as_frame(table, lines), lines, own)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name!r} is a damaged Parquet file: {error}", kind="bad-file") from error


def _as_frame(table: pa.Table, lines: list[int]) -> pd.DataFrame:
    """pandas stores an index that is a range by its start and step alone."""
    frame = table.to_pandas()
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"]:
            values = [index["start"] + (line - 1) * index["step"] for line in lines]
            frame.index = pd.Index(values, name=index["name"])
    return frame


def _with_context(batches: Iterator[list[_Row]]) -> Iterator[tuple[list[_Row], range]]:
    """Each batch among the rows that it takes to read it, with its own rows' numbers."""
    top: list[_Row] = []
    before: list[_Row] = []
    for batch, following in pairwise(chain(batches, [[]])):
        if not top and not following:
            return
        own = range(batch[0].line, batch[-1].line + 1)
        yield top + before + batch + following[:_ROWS_AFTER], own
        top = top or batch[:_TOP_ROWS]
        before = [row for row in _referred_to(before + batch) if row.line > top[-1].line]


def _referred_to(rows: list[_Row]) -> list[_Row]:
    """The rows in which each column last had each of its latest values."""
    places = set()
    for column in zip_longest(*(row.cells for row in rows)):
        last = dict(zip(map(str, column), range(len(rows)), strict=True))
        places.update(heapq.nlargest(_LAST_VALUES, last.values()))
    return [rows[place] for place in sorted(places)]
