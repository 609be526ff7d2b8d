"""Test standards as data: one small TOML file each, and a laboratory's own in the same form."""

import os
import tomllib
from functools import cached_property
from importlib import resources
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from ftd_ray.data import Upload, UserError
from ftd_ray.data.errors import checked
from ftd_ray.data.options import Names
from ftd_ray.data.read.files import fetch
from ftd_ray.durability.curves import MEASURES
from ftd_ray.durability.requirements import Requirement, parse_requirements


class Standard(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A test method and its limits, in the units of `MEASURES`."""

    name: str
    title: str
    method: str = ""
    chinese_method: str = ""
    """If given, the test report is also in Chinese."""
    aliases: Names = ()
    """What a sheet may call it."""
    measures: Names
    """The quantities that a full test reads."""
    cycles: PositiveFloat
    """The length of a full test."""
    specimens: PositiveInt = 1
    interval: PositiveFloat | None = None
    """The most cycles between two readings."""
    read_at: tuple[PositiveFloat, ...] = ()
    destructive: bool = False
    """Whether each reading destroys its specimens, so that no curve joins two readings."""
    area: PositiveFloat | None = None
    """The usual test area in mm², which a template proposes."""
    scaling_step: PositiveFloat = 0.001
    """What a report rounds scaling to."""
    limits: dict[str, float] = {}
    """The values at which a specimen, or a mix, has failed."""
    outlier_share: dict[str, Annotated[float, Field(gt=0, lt=1)]] = {}
    """A specimen further from the median than this share of it is left out of the mean."""
    outlier_points: dict[str, PositiveFloat] = {}
    """The same, in the quantity's own unit."""
    grade_letter: str = ""
    grades: tuple[PositiveInt, ...] = ()
    graded_by: str | None = None
    """The standard that lends its grades and its rule for the failure of a mix."""
    classes: dict[str, Names] = {}
    """From best to worst, each with the conditions of which one must hold. The last needs none."""
    require: Names = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        for field in ("measures", "limits", "outlier_share", "outlier_points"):
            if unknown := [name for name in getattr(self, field) if name not in MEASURES]:
                raise ValueError(f"{field} has {unknown[0]!r}, not one of {', '.join(MEASURES)}")
        for name, limit in self.limits.items():
            low, high = sorted([MEASURES[name].start, MEASURES[name].ruin])
            if not (1 if name == "modulus" else low) < limit < high:
                raise ValueError(f"{limit:g} {MEASURES[name].unit} cannot be a limit of {name}")
        if self.graded_by not in (None, "gb-rapid", "gb-slow"):
            raise ValueError("graded_by is gb-rapid or gb-slow")
        *better, last = self.classes.values() or [("",), ()]
        if last or not (better and all(better)):
            raise ValueError("each of the classes needs conditions, but the last, which has none")
        if any(each.subject == "class" for each in self.class_conditions):
            raise ValueError("a class cannot be a condition of another")
        parse_requirements(self.require)
        return self

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        return parse_requirements(self.require)

    @cached_property
    def class_conditions(self) -> tuple[Requirement, ...]:
        """Every comparison that a class hangs on."""
        return parse_requirements(way for ways in self.classes.values() for way in ways)

    @cached_property
    def grading(self) -> "Standard":
        """The standard by which a mix as a whole fails and gets its grade."""
        if self.graded_by is None:
            return self
        lender = STANDARDS[self.graded_by]
        return lender.replace(limits=lender.limits | self.limits, cycles=self.cycles)

    @property
    def last_cycle(self) -> float:
        """How far a curve must reach to settle every requirement."""
        return max([self.cycles, *(r.at for r in self.requirements if r.at)])

    def replace(self, **fields: Any) -> "Standard":
        """A copy with other values, unchecked."""
        return Standard.model_construct(**self.model_dump() | fields)


def load_standard(source: "str | os.PathLike[str] | Upload | Standard") -> Standard:
    """A built-in standard by its name, or a laboratory's own from a TOML file."""
    if isinstance(source, Standard):
        return source
    if isinstance(source, str) and not source.lower().endswith(".toml"):
        return _built_in(source)
    file = source if isinstance(source, Upload) else fetch(source)
    try:
        fields = tomllib.loads(file.content.decode("utf-8-sig"))
        base = _built_in(str(fields.pop("based_on"))).model_dump() if "based_on" in fields else {}
        if base and isinstance(fields.get("limits"), dict):
            fields["limits"] = base["limits"] | fields["limits"]
        title = f"{base['title']} ({file.name})" if base else file.name
        return checked(Standard, base | {"title": title} | fields | {"name": file.name})
    except ValueError as error:
        raise UserError(f"{file.name!r}: {error}", kind="bad-standard", option="standard") from None


def _built_in(name: str) -> Standard:
    if name.lower() not in STANDARDS:
        raise UserError(
            f"{name!r} is not one of {', '.join(STANDARDS)}, or a file that ends in .toml",
            kind="bad-standard",
            option="standard",
        )
    return STANDARDS[name.lower()]


def _read(name: str) -> Standard:
    text = (resources.files(__name__) / f"{name}.toml").read_text("utf-8")
    return Standard(name=name, **tomllib.loads(text))


STANDARDS = {
    name: _read(name) for name in ("c666", "gb-rapid", "gb-slow", "slab", "cdf", "cif", "en1338")
}
