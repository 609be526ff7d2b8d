"""What each column of a table means. A run stores this, so its fields are a saved format."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

Quantity = Literal["modulus", "damage", "mass_loss", "strength_loss"]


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


class Target(BaseModel, frozen=True):
    """One measured outcome."""

    name: str
    unit: str = ""
    quantity: Quantity | None = None
    """Set when header and values agree that this is a damage quantity with known physics."""
    whole: float = 1.0
    """For a known quantity: 100 if it is a percentage, 1 if it is a fraction."""

    def to_damage(self, values: np.ndarray) -> np.ndarray:
        """A known quantity on one scale: 0 is undamaged and 1 is destroyed."""
        share = values / self.whole
        return 1 - share if self.quantity == "modulus" else share

    def from_damage(self, damage: np.ndarray) -> np.ndarray:
        return self.whole * (1 - damage if self.quantity == "modulus" else damage)


class Schema(BaseModel, frozen=True):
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
