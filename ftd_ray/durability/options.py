"""What a user can set for grades and forecasts, in flags, Python or a request."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, WithJsonSchema

from ftd_ray.data import Remedy, Roles, Upload, UserError
from ftd_ray.data.options import Names
from ftd_ray.durability.standards import STANDARDS

_NAME_OR_FILE = WithJsonSchema({"type": "string", "enum": list(STANDARDS)})


class Limits(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What counts as failure, and what as a pass. What is not given is the standard's."""

    standard: Annotated[str | Path | Upload | None, _NAME_OR_FILE] = Field(
        None, title="Standard", description="The test method. By default the readings choose."
    )
    require: Names = Field(
        (), title="Requirement", description="What a mix must meet, such as DF >= 80 or F300."
    )
    modulus_limit: float | None = Field(
        None, ge=1, lt=100, title="Modulus limit", description="In %; usually 60."
    )
    mass_loss_limit: float | None = Field(
        None, gt=0, lt=100, title="Mass loss limit", description="In %; usually 5."
    )
    test_cycles: float | None = Field(
        None, gt=0, le=1e9, title="Test length", description="The cycles of a full test."
    )
    threshold: float | None = Field(
        None, title="Fails at", description="In place of a standard: a value of one target."
    )
    target: Names = Field((), title="Target", description="The targets to judge, if not all.")

    @property
    def own_limits(self) -> dict[str, float]:
        """The limits that replace the standard's, by measure."""
        given = {"modulus": self.modulus_limit, "mass_loss": self.mass_loss_limit}
        return {name: limit for name, limit in given.items() if limit is not None}


class GradeOptions(Limits, frozen=True):
    cycles_per_year: float | None = Field(
        None, ge=1e-9, le=1e9, title="Cycles a year", description="Frost cycles in the field."
    )
    lab_to_field: float | None = Field(
        None,
        gt=0,
        le=1e9,
        title="Field cycles per cycle",
        description="How many field cycles one laboratory cycle stands for.",
    )

    @property
    def years_per_cycle(self) -> float | None:
        """Known only if the user has said how the laboratory relates to the field."""
        if self.cycles_per_year and self.lab_to_field:
            return self.lab_to_field / self.cycles_per_year
        if self.cycles_per_year or self.lab_to_field:
            missing = "lab_to_field" if self.cycles_per_year else "cycles_per_year"
            message = "years of service need both the cycles a year and their ratio to the test's"
            raise UserError(message, Remedy("get them", missing), kind="bad-option")
        return None


class MeasuredGrading(GradeOptions, Roles, frozen=True):
    """The options of `grade`."""


class ForecastOptions(GradeOptions, frozen=True):
    to: float | None = Field(
        None, gt=0, le=1e9, title="Forecast to", description="Add rows up to this many cycles."
    )
    step: float | None = Field(
        None, ge=1e-9, le=1e9, title="Step", description="The cycles between added rows."
    )


class Forecasting(ForecastOptions, MeasuredGrading, frozen=True):
    """The options of `forecast`, and of grades from a run."""

    model: str | None = Field(None, title="Model", description="Of the run, if not the winner.")
