"""The slow parts that a report leaves out unless asked."""

from pydantic import BaseModel, Field


class ReportOptions(BaseModel, frozen=True, extra="forbid"):
    """Further sections."""

    interactions: bool = Field(
        False, title="Interactions", description="Find the pairs of inputs that act together."
    )
    learning_curve: bool = Field(
        False,
        title="Learning curve",
        description="Refit on fewer mixes, to see whether more would help.",
    )
