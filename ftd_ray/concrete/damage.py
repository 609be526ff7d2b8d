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
    """Rising curves (mixes, knots). Mass loss may first fall below 0, to its lowest point."""
    dip = np.zeros(damage.shape, bool)
    if target.quantity == "mass_loss":
        lowest = np.where(damage.min(axis=1) < 0, damage.argmin(axis=1), -1)
        dip = np.arange(damage.shape[1]) <= lowest[:, None]
        damage = np.where(dip, np.minimum.accumulate(np.minimum(damage, 0), axis=1), damage)
    rest = np.where(dip, damage.min(axis=1, keepdims=True), damage)
    above = np.maximum.accumulate(rest, axis=1)
    below = np.minimum.accumulate(rest[:, ::-1], axis=1)[:, ::-1]
    return np.where(dip, damage, (above + below) / 2)
