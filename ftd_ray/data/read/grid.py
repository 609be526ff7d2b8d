"""Where the header and the data lie among a file's rows."""

import re
from collections import Counter
from itertools import pairwise, zip_longest
from typing import Any

from ftd_ray.data import cells, limits
from ftd_ray.data.errors import UserError
from ftd_ray.data.infer.wide import count_in
from ftd_ray.data.options import Layout
from ftd_ray.data.read.files import Grid

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-/%]|°?[cf]|[mgk]?pa|psi|k?hz|k?g|[mcµμ]?m|(kg|g|l)/c?m\^?3|kg·m-3"
    r"|[dhs]|min|days?|hours?|cycles?|no\.?|(wt|vol)\.?%|次|天"
)
_SUMMARY = re.compile(
    r"((grand|sub)?totals?|sum|mean|average|avg|std|sd|min|max|count|合计|总计|平均值?)[.:]?"
)


def split_grid(grid: Grid, layout: Layout, notes: list[str]) -> list[tuple[str, list[Any]]]:
    """Each column's header and cells, without titles, empty rows, totals or footnotes."""
    filled = [number for number, row in enumerate(grid) if not all(map(cells.is_empty, row))]
    if not filled:
        raise UserError("the file is empty")
    first, last = _header_span(grid, filled, layout)
    if filled[0] < first or first < last:
        rows = f"row {first + 1}" if first == last else f"rows {first + 1} to {last + 1}"
        notes.append(f"The header is {rows}; --header-row and --header-rows change that.")
    header = grid[first : last + 1]
    width = max(map(len, header))
    body = [number for number in filled if number > last and grid[number] not in header]
    while len(body) > 1 and _is_footer(grid[body[-1]], width):
        notes.append(f"Left out row {body.pop() + 1} of the file: it is a total or a footnote.")
    for number in body:
        if not all(map(cells.is_empty, grid[number][width:])):
            raise UserError(
                f"row {number + 1} of the file has {len(grid[number])} cells, but the header in "
                f"row {last + 1} has {width}. Put quotes around cells that hold the separator, "
                "or name the header's row with --header-row"
            )
    names = _names([cells.strings(row) + [""] * (width - len(row)) for row in header])
    columns = zip_longest(names, *(grid[number][:width] for number in body), fillvalue="")
    return [(name, column) for name, *column in columns]


def _header_span(grid: Grid, filled: list[int], layout: Layout) -> tuple[int, int]:
    """The first and last row of the header, from 0."""
    if layout.header_row or layout.header_rows:
        first = layout.header_row - 1 if layout.header_row else filled[0]
        last = first + (layout.header_rows or 1) - 1
        if last > filled[-1]:
            raise UserError(f"the header cannot reach row {last + 1}: the file ends before that")
        return first, last

    top = filled[: limits.HEADER_ALLOWANCE]
    first = last = _main_header(grid, top)
    while last + 1 in top and _continues(grid[last], grid[last + 1]):
        last += 1
    if len(set(_filled(grid[first]))) < len(grid[first]) or _is_counts(grid[first]):
        while first - 1 in top and _is_groups(grid[first - 1]):
            first -= 1
    return first, last


def _main_header(grid: Grid, top: list[int]) -> int:
    """The row with the most names above the first full row of numbers."""
    sizes = {n: len(_filled(grid[n])) for n in top if any(map(cells.looks_numeric, grid[n]))}
    data = next((n for n, size in sizes.items() if 2 * size > max(sizes.values())), top[-1] + 1)
    above = [number for number in top if number < data]
    best = max(above, key=lambda number: len(set(_filled(grid[number]))), default=None)
    if best is not None and 2 * len(set(_filled(grid[best]))) > sizes.get(data, 0):
        return best
    texts = _filled(grid[data])
    if _is_counts(grid[data]) or 2 * sum(map(cells.looks_numeric, texts)) < len(texts):
        return data
    if best is None:
        raise UserError(
            f"row {data + 1} holds numbers where the columns' names should be. "
            "Add a header, or name its row with --header-row"
        )
    return best


def _names(header: list[list[str]]) -> list[str]:
    """Each column's lowest name, led by the groups above it as far as needed to be unique."""
    units = header.pop() if len(header) > 1 and _is_units(header[-1]) else [""] * len(header[0])
    paths: list[list[str]] = []
    previous = [""] * len(header)
    for stack in zip(*header, strict=True):
        # A group's name stands over its first column only, so the blanks after it inherit it.
        own = next((level for level, text in enumerate(stack) if text), None)
        previous = previous if own is None else [*previous[:own], *stack[own:]]
        paths.append([] if own is None else list(dict.fromkeys(filter(None, previous))))
    depths = [2 if path and count_in(path[-1]) is not None else 1 for path in paths]
    for _ in header:
        names = [" / ".join(path[-depth:]) for path, depth in zip(paths, depths, strict=True)]
        uses = Counter(names)
        depths = [depth + (uses[name] > 1) for name, depth in zip(names, depths, strict=True)]
    bare = [unit.strip("()[]-/") for unit in units]
    return [
        f"{name} ({unit})" if unit and f"({unit})" not in name else name
        for name, unit in zip(names, bare, strict=True)
    ]


def _filled(row: list[Any]) -> list[str]:
    return [text for text in cells.strings(row) if text]


def _continues(upper: list[Any], lower: list[Any]) -> bool:
    """Whether `lower` is more header: units, or names for columns that `upper` only groups."""
    above = ["", *cells.strings(upper)]
    below = zip(pairwise(above), cells.strings(lower), strict=False)
    named = sum(bool(text) and name in ("", left) for (left, name), text in below)
    if any(map(cells.looks_numeric, lower)) or _is_counts(lower):
        return _is_counts(lower) and 2 * named >= len(_filled(lower))
    return bool(named) or _is_units(lower)


def _is_units(row: list[Any]) -> bool:
    texts = _filled(row)
    if not texts or any(map(cells.looks_numeric, texts)):
        return False
    return 2 * sum(bool(_UNIT.fullmatch(cells.fold(text))) for text in texts) > len(texts)


def _is_counts(row: list[Any]) -> bool:
    """Whether a row reads like 0, 25, 50, and perhaps the same again for another quantity."""
    counts = [count for text in _filled(row) if (count := count_in(text)) is not None]
    if len(counts) < max(3, sum(map(cells.looks_numeric, row))):
        return False
    return counts[0] < counts[1] and all(a < b or b in counts[:2] for a, b in pairwise(counts))


def _is_groups(row: list[Any]) -> bool:
    """Unlike a title, a row of groups has some name that does not start at the left edge."""
    title, *others = cells.strings(row)
    return any(text and text != title for text in others)


def _is_footer(row: list[Any], width: int) -> bool:
    texts = _filled(row) or [""]
    lone_text = width > 2 and len(set(texts)) == 1 and not cells.looks_numeric(texts[0])
    return lone_text or bool(_SUMMARY.fullmatch(cells.fold(texts[0])))
