"""One column of cells, from a file, a DataFrame or JSON, as numbers or as strings."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data.errors import Remedy, RowError
from ftd_ray.data.limits import MOST_CHARACTERS

_SYMBOLS = ("%", "°C", "MPa", "GPa", "psi", "Hz", "kHz", "g", "kg", "kg/m3", "mm", "cm", "d", "")
_UNITS = {symbol.casefold(): symbol for symbol in _SYMBOLS}
_UNITS |= {"day": "d", "days": "d", "天": "d", "cycle": "", "cycles": "", "次": ""}
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) ?(.*)")
_NOT_MEASURED = {"", "-", "--", "---", "/", "?", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null"}
_DASHES = str.maketrans("−–—‐‑", "-----")
_INVISIBLE = re.compile(
    "\x1b\\[[\\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ud800-\udfff]"
)
LARGEST = 1e15


def tidy(text: str) -> str:
    """A text without invisible characters, line breaks or repeated spaces."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """A key that is equal for spellings that differ only in case, spacing or full-width forms."""
    return _plain(text).replace(" ", "")


def show(cell: Any) -> str:
    """A cell as quoted in a message."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or cell is pd.NA or cell is pd.NaT


def looks_numeric(cell: Any) -> bool:
    """Whether a cell holds a number, under either decimal mark."""
    value = number(re.sub(r"(?<=\d)[,.\s](?=\d)", "", cell) if isinstance(cell, str) else cell)
    return value is not None and not math.isnan(value)


def number(cell: Any) -> float | None:
    """A cell's value: NaN for a blank or a mark such as "-", None for what is no number."""
    if isinstance(cell, str):
        return _parse(cell)[0] if len(cell) < 100 else None
    if isinstance(cell, int):
        return float(cell) if cell.bit_length() < 1000 else math.inf
    if isinstance(cell, float | Real | Decimal | np.bool_):
        return float(cell)
    return math.nan if is_empty(cell) else None


def numbers(cells: Iterable[Any], name: str) -> np.ndarray:
    """Finite float64, with NaN for a blank. Any other cell is a `RowError` in column `name`."""
    column = list(cells)
    values = [cell if type(cell) is float else number(cell) for cell in column]
    for row, value in enumerate(values):
        if value is None:
            remedy = Remedy(
                "say that it means nothing was measured", "blank", str(column[row])[:40]
            )
            cause = f"{show(column[row])} is not a number"
            raise RowError(row, name, cause, remedy, kind="not-a-number")
        if abs(value) > LARGEST:
            raise RowError(row, name, f"{show(column[row])} is too large to be a measurement")
    return np.array(values, float)


def cycle_counts(cells: Iterable[Any], name: str) -> np.ndarray:
    """`numbers` for the exposure, which no row may lack."""
    column = list(cells)
    try:
        values = numbers(column, name)
    except RowError as error:
        if error.finding.kind != "not-a-number":
            raise
        row = error.finding.rows[0]  # no row may be blank here, so that is no remedy
        cause = f"{show(column[row])} is not a number: write only the count at which it was read"
        raise RowError(row, name, cause, kind="not-a-number") from None
    if not (usable := values >= 0).all():
        row = int(usable.argmin())
        found = "is blank" if np.isnan(values[row]) else f"holds {values[row]:g}"
        raise RowError(row, name, f"the cell {found}, but every row needs 0 or more here")
    return values


def typed_unit(text: str) -> str:
    """The unit in a cell such as "85%" or "30 MPa"; "" if it has none."""
    return _parse(text)[1]


def strings(cells: Iterable[Any]) -> list[str]:
    """Tidy text, with "" for a blank. The cells 3, 3.0 and "3" are all "3"."""
    column = list(cells)
    tidied = {cell: tidy(cell) for cell in {cell for cell in column if isinstance(cell, str)}}
    return [tidied[cell] if isinstance(cell, str) else _as_text(cell) for cell in column]


def categories(cells: Iterable[Any], known: Iterable[str] = ()) -> list[str]:
    """The cells as text, each in one spelling: the `known` one, or else the column's commonest."""
    texts = strings(cells)
    spelling = {text: text for text in ("", *known)}
    if new := Counter(text for text in texts if text not in spelling):
        by_key = {_category_key(text): text for text in spelling}
        for text, _ in new.most_common():
            spelling[text] = by_key.setdefault(_category_key(text), text)
    return [spelling[text] for text in texts]


def check_length(texts: list[str], name: str) -> None:
    for row, text in enumerate(texts):
        if len(text) > MOST_CHARACTERS:
            raise RowError(row, name, f"a text has at most {MOST_CHARACTERS:,} characters")


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    return tidy(text).casefold().removeprefix("'")  # a spreadsheet's mark for "this is text"


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[float | None, str]:
    try:
        return (None if "_" in text else float(text)), ""
    except ValueError:
        plain = _plain(text)
    if (match := _NUMBER.fullmatch(plain)) and match[2] in _UNITS:
        return float(match[1]), _UNITS[match[2]]
    return (math.nan if plain in _NOT_MEASURED else None), ""


def _as_text(cell: Any) -> str:
    if is_empty(cell):
        return ""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _category_key(text: str) -> str:
    return re.sub(r"(?<=[^\W\d])\.$|(?<=\d)\.0$", "", fold(text))
