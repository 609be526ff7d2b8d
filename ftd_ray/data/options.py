"""What a user can say about a table, in flags, a study file, a form or Python."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PositiveInt,
    field_validator,
    model_validator,
)

from ftd_ray.data.limits import SMALLEST_AREA
from ftd_ray.data.spec import ColumnRole

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
Implausible = Literal["dip", "hidden-row", "out-of-bounds", "sentinel", "slipped-decimal"]


def _one(title: str, description: str, **limits: Any) -> Any:
    return Field(None, title=title, description=description, **limits)


def _several(title: str, description: str) -> Any:
    return Field((), title=title, description=description)


class Layout(BaseModel, frozen=True, extra="forbid"):
    """Where the cells are in a file and how they are spelt. What is not given is worked out."""

    sheet: str | None = _one("Sheet", "The workbook's sheet, by name or number.")
    header_row: PositiveInt | None = _one("Header row", "The row where the header starts, from 1.")
    header_rows: PositiveInt | None = _one("Header rows", "How many rows the header has.")
    encoding: str | None = _one("Encoding", "A text file's encoding, such as gbk.")
    decimal: Literal[".", ","] | None = _one("Decimal mark", "The mark in numbers such as 0,45.")
    blank: Names = _several("Blank words", "Further words that stand for an empty cell.")
    wide: str | None = _one("Readings", "What the readings are, if each cycle count has a column.")
    unit: Names = _several("Units", "Units that the headers lack, each as COLUMN=UNIT.")
    accept: Annotated[
        tuple[Implausible, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)
    ] = _several("Accept", "Kinds of implausible value to take as they are.")
    spec: tuple[ColumnRole, ...] | None = _one("Spec", "The roles and units in a saved spec file.")

    @model_validator(mode="before")
    @classmethod
    def _read_spec_file(cls, given: Any) -> Any:
        """A spec file gives its columns, and the options that are not given beside it."""
        if not isinstance(given, dict) or type(given.get("spec")) in (type(None), tuple, list):
            return given
        from ftd_ray.data.spec_file import read_spec  # which reads files, and so needs `Layout`

        columns, options = read_spec(given["spec"])
        known = {name: value for name, value in options.items() if name in cls.model_fields}
        return known | given | {"spec": columns}

    @field_validator("unit")
    @classmethod
    def _pairs(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        for pair in given:
            if not all(part.strip() for part in pair.rpartition("=")):
                raise ValueError(f"write a column and its unit as COLUMN=UNIT, not {pair!r}")
        return given


class Roles(Layout, frozen=True):
    """What the columns mean. What is not given is worked out from the headers and the values."""

    target: Names = _several("Target", "What to predict.")
    cycles: str | None = _one("Cycles", "The exposure: cycles, age or time.")
    mix: str | None = _one("Mix", "The name of each mix.")
    specimen: str | None = _one("Specimen", "The name of each specimen of a mix.")
    source: str | None = _one("Source", "The publication or laboratory.")
    label: str | None = _one("Label", "A class to stratify by and break errors down by.")
    text: Names = _several("Text", "Inputs of phrases or prose.")
    category: Names = _several("Category", "Inputs of names or codes.")
    condition: Names = _several("Condition", "Inputs that describe the curing or the test.")
    after_test: Names = _several("After test", "Inputs that exist only once a test has run.")
    ignore: Names = _several("Ignore", "Columns to leave out; * matches any text.")
    input: Names = _several("Inputs", "The only inputs, besides the cycles and those named above.")
    keep: Names = _several("Keep", "Inputs that a header or a check would leave out.")
    use_after_test: bool = Field(
        default=False, title="Use after-test inputs", description="Train on after-test inputs too."
    )

    # Readings whose headers do not say what they hold. Several of one kind are specimens.
    modulus: Names = _several("Relative modulus", "Relative dynamic modulus, % or fraction.")
    damage: Names = _several("Damage", "Damage factor.")
    frequency: Names = _several("Frequency", "Raw resonant frequency.")
    transit_time: Names = _several("Transit time", "Raw ultrasonic transit time.")
    mass_loss: Names = _several("Mass loss", "Mass loss; a gain is negative.")
    mass_change: Names = _several("Mass change", "Mass change; a loss is negative.")
    mass: Names = _several("Mass", "Raw mass.")
    scaling: Names = _several("Scaling", "Scaled material, in g, g/m² or kg/m².")
    expansion: Names = _several("Expansion", "Length change.")
    strength: Names = _several("Strength", "Strength of frozen cubes.")
    control_strength: Names = _several("Control strength", "Strength of control cubes.")

    area: float | None = _one(
        "Test area (mm²)", "A specimen's test surface.", ge=SMALLEST_AREA, le=1e7
    )
    initial_mass: float | None = _one(
        "Initial mass (g)", "A specimen's mass, for a mass loss in grams.", gt=0, le=1e7
    )
    scaling_as: Literal["cumulative", "per-reading"] | None = _one(
        "Scaling is", "Whether each scaling reading includes those before it."
    )
