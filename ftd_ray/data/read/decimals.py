"""Decimal commas and thousands separators, rewritten in the one spelling that `cells` reads."""

import re
from typing import Any

from ftd_ray.data import cells
from ftd_ray.data.errors import Remedy, RowError
from ftd_ray.data.read.sheet import Columns

_SEPARATED = re.compile(r"\d[,\s'’]\d")
_PLAIN = re.compile(r"[+\-−]?[\d.]+([eE][+-]?\d+)?")
_SPELLINGS = {
    mark: re.compile(
        rf"\s*([+\-−]?)([1-9]\d{{0,2}}(?:[{other}\s'’]\d{{3}})+|\d+)(?:[{mark}](\d+))?"
        r"((?:[eE][+-]?\d+)?\s?(?:[^\d.,\s][^.,]{0,6})?)\s*"
    )
    for mark, other in (".,", ",.")
}


def standardise(columns: Columns, mark: str | None) -> Columns:
    """Rewrite numbers such as "1.234,5". Unless given, the decimal `mark` is taken from the cells.

    "1,234" could be either, so it follows the rest of its column, or else the rest of the table.
    """
    texts = {
        name: {cell for cell in column if isinstance(cell, str) and 0 < len(cell) < 30}
        for name, column in columns.items()
    }
    if mark != "," and not any(_SEPARATED.search("|".join(found)) for found in texts.values()):
        return columns
    readings = {
        name: {text: _readings(text) for text in found}
        for name, found in texts.items()
        if _mostly_numbers(columns[name])
    }
    evidence = {
        name: {next(iter(options)) for options in found.values() if len(options) == 1}
        for name, found in readings.items()
    }
    overall = set().union(*evidence.values())
    return columns | {
        name: _rewrite(columns[name], name, found, {mark} if mark else evidence[name] or overall)
        for name, found in readings.items()
    }


def _mostly_numbers(column: list[Any]) -> bool:
    sample = [cell for cell in column if not cells.is_empty(cell)][:200]
    words = sum(cells.number(cell) is None and not cells.looks_numeric(cell) for cell in sample)
    return 2 * words <= len(sample)


def _readings(text: str) -> dict[str, str]:
    """The standard spelling of `text` under each decimal mark that it fits."""
    found = {}
    for mark, spelling in _SPELLINGS.items():
        if match := spelling.fullmatch(text):
            sign, whole, part, rest = match.groups()
            found[mark] = sign + re.sub(r"\D", "", whole) + (f".{part}" if part else "") + rest
    return found


def _rewrite(
    column: list[Any], name: str, readings: dict[str, dict[str, str]], marks: set[str]
) -> list[Any]:
    standard = {}
    for text, options in readings.items():
        if len(set(options.values())) == 1:
            standard[text] = next(iter(options.values()))
        elif options and len(marks) == 1:
            standard[text] = options[next(iter(marks))]
    for row, cell in enumerate(column):
        if isinstance(cell, str) and "," in cell and readings.get(cell) and cell not in standard:
            meanings = " or ".join(readings[cell].values())
            remedy = Remedy("name the decimal mark", "decimal", choices=(".", ","))
            raise RowError(row, name, f"{cell!r} could be {meanings}", remedy, kind="decimal-mark")
    # As numbers, rewritten cells cannot be taken for the other spelling if they are read again.
    changed = {
        text: cells.number(new) if _PLAIN.fullmatch(new) else new
        for text, new in standard.items()
        if new != text.strip()
    }
    return [changed.get(cell, cell) if isinstance(cell, str) else cell for cell in column]
