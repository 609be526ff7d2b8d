"""Any source of rows as one row per reading: which tables it has, and the `Layout` of each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd

from ftd_ray.data import cells, headers, limits
from ftd_ray.data.bench import bench_formulas
from ftd_ray.data.defined import with_definitions
from ftd_ray.data.errors import Finding, Remedy, UserError
from ftd_ray.data.headers import names_reading
from ftd_ray.data.layout.arrange import DEFAULT_NAME, arrange, join, stated_mix
from ftd_ray.data.layout.ditto import fill_ditto_marks
from ftd_ray.data.layout.layout import SHEET_NAME, Area, Areas, Layout, areas_of
from ftd_ray.data.layout.proposing import cycles_column, propose_layout, rises_from_zero
from ftd_ray.data.mixes import MIX_CODE, MOST_REPLICATES, count_up
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.addresses import Position
from ftd_ray.data.read.grid import fact_value, first_header, header_cell, repeats_of
from ftd_ray.data.read.header import count_in
from ftd_ray.data.read.reader import Part, Source, read_cells, read_parts
from ftd_ray.data.read.sheet import Page, Sheet
from ftd_ray.data.values import holds_dates
from ftd_ray.wording import plural

AUTOMATIC = ReadOptions()
_ONE_SPECIMEN = re.compile(
    rf"(?!sample|试样)(?={headers.SPECIMEN})({headers.NUMBERED.pattern})", re.I
)
"""The name of a table that holds one specimen. "Sample 1" or "No. 1" may name a mix."""
_START = re.compile(r"initial|start|before( test)?|初始值?|冻融前", re.I)


class _Table(NamedTuple):
    """One table as it lies in the file, and how to read it."""

    cells: Sheet
    layout: Layout


def read_sheet(source: Source, options: ReadOptions = AUTOMATIC) -> Sheet:
    """One row per reading, under clean and distinct headers."""
    findings: list[Finding] = []
    parts, said = read_parts(source, options, findings), Layout.parse(options.layout)
    pages = _pages_to_read([p for p in parts if isinstance(p, Page) and p.grid], options, said)
    said = _anchored(said, pages, options)
    if len(pages) > 1:
        tables = _sheet_per_mix(pages, options, said) or _only_table(pages, options, said)
        findings += _sheet_findings([table.cells.page(0).name for table in tables], pages)
    else:
        tables = _tables(next(iter(pages or parts), Page([])), options, said)
        name = tables[0].cells.page(0).name
        is_chosen = options.sheet and not DEFAULT_NAME.fullmatch(name)
        if is_chosen or (MIX_CODE.fullmatch(name) and not stated_mix(tables[0].cells)):
            tables = _named_by_sheet(tables, options, MOST_REPLICATES) or tables
    sheet = _arranged(tables, options)
    if not said.labels:
        findings += _guessed_mixes(tables[0], sheet)
    sheet = replace(sheet, findings=findings + sheet.findings, layout=_shared(tables).texts)
    sheet = with_definitions(fill_ditto_marks(sheet), options.define, options)
    return with_definitions(sheet, bench_formulas(sheet, options), options, built_in=True)


def read_table(source: Source, options: ReadOptions = AUTOMATIC) -> pd.DataFrame:
    """The cells of `read_sheet` as a frame."""
    return pd.DataFrame(read_sheet(source, options).columns, dtype=object)


def _arranged(tables: Sequence[_Table], options: ReadOptions) -> Sheet:
    sheets = []
    for table, layout in tables:
        named = set[str]().union(*_named_columns(table, options))
        sheets.append(_checked(arrange(table, layout, options.wide, named)))
    return join(sheets)


def _guessed_mixes(first: _Table, sheet: Sheet) -> list[Finding]:
    """A note where columns, or numbered tables, were taken for mixes but might be specimens."""
    areas = first.layout.labels.get("mix")
    if areas is None or headers.find(sheet.columns, "specimen") or "Mix" not in sheet.columns:
        return []
    names, where = set(cells.strings(sheet.columns["Mix"])), ",".join(map(str, areas)) or "sheet"
    are_columns = not _is_fixed(areas, first.cells)
    if len(names) < 2 or not (are_columns or count_up(names)) or stated_mix(first.cells) in names:
        return []
    remedies = (
        Remedy(
            "take them for specimens", "layout", "mix=sheet" if are_columns else f"specimen={where}"
        ),
        Remedy("confirm that each is a mix", "layout", f"mix={where}"),
    )
    message = f"Read {headers.listed(sorted(names))} as different mixes."
    return [Finding(level="note", kind="column-per-mix", message=message, remedies=remedies)]


def _shared(tables: Sequence[_Table]) -> Layout:
    """The first table's layout, if the others have the same but for their size."""
    (first, layout), shapes = tables[0], set()
    for table, own in tables:
        labels = own.moved(-table.header.start).labels.items()
        shapes.add(tuple((field, tuple(area[:2] for area in areas)) for field, areas in labels))
    grid = first.page(0).grid
    if len(shapes) > 1 or not grid:
        return Layout()
    return replace(layout, header=header_cell(grid, first.header.start))


