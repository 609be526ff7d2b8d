"""A worksheet as it looks in Excel, with what each cell was taken for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from ftd_ray.concrete.quantities import FORMS
from ftd_ray.data import ColumnRole, Proposal, ReadOptions, Upload, sheet_names
from ftd_ray.data.read.addresses import Position, address, column_letters
from ftd_ray.data.read.reader import read_parts
from ftd_ray.data.read.sheet import Page, Sheet
from ftd_ray.serving.pages.forms import as_typed

LEGEND = {
    "reading": "Reading",
    "cycles": "Cycles",
    "specimen": "Specimen",
    "mix": "Mix",
    "input": "Input",
    "ignored": "Not used",
}
_MOST_ROWS, _MOST_CELLS = 100, 20_000


class SheetCell(NamedTuple):
    address: str
    text: str
    role: str
    """A key of `LEGEND`; "" for a cell outside the table."""
    is_marked: bool
    """Whether a finding is about it."""
    is_hidden: bool
    note: str
    span: tuple[int, int]
    """The rows and columns that it is merged over."""
    last: str
    """The address of the last cell that it covers."""


@dataclass(frozen=True)
class SheetView:
    """Some rows of one worksheet."""

    name: str
    others: list[str]
    """The names of all the worksheets that can be shown."""
    letters: list[str]
    rows: dict[int, list[SheetCell]]
    """The cells of each row, under its position from 0."""
    height: int
    size: int
    """How many rows are shown at once."""
    wanted: tuple[int, int] | None
    """The data row that was asked for, and its position here."""


def sheet_view(
    file: Upload,
    proposal: Proposal | None,
    encoding: str | None,
    name: str,
    line: int,
    row: int | None,
) -> SheetView:
    """The rows around `line` of the worksheet `name`, or else those around the data `row`."""
    pages, offset = dict(proposal.sheet.pages) if proposal else {}, 0
    is_cut = any(page.start for page in pages.values())
    if not pages or is_cut or len(sheet_names(file)) > len(pages):
        parts = read_parts(file, ReadOptions(encoding=encoding, hidden_sheets="skip"), [])
        offset = int(any(isinstance(part, Sheet) for part in parts))  # for the row of names
        pages |= {page.name: page for page in map(_as_page, parts)}
    wanted = None
    if proposal and row is not None and row < len(proposal.sheet):
        name, line = proposal.sheet.page(row).name, proposal.sheet.lines[row] - 1 + offset
        wanted = row, line
    page = pages.get(name) or next(iter(pages.values()), Page([]))
    width = max(map(len, page.grid), default=0)
    size = max(min(_MOST_ROWS, _MOST_CELLS // max(width, 1)), 1)
    start = max(min(line, len(page.grid) - 1), 0) // size * size
    lines = range(start, min(start + size, len(page.grid)))
    taken = dict(_taken_cells(proposal, page.name, lines, offset)) if proposal else {}
    spans, covered = _spans(page, lines)

    def cell(at: Position) -> SheetCell:
        value = page.grid[at[0]][at[1]] if at[1] < len(page.grid[at[0]]) else None
        role, is_marked = taken.get(at, ("", False))
        is_hidden = at[0] in page.hidden_rows or at[1] in page.hidden_columns
        text = as_typed(value).removesuffix(" 00:00:00")
        note, span = page.notes.get(at, ""), spans.get(at, (1, 1))
        return SheetCell(
            address(*at),
            text,
            role,
            is_marked,
            is_hidden,
            note,
            span,
            address(at[0] + span[0] - 1, at[1] + span[1] - 1),
        )

    rows = {n: [cell((n, c)) for c in range(width) if (n, c) not in covered] for n in lines}
    letters = [column_letters(column) for column in range(width)]
    return SheetView(page.name, list(pages), letters, rows, len(page.grid), size, wanted)


def _as_page(part: Page | Sheet) -> Page:
    if isinstance(part, Page):
        return part
    return Page([list(part.columns), *map(list, zip(*part.columns.values(), strict=True))])


def _taken_cells(
    proposal: Proposal, name: str, lines: range, offset: int
) -> Iterator[tuple[Position, tuple[str, bool]]]:
    """Each cell that the rows in `lines` were read from: its role, and whether it is in doubt."""
    sheet = proposal.sheet
    near = range(lines.start - len(sheet.columns), lines.stop + 1)
    rows = [r for r, line in enumerate(sheet.lines) if line in near and sheet.page(r).name == name]
    marked = {(row, finding.column) for finding in proposal.findings for row in finding.rows}
    parts = {part for definition in sheet.definitions for part in definition.parts}
    for column, row in product(proposal.columns, rows):
        if origin := sheet.origin(row, column.name):
            role = "input" if column.name in parts and column.role == "ignored" else _role(column)
            is_marked = not marked.isdisjoint([(row, column.name), (row, None)])
            yield (origin.row + offset, origin.column), (role, is_marked)


def _role(column: ColumnRole) -> str:
    if column.role == "target" or (column.quantity in FORMS and column.role != "ignored"):
        return "reading"
    return column.role if column.role in LEGEND else "input"


def _spans(page: Page, lines: range) -> tuple[dict[Position, tuple[int, int]], set[Position]]:
    """The size of each merged cell within `lines`, and the cells that those cover."""
    spans, covered = {}, set()
    for (top, left), (bottom, right) in page.merged:
        rows = range(max(top, lines.start), min(bottom + 1, lines.stop))
        if rows and left < len(page.grid[rows[0]]):
            columns = range(left, min(right + 1, len(page.grid[rows[0]])))
            spans[rows[0], left] = len(rows), len(columns)
            covered |= set(product(rows, columns))
    return spans, covered - spans.keys()
