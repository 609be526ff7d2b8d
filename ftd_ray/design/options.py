"""What a user can set for designs, comparisons and suggestions, in flags, Python or a request."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from ftd_ray.data import Layout, Roles
from ftd_ray.data.options import Names

EXAMPLE_FACTORS = Path(__file__).with_name("example-factors.csv")
"""To copy and edit. It is never applied unless the user names it."""
MOST_MIXES = 100


def _by_column(given: Any) -> Any:
    """A mapping, from one or from texts such as "Cement=300"."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple):
        return given
    pairs = [str(text).partition("=") for text in texts]
    for name, sign, _ in pairs:
        if not sign:
            raise ValueError(f"write a column, '=' and its value, not {name!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _ends(given: Any) -> Any:
    """A low and a high, from a pair or from a text such as "250:400" or ":400"."""
    if not isinstance(given, str):
        return given
    if given.count(":") != 1:
        raise ValueError(f"write a range as LOW:HIGH, not {given!r}")
    return [end.strip() or None for end in given.split(":")]


Ends = Annotated[tuple[float | None, float | None], BeforeValidator(_ends)]


class Requiring(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What a mix must do, and what its ingredients cost."""

    require: Names = Field(
        (),
        title="Requirements",
        description="Each such as 'Strength >= 40', 'RDME >= 0.8 at 200', 'DF >= 80' or 'F300'.",
    )
    at: float | None = Field(
        None, ge=0, title="Cycles or age", description="When a target is judged."
    )
    factors: Any = Field(
        None,
        title="Factors",
        description="A table of ingredient, and co2 and cost per kg and density in kg/m³.",
    )


class Searching(Requiring, frozen=True):
    """What to improve, and which mixes to look among."""

    minimise: str | None = Field(None, title="Minimise", description="co2, cost or a column.")
    maximise: str | None = Field(None, title="Maximise", description="A column.")
    fix: Annotated[dict[str, float | str], BeforeValidator(_by_column)] = Field(
        {}, title="Fixed inputs", description="Inputs to hold, each as COLUMN=VALUE."
    )
    range: Annotated[dict[str, Ends], BeforeValidator(_by_column)] = Field(
        {}, title="Ranges", description="Limits on inputs, each as COLUMN=LOW:HIGH."
    )
    count: int = Field(5, ge=1, le=MOST_MIXES, title="Mixes", description="How many to give.")
    seed: int = Field(0, ge=0, title="Seed", description="Another seed tries other mixes.")

    @property
    def direction(self) -> str:
        """The option that names the objective."""
        return "maximise" if self.maximise else "minimise"

    @model_validator(mode="after")
    def _one_objective(self) -> Self:
        if self.minimise and self.maximise:
            raise ValueError("minimise or maximise one thing, and state the other as a requirement")
        return self


class DesignOptions(Searching, frozen=True):
    chance: float = Field(
        0.9, gt=0, lt=1, title="Chance", description="Of meeting every requirement, as in 0.9."
    )


class WhatIfOptions(Requiring, Layout, frozen=True):
    """The requirements, if any, also say which side of a target is better."""


class SuggestOptions(Searching, Roles, frozen=True):
    candidates: Any = Field(
        None, title="Candidates", description="A table of mixes to choose among."
    )