def _anchored(said: Layout, pages: Sequence[Page], options: ReadOptions) -> Layout:
    """The user's layout, with the header of the first table that it fits."""
    if said.header or not said.readings:
        return said
    top, left = min(area.top for area in said.readings), said.readings[0].left
    for page in pages:
        rows = page.grid[top : said.readings[0].bottom + 1]
        if any(cells.looks_numeric(cell) for row in rows for cell in row[left : left + 1]):
            lines = [a.top for areas in said.labels.values() for a in areas if a.right > a.left]
            first = first_header(page.grid, options, top, lines)
            return replace(said, header=header_cell(page.grid, first))
    message = f"there are no numbers in {said.readings[0]}"
    raise UserError(message, kind="bad-layout", option="layout")


def _tables(part: Part, options: ReadOptions, said: Layout, one_mix: bool = False) -> list[_Table]:
    """The tables on a page, each with the user's layout as far as that goes."""
    if not isinstance(part, Page) or not part.grid:
        return [_proposed(read_cells(part, options), options, said, one_mix)]
    row, header = first_header(part.grid, options), said.header
    if header and (said.readings or repeats_of(part, header)):
        row = header[0][0]
    else:
        header = header_cell(part.grid, row)
    blocks = repeats_of(part, header) if header else {row: part}
    if not blocks:
        message = f"no header starts with {said.header and said.header[1]!r}, as the layout's does"
        raise UserError(message, kind="bad-layout", option="layout")
    origin = said.header[0][0] if said.header else min(blocks)
    tables = []
    for start, block in blocks.items():
        own = _in_block(said, origin, start, min(blocks), block.start)
        span = options
        if said.readings:
            rows = min(area.top for area in own.readings) - start
            span = options.model_copy(update={"header_row": start + 1, "header_rows": rows})
        elif start != row and (options.header_row or options.header_rows):
            span = options.model_copy(update={"header_row": start + 1})
        tables.append(_proposed(read_cells(block, span), options, own, one_mix or len(blocks) > 1))
    return _named_blocks(tables, options) if len(tables) > 1 else tables


def _in_block(said: Layout, origin: int, start: int, first: int, top: int) -> Layout:
    """A layout whose header was in row `origin`, for the block whose header is in row `start`.

    A cell that would then lie above the block's `top` is one that all blocks share.
    """
    own, shared = said.moved(start - origin), said.moved(first - origin)
    above = {f: shared.labels[f] for f, areas in own.labels.items() if areas and areas[0].top < top}
    return replace(own.labelled(**above), header=said.header)


def _proposed(table: Sheet, options: ReadOptions, said: Layout, one_mix: bool) -> _Table:
    """A table with the layout that its header suggests, unless the user has pointed at readings."""
    cycles = cycles_column(table, getattr(options, "cycles", None))
    if cycles:
        counts = [0 if type(c) is str and _START.fullmatch(c) else c for c in table.columns[cycles]]
        table = replace(table, columns=table.columns | {cycles: counts})
    layout, mix = said, stated_mix(table)
    if not said.readings and not (options.wide and headers.match(options.wide, table.columns)):
        ignored, named = _named_columns(table, options)
        one_mix = one_mix or bool(mix) or _is_fixed(said.labels.get("mix"), table)
        layout = propose_layout(table, cycles, options.wide, one_mix, ignored)
        read = {column for area in layout.readings for column in area.columns}
        if any(table.positions[name] in read for name in named - {cycles}):
            layout = Layout()  # the user has said what these columns are
        layout = layout.labelled(**said.labels)
    if not layout.readings:
        _check_one_clock(table, options)
    elif options.wide and "cycles" not in layout.labels:
        layout = _with_own_clocks(table, layout, options)
    found = _Table(table, layout)
    if mix and "mix" not in layout.labels and _is_one_mix(_arranged([found], options), options):
        return _Table(table, layout.labelled(mix=(Area.at(_cell_of(table, mix)),)))
    return found


