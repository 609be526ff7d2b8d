"""A test method with its limits, and how one is read from its TOML file."""

import os
import tomllib
from functools import cached_property
from importlib import resources
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, InstanceOf, PositiveFloat, PositiveInt, model_validator

from ftd_ray.concrete.expressions.parser import Requirement
from ftd_ray.concrete.quantities import QUANTITIES
from ftd_ray.concrete.units import typeset
from ftd_ray.data import Upload, UserError
from ftd_ray.data.errors import checked
from ftd_ray.data.files import fetch
from ftd_ray.data.options import Names
from ftd_ray.data.scope import STANDARD_NAMES, Scope
from ftd_ray.durability.options import BUILT_IN
from ftd_ray.durability.rounding import Rounding


class Standard(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A test method and its limits, in the units of `QUANTITIES`."""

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
    rounding: Rounding = Rounding.HALF_UP
    limits: dict[str, float] = {}
    """The values at which a specimen, or a mix, has failed."""
    outlier_share: dict[str, Annotated[float, Field(gt=0, lt=1)]] = {}
    """A specimen further from the median than this share of it is left out of the mean."""
    outlier_points: dict[str, PositiveFloat] = {}
    """A specimen further from the median than this, in its own unit, is left out of the mean."""
    grade_letter: str = ""
    grades: tuple[PositiveInt, ...] = ()
    graded_by: str | None = None
    """The standard that lends its grades and its rule for the failure of a mix."""
    classes: dict[str, Names] = {}
    """The classes from best to worst, each with conditions of which one must hold, but the last."""
    require: Names = ()
    """What a mix must meet, as the file words it."""
    requirements: tuple[InstanceOf[Requirement], ...] = Field(default=(), exclude=True)
    """What a mix of one table must meet, once `choose_standard` has added the user's own."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for field in ("measures", "limits", "outlier_share", "outlier_points"):
            if unknown := [name for name in getattr(self, field) if name not in QUANTITIES]:
                raise ValueError(f"{field} has {unknown[0]!r}, not one of {', '.join(QUANTITIES)}")
        for name, limit in self.limits.items():
            low, high = sorted([QUANTITIES[name].intact or 0, QUANTITIES[name].ruin])
            if not (1 if name == "modulus" else low) < limit < high:
                raise ValueError(
                    f"{limit:g} {typeset(QUANTITIES[name].unit)} cannot be a limit of {name}"
                )
        if self.graded_by not in (None, "gb-rapid", "gb-slow"):
            raise ValueError("graded_by is gb-rapid or gb-slow")
        conditions = list(self.classes.values())
        if conditions and (conditions[-1] or len(conditions) < 2 or not all(conditions[:-1])):
            raise ValueError("each of the classes needs conditions, but the last, which has none")
        if any(each.subject == "class" for each in self.class_conditions):
            raise ValueError("a class cannot be a condition of another")
        for text in self.require:
            _in_standard_names(text)
        return self

    def own_requirements(self, scope: Scope) -> list[Requirement]:
        """The file's requirements. A name that is no quantity is looked up in `scope`."""
        parts = (_in_standard_names(text) or scope.requirements([text]) for text in self.require)
        return [requirement for part in parts for requirement in part]

    @cached_property
    def class_ways(self) -> dict[str, list[tuple[Requirement, ...]]]:
        """Per class, the ways to reach it. All the comparisons of one way must hold."""
        return {
            name: [STANDARD_NAMES.requirements([way]) for way in ways]
            for name, ways in self.classes.items()
        }

    @cached_property
    def class_conditions(self) -> tuple[Requirement, ...]:
        """Every comparison that a class hangs on."""
        ways = (way for ways in self.class_ways.values() for way in ways)
        return tuple(condition for way in ways for condition in way)

    @cached_property
    def grading(self) -> "Standard":
        """The standard by which a mix as a whole fails and gets its grade."""
        if self.graded_by is None:
            return self
        lender = STANDARDS[self.graded_by]
        return lender.replace(limits=lender.limits | self.limits, cycles=self.cycles)

    def gives_grade(self, is_named: bool) -> bool:
        """Whether there is a frost grade. A named method borrows one only if one is required."""
        asked = any(each.subject == "frost_grade" for each in self.requirements)
        return asked or not (is_named and self.graded_by)

    @property
    def has_durability_factor(self) -> bool:
        """Whether that is the standard's result. `ftd grade` also gives it where it is not."""
        return "modulus" in self.limits and not self.grades

    @property
    def last_cycle(self) -> float:
        """How far a curve must reach to settle every requirement."""
        return max([self.cycles, *(r.at for r in self.requirements if r.at)])

    def replace(self, **fields: Any) -> "Standard":
        """A copy with other values, unchecked."""
        return Standard.model_construct(
            **{name: getattr(self, name) for name in Standard.model_fields} | fields
        )


def load_standard(source: "str | os.PathLike[str] | Upload | Standard") -> Standard:
    """A built-in standard by its name, or a laboratory's own from a TOML file."""
    if isinstance(source, Standard):
        return source
    if isinstance(source, str) and not source.lower().endswith(".toml"):
        return _built_in(source)
    if not isinstance(source, str | os.PathLike | Upload):
        raise UserError("give a name or a file", kind="bad-standard", option="standard")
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


def _in_standard_names(text: str) -> tuple[Requirement, ...]:
    """The requirements in a text; none if it names a column, which only a table can supply."""
    try:
        return STANDARD_NAMES.requirements([text])
    except UserError as error:
        if error.finding.kind != "no-column":
            raise
    return ()


def _built_in(name: str) -> Standard:
    if name.lower() not in STANDARDS:
        raise UserError(
            f"{name!r} is not one of {', '.join(STANDARDS)}, or a file that ends in .toml",
            kind="bad-standard",
            option="standard",
        )
    return STANDARDS[name.lower()]


def _read(name: str) -> Standard:
    text = (resources.files(__package__) / f"{name}.toml").read_text("utf-8")
    return Standard(name=name, **tomllib.loads(text))


STANDARDS = {name: _read(name) for name in BUILT_IN}
