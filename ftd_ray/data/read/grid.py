"""The table on a page: its columns, their names, and the facts written above it."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest
from typing import Any

from ftd_ray.concrete.units import find_unit
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import Finding, Remedy, UserError
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.header import HEADER_ROW, count_in, filled, header_span, is_units
from ftd_ray.data.read.sheet import Columns, Grid, Page, Sheet

Path = tuple[str, ...]
"""The texts above a column, from the top."""

_NAMED_VALUE = re.compile(r"([^:：]*[^\d:：])[:：]\s*(.*)")
_HEADER_ROWS = Remedy("say how many rows it has", "header_rows")


def find_table(page: Page, layout: ReadOptions) -> Sheet:
    """Each column's header and cells, without titles, empty rows, totals or footnotes."""
    grid, findings = page.grid, []
    if page.uncalculated:
        raise UserError(
            f"the formula in cell {page.uncalculated} of the sheet {page.name!r} has no stored "
            "value. Open the workbook in Excel or LibreOffice, and save it again",
            kind="uncalculated-formula",
        )
    used = [number for number, row in enumerate(grid) if not all(map(cells.is_empty, row))]
    if not used:
        raise UserError("the file is empty", kind="empty")
    first, last = header_span(grid, used, layout)
    if used[0] < first or first < last:
        rows = f"row {first + 1}" if first == last else f"rows {first + 1} to {last + 1}"
        findings.append(_note("header", f"The header is {rows}.", HEADER_ROW, _HEADER_ROWS))
    header = grid[first : last + 1]
    width = max(map(len, header))
    body = [number for number in used if number > last and grid[number] not in header]
    while len(body) > 1 and _is_footer(grid, body, width):
        message = f"Left out row {body.pop() + 1} of the file: it is a total or a footnote."
        findings.append(_note("footer", message))
    for number in body:
        if not all(map(cells.is_empty, grid[number][width:])):
            raise UserError(
                f"row {number + 1} of the file has {len(grid[number])} cells, but the header in "
                f"row {last + 1} has {width}. Put quotes around cells that hold the separator",
                HEADER_ROW,
                kind="ragged-row",
            )
    paths = _paths([cells.strings(row) + [""] * (width - len(row)) for row in header])
    columns = zip_longest(paths, *(grid[number][:width] for number in body), fillvalue="")
    sheet = name_columns(paths, [column for _, *column in columns], [n + 1 for n in body])
    facts, shown = _facts(grid[:first]), _facts(_shown(page, first))
    return replace(
        sheet,
        hidden=[row for row, number in enumerate(body) if number in page.hidden_rows],
        facts={"": facts} if facts else {},
        hidden_facts=frozenset(name for name in facts if shown.get(name) != facts[name]),
        pages={page.name: page},
        findings=findings + sheet.findings,
    )


def titled_blocks(page: Page) -> list[Page]:
    """Tables below each other, each under a title of its own and a header, as pages."""
    grid = page.grid
    lone = (n for n, row in enumerate(grid[:-1]) if len(set(row)) <= 2)
    titles = {n: found[0] for n in lone if len(set(found := filled(grid[n]))) == 1}
    titles = {n: text for n, text in titles.items() if headers.find(filled(grid[n + 1]), "cycles")}
    if not len(set(titles.values())) == len(titles) > 1:
        return []
    starts = [0, *list(titles)[1:], len(grid)]
    return [
        replace(page, grid=[[]] * start + grid[start:end], name=title)
        for title, (start, end) in zip(titles.values(), pairwise(starts), strict=True)
    ]