def _cycle_columns(table: Sheet, options: ReadOptions) -> list[str]:
    """The columns whose lowest heading says cycles, unless they are left out."""
    ignored = _named_columns(table, options)[0]
    lowest = {name: texts[-1] for name, texts in table.headings.items() if name not in ignored}
    return [
        n for n, text in lowest.items() if headers.meaning(text) == "cycles" and not count_in(text)
    ]


def _with_own_clocks(table: Sheet, layout: Layout, options: ReadOptions) -> Layout:
    """A layout in which no further column of cycles is taken for readings."""
    clocks = {table.positions[name] for name in _cycle_columns(table, options)}
    read = {column for area in layout.readings for column in area.columns}
    if len(clocks) < 2 or read.isdisjoint(clocks):
        return layout
    top, _, bottom, _ = layout.readings[0]
    cycles = tuple(Area(top, at, bottom, at) for at in sorted(clocks))
    return replace(layout, readings=areas_of(read - clocks, top, bottom)).labelled(cycles=cycles)


def _check_one_clock(table: Sheet, options: ReadOptions) -> None:
    """Ask about tables side by side whose readings have no name, which would be read as one."""
    if len(table.header) > 1 and len(_cycle_columns(table, options)) > 1:
        raise UserError(
            "tables lie side by side, and their headers do not say what the readings are",
            Remedy("say what they hold", "wide", "RDME (%)"),
            kind="wide",
            level="question",
        )


def _is_fixed(areas: Areas | None, table: Sheet) -> bool:
    """Whether a label holds for the whole table."""
    return areas is not None and all(area.bottom < table.header.start for area in areas)


def _cell_of(table: Sheet, value: str) -> Position:
    """The nearest cell above a table that holds a title, or the value of a fact less its unit."""
    grid, facts = table.page(0).grid, table.facts.get("", {})
    above = ((r, c) for r in reversed(range(table.header.start)) for c in range(len(grid[r])))
    texts = {(r, c): fact_value(grid[r][c : c + 1], facts) for r, c in above}
    return max(texts, key=lambda at: (texts[at] == value, bool(texts[at]) and texts[at] in value))


def _named_blocks(tables: list[_Table], options: ReadOptions) -> list[_Table]:
    """Tables below each other, each named by the title or the fact that differs between them."""
    captions = [{**t.facts.get("", {}), "": "".join(t.titles[-1:])} for t, _ in tables]
    differing = [
        name
        for name in captions[-1]
        if all(own.get(name) for own in captions) and len({own[name] for own in captions}) > 1
    ]
    spent = {area[:2] for areas in tables[0].layout.labels.values() for area in areas}
    is_said = any(_cell_of(tables[0].cells, captions[0][name]) in spent for name in differing)
    differing = [n for n in differing if _cell_of(tables[0].cells, captions[0][n]) not in spent]
    first = _arranged(tables[:1], options)
    lacking = [field for field in ("specimen", "mix") if not headers.find(first.columns, field)]
    fields: dict[str, str] = {}
    for name in differing:
        numbered = all(_ONE_SPECIMEN.fullmatch(own[name]) for own in captions)
        field = "specimen" if numbered else headers.meaning(name) if name else "mix"
        if field in lacking:
            fields.setdefault(str(field), name)
    for field, name in fields.items():
        tables = [
            _Table(table, layout.labelled(**{field: (Area.at(_cell_of(table, own[name])),)}))
            for (table, layout), own in zip(tables, captions, strict=True)
        ]
    sheet = _arranged(tables, options)
    if differing and lacking and not (fields or is_said) and _repeats_readings(sheet, options):
        cell = Area.at(_cell_of(tables[0].cells, captions[0][differing[0]]))
        raise UserError(
            f"the tables below each other differ in {cell}, which may name a mix or a specimen",
            *(Remedy(f"take each for a {field}", "layout", f"{field}={cell}") for field in lacking),
            kind="which-mix",
            level="question",
        )
    return tables


