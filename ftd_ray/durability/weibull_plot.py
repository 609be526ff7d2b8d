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
        """The y of `values` (..., cycles), and the variance that the usual noise gives it.

        A reading that is mostly noise has no useful logarithm. It is linearised about the curve's
        best power law, as its own value would make every curve start too high and too flat.
        """
        if not self.failure:
            return values * _NOISE / self.noise, np.full(values.shape, _NOISE**2)
        base = self.base(values)
        amount = self.amount(values) - base
        if not self.offset:  # until its lowest, it was only taking up water
            uptake = (np.arange(len(cycles)) < amount.argmin(-1, keepdims=True)) & (base < 0)
            amount = np.where(uptake, amount.min(-1, keepdims=True), amount)
        shapes = (cycles / cycles[-1]) ** _POWERS
        shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
        best = shapes[np.abs(amount @ shapes.T).argmax(axis=-1)]
        fit = best * (amount * best).sum(axis=-1, keepdims=True)
        own = np.clip(np.maximum(amount, fit) / (2 * self.noise) - 1, 0, 1)
        near = np.maximum(
            fit + own * (amount - fit), self.noise * np.maximum(cycles / cycles[-1], 0.5)
        )
        return np.log(near) + amount / near - 1, (self.noise / near) ** 2

    def amounts(self, heights: np.ndarray, base: np.ndarray) -> np.ndarray:
        """The inverse of `heights`, for a curve with this `base`."""
        if not self.failure:
            return heights * self.noise / _NOISE
        return np.asarray(np.exp(np.minimum(heights, 40)) + base)

    def base(self, values: np.ndarray) -> np.ndarray:
        """The amount that damage is counted from: water uptake first adds mass and stiffness."""
        lowest = self.amount(values).min(axis=-1, keepdims=True)
        # Scaling had begun before it outweighed the uptake.
        is_mass = self.target.quantity == "mass_loss"
        margin = np.maximum(lowest, -2 * self.noise) if is_mass else 2 * self.noise
        return np.asarray(np.minimum(lowest + margin, -self.offset))

    def curves(self, read: np.ndarray, later: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Values (samples, ..., cycles): no damage at 0, those `read`, and the amounts `later`.

        Damage is never better than the worst reading so far, but for that reading's noise.
        """
        read = self.amount(read)
        if self.failure:
            smooth = never_healing(read, self.target)
            rising = np.arange(read.shape[-1]) >= smooth.argmin(axis=-1, keepdims=True)
            worst = np.maximum.accumulate(np.where(rising, read, -np.inf), axis=-1)
            read = np.maximum(smooth, worst - self.noise)
            if later.size:
                later = never_healing(np.maximum(later, worst[..., -1:]), self.target)
        start, past = bool(self.failure), bool(self.failure) + read.shape[-1]
        amounts = np.zeros((*later.shape[:-1], past + later.shape[-1]), order="F")
        amounts[..., start:past], amounts[..., past:] = read, later
        amounts.T[start:] += noise  # damage starts from exactly 0
        if self.target.quantity:
            return bounded(self.target, self.target.from_damage(-np.expm1(-amounts)))
        return np.maximum(amounts, 0) if self.failure else amounts
