"""A table's cells under their headers, and where in the file each came from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ftd_ray.data.errors import Finding, RowError
from ftd_ray.data.read.addresses import Position
from ftd_ray.data.spec import Definition

Columns = dict[str, list[Any]]
Grid = list[list[Any]]


@dataclass(frozen=True)
class Page:
    """A text file or a worksheet, from its cell A1 on. Rows count from 0."""

    grid: Grid
    name: str = ""
    hidden_rows: frozenset[int] = frozenset()
    hidden_columns: frozenset[int] = frozenset()
    notes: dict[Position, str] = field(default_factory=dict)
    """The notes that are attached to cells."""
    merged: Sequence[tuple[Position, Position]] = ()
    """The first and the last cell of each merged area."""
    blank_formulas: frozenset[Position] = frozenset()
    """The cells that show the result of a formula whose inputs are blank."""
    uncalculated: str = ""
    """The first cell whose formula has no stored value, such as "C2"."""
    is_hidden: bool = False
    start: int = 0
    """The first row of its own, if it is one of several tables below each other."""


class Origin(NamedTuple):
    """The cell of a page that a value came from, and the header that it stood under."""

    header: str
    row: int
    column: int


@dataclass(frozen=True)
class Sheet:
    """Cells as they were written, but for decimal marks. Rows count from 0."""

    columns: Columns
    lines: list[int]
    """Per row, its row number in the spreadsheet. A DataFrame's rows are numbered from 1."""
    hidden: list[int] = field(default_factory=list)
    """The rows that the spreadsheet hides."""
    facts: dict[str, dict[str, str]] = field(default_factory=dict)
    """The names and values above the table, by mix. Those under "" hold for every mix."""
    hidden_facts: frozenset[str] = frozenset()
    """The names of those facts that the spreadsheet hides."""
    findings: list[Finding] = field(default_factory=list)
    titles: tuple[str, ...] = ()
    """The texts that stand alone in a row above the table."""
    header: range = range(1)
    """The rows of the header."""
    headings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Per column of the file, the text that each row of the header has for it, or else ""."""
    layout: tuple[str, ...] = ()
    """The `Layout` that it was read by, as an option gives it."""
    positions: dict[str, int] = field(default_factory=dict)
    """Per column that stands in the file as it does here, its position there."""
    origins: dict[str, list[Origin | None]] = field(default_factory=dict)
    """Per column that was gathered from several places, where each cell came from."""
    pages: dict[str, Page] = field(default_factory=dict)
    """The pages that were read, by name."""
    worksheets: list[str] = field(default_factory=list)
    """Per row, the name of its worksheet, if several were read."""
    definitions: tuple[Definition, ...] = ()
    """The formulas behind those columns that the user added."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: list[int]) -> "Sheet":
        """A sheet with only these rows, in this order."""
        hidden = set(self.hidden)

        def taken(column: list[Any]) -> list[Any]:
            return [column[row] for row in rows] if column else []

        return replace(
            self,
            columns={name: taken(column) for name, column in self.columns.items()},
            lines=taken(self.lines),
            hidden=[new for new, row in enumerate(rows) if row in hidden],
            origins={name: taken(found) for name, found in self.origins.items()},
            worksheets=taken(self.worksheets),
        )

    def renamed(self, old: str, new: str) -> "Sheet":
        """This sheet with one column under another name. One that had that name is numbered."""
        names = {old: new, new: f"{new} #2"}
        origins = {
            name: [self.origin(row, name) for row in range(len(self))]
            for name in names
            if name in self.columns
        }
        return replace(
            self,
            columns={names.get(name, name): column for name, column in self.columns.items()},
            origins={
                names.get(name, name): found for name, found in (self.origins | origins).items()
            },
        )

    def noting(self, kind: str, message: str) -> "Sheet":
        """This sheet with one more note."""
        note = Finding(level="note", kind=kind, message=message)
        return replace(self, findings=[*self.findings, note])

    def origin(self, row: int, column: str) -> Origin | None:
        """The cell that a value came from; None for one that was worked out."""
        if column in self.origins:
            return self.origins[column][row]
        if column in self.positions and column in self.columns:
            return Origin(column, self.lines[row] - 1, self.positions[column])
        return None

    def page(self, row: int) -> Page:
        """The page that a row came from. The rows of a DataFrame have an empty one."""
        if self.worksheets:
            return self.pages[self.worksheets[row]]
        return next(iter(self.pages.values()), Page([]))

    def is_hidden(self, row: int, column: str) -> bool:
        """Whether the spreadsheet hides the row or the column that a value came from."""
        page, origin = self.page(row), self.origin(row, column)
        if origin is None:
            return self.lines[row] - 1 in page.hidden_rows
        return origin.row in page.hidden_rows or origin.column in page.hidden_columns

    def note(self, row: int, column: str) -> str:
        """The note that is attached to a cell, if it has one."""
        origin = self.origin(row, column)
        return self.page(row).notes.get(origin[1:], "") if origin else ""

    def place(self, row: int, column: str) -> str:
        """Where a cell is in the user's file, such as "row 14, column 'RDME'"."""
        origin = self.origin(row, column) or Origin(column, self.lines[row] - 1, 0)
        worksheet = f"sheet {self.worksheets[row]!r}, " if self.worksheets else ""
        return f"{worksheet}row {origin.row + 1}, column {origin.header!r}"

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Add its place in the file to a `RowError` whose data row would be hard to find."""
        try:
            yield
        except RowError as error:
            if error.row < len(self) and (self.origins or self.lines[error.row] > error.row + 2):
                message = f"{self.place(error.row, error.column)}: {error.cause}"
                error.finding = error.finding.model_copy(update={"message": message})
            raise
