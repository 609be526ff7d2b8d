"""What a buyer asks of a mix, such as "DF >= 80", "F300" or "each scaling <= 1.5 at 28"."""

import operator
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ftd_ray.data import UserError
from ftd_ray.durability.curves import MEASURES

_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_GRADE = re.compile(r"(?:(?:frost[ _])?grade ?>?= ?|at least )?([FD]) ?([1-9]\d{1,3})", re.I)
_CLASS = re.compile(r"class ?>?= ?(.+)", re.I)
_COMPARISON = re.compile(
    rf"(?:(?P<statistic>each|quantile|ratio) )?(?P<subject>[^<>=]+?) ?(?P<sign>[<>]=?) ?"
    rf"(?P<value>-?(?:{_NUMBER})(?:e-?\d{{1,2}})?) ?(?P<unit>%|k?g/m2)?"
    rf"(?: at (?P<at>{_NUMBER})(?: cycles| days)?)?",
    re.I,
)
_SUBJECTS = {
    "df": "durability_factor",
    "durability factor": "durability_factor",
    "cycles to failure": "cycles_to_failure",
    "relative modulus": "modulus",
} | {name.replace("_", " "): name for name in MEASURES}
INDICES = ("durability_factor", "frost_grade", "cycles_to_failure", "class")
"""The subjects that belong to a whole test, and not to one quantity."""
_MOST_SCALING = 20
"""In kg/m², about a centimetre of concrete. A higher limit was meant in g/m²."""


@dataclass(frozen=True)
class Requirement:
    """One comparison. Without `at`, it holds at the end of the standard's test."""

    text: str
    subject: str
    """One of `INDICES`, a measure or a column."""
    sign: str
    value: float
    """For a grade, its cycles."""
    at: float | None = None
    statistic: str = ""
    """Of the specimens: "each", their 95% "quantile", the "ratio" to half the cycles, or none."""
    label: str = ""
    """A grade's letter, or the name of a class."""
    written: str = ""
    """The subject as typed, which may also be the name of a column."""

    def holds(self, values: Any) -> np.ndarray:
        # Rounded, so that a value of exactly the limit is not decided by its last bit.
        return np.asarray(_SIGNS[self.sign](np.round(values, 9), self.value))


def parse_requirement(text: str) -> Requirement:
    """One requirement, or an error that shows the forms."""
    text = " ".join(text.replace("≥", ">=").replace("≤", "<=").split())
    plain = unicodedata.normalize("NFKC", text)
    if grade := _GRADE.fullmatch(plain):
        cycles = float(grade[2])
        return Requirement(text, "frost_grade", ">=", cycles, cycles, label=grade[1].upper())
    if named := _CLASS.fullmatch(plain):
        return Requirement(text, "class", ">=", 0, label=named[1].lower())
    if not (found := _COMPARISON.fullmatch(plain)):
        raise refusal(text, "write it as 'DF >= 80', 'F300' or 'COLUMN <= 1.5 at 28'")
    written, value, unit = found["subject"], float(found["value"]), (found["unit"] or "").lower()
    subject = _SUBJECTS.get(written.lower().replace("_", " "), written)
    statistic, at = (found["statistic"] or "").lower(), float(found["at"]) if found["at"] else None
    if unit and (unit == "%") == (subject == "scaling"):
        raise refusal(text, f"{unit} is not the unit of {written}")
    value /= 1000 if unit == "g/m2" else 1
    if subject == "scaling" and value > _MOST_SCALING and not unit:
        raise refusal(text, f"scaling is in kg/m², unless you write '{value:g} g/m2'")
    if subject == "durability_factor" and (0 < value <= 1 or at or statistic not in ("", "each")):
        raise refusal(text, "DF runs from 0 to 100 over the whole test, as in 'each DF >= 60'")
    if subject == "cycles_to_failure":
        if statistic or at:
            raise refusal(text, "write it as 'cycles to failure >= 200'")
        at = value
    return Requirement(text, subject, found["sign"], value, at, statistic, written=written)


def parse_requirements(texts: Iterable[str]) -> tuple[Requirement, ...]:
    """Every requirement in `texts`, each of which may join several with "and"."""
    parts = (part for text in texts for part in re.split(r"(?<=[\d%²]) and ", text))
    return tuple(map(parse_requirement, parts))


def refusal(text: str, cause: str) -> UserError:
    return UserError(f"{text!r}: {cause}", kind="bad-requirement", option="require")
