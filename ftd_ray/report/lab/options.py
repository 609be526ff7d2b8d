"""What a user can set for a test report."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from ftd_ray.data.options import Names, Placeholder


class LabReportOptions(BaseModel, frozen=True, extra="forbid"):
    """The test report."""

    language: Literal["en", "zh", "both"] | None = Field(
        None, title="Language", description="By default both for the GB methods, else English."
    )
    fact: Annotated[Names, Placeholder("NAME=VALUE")] = Field(
        (), title="Further facts", description="Lines for the top, each as NAME=VALUE."
    )
