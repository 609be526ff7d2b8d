"""What a user can say about a table, in flags, a study file or Python."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]


class Layout(BaseModel, frozen=True, extra="forbid"):
    """Where the cells are in a file and how they are spelt. What is not given is worked out."""

    sheet: str | None = None
    header_row: PositiveInt | None = None
    """The first row of the header, counted from 1 as in a spreadsheet."""
    header_rows: PositiveInt | None = None
    """How many rows the header takes up."""
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    blank: Names = ()
    """Further words that stand for an empty cell."""
    wide: str | None = None
    """What the readings are, in a table with one column per cycle count."""
    unit: Names = ()
    """Units that the headers lack, each as "COLUMN=UNIT"."""
    accept: Names = ()
    """Kinds of implausible value to take as they are, such as "dip"."""
    spec: Any = None
    """A file that `ftd check --save` wrote. It settles what the other options leave open."""


class Roles(Layout, frozen=True):
    """What the columns mean. What is not given is taken from the headers."""

    target: Names = ()
    cycles: str | None = None
    mix: str | None = None
    source: str | None = None
    label: str | None = None
    text: Names = ()
    category: Names = ()
    after_test: Names = ()
    ignore: Names = ()
    input: Names = ()
    """If given, the only inputs besides the cycles and the named texts and categories."""
    keep: Names = ()
    """Columns to use as inputs although their header or a check would leave them out."""
    use_after_test: bool = False
    condition: Names = ()
    """Inputs that describe the curing or the test, although their headers do not say so."""
    specimen: str | None = None

    # Readings whose headers do not say what they hold. Several of one kind are specimens.
    modulus: Names = ()
    damage: Names = ()
    frequency: Names = ()
    transit_time: Names = ()
    mass_loss: Names = ()
    mass_change: Names = ()
    mass: Names = ()
    scaling: Names = ()
    expansion: Names = ()
    strength: Names = ()
    control_strength: Names = ()

    area: float | None = Field(None, gt=0, lt=1e9)
    """A specimen's test surface in mm², for scaling that was weighed."""
    initial_mass: float | None = Field(None, gt=0, lt=1e9)
    """A specimen's mass in g, for a mass loss that was weighed."""
    scaling_as: Literal["cumulative", "per-reading"] | None = None
