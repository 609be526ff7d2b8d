"""What damage can physically do: it stays within bounds, and never heals."""

import numpy as np

from ftd_ray.concrete.quantities import Target

LEAST_MASS_LOSS = -0.1
"""Water uptake adds a few per cent to a specimen's mass, never more than its pore volume."""


def bounded(target: Target, values: np.ndarray) -> np.ndarray:
    """`values` within what the quantity can physically be."""
    if target.quantity is None:
        return values
    least = LEAST_MASS_LOSS if target.quantity == "mass_loss" else 0.0
    return np.clip(values, least * target.whole, target.whole)


def never_healing(damage: np.ndarray, target: Target) -> np.ndarray:
    """Rising curves (..., knots). Mass loss may first fall below 0, to its lowest point."""
    if target.quantity != "mass_loss":
        return _rising(damage)
    lowest, falling = damage.min(axis=-1, keepdims=True), _running(np.minimum, damage)
    dip = (falling > lowest) & (lowest < 0)
    return np.where(dip, np.minimum(falling, 0), _rising(np.where(dip, lowest, damage)))


def _rising(damage: np.ndarray) -> np.ndarray:
    """The mean of the running maximum from the left and the running minimum from the right."""
    below = _running(np.minimum, damage[..., ::-1])[..., ::-1]
    return np.asarray((_running(np.maximum, damage) + below) / 2)


def _running(extreme: np.ufunc, curves: np.ndarray) -> np.ndarray:
    """As `extreme.accumulate` on the last axis, which is far slower on many short curves."""
    found = curves.copy(order="F")
    for knot in range(1, curves.shape[-1]):
        extreme(found[..., knot - 1], found[..., knot], out=found[..., knot])
    return found