def _checked(sheet: Sheet) -> Sheet:
    """Two inputs may share a header. Of two readings, nothing says whose each is."""
    for name in (f.column for f in sheet.findings if f.kind == "repeated-header" and f.column):
        is_read = names_reading(name) or headers.meaning(name) == "cycles"
        if is_read and name in sheet.columns and name not in sheet.origins:
            raise UserError(
                f"two columns are named {name!r}. Name the mix or specimen of each in a row above",
                Remedy("say how many rows the header has", "header_rows"),
                kind="repeated-header",
                column=name,
            )
    return sheet


def _named_columns(table: Sheet, options: ReadOptions) -> tuple[set[str], set[str]]:
    """The columns that the options leave out, and the others that they name."""
    given = {
        name: getattr(options, name)
        for name in options.model_fields_set - set(ReadOptions.model_fields)
    }

    def columns(*values: Any) -> set[str]:
        texts = chain.from_iterable(v if isinstance(v, tuple) else [v] for v in values)
        return {
            name for t in texts if isinstance(t, str) and (name := headers.match(t, table.columns))
        }

    return columns(given.pop("ignore", ())), columns(*given.values())


def _clock(sheet: Sheet, options: ReadOptions) -> str | None:
    dates = (name for name, column in sheet.columns.items() if holds_dates(column))
    others = chain(headers.find(sheet.columns, "counter"), dates if _has_readings(sheet) else ())
    return cycles_column(sheet, getattr(options, "cycles", None)) or next(others, None)


def _repeats_readings(sheet: Sheet, options: ReadOptions) -> bool:
    """Whether the names of mixes and specimens fail to tell the rows at one count apart."""
    owners = (name for field in ("mix", "specimen") for name in headers.find(sheet.columns, field))
    keys = [
        cells.strings(sheet.columns[name]) for name in (_clock(sheet, options), *owners) if name
    ]
    return len(set(zip(*keys, strict=True))) < len(sheet)


def _is_one_mix(sheet: Sheet, options: ReadOptions) -> bool:
    """Whether a sheet follows a test in which no column names mixes, and none has to."""
    if not _clock(sheet, options) or headers.find(sheet.columns, "mix"):
        return False
    return bool(headers.find(sheet.columns, "specimen")) or not _repeats_readings(sheet, options)


def _named_by_sheet(
    tables: list[_Table], options: ReadOptions, most_specimens: float = float("inf")
) -> list[_Table]:
    """A worksheet's tables, named after it unless they name their mixes. None if it is no mix's."""
    sheet, name = _arranged(tables, options), tables[0].cells.page(0).name
    if mixes := headers.find(sheet.columns, "mix"):
        own = set(cells.strings(sheet.columns[mixes[0]]))
        if own != {stated_mix(tables[0].cells)} or "mix" in Layout.parse(options.layout).labels:
            return tables if any(own) else []
    elif not _is_one_mix(sheet, options):
        return []
    specimens = [
        set(cells.strings(sheet.columns[n])) for n in headers.find(sheet.columns, "specimen")
    ]
    if names_reading(name) or any(len(labels) > most_specimens for labels in specimens):
        return []
    field = "specimen" if _ONE_SPECIMEN.fullmatch(name) and not specimens else "mix"
    return [_Table(table, layout.labelled(**{field: SHEET_NAME})) for table, layout in tables]


def _sheet_per_mix(pages: list[Page], options: ReadOptions, said: Layout) -> list[_Table]:
    """The tables of all worksheets of readings, if each holds what no other does."""
    found = {}
    named_sheets = (
        {page.name for page in _with_tables(pages)} if SHEET_NAME in said.labels.values() else set()
    )
    for page in pages:
        if said.readings and said.header and not repeats_of(page, said.header):
            continue
        try:
            tables = _tables(page, options, said, one_mix=True)
            sheet = _arranged(tables, options)
        except UserError as error:
            is_table = _has_cycles(page) or said.readings or page.name in named_sheets
            if is_table and error.finding.kind != "empty":
                message = f"sheet {page.name!r}: {error.finding.message}"
                error.finding = error.finding.model_copy(update={"message": message})
                raise
            continue
        if _clock(sheet, options) or page.name in named_sheets:
            found[page.name] = tables, _has_readings(sheet)
    is_any_read = any(is_read for _, is_read in found.values())
    sheets = [tables for tables, is_read in found.values() if is_read or not is_any_read]
    if len(sheets) < 2 or named_sheets:
        return list(chain(*sheets)) if said.labels else []
    named = [_named_by_sheet(tables, options) for tables in sheets]
    if not all(named):
        return []
    uses = Counter[str]()
    for tables in named:
        field = "specimen" if tables[0].layout.labels.get("specimen") == SHEET_NAME else "mix"
        columns = _arranged(tables, options).columns
        uses.update(set(cells.strings(columns[headers.find(columns, field)[0]])))
    return list(chain(*named)) if max(uses.values()) == 1 else []


