"""What a user can set for a test report."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, WithJsonSchema

from ftd_ray.data.options import Names, Placeholder


class LabReportOptions(BaseModel, frozen=True, extra="forbid"):
    """The test report."""

    language: Literal["en", "zh", "both"] | None = Field(
        None, title="Language", description="By default both for the GB methods, else English."
    )
    fact: Annotated[Names, Placeholder("NAME=VALUE")] = Field(
        (), title="Further facts", description="Lines for the top, each as NAME=VALUE."
    )
    template: Annotated[Any, WithJsonSchema({"type": "string"}), Placeholder("FILE.docx")] = Field(
        None, title="Letterhead", description="A Word file on which to set the Word report."
    )
