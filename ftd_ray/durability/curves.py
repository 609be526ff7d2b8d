"""Curves of specimens, and what they prove between and after their readings."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np

from ftd_ray.concrete.quantities import MEASURANDS, Target


class Measure(NamedTuple):
    """A quantity that standards set limits on."""

    unit: str
    start: float
    """Its value before the first cycle."""
    ruin: float
    """Its value for a specimen that is destroyed."""


_RUINS = {"mass_loss": 100, "strength_loss": 100, "expansion": inf, "scaling": inf}
MEASURES = {
    name: Measure(
        m.unit.replace("2", "²"), nan if m.intact is None else m.intact, _RUINS.get(name, 0)
    )
    for name, m in MEASURANDS.items()
}


class Bounds(NamedTuple):
    """What the readings allow. The two are equal where they settle the value."""

    low: np.ndarray
    high: np.ndarray

    @property
    def settled(self) -> np.ndarray:
        """The value, or NaN where it is open."""
        return np.where(self.low == self.high, self.low, nan)


class Crossing(NamedTuple):
    """When a curve first reaches a limit, in cycles. Infinite if it never does."""

    within: np.ndarray
    """The last reading up to which it was within the limit, or on it."""
    at: np.ndarray
    """Interpolated between two readings."""
    seen: np.ndarray
    """The reading that showed it."""


@dataclass(frozen=True)
class Curve:
    """One quantity of many tests that were read at the same cycles."""

    cycles: np.ndarray
    values: np.ndarray
    """(..., specimens, cycles). NaN once a specimen is no longer read."""
    ruin: float
    """The value that it moves toward."""
    irreversible: bool = True
    """Whether it is damage, so that the last reading bounds all later ones."""
    specimens: tuple[int, ...] = (0,)
    """Which of a test's specimens these are."""

    @property
    def sign(self) -> int:
        """1 if it rises toward its limit, -1 if it falls."""
        return 1 if self.ruin > 0 else -1

    def margin(self, values: np.ndarray, limit: float) -> np.ndarray:
        """How far `values` are from `limit`: 0 or less once it is reached."""
        # Rounded, so that a reading of exactly the limit counts on every scale.
        return np.round(self.sign * (limit - values), 10)

    def held(self, values: np.ndarray, limit: float | None) -> np.ndarray:
        """`values`, with no recovery once they have reached `limit`."""
        if limit is None or not self.irreversible:
            return values
        worst = self.sign * np.maximum.accumulate(self.sign * values, axis=-1)
        return np.where(self.margin(worst, limit) <= 0, worst, values)

    def crossing(self, values: np.ndarray, limit: float) -> Crossing:
        """For `values` of shape (..., cycles)."""
        margin = self.margin(values, limit)
        reached = margin <= 0
        first, ever = reached.argmax(axis=-1), reached.any(axis=-1)
        previous = np.maximum(first - 1, 0)
        before, after = pick(margin, previous), pick(margin, first)
        start, end = self.cycles[previous], self.cycles[first]
        share = np.divide(before, before - after, np.zeros(first.shape), where=first > 0)
        return Crossing(
            np.where(ever, np.where(after == 0, end, start), self.cycles[last_read(values)]),
            np.where(ever, np.round(start + share * (end - start), 6), inf),
            np.where(ever, end, inf),
        )

    def interpolate(self, values: np.ndarray, at: float | np.ndarray) -> np.ndarray:
        """`values` (..., cycles) at one cycle count, or at one each. NaN outside the readings."""
        at = np.broadcast_to(at, values.shape[:-1])
        after = np.minimum(np.searchsorted(self.cycles, at), len(self.cycles) - 1)
        before = np.maximum(after - 1, 0)
        start, end = self.cycles[before], self.cycles[after]
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (at - start) / (end - start)
            between = (1 - share) * pick(values, before) + share * pick(values, after)
        inside = (start < at) & (at < end)
        return np.where(at == end, pick(values, after), np.where(inside, between, nan))


def pick(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """One entry from the last axis of `values` for each of `positions`."""
    return np.take_along_axis(values, positions[..., None], axis=-1)[..., 0]


def last_read(values: np.ndarray) -> np.ndarray:
    """The position of the last value that is not NaN."""
    return np.asarray(values.shape[-1] - 1 - np.isnan(values[..., ::-1]).argmin(axis=-1))


def measure_of(target: Target) -> str | None:
    """The key of `MEASURES` that a target gives, if any."""
    return "modulus" if target.quantity == "damage" else target.quantity


def model_curves(cycles: np.ndarray, samples: Mapping[Target, np.ndarray]) -> dict[str, Curve]:
    """Curves from a model's values of shape (..., cycles), in each target's own units.

    A target stands under its own name, and a damage quantity also under its measure.
    """
    cycles, curves = np.asarray(cycles, float), {}
    for target, values in samples.items():
        values, name = np.asarray(values, float)[..., None, :], measure_of(target)
        if name is None:
            rises = np.nansum(values[..., -1] - values[..., 0]) >= 0
            curves[target.name] = Curve(cycles, values, inf if rises else -inf, irreversible=False)
            continue
        curves[target.name] = Curve(cycles, values, -inf if target.quantity == "modulus" else inf)
        percent = 100 * target.to_damage(values)
        standard = 100 - percent if name == "modulus" else percent
        curves[name] = Curve(cycles, standard, MEASURES[name].ruin)
    return curves
