"""What each column of a table means. A run stores this, so its fields are a saved format."""

from typing import Literal

from pydantic import BaseModel

from ftd_ray.concrete.quantities import Target


class Column(BaseModel, frozen=True):
    """One model input, and what the training rows held in it."""

    name: str
    kind: Literal["number", "category", "text"]
    unit: str = ""
    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] = ()
    """Every distinct category or text, commonest first, without the blank."""
    has_blanks: bool = False
    after_test: bool = False


class TableSpec(BaseModel, frozen=True):
    inputs: tuple[Column, ...]
    """The model inputs, `cycles` among them."""
    targets: tuple[Target, ...]
    cycles: str | None = None
    mix: str | None = None
    source: str | None = None
    label: str | None = None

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
