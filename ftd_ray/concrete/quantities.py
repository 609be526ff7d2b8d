"""The one table of what frost tests measure, and the forms in which laboratories write it."""

from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from ftd_ray.concrete.units import convert


@dataclass(frozen=True)
class Quantity:
    """Something that is graded or forecast. All of its values are in `unit`."""

    title: str
    """How a heading names it."""
    words: str
    """How a test report names it."""
    unit: str = ""
    aliases: tuple[str, ...] = ()
    """What a requirement may call it, besides its key and its title."""
    decimals: int = 1
    """The places to which laboratories report it."""
    possible: tuple[float, float] = (0, inf)
    """What a reading can physically be."""
    usual_limits: tuple[float, float] = (0, inf)
    """A limit of any other size was meant in another unit."""
    intact: float | None = None
    """Its value before the first cycle. Only damage has one that holds for all concrete."""
    ruin: float = 0
    """Its value for a specimen that is destroyed."""
    dip: float = 0
    """How far it can first move the other way, as a share of total damage."""
    noise: float | None = None
    """The most by which a reading seems to heal through scatter alone."""
    usual_failure: float = 0
    """Where tests usually fail: as the hazard -log(1 - damage) if it has a total loss."""
    severe: float = 0
    """The change from `intact` beyond which a report counts the damage as severe."""

    @property
    def header(self) -> str:
        return f"{self.title} ({self.unit})"

    @property
    def has_total_loss(self) -> bool:
        """Whether it is a share of something that a specimen can lose altogether."""
        return self.intact is not None and self.ruin < inf


QUANTITIES = {
    "modulus": Quantity(
        title="Relative modulus",
        words="relative dynamic modulus",
        unit="%",
        aliases=("relative dynamic modulus", "RDME", "RDM", "RDEM"),
        possible=(0, 150),
        usual_limits=(2, 150),
        intact=100,
        noise=15,
        usual_failure=0.5,
        severe=20,
    ),
    "mass_loss": Quantity(
        title="Mass loss",
        words="mass loss",
        unit="%",
        possible=(-25, 100),
        usual_limits=(0.01, 50),
        intact=0,
        ruin=100,
        dip=0.1,  # water uptake never adds more than the volume of the pores
        noise=2.5,
        usual_failure=0.05,
        severe=2.5,
    ),
    "strength_loss": Quantity(
        title="Strength loss",
        words="strength loss",
        unit="%",
        possible=(-105, 105),
        usual_limits=(0.01, 99),
        intact=0,
        ruin=100,
        noise=30,
        usual_failure=0.3,
        severe=20,
    ),
    "expansion": Quantity(
        title="Expansion",
        words="expansion",
        unit="%",
        decimals=3,
        possible=(-1, 10),
        usual_limits=(0.001, 5),
        intact=0,
        ruin=inf,
        dip=0.01,  # sound concrete shrinks a little
        noise=0.08,
        usual_failure=0.1,
        severe=0.05,
    ),
    "scaling": Quantity(
        title="Scaling",
        words="scaling",
        unit="kg/m2",
        decimals=3,
        possible=(0, 150),  # 6 cm of concrete, the thickness of a slab or a paver
        usual_limits=(0.005, 20),
        intact=0,
        ruin=inf,
        usual_failure=1.0,
        severe=0.5,
    ),
    "strength": Quantity(
        "Strength",
        "strength of the frozen cubes",
        "MPa",
        possible=(0, 1000),
        usual_limits=(0.1, 500),
    ),
    "control_strength": Quantity(
        "Control strength",
        "strength of the control cubes",
        "MPa",
        possible=(0, 1000),
        usual_limits=(0.1, 500),
    ),
}
"""What is read on a specimen, by key."""

INDICES = {
    "durability_factor": Quantity(
        "Durability factor", "durability factor", "%", ("DF",), usual_limits=(2, 150)
    ),
    "cycles_to_failure": Quantity("Cycles to failure", "cycles to failure", decimals=0),
    "frost_grade": Quantity("Frost grade", "frost grade"),
    "class": Quantity("Class", "class"),
}
"""What a standard works out for a whole test, by key."""

CUBES = ("control_strength", "strength")
"""The quantities that together give a loss of strength."""


