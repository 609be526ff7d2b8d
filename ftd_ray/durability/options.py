"""What a user can set for grades and forecasts, in flags, Python or a request."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, WithJsonSchema

from ftd_ray.data.errors import Remedy, UserError
from ftd_ray.data.options import ColumnNames, Names, Placeholder, TableOptions

BUILT_IN = ("c666", "gb-rapid", "gb-slow", "slab", "cdf", "cif", "en1338")
"""The standards that have a file in `standards/`."""
_NAME_OR_FILE = WithJsonSchema({"type": "string", "enum": list(BUILT_IN)})


class LimitOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What counts as failure, and what as a pass.

    What is not given is the standard's.
    """

    standard: Annotated[Any, _NAME_OR_FILE, Placeholder(f"{'|'.join(BUILT_IN)}|FILE.toml")] = Field(
        None, title="Standard", description="The test method. By default the readings choose."
    )
    require: Annotated[Names, Placeholder("TEXT")] = Field(
        (),
        title="Requirement",
        description="What a mix must meet, such as DF >= 80, F300 or scaling <= 800 g/m2 at 56.",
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
    target: ColumnNames = Field((), title="Target", description="The targets to judge, if not all.")

    @property
    def own_limits(self) -> dict[str, float]:
        """The limits that replace the standard's, by quantity."""
        given = {"modulus": self.modulus_limit, "mass_loss": self.mass_loss_limit}
        return {name: limit for name, limit in given.items() if limit is not None}


class ServiceLifeOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Years of service."""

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
        """The years that one cycle stands for, if the user has said how the two relate."""
        if self.cycles_per_year and self.lab_to_field:
            return self.lab_to_field / self.cycles_per_year
        if self.cycles_per_year or self.lab_to_field:
            missing = "lab_to_field" if self.cycles_per_year else "cycles_per_year"
            message = "years of service need both the cycles a year and their ratio to the test's"
            raise UserError(message, Remedy("get them", missing), kind="bad-option")
        return None


class GradeOptions(LimitOptions, ServiceLifeOptions, TableOptions, frozen=True):
    """All that a grade can be told."""


class LabOptions(GradeOptions, frozen=True):
    """Which readings count, and how their results are rounded."""

    only: Annotated[Names, Placeholder("MIX")] = Field(
        (), title="Only", description="A mix or a job to grade alone, by name or as COLUMN=VALUE."
    )
    exclude: Annotated[Names, Placeholder('"SPECIMEN=REASON"')] = Field(
        (),
        title="Exclude",
        description="A specimen to leave out, as SPECIMEN=REASON or MIX/SPECIMEN=REASON.",
    )
    rounding: Literal["half-up", "half-even"] | None = Field(
        None, title="Rounding", description="Where an exact half goes; usually half-up."
    )


class ForecastOptions(GradeOptions, frozen=True):
    """The forecast.

    Grades from a run take these options too.
    """

    to: float | None = Field(
        None, gt=0, le=1e9, title="Forecast to", description="Add rows up to this many cycles."
    )
    step: float | None = Field(
        None, ge=1e-9, le=1e9, title="Step", description="The cycles between added rows."
    )
    model: str | None = Field(None, title="Model", description="Of the run, if not the winner.")
