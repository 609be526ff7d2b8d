"""What a user can set for grades and forecasts, in flags, Python or a request."""

from pathlib import Path

from pydantic import BaseModel, Field

from ftd_ray.data import Layout, Roles
from ftd_ray.data.options import Names


class Limits(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What counts as failure."""

    standard: str | Path | None = Field(
        None, title="Standard", description="The test method. By default the readings choose."
    )
    require: Names = Field(
        (), title="Requirement", description="What a mix must meet, such as DF >= 80 or F300."
    )
    modulus_limit: float = Field(60, ge=1, lt=100, description="Relative dynamic modulus, in %.")
    mass_loss_limit: float = Field(5, gt=0, lt=100, description="Mass loss, in %.")
    test_cycles: float = Field(300, gt=0, le=1e9, description="The length of a full test.")
    threshold: float | None = Field(
        None, description="In place of the standards' limits: a value of one target."
    )
    target: Names = Field((), description="The targets to judge, if not all.")


class GradeOptions(Limits, frozen=True):
    cycles_per_year: float | None = Field(
        None, ge=1e-9, le=1e9, description="Freeze-thaw cycles a year in the field."
    )
    lab_to_field: float | None = Field(
        None, gt=0, le=1e9, description="How many field cycles one laboratory cycle stands for."
    )


class ForecastOptions(Limits, frozen=True):
    to: float | None = Field(None, gt=0, le=1e9, description="Add rows up to this many cycles.")
    step: float | None = Field(
        None, ge=1e-9, le=1e9, description="Cycles between added rows; by default as in the study."
    )


class MeasuredGrading(GradeOptions, Roles, frozen=True):
    """Each further field names columns whose headers do not say what they hold."""

    modulus: Names = ()
    damage: Names = ()
    frequency: Names = ()
    mass_loss: Names = ()
    mass_change: Names = ()
    mass: Names = ()
    specimen: str | None = None


class PredictedGrading(GradeOptions, Roles, frozen=True):
    """The run has settled the roles, but `mix` may name this table's column of mix names."""


class Forecasting(ForecastOptions, Layout, frozen=True):
    pass