class WrittenForm(NamedTuple):
    """A way to write a quantity down: the quantity is `start + sign * share`, in percent."""

    quantity: str
    start: float = 0
    sign: float = 1
    power: float | None = None
    """A raw reading's ratio to the specimen's first, to this power, gives the share."""


# Where a row gives one quantity in several forms, the first is used.
FORMS = {
    "modulus": WrittenForm("modulus"),
    "damage": WrittenForm("modulus", 100, -1),
    "frequency": WrittenForm("modulus", power=2),
    "dynamic_modulus": WrittenForm("modulus", power=1),
    "transit_time": WrittenForm("modulus", power=-2),
    "pulse_velocity": WrittenForm("modulus", power=2),
    "mass_loss": WrittenForm("mass_loss"),
    "mass_change": WrittenForm("mass_loss", 0, -1),
    "mass": WrittenForm("mass_loss", 100, -1, power=1),
    "strength_loss": WrittenForm("strength_loss"),
    "expansion": WrittenForm("expansion"),
    "length": WrittenForm("expansion", -100, power=1),
    "scaling": WrittenForm("scaling"),
    "strength": WrittenForm("strength"),
    "control_strength": WrittenForm("control_strength"),
}

DamageForm = Literal["modulus", "damage", "mass_loss", "strength_loss", "scaling", "expansion"]
LOSSES: dict[str | None, DamageForm] = {
    "modulus": "modulus",
    "damage": "damage",
    "mass_loss": "mass_loss",
    "strength_loss": "strength_loss",
}
"""The forms that are a share of a total loss, written in percent or as a fraction."""


class Target(BaseModel, frozen=True):
    """One measured outcome. A run stores this, so its fields are a saved format."""

    name: str
    unit: str = ""
    quantity: DamageForm | None = None
    """Set when header and values agree that this is damage, whose physics is known."""
    whole: float = 1.0
    """What total damage comes to in the target's own unit, such as 100 in percent."""
    least: float | None = None
    """A bound that holds even where no curve is known, as 0 does for scaled material."""

    @classmethod
    def of(cls, key: str, name: str = "", unit: str = "") -> Self:
        """One of `QUANTITIES` as a target, by default under its key and in its own unit."""
        quantity = QUANTITIES[key]
        fields = {"name": name or key, "unit": unit or quantity.unit}
        if quantity.intact is None:
            return cls.model_validate(fields)
        total = quantity.possible[1] if key == "scaling" else 100.0
        whole = convert(total, quantity.unit, fields["unit"])
        least = 0 if key == "scaling" else None
        return cls.model_validate(fields | {"quantity": key, "whole": whole, "least": least})

    @property
    def key(self) -> str | None:
        """The key in `QUANTITIES` of the damage that it measures, if it measures any."""
        return FORMS[self.quantity].quantity if self.quantity else None

    @property
    def physics(self) -> Quantity | None:
        """The damage that it measures, if it measures any."""
        return QUANTITIES[self.key] if self.key else None

    @property
    def has_total_loss(self) -> bool:
        return self.quantity in LOSSES

    @property
    def falls_with_damage(self) -> bool:
        return self.quantity == "modulus"

    @property
    def difference_unit(self) -> str:
        """The unit of an error or an effect. A difference between percentages is in points."""
        percent = self.unit == "%" or (self.has_total_loss and self.whole == 100)
        return "points" if percent else self.unit

    def to_damage(self, values: np.ndarray) -> np.ndarray:
        """Damage on one scale for every quantity: 0 is undamaged and 1 is destroyed."""
        share = values / self.whole
        return 1 - share if self.falls_with_damage else share

    def from_damage(self, damage: np.ndarray) -> np.ndarray:
        return self.whole * (1 - damage if self.falls_with_damage else damage)

    @property
    def standard(self) -> "Target":
        """The same damage as standards state it. Any other target is its own standard form."""
        return _STANDARD_TARGETS[self.key] if self.key else self

    def to_standard(self, values: np.ndarray) -> np.ndarray:
        return _converted(values, self, self.standard)

    def from_standard(self, values: np.ndarray) -> np.ndarray:
        return _converted(values, self.standard, self)


_STANDARD_TARGETS = {key: Target.of(key) for key in QUANTITIES}


def _converted(values: np.ndarray, source: Target, goal: Target) -> np.ndarray:
    if (source.quantity, source.whole) == (goal.quantity, goal.whole):
        return values
    return goal.from_damage(source.to_damage(values))
