"""The wide layouts that laboratories use, as one row per reading."""

import re
import unicodedata
from typing import Any

from ftd_ray.data import headers, limits
from ftd_ray.data.errors import UserError
from ftd_ray.data.read.sheet import Columns

_COUNT = r"(?:\b(?:n|ftc?|cycles?) ?=? ?)?(\d{1,6})(?:\.0)?(?:[ -]?(?:cycles?|ftc?|次(?:循环)?))?"
_DAYS = r"(\d{1,6})[ -]?(?:d|days?|天)"
_READINGS = (
    *("modulus", "damage", "mass_loss", "strength_loss"),
    *("dynamic_modulus", "frequency", "mass"),
)


def count_in(header: str) -> int | None:
    """25 for a header that only counts cycles, such as "25", "N=25" or "25 cycles"."""
    match = re.fullmatch(_COUNT, header, re.I)
    return int(match[1]) if match else None


def lengthen(columns: Columns, quantity: str | None, notes: list[str]) -> Columns:
    """`columns` in the long layout. `quantity` names readings whose headers do not."""
    if quantity and headers.match(quantity, columns):
        return columns
    if cycles := headers.find(columns, "cycles"):
        return _from_mix_columns(columns, cycles[0], quantity) if quantity else columns
    series = _series(columns, _COUNT)
    exposure = "Cycles"
    if quantity and "" not in series and (days := _series(columns, _DAYS)):
        series, exposure = days, "Age (d)"
    unnamed = series.pop("", {})
    if quantity and unnamed:
        series[quantity] = unnamed
    elif len(unnamed) > 2 and max(unnamed) > len(columns) and not headers.find(columns, "age"):
        raise UserError(
            f"the columns {headers.listed(unnamed.values(), 4)} look like cycle counts. "
            'Say what they hold with --wide, such as --wide "RDME (%)"'
        )
    # "D10" and "D50" are particle sizes: a letter alone names a reading only if the user says so.
    series = {
        name: places
        for name, places in series.items()
        if (quantity and headers.match(quantity, [name]))
        or (len(headers.split_unit(name)[0]) > 1 and headers.meaning(name) in _READINGS)
    }
    if not series:
        if quantity:
            raise UserError("--wide needs a column per cycle count, headed like 0, 25 and 50")
        return columns
    notes.append(f"Read the columns of {headers.listed(series)} as one row per reading.")
    counts = sorted({count for places in series.values() for count in places})
    return _stack(columns, exposure, counts, series)


def _series(columns: Columns, count_pattern: str) -> dict[str, dict[Any, str]]:
    """Headers by what they say besides a count, and by that count: {"RDME": {25: "RDME 25"}}."""
    found: dict[str, dict[Any, str]] = {}
    for header in columns:
        text = unicodedata.normalize("NFKC", header).replace("_", " ")
        if match := re.search(count_pattern, text, re.I):
            rest = re.sub(r"\(\s*\)|\b(at|after)\b|[/@]", " ", text.replace(match[0], " ", 1))
            found.setdefault(" ".join(rest.split()).strip("-,: "), {})[int(match[1])] = header
    return {name: places for name, places in found.items() if len(places) > 1}


def _from_mix_columns(columns: Columns, cycles: str, quantity: str) -> Columns:
    """The other wide layout: cycles down the side and a column per mix."""
    mixes = {header: header for header in columns if header != cycles}
    return _stack(columns, "Mix", list(mixes), {quantity: mixes})


def _stack(
    columns: Columns, key_name: str, keys: list[Any], series: dict[str, dict[Any, str]]
) -> Columns:
    """Each row once per key, with every series' cell for that key."""
    rows = len(next(iter(columns.values())))
    stacked = {header for places in series.values() for header in places.values()}
    limits.check_shape(rows * len(keys), len(columns) - len(stacked) + len(series))
    long = {
        header: [cell for cell in column for _ in keys]
        for header, column in columns.items()
        if header not in stacked
    }
    long[key_name] = keys * rows
    for name, places in series.items():
        parts = [columns[places[key]] if key in places else [None] * rows for key in keys]
        long[f"{name} reading" if name in long else name] = [
            cell for row in zip(*parts, strict=True) for cell in row
        ]
    return long
