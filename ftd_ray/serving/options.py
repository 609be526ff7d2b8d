"""What a request can say besides its rows: in the query string, or beside `rows` in JSON."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ftd_ray.data import Layout
from ftd_ray.durability.options import ForecastOptions, MeasuredGrading
from ftd_ray.predictor import WINNER


class Options(Layout, frozen=True):
    format: Literal["json", "csv"] = Field("json", description="Of the answer.")

    def given(self) -> dict[str, Any]:
        """Those that the request gave, and that the library takes."""
        return self.model_dump(exclude={"format", "basis"}, exclude_unset=True)


class ModelOptions(Options, frozen=True):
    model: str = Field(WINNER, description="Which of the run's models answers.")


class Forecasting(Options, ForecastOptions, frozen=True):
    pass


class Grading(ModelOptions, MeasuredGrading, frozen=True):
    basis: Literal["measured", "predicted"] | None = Field(
        None, description="Which curves to grade; by default measured, if the rows hold readings."
    )


class Endpoint(BaseModel, frozen=True):
    summary: str
    options: type[Options]
    most_rows: int


ENDPOINTS = {
    "/predict": Endpoint(
        summary="Predict each row, with a 90% interval and flags",
        options=ModelOptions,
        most_rows=10_000,
    ),
    "/explain": Endpoint(
        summary="SHAP values of each row, and a text model's token weights",
        options=ModelOptions,
        most_rows=50,
    ),
    "/forecast": Endpoint(
        summary="Fill blank targets from the same mix's readings",
        options=Forecasting,
        most_rows=2_000,
    ),
    "/grade": Endpoint(
        summary="Durability factor, frost grade and cycles to failure of each mix",
        options=Grading,
        most_rows=2_000,
    ),
}
