"""Units of measurement: their usual spellings, and conversion between them."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from math import isclose
from typing import NamedTuple, TypeVar

import numpy as np

Values = TypeVar("Values", float, np.ndarray)


class Unit(NamedTuple):
    symbol: str
    dimension: str
    size: float
    """How many of the dimension's first unit it is."""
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
    "force": {"kN": 1, "lbf": 0.00444822162},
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


def typeset(unit: str) -> str:
    """A unit as it is printed, such as "kg/m²" for "kg/m2"."""
    return re.sub(r"(?<=m)[23]$", lambda power: "²" if power[0] == "2" else "³", unit)


# Each dimension's first unit in g, mm, s and N: its size, and the power of each base.
_IN_BASE_UNITS: dict[str, tuple[float, dict[str, float]]] = {
    "share": (1, {}),
    "mass": (1, {"mass": 1}),
    "length": (1, {"length": 1}),
    "area": (1, {"length": 2}),
    "force": (1e3, {"force": 1}),
    "stress": (1, {"force": 1, "length": -2}),
    "content": (1e-6, {"mass": 1, "length": -3}),
    "mass per area": (1e-3, {"mass": 1, "length": -2}),
    "time": (86_400, {"time": 1}),
    "transit time": (1e-6, {"time": 1}),
    "frequency": (1, {"time": -1}),
    "speed": (1e3, {"length": 1, "time": -1}),
    "temperature": (1, {"temperature": 1}),
}


@dataclass(frozen=True)
class CompoundUnit:
    """A unit that can be multiplied and divided, as a formula's units are."""

    size: float
    powers: frozenset[tuple[str, float]]
    symbol: str = ""
    """Its name, unless it is a product of others."""

    @classmethod
    def spelt(cls, text: str) -> "CompoundUnit":
        """A unit that is not known, such as "coulombs", is a dimension of its own."""
        if not (unit := find_unit(text)):
            return cls(1, frozenset({(_key(text), 1)}), text)
        size, powers = _IN_BASE_UNITS[unit.dimension]
        return cls(size * unit.size, frozenset(powers.items()), unit.symbol)

    def __mul__(self, other: "CompoundUnit") -> "CompoundUnit":
        if RATIO in (self, other):
            return other if self == RATIO else self
        powers: dict[str, float] = defaultdict(float)
        for base, power in (*self.powers, *other.powers):
            powers[base] += power
        left = frozenset(pair for pair in powers.items() if pair[1])
        return CompoundUnit(self.size * other.size, left)

    def __pow__(self, exponent: float) -> "CompoundUnit":
        if self == RATIO:
            return self
        powers = frozenset((base, power * exponent) for base, power in self.powers if exponent)
        return CompoundUnit(float(np.float64(self.size) ** exponent), powers)

    def equals(self, other: "CompoundUnit") -> bool:
        return self.powers == other.powers and isclose(self.size, other.size)

    @property
    def named(self) -> "CompoundUnit | None":
        """Itself if it has a name, or else the first unit of its dimension if that has one."""
        if self.symbol:
            return self
        for name, (_, powers) in _IN_BASE_UNITS.items():
            if self.powers == frozenset(powers.items()):
                return CompoundUnit.spelt(next(iter(_UNITS[name])).split()[0])
        return None

    def __str__(self) -> str:
        if self.named is None:
            return "a compound unit"
        return "a fraction" if self.named == RATIO else typeset(self.named.symbol)


RATIO = CompoundUnit.spelt("fraction")
