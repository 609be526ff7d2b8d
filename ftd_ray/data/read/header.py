"""Which rows of a page are the table's header."""

import re
from itertools import groupby, pairwise
from typing import Any

from ftd_ray.concrete.units import find_unit
from ftd_ray.data import cells, limits
from ftd_ray.data.errors import Remedy, UserError
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.read.sheet import Grid

COUNT = r"(?:\b(?:n|ftc?|cycles?) ?=? ?)?(\d{1,6})(?:\.0)?(?:[ -]?(?:cycles?|ftc?|次(?:循环)?))?"
HEADER_ROW = Remedy("name the header's first row", "header_row")
_LIKE_A_UNIT = re.compile(r"[(\[].*[)\]]|[-/s]|pa|l/m\^?3|cycles?|no\.?|次")
Row = list[Any]


def header_span(grid: Grid, used: list[int], options: ReadOptions) -> tuple[int, int]:
    """The header's first and last row, from 0. `used` are the rows that are not empty."""
    if options.header_row or options.header_rows:
        first = options.header_row - 1 if options.header_row else used[0]
        last = first + (options.header_rows or 1) - 1
        if last > used[-1]:
            message = f"the header cannot reach row {last + 1}: the file ends before that"
            raise UserError(message, option="header_row" if options.header_row else "header_rows")
        return first, last

    top = used[: limits.HEADER_ALLOWANCE]
    first = last = _main_header(grid, top)
    while last + 1 in top and _continues(grid[last], grid[last + 1]):
        last += 1
    while first - 1 in top and _leads(grid[first - 1], grid[first : last + 1]):
        first -= 1
    return first, last


def count_in(header: str) -> int | None:
    """25 for a header that is only a count, such as "25", "N=25" or "25 cycles"."""
    match = re.fullmatch(COUNT, header, re.I)
    return int(match[1]) if match else None


def filled(row: Row) -> list[str]:
    return [text for text in cells.strings(row) if text]


def is_units(row: Row) -> bool:
    texts = filled(row)
    if not texts or _has_numbers(texts):
        return False
    units = [text for text in texts if find_unit(text) or _LIKE_A_UNIT.fullmatch(cells.fold(text))]
    return 2 * len(units) > len(texts)


def _main_header(grid: Grid, top: list[int]) -> int:
    """The row of names that covers most of the first row of data; of equals, the nearest."""
    sizes = {n: len(filled(grid[n])) for n in top if _holds_values(grid, n)}
    data = _first_data(grid, top, sizes)
    if data is None:
        return max(top, key=lambda number: len(set(filled(grid[number]))))
    texts = filled(grid[data])
    above = [n for n in top if n < data and n not in sizes]
    names = [n for n in above if not is_units(grid[n]) and len(set(filled(grid[n]))) > 1] or above
    best = max(names, key=lambda n: (min(len(filled(grid[n])), len(texts)), n), default=None)
    if _is_counts(grid[data]) and _is_header_of_counts(grid, data, best):
        return data
    if best is not None and 2 * len(filled(grid[best])) > len(texts):
        return best
    if 2 * sum(map(cells.looks_numeric, texts)) < len(texts):
        return data
    if best is None:
        message = f"row {data + 1} holds numbers where the columns' names should be. Add a header"
        raise UserError(message, HEADER_ROW, kind="no-header")
    return best


def _first_data(grid: Grid, top: list[int], sizes: dict[int, int]) -> int | None:
    """The first full row of values, after any facts. `sizes` counts each such row's cells."""
    full = [n for n, size in sizes.items() if 2 * size > max(sizes.values())]
    for names in reversed([n for n in top if n not in sizes and _is_names(grid[n])]):
        before, after = [n for n in sizes if n < names], [n for n in sizes if n > names]
        repeats = any(grid[n] == grid[names] for n in top if n < names)
        if not after or repeats or 2 * len(filled(grid[names])) <= sizes[after[0]]:
            continue
        if all(_is_facts(grid[n]) or not {n - 1, n + 1} & set(sizes) for n in before):
            return next((n for n in full if n > names), after[0])
    return full[0] if full else None


def _is_header_of_counts(grid: Grid, counts: int, names: int | None) -> bool:
    """Rather than data that happens to rise, which has a name above each of its cells."""
    if names is not None and cells.looks_numeric(grid[counts][0]):
        return False
    if names is None or names + 1 < counts:
        return names is None or len(filled(grid[names])) < len(filled(grid[counts]))
    return len(set(filled(grid[names]))) * 2 <= len(filled(grid[counts]))


