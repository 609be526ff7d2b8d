"""Any source of rows, in any of the layouts that laboratories use, as one row per reading."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import pandas as pd

from ftd_ray.data import cells, headers, limits
from ftd_ray.data.defined import with_definitions
from ftd_ray.data.errors import Finding, Remedy, UserError
from ftd_ray.data.headers import names_reading
from ftd_ray.data.layout.ditto import fill_ditto_marks
from ftd_ray.data.layout.side_by_side import stack_owners
from ftd_ray.data.layout.wide import stack_counts
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.grid import titled_blocks
from ftd_ray.data.read.header import count_in
from ftd_ray.data.read.reader import Part, Source, read_cells, read_parts
from ftd_ray.data.read.sheet import Page, Sheet
from ftd_ray.wording import plural

AUTOMATIC = ReadOptions()
_DEFAULT_NAME = re.compile(r"(sheet|tabelle|feuil|hoja|blad|工作表) ?\d+|.*[:：].*", re.I)
"""Excel's name for a worksheet, or a table's title that is a fact, as "Mix: C30" is."""
_ONE_SPECIMEN = re.compile(
    rf"(?!sample|试样)(?={headers.SPECIMEN})({headers.NUMBERED.pattern})", re.I
)
"""The name of a worksheet that holds one specimen. "Sample 1" or "No. 1" may name a mix."""
_START = re.compile(r"initial|start|before( test)?|初始值?|冻融前", re.I)


def read_sheet(source: Source, layout: ReadOptions = AUTOMATIC) -> Sheet:
    """One row per reading, under clean and distinct headers."""
    findings: list[Finding] = []
    parts = read_parts(source, layout, findings)
    pages = [part for part in parts if isinstance(part, Page) and part.grid]
    if len(pages) > 1:
        sheet = _sheet_per_mix(pages, layout) or _only_table(pages, layout)
    elif pages and (blocks := titled_blocks(pages[0])):
        sheet = _sheet_per_mix(blocks, layout) or _lengthen(pages[0], layout)
    else:
        sheet = _lengthen(next(iter(pages or parts), Page([])), layout)
    if findings:
        sheet = replace(sheet, findings=findings + sheet.findings)
    return with_definitions(fill_ditto_marks(sheet), layout.define, layout)


def read_table(source: Source, layout: ReadOptions = AUTOMATIC) -> pd.DataFrame:
    """The cells of `read_sheet` as a frame."""
    return pd.DataFrame(read_sheet(source, layout).columns, dtype=object)


def _lengthen(part: Part, layout: ReadOptions, one_mix: bool = False) -> Sheet:
    sheet = read_cells(part, layout)
    if layout.wide and headers.match(layout.wide, sheet.columns):
        return sheet
    if not (cycles := _cycles(sheet, layout)):
        return _checked(stack_counts(sheet, layout.wide))
    counts = [0 if type(c) is str and _START.fullmatch(c) else c for c in sheet.columns[cycles]]
    sheet = replace(sheet, columns=sheet.columns | {cycles: counts})
    mix = _stated_mix(sheet)
    ignored, named = _named_columns(sheet, layout)
    long = stack_owners(sheet, cycles, layout.wide, one_mix or bool(mix), ignored)
    if not named <= set(long.columns):  # the user has said what these columns are
        long = sheet
    if mix and _is_one_mix(long, cycles):
        long = replace(long, columns={"Mix": [mix] * len(long)} | long.columns)
    return _checked(long)


def _checked(sheet: Sheet) -> Sheet:
    """Two inputs may share a header. Of two readings, nothing says whose each is."""
    for name in (f.column for f in sheet.findings if f.kind == "repeated-header" and f.column):
        if name in sheet.columns and (names_reading(name) or headers.meaning(name) == "cycles"):
            raise UserError(
                f"two columns are named {name!r}. Name the mix or specimen of each in a row above",
                Remedy("say how many rows the header has", "header_rows"),
                kind="repeated-header",
                column=name,
            )
    return sheet


def _cycles(sheet: Sheet, layout: ReadOptions) -> str | None:
    """The column that counts the cycles: by the user, by its header, or rising from 0."""
    given = getattr(layout, "cycles", None)
    if given and (name := headers.match(given, sheet.columns)):
        return name
    for name in sheet.columns:
        lowest = sheet.headings.get(name, (name,))[-1]
        if headers.meaning(lowest) == "cycles" and count_in(lowest) is None:
            return name
    name, column = next(iter(sheet.columns.items()))
    return name if sheet.headings and _rises_from_zero(column) else None


def _rises_from_zero(column: list[Any]) -> bool:
    counts = [cells.number(cell) or 0.0 for cell in column if cells.looks_numeric(cell)]
    return len(counts) == len(column) and counts[0] == 0 and all(a < b for a, b in pairwise(counts))


def _named_columns(sheet: Sheet, layout: ReadOptions) -> tuple[set[str], set[str]]:
    """The columns that the options leave out, and the others that they name."""
    given = {
        name: getattr(layout, name)
        for name in layout.model_fields_set - set(ReadOptions.model_fields)
    }

    def columns(*values: Any) -> set[str]:
        texts = chain.from_iterable(v if isinstance(v, tuple) else [v] for v in values)
        return {
            name for t in texts if isinstance(t, str) and (name := headers.match(t, sheet.columns))
        }

    return columns(given.pop("ignore", ())), columns(*given.values())


def _stated_mix(sheet: Sheet) -> str:
    facts = sheet.facts.get("", {})
    return next((facts[name] for name in headers.find(facts, "mix")), "")


def _is_one_mix(sheet: Sheet, cycles: str) -> bool:
    """Whether no column names mixes, and no specimen is read twice at one count."""
    if cycles not in sheet.columns or headers.find(sheet.columns, "mix"):
        return False
    counts = cells.strings(sheet.columns[cycles])
    return bool(headers.find(sheet.columns, "specimen")) or len(set(counts)) == len(counts)


def _sheet_per_mix(pages: list[Page], layout: ReadOptions) -> Sheet | None:
    """The worksheets of readings as one table, if each holds mixes that no other does."""
    sheets = {}
    for page in pages:
        try:
            sheet = _lengthen(page, layout, one_mix=True)
        except UserError as error:
            if _has_cycles(page) and error.finding.kind != "empty":
                message = f"sheet {page.name!r}: {error.finding.message}"
                error.finding = error.finding.model_copy(update={"message": message})
                raise
            continue
        if _cycles(sheet, layout):
            sheets[page.name] = sheet
    if any(_has_readings(sheet) for sheet in sheets.values()):
        sheets = {name: sheet for name, sheet in sheets.items() if _has_readings(sheet)}
    mixes = {
        name: _mixes(name, sheet, layout, list(sheets.values())) for name, sheet in sheets.items()
    }
    uses = Counter(mix for found in mixes.values() for mix in set(found))
    if len(sheets) < 2 or not all(mixes.values()) or max(uses.values()) > 1:
        return None
    if all(_is_one_specimen(name, sheet) for name, sheet in sheets.items()):
        sheets = {
            name: replace(sheet, columns={"Specimen": [name] * len(sheet)} | sheet.columns)
            for name, sheet in sheets.items()
        }
        mixes = {name: [_stated_mix(sheet)] * len(sheet) for name, sheet in sheets.items()}
    return _join(sheets, mixes, _sheet_findings(list(sheets), pages))


def _is_one_specimen(name: str, sheet: Sheet) -> bool:
    """Whether a worksheet is called "Beam 1" or the like, and no column says whose rows are."""
    has_mixes = headers.find(sheet.columns, "mix") and not _stated_mix(sheet)
    has_owners = has_mixes or headers.find(sheet.columns, "specimen")
    return bool(_ONE_SPECIMEN.fullmatch(name)) and not has_owners


def _mixes(name: str, sheet: Sheet, layout: ReadOptions, all_sheets: list[Sheet]) -> list[str]:
    """Each row's mix; none if the worksheet is a quantity's, or does not tell its mixes apart."""
    column = next(iter(headers.find(sheet.columns, "mix")), None)
    own = cells.strings(sheet.columns[column]) if column else []
    stated = [_stated_mix(each) for each in all_sheets]
    if column and set(own) != {_stated_mix(sheet)}:
        return own if any(own) else []
    if names_reading(name) or not (column or _is_one_mix(sheet, str(_cycles(sheet, layout)))):
        return []
    by_fact = _DEFAULT_NAME.fullmatch(name) and all(stated) and len(set(stated)) == len(stated)
    return [_stated_mix(sheet) if by_fact else name] * len(sheet)


def _join(sheets: dict[str, Sheet], mixes: dict[str, list[str]], notes: list[Finding]) -> Sheet:
    """Columns are matched by meaning and unit, since each worksheet is typed apart."""
    total = sum(map(len, sheets.values()))
    limits.check_shape(total, len(next(iter(sheets.values())).columns))
    hidden = frozenset[str]().union(*(sheet.hidden_facts for sheet in sheets.values()))
    joined = Sheet({"Mix": []}, [], findings=notes, hidden_facts=hidden)
    spelling: dict[Any, str] = {_column_key("Mix"): "Mix"}
    for worksheet, sheet in sheets.items():
        rows = slice(len(joined), len(joined) + len(sheet))
        keys = {name: _column_key(name) for name in sheet.columns}
        for name, column in sheet.columns.items():
            alone = list(keys.values()).count(keys[name]) == 1
            own = spelling.setdefault(keys[name], name) if alone else name
            joined.columns.setdefault(own, [None] * total)[rows] = column
            origins = [sheet.origin(row, name) for row in range(len(sheet))]
            joined.origins.setdefault(own, [None] * total)[rows] = origins
        joined.columns["Mix"][rows] = mixes[worksheet]
        joined.facts.update({mix: sheet.facts[""] for mix in mixes[worksheet] if sheet.facts})
        joined.hidden.extend(rows.start + row for row in sheet.hidden)
        joined.findings.extend(f for f in sheet.findings if f not in joined.findings)
        joined.pages.update(sheet.pages)
        joined.lines.extend(sheet.lines)
        joined.worksheets.extend([worksheet] * len(sheet))
    return joined


def _column_key(name: str) -> tuple[str, str, bool, bool]:
    bare, unit = headers.split_unit(name)
    summed, single = headers.hints(name, "cumulative"), headers.hints(name, "per-reading")
    return headers.form_of(name) or cells.fold(bare), cells.fold(unit), summed, single


def _has_cycles(page: Page) -> bool:
    rows = page.grid[: limits.HEADER_ALLOWANCE]
    return any(headers.find(cells.strings(row), "cycles") for row in rows if len(set(row)) > 2)


def _has_readings(sheet: Sheet) -> bool:
    return any(map(names_reading, sheet.columns))


def _only_table(pages: Sequence[Page], layout: ReadOptions) -> Sheet:
    """The worksheet that holds a table, where the others hold notes."""
    sizes = [sum(cells.looks_numeric(cell) for row in p.grid[:200] for cell in row) for p in pages]
    tables = [page for page, size in zip(pages, sizes, strict=True) if 10 * size >= max(sizes)]
    chosen = tables
    if len(tables) > 1:
        readings = [page for page in tables if _follows_a_test(page, layout)]
        chosen = readings if len(readings) == 1 else tables
    if len(chosen) > 1:
        names = tuple(page.name for page in chosen)
        message = f"the sheets {headers.listed(names)} all hold tables"
        raise UserError(message, Remedy("choose one", "sheet", choices=names), kind="sheet")
    sheet = _lengthen(chosen[0], layout)
    return replace(sheet, findings=_sheet_findings([chosen[0].name], pages) + sheet.findings)


def _follows_a_test(page: Page, layout: ReadOptions) -> bool:
    try:
        sheet = _lengthen(page, layout)
    except UserError:
        return False
    return bool(_cycles(sheet, layout) or _has_readings(sheet))


def _sheet_findings(read: list[str], pages: Sequence[Page]) -> list[Finding]:
    """Which worksheets were read, and a warning of the others that seem to follow a test."""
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
    return any(len(start) == 3 and _rises_from_zero(start) for start in starts)
