"""The quantities that a test measures."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

Quantity = Literal["modulus", "damage", "mass_loss", "strength_loss"]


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
