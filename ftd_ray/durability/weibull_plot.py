"""The axes on which a quantity's curves are nearly straight lines."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from ftd_ray.concrete.damage import bounded, never_healing
from ftd_ray.data import Target

_FAILURES = {
    "modulus": 0.5,
    "damage": 0.5,
    "strength_loss": 0.3,
    "mass_loss": 0.05,
    "scaling": 1.0,
    "expansion": 0.1,
}
"""The usual amount at failure: as a hazard, in kg/m² or in %."""
_POWERS = np.array([[1], [0.5], [1.5], [2], [3]])
_NOISE = 0.02
"""The usual noise of a reading, as a share of that amount, or of a typical value."""
_SCALING_NOISE = 0.004
"""In kg/m²: a tenth of a gram on a slab, as debris is weighed by itself."""


def usual_failure(target: Target) -> float:
    """The amount at which such a test usually fails; 0 if the quantity is not frost damage."""
    return _FAILURES.get(target.quantity or target.name, 0.0)


@dataclass(frozen=True)
class WeibullPlot:
    """x is log(cycles). y is log(amount) for frost damage, and else the value over a typical one.

    The amount is the hazard -log(1 - damage) where there is a total loss, and else the value.
    """

    target: Target
    failure: float
    """As `usual_failure`."""
    noise: float
    usual_cycles: float
    shift: float = 0.0
    """Added to the cycles of a quantity that is measured at 0 cycles too."""
    offset: float = 0.0
    """Added to the amount, so that slight damage is compared by difference and not by ratio."""

    @classmethod
    def of(cls, target: Target, cycles: np.ndarray, values: np.ndarray) -> Self:
        """For a table of these readings."""
        usual = float(np.median(cycles[cycles > 0])) if (cycles > 0).any() else 1.0
        if failure := usual_failure(target):
            noise = _SCALING_NOISE if target.name == "scaling" else _NOISE * failure
            return cls(target, failure, noise, usual)
        noise = _NOISE * (float(np.mean(np.abs(values))) or 1.0)
        shift = 2 * usual if values[cycles <= 0].any() else 0.0
        return cls(target, 0.0, noise, usual, shift)

    @property
    def seed(self) -> int:
        return zlib.crc32(str(self.target.quantity or self.target.name).encode())

    def shows(self, cycles: np.ndarray) -> np.ndarray:
        return cycles + self.shift > 0

    def x(self, cycles: np.ndarray) -> np.ndarray:
        return np.asarray(np.log((cycles + self.shift) / (self.usual_cycles + self.shift)))

    def cycles_at(self, x: np.ndarray) -> np.ndarray:
        return np.exp(x) * (self.usual_cycles + self.shift) - self.shift

    def amount(self, values: np.ndarray) -> np.ndarray:
        if self.target.quantity is None:
            return values
        return np.asarray(-np.log1p(-np.minimum(self.target.to_damage(values), 0.999)))

    def heights(self, cycles: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One curve's y, and the variance that the usual noise gives it.

        A reading that is mostly noise has no useful logarithm. It is linearised about the curve's
        best power law, as its own value would make every curve start too high and too flat.
        """
        if not self.failure:
            return values * _NOISE / self.noise, np.full(len(values), _NOISE**2)
        amount = self.amount(values) - self._base(values)
        if not self.offset and self._base(values):
            amount[: amount.argmin()] = amount.min()  # until then, it was only taking up water
        shapes = (cycles / cycles[-1]) ** _POWERS
        fits = shapes * (shapes @ amount / (shapes**2).sum(axis=1))[:, None]
        fit = fits[((fits - amount) ** 2).sum(axis=1).argmin()]
        own = np.clip(np.maximum(amount, fit) / (2 * self.noise) - 1, 0, 1)
        near = np.maximum(
            fit + own * (amount - fit), self.noise * np.maximum(cycles / cycles[-1], 0.5)
        )
        return np.log(near) + amount / near - 1, (self.noise / near) ** 2

    def amounts(self, heights: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The inverse of `heights`, for the curve that has these `values`."""
        if not self.failure:
            return heights * self.noise / _NOISE
        return np.asarray(np.exp(np.minimum(heights, 40)) + self._base(values))

    def curves(
        self,
        readings: tuple[np.ndarray, np.ndarray],
        ahead: np.ndarray,
        later: np.ndarray,
        noise: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Cycles and values (samples, cycles): the readings, then the amounts `later`.

        Damage starts from 0, and goes on from the worst that was read.
        """
        cycles, read = readings[0], self.amount(readings[1])
        if self.failure:
            cycles, read = cycles[cycles > 0], never_healing(read[None, cycles > 0], self.target)[0]
            worst = self.amount(readings[1][readings[0] > 0])[read.argmin() :].max()
            later = never_healing(np.maximum(later, worst), self.target)
        amounts = np.hstack([np.tile(read, (len(later), 1)), later]) + noise[:, None]
        if self.failure:
            cycles, amounts = np.append(0, cycles), np.hstack([0 * noise[:, None], amounts])
        if self.target.quantity:
            values = bounded(self.target, self.target.from_damage(-np.expm1(-amounts)))
        else:
            values = np.maximum(amounts, 0) if self.failure else amounts
        return np.append(cycles, ahead), values

    def _base(self, values: np.ndarray) -> float:
        """The amount that damage is counted from: water uptake first adds mass and stiffness."""
        lowest = float(self.amount(values).min())
        if self.target.quantity == "mass_loss":  # scaling had begun before it outweighed the uptake
            return min(lowest + max(lowest, -2 * self.noise), -self.offset)
        return min(lowest + 2 * self.noise, -self.offset)
