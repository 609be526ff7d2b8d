"""The questions that the API takes, each with its options and its limit."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field
from starlette.responses import Response

from ftd_ray.data import ReadOptions
from ftd_ray.design.options import DesignOptions, SuggestOptions, WhatIfOptions
from ftd_ray.durability.options import ForecastOptions, LabOptions


class Options(BaseModel, frozen=True, extra="forbid"):
    """What a request can say besides its rows."""

    format: Literal["json", "csv", "xlsx"] = Field("json", description="Of the answer.")

    def given(self) -> dict[str, Any]:
        """The options that the request gave, and that the library takes."""
        return {name: getattr(self, name) for name in self.model_fields_set - {"format", "basis"}}


class ModelOptions(Options, frozen=True):
    model: str = Field("winner", title="Model", description="Which of the run's models answers.")


class PredictRequest(ModelOptions, ReadOptions, frozen=True):
    pass


class ForecastRequest(ModelOptions, ForecastOptions, frozen=True):
    pass


class GradeRequest(ModelOptions, LabOptions, frozen=True):
    basis: Literal["measured", "predicted"] | None = Field(
        None, description="Which curves to grade; by default measured, if all tests have ended."
    )


class DesignRequest(Options, DesignOptions, frozen=True):
    pass


class WhatIfRequest(Options, WhatIfOptions, frozen=True):
    pass


class SuggestRequest(Options, SuggestOptions, frozen=True):
    pass


class Endpoint(NamedTuple):
    summary: str
    options: type[Options]
    most_rows: int
    rows: Literal["required", "optional", "none"] = "required"


class Reply(NamedTuple):
    response: Response
    flagged: int = 0
    """How many of its rows carry a warning."""


ENDPOINTS = {
    "/predict": Endpoint("Predict each row, with a 90% interval and flags", PredictRequest, 10_000),
    "/explain": Endpoint("SHAP values of each row, and the effects of words", PredictRequest, 50),
    "/forecast": Endpoint("Continue each mix's curve from its readings", ForecastRequest, 2_000),
    "/grade": Endpoint("Durability factor, frost grade and result per mix", GradeRequest, 2_000),
    "/whatif": Endpoint("Compare each mix with the first", WhatIfRequest, 1_000),
    "/design": Endpoint("Find mixes that meet requirements", DesignRequest, 1_000, "none"),
    "/suggest": Endpoint(
        "Choose the next mixes to test, given these results or else the run's",
        SuggestRequest,
        10_000,
        "optional",
    ),
}
