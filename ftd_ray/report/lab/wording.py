"""Quantities, values, grades and requirements as a test report words them."""

import re
from math import inf, isnan

from ftd_ray.durability.curves import MEASURES
from ftd_ray.durability.remarks import WORDING, Remark
from ftd_ray.durability.requirements import INDICES, Requirement
from ftd_ray.durability.standards import Standard
from ftd_ray.report.lab.phrases import Phrase

NAMES = {
    "modulus": "relative dynamic modulus",
    "mass_loss": "mass loss",
    "strength_loss": "strength loss",
    "expansion": "expansion",
    "scaling": "scaling",
    "strength": "strength of the frozen cubes",
    "control_strength": "strength of the control cubes",
    "durability_factor": "durability factor",
    "cycles_to_failure": "cycles to failure",
    "class": "class",
}
_STATISTICS = {
    "each": "{quantity} of each specimen",
    "quantile": "95% quantile of {quantity}",
    "ratio": "{quantity} over its value at half the cycles",
}
_USUAL_CLASSES = ("very good", "good", "acceptable", "unacceptable")
_SIGNS = {">=": "≥", "<=": "≤"}
UNKNOWN = "–"


def as_given(text: str) -> Phrase:
    return Phrase("{text}", text=text)


def quantity(name: str) -> Phrase:
    return Phrase(NAMES[name]) if name in NAMES else as_given(name)


def with_unit(name: str) -> Phrase:
    if name not in MEASURES:
        return quantity(name)
    return Phrase("{quantity} ({unit})", quantity=quantity(name), unit=MEASURES[name].unit)


def number(value: float, name: str) -> str:
    """A reading, to the places that laboratories report."""
    if isnan(value):
        return UNKNOWN
    if name not in NAMES:
        return f"{value:.5g}"
    places = {"scaling": 3, "expansion": 3, "cycles_to_failure": 0}.get(name, 1)
    return f"{value + 1e-9:z.{places}f}"


def between(low: float, high: float, name: str) -> str:
    """A value, or the bounds of one that the readings leave open."""
    if number(low, name) == number(high, name):
        return number(low, name)
    if isnan(high) or high == inf:
        return f"≥ {number(low, name)}"
    return (
        f"≤ {number(high, name)}" if low == -inf else f"{number(low, name)} – {number(high, name)}"
    )


def rounded(value: float, step: float) -> str:
    """To a multiple of `step`, as a standard reports its result."""
    places = len(f"{step:f}".rstrip("0").partition(".")[2])
    return f"{round(value / step + 1e-9) * step:.{places}f}"


def grade_words(grade: str) -> Phrase:
    if found := re.fullmatch(r"(at least|below) (.+)", grade):
        return Phrase(found[1] + " {grade}", grade=found[2])
    return Phrase(grade) if grade == "too early to grade" else as_given(grade or UNKNOWN)


def grade_title(standard: Standard) -> Phrase:
    """Chinese has one word for F grades and another for D grades."""
    return Phrase("frost grade (slow method)") if standard.destructive else Phrase("frost grade")


def class_words(name: str) -> Phrase:
    return Phrase(name) if name in _USUAL_CLASSES else as_given(name or UNKNOWN)


def requirement_words(requirement: Requirement, standard: Standard) -> Phrase:
    """Such as "scaling of each specimen ≤ 1.5 kg/m² at 28 cycles"."""
    name, statistic = requirement.subject, requirement.statistic
    subject = grade_title(standard) if name == "frost_grade" else quantity(name)
    if statistic:
        subject = Phrase(_STATISTICS[statistic], quantity=subject)
    unit = MEASURES[name].unit if name in MEASURES and statistic != "ratio" else ""
    value = {
        "frost_grade": as_given(f"{requirement.label}{requirement.value:g}"),
        "class": class_words(requirement.label),
    }.get(name, as_given(f"{requirement.value:g} {unit}".strip()))
    sign = _SIGNS.get(requirement.sign, requirement.sign)
    words = Phrase("{quantity} {sign} {value}", quantity=subject, sign=sign, value=value)
    if name in INDICES:
        return words
    return Phrase(
        "{what} at {cycles:g} cycles", what=words, cycles=requirement.at or standard.cycles
    )


def remark_words(remark: Remark) -> Phrase:
    return Phrase(
        WORDING[remark.kind],
        **remark.values | {"quantity": quantity(remark.values.get("quantity", ""))},
    )
