"""Quantities, values, grades and requirements as a test report words them."""

from functools import reduce

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.quantities import INDICES, QUANTITIES
from ftd_ray.concrete.units import typeset
from ftd_ray.data.readings import Extent
from ftd_ray.data.remarks import GRADE_WORDING, Remark
from ftd_ray.durability.grading.assessment import FrostGrade
from ftd_ray.durability.standards.standard import Standard
from ftd_ray.report.lab.phrases import Phrase
from ftd_ray.wording import MISSING

_KNOWN = QUANTITIES | INDICES
_STATISTICS = {
    "each": "{quantity} of each specimen",
    "quantile": "95% quantile of {quantity}",
    "ratio": "{quantity} over its value at half the cycles",
}
_USUAL_CLASSES = ("very good", "good", "acceptable", "unacceptable")
_SIGNS = {">=": "≥", "<=": "≤"}


class ExtentPhrase(Phrase):
    """What was read. Its English has the plurals and the sheet's own word for a specimen."""

    def __init__(self, extent: Extent) -> None:
        counted = "{mixes} mixes, {specimens} specimens" if extent.specimens else "{mixes} mixes"
        super().__init__(counted + ", last read at {cycles:g} cycles", **extent._asdict())
        self._extent = extent

    def written(self, language: str) -> str:
        return str(self._extent) if language == "en" else super().written(language)


def as_given(text: str) -> Phrase:
    return Phrase("{text}", text=text)


def quantity(name: str) -> Phrase:
    return Phrase(_KNOWN[name].words) if name in _KNOWN else as_given(name)


def with_unit(name: str) -> Phrase:
    if name not in QUANTITIES:
        return quantity(name)
    return Phrase(
        "{quantity} ({unit})", quantity=quantity(name), unit=typeset(QUANTITIES[name].unit)
    )


def grade_words(grade: FrostGrade) -> Phrase:
    if grade.bound in ("at least", "below"):
        return Phrase(grade.bound + " {grade}", grade=grade.name)
    return Phrase(str(grade)) if grade.bound == "too early" else as_given(str(grade) or MISSING)


def grade_title(standard: Standard) -> Phrase:
    """Chinese has one word for F grades and another for D grades."""
    return Phrase("frost grade (slow method)") if standard.destructive else Phrase("frost grade")


def class_words(name: str) -> Phrase:
    return Phrase(name) if name in _USUAL_CLASSES else as_given(name or MISSING)


def requirement_words(requirement: Requirement, standard: Standard) -> Phrase:
    """A requirement in words, such as "scaling of each specimen ≤ 1.5 kg/m² at 28 cycles"."""
    name, statistic = requirement.name, requirement.statistic
    if not name or (requirement.at == 0 and name not in QUANTITIES):
        return as_given(requirement.text)
    subject = grade_title(standard) if name == "frost_grade" else quantity(name)
    if statistic:
        subject = Phrase(_STATISTICS[statistic], quantity=subject)
    unit = typeset(QUANTITIES[name].unit) if name in QUANTITIES and statistic != "ratio" else ""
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


def mix_words(name: str) -> Phrase:
    return as_given(name) if name.casefold().startswith("mix") else Phrase("mix {name}", name=name)


def joined(template: str, phrases: list[Phrase]) -> Phrase:
    """The phrases as one, with each next one added by a template of the gaps `a` and `b`."""
    return reduce(lambda a, b: Phrase(template, a=a, b=b), phrases)


def limit_words(name: str, limit: float) -> str:
    """A limit with its unit."""
    return f"{limit:g} {typeset(QUANTITIES[name].unit) if name in QUANTITIES else ''}".strip()


def remark_words(remark: Remark) -> Phrase:
    return Phrase(
        GRADE_WORDING[remark.kind],
        **remark.values | {"quantity": quantity(remark.values.get("quantity", ""))},
    )
