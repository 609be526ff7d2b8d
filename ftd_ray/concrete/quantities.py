"""The quantities that a test measures, and the forms in which laboratories write them."""

from typing import Literal, NamedTuple, get_args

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

    @property
    def difference_unit(self) -> str:
        """That of an error or an effect. One between percentages is in points."""
        percent = self.unit == "%" or (self.quantity is not None and self.whole == 100)
        return "points" if percent else self.unit

    def to_damage(self, values: np.ndarray) -> np.ndarray:
        """A known quantity on one scale: 0 is undamaged and 1 is destroyed."""
        share = values / self.whole
        return 1 - share if self.quantity == "modulus" else share

    def from_damage(self, damage: np.ndarray) -> np.ndarray:
        return self.whole * (1 - damage if self.quantity == "modulus" else damage)


class Measurand(NamedTuple):
    """A quantity that is graded or forecast, in the one unit in which readings are kept."""

    title: str
    unit: str
    intact: float | None
    """Its value before any cycle, if that is the same for all concrete."""
    low: float
    high: float
    """With `low`, what a reading can physically be."""
    noise: float | None = None
    """The most by which a reading seems to heal through scatter alone."""

    @property
    def header(self) -> str:
        return f"{self.title} ({self.unit})"


MEASURANDS = {
    "modulus": Measurand("Relative modulus", "%", 100, 0, 150, 15),
    "mass_loss": Measurand("Mass loss", "%", 0, -25, 100, 2.5),
    "strength_loss": Measurand("Strength loss", "%", 0, -105, 105, 30),
    "expansion": Measurand("Expansion", "%", 0, -1, 10, 0.08),
    "scaling": Measurand("Scaling", "kg/m2", 0, 0, 150),
    "strength": Measurand("Strength", "MPa", None, 0, 1000),
    "control_strength": Measurand("Control strength", "MPa", None, 0, 1000),
}


class Form(NamedTuple):
    """A way to write a measurand down: it is `start + sign * share`, in percent."""

    measurand: str
    start: float = 0
    sign: float = 1
    power: float | None = None
    """For a raw reading: the share is its ratio to the specimen's first, to this power."""


# Where a row gives one measurand in several forms, the first is used.
FORMS = {
    "modulus": Form("modulus"),
    "damage": Form("modulus", 100, -1),
    "frequency": Form("modulus", power=2),
    "dynamic_modulus": Form("modulus", power=1),
    "transit_time": Form("modulus", power=-2),
    "pulse_velocity": Form("modulus", power=2),
    "mass_loss": Form("mass_loss"),
    "mass_change": Form("mass_loss", 0, -1),
    "mass": Form("mass_loss", 100, -1, power=1),
    "strength_loss": Form("strength_loss"),
    "expansion": Form("expansion"),
    "length": Form("expansion", -100, power=1),
    "scaling": Form("scaling"),
    "strength": Form("strength"),
    "control_strength": Form("control_strength"),
}
DAMAGE: dict[str | None, Quantity] = {name: name for name in get_args(Quantity)}
"""The forms that are shares with known physics, by name."""
