"""What each column of a table means. A run stores this, so its fields are a saved format."""

from typing import Literal, get_args

from pydantic import BaseModel, field_validator

from ftd_ray.concrete.ingredients import Ingredient, Proportion
from ftd_ray.concrete.quantities import FORMS, Target
from ftd_ray.concrete.units import dimension

Exposure = Literal["cycles", "age", "other"]
Role = Literal[
    "target", "reading", "cycles", "input", "mix", "specimen", "source", "label", "ignored"
]
Kind = Literal["number", "category", "text"]
REFERENCES = ("initial_mass", "initial_frequency", "area")
"""What a reading may be divided by, where that has a column of its own."""


class ColumnRole(BaseModel, frozen=True, extra="forbid"):
    """What one column of a file is for."""

    name: str
    role: Role
    """A reading is graded and forecast, but is not a study's target as it stands."""
    quantity: str | None = None
    """One of `FORMS` or `REFERENCES`, "cube_group", or for the cycles their `Exposure`."""
    unit: str = ""
    kind: Kind | None = None
    ingredient: Ingredient | None = None
    proportion: Proportion | None = None
    condition: bool = False
    after_test: bool = False
    evidence: str = ""
    """Why it has this role, such as "its header"."""

    @field_validator("quantity")
    @classmethod
    def _known(cls, quantity: str | None) -> str | None:
        known = (*FORMS, *REFERENCES, "cube_group", *get_args(Exposure))
        if quantity and quantity not in known:
            raise ValueError(f"choose from {', '.join(known)}")
        return quantity


class Column(BaseModel, frozen=True):
    """One model input, and what the training rows held in it."""

    name: str
    kind: Kind
    unit: str = ""
    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] = ()
    """Every distinct category or text, commonest first, without the blank."""
    has_blanks: bool = False
    after_test: bool = False
    ingredient: Ingredient | None = None
    """Set if the column holds an amount of this, in `unit` or else in kg/m³."""
    proportion: Proportion | None = None
    """Set if the column holds the water to binder (or cement) ratio, or the air content."""
    condition: bool = False
    """Whether it describes the curing or the test, such as a temperature, and not the mix."""


class TableSpec(BaseModel, frozen=True):
    """The settled meaning of a table: all that a model, a command or a page needs to know."""

    inputs: tuple[Column, ...]
    """The model inputs, `cycles` among them."""
    targets: tuple[Target, ...]
    cycles: str | None = None
    mix: str | None = None
    source: str | None = None
    label: str | None = None
    exposure: Exposure | None = None
    """What `cycles` counts: freeze-thaw cycles, an age or time, or something else."""
    columns: tuple[ColumnRole, ...] = ()
    """Every column of the file, those left out too."""

    @property
    def ingredients(self) -> dict[str, str]:
        """The kind of each input that is an amount per volume; empty without water and cement."""
        found = {
            column.name: str(column.ingredient)
            for column in self.inputs
            if column.ingredient and dimension(column.unit) in (None, "content", "mass")
        }
        return found if {"water", "cement"} <= set(found.values()) else {}

    @property
    def input_names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def design_names(self) -> list[str]:
        """The inputs that describe a mix: all but the cycles and what a test brings."""
        return [c.name for c in self.inputs if c.name != self.cycles and not c.after_test]

    @property
    def target_names(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def text_names(self) -> list[str]:
        return [column.name for column in self.inputs if column.kind == "text"]