def _pages_to_read(pages: list[Page], options: ReadOptions, said: Layout) -> list[Page]:
    """The visible worksheets. A hidden one that follows a test is asked about."""
    if options.sheet or options.hidden_sheets == "read":
        return pages
    unasked = (page for page in pages if page.is_hidden and not options.hidden_sheets)
    if hidden := [p.name for p in unasked if _follows_a_test(p, options, said) or _has_curves(p)]:
        raise UserError(
            f"the hidden {plural(len(hidden), 'sheet')} {headers.listed(hidden)} may hold readings",
            Remedy("read hidden sheets too", "hidden_sheets", "read"),
            Remedy("leave them out", "hidden_sheets", "skip"),
            kind="hidden-sheet",
            level="question",
        )
    return [page for page in pages if not page.is_hidden]


def _has_cycles(page: Page) -> bool:
    rows = page.grid[: limits.HEADER_ALLOWANCE]
    return any(headers.find(cells.strings(row), "cycles") for row in rows if len(set(row)) > 2)


def _has_readings(sheet: Sheet) -> bool:
    return any(map(names_reading, sheet.columns))


def _with_tables(pages: Sequence[Page]) -> list[Page]:
    """The worksheets that hold more numbers than a page of notes does."""
    sizes = [sum(cells.looks_numeric(cell) for row in p.grid[:200] for cell in row) for p in pages]
    return [page for page, size in zip(pages, sizes, strict=True) if 10 * size >= max(sizes)]


def _only_table(pages: Sequence[Page], options: ReadOptions, said: Layout) -> list[_Table]:
    """The worksheet that holds a table, where the others hold notes."""
    tables = _with_tables(pages)
    chosen = tables
    if len(tables) > 1:
        readings = [page for page in tables if _follows_a_test(page, options, said)]
        chosen = readings if len(readings) == 1 else tables
    if len(chosen) > 1:
        names = tuple(page.name for page in chosen)
        raise UserError(
            f"the sheets {headers.listed(names)} all hold tables",
            Remedy("choose one", "sheet", choices=names),
            Remedy("take each for a mix", "layout", "mix=sheet"),
            kind="sheet",
        )
    return _tables(chosen[0], options, said)


def _follows_a_test(page: Page, options: ReadOptions, said: Layout) -> bool:
    try:
        sheet = _arranged(_tables(page, options, said), options)
    except UserError:
        return False
    return bool(_clock(sheet, options) or _has_readings(sheet))


def _sheet_findings(read: list[str], pages: Sequence[Page]) -> list[Finding]:
    """Which worksheets were read, and a warning of the others that seem to follow a test."""
    read = list(dict.fromkeys(read))
    remedy = Remedy("choose a sheet", "sheet", choices=tuple(page.name for page in pages))
    message = f"Read the {plural(len(read), 'sheet')} {headers.listed(read)}."
    findings = [Finding(level="note", kind="sheet", message=message, remedies=(remedy,))]
    if unread := [page.name for page in pages if page.name not in read and _has_curves(page)]:
        message = f"Left out {headers.listed(unread)}, where no header names readings by cycles."
        findings.append(Finding(level="warning", kind="unread-sheet", message=message))
    return findings


def _has_curves(page: Page) -> bool:
    """Whether some column's numbers start as those of cycles or of a loss do."""
    columns = zip(*page.grid[: limits.HEADER_ALLOWANCE], strict=False)
    starts = (list(dict.fromkeys(filter(cells.looks_numeric, column)))[:3] for column in columns)
    return any(len(start) == 3 and rises_from_zero(start) for start in starts)
