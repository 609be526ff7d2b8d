"""One column's cells as numbers in one unit, as categories or as text."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np

from ftd_ray.concrete.units import convert, convertible
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import RowError
from ftd_ray.data.options import ReadOptions
from ftd_ray.data.spec import Kind

# A Chinese word has about two characters. Codes such as "C666" or "II" are not words.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{2}|\b[^\W\d_]{3,}\b")
_DATE = re.compile(r"(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d\d?)\.(\d\d?)\.(\d{4}))(?: 00:00:00)?")
_AMOUNT = re.compile(r"([1-9]\d{0,2}(?:[, ]\d{3})+|\d+(?:[.,]\d+)?) ?(\D\S*)?")


def stated_units(names: Collection[str], options: ReadOptions) -> dict[str, str]:
    """The units that the user gave: in an option, or in a spec for a header that has none."""
    units = {
        name: column.unit
        for column in options.spec or ()
        if column.unit and (name := headers.match(column.name, names))
        if name == column.name or not headers.split_unit(name)[1]
    }
    pairs = (pair.rpartition("=") for pair in options.unit)
    return units | {headers.require(n.strip(), names, "unit"): u.strip() for n, _, u in pairs}


def _plain_numbers(column: list[Any]) -> np.ndarray | None:
    """The values of a column of bare numerals, all at once; None for any other column."""
    try:
        values = np.array(column, float).reshape(len(column))
    except (TypeError, ValueError, OverflowError):
        return None
    is_name = type(column[0]) is str and "_" in column[0]  # Python reads "1_2" as 12
    return None if is_name or (np.abs(values) >= cells.LARGEST).any() else values


def lenient_numbers(column: list[Any]) -> np.ndarray:
    """A column's values, with NaN for whatever is no finite number."""
    if (values := _plain_numbers(column)) is None:
        texts = {cell: cells.number(cell) for cell in {c for c in column if type(c) is str}}
        values = np.array([texts[c] if type(c) is str else cells.number(c) for c in column], float)
    return np.where(np.abs(values) < cells.LARGEST, values, np.nan)


def numbers_in_one_unit(column: list[Any], name: str, stated: str) -> tuple[np.ndarray, str]:
    """A column's values in its `stated` unit, or else in the commonest of those typed in cells."""
    if len(column) > 20 and (values := _plain_numbers(column)) is not None:
        return values, stated
    values = cells.numbers(column, name)
    texts = {cell for cell in column if type(cell) is str and not cell[-1:].isdecimal()}
    typed = {text: unit for text in texts if (unit := cells.typed_unit(text))}
    if not typed:
        return values, stated
    units = np.array([typed.get(cell, "") if type(cell) is str else "" for cell in column])
    commonest = Counter(units[units != ""].tolist()).most_common(1)[0][0]
    unit = stated if convertible(stated, stated) else commonest
    for other in sorted(set(typed.values())):
        rows = np.flatnonzero(units == other)
        if not convertible(other, unit):
            cause = f"{cells.show(column[rows[0]])} is in {other}, but the column in {unit}"
            raise RowError(int(rows[0]), name, cause, kind="unit")
        values[rows] = convert(values[rows], other, unit)
    return values, unit


def as_date(cell: Any) -> datetime | None:
    """The date in a cell that a workbook keeps as one, or that reads 2026-03-01 or 1.3.2026."""
    if isinstance(cell, date) and not cells.is_empty(cell):
        return datetime.fromisoformat(cell.isoformat()[:19])
    if isinstance(cell, str) and (match := _DATE.fullmatch(cell.strip())):
        year, month, day = match.group(1, 2, 3) if match[1] else match.group(6, 5, 4)
        with suppress(ValueError):
            return datetime(int(year), int(month), int(day))
    return None


def holds_dates(column: list[Any]) -> bool:
    sample = [cell for cell in column[:20] if not cells.is_empty(cell)]
    return bool(sample) and all(map(as_date, sample))


def kind_of(name: str, column: list[Any], values: np.ndarray) -> Kind:
    """Numbers, also with a few stray words, which then are errors; or categories; or text."""
    if all(isinstance(cell, bool) for cell in column):
        return "category"  # so that True here equals the "TRUE" of a CSV file
    others = Counter(cells.strings(column[row] for row in np.flatnonzero(np.isnan(values))))
    words = [count for text, count in others.items() if cells.number(text) is None]
    if len(column) - others.total() > sum(words) * (1 if len(words) == 1 else 4):
        return "number"
    return (
        "text"
        if _is_phrases(name, set(cells.categories(set(cells.strings(column)))) - {""})
        else "category"
    )


def _is_phrases(name: str, levels: set[str]) -> bool:
    """Prose, or so many short phrases that their shared words say more than their identity."""
    words = sum(len(_WORD.findall(text)) for text in levels) / max(len(levels), 1)
    expected = len(levels) >= 8 or headers.meaning(name) in ("description", "after_test")
    return words >= (1.5 if expected else 4)


def fact_amount(name: str, text: str) -> tuple[float, str] | None:
    """The number and unit of a line above a table, such as "Test area: 22,500 mm²"."""
    if not (match := _AMOUNT.fullmatch(text)):
        return None
    value = float(re.sub(r"(?<!^0)[, ](?=\d{3}\b)", "", match[1]).replace(",", "."))
    return value, match[2] or headers.split_unit(name)[1]