def name_columns(paths: list[Path], columns: list[list[Any]], lines: list[int]) -> Sheet:
    """Each column under its lowest name, led by the groups above it as far as tells it apart."""
    depths = [2 if len(path) > 1 and count_in(path[-1]) is not None else 1 for path in paths]
    names: list[str] = []
    for _ in range(max(map(len, paths), default=0) or 1):
        names = [" / ".join(path[-depth:]) for path, depth in zip(paths, depths, strict=True)]
        uses = Counter(names)
        depths = [depth + (uses[name] > 1) for name, depth in zip(names, depths, strict=True)]
    named: Columns = {}
    headings, positions, findings, seen = {}, {}, [], Counter[str]()
    for position, (name, path, column) in enumerate(zip(names, paths, columns, strict=True), 1):
        if not name and all(map(cells.is_empty, column)):
            continue
        seen[name] += 1
        own = name or f"Unnamed {position}"
        while own in named:
            own, seen[name] = f"{name} #{seen[name]}", seen[name] + (own != name)
        if name and own != name:
            message = f"Two columns are named {name!r}, so column {position} is called {own!r}."
            findings.append(_note("repeated-header", message, column=name))
        named[own], positions[own] = column, position - 1
        if len(path) > 1:
            headings[own] = path
    return Sheet(named, lines, findings=findings, headings=headings, positions=positions)


def _paths(header: list[list[str]]) -> list[Path]:
    """A row of units joins the names above it."""
    units = header.pop() if len(header) > 1 and is_units(header[-1]) else [""] * len(header[0])
    paths: list[Path] = []
    previous = [""] * len(header)
    for stack, written in zip(zip(*header, strict=True), units, strict=True):
        # A group's name stands over its first column only, so the blanks after it inherit it.
        unit = written.strip("()[]-/")
        own = next((level for level, text in enumerate(stack) if text), len(stack))
        previous = [*previous[:own], *stack[own:]]
        path = list(dict.fromkeys(filter(None, previous))) if any(stack) or unit else []
        if path and unit and f"({unit})" not in path[-1]:
            path[-1] += f" ({unit})"
        paths.append(tuple(path))
    return paths


def _shown(page: Page, rows: int) -> Grid:
    """The first rows of a page, without what it hides."""
    return [
        [cell for column, cell in enumerate(row) if column not in page.hidden_columns]
        for number, row in enumerate(page.grid[:rows])
        if number not in page.hidden_rows
    ]


def _facts(rows: Grid) -> dict[str, str]:
    """Pairs such as "Client: ACME", in one cell or in two."""
    facts = {}
    for row in rows:
        texts = [text for text, _ in groupby(filled(row))]  # a merged cell counts once
        while texts:
            name, value = texts.pop(0), ""
            if match := _NAMED_VALUE.fullmatch(name):
                name, value = match.groups()
            if not value and texts and not texts[0].endswith((":", "：")):
                value = texts.pop(0).removesuffix(" 00:00:00")
            if texts and cells.looks_numeric(value) and _is_unit(texts[0], texts[1:]):
                value += f" {texts.pop(0)}"
            if value:
                facts[name.strip()] = value
    return facts


def _is_unit(text: str, rest: list[str]) -> bool:
    """Whether a cell after a number is its unit, and not a name such as "C" with its own value."""
    return bool(find_unit(text)) and not (rest and cells.looks_numeric(rest[0]))


def _is_footer(grid: Grid, body: list[int], width: int) -> bool:
    """Whether the last row is a footnote, a signature, or a result such as a mean or a grade."""
    label, *rest = filled(grid[body[-1]]) or [""]
    if width > 2 and set(rest) <= {label} and not cells.looks_numeric(label):
        return True
    if _NAMED_VALUE.fullmatch(label) and not any(map(cells.looks_numeric, rest)):
        return True
    is_result = headers.meaning(label) == "after_test" or headers.is_summary(label)
    is_short = len(label.split()) <= 3 and not re.search(r"\d", label)
    return is_result and is_short and not any(label in grid[number] for number in body[:-1])


def _note(kind: str, message: str, *remedies: Remedy, column: str | None = None) -> Finding:
    return Finding(level="note", kind=kind, message=message, column=column, remedies=remedies)
