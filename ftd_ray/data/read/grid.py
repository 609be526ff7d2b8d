"""The table on a page: its columns, their names, and the facts written above it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest
from typing import Any

from ftd_ray.concrete.units import find_unit
from ftd_ray.data import cells, headers, limits
from ftd_ray.data.errors import Finding, Remedy, UserError
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.addresses import Position
from ftd_ray.data.read.header import HEADER_ROW, count_in, filled, header_span, is_units
from ftd_ray.data.read.sheet import Columns, Grid, Page, Sheet

Path = tuple[str, ...]
"""The text that each row of a header has for a column, from the top."""

_NAMED_VALUE = re.compile(r"([^:：]*[^\d:：])[:：]\s*(.*)")
_HEADER_ROWS = Remedy("say how many rows it has", "header_rows")


def find_table(page: Page, options: ReadOptions) -> Sheet:
    """Each column's header and cells, without titles, empty rows, totals or footnotes."""
    grid, findings = page.grid, []
    if page.uncalculated:
        raise UserError(
            f"the formula in cell {page.uncalculated} of the sheet {page.name!r} has no stored "
            "value. Open the workbook in Excel or LibreOffice, and save it again",
            kind="uncalculated-formula",
        )
    used = _used(grid, page.start)
    if not used:
        raise UserError("the file is empty", kind="empty")
    first, last = header_span(grid, used, options)
    if (used[0] < first or first < last) and not page.start:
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
        titles=tuple(title for row in grid[:first] if (title := _title(row))),
        header=range(first, last + 1),
        pages={page.name: page},
        findings=findings + sheet.findings,
    )


def first_header(
    grid: Grid, options: ReadOptions, readings: int | None = None, labels: Sequence[int] = ()
) -> int:
    """The header's first row. If the `readings` start in a known row, it ends above that.

    The rows of `labels` that stand right above the readings are part of it.
    """
    used = _used(
        grid[: (options.header_row or 0) + (readings or 0) + 2 * limits.HEADER_ALLOWANCE]
    ) or _used(grid)
    if readings is None:
        return header_span(grid, used, options)[0] if used else 0
    if not (above := [number for number in used if number < readings]):
        raise UserError("the readings need a header above them", kind="bad-layout", option="layout")
    first = min([above[-1], *(line for line in labels if line < readings)])
    if first - 1 in above and all(map(cells.looks_numeric, filled(grid[first]))):
        first -= 1  # the names of the columns stand above their counts
    with suppress(UserError):
        start, last = header_span(grid, used, options)
        return min(first, start) if last == above[-1] else first
    return first


def header_cell(grid: Grid, row: int) -> tuple[Position, str] | None:
    """The first filled cell of a header's first row, and its text."""
    return next(
        (((row, at), text) for at, text in enumerate(cells.strings(grid[row])) if text), None
    )


def repeats_of(page: Page, header: tuple[Position, str]) -> dict[int, Page]:
    """The tables that start with this header cell, each as a page, under the row of its header.

    Each takes the title and the facts right above it, and keeps those at the top of the page.
    """
    ((_, column), text), grid = header, page.grid
    firsts = cells.strings(row[column] if column < len(row) else None for row in grid)
    found = [number for number, own in enumerate(firsts) if own == text]
    nearest = min(found, key=lambda number: abs(number - header[0][0]), default=0)
    found = [
        n
        for n in found
        if _pattern(grid[n]) == _pattern(grid[nearest])
        or (len(filled(grid[n])) > 1 and _is_titled(grid, n))
    ]
    starts = {found[0]: 0} if found else {}
    for previous, number in pairwise(found):
        top = _caption_tops(grid, found[0], number)[1]
        if top > previous + 1 and (top < number or grid[number] != grid[found[0]]):
            starts[number] = top
    if len(starts) < 2:
        return dict.fromkeys(starts, page)
    shared = grid[: _caption_tops(grid, found[0], list(starts)[1])[0]]
    bounds = pairwise([*starts.values(), len(grid)])
    return {
        number: replace(page, start=start, grid=(shared + [[]] * start)[:start] + grid[start:end])
        for number, (start, end) in zip(starts, bounds, strict=True)
    }


