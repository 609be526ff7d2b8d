"""What damage can physically do: it stays within bounds, and never heals."""

import numpy as np

from ftd_ray.concrete.quantities import Target


def bounded(target: Target, values: np.ndarray) -> np.ndarray:
    """`values` within what the target can physically be."""
    if target.physics is None:
        return floored(target, values)
    return np.clip(values, -target.physics.dip * target.whole + 0.0, target.whole)


def floored(target: Target, values: np.ndarray) -> np.ndarray:
    """`values` within the one bound that needs no curve."""
    return values if target.least is None else np.maximum(values, target.least)


def never_healing(damage: np.ndarray, target: Target) -> np.ndarray:
    """Rising curves (..., knots). Mass loss and expansion may first dip below 0."""
    if not (target.physics and target.physics.dip):
        return _rising(damage)
    lowest, falling = damage.min(axis=-1, keepdims=True), _running(np.minimum, damage)
    dip = (falling > lowest) & (lowest < 0)
    return np.where(dip, np.minimum(falling, 0), _rising(np.where(dip, lowest, damage)))


def _rising(damage: np.ndarray) -> np.ndarray:
    """The mean of the running maximum from the left and the running minimum from the right."""
    below = _running(np.minimum, damage[..., ::-1])[..., ::-1]
    return np.asarray((_running(np.maximum, damage) + below) / 2)


def _running(extreme: np.ufunc, curves: np.ndarray) -> np.ndarray:
    """The running `extreme` along the last axis. Its `accumulate` is far slower on short curves."""
    found = curves.copy(order="F")
    for knot in range(1, curves.shape[-1]):
        extreme(found[..., knot - 1], found[..., knot], out=found[..., knot])
    return found
