"""Tables with a column per cycle count, as one row per reading."""

import re
import unicodedata
from dataclasses import replace
from typing import Any

from ftd_ray.data import cells, headers, limits
from ftd_ray.data.errors import Remedy, UserError
from ftd_ray.data.read.header import COUNT
from ftd_ray.data.read.sheet import Columns, Sheet

Series = dict[str, dict[Any, str]]
"""Per quantity and key, the header that holds its cells: {"RDME": {25: "RDME 25"}}."""

_DAYS = r"(\d{1,6})[ -]?(?:d|days?|天)"
_FILLER = re.compile(r"\(\s*\)|\b(at|after|(n |(number|no\.?) of )?cycles)\b| /|/ |@", re.I)


def stack_counts(sheet: Sheet, quantity: str | None) -> Sheet:
    """`quantity` names the readings under headers that are only counts."""
    columns, exposure = sheet.columns, "Cycles"
    series = _series(columns, COUNT)
    if quantity and "" not in series and (days := _series(columns, _DAYS)):
        series, exposure = days, "Age (d)"
    unnamed = series.pop("", {})
    labels = _column_of_quantities(columns) if unnamed else None
    if unnamed and (quantity or labels):
        series[quantity := quantity or "Reading"] = unnamed
    elif len(unnamed) > 2 and max(unnamed) > len(columns) and not headers.find(columns, "age"):
        raise UserError(
            f"the columns {headers.listed(unnamed.values(), 4)} look like cycle counts",
            Remedy("say what they hold", "wide", "RDME (%)"),
            kind="wide",
        )
    series = {
        name: places
        for name, places in series.items()
        if headers.names_reading(name) or (quantity and headers.match(quantity, [name]))
    }
    if not series:
        if quantity:
            message = "this needs a column per cycle count, headed like 0, 25 and 50"
            raise UserError(message, option="wide")
        return sheet
    counts = sorted({count for places in series.values() for count in places})
    by_key = {name: {(k,): header for k, header in found.items()} for name, found in series.items()}
    long = stack(sheet, (exposure,), [(count,) for count in counts], by_key)
    return _spread(long, labels, str(quantity), exposure) if labels else long


def stack(sheet: Sheet, key_names: tuple[str, ...], keys: list[Any], series: Series) -> Sheet:
    """Each row once per key, with every series' cell for that key.

    A key is a tuple, whose items fill the new columns `key_names`.
    """
    stacked = {header for places in series.values() for header in places.values()}
    kept = {name: column for name, column in sheet.columns.items() if name not in stacked}
    limits.check_shape(len(sheet) * len(keys), len(kept) + len(series))
    long = replace(sheet, columns=kept).take([row for row in range(len(sheet)) for _ in keys])
    for name, values in zip(key_names, zip(*keys, strict=True), strict=True):
        long.columns[name] = list(values) * len(sheet)
    for name, places in series.items():
        own = f"{name} reading" if name in long.columns else name
        parts = [sheet.columns.get(places.get(key, ""), [None] * len(sheet)) for key in keys]
        long.columns[own] = [cell for row in zip(*parts, strict=True) for cell in row]
        long.origins[own] = [
            sheet.origin(row, places.get(key, "")) for row in range(len(sheet)) for key in keys
        ]
    message = f"Read the columns of {headers.listed(series)} as one row per reading."
    return long.noting("wide", message)


def _series(columns: Columns, count_pattern: str) -> Series:
    found: Series = {}
    for header in columns:
        text = unicodedata.normalize("NFKC", header).replace("_", " ")
        if match := re.search(count_pattern, text, re.I):
            rest = _FILLER.sub(" ", text.replace(match[0], " ", 1))
            found.setdefault(" ".join(rest.split()).strip("-,:/ "), {})[int(match[1])] = header
    return {name: places for name, places in found.items() if len(places) > 1}


def _column_of_quantities(columns: Columns) -> str | None:
    """A column that says what each row holds, such as "Frequency (Hz)" and then "Mass (g)"."""
    for name, column in columns.items():
        texts = cells.strings(column)
        if all(texts) and len(set(texts)) < 10 and any(map(headers.names_reading, set(texts))):
            return name
    return None


def _spread(long: Sheet, labels: str, values: str, exposure: str) -> Sheet:
    """A column for each quantity that the column `labels` names.

    A row belongs with those above it until one of its quantities comes again.
    """
    quantities, rows, row_of = cells.strings(long.columns[labels]), list[int](), dict[Any, int]()
    spread: dict[str, dict[int, Any]] = {name: {} for name in quantities}
    others = [cells.strings(c) for name, c in long.columns.items() if name not in (labels, values)]
    latest: dict[Any, tuple[str, ...]] = {}
    for row, (name, count) in enumerate(zip(quantities, long.columns[exposure], strict=True)):
        key = tuple(column[row] for column in others)
        above = latest.get(count, key)
        same = all(own in ("", before) for own, before in zip(key, above, strict=True))
        if count not in row_of or not same or row_of[count] in spread[name]:
            row_of[count], latest[count] = len(rows), key
            rows.append(row)
        spread[name][row_of[count]] = long.columns[values][row]
    sheet = long.take(rows)
    for name, found in spread.items():
        sheet.columns[name] = [found.get(row) for row in range(len(rows))]
        sheet.origins[name] = sheet.origins[values]
    del sheet.columns[labels], sheet.columns[values], sheet.origins[values]
    return sheet