def fact_value(row: list[Any], facts: Mapping[str, str]) -> str:
    """The text in some cells, without the name of one of the `facts`, as in "Mix: C30"."""
    text = " ".join(dict.fromkeys(filled(row))).removesuffix(" 00:00:00")
    match = _NAMED_VALUE.fullmatch(text)
    return match[2] if match and match[1].strip() in facts else text


def _used(grid: Grid, start: int = 0) -> list[int]:
    return [n for n in range(start, len(grid)) if not all(map(cells.is_empty, grid[n]))]


def _title(row: list[Any]) -> str:
    texts = set(filled(row))
    return texts.pop() if len(texts) == 1 and not _facts([row]) else ""


def _is_titled(grid: Grid, number: int) -> bool:
    return number > 0 and bool(_title(grid[number - 1]))


def _pattern(row: list[Any]) -> list[str]:
    """A row's texts without their numbers, which a repeated header may have others of."""
    return [re.sub(r"[\d.]+|\b[A-Z]\b", "", text) for text in dict.fromkeys(filled(row))][:2]


def _caption_tops(grid: Grid, first: int, other: int) -> tuple[int, int]:
    """Where the titles and facts start that the first header and a repeat of it both have."""
    tops = first, other
    above = [(n for n in reversed(range(header)) if filled(grid[n])) for header in tops]
    for pair in zip(*above, strict=False):
        names = [next(iter(_facts([grid[n]])), "" if _title(grid[n]) else None) for n in pair]
        if len({name and re.sub(r"\d+", "", name) for name in names}) > 1 or None in names:
            break
        tops = pair[0], pair[1]
    return tops


def name_columns(headings: list[Path], columns: list[list[Any]], lines: list[int]) -> Sheet:
    """Each column under its lowest name, led by the groups above it as far as tells it apart."""
    paths = [_with_unit(list(filter(None, heading))) for heading in headings]
    depths = [2 if len(path) > 1 and count_in(path[-1]) is not None else 1 for path in paths]
    names: list[str] = []
    for _ in range(max(map(len, paths), default=0) or 1):
        names = [" / ".join(path[-depth:]) for path, depth in zip(paths, depths, strict=True)]
        uses = Counter(names)
        depths = [depth + (uses[name] > 1) for name, depth in zip(names, depths, strict=True)]
    named: Columns = {}
    kept, positions, findings, seen = {}, {}, [], Counter[str]()
    for position, (name, heading, column) in enumerate(
        zip(names, headings, columns, strict=True), 1
    ):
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
        kept[own] = heading
    rows = range(max(map(len, headings), default=1))
    return Sheet(named, lines, findings=findings, header=rows, headings=kept, positions=positions)


def _with_unit(path: list[str]) -> list[str]:
    """A unit in a row of its own joins the name above it."""
    if len(path) > 1 and re.fullmatch(r"\([^()]*\)", path[-1]):
        unit = path.pop()
        path[-1] += "" if unit in path[-1] else f" {unit}"
    return path


def _paths(header: list[list[str]]) -> list[Path]:
    """Per column, each row's text, once. A row of units has them in brackets."""
    units = [header.pop()] if len(header) > 1 and is_units(header[-1]) else []
    paths: list[Path] = []
    previous = [""] * len(header)
    for column, stack in enumerate(zip(*header, strict=True)):
        # A group's name stands over its first column only, so the blanks after it inherit it.
        own = next((level for level, text in enumerate(stack) if text), len(stack))
        previous = [*previous[:own], *stack[own:]]
        written = [f"({unit})" if (unit := row[column].strip("()[]-/")) else "" for row in units]
        texts = previous if any(stack) or any(written) else stack
        paths.append(
            (*("" if text in texts[:n] else text for n, text in enumerate(texts)), *written)
        )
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
