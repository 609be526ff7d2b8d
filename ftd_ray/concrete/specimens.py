"""One value for a mix from those of its specimens, by the rule of GB/T 50082."""

import numpy as np

CUBE_TOLERANCE = 0.15
"""A cube whose strength is further from the median than this share of it does not count."""


def median(values: np.ndarray) -> np.ndarray:
    """The median over the specimens of (..., specimens, cycles), with that axis kept.

    `np.nanmedian` gives the same, but is ten times slower on a few specimens.
    """
    read = np.sum(~np.isnan(values), axis=-2, keepdims=True)
    middle = np.concatenate([(read - 1) // 2, read // 2], axis=-2)
    return np.asarray(np.take_along_axis(np.sort(values, -2), middle, -2).mean(-2, keepdims=True))


def too_far(values: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    """Which specimens lie further than `tolerance` from the median. The nearest never do."""
    distance = np.abs(values - median(values))
    nearest = np.fmin.reduce(distance, axis=-2, keepdims=True)
    return np.asarray(distance > np.maximum(tolerance, nearest) + 1e-9)


def mean_without(values: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """The mean over the specimens that were read and are not `left_out`."""
    kept = ~np.isnan(values) & ~left_out
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=-2, where=kept) / kept.sum(axis=-2))


def cube_strength(strengths: np.ndarray) -> float:
    """The strength of a set of cubes. Of three, it is the mean of three, of two, or the median."""
    cubes = np.asarray(strengths, float)[:, None]
    return float(mean_without(cubes, too_far(cubes, CUBE_TOLERANCE * median(cubes)))[0])
