"""What a user can set for forecasts and predicted grades, in flags, Python or a request."""

from pydantic import Field

from ftd_ray.data import Roles
from ftd_ray.durability.options import GradeOptions


class ForecastOptions(GradeOptions, frozen=True):
    to: float | None = Field(
        None, gt=0, le=1e9, title="Forecast to", description="Add rows up to this many cycles."
    )
    step: float | None = Field(
        None, ge=1e-9, le=1e9, title="Step", description="The cycles between added rows."
    )


class Forecasting(ForecastOptions, Roles, frozen=True):
    """The options of `forecast`, and of grades from a run."""

    model: str | None = Field(None, title="Model", description="Of the run, if not the winner.")
