"""Units of measurement: their usual spellings, and conversion between them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

Values = TypeVar("Values", float, np.ndarray)


class Unit(NamedTuple):
    symbol: str
    dimension: str
    size: float
    """In the dimension's first unit."""
    zero: float = 0.0
    """What this unit reads where the dimension's first unit reads 0."""


# Per dimension: each unit's size, and its spellings with the symbol first.
_UNITS = {
    "share": {
        "fraction ratio 1": 1,
        "% pct percent wt% wt.% vol% vol.% m.-% vol.-%": 0.01,
        "‰ mm/m": 1e-3,
        "µm/m microstrain µε": 1e-6,
    },
    "stress": {
        "MPa N/mm2 МПа": 1,
        "GPa": 1e3,
        "kPa": 1e-3,
        "psi": 0.00689475729,
        "ksi": 6.89475729,
    },
    "mass": {
        "g gram grams gr 克 г": 1,
        "kg 千克 кг": 1e3,
        "mg": 1e-3,
        "lb lbs": 453.59237,
        "oz": 28.3495,
    },
    "frequency": {"Hz Гц": 1, "kHz": 1e3},
    "content": {
        "kg/m3 кг/м3": 1,
        "lb/yd3 pcy": 0.593276421,
        "lb/ft3 pcf": 16.0184634,
        "g/cm3": 1e3,
    },
    "mass per area": {
        "kg/m2 кг/м2": 1,
        "g/m2 г/м2": 1e-3,
        "mg/mm2": 1,
        "g/cm2": 10,
        "mg/cm2": 0.01,
        "lb/ft2": 4.88242764,
    },
    "length": {"mm": 1, "cm": 10, "m": 1e3, "µm": 1e-3, "in inch": 25.4},
    "area": {"mm2": 1, "cm2": 100, "m2": 1e6, "in2": 645.16},
    "speed": {"m/s": 1, "km/s": 1e3},
    "temperature": {"°C C oC degC ˚C": 1, "°F F degF": 5 / 9, "K": 1},
    "time": {
        "d day days 天 Tage jours": 1,
        "h hr hrs hour hours 小时": 1 / 24,
        "min": 1 / 1440,
        "weeks week wk": 7,
        "months month": 365.25 / 12,
        "years year yr yrs y 年": 365.25,
    },
    "transit time": {"µs us": 1, "ms": 1e3},
}
_ZEROS = {"°F": 32, "K": 273.15}


def _key(text: str) -> str:
    plain = re.sub(r"[\s^]", "", unicodedata.normalize("NFKC", text).casefold())
    return re.sub(r"[·.*]?m[-−]([23])$", r"/m\1", plain)


_BY_SPELLING = {
    _key(spelling): Unit(symbol := spellings.split()[0], dimension, size, _ZEROS.get(symbol, 0))
    for dimension, sizes in _UNITS.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}


@lru_cache(maxsize=1024)
def find_unit(text: str) -> Unit | None:
    """The unit that `text` spells, such as "N/mm²" or "kg·m-3"."""
    return _BY_SPELLING.get(_key(text))


def dimension(text: str) -> str | None:
    """What a unit measures, such as "stress"; None if it is unknown."""
    unit = find_unit(text)
    return unit.dimension if unit else None


def convertible(given: str, wanted: str) -> bool:
    return dimension(given) is not None and dimension(given) == dimension(wanted)


def convert(values: Values, given: str, wanted: str) -> Values:
    """`values` in the `wanted` unit. The two units must be `convertible`."""
    old, new = find_unit(given), find_unit(wanted)
    if not old or not new or old.dimension != new.dimension:
        raise ValueError(f"cannot convert {given!r} to {wanted!r}")
    return values if old == new else (values - old.zero) * (old.size / new.size) + new.zero