def _continues(upper: Row, lower: Row) -> bool:
    """Whether `lower` is more header: units, or names for columns that `upper` only groups."""
    above = ["", *cells.strings(upper)]
    below = zip(pairwise(above), cells.strings(lower), strict=False)
    named = sum(bool(text) and name in ("", left) for (left, name), text in below)
    has_own_units = len(set(filled(upper))) > 1 and is_units(upper) and _has_numbers(lower)
    if cells.looks_numeric(lower[0]) or (has_own_units and not _repeats_counts(lower)):
        return False
    if _is_counts(lower):
        return 2 * named >= len(filled(lower)) or (_is_numbering(lower) and named > 0)
    if _has_numbers(lower):  # such as "14 cycles" and "28 cycles", or the specimens 1 and 2
        counts = [count_in(text) for text in filled(lower) if cells.looks_numeric(text)]
        spans = cells.strings(lower)[0] in ("", above[1])
        return spans and None not in counts and 2 * named >= len(counts) > 1
    repeats = cells.is_empty(lower[0]) and len(set(filled(lower))) < len(filled(lower))
    return bool(named) or is_units(lower) or (repeats and _is_numbered_names(upper))


def _leads(upper: Row, header: Grid) -> bool:
    """Whether `upper` groups the columns of `header`, and is no title or fact.

    A title starts at the left edge, and so does the name of a fact.
    """
    title, *others = cells.strings(upper)
    if title.endswith((":", "：")) or set(others) <= {"", title}:
        return False
    if _has_numbers(upper) and not (_is_numbering(upper) or _is_counts(upper)):
        return False
    first, *stacks = zip(*map(cells.strings, header), strict=False)
    named = [stack for stack in (first, *stacks) if any(stack)]
    return (
        len(set(named)) < len(named)
        or any(text and not any(stack) for text, stack in zip(others, stacks, strict=False))
        or bool(title and set(first) <= {"", title})  # the first column's name spans the rows
        or _is_counts(header[0])
        or (not title and _is_numbered_names(header[0]))
    )


def _holds_values(grid: Grid, number: int) -> bool:
    """Whether a row has numbers, other than those of specimens as in "Cycles, 1, 2, 3"."""
    row, below = grid[number], next(filter(None, grid[number + 1 : number + 3]), [""])
    if not _has_numbers(row) or cells.looks_numeric(row[0]) or not _is_numbering(row):
        return _has_numbers(row)
    return not (cells.is_empty(row[0]) or cells.looks_numeric(below[0]) or _is_names(below))


def _has_numbers(row: Row) -> bool:
    return any(map(cells.looks_numeric, row))


def _is_names(row: Row) -> bool:
    """Unlike a row of data in which nothing was measured."""
    texts = filled(row)
    return len(set(texts)) > 1 and all(cells.number(text) is None for text in texts)


def _is_facts(row: Row) -> bool:
    """Whether each number follows a name of its own, as in "w/c, 0.45, Air, 5.5"."""
    numeric = [cells.looks_numeric(text) for text, _ in groupby(filled(row))]
    return not any(numeric[::2]) or numeric == [False, True, False]


def _is_counts(row: Row) -> bool:
    """Whether a row reads like 0, 25, 50, and perhaps the same again for another quantity."""
    counts = [count for text in filled(row) if (count := count_in(text)) is not None]
    if len(counts) < max(3, sum(map(cells.looks_numeric, row))):
        return False
    return counts[0] < counts[1] and all(a < b or b in counts[:2] for a, b in pairwise(counts))


def _repeats_counts(row: Row) -> bool:
    """Whether a row has the same counts for each of several quantities."""
    counts = [text for text in filled(row) if cells.looks_numeric(text)]
    return 2 * len(set(counts)) <= len(counts) and (_is_counts(row) or _is_numbering(row))


def _is_numbering(row: Row) -> bool:
    """Whether a row's numbers read like 1, 2, 3, 1, 2, 3."""
    numbers = [cells.number(text) for text, _ in groupby(filled(row)) if cells.looks_numeric(text)]
    return numbers[:2] == [1, 2] and all(b in (1, (a or 0) + 1) for a, b in pairwise(numbers))


def _is_numbered_names(row: Row) -> bool:
    """Whether a row reads like "Cycles, Beam 1, Beam 2", which says nothing of what was read."""
    stems = [re.sub(r"\d+|\b[A-Z]$", "", text) for text in filled(row)[1:]]
    return any(one == other for one, other in pairwise(stems))
