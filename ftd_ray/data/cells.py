"""One column of cells, from a file, a DataFrame or JSON, as numbers or as strings."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data.errors import RowError

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_WITH_UNIT = re.compile(
    rf"({NUMBER}) ?(%|°c|[mg]pa|psi|k?hz|k?g|kg/m3|[cm]m|d|days?|cycles?|次|天)?"
)
_NOT_MEASURED = {"", "-", "--", "---", "/", "?", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null"}
_DASHES = str.maketrans("−–—‐‑", "-----")
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\u00ad]")
_LARGEST = 1e15


def tidy(text: str) -> str:
    """Without invisible characters, line breaks or repeated spaces."""
    return " ".join(_INVISIBLE.sub("", text).split())


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Equal for spellings that differ only in letter case, spacing or full-width forms."""
    return "".join(_plain(text).split())


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return (
        cell is None
        or cell is pd.NA
        or cell is pd.NaT
        or (isinstance(cell, float) and cell != cell)
    )


def number(cell: Any) -> float | None:
    """A cell's value: NaN for a blank or a mark such as "-", None for anything that is no number."""
    if isinstance(cell, str):
        return _parse(cell)[0]
    if isinstance(cell, float | Decimal | np.bool_):
        return float(cell)
    if isinstance(cell, Real):
        return float(cell) if abs(cell) < 10**300 else math.inf
    return math.nan if is_empty(cell) else None


def unit(cell: Any) -> str:
    """What follows the number in a cell such as "85%" or "30 MPa", in lower case."""
    return _parse(cell)[1] if isinstance(cell, str) else ""


def numbers(cells: Iterable[Any], name: str) -> np.ndarray:
    """Finite float64, with NaN for a blank. Any other cell is a `RowError` in column `name`."""
    column = list(cells)
    values = [cell if type(cell) is float else number(cell) for cell in column]
    for row, value in enumerate(values):
        if value is None:
            raise RowError(row, name, f"{show(column[row])} is not a number")
        if abs(value) > _LARGEST:
            raise RowError(row, name, f"{show(column[row])} is too large to be a measurement")
    return np.array(values, float)


def cycle_counts(cells: Iterable[Any], name: str) -> np.ndarray:
    """`numbers` for the exposure, which no row may lack."""
    values = numbers(cells, name)
    for row in np.flatnonzero(~(values >= 0))[:1]:
        found = "is blank" if np.isnan(values[row]) else f"holds {values[row]:g}"
        raise RowError(int(row), name, f"the cell {found}, but every row needs 0 or more here")
    return values


def strings(cells: Iterable[Any]) -> list[str]:
    """Tidy text, with "" for a blank. The cells 3, 3.0 and "3" are all "3"."""
    return [_string(cell) for cell in cells]


def categories(cells: Iterable[Any], known: Iterable[str] = ()) -> list[str]:
    """`strings`, each in one spelling: the `known` one, or else the first in the column."""
    texts = strings(cells)
    spelling = {text: text for text in known}
    if new := [text for text in dict.fromkeys(texts) if text not in spelling]:
        by_key = {_category_key(text): text for text in spelling}
        spelling |= {text: by_key.setdefault(_category_key(text), text) for text in new}
    return [spelling[text] for text in texts]


def show(cell: Any) -> str:
    """A cell as quoted in a message."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _plain(text: str) -> str:
    return tidy(unicodedata.normalize("NFKC", text)).casefold().translate(_DASHES)


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[float | None, str]:
    plain = _plain(text).removeprefix("'")
    if match := _WITH_UNIT.fullmatch(plain):
        return float(match[1]), match[2] or ""
    if plain.lstrip("+-") in ("inf", "infinity", "∞"):
        return math.inf, ""
    return (math.nan if plain in _NOT_MEASURED else None), ""


def _string(cell: Any) -> str:
    if isinstance(cell, str):
        return tidy(cell)
    if is_empty(cell):
        return ""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _category_key(text: str) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", fold(text))
